// Products of a few rows and a matrix that a program makes, such as quantised weights. Its elements go from the
// registers that they are made in straight into the sums.
#pragma once

#include <tensorops/host/matmul/plan.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// The rows that share one making of the matrix, where there is more than one.
inline constexpr int shared_rows = 4;

/// Rows of `a`, and of the sums that are added to. Past the last, its `a` is read again.
struct fused_rows {
    const float* a[shared_rows];
    plane<float> sums;
    int count;
};

/// Each run is a column of `b`. The elements of `a` are in the order of a chunk's lanes.
template <class Program, int Rows>
__attribute__((noinline)) void dot_chunks(const program_runs& runs, const fused_rows& rows) {
    constexpr int lines = Rows == 1 ? 4 : 2;
    using reader_type = chunk_reader<Program, lines, true>;
    constexpr bool is_factored = Rows == 1 && reader_type::lines_type::factors.operands != 0;
    constexpr int together = is_factored ? reader_type::lines_type::factors.vectors : 1;
    reader_type reader(runs);
    const float* const a[] = {rows.a[0], rows.a[1], rows.a[2], rows.a[3]};
    const std::int64_t part = divide_up<std::int64_t>(runs.count, lines);
    for (std::int64_t line = 0; line < part; ++line) {
        register_tile<float, 1, Rows * lines> tile;
        reader.take_lines([&](auto& stretch, std::int64_t first, std::int64_t count) __attribute__((always_inline)) {
            for (std::int64_t k = first * reader_type::size; count != 0; --count, k += reader_type::size) {
#pragma GCC unroll 4
                for (int i = 0; i < lines; ++i) stretch.template fetch_ahead<3>(i, 0);
                // The lines take turns, so that few instructions wait for one another.
                simd<float> parts[lines];
#pragma GCC unroll 64
                for (int vector = 0; vector < reader_type::vectors; ++vector) {
                    if constexpr (Rows == 1) {
                        const simd<float> x = loaded_once(load(a[0] + k + vector * simd_lanes));
#pragma GCC unroll 4
                        for (int i = 0; i < lines; ++i) {
                            const simd<float> y = lane_cast<float>(stretch.template read<is_factored>(i, 0, vector));
                            simd<float>& sum = is_factored ? parts[i] : tile.sums[0][i];
                            sum = loaded_once(is_factored && vector % together == 0 ? x * y : multiply_add(x, y, sum));
                        }
#pragma GCC unroll 4
                        for (int i = 0; i < lines; ++i)
                            if (is_factored && (vector + 1) % together == 0)
                                tile.sums[0][i] = multiply_add(parts[i], stretch.factor(i, 0, vector), tile.sums[0][i]);
                    } else {
#pragma GCC unroll 4
                        for (int i = 0; i < lines; ++i) parts[i] = lane_cast<float>(stretch.read(i, 0, vector));
#pragma GCC unroll 4
                        for (int r = 0; r < Rows; ++r) {
                            const simd<float> x = loaded_once(load(a[r] + k + vector * simd_lanes));
#pragma GCC unroll 4
                            for (int i = 0; i < lines; ++i) {
                                simd<float>& sum = tile.sums[0][r * lines + i];
                                sum = loaded_once(multiply_add(x, parts[i], sum));
                            }
                        }
                    }
                }
                stretch.move_on();
            }
        });
        float totals[Rows * lines + simd_lanes];
#pragma GCC unroll 2
        for (int i = 0; i < Rows * lines; i += 4) store(totals + i, sum_lanes(tile.sums[0] + i));
#pragma GCC unroll 8
        for (int i = 0; i < Rows * lines; ++i)
            if (i / lines < rows.count && line + i % lines * part < runs.count)
                rows.sums.data[i / lines * rows.sums.row_stride + line + i % lines * part] += totals[i];
    }
}

/// Each run is a row of `b`. The sums are in the order of a chunk's lanes.
template <class Program, int Rows>
__attribute__((noinline)) void scale_chunks(const program_runs& runs, const fused_rows& rows) {
    constexpr int lines = 2 * scaled_rows;
    constexpr int together = Rows == 1 ? 4 : 2;
    using reader_type = chunk_reader<Program, lines>;
    reader_type reader(runs);
    const float* const a[] = {rows.a[0], rows.a[1], rows.a[2], rows.a[3]};
    for (std::int64_t line = 0; line < runs.count; line += lines) {
        const auto used = static_cast<int>(smaller<std::int64_t>(lines, runs.count - line));
        reader.take_lines([&](auto& stretch, std::int64_t first, std::int64_t count) __attribute__((always_inline)) {
            for (std::int64_t chunk = 0; chunk < count; ++chunk) {
#pragma GCC unroll 16
                for (int vector = 0; vector < reader_type::vectors; vector += together) {
                    register_tile<float, Rows, together> tile;
#pragma GCC unroll 1
                    for (int i = 0; i < used; ++i) {
                        if (vector == 0) stretch.template fetch_ahead<2>(i, chunk);
#pragma GCC unroll 4
                        for (int v = 0; v < together; ++v) {
                            const simd<float> y = lane_cast<float>(stretch.read(i, chunk, vector + v));
#pragma GCC unroll 4
                            for (int r = 0; r < Rows; ++r)
                                tile.sums[r][v] = multiply_add(simd<float>(a[r][line + i]), y, tile.sums[r][v]);
                        }
                    }
                    float* sums = rows.sums.data + (first + chunk) * reader_type::size + vector * simd_lanes;
#pragma GCC unroll 8
                    for (int i = 0; i < Rows * together; ++i) {
                        float* const sum = sums + i / together * rows.sums.row_stride + i % together * simd_lanes;
                        if (i / together < rows.count) store(sum, load(sum) + tile.sums[i / together][i % together]);
                    }
                }
            }
        });
    }
}

