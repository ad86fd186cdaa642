// The innermost loop of convolution and pooling: a tile of features by positions, over a list of taps in a band.
#pragma once

#include <tensorops/host/matmul/tile.hpp>
#include <tensorops/op/reduce.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// What becomes of the taps of a window.
enum class window_terms_are : std::uint8_t { weighted, summed, compared };

template <window_terms_are Terms, class T>
inline constexpr T window_pad = Terms == window_terms_are::compared ? lowest_lanes<T>() : T{0};

/// A few features at all the positions of a band. Sums are written in whole tiles.
template <class T>
struct window_strip {
    const T* band;
    const std::int64_t* starts; // of the taps
    std::int64_t taps;
    plane<const T> weights;
    plane<T> sums;
    bool adds; // to the sums that are there
    destination soon;
};

template <window_terms_are Terms, int Rows, int Vectors, class T>
__attribute__((noinline)) void window_tiles(const window_strip<T>& s, std::int64_t first, std::int64_t last) {
    constexpr bool compares = Terms == window_terms_are::compared;
    for (std::int64_t p = first; p < last; p += Vectors * simd_lanes) {
        for (int r = 0; r < Rows && s.soon.data != nullptr; ++r)
            for (std::size_t byte = 0; byte < Vectors * simd_lanes * sizeof(T); byte += tuning::cache_line)
                prefetch<2>(s.soon.data, s.soon.from(r, p).offset + static_cast<std::int64_t>(byte));
        register_tile<T, Rows, Vectors> tile;
        if constexpr (compares)
            for (int v = 0; v < Vectors; ++v)
                tile.sums[0][v] = s.adds ? load(s.sums.data + p + v * simd_lanes) : simd<T>(window_pad<Terms, T>);
#pragma GCC unroll 2
        for (std::int64_t k = 0; k < s.taps; ++k) {
            const T* from = s.band + p + s.starts[k];
            if constexpr (Terms == window_terms_are::weighted) {
                tile.add_product(s.weights.data + k, s.weights.row_stride, from);
            } else {
#pragma GCC unroll 8
                for (int v = 0; v < Vectors; ++v)
                    tile.sums[0][v] = compares ? tensorops::max(tile.sums[0][v], load(from + v * simd_lanes))
                                               : add(tile.sums[0][v], load(from + v * simd_lanes));
            }
        }
        tile.write(s.sums.data + p, s.sums.row_stride, s.adds && !compares);
    }
}

/// The positions that tiles may read and write past the last.
inline constexpr std::int64_t window_overrun = 2 * simd_lanes;

/// How many of so many features the next strip takes: 6 or 4, whichever leaves no 2, or else 1.
constexpr std::int64_t strip_features(std::int64_t left) { return left < 4 ? 1 : left < 6 || left / 2 == 4 ? 4 : 6; }

template <window_terms_are Terms, class T>
void run_window_strip(const window_strip<T>& s, [[maybe_unused]] std::int64_t features, std::int64_t positions) {
    const auto cover = [&]<int Rows, int Wide, int Narrow>() {
        constexpr std::int64_t width = Wide * simd_lanes;
        const std::int64_t whole = round_up(positions, Narrow * simd_lanes) / width * width;
        window_tiles<Terms, Rows, Wide>(s, 0, whole);
        if (whole < positions) window_tiles<Terms, Rows, Narrow>(s, whole, positions);
    };
    if constexpr (Terms == window_terms_are::weighted) {
        if (features == 6) return cover.template operator()<6, tile_vectors<T>, 1>();
        if (features == 4) return cover.template operator()<4, tile_vectors<T>, 1>();
    }
    cover.template operator()<1, (sizeof(T) == 8 ? 4 : 8), 2>();
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
