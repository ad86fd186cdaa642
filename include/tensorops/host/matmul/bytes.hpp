// Products of two 8-bit operands. Neighbours along the depth share a 32-bit word, and the rest is a product of words.
#pragma once

#include <tensorops/host/matmul/panel_tiles.hpp>
#include <tensorops/host/matmul/plan.hpp>
#include <tensorops/host/matmul/small_bytes.hpp>
#include <tensorops/lanes/byte_products.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class A, class B>
inline constexpr bool are_bytes =
    product_dtype(dtype_of<typename A::value_type>, dtype_of<typename B::value_type>) == dtype::i32 &&
    sizeof(typename A::value_type) == 1 && sizeof(typename B::value_type) == 1;

/// Past the end of a line, its elements count as 0.
template <class As, class S>
TENSOROPS_INLINE simd<std::int32_t> load_byte_lanes(const S* from, std::int64_t count) {
    constexpr int whole = bytes_per_lane * simd_lanes;
    if (count >= whole) return load_byte_lanes<As>(from);
    S padded[whole]{};
    __builtin_memcpy(padded, from, static_cast<std::size_t>(count));
    return load_byte_lanes<As>(padded);
}

/// Calls `f(piece, row, column, rows, columns)` on pieces of a block that have contiguous rows.
template <class S, class F>
void for_contiguous_pieces(plane<const S> from, std::int64_t rows, std::int64_t columns, F f) {
    if constexpr (!is_made<S>)
        if (from.column_stride == 1) return f(from, 0, 0, rows, columns);
    using element = typename operand_room<S>::type;
    constexpr std::int64_t height = 32, width = tuning::made_elements / height;
    operand_room<S> room;
    alignas(64) element copied[tuning::made_elements];
    const std::int64_t across = from.column_stride == 1 ? smaller(round_up(columns, width), 4 * width) : width;
    const std::int64_t down =
        from.column_stride == 1 ? tuning::made_elements / across / scaled_rows * scaled_rows : height;
    for (std::int64_t r = 0; r < rows; r += down) {
        for (std::int64_t c = 0; c < columns; c += across) {
            const std::int64_t piece_rows = smaller(down, rows - r);
            const std::int64_t piece_columns = smaller(across, columns - c);
            plane<const element> piece = room.hold(shifted(from, r, c), piece_rows, piece_columns);
            if (piece.column_stride != 1)
                copy_plane<element>({copied, across, 1}, std::exchange(piece, {copied, across, 1}), piece_rows,
                                    piece_columns);
            f(piece, r, c, piece_rows, piece_columns);
        }
    }
}

/// Lines along the depth become rows of words.
template <class As, class S>
__attribute__((noinline)) void pack_byte_lines(plane<std::int32_t> to, plane<const S> from, std::int64_t lines,
                                               std::int64_t depth) {
    for_contiguous_pieces(
        from, lines, depth,
        [&](auto piece, std::int64_t line, std::int64_t first, std::int64_t count, std::int64_t length) {
            for (std::int64_t i = 0; i < count; ++i)
                for (std::int64_t k = 0; k < length; k += bytes_per_lane * simd_lanes)
                    store(to.data + (line + i) * to.row_stride + (first + k) / bytes_per_lane,
                          load_byte_lanes<As>(piece.data + i * piece.row_stride + k, length - k));
        });
}

/// A word for each of `count` columns, from the rows that start at `first`. Past the last row `a` has zeros, so any
/// will do.
template <class As, class S>
struct byte_rows {
    const S* rows[bytes_per_lane];