/// It hides the program, so that the loops around these are compiled once.
struct fused_kernels {
    void (*one_row)(const program_runs&, const fused_rows&);
    void (*several_rows)(const program_runs&, const fused_rows&);
    int ways;
};

template <class Program, bool AlongDepth>
inline constexpr fused_kernels fused_kernels_of = [] {
    if constexpr (AlongDepth)
        return fused_kernels{dot_chunks<Program, 1>, dot_chunks<Program, shared_rows>, chunks_of<Program>.ways};
    else
        return fused_kernels{scale_chunks<Program, 1>, scale_chunks<Program, shared_rows>, chunks_of<Program>.ways};
}();

/// Puts whole chunks into the order of their lanes, or back.
template <bool Back>
void deal_lanes(float* elements, std::int64_t count, int ways) {
    for (std::int64_t first = 0; ways != 1 && first < count; first += ways * simd_lanes) {
        float given[4 * simd_lanes];
        for (int way = 0; way < ways; ++way) store(given + way * simd_lanes, load(elements + first + way * simd_lanes));
        for (int way = 0; way < ways; ++way) {
#pragma GCC unroll 16
            for (int lane = 0; lane < simd_lanes; ++lane) {
                const int dealt = way * simd_lanes + lane;
                const int plain = lane * ways + way;
                elements[first + (Back ? plain : dealt)] = given[Back ? dealt : plain];
            }
        }
    }
}

/// The plan, if every product of a batch can be made so.
template <class Program, bool AlongDepth, class A, class S>
bool plan_fused(const product_batch<A, computed<S>>& all, product_plan& plan) {
    using limits = product_limits<float>;
    using reader = chunk_reader<Program, 1>;
    const matrix_product<A, computed<S>>& p = all.first;
    const plane<const computed<S>> b = AlongDepth ? transposed(p.b) : p.b;
    bool suits =
        p.rows <= (AlongDepth ? limits::fused_rows : limits::fused_scaled_rows) && b.column_stride == 1 && p.depth != 0;
    for (std::int64_t i = 0; suits && i < all.count; ++i)
        suits = reader::suits({b.data.binding, all[i].b.data.number, b.row_stride, AlongDepth ? p.columns : p.depth,
                               AlongDepth ? p.depth : p.columns});
    constexpr std::int64_t unit = reader::size;
    const std::int64_t along = larger<std::int64_t>((p.rows == 1 ? 2 : 1) * limits::dot_depth / unit, 1) * unit;
    plan = {AlongDepth ? product_method::fused_dots : product_method::fused_scaling,
            {p.rows, AlongDepth ? limits::dot_depth : along,
             AlongDepth ? even_part(p.depth, along, reader::size) : limits::depth},
            p.rows,
            AlongDepth ? tile_columns<float> : unit,
            reader::size,
            &fused_kernels_of<Program, AlongDepth>};
    return suits;
}

template <class T = float>
scratch_sizes<T> fused_scratch(std::int64_t rows, std::int64_t columns, std::int64_t depth, bool along_depth) {
    using limits = product_limits<T>;
    const std::int64_t height = smaller(rows, limits::fused_rows);
    const auto room = [&](std::int64_t length) {
        return larger(padded_pitch<T>(smaller(length, 2 * limits::dot_depth)),
                      height * padded_pitch<T>(smaller(length, limits::dot_depth)));
    };
    if (along_depth) return {room(depth), 0, room(columns)};
    return {height * padded_pitch<T>(smaller(depth, limits::depth)), room(columns), room(columns)};
}

/// Calls a kernel on each group of rows.
template <class Kernels>
void multiply_fused_rows(const Kernels& kernels, const program_runs& runs, plane<const float> a, plane<float> sums,
                         std::int64_t rows) {
    for (std::int64_t r = 0, count = 0; r < rows; r += count) {
        count = rows - r <= 2 ? 1 : smaller<std::int64_t>(rows - r, shared_rows);
        fused_rows group{{}, {sums.data + r * sums.row_stride, sums.row_stride, 1}, static_cast<int>(count)};
        for (int i = 0; i < shared_rows; ++i)
            group.a[i] = a.data + (r + smaller<std::int64_t>(i, count - 1)) * a.row_stride;
        (count == 1 ? kernels.one_row : kernels.several_rows)(runs, group);
    }
}

