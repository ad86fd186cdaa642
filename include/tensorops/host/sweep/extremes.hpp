// Finds where a contiguous row has its largest or smallest element: first the value, in full registers, then its place.
#pragma once

#include <tensorops/lanes/lanes.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// The index of the first extreme element, or of the last. It is -1 if there is a NaN, or the row is under one block.
template <bool Largest, bool Last, class T>
__attribute__((noinline)) std::int64_t find_extreme(const T* row, std::int64_t count) {
    using vector = full_register<T>;
    constexpr int lanes = raw_count<vector>;
    constexpr int block = 8 * lanes;
    if (count < block) return -1;
    const auto read = [&](std::int64_t i) {
        vector x;
        __builtin_memcpy(&x, row + i, sizeof x);
        return x;
    };
    const auto better = [](auto a, auto b) { return Largest ? (a > b ? a : b) : (a < b ? a : b); };
    const auto any_lane = [](auto mask) {
        return any_sign_in_register(same_bits<full_register<std::int32_t>>(mask) != 0);
    };

    // Blocks are met in the order that wins a tie, and the last overlaps the one before it.
    T best = row[Last ? count - 1 : 0];
    std::int64_t best_block = Last ? count - block : 0;
    vector so_far = best - vector{};
    vector nans{};
    for (std::int64_t done = 0; done < count; done += block) {
        const std::int64_t first = Last ? larger<std::int64_t>(count - block - done, 0) : smaller(done, count - block);
        vector each[8];
#pragma GCC unroll 8
        for (int i = 0; i < 8; ++i) each[i] = read(first + i * lanes);
        // A sum keeps a NaN, which a comparison would lose. Opposite infinities are only a false alarm.
        if constexpr (std::is_floating_point_v<T>)
            nans += ((each[0] + each[1]) + (each[2] + each[3])) + ((each[4] + each[5]) + (each[6] + each[7]));
        const vector most = better(better(better(each[0], each[1]), better(each[2], each[3])),
                                   better(better(each[4], each[5]), better(each[6], each[7])));
        if (!any_lane(better(most, so_far) != so_far)) continue;
        for (int i = 0; i < lanes; ++i) best = better(most[i], best);
        so_far = best - vector{};
        best_block = first;
    }
    if (any_lane(nans != nans)) return -1;
    std::int64_t at = best_block + (Last ? block - lanes : 0);
    while (!any_lane(read(at) == so_far)) at += Last ? -lanes : lanes;
    for (at += Last ? lanes - 1 : 0; row[at] != best;) at += Last ? -1 : 1;
    return at;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
