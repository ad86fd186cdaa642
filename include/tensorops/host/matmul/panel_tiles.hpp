// Tiles down one panel of `b`, which stays in L1 while the rows of `a` pass by and the next panel arrives.
#pragma once

#include <tensorops/host/matmul/tile.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Panels are whole tiles wide, and so are the sums.
template <class T, class S>
struct panel_product {
    plane<const T> a;
    const S* b;
    std::int64_t b_step, panels; // from one panel to the next, and how many are taken side by side
    std::int64_t rows, depth;
    plane<T> sums;
    bool adds;
    std::int64_t ahead; // from `b` to the panels that come next, in elements
};

/// How many panels give the tiles of so few rows enough sums to hide the latency of an addition.
template <class T>
constexpr int panels_side_by_side(std::int64_t rows) {
    return static_cast<int>(larger<std::int64_t>(8 / (rows * tile_vectors<T> * (sizeof(T) / 4)), 1));
}

struct plain_terms {
    template <class V>
    static TENSOROPS_INLINE V add(V a, V b, V sum) {
        return multiply_add(a, b, sum);
    }
};

/// Each step of the depth fetches at `fetched`, which then moves on by `pace` bytes.
template <class Terms, int Rows, class T, class S>
__attribute__((noinline)) void multiply_panel_tile(const panel_product<T, S>& p, std::int64_t row, std::int64_t fetched,
                                                   std::int64_t pace) {
    constexpr int vectors = tile_vectors<T>;
    constexpr int panels = panels_side_by_side<T>(Rows);
    const T* a = p.a.data + row * p.a.row_stride;
    const S* b[panels];
    for (int i = 0; i < panels; ++i) b[i] = p.b + smaller<std::int64_t>(i, p.panels - 1) * p.b_step;
    register_tile<T, Rows, vectors> tiles[panels];
#pragma GCC unroll 2
    for (std::int64_t k = 0; k < p.depth; ++k, fetched += pace) {
#pragma GCC unroll 8
        for (int i = 0; i < panels; ++i) {
            for (std::size_t byte = 0; byte < tile_columns<T> * sizeof(S); byte += tuning::cache_line)
                prefetch<2>(b[i], fetched + static_cast<std::int64_t>(byte));
            simd<T> columns[vectors];
#pragma GCC unroll 8
            for (int v = 0; v < vectors; ++v) columns[v] = load_as<T>(b[i] + k * tile_columns<T> + v * simd_lanes);
#pragma GCC unroll 8
            for (int r = 0; r < Rows; ++r) {
                const simd<T> factor = a[r * p.a.row_stride + k];
#pragma GCC unroll 8
                for (int v = 0; v < vectors; ++v)
                    tiles[i].sums[r][v] = Terms::add(factor, columns[v], tiles[i].sums[r][v]);
            }
        }
    }
#pragma GCC unroll 8
    for (int i = 0; i < panels; ++i)
        if (i < p.panels)
            tiles[i].write(p.sums.data + row * p.sums.row_stride + i * tile_columns<T>, p.sums.row_stride, p.adds);
}

/// The tiles have nearly equal heights, and each fetches its share of what comes next.
template <class Terms, class T, class S>
void multiply_panel(const panel_product<T, S>& p) {
    using function = void (*)(const panel_product<T, S>&, std::int64_t, std::int64_t, std::int64_t);
    static constexpr auto by_height = []<int... I>(std::integer_sequence<int, I...>) {
        return std::array<function, tile_rows>{multiply_panel_tile<Terms, I + 1, T, S>...};
    }(std::make_integer_sequence<int, tile_rows>{});
    const auto tiles = static_cast<int>(divide_up<std::int64_t>(p.rows, tile_rows));
    const int least = static_cast<int>(p.rows) / tiles;
    const int pace = divide_up<int>(tile_columns<T> * sizeof(S), tiles);
    for (std::int64_t tile = 0, row = 0; tile < tiles; ++tile) {
        const int height = least + (tile < p.rows - least * tiles ? 1 : 0);
        by_height[height - 1](p, row, p.ahead * std::int64_t{sizeof(S)} + tile * p.depth * pace, pace);
        row += height;
    }
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