/// Adds the terms that are left over after the whole chunks.
template <class S>
void multiply_leftovers(plane<const float> a, plane<const computed<S>> b, plane<float> sums, std::int64_t rows,
                        std::int64_t depth, std::int64_t columns) {
    for_each_piece(
        b, depth, columns, simd_lanes,
        [&](plane<const S> piece, std::int64_t first, std::int64_t column, std::int64_t terms, std::int64_t count) {
            alignas(64) float widened[2 * tuning::made_elements]; // its rows are filled up to whole vectors
            const std::int64_t pitch = round_up(count, simd_lanes);
            pack_rows(widened, pitch, piece, terms, count);
            for (std::int64_t r = 0; r < rows; ++r) {
                for (std::int64_t c = 0; c < count; c += simd_lanes) {
                    float* const sum = sums.data + r * sums.row_stride + column + c;
                    simd<float> total = load(sum);
                    for (std::int64_t k = 0; k < terms; ++k)
                        total = multiply_add(simd<float>(a.data[r * a.row_stride + first + k]),
                                             load(widened + k * pitch + c), total);
                    store(sum, total);
                }
            }
        });
}

/// One block of the result.
template <class A, class S>
void multiply_fused(const matrix_product<A, computed<S>>& p, const product_plan& plan,
                    const product_scratch<float>& scratch, const product_sink<float>& sink) {
    const auto& kernels = *plan.kernels;
    const bool along_depth = plan.method == product_method::fused_dots;
    const plane<float> sums{scratch.sums, padded_pitch<float>(p.columns), 1};
    const std::int64_t elements = p.rows * sums.row_stride;
    const auto clear = [&](float* first) {
        __builtin_memset(first, 0, static_cast<std::size_t>(elements) * sizeof(float));
    };
    clear(sums.data);
    const std::int64_t whole_columns = along_depth ? p.columns : p.columns - p.columns % plan.depth_unit;
    for (std::int64_t k = 0; k < p.depth; k += plan.block.depth) {
        const std::int64_t depth = smaller(plan.block.depth, p.depth - k);
        const std::int64_t whole = along_depth ? depth - depth % plan.depth_unit : depth;
        plane<const float> a{scratch.a, padded_pitch<float>(depth), 1};
        if (along_depth && kernels.ways != 1) {
            pack_rows(scratch.a, a.row_stride, shifted(p.a, 0, k), p.rows, depth);
            for (std::int64_t r = 0; r < p.rows; ++r)
                deal_lanes<false>(scratch.a + r * a.row_stride, whole, kernels.ways);
        } else {
            a = contiguous_rows(scratch.a, shifted(p.a, 0, k), p.rows, depth);
        }
        const plane<const computed<S>> b = shifted(p.b, k, 0);
        // What several groups of rows read is taken a little at a time, to stay in cache.
        const std::int64_t step = p.rows == 1 ? larger(p.columns, depth) : 4 * scaled_rows;
        if (along_depth) {
            for (std::int64_t c = 0; c < p.columns && whole != 0; c += step)
                multiply_fused_rows(kernels,
                                    {b.data.binding, shifted(b, 0, c).data.number, b.column_stride,
                                     smaller(step, p.columns - c), whole},
                                    a, {sums.data + c, sums.row_stride, 1}, p.rows);
            if (whole != depth)
                multiply_leftovers(shifted(a, 0, whole), shifted(b, whole, 0), sums, p.rows, depth - whole, p.columns);
            continue;
        }
        // Each block of the depth is summed by itself.
        const plane<float> part{k == 0 ? sums.data : scratch.b, sums.row_stride, 1};
        if (k != 0) clear(part.data);
        for (std::int64_t i = 0; i < depth && whole_columns != 0; i += step)
            multiply_fused_rows(
                kernels,
                {b.data.binding, shifted(b, i, 0).data.number, b.row_stride, smaller(step, depth - i), whole_columns},
                shifted(a, 0, i), part, p.rows);
        if (whole_columns != p.columns)
            multiply_leftovers(a, shifted(b, 0, whole_columns), {part.data + whole_columns, part.row_stride, 1}, p.rows,
                               depth, p.columns - whole_columns);
        for (std::int64_t i = 0; k != 0 && i < elements; i += simd_lanes)
            store(sums.data + i, load(sums.data + i) + load(part.data + i));
    }
    for (std::int64_t r = 0; r < p.rows && !along_depth; ++r)
        deal_lanes<true>(sums.data + r * sums.row_stride, whole_columns, kernels.ways);
    sink(0, 0, p.rows, p.columns, sums.data, sums.row_stride);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
