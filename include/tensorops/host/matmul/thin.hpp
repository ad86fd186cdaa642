// Products of a matrix and a few vectors. They are bound by reading the matrix, so it is read once, where it is.
#pragma once

#include <tensorops/host/matmul/blocks.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Sums each of four vectors across its lanes, into the first four lanes of one.
template <int D = 1, class V>
TENSOROPS_INLINE V sum_lanes(V* x) {
    if constexpr (D == simd_lanes) {
        return x[0];
    } else {
        if constexpr (D >= 4) x[1] = x[0];
        constexpr int other = D == 2 ? 2 : 1;
        exchange<D>(x[0], x[other]);
        x[0] = add(x[0], x[other]);
        if constexpr (D == 1) {
            exchange<D>(x[2], x[3]);
            x[2] = add(x[2], x[3]);
        }
        return sum_lanes<2 * D>(x);
    }
}

/// Keeps a loaded vector in registers. Where it has only two uses, g++ 12 would load it for each.
template <class T>
TENSOROPS_INLINE simd<T> loaded_once(simd<T> x) {
    if constexpr (sizeof(T) == 8)
        x.detail.raw = {opaque(x.detail.raw.low), opaque(x.detail.raw.high)};
    else
        x.detail.raw = opaque(x.detail.raw);
    return x;
}

/// The most rows that share one reading of four columns.
template <class T>
inline constexpr int dot_rows = smaller(3, tile_rows* tile_vectors<T> / 4);

/// How many columns are read side by side: enough sums to hide the latency of an addition.
template <class T>
constexpr int dot_columns(std::int64_t rows) {
    return rows == 1 && dot_rows<T> > 1 ? 8 : 4;
}

/// `Rows` rows of `a` times the columns of `b`, all contiguous along the depth.
template <int Rows, class T, class S>
__attribute__((noinline)) void multiply_dots(const matrix_product<T, S>& p, plane<T> sums, bool adds) {
    constexpr int width = dot_columns<T>(Rows);
    const std::int64_t whole = p.depth / simd_lanes * simd_lanes;
    for (std::int64_t first = 0; first < p.columns; first += width) {
        // Past the last column, that one is read again.
        const S* lines[width];
        for (int c = 0; c < width; ++c) lines[c] = shifted(p.b, 0, smaller(first + c, p.columns - 1)).data;
        register_tile<T, Rows, width> tile;
        auto step = [&](std::int64_t k, std::int64_t count) __attribute__((always_inline)) {
            simd<T> x[Rows];
#pragma GCC unroll 4
            for (int r = 0; r < Rows; ++r) x[r] = loaded_once(load_as<T>(p.a.data + r * p.a.row_stride + k, count));
#pragma GCC unroll 8
            for (int c = 0; c < width; ++c) {
                simd<T> y = load_as<T>(lines[c] + k, count);
                if constexpr (Rows > 1) y = loaded_once(y);
#pragma GCC unroll 4
                for (int r = 0; r < Rows; ++r) tile.sums[r][c] = multiply_add(x[r], y, tile.sums[r][c]);
            }
        };
        for (std::int64_t k = 0; k < whole; k += simd_lanes) step(k, simd_lanes);
        if (whole != p.depth) step(whole, p.depth % simd_lanes);

        T totals[Rows][width + simd_lanes];
#pragma GCC unroll 4
        for (int i = 0; i < Rows * width; i += 4)
            store(&totals[i / width][i % width], sum_lanes(&tile.sums[i / width][i % width]));
        for (int r = 0; r < Rows; ++r) {
            T* sum = sums.data + r * sums.row_stride + first * sums.column_stride;
            for (int c = 0; c < smaller<std::int64_t>(width, p.columns - first); ++c) {
                sum[c * sums.column_stride] = adds ? add(sum[c * sums.column_stride], totals[r][c]) : totals[r][c];
                asm volatile(""); // Vectorising this would only cost compile time.
            }
        }
    }
}

