// Multiplies two matrices tile by tile, in blocks that suit the caches.
#pragma once

#include <tensorops/host/matmul/pack.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// `rows` x `depth` elements of `a`, times `depth` x `columns` of `b`.
template <class A, class B>
struct matrix_product {
    plane<const A> a;
    plane<const B> b;
    std::int64_t rows, columns, depth;
};

/// Takes finished sums. It hides the stage, so that everything before it is compiled once for each element type.
template <class T>
struct product_sink {
    void (*finish)(const void* job, std::int64_t row, std::int64_t column, std::int64_t rows, std::int64_t columns,
                   const T* sums, std::int64_t pitch);
    const void* job;
    destination stored;
    plane<T> direct;                  // where sums may be written in place of being finished, unless it is null
    std::int64_t row = 0, column = 0; // where the product at hand starts in the whole result

    product_sink from(std::int64_t r, std::int64_t c) const {
        return {finish, job, stored, direct, row + r, column + c};
    }

    void operator()(std::int64_t r, std::int64_t c, std::int64_t rows, std::int64_t columns, const T* sums,
                    std::int64_t pitch) const {
        finish(job, row + r, column + c, rows, columns, sums, pitch);
    }
};

/// One thread's buffers.
template <class T>
struct product_scratch {
    T* a;
    T* b;
    T* sums;
    /// The blocks of `b` lie one after another, to be kept, instead of each replacing the last.
    bool keeps_b = false;
};

/// The elements that a column of `b` takes when all its blocks are kept. A block's panels may have a row to spare.
constexpr std::int64_t kept_depth(std::int64_t depth, std::int64_t block_depth) {
    return depth + divide_up(depth, block_depth);
}

/// How tiles come by the columns of `b` that fill them. The columns after those are always packed first.
enum class reading : std::uint8_t {
    in_place,
    packed,            // before any tile
    packed_on_the_way, // by the first row of tiles, which hides the copy behind arithmetic
    kept,              // packed for an earlier block of a group
};

/// The most that is worked on at once. Only `depth` affects how a sum is rounded.
struct block_shape {
    std::int64_t rows, columns, depth;
    std::int64_t strip = 0; // the rows that are finished together
    reading of_b = reading::in_place;
    bool streams = false; // the second row of tiles fetches the next block of `b`
};

/// A tile of this many rows or fewer has too few sums to hide the latency of an addition. So a strip takes on such a
/// remainder, and its last two tiles share their rows.
inline constexpr std::int64_t strip_slack = 2;

/// Covers a strip with tiles. `g` describes its first tile, and `edge` holds the columns after the last full one.
template <class T>
__attribute__((noinline)) void multiply_strip(tile_grid<T> g, std::int64_t rows, std::int64_t columns, const T* edge) {
    const std::int64_t rest = columns % tile_columns<T>;
    g.across = columns / tile_columns<T>;
    while (rows != 0) {
        const std::int64_t full = rows / tile_rows - (rows > tile_rows && (rows - 1) % tile_rows < strip_slack ? 1 : 0);
        const std::int64_t height = full != 0 ? tile_rows : rows > tile_rows ? 4 : rows;
        g.down = g.panels != nullptr || g.next != nullptr || full == 0 ? 1 : full;
        if (g.panels != nullptr && height == tile_rows) {
            multiply_tiles<T, tile_rows, tile_vectors<T>, true>(g);
            g.b = std::exchange(g.panels, nullptr);
            g.b_pitch = tile_columns<T>;
            g.b_step = panel_size<T>(g.depth);
        } else if (g.next != nullptr && height == tile_rows) {
            multiply_tiles<T, tile_rows, tile_vectors<T>, false, true>(g);
            g.next = nullptr;
        } else if (g.across != 0) {
            tile_function_for<T>(height, tile_columns<T>)(g);
        }
        if (rest != 0)
            tile_function_for<T>(height, rest)({.down = g.down,
                                                .across = 1,
                                                .depth = g.depth,
                                                .a = g.a,
                                                .b = edge,
                                                .sums = g.sums + columns - rest,
                                                .a_pitch = g.a_pitch,
                                                .b_pitch = tile_columns<T>,
                                                .sums_pitch = g.sums_pitch,
                                                .b_step = 0,
                                                .adds = g.adds,
                                                .soon = {},
                                                .panels = nullptr});
        const std::int64_t done = g.down * height;
        rows -= done;
        if (rows != 0) {
            g.a += done * g.a_pitch;
            g.sums += done * g.sums_pitch;
            g.soon = g.soon.from(done, 0);
        }
    }
}

