// Packs the operands of a product of u8 and of i8 from -64 to 64, which is how models are quantised for processors
// without VNNI. A word holds four of those, where it holds only two of any others.
#pragma once

#include <tensorops/host/matmul/pack.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <int Lanes, int First>
struct zipped_lanes {
    static constexpr int source(int lane) { return lane % 2 * Lanes + First + lane / 2; }
};

/// A block with contiguous rows becomes panels of words, `size` apart. False if an element is too large.
template <class S>
__attribute__((noinline)) bool pack_small_bytes(std::int32_t* to, std::int64_t size, plane<const S> from,
                                                std::int64_t depth, std::int64_t columns) {
    constexpr int width = tile_columns<std::int32_t>;
    using bytes = raw_vector<std::make_unsigned_t<S>, 16>;
    using pairs = raw_vector<std::uint16_t, 8>;
    for (std::int64_t k = 0; k < depth; k += 4, to += width) {
        // Past the last row `a` has zeros, so any will do.
        const S* rows[4];
        for (int i = 0; i < 4; ++i) {
            rows[i] = from.data + smaller(k + i, depth - 1) * from.row_stride;
            for (std::int64_t c = 0; c < columns; c += tuning::cache_line)
                prefetch<2>(rows[i], 16 * from.row_stride + c);
        }
        bytes highest{};
        const auto pack = [&](std::size_t column, std::size_t count) __attribute__((always_inline)) {
            bytes x[4]{};
#pragma GCC unroll 4
            for (int i = 0; i < 4; ++i) {
                __builtin_memcpy(&x[i], rows[i] + column, count);
                const bytes moved = x[i] + 64;
                highest = moved > highest ? moved : highest;
            }
            const pairs halves[2][2] = {{same_bits<pairs>(shuffle<zipped_lanes<16, 0>>(x[0], x[1])),
                                         same_bits<pairs>(shuffle<zipped_lanes<16, 0>>(x[2], x[3]))},
                                        {same_bits<pairs>(shuffle<zipped_lanes<16, 8>>(x[0], x[1])),
                                         same_bits<pairs>(shuffle<zipped_lanes<16, 8>>(x[2], x[3]))}};
#pragma GCC unroll 2
            for (int h = 0; h < 2; ++h) {
                const pairs low = shuffle<zipped_lanes<8, 0>>(halves[h][0], halves[h][1]);
                const pairs high = shuffle<zipped_lanes<8, 4>>(halves[h][0], halves[h][1]);
                std::int32_t* const out =
                    to + static_cast<std::int64_t>(column / width) * size + column % width + 8 * h;
                __builtin_memcpy(out, &low, 16);
                __builtin_memcpy(out + 4, &high, 16);
            }
        };
        const auto all = static_cast<std::size_t>(columns);
        for (std::size_t c = 0; c + 16 <= all; c += 16) pack(c, 16);
        if (all % 16 != 0) pack(all / 16 * 16, all % 16);
        if (const auto large = same_bits<raw_vector<std::uint64_t, 2>>(highest > 128); (large[0] | large[1]) != 0)
            return false;
    }
    return true;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
