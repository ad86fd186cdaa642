// Copies blocks of a product's operands into the type and the order that its inner loops read.
#pragma once

#include <tensorops/host/matmul/computed.hpp>
#include <tensorops/host/matmul/tile.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

constexpr std::int64_t round_up(std::int64_t count, std::int64_t unit) { return (count + unit - 1) / unit * unit; }

/// Hands out a thread's scratch, or with none only counts it.
template <class T>
struct scratch_cutter {
    T* memory = nullptr;
    std::int64_t used = 0;

    T* take(std::int64_t elements) {
        const std::int64_t first =
            std::exchange(used, saturating_add(used, saturating_add(elements, tuning::cache_line - 1) /
                                                         tuning::cache_line * tuning::cache_line));
        return memory == nullptr ? nullptr : memory + first;
    }
};

template <class S>
TENSOROPS_INLINE plane<const S> shifted(plane<const S> x, std::int64_t row, std::int64_t column) {
    return {x.data + row * x.row_stride + column * x.column_stride, x.row_stride, x.column_stride};
}

template <class S>
TENSOROPS_INLINE plane<const S> transposed(plane<const S> x) {
    return {x.data, x.column_stride, x.row_stride};
}

/// Converts a block to contiguous rows, `pitch` apart, and fills each row's last vector with zeros.
template <class T, class S>
__attribute__((noinline)) void pack_rows(T* to, std::int64_t pitch, plane<const S> from, std::int64_t rows,
                                         std::int64_t columns) {
    const std::int64_t whole = columns / simd_lanes * simd_lanes;
    if (from.column_stride == 1) {
        for (std::int64_t r = 0; r < rows; ++r) {
            const S* in = from.data + r * from.row_stride;
            for (std::int64_t c = 0; c < whole; c += simd_lanes) store(to + r * pitch + c, load_as<T>(in + c));
            if (whole != columns) store(to + r * pitch + whole, load_as<T>(in + whole, columns - whole));
        }
    } else if (from.row_stride == 1 && rows >= simd_lanes) {
        for (std::int64_t c = 0; c < columns; c += simd_lanes) {
            for (std::int64_t r = 0; r < rows; r += simd_lanes) {
                // A last block that would be partial overlaps the one before it.
                const std::int64_t row = smaller(r, rows - simd_lanes);
                simd<T> block[simd_lanes];
#pragma GCC unroll 16
                for (int i = 0; i < simd_lanes; ++i)
                    block[i] = c + i < columns ? load_as<T>(from.data + (c + i) * from.column_stride + row) : T{0};
                transpose_registers(block);
#pragma GCC unroll 16
                for (int i = 0; i < simd_lanes; ++i) store(to + (row + i) * pitch + c, block[i]);
            }
        }
    } else {
        for (std::int64_t r = 0; r < rows; ++r) {
            if (whole != columns) store(to + r * pitch + whole, simd<T>(0));
            for (std::int64_t c = 0; c < columns; ++c) {
                to[r * pitch + c] = static_cast<T>(+*shifted(from, r, c).data);
                asm volatile(""); // Vectorising this for strides of 1 would only cost compile time.
            }
        }
    }
}

/// Calls `f(piece, row, column, rows, columns)` on pieces of a computed block. They are long in the direction that the
/// program runs, and their sides are multiples of `unit`.
template <class S, class F>
TENSOROPS_INLINE void for_each_piece(plane<const computed<S>> from, std::int64_t rows, std::int64_t columns,
                                     std::int64_t unit, F f) {
    operand_room<computed<S>> room;
    const bool along_rows = from.column_stride == 1;
    const std::int64_t most = tuning::made_elements / unit;
    const std::int64_t length = smaller(larger<std::int64_t>(along_rows ? columns : rows, 1), most / unit * unit);
    const std::int64_t runs = most / length * unit;
    const std::int64_t height = along_rows ? runs : length;
    const std::int64_t width = along_rows ? length : runs;
    for (std::int64_t r = 0; r < rows; r += height) {
        for (std::int64_t c = 0; c < columns; c += width) {
            const std::int64_t down = smaller(height, rows - r);
            const std::int64_t across = smaller(width, columns - c);
            f(room.hold(shifted(from, r, c), down, across), r, c, down, across);
        }
    }
}

template <class T, class S>
__attribute__((noinline)) void pack_rows(T* to, std::int64_t pitch, plane<const computed<S>> from, std::int64_t rows,
                                         std::int64_t columns) {
    for_each_piece(from, rows, columns, simd_lanes,
                   [&](plane<const S> piece, std::int64_t r, std::int64_t c, std::int64_t down, std::int64_t across) {
                       pack_rows(to + r * pitch + c, pitch, piece, down, across);
                   });
}

/// A pitch for rows of `columns` elements: whole vectors, and an odd number of cache lines, so that a column spreads
/// over all the sets of a cache.
template <class T>
constexpr std::int64_t padded_pitch(std::int64_t columns) {
    constexpr std::int64_t line = tuning::cache_line / sizeof(T);
    return ((round_up(columns, simd_lanes) + line - 1) / line | 1) * line;
}

/// A block with contiguous rows of `T`: where it is if it has them, and otherwise copied to `buffer`.
template <class T, class S>
TENSOROPS_INLINE plane<const T> contiguous_rows(T* buffer, plane<const S> from, std::int64_t rows,
                                                std::int64_t columns) {
    if constexpr (std::is_same_v<S, T>)
        if (from.column_stride == 1) return from;
    if constexpr (std::is_same_v<S, computed<T>>)
        if (from.column_stride == 1) return make_block(buffer, from, rows, columns);
    pack_rows(buffer, padded_pitch<T>(columns), from, rows, columns);
    return {buffer, padded_pitch<T>(columns), 1};
}

/// Converts a block to panels that are one tile wide and `size` apart, so that a tile reads its part of `b` in order.
template <class T, class S>
__attribute__((noinline)) void pack_panels(T* to, std::int64_t size, plane<const S> from, std::int64_t depth,
                                           std::int64_t columns) {
    constexpr int width = tile_columns<T>;
    const std::int64_t whole = from.column_stride == 1 ? columns / width : 0;
    // Row by row, since that is how memory is fastest to read.
    for (std::int64_t k = 0; k < depth && whole != 0; ++k) {
        const S* in = from.data + k * from.row_stride;
        for (std::int64_t panel = 0; panel < whole; ++panel, in += width) {
            prefetch(in, 4 * from.row_stride * std::int64_t{sizeof(S)});
#pragma GCC unroll 4
            for (int c = 0; c < width; c += simd_lanes) store(to + panel * size + k * width + c, load_as<T>(in + c));
        }
    }
    for (std::int64_t c = whole * width; c < columns; c += width)
        pack_rows(to + c / width * size, width, shifted(from, 0, c), depth, smaller<std::int64_t>(columns - c, width));
}

template <class T, class S>
__attribute__((noinline)) void pack_panels(T* to, std::int64_t size, plane<const computed<S>> from, std::int64_t depth,
                                           std::int64_t columns) {
    constexpr int width = tile_columns<T>;
    for_each_piece(from, depth, columns, width,
                   [&](plane<const S> piece, std::int64_t k, std::int64_t c, std::int64_t down, std::int64_t across) {
                       pack_panels(to + c / width * size + k * width, size, piece, down, across);
                   });
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
