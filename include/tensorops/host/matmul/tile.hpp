// The innermost loop of a matrix product: a tile of sums that stays in registers.
#pragma once

#include <tensorops/core/list.hpp>
#include <tensorops/host/sweep/copy.hpp>
#include <tensorops/host/tuning.hpp>

#include <utility>

namespace tensorops::detail::inline TENSOROPS_ABI {

#ifdef TENSOROPS_NEON
inline constexpr int vector_registers = 32;
#else
inline constexpr int vector_registers = simd_lanes == 16 ? 32 : 16;
#endif

/// A tile has this many rows, each of which needs an address in a general register.
inline constexpr int tile_rows = 6;

/// The vectors across a tile. Each takes a register per row and one for `b`, and two are left for `a` and a product.
template <class T>
inline constexpr int tile_vectors = (vector_registers - 2) / (tile_rows + 1) / (sizeof(T) == 8 ? 2 : 1);

template <class T>
inline constexpr int tile_columns = tile_vectors<T> * simd_lanes;

/// Loads `count` elements, or a whole vector if there are that many, as lanes of `T`. The other lanes are 0.
template <class T, class S>
TENSOROPS_INLINE simd<T> load_as(const S* from, std::int64_t count = simd_lanes) {
    return lane_cast<T>(count >= simd_lanes ? load(from) : load(from, static_cast<int>(count)));
}

/// The address need not exist.
template <int Locality = 3>
TENSOROPS_INLINE void prefetch(const void* base, std::int64_t bytes) {
    prefetch_line<Locality>(reinterpret_cast<std::uintptr_t>(base) + static_cast<std::uintptr_t>(bytes));
}

template <class T, int Rows, int Vectors>
struct register_tile {
    simd<T> sums[Rows][Vectors];

    TENSOROPS_INLINE register_tile() {
#pragma GCC unroll 32
        for (int i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] = T{0};
    }

    /// Adds the outer product of a column of `a`, whose elements are `pitch` apart, and `columns` elements of `b`.
    template <class A, class B>
    TENSOROPS_INLINE void add_product(const A* a, std::int64_t pitch, const B* b, int columns = Vectors * simd_lanes) {
        simd<T> row[Vectors];
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) row[v] = load_as<T>(b + v * simd_lanes, columns - v * simd_lanes);
#pragma GCC unroll 8
        for (int r = 0; r < Rows; ++r) {
            const simd<T> factor = static_cast<T>(+a[r * pitch]);
#pragma GCC unroll 8
            for (int v = 0; v < Vectors; ++v) sums[r][v] = multiply_add(factor, row[v], sums[r][v]);
        }
    }

    /// Stores the tile, or adds it to what is there.
    TENSOROPS_INLINE void write(T* out, std::int64_t pitch, bool adds) {
        if (adds) {
#pragma GCC unroll 32
            for (int i = 0; i < Rows * Vectors; ++i) {
                simd<T>& sum = sums[i / Vectors][i % Vectors];
                sum = add(sum, load(out + i / Vectors * pitch + i % Vectors * simd_lanes));
            }
        }
#pragma GCC unroll 32
        for (int i = 0; i < Rows * Vectors; ++i)
            store(out + i / Vectors * pitch + i % Vectors * simd_lanes, sums[i / Vectors][i % Vectors]);
    }
};

/// Where results will be stored, so that those lines can be fetched while their sums are made. It is only a hint.
struct destination {
    const void* data = nullptr;
    std::int64_t offset = 0, row_bytes = 0, column_bytes = 0;

    destination from(std::int64_t row, std::int64_t column) const {
        return {data, offset + row * row_bytes + column * column_bytes, row_bytes, column_bytes};
    }
};

/// Tiles of one shape, `down` by `across`. Pitches are in elements, and all rows are contiguous.
template <class T>
struct tile_grid {
    std::int64_t down, across, depth;
    const T* a;
    const T* b;
    T* sums;
    std::int64_t a_pitch, b_pitch, sums_pitch;
    std::int64_t b_step; // from one tile's part of `b` to the next
    bool adds;           // to the sums that are there
    destination soon;
    T* panels; // where `b` is copied to on the way, if it is
    // The next block of `b`, if one row of tiles is to fetch it on the way.
    const T* next = nullptr;
    std::int64_t next_pitch = 0;
};

