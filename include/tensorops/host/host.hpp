// The host executor as its users see it.
#pragma once

#include <tensorops/core/config.hpp>

#include <cstdint>

namespace tensorops {

/// The data caches that one thread can count on, in bytes. 0 stands for this machine's.
struct cache_sizes {
    std::int64_t l1 = 0;
    std::int64_t l2 = 0;
    std::int64_t l3 = 0;
};

namespace detail {
struct lent_pool;
}

inline namespace TENSOROPS_ABI {

/// Runs functions on the CPU, with SIMD at the width that the file is compiled for.
struct host {
    /// The most threads to use; 0 means OpenMP's default. Small calls use fewer, and builds without OpenMP use one.
    int threads = 0;
    /// They choose the sizes of blocks, and when to prefetch and to stream. They never change a result.
    cache_sizes caches = {};

    detail::lent_pool* detail = nullptr; // during a call on a `pooled_host`, where the threads come from
};

} // namespace TENSOROPS_ABI
} // namespace tensorops
