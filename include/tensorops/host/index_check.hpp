// Checks index inputs on the host, a row at a time.
#pragma once

#include <tensorops/execute/index_check.hpp>
#include <tensorops/lanes/lanes.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Whether all of a row of indices lie in a range. It has no branch per index, since it runs before every gather.
template <class T>
bool all_within(const T* indices, std::int64_t stride, std::int64_t count, std::int64_t low, std::int64_t high) {
    std::int64_t i = 0;
    bool bad = false;
    if (stride == 0) count = smaller<std::int64_t>(count, 1);
    if (stride == 1 && !std::is_same_v<T, std::uint64_t> && low <= high && high - UINT32_MAX <= low) {
        // The largest distance from `low`, in 32-bit halves: few instruction sets compare 64-bit lanes in one step.
        simd<std::uint32_t> most[2] = {0U, 0U};
        for (; i + simd_lanes <= count; i += simd_lanes) {
            const auto x = (lane_cast<std::int64_t>(load(indices + i)) - low).detail.raw;
            most[0] = larger_lanes(
                most[0], simd<std::uint32_t>(from_registers_tag{}, same_bits<registers_for<std::uint32_t>>(x.low)));
            most[1] = larger_lanes(
                most[1], simd<std::uint32_t>(from_registers_tag{}, same_bits<registers_for<std::uint32_t>>(x.high)));
        }
        const auto is_upper = (lane_index<std::uint32_t>() & 1U) != 0U;
        bad = any(larger_lanes(most[0], most[1]) > select(is_upper, 0U, static_cast<std::uint32_t>(high - low)));
    }
    for (; i < count && !bad; ++i) bad = as_index(indices[i * stride]) < low || as_index(indices[i * stride]) > high;
    return !bad;
}

template <class Stage, int Rule>
void check_rule(const typename Stage::binding& b) {
    using check_type = index_check<Stage, Rule>;
    const check_type check(b);
    const std::int64_t size = check.size();
    std::int64_t length = 1;
    std::int64_t stride = 1;
    for (int k = check_type::rank - 1; k >= 0 && (length == 1 || check.elements.stride(k) == length * stride); --k) {
        if (length == 1) stride = check.elements.stride(k);
        length *= check.elements.extent(k);
    }
    for (std::int64_t first = 0; first < size; first += length) {
        if (Stage::rules::at[Rule].is == index_rule::tag::indices &&
            all_within(check.address(first), stride, length, check.low, check.high))
            continue;
        for (std::int64_t i = first; i < first + length; ++i)
            if (check.is_bad(check.at(i))) throw_for_index({check.op_name.data(), check.op_name.size()}, check.at(i));
    }
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
