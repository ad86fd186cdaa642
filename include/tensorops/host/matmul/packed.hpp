// Products whose right operand came from `prepack`, and is read where it is.
#pragma once

#include <tensorops/host/matmul/panel_tiles.hpp>
#include <tensorops/host/matmul/plan.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class View>
concept is_packed = View::program::loops.unpacks;

/// The same products on the panels themselves, if their `b` is the matrix that was packed, or a block of it that starts
/// at a panel. In `b`, only whole panels may then be stepped over.
template <class T, class Program, class A, class S>
bool find_panels(const product_batch<A, computed<S>>& given, product_batch<A, S>& found) {
    constexpr int width = tile_columns<T>;
    const matrix_product<A, computed<S>>& p = given.first;
    const auto& b = *static_cast<const typename Program::binding*>(p.b.data.binding);
    const std::int64_t rows = loop_extent<Program, Program::rank - 2>(b);
    const std::int64_t columns = loop_extent<Program, Program::rank - 1>(b);
    if (width != tile_columns<computed_type<S>> || p.depth == 0 || rows < 2 || columns < 2) return false;
    const bool is_transposed = offset_of_element<Program>(b, 1) != 1;
    const std::int64_t depth = is_transposed ? columns : rows;
    const std::int64_t lines = is_transposed ? rows : columns;
    const std::int64_t row = p.b.data.number / columns % rows;
    const std::int64_t column = p.b.data.number % columns;
    const std::int64_t first_line = is_transposed ? row : column;
    bool fits = (p.depth == 1 || p.b.row_stride == (is_transposed ? 1 : columns)) &&
                (p.columns == 1 || p.b.column_stride == (is_transposed ? columns : 1)) && first_line % width == 0 &&
                first_line + p.columns <= lines && (is_transposed ? column : row) + p.depth <= depth;
    found.first = {.a = p.a,
                   .b = {elements_of<Program, 0>(b) + offset_of_element<Program>(b, p.b.data.number), width, depth},
                   .rows = p.rows,
                   .columns = p.columns,
                   .depth = p.depth};
    found.count = given.count;
    found.rank = given.rank;
    for (int k = 0; k < given.rank; ++k) {
        const auto [extent, a_stride, b_stride] = given.axes[k];
        fits = fits && b_stride % (rows * columns) == 0;
        found.axes[k] = {extent, a_stride, b_stride / (rows * columns) * depth * round_up(lines, width)};
    }
    return fits;
}

template <class T>
product_plan plan_packed(std::int64_t rows, std::int64_t depth, std::int64_t l2) {
    using limits = product_limits<T>;
    const std::int64_t height = even_part(rows, limits::panel_rows, tile_rows);
    return {product_method::panels, {height, limits::panel_columns(l2, height), even_part(depth, limits::depth)}};
}

/// `rows` counts those of the whole batch, since they may be merged.
template <class T>
scratch_sizes<T> packed_scratch(std::int64_t l2, std::int64_t rows, std::int64_t columns, std::int64_t depth) {
    using limits = product_limits<T>;
    const std::int64_t height = smaller(rows, limits::panel_rows);
    const std::int64_t width = round_up(smaller(columns, limits::panel_columns(l2, 1)), tile_columns<T>);
    const std::int64_t padding = 2 * tuning::cache_line;
    return {smaller(height * depth, limits::passing) + height * padding, limits::depth * tile_columns<T>,
            smaller(height * width, larger(limits::panel_sums(l2), height * tile_columns<T>)) + height * padding};
}

/// One block of the result.
template <class T, class A, class S>
void multiply_packed(const matrix_product<A, S>& p, const product_plan& plan, const product_scratch<T>& scratch,
                     const product_sink<T>& sink) {
    constexpr int width = tile_columns<T>;
    const std::int64_t pitch = padded_pitch<T>(round_up(p.columns, width));
    const std::int64_t across = panels_side_by_side<T>(p.rows) * width;
    // As much of `a` as stays in L2 passes each panel, so that `b` is read in long runs.
    const std::int64_t held =
        larger<std::int64_t>(product_limits<T>::passing / p.rows / plan.block.depth, 1) * plan.block.depth;
    for (std::int64_t first = 0; first < p.depth; first += held) {
        const std::int64_t last = smaller(first + held, p.depth);
        const plane<const T> a = contiguous_rows(scratch.a, shifted(p.a, 0, first), p.rows, last - first);
        for (std::int64_t c = 0; c < p.columns; c += across) {
            for (std::int64_t k = first; k < last; k += plan.block.depth) {
                const std::int64_t depth = smaller(plan.block.depth, last - k);
                const bool goes_back = c + across >= p.columns && last != p.depth;
                const std::int64_t next_row = k + depth != last || goes_back ? k + depth
                                              : c + across < p.columns       ? first
                                                                             : 0;
                const std::int64_t next_column = k + depth != last ? c : goes_back ? 0 : c + across;
                panel_product<T, S> part{.a = shifted(a, 0, k - first),
                                         .b = shifted(p.b, k, c).data,
                                         .b_step = width * p.b.column_stride,
                                         .panels = divide_up<std::int64_t>(smaller(across, p.columns - c), width),
                                         .rows = p.rows,
                                         .depth = depth,
                                         .sums = {scratch.sums + c, pitch, 1},
                                         .adds = k != 0,
                                         .ahead = (next_row - k) * width + (next_column - c) * p.b.column_stride};
                if constexpr (!std::is_same_v<S, T>) {
                    if (p.rows > product_limits<T>::rows_worth_widening) {
                        for (std::int64_t i = 0; i < depth * width; i += simd_lanes) {
                            prefetch<2>(part.b, (part.ahead + i) * std::int64_t{sizeof(S)});
                            store(scratch.b + i, load_as<T>(part.b + i));
                        }
                        multiply_panel<plain_terms, T, T>(
                            {part.a, scratch.b, 0, 1, p.rows, depth, part.sums, part.adds, 0});
                        continue;
                    }
                }
                multiply_panel<plain_terms>(part);
            }
        }
    }
    sink(0, 0, p.rows, p.columns, scratch.sums, pitch);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