    byte_rows() = default;
    TENSOROPS_INLINE byte_rows(plane<const S> b, std::int64_t first, std::int64_t depth) {
#pragma GCC unroll 4
        for (int i = 0; i < bytes_per_lane; ++i) rows[i] = b.data + smaller(first + i, depth - 1) * b.row_stride;
    }
    TENSOROPS_INLINE simd<std::int32_t> words(std::int64_t column, std::int64_t count) const {
        constexpr int bits = 32 / bytes_per_lane;
        simd<std::uint32_t> word = std::is_signed_v<As> == std::is_signed_v<S> ? 0 : 0x80808080;
#pragma GCC unroll 4
        for (int i = 0; i < bytes_per_lane; ++i)
            word.detail.raw ^= (load_as<std::uint32_t>(rows[i] + column, count).detail.raw & ((1U << bits) - 1))
                               << (i * bits);
        return to_words(word);
    }
    TENSOROPS_INLINE void fetch(std::int64_t offset) const {
#pragma GCC unroll 4
        for (const S* row : rows) prefetch<2>(row, offset);
    }
};

/// Calls `f(column, count)` on each vector of a row, where only the last call's count is not a constant.
template <class F>
TENSOROPS_INLINE void for_each_vector(std::int64_t columns, F f) {
    std::int64_t c = 0;
    for (; c + simd_lanes <= columns; c += simd_lanes) f(c, simd_lanes);
    if (c != columns) f(c, columns - c);
}

/// A block of `b` becomes panels of words, `size` apart. `spare` has room for one.
template <class As, class S>
__attribute__((noinline)) void pack_byte_panels(std::int32_t* to, std::int64_t size, plane<const S> from,
                                                std::int64_t depth, std::int64_t columns, std::int32_t* spare) {
    constexpr int width = tile_columns<std::int32_t>;
    const std::int64_t words = divide_up<std::int64_t>(depth, bytes_per_lane);
    if (from.column_stride != 1) {
        const plane<std::int32_t> lines{spare, padded_pitch<std::int32_t>(words), 1};
        for (std::int64_t c = 0; c < columns; c += width, to += size) {
            const std::int64_t count = smaller<std::int64_t>(width, columns - c);
            pack_byte_lines<As>(lines, transposed(shifted(from, 0, c)), count, depth);
            pack_rows(to, width, plane<const std::int32_t>{spare, 1, lines.row_stride}, words, count);
        }
        return;
    }
    for_contiguous_pieces(from, depth, columns,
                          [=]<class E>(plane<const E> piece, std::int64_t first, std::int64_t column, std::int64_t rows,
                                       std::int64_t count) {
                              for (std::int64_t k = 0; k < rows; k += bytes_per_lane) {
                                  const byte_rows<As, E> in(piece, k, rows);
                                  std::int32_t* const out = to + (first + k) / bytes_per_lane * width;
                                  for (std::int64_t c = 0; c < count; c += tuning::cache_line)
                                      in.fetch(16 * piece.row_stride + c);
                                  for_each_vector(
                                      count, [&](std::int64_t c, std::int64_t lanes) __attribute__((always_inline)) {
                                          const auto place = static_cast<std::size_t>(column + c);
                                          store(out + place / width * size + place % width, in.words(c, lanes));
                                      });
                              }
                          });
}

/// A few rows of words, times rows of `b` where they are.
template <class A, class S>
__attribute__((noinline)) void multiply_byte_rows(const matrix_product<std::int32_t, S> p, plane<std::int32_t> sums) {
    constexpr int words = scaled_rows / bytes_per_lane;
    for (std::int64_t k = 0; k < p.depth; k += scaled_rows) {
        byte_rows<byte_partner<A, S>, S> in[words];
#pragma GCC unroll 4
        for (int i = 0; i < words; ++i) in[i] = {p.b, k + i * bytes_per_lane, p.depth};
        for (std::int64_t r = 0; r < p.rows; ++r) {
            simd<std::int32_t> x[words];
#pragma GCC unroll 4
            for (int i = 0; i < words; ++i) x[i] = shifted(p.a, r, k / bytes_per_lane + i).data[0];
            std::int32_t* const out = sums.data + r * sums.row_stride;
            for_each_vector(p.columns, [&](std::int64_t c, std::int64_t lanes) __attribute__((always_inline)) {
                simd<std::int32_t> sum = load(out + c);
#pragma GCC unroll 4
                for (int i = 0; i < words; ++i) {
                    if (c % tuning::cache_line == 0) in[i].fetch(scaled_rows * p.b.row_stride + c);
                    sum = byte_terms<A>::add(x[i], in[i].words(c, lanes), sum);
                }
                store(out + c, sum);
            });
        }
    }
}