/// A few rows times a matrix whose columns are contiguous: each element of the result is a dot product.
template <class T, class A, class B>
void multiply_by_dots(const matrix_product<A, B>& p, std::int64_t block_depth, T* buffer, plane<T> sums) {
    constexpr int most = dot_rows<T>;
    // Columns that several groups of rows read are taken a few at a time, to stay in L1.
    const std::int64_t width = p.rows <= most && !is_made<B> ? p.columns : dot_columns<T>(p.rows);
    operand_room<B> room;
    using S = typename operand_room<B>::type;
    for (std::int64_t k = 0; k < p.depth; k += block_depth) {
        const std::int64_t depth = smaller(block_depth, p.depth - k);
        const plane<const T> a = contiguous_rows(buffer, shifted(p.a, 0, k), p.rows, depth);
        for (std::int64_t c = 0; c < p.columns; c += width) {
            const std::int64_t columns = smaller(width, p.columns - c);
            const plane<const S> b = room.hold(transposed(shifted(p.b, k, c)), columns, depth);
            for (std::int64_t r = 0, rows = 0; r < p.rows; r += rows) {
                rows = p.rows - r == most + 1 && most > 2 ? 2 : smaller<std::int64_t>(p.rows - r, most);
                const auto multiply = rows == most ? multiply_dots<most, T, S>
                                      : rows == 2  ? multiply_dots<smaller(most, 2), T, S>
                                                   : multiply_dots<1, T, S>;
                multiply(
                    {.a = shifted(a, r, 0), .b = transposed(b), .rows = rows, .columns = columns, .depth = depth},
                    {sums.data + r * sums.row_stride + c * sums.column_stride, sums.row_stride, sums.column_stride},
                    k != 0);
            }
        }
    }
}

/// How many rows of the matrix are scaled and added in one trip over the sums.
inline constexpr std::int64_t scaled_rows = 8;

/// One row times a matrix whose rows are contiguous: the result is a sum of scaled rows. Each block of the depth is
/// summed by itself in `partial`.
template <class T, class A, class B>
void multiply_by_scaling(const matrix_product<A, B>& p, std::int64_t block_depth, T* partial, T* sums) {
    constexpr int wide = 4 * simd_lanes;
    operand_room<A> of_a;
    operand_room<B> of_b;
    // Computed operands are made for as many trips at once as there is room for.
    const std::int64_t held = tuning::made_elements / (is_made<B> ? p.columns : 1) / scaled_rows * scaled_rows;
    plane<const typename operand_room<A>::type> a{};
    plane<const typename operand_room<B>::type> b{};
    for (std::int64_t k = 0, made = 0; k < p.depth; k += scaled_rows) {
        const std::int64_t depth = smaller(scaled_rows, p.depth - k);
        if (k == made) {
            made = smaller(k + held, p.depth);
            a = of_a.hold(shifted(p.a, 0, k), 1, made - k);
            b = of_b.hold(shifted(p.b, k, 0), made - k, p.columns);
        } else {
            a = shifted(a, 0, scaled_rows);
            b = shifted(b, scaled_rows, 0);
        }
        T* out = k < block_depth ? sums : partial;
        auto add_columns = [&]<int Vectors>(std::int64_t c, int columns) __attribute__((always_inline)) {
            register_tile<T, 1, Vectors> tile;
            for (std::int64_t i = 0; i < depth; ++i)
                tile.add_product(shifted(a, 0, i).data, 0, b.data + i * b.row_stride + c, columns);
            tile.write(out + c, 0, k % block_depth != 0);
        };
        std::int64_t c = 0;
        for (; c + wide <= p.columns; c += wide) add_columns.template operator()<4>(c, wide);
        for (; c < p.columns; c += simd_lanes) add_columns.template operator()<1>(c, static_cast<int>(p.columns - c));
        if (out == partial && ((k + depth) % block_depth == 0 || k + depth == p.depth))
            for (c = 0; c < p.columns; c += simd_lanes) store(sums + c, add(load(sums + c), load(partial + c)));
    }
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
