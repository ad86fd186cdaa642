// Further contenders for the 16 x 16 scaled sum, whose time is mostly the cost of a call.
#pragma once

#include "workloads.hpp"

namespace bench {

inline constexpr int small_side = 16;

inline bool is_small_call(const problem& p) {
    return p.work == workload::scaled_sum && p.type == element::f32 && p.rows == small_side && p.columns == small_side;
}

// Each gives an empty runner for any other problem. Unlike the suite's prepared calls, the first two check their
// shapes and buffers every time.
runner prepare_static_run_into(const problem& p);
runner prepare_dynamic_run_into(const problem& p);
runner prepare_eigen_fixed(const problem& p);

} // namespace bench
