// Chooses how a batch of matrix products is computed: the method, its blocks, and each thread's part.
#pragma once

#include <tensorops/host/matmul/thin.hpp>
#include <tensorops/host/threads.hpp>
#include <tensorops/op/matmul.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Products whose results follow one another, as `count * first.rows` rows.
template <class A, class B>
struct product_batch {
    struct axis {
        std::int64_t extent, a_stride, b_stride;
    };
    matrix_product<A, B> first;
    std::int64_t count = 1;
    int rank = 0;
    axis axes[max_rank - 2];

    TENSOROPS_INLINE matrix_product<A, B> operator[](std::int64_t i) const {
        matrix_product<A, B> p = first;
        for (int k = rank - 1; k >= 0; --k) {
            const std::int64_t index = k == 0 ? i : i % axes[k].extent;
            if (k != 0) i /= axes[k].extent;
            p.a.data += index * axes[k].a_stride;
            p.b.data += index * axes[k].b_stride;
        }
        return p;
    }

    /// Makes one product of those that share `b`, where their rows of `a` are evenly spaced.
    void merge() {
        for (; rank > 0; --rank) {
            const axis last = axes[rank - 1];
            if (last.extent == 1) continue;
            if (last.b_stride != 0 || (first.rows != 1 && last.a_stride != first.rows * first.a.row_stride)) break;
            if (first.rows == 1) first.a.row_stride = last.a_stride;
            first.rows *= last.extent;
            count /= last.extent;
        }
    }
};

/// The products of two views, of which only the first may be a vector. With `Transposed`, the last two axes of the
/// second trade places.
template <bool Transposed, class A, class B>
TENSOROPS_INLINE auto batch_of(const A& a, const B& b) {
    constexpr int rank = batch_rank<A, B>;
    product_batch<plane_element<A>, plane_element<B>> all;
    auto& p = all.first;
    p = {.a = {first_of(a), 0, a.stride(-1)},
         .b = {first_of(b), b.stride(-1), 0},
         .rows = 1,
         .columns = 1,
         .depth = a.extent(-1)};
    if constexpr (A::rank() > 1) {
        p.rows = a.extent(-2);
        p.a.row_stride = a.stride(-2);
    }
    if constexpr (B::rank() > 1) {
        p.columns = b.extent(Transposed ? -2 : -1);
        p.b.row_stride = b.stride(Transposed ? -1 : -2);
        p.b.column_stride = b.stride(Transposed ? -2 : -1);
    }
    // Inputs with no elements may have no address either.
    const bool empty = p.depth == 0;
    if (empty) {
        p.a = {first_of(a), 0, 1};
        p.b = {first_of(b), 0, 0};
    }
    for (int k = 0; k < rank; ++k) {
        const std::int64_t of_a = k + A::rank() - 2 < rank ? 1 : a.extent(k - rank - 2);
        const std::int64_t of_b = k + B::rank() - 2 < rank ? 1 : b.extent(k - rank - 2);
        all.axes[all.rank++] = {of_a == 1 ? of_b : of_a, empty ? 0 : batch_stride<rank>(a, k),
                                empty ? 0 : batch_stride<rank>(b, k)};
        all.count *= all.axes[k].extent;
    }
    return all;
}

enum class product_method : std::uint8_t {
    tiles,
    dots,            // a few rows, and contiguous columns of `b`
    dots_swapped,    // a few columns, and contiguous rows of `a`
    scaling,         // one row, and contiguous rows of `b`
    scaling_swapped, // one column, and contiguous columns of `a`
    panels,
    byte_tiles,
    byte_dots,
    byte_scaling,
    fused_dots,
    fused_scaling
};

template <class T>
using product_limits = tuning::product_limits<T, tile_rows, tile_columns<T>, product_block>;

struct fused_kernels;

struct product_plan {
    product_method method;
    block_shape block;
    /// Threads cut a product at multiples of these. A unit of 0 columns stands for a tile's.
    std::int64_t row_unit = tile_rows, column_unit = 0, depth_unit = 1;
    const fused_kernels* kernels = nullptr;
};

constexpr const char* name_of_plan(const product_plan& plan) {
    using enum product_method;
    switch (plan.method) {
    case tiles:
        return plan.block.of_b != reading::in_place ? "register tiles on packed panels" : "register tiles in place";
    case dots:
    case dots_swapped: return "dot products";
    case panels: return "register tiles on prepacked panels";
    case byte_tiles: return "register tiles of 8-bit products";
    case byte_dots: return "8-bit dot products";
    case byte_scaling: return "sum of scaled 8-bit rows";
    case fused_dots: return "dot products of weights made in registers";
    case fused_scaling: return "sum of scaled rows made in registers";
    default: return "sum of scaled rows";
    }
}

/// The size of equal parts, of at most `most` and in whole units, that cover `count`.
constexpr std::int64_t even_part(std::int64_t count, std::int64_t most, std::int64_t unit = 1) {
    return round_up(count <= most ? larger<std::int64_t>(count, 1) : divide_up(count, divide_up(count, most)), unit);
}