/// Every row meets whole bytes.
template <class A, class S>
struct whole_bytes {
    static TENSOROPS_INLINE simd<std::int32_t> for_row(int /*row*/, const S* from, std::int64_t count) {
        return load_byte_lanes<byte_partner<A, S>>(from, count);
    }
};

/// `Rows` rows of words, times lines of `b` where they are.
template <int Rows, class A, class S, class Read = whole_bytes<A, S>>
__attribute__((noinline)) void multiply_byte_dots(const std::int32_t* a, std::int64_t pitch, plane<const S> b,
                                                  std::int64_t lines, std::int64_t depth, plane<std::int32_t> sums) {
    constexpr int step = bytes_per_lane * simd_lanes;
    // Four long streams are faster to read than four neighbouring lines.
    const std::int64_t part = divide_up<std::int64_t>(lines, 4);
    const std::int64_t ahead = divide_up(tuning::prefetch_distance / 2, depth) * b.row_stride;
    for (std::int64_t first = 0; first < part; ++first) {
        const S* line[4];
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i) line[i] = b.data + smaller(first + i * part, lines - 1) * b.row_stride;
        register_tile<std::int32_t, Rows, 4> tile;
        const auto add_terms = [&](std::int64_t k, std::int64_t count) __attribute__((always_inline)) {
#pragma GCC unroll 4
            for (int i = 0; i < 4; ++i) {
#pragma GCC unroll 2
                for (int r = 0; r < Rows; ++r)
                    tile.sums[r][i] =
                        byte_terms<A>::add(load(a + r * pitch + static_cast<std::uint64_t>(k) / bytes_per_lane),
                                           Read::for_row(r, line[i] + k, count), tile.sums[r][i]);
            }
        };
        std::int64_t k = 0;
        for (; k + tuning::cache_line <= depth; k += tuning::cache_line) {
#pragma GCC unroll 4
            for (const S* each : line) prefetch(each, ahead + k);
#pragma GCC unroll 4
            for (int i = 0; i < tuning::cache_line; i += step) add_terms(k + i, step);
        }
        for (; k < depth; k += step) add_terms(k, depth - k);
#pragma GCC unroll 2
        for (int r = 0; r < Rows; ++r) {
            const simd<std::int32_t> totals = sum_lanes(tile.sums[r]);
            std::int32_t* sum = sums.data + r * sums.row_stride + first;
#pragma GCC unroll 4
            for (int i = 0; i < 4; ++i)
                if (first + i * part < lines) sum[i * part] = add(sum[i * part], totals[i]);
        }
    }
}

struct byte_limits : product_limits<std::int32_t> {
    static constexpr std::int64_t most_columns = 256, dot_words = 2 * dot_depth;
    static constexpr std::int64_t few_rows_columns = dot_depth, scaled_byte_rows = 2;
};

template <class A, class B>
product_plan plan_bytes(const matrix_product<A, B>& p) {
    using limits = byte_limits;
    if (p.b.row_stride == 1 && p.rows <= limits::dot_rows && p.depth >= 4 * simd_lanes)
        return {product_method::byte_dots,
                {p.rows, limits::few_rows_columns, limits::dot_words / (p.rows > 2 ? 4 : 1) * bytes_per_lane}};
    if (p.b.column_stride == 1 && p.rows <= limits::scaled_byte_rows)
        return {product_method::byte_scaling, {p.rows, limits::few_rows_columns, limits::depth * bytes_per_lane}};
    return {product_method::byte_tiles, {limits::panel_rows, limits::most_columns, limits::depth * bytes_per_lane}};
}

