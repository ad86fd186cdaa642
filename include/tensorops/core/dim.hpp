// What a type says about one extent: a number, a range, or nothing.
#pragma once

#include <tensorops/core/config.hpp>

#include <cstdint>

namespace tensorops {

/// The most axes that a tensor may have.
inline constexpr int max_rank = 8;

/// The values that an extent may take, both ends included. A number converts to the dim that allows only it.
struct dim {
    std::int64_t min = 0;
    std::int64_t max = INT64_MAX;

    TENSOROPS_PER_BUILD constexpr dim() = default;
    TENSOROPS_PER_BUILD constexpr dim(std::int64_t only) : min(only), max(only) {}
    TENSOROPS_PER_BUILD constexpr dim(std::int64_t lowest, std::int64_t highest) : min(lowest), max(highest) {}

    TENSOROPS_PER_BUILD constexpr bool is_static() const { return min == max; }
    TENSOROPS_PER_BUILD constexpr bool contains(std::int64_t extent) const { return min <= extent && extent <= max; }
    TENSOROPS_PER_BUILD friend constexpr bool operator==(const dim&, const dim&) = default;
};

/// An extent that is known only at run time.
inline constexpr dim dyn{};

} // namespace tensorops
