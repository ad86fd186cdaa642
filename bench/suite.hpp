// The rows of the comparison, and the buffers that all contenders share.
#pragma once

#include "workloads.hpp"

#include <string>
#include <vector>

namespace bench {

/// The bytes that a DRAM row reads and writes in one call: several times a last-level cache.
inline constexpr std::int64_t dram_bytes = std::int64_t{256} << 20;

struct suite_row {
    std::string name;  ///< workload/type/place/extents/threads, such as softmax/f32/cache/64x1024/threads:1
    std::string group; ///< the rows that one geometric mean covers
    bool in_dram = false;
    std::int64_t bytes = 0; ///< the least that one call must read and write
    problem work;           ///< without buffers
};

std::vector<suite_row> suite();
/// The last parts of the suite.
std::vector<suite_row> matmul_rows();
std::vector<suite_row> composed_rows();

/// Points a problem at seeded random inputs and an output. All problems share these, so run one at a time.
problem with_buffers(problem p);

} // namespace bench