template <class T = std::int32_t>
scratch_sizes<T> byte_scratch(std::int64_t rows, std::int64_t columns, std::int64_t depth) {
    const std::int64_t height = smaller(rows, byte_limits::panel_rows);
    const std::int64_t width = round_up(smaller(columns, byte_limits::most_columns), tile_columns<T>);
    const std::int64_t words = divide_up<std::int64_t>(depth, bytes_per_lane);
    const std::int64_t pitch = padded_pitch<T>(smaller(words, byte_limits::depth));
    return {larger(height * pitch,
                   smaller(rows, byte_limits::dot_rows) * padded_pitch<T>(smaller(words, byte_limits::dot_words))),
            (width + tile_columns<T>)*(pitch + 1),
            larger(height * padded_pitch<T>(width),
                   smaller(rows, byte_limits::dot_rows) *
                       padded_pitch<T>(round_up(smaller(columns, byte_limits::few_rows_columns), tile_columns<T>)))};
}

/// Takes from each sum the product of a row of words with a line whose words are all `same`.
template <class A>
void take_from_sums(std::int32_t* sums, std::int64_t columns, const std::int32_t* a, std::int64_t words,
                    std::int32_t same) {
    simd<std::int32_t> parts = 0;
    for (std::int64_t i = 0; i < words; i += simd_lanes) parts = byte_terms<A>::add(load(a + i), same, parts);
    std::int32_t total = 0;
    for (int lane = 0; lane < simd_lanes; ++lane) total += parts[lane];
    for (std::int64_t c = 0; c < columns; c += simd_lanes) store(sums + c, load(sums + c) - total);
}

/// Adds a product of words to the sums. The rows of `b` stand for its panels.
template <class Terms, class T = std::int32_t>
void multiply_words(const matrix_product<std::int32_t, std::int32_t>& p, plane<std::int32_t> sums) {
    constexpr int width = tile_columns<T>;
    const std::int64_t across = panels_side_by_side<T>(p.rows) * width;
    for (std::int64_t c = 0; c < p.columns; c += across)
        multiply_panel<Terms, T, T>({.a = p.a,
                                     .b = p.b.data + c / width * p.b.row_stride,
                                     .b_step = p.b.row_stride,
                                     .panels = divide_up<std::int64_t>(smaller(across, p.columns - c), width),
                                     .rows = p.rows,
                                     .depth = p.depth,
                                     .sums = {sums.data + c, sums.row_stride, 1},
                                     .adds = true,
                                     .ahead = 0});
}

/// Does so with words of four bytes, and says so, if `b` is small enough.
template <class A, class B>
bool multiply_small_bytes(const matrix_product<A, B>& p, const product_scratch<std::int32_t>& scratch,
                          plane<std::int32_t> sums) {
    const std::int64_t words = divide_up<std::int64_t>(p.depth, 4);
    const std::int64_t pitch = padded_pitch<std::int32_t>(words);
    const std::int64_t size = panel_size<std::int32_t>(words);
    if (p.b.column_stride != 1 || !pack_small_bytes(scratch.b, size, p.b, p.depth, p.columns)) return false;
    for (std::int64_t r = 0; r < p.rows; ++r) scratch.a[r * pitch + words - 1] = 0;
    for_contiguous_pieces(
        p.a, p.rows, p.depth,
        [&](auto piece, std::int64_t row, std::int64_t first, std::int64_t rows, std::int64_t length) {
            for (std::int64_t r = 0; r < rows; ++r)
                __builtin_memcpy(reinterpret_cast<char*>(scratch.a + (row + r) * pitch) + first,
                                 piece.data + r * piece.row_stride, static_cast<std::size_t>(length));
        });
    multiply_words<small_byte_terms>({{scratch.a, pitch, 1}, {scratch.b, size, 1}, p.rows, p.columns, words}, sums);
    return true;
}

