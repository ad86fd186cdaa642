// The C++ type of each element type of the suite.
#pragma once

#include "workloads.hpp"

#include <tensorops/core/half.hpp>

namespace bench {

/// Returns `f(T{})` for the type T that `type` names.
template <class F>
auto with_type(element type, const F& f) {
    switch (type) {
    case element::bf16: return f(tensorops::bfloat16{});
    case element::f16: return f(tensorops::half{});
    default: return f(float{});
    }
}

inline std::int64_t size_of(element type) { return type == element::f32 ? 4 : 2; }

} // namespace bench