/// The elements from one packed panel of `b` to the next. An odd count of rows keeps them in different cache sets.
template <class T>
constexpr std::int64_t panel_size(std::int64_t depth) {
    return (depth | 1) * tile_columns<T>;
}

/// Fetches what is needed after a full tile: its sums, their destination, and one row of the next tiles' `a`.
template <class T>
TENSOROPS_INLINE void prefetch_around(const tile_grid<T>& g, std::int64_t row, std::int64_t panel) {
    constexpr std::int64_t size = sizeof(T);
    const std::int64_t column = panel * tile_columns<T>;
    if (panel < tile_rows && g.across > 2 && g.depth > tuning::prefetched_depth)
        for (std::int64_t k = 0; k < g.depth; k += tuning::cache_line / size)
            prefetch(g.a, ((row + tile_rows + panel) * g.a_pitch + k) * size);
    for (std::int64_t byte = 0; byte < tile_columns<T> * size; byte += tuning::cache_line) {
        if (g.adds)
            for (int r = 0; r < tile_rows; ++r) prefetch(g.sums, ((row + r) * g.sums_pitch + column) * size + byte);
        if (g.soon.data != nullptr)
            for (int r = 0; r < tile_rows; ++r) prefetch(g.soon.data, g.soon.from(row + r, column).offset + byte);
    }
}

template <class T, int Rows, int Vectors, bool Packs = false, bool Fetches = false>
__attribute__((noinline)) void multiply_tiles(const tile_grid<T>& g) {
    constexpr std::int64_t row_bytes = Vectors * simd_lanes * sizeof(T);
    // A packed panel is read on down its rows, and `b` in place goes on to the right.
    const std::int64_t ahead =
        g.b_step == tile_columns<T> ? 2 * larger<std::int64_t>(row_bytes, tuning::cache_line) : 8 * row_bytes;
    // The next block is fetched along its rows, which is how memory is fastest to read.
    [[maybe_unused]] std::int64_t next_row = 0, next_byte = 0;
    for (std::int64_t row = 0; row < g.down * Rows; row += Rows) {
        for (std::int64_t panel = 0; panel < g.across; ++panel) {
            if constexpr (Rows == tile_rows && Vectors == tile_vectors<T>) prefetch_around(g, row, panel);
            const T* a = g.a + row * g.a_pitch;
            const T* b = g.b + panel * g.b_step;
            [[maybe_unused]] T* copy = Packs ? g.panels + panel * panel_size<T>(g.depth) : nullptr;
            register_tile<T, Rows, Vectors> tile;
#pragma GCC unroll 2
            for (std::int64_t k = 0; k < g.depth; ++k) {
                const T* from = b + k * g.b_pitch;
                for (std::int64_t byte = 0; byte < row_bytes; byte += tuning::cache_line) prefetch(from, ahead + byte);
                if constexpr (Fetches) {
                    for (std::int64_t byte = 0; byte < row_bytes; byte += tuning::cache_line)
                        prefetch<2>(g.next, next_row + next_byte + byte);
                    next_byte += row_bytes;
                    if (next_byte == g.across * row_bytes) {
                        next_byte = 0;
                        next_row += g.next_pitch * std::int64_t{sizeof(T)};
                    }
                }
                tile.add_product(a + k, g.a_pitch, from);
                if constexpr (Packs)
                    for (int c = 0; c < tile_columns<T>; c += simd_lanes)
                        store(copy + k * tile_columns<T> + c, load(from + c));
            }
            tile.write(g.sums + row * g.sums_pitch + panel * tile_columns<T>, g.sums_pitch, g.adds);
        }
    }
}

template <class T>
using tile_function = void (*)(const tile_grid<T>&);

template <class T, int... Shape>
TENSOROPS_INLINE tile_function<T> find_tile_function(std::int64_t shape, std::integer_sequence<int, Shape...> /*all*/) {
    static constexpr tile_function<T> all[] = {multiply_tiles<T, Shape % tile_rows + 1, Shape / tile_rows + 1>...};
    return all[shape];
}

/// The function for a tile of at most the full size. It works on whole vectors, so `b` and the sums must be padded.
template <class T>
TENSOROPS_INLINE tile_function<T> tile_function_for(std::int64_t rows, std::int64_t columns) {
    return find_tile_function<T>((columns - 1) / simd_lanes * tile_rows + rows - 1,
                                 std::make_integer_sequence<int, tile_rows * tile_vectors<T>>{});
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
