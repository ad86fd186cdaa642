// Shares a batch of products among threads, and cuts each thread's part into blocks.
#pragma once

#include <tensorops/host/matmul/plan.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Makes one block of a result, and hands it to the sink.
template <class T, class A, class B>
using block_function = void (*)(const matrix_product<A, B>&, const product_plan&, const product_scratch<T>&,
                                const product_sink<T>&);

/// The block function of `plan_product`.
template <class T, class A, class B>
void multiply_plainly(const matrix_product<A, B>& p, const product_plan& plan, const product_scratch<T>& scratch,
                      const product_sink<T>& sink) {
    const matrix_product<B, A> swapped{
        .a = transposed(p.b), .b = transposed(p.a), .rows = p.columns, .columns = p.rows, .depth = p.depth};
    const std::int64_t depth = plan.block.depth;
    switch (plan.method) {
    case product_method::dots: multiply_by_dots(p, depth, scratch.a, {scratch.sums, p.columns, 1}); break;
    case product_method::dots_swapped: multiply_by_dots(swapped, depth, scratch.a, {scratch.sums, 1, p.columns}); break;
    case product_method::scaling: multiply_by_scaling(p, depth, scratch.a, scratch.sums); break;
    case product_method::scaling_swapped: multiply_by_scaling(swapped, depth, scratch.a, scratch.sums); break;
    default: return multiply_block(p, plan.block, scratch, sink);
    }
    sink(0, 0, p.rows, p.columns, scratch.sums, p.columns);
}

/// All that a batch is multiplied with.
template <class T, class A, class B>
struct product_way {
    product_plan plan;
    block_function<T, A, B> multiply;
    scratch_sizes<T> sizes;

    std::int64_t column_unit() const { return plan.column_unit != 0 ? plan.column_unit : tile_columns<T>; }

    /// One thread's part of one product.
    __attribute__((noinline)) void multiply_part(const matrix_product<A, B>& whole, const product_scratch<T>& scratch,
                                                 const product_sink<T>& sink) const {
        const bool has_tiles = plan.method == product_method::tiles || plan.method == product_method::panels;
        const std::int64_t height = even_part(whole.rows, plan.block.rows, has_tiles ? tile_rows : 1);
        const std::int64_t width = even_part(whole.columns, plan.block.columns, column_unit());
        for (std::int64_t r = 0; r < whole.rows; r += height) {
            for (std::int64_t c = 0; c < whole.columns; c += width) {
                product_scratch<T> own = scratch;
                if (own.keeps_b) own.b += c * kept_depth(whole.depth, plan.block.depth);
                multiply({.a = shifted(whole.a, r, 0),
                          .b = shifted(whole.b, 0, c),
                          .rows = smaller(height, whole.rows - r),
                          .columns = smaller(width, whole.columns - c),
                          .depth = whole.depth},
                         plan, own, sink.from(r, c));
            }
        }
    }
};

/// What a thread has packed for earlier blocks of a group. The panels follow it.
struct alignas(64) kept_panels {
    /// Which part of `b`, and in what blocks.
    struct contents {
        std::int64_t first, depth, columns, block_depth, block_columns;
        bool operator==(const contents&) const = default;
    } of;

    template <class T>
    static std::int64_t bytes(std::int64_t depth, std::int64_t columns) {
        const std::int64_t elements =
            saturating_multiply(round_up(columns, tile_columns<T>), kept_depth(depth, product_limits<T>::shallow));
        return saturating_add(saturating_multiply(elements, sizeof(T)), 2 * sizeof(kept_panels) - 1) / 64 * 64;
    }

    template <class T, class A, class B>
    void multiply(const matrix_product<A, B>& p, product_way<T, A, B> way, product_scratch<T> scratch,
                  const product_sink<T>& sink) {
        product_plan& plan = way.plan;
        if (plan.method == product_method::tiles && plan.block.of_b != reading::in_place && !plan.block.streams) {
            const contents wanted{identity_of(p.b), p.depth, p.columns, plan.block.depth, plan.block.columns};
            plan.block.of_b = std::exchange(of, wanted) == wanted ? reading::kept : reading::packed;
            scratch.b = reinterpret_cast<T*>(this + 1);
            scratch.keeps_b = true;
        }
        way.multiply_part(p, scratch, sink);
    }
};

/// Into how many pieces the depth of a batch is cut. Only the extents decide, and so the threads change no bit.
constexpr std::int64_t depth_pieces(std::int64_t rows, std::int64_t columns, std::int64_t depth) {
    if (larger(rows, columns) > tuning::unshared_side) return 1;
    const std::int64_t fitting = tuning::piece_sums / (rows * round_up(columns, simd_lanes));
    return larger<std::int64_t>(smaller(smaller(depth / tuning::depth_piece, fitting), tuning::most_pieces), 1);
}

