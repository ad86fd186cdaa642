// The tuned loop nest of matmul: shares a batch of products among threads, and hands their blocks to the stage.
#pragma once

#include <tensorops/host/ops/defined.hpp>
#include <tensorops/host/ops/small_matmul.hpp>
#include <tensorops/host/ops/tiny_products.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// One thread's part of one product, block by block.
template <class T, class A, class B>
__attribute__((noinline)) void multiply_part(const matrix_product<A, B>& whole, const product_plan& plan,
                                             const product_scratch<T>& scratch, const product_sink<T>& sink) {
    const std::int64_t height =
        even_part(whole.rows, plan.block.rows, plan.method == product_method::tiles ? tile_rows : 1);
    const std::int64_t width = even_part(whole.columns, plan.block.columns, tile_columns<T>);
    for (std::int64_t r = 0; r < whole.rows; r += height) {
        for (std::int64_t c = 0; c < whole.columns; c += width) {
            const matrix_product<A, B> p{.a = shifted(whole.a, r, 0),
                                         .b = shifted(whole.b, 0, c),
                                         .rows = smaller(height, whole.rows - r),
                                         .columns = smaller(width, whole.columns - c),
                                         .depth = whole.depth};
            const matrix_product<B, A> swapped{
                .a = transposed(p.b), .b = transposed(p.a), .rows = p.columns, .columns = p.rows, .depth = p.depth};
            const std::int64_t depth = plan.block.depth;
            switch (plan.method) {
            case product_method::tiles: {
                product_scratch<T> own = scratch;
                if (own.keeps_b) own.b += c * kept_depth(p.depth, depth);
                multiply_block(p, plan.block, own, sink.from(r, c));
                continue;
            }
            case product_method::dots: multiply_by_dots(p, depth, scratch.a, {scratch.sums, p.columns, 1}); break;
            case product_method::dots_swapped:
                multiply_by_dots(swapped, depth, scratch.a, {scratch.sums, 1, p.columns});
                break;
            case product_method::scaling: multiply_by_scaling(p, depth, scratch.a, scratch.sums); break;
            case product_method::scaling_swapped: multiply_by_scaling(swapped, depth, scratch.a, scratch.sums); break;
            }
            sink(r, c, p.rows, p.columns, scratch.sums, p.columns);
        }
    }
}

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
    void multiply(const matrix_product<A, B>& p, product_plan plan, product_scratch<T> scratch,
                  const product_sink<T>& sink) {
        if (plan.method == product_method::tiles && plan.block.of_b != reading::in_place && !plan.block.streams) {
            const contents wanted{identity_of(p.b), p.depth, p.columns, plan.block.depth, plan.block.columns};
            plan.block.of_b = std::exchange(of, wanted) == wanted ? reading::kept : reading::packed;
            scratch.b = reinterpret_cast<T*>(this + 1);
            scratch.keeps_b = true;
        }
        multiply_part(p, plan, scratch, sink);
    }
};

template <class T, class A, class B>
__attribute__((noinline)) void multiply_batch(product_batch<A, B>& all, const host& executor, void* memory, void* kept,
                                              const product_sink<T>& sink) {
    all.merge();
    const std::int64_t rows = all.first.rows;
    const std::int64_t columns = all.first.columns;
    const product_plan plan = plan_product<T>(all.first, tuning::l2(executor));
    const scratch_sizes<T> sizes(tuning::l2(executor), all.count * rows, columns, all.first.depth);
    const int threads = threads_for_product(executor.threads, all.count * rows, columns, all.first.depth);
    if (threads == 1 && kept != nullptr && all.count == 1)
        return static_cast<kept_panels*>(kept)->multiply(all.first, plan, sizes.of_thread(memory, 0), sink);
    if (threads == 1) {
        for (std::int64_t i = 0; i < all.count; ++i)
            multiply_part(all[i], plan, sizes.of_thread(memory, 0), sink.from(i * rows, 0));
        return;
    }
    const int across = column_parts<T>(threads, all.count, rows, columns);
    const int down = threads / across;
    const std::int64_t strips = divide_up<std::int64_t>(rows, tile_rows);
    const std::int64_t panels = divide_up<std::int64_t>(columns, tile_columns<T>);
    share_out(threads, threads, [&](int share, std::int64_t /*first*/, std::int64_t /*last*/) {
        const std::int64_t left = panels * (share % across) / across * tile_columns<T>;
        const std::int64_t right = smaller(panels * (share % across + 1) / across * tile_columns<T>, columns);
        const std::int64_t last = all.count * strips * (share / across + 1) / down;
        std::int64_t strip = all.count * strips * (share / across) / down;
        for (std::int64_t i = strip / strips; strip < last && left < right; strip = ++i * strips) {
            const std::int64_t top = (strip - i * strips) * tile_rows;
            const std::int64_t bottom = smaller((last - i * strips) * tile_rows, rows);
            const matrix_product<A, B> p = all[i];
            multiply_part<T, A, B>({.a = shifted(p.a, top, 0),
                                    .b = shifted(p.b, 0, left),
                                    .rows = bottom - top,
                                    .columns = right - left,
                                    .depth = p.depth},
                                   plan, sizes.of_thread(memory, share), sink.from(i * rows + top, left));
        }
    });
}