/// The method and the depth of its blocks depend on the product alone, and so the result does too.
template <class T, class A, class B>
product_plan plan_product(const matrix_product<A, B>& p, std::int64_t l2) {
    using enum product_method;
    using limits = product_limits<T>;
    // Summing across lanes must be a small part of a dot product.
    const std::int64_t vectors = smaller(limits::dot_rows, p.depth / (2 * simd_lanes));
    if (p.b.row_stride == 1 && p.rows <= smaller(vectors, p.columns))
        return {dots, {p.rows, limits::dot_columns, limits::dot_block(is_made<B>)}};
    if (p.a.column_stride == 1 && p.columns <= smaller(vectors, smaller<std::int64_t>(p.rows, simd_lanes * 3 / 4)))
        return {dots_swapped, {limits::dot_columns, p.columns, limits::dot_block(is_made<A>)}};
    if (p.rows == 1 && p.b.column_stride == 1 && p.depth != 0)
        return {scaling, {1, limits::scaled_block(is_made<B>), limits::depth}};
    if (p.columns == 1 && p.a.row_stride == 1 && p.depth != 0)
        return {scaling_swapped, {limits::scaled_block(is_made<A>), 1, limits::depth}};

    block_shape block{.rows = limits::rows,
                      .columns = limits::columns(l2, p.depth),
                      .depth = limits::depth,
                      .strip = limits::copied_strip,
                      .of_b = reading::packed};
    if (std::is_same_v<B, T> && p.b.column_stride == 1) {
        const std::int64_t pitch = larger(larger(p.b.row_stride, -p.b.row_stride), p.columns);
        const bool resident = saturating_multiply(smaller(p.depth, limits::depth), pitch) <= limits::resident;
        block.of_b = resident ? reading::in_place : reading::packed_on_the_way;
        if (!resident && p.rows <= limits::few_rows) block.depth = limits::shallow;
        block.streams = !resident && p.rows <= limits::streamed_rows;
        // More rows hide more of the fetching, and gain from adding to their sums less often.
        const int deeper = p.rows > limits::streamed_rows / 2 ? 2 : 1;
        if (block.streams) {
            block.depth = limits::streamed_depth * deeper;
            block.columns = limits::streamed_columns / deeper;
        }
    }
    block.depth = even_part(p.depth, block.depth);
    if (block.depth >= p.depth) block.rows = p.rows;
    if (std::is_same_v<A, T> && p.a.column_stride == 1) {
        const std::int64_t width = smaller(block.columns, round_up(p.columns, tile_columns<T>));
        block.strip = larger<std::int64_t>(limits::strip_sums / tile_rows / width, 1) * tile_rows;
    }
    return {tiles, block};
}

/// The elements in each of a thread's buffers. They hold for every plan that these extents can have, so that a
/// prepared call can be given other strides without allocating.
template <class T>
struct scratch_sizes {
    std::int64_t a, b, sums;

    scratch_sizes(std::int64_t of_a, std::int64_t of_b, std::int64_t of_sums)
        : a(round_up(of_a, tuning::cache_line / sizeof(T))), b(round_up(of_b, tuning::cache_line)),
          sums(round_up(of_sums, tuning::cache_line)) {}

    /// For `plan_product`. `rows` counts those of the whole batch, since they may be merged.
    static scratch_sizes usual(std::int64_t l2, std::int64_t rows, std::int64_t columns, std::int64_t depth) {
        using limits = product_limits<T>;
        const std::int64_t width = smaller(round_up(columns, tile_columns<T>), limits::columns(l2, depth));
        const std::int64_t strip = larger(limits::copied_strip, limits::strip_sums / width) + strip_slack;
        const std::int64_t held = depth > limits::shallow ? larger(limits::rows, strip) : strip;
        std::int64_t a =
            smaller(rows, limits::copied_strip + strip_slack) * padded_pitch<T>(smaller(depth, limits::depth));
        std::int64_t b = width * (smaller(depth, limits::depth) | 1);
        std::int64_t sums = smaller(rows, held) * padded_pitch<T>(width);
        const std::int64_t streamed = smaller(round_up(columns, tile_columns<T>), limits::streamed_columns);
        b = larger(b, streamed * (smaller(depth, 2 * limits::streamed_depth) | 1));
        sums = larger(sums, smaller(rows, limits::streamed_rows) * padded_pitch<T>(streamed));

        const std::int64_t vectors = smaller(smaller(rows, columns), limits::dot_rows);
        const std::int64_t scaled = padded_pitch<T>(smaller(larger(rows, columns), limits::scaled_columns));
        a = larger(larger(a, scaled), vectors * padded_pitch<T>(smaller(depth, limits::dot_depth)));
        sums = larger(larger(sums, scaled), vectors * smaller(larger(rows, columns), limits::dot_columns));
        return {a, b, sums};
    }

    std::int64_t total() const { return a + b + sums; }
    product_scratch<T> of_thread(void* memory, std::int64_t thread) const {
        T* first = static_cast<T*>(memory) + thread * total();
        return {first, first + a, first + a + b};
    }
};

/// How many threads are worth waking.
inline int threads_for_product(int available, std::int64_t rows, std::int64_t columns, std::int64_t depth) {
    if (available == 1) return 1;
    // Reading an element of an operand costs about as much as a few rows or columns of arithmetic on it.
    const std::int64_t terms = saturating_multiply(saturating_multiply(rows + 3, columns + 3), depth + 8);
    return threads_for(available, terms / tuning::terms_per_element);
}

/// Into how many ranges of columns the threads divide a batch. The other factor of `threads` divides its rows.
inline int column_parts(int threads, std::int64_t count, std::int64_t rows, std::int64_t columns, std::int64_t row_unit,
                        std::int64_t column_unit) {
    int best = 1;
    double least = 0;
    for (int across = 1; across <= threads; ++across) {
        if (threads % across != 0) continue;
        const std::int64_t strips = divide_up<std::int64_t>(count * divide_up(rows, row_unit), threads / across);
        const std::int64_t width = divide_up<std::int64_t>(divide_up(columns, column_unit), across) * column_unit;
        const std::int64_t products = divide_up(strips, divide_up(rows, row_unit));
        // A thread reads its own part of both operands, and `b` is the dearer one.
        const double cost = static_cast<double>(strips * row_unit) * static_cast<double>(width + 2) +
                            4 * static_cast<double>(products * width);
        if (across == 1 || cost < least) {
            best = across;
            least = cost;
        }
    }
    return best;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