/// One block of the result. Its sums wrap, so their order does not matter.
template <class A, class B>
void multiply_bytes(const matrix_product<A, B>& p, const product_plan& plan,
                    const product_scratch<std::int32_t>& scratch, const product_sink<std::int32_t>& sink) {
    using T = std::int32_t;
    using of_a = typename operand_room<A>::type;
    using of_b = typename operand_room<B>::type;
    using partner = byte_partner<of_a, of_b>;
    constexpr int width = tile_columns<T>;
    const plane<T> sums{scratch.sums, padded_pitch<T>(round_up(p.columns, width)), 1};
    __builtin_memset(sums.data, 0, static_cast<std::size_t>(p.rows * sums.row_stride) * sizeof(T));
    for (std::int64_t k = 0; k < p.depth; k += plan.block.depth) {
        const std::int64_t depth = smaller(plan.block.depth, p.depth - k);
        if constexpr (has_small_byte_terms && std::is_same_v<of_a, std::uint8_t> && std::is_same_v<B, std::int8_t>)
            if (plan.method == product_method::byte_tiles &&
                multiply_small_bytes<A, B>({shifted(p.a, 0, k), shifted(p.b, k, 0), p.rows, p.columns, depth}, scratch,
                                           sums))
                continue;
        const std::int64_t words = divide_up<std::int64_t>(depth, bytes_per_lane);
        const std::int64_t pitch = padded_pitch<T>(words);
        pack_byte_lines<of_a>({scratch.a, pitch, 1}, shifted(p.a, 0, k), p.rows, depth);
        // What moving `b` by 128 takes from each sum is put back.
        for (std::int64_t r = 0; std::is_signed_v<partner> != std::is_signed_v<of_b> && r < p.rows; ++r) {
            take_from_sums<of_a>(sums.data + r * sums.row_stride, p.columns, scratch.a + r * pitch, words, ~0x7f7f7f7f);
        }
        if (plan.method == product_method::byte_dots) {
            for_contiguous_pieces(
                transposed(shifted(p.b, k, 0)), p.columns, depth,
                [&](plane<const of_b> piece, std::int64_t c, std::int64_t first, std::int64_t lines,
                    std::int64_t length) {
                    // Lines that several rows read are taken a few at a time, to stay in cache.
                    const std::int64_t step = p.rows <= 2 ? lines : 8;
                    for (std::int64_t i = 0; i < lines; i += step)
                        for (std::int64_t r = 0; r < p.rows; r += 2)
                            (r + 1 < p.rows
                                 ? multiply_byte_dots<2, of_a, of_b>
                                 : multiply_byte_dots<1, of_a, of_b>)(scratch.a + r * pitch + first / bytes_per_lane,
                                                                      pitch, shifted(piece, i, 0),
                                                                      smaller(step, lines - i), length,
                                                                      {sums.data + r * sums.row_stride + c + i,
                                                                       sums.row_stride, 1});
                });
            continue;
        }
        if (plan.method == product_method::byte_scaling) {
            for_contiguous_pieces(shifted(p.b, k, 0), depth, p.columns,
                                  [&](plane<const of_b> piece, std::int64_t first, std::int64_t c, std::int64_t terms,
                                      std::int64_t count) {
                                      multiply_byte_rows<of_a, of_b>(
                                          {{scratch.a + first / bytes_per_lane, pitch, 1}, piece, p.rows, count, terms},
                                          {sums.data + c, sums.row_stride, 1});
                                  });
            continue;
        }
        const std::int64_t size = panel_size<T>(words);
        pack_byte_panels<partner>(scratch.b + pitch * width, size, shifted(p.b, k, 0), depth, p.columns, scratch.b);
        multiply_words<byte_terms<of_a>>(
            {{scratch.a, pitch, 1}, {scratch.b + pitch * width, size, 1}, p.rows, p.columns, words}, sums);
    }
    sink(0, 0, p.rows, p.columns, sums.data, sums.row_stride);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