template <class T>
inline constexpr bool has_tiles = std::is_floating_point_v<T> || std::is_same_v<T, std::int32_t>;

template <>
struct tuned_op<host, op::matmul> {
    template <class Stage>
    static constexpr bool needs_scratch = has_tiles<typename host_job<Stage>::type> && !is_small_product<Stage>;

    template <class Bound, class Job, class A, class B>
    static TENSOROPS_INLINE std::int64_t scratch_bytes(const Job& /*job*/, const host& executor, const A& a,
                                                       const B& b) {
        using T = product_type<A, B>;
        const auto all = products_of(a, b);
        const std::int64_t rows = all.count * all.first.rows;
        return threads_for_product(executor.threads, rows, all.first.columns, all.first.depth) *
               std::int64_t{sizeof(T)} *
               scratch_sizes<T>(tuning::l2(executor), rows, all.first.columns, all.first.depth).total();
    }

    template <class Stage, class A, class B>
    static std::int64_t repeated_bytes([[maybe_unused]] const A& a, [[maybe_unused]] const B& b) {
        if constexpr (needs_scratch<Stage> && A::rank() > 1 && B::rank() > 1 && !Stage::views::at[1].is_of_block)
            return kept_panels::bytes<product_type<A, B>>(a.extent(-1), b.extent(-1));
        else
            return 0;
    }

    template <class Bound, class Job, class A, class B>
    static TENSOROPS_INLINE void run(const Job& job, const A& a, const B& b) {
        if constexpr (!has_tiles<typename Job::type>) {
            by_element<op::matmul>::run<Bound>(job, a, b);
        } else if constexpr (is_small_product<typename Job::stage>) {
            small_product<Job, A::bounds(A::rank() - 2).min, B::bounds(B::rank() - 1).min,
                          A::bounds(A::rank() - 1).min>::run(job, products_of(a, b));
        } else {
            auto all = products_of(a, b);
            if constexpr (may_be_tiny<A, B>)
                if (are_tiny(all)) return multiply_tiny(job, all);
            multiply_batch<typename Job::type>(all, job.executor, job.scratch, job.kept,
                                               {finish<Job>, &job, destination_of(job), job.direct_store()});
        }
    }

    template <class Stage, class A, class B>
    static const char* method([[maybe_unused]] const A& a, [[maybe_unused]] const B& b) {
        if constexpr (!has_tiles<product_type<A, B>>) {
            return by_element<op::matmul>::method<Stage>();
        } else if constexpr (is_small_product<Stage>) {
            return "unrolled register tiles";
        } else {
            auto all = products_of(a, b);
            if constexpr (may_be_tiny<A, B>)
                if (are_tiny(all)) return "a vector for each row";
            all.merge();
            return name_of_plan(plan_product<product_type<A, B>>(all.first, tuning::reference.l2));
        }
    }

private:
    template <class A, class B>
    static constexpr bool may_be_tiny = A::rank() > 1 && B::rank() > 2 && !is_computed<A> &&
                                        !is_computed<B> && B::bounds(B::rank() - 1).min <= simd_lanes
                                        && A::bounds(A::rank() - 1).min <= 8;

    /// A matrix times a vector is the vector times its transpose, whose columns are then the result's last axis.
    template <class A, class B>
    static TENSOROPS_INLINE auto products_of(const A& a, const B& b) {
        if constexpr (B::rank() == 1)
            return batch_of<true>(b, a);
        else
            return batch_of<false>(a, b);
    }

    /// The stage's first store, if it has contiguous rows and is too large to be in a near cache already.
    template <class Job>
    static TENSOROPS_INLINE destination destination_of(const Job& job) {
        using stage = typename Job::stage;
        if constexpr (Job::rank > 1) {
            const auto out = operand_view<stage, first_operand<stage, operand_data::tag::store>>(job.b);
            constexpr std::int64_t size = sizeof(*out.data());
            if (out.stride(-1) == 1 && out.size() > tuning::prefetched_result_bytes(tuning::l2(job.executor)) / size)
                return {.data = out.data(), .row_bytes = out.stride(-2) * size, .column_bytes = size};
        }
        return {};
    }

    /// Rows are counted through all the leading axes of the result, so a block may span several of its planes.
    template <class Job>
    static void finish(const void* erased, std::int64_t row, std::int64_t column, std::int64_t rows,
                       std::int64_t columns, const typename Job::type* sums, std::int64_t pitch) {
        const Job& job = *static_cast<const Job*>(erased);
        for (std::int64_t r = 0, count = rows; r < rows; r += count) {
            typename Job::index at;
            at.template unflatten<0, Job::rank - 1>(job.b, row + r);
            at.at[Job::rank - 1] = column;
            if constexpr (Job::rank > 2) count = smaller(rows - r, job.extent(Job::rank - 2) - at.at[Job::rank - 2]);
            job.emit(at, count, columns, sums + r * pitch, pitch);
        }
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