/// One block of the result. A block of `b` stays in L2 while strips of `a` pass through L1.
template <class T, class A, class B>
void multiply_block(const matrix_product<A, B>& p, const block_shape& block, const product_scratch<T>& scratch,
                    const product_sink<T>& sink) {
    // Tiles write whole vectors, and sums that are added to again should stay in cache.
    const bool is_direct = sink.direct.data != nullptr && p.columns % simd_lanes == 0 && p.depth <= block.depth;
    const std::int64_t pitch = is_direct ? sink.direct.row_stride : padded_pitch<T>(p.columns);
    const std::int64_t panels = p.columns / tile_columns<T>;
    const bool is_short = p.rows <= tile_rows + strip_slack;
    const reading of_b = block.of_b == reading::packed_on_the_way && is_short ? reading::in_place : block.of_b;
    const std::int64_t skipped = of_b == reading::packed ? 0
                                 : of_b == reading::kept ? p.columns
                                                         : panels * tile_columns<T>;
    for (std::int64_t k = 0; k == 0 || k < p.depth; k += block.depth) {
        const std::int64_t depth = smaller(block.depth, p.depth - k);
        const bool is_last = k + depth == p.depth;
        T* packed =
            scratch.b + (scratch.keeps_b ? kept_depth(k, block.depth) * round_up(p.columns, tile_columns<T>) : 0);
        T* edge = packed + panels * panel_size<T>(depth);
        if (skipped != p.columns)
            pack_panels(skipped == 0 ? packed : edge, panel_size<T>(depth), shifted(p.b, k, skipped), depth,
                        p.columns - skipped);
        for (std::int64_t r = 0, rows = 0; r < p.rows; r += rows) {
            rows = p.rows - r <= block.strip + strip_slack ? p.rows - r : block.strip;
            const plane<const T> a = contiguous_rows(scratch.a, shifted(p.a, r, k), rows, depth);
            tile_grid<T> g{.down = 0,
                           .across = 0,
                           .depth = depth,
                           .a = a.data,
                           .b = packed,
                           .sums = is_direct ? sink.direct.data + (sink.row + r) * pitch + sink.column
                                             : scratch.sums + (depth == p.depth ? 0 : r * pitch),
                           .a_pitch = a.row_stride,
                           .b_pitch = tile_columns<T>,
                           .sums_pitch = pitch,
                           .b_step = panel_size<T>(depth),
                           .adds = k != 0,
                           .soon = is_last ? sink.stored.from(sink.row + r, sink.column) : destination{},
                           .panels = nullptr};
            if constexpr (std::is_same_v<B, T>) {
                if (of_b == reading::in_place || (of_b == reading::packed_on_the_way && r == 0)) {
                    g.b = shifted(p.b, k, 0).data;
                    g.b_pitch = p.b.row_stride;
                    g.b_step = tile_columns<T>;
                    if (of_b != reading::in_place) g.panels = packed;
                }
                if (block.streams && !is_last && r <= tile_rows && tile_rows < r + rows) {
                    g.next = shifted(p.b, k + depth, 0).data;
                    g.next_pitch = p.b.row_stride;
                }
            }
            multiply_strip(g, rows, p.columns, edge);
            if (is_last && !is_direct) sink(r, 0, rows, p.columns, g.sums, pitch);
        }
    }
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
