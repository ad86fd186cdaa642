// The tuned loop nest of matmul: picks the way that a batch of products is made, and hands their blocks to the stage.
#pragma once

#include <tensorops/host/matmul/batch.hpp>
#include <tensorops/host/matmul/bytes.hpp>
#include <tensorops/host/matmul/fused.hpp>
#include <tensorops/host/matmul/nibbles.hpp>
#include <tensorops/host/matmul/packed.hpp>
#include <tensorops/host/ops/defined.hpp>
#include <tensorops/host/ops/small_matmul.hpp>
#include <tensorops/host/ops/tiny_products.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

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
        const std::int64_t columns = all.first.columns;
        const std::int64_t depth = all.first.depth;
        const std::int64_t l2 = tuning::l2(executor);
        std::int64_t each = 0;
        if constexpr (are_bytes<A, B>)
            each = byte_scratch(larger<std::int64_t>(rows, 2), columns, depth).total();
        else
            each = scratch_sizes<T>::usual(l2, rows, columns, depth).total();
        if constexpr (is_packed<right_of<A, B>>)
            each = larger(each, packed_scratch<T>(l2, rows, columns, depth).total());
        if constexpr (may_fuse<A, B>())
            each = larger(each, fused_scratch(rows, columns, depth, along_depth<typename Job::stage, B>).total());
        return batch_bytes<T>(executor, each, rows, columns, depth);
    }

    template <class Stage, class A, class B>
    static repeated_input repeated([[maybe_unused]] const A& a, [[maybe_unused]] const B& b) {
        if constexpr (needs_scratch<Stage> && A::rank() > 1 && B::rank() > 1 && !Stage::views::at[1].is_of_block)
            return {kept_panels::bytes<product_type<A, B>>(a.extent(-1), b.extent(-1)),
                    !is_packed<B> && !are_bytes<A, B>};
        else
            return {};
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
            with_way<typename Job::stage, A, B>(all, tuning::l2(job.executor), [&](const auto& batch, const auto& way) {
                multiply_batch(batch, way, job.executor, job.scratch, job.kept,
                               {finish<Job>, &job, destination_of(job), job.direct_store()});
            });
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
            return with_way<Stage, A, B>(all, tuning::reference.l2,
                                         [](const auto& /*batch*/, const auto& way) { return name_of_plan(way.plan); });
        }
    }

private:
    template <class A, class B>
    static constexpr bool may_be_tiny = A::rank() > 1 && B::rank() > 2 && !is_computed<A> &&
                                        !is_computed<B> && B::bounds(B::rank() - 1).min <= simd_lanes
                                        && A::bounds(A::rank() - 1).min <= 8;

    /// The view that `products_of` makes the right operand, and whether that is contiguous along the depth.
    template <class A, class B>
    using right_of = std::conditional_t<B::rank() == 1, A, B>;
    template <class Stage, class B, view_data Right = Stage::views::at[B::rank() == 1 ? 0 : 1]>
    static constexpr bool along_depth = (Right.unit >> (Right.rank - (B::rank() == 1 ? 1 : 2)) & 1) != 0;

    template <class A, class B>
    static constexpr bool may_fuse() {
        if constexpr (is_computed<right_of<A, B>> && !is_packed<right_of<A, B>> &&
                      std::is_same_v<product_type<A, B>, float>)
            return chunks_of<typename right_of<A, B>::program>.size != 0;
        else
            return false;
    }

    template <class Stage, class A, class B>
    static constexpr bool has_nibbles() {
        if constexpr (are_bytes<A, B> && is_computed<right_of<A, B>> && along_depth<Stage, B>)
            return only_unpacks<typename right_of<A, B>::program>();
        else
            return false;
    }

    /// Calls `f(batch, way)`.
    template <class Stage, class A, class B, class Left, class Right, class F>
    static TENSOROPS_INLINE auto with_way(product_batch<Left, Right>& all, std::int64_t l2, F f) {
        using T = product_type<A, B>;
        using way = product_way<T, Left, Right>;
        all.merge();
        const matrix_product<Left, Right>& p = all.first;
        const std::int64_t rows = all.count * p.rows;
        if constexpr (is_packed<right_of<A, B>>) {
            using S = typename right_of<A, B>::value_type;
            if (product_batch<Left, S> panels; find_panels<T, typename right_of<A, B>::program>(all, panels))
                return f(panels,
                         product_way<T, Left, S>{plan_packed<T>(p.rows, p.depth, l2), multiply_packed<T, Left, S>,
                                                 packed_scratch<T>(l2, rows, p.columns, p.depth)});
        } else if constexpr (has_nibbles<Stage, A, B>()) {
            using S = typename right_of<A, B>::value_type;
            if (product_batch<Left, std::uint8_t> bytes; find_nibbles<typename right_of<A, B>::program>(all, bytes))
                return f(bytes, product_way<T, Left, std::uint8_t>{
                                    plan_nibbles(p.rows), multiply_nibbles<Left, S>,
                                    byte_scratch(larger<std::int64_t>(rows, 2), p.columns, p.depth)});
        } else if constexpr (may_fuse<A, B>()) {
            if (product_plan plan; plan_fused<typename right_of<A, B>::program, along_depth<Stage, B>>(all, plan))
                return f(all, way{plan, multiply_fused<Left, typename right_of<A, B>::value_type>,
                                  fused_scratch(rows, p.columns, p.depth, along_depth<Stage, B>)});
        }
        if constexpr (are_bytes<A, B>)
            return f(all, way{plan_bytes(p), multiply_bytes<Left, Right>, byte_scratch(rows, p.columns, p.depth)});
        else
            return f(all, way{plan_product<T>(p, l2), multiply_plainly<T, Left, Right>,
                              scratch_sizes<T>::usual(l2, rows, p.columns, p.depth)});
    }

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