/// The bytes of scratch for a batch that has up to `rows` in all. The sums of any pieces follow each thread's buffers.
template <class T>
std::int64_t batch_bytes(const host& executor, std::int64_t each, std::int64_t rows, std::int64_t columns,
                         std::int64_t depth) {
    const std::int64_t pieces = depth_pieces(1, columns, depth);
    const std::int64_t sums =
        pieces == 1 ? 0 : pieces * smaller(rows, tuning::unshared_side) * round_up(columns, simd_lanes);
    return (threads_for_product(executor.threads, rows, columns, depth) * each + smaller(sums, tuning::piece_sums)) *
           std::int64_t{sizeof(T)};
}

/// Threads take pieces of the depth, whose sums are then added in order.
template <class T, class A, class B>
void multiply_in_pieces(const product_batch<A, B>& all, const product_way<T, A, B>& way, const host& executor,
                        int threads, void* memory, const product_sink<T>& sink) {
    const std::int64_t rows = all.count * all.first.rows;
    const std::int64_t pitch = round_up(all.first.columns, simd_lanes);
    const std::int64_t length =
        round_up(divide_up(all.first.depth, depth_pieces(rows, all.first.columns, all.first.depth)),
                 way.plan.depth_unit * (way.plan.depth_unit == 1 ? tuning::cache_line : 1));
    const std::int64_t pieces = divide_up(all.first.depth, length);
    const plane<T> sums{static_cast<T*>(memory) + threads * way.sizes.total(), pitch, 1};
    const auto keep = [](const void* where, std::int64_t row, std::int64_t column, std::int64_t count,
                         std::int64_t columns, const T* given, std::int64_t given_pitch) {
        const plane<T>& to = *static_cast<const plane<T>*>(where);
        pack_rows(to.data + row * to.row_stride + column, to.row_stride, plane<const T>{given, given_pitch, 1}, count,
                  columns);
    };
    share_out(executor, threads, pieces * all.count, [&](int share, std::int64_t first, std::int64_t last) {
        for (std::int64_t i = first; i < last; ++i) {
            const matrix_product<A, B> p = all[i % all.count];
            const std::int64_t k = i / all.count * length;
            way.multiply_part({shifted(p.a, 0, k), shifted(p.b, k, 0), p.rows, p.columns, smaller(length, p.depth - k)},
                              way.sizes.of_thread(memory, share), {keep, &sums, {}, {}, i * p.rows, 0});
        }
    });
    for (std::int64_t piece = 1; piece < pieces; ++piece)
        for (std::int64_t i = 0; i < rows * pitch; i += simd_lanes)
            store(sums.data + i, add(load(sums.data + i), load(sums.data + piece * rows * pitch + i)));
    sink(0, 0, rows, all.first.columns, sums.data, pitch);
}

template <class T, class A, class B>
__attribute__((noinline)) void multiply_batch(const product_batch<A, B>& all, const product_way<T, A, B>& way,
                                              const host& executor, void* memory, void* kept,
                                              const product_sink<T>& sink) {
    const std::int64_t rows = all.first.rows;
    const std::int64_t columns = all.first.columns;
    const int threads = threads_for_product(executor.threads, all.count * rows, columns, all.first.depth);
    if (all.first.depth >= 2 * tuning::depth_piece && depth_pieces(all.count * rows, columns, all.first.depth) != 1)
        return multiply_in_pieces(all, way, executor, threads, memory, sink);
    if (threads == 1 && kept != nullptr && all.count == 1)
        return static_cast<kept_panels*>(kept)->multiply(all.first, way, way.sizes.of_thread(memory, 0), sink);
    if (threads == 1) {
        for (std::int64_t i = 0; i < all.count; ++i)
            way.multiply_part(all[i], way.sizes.of_thread(memory, 0), sink.from(i * rows, 0));
        return;
    }
    const std::int64_t height = way.plan.row_unit;
    const std::int64_t width = way.column_unit();
    const int across = column_parts(threads, all.count, rows, columns, height, width);
    const int down = threads / across;
    const std::int64_t strips = divide_up(rows, height);
    const std::int64_t panels = divide_up(columns, width);
    share_out(executor, threads, threads, [&](int share, std::int64_t /*first*/, std::int64_t /*last*/) {
        const std::int64_t left = panels * (share % across) / across * width;
        const std::int64_t right = smaller(panels * (share % across + 1) / across * width, columns);
        const std::int64_t last = all.count * strips * (share / across + 1) / down;
        std::int64_t strip = all.count * strips * (share / across) / down;
        for (std::int64_t i = strip / strips; strip < last && left < right; strip = ++i * strips) {
            const std::int64_t top = (strip - i * strips) * height;
            const std::int64_t bottom = smaller((last - i * strips) * height, rows);
            const matrix_product<A, B> p = all[i];
            way.multiply_part({.a = shifted(p.a, top, 0),
                               .b = shifted(p.b, 0, left),
                               .rows = bottom - top,
                               .columns = right - left,
                               .depth = p.depth},
                              way.sizes.of_thread(memory, share), sink.from(i * rows + top, left));
        }
    });
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
