// The host executor: picks the loop nest for each stage.
#pragma once

#include <tensorops/core/tensor.hpp>
#include <tensorops/execute/launch.hpp>
#include <tensorops/host/group/run.hpp>
#include <tensorops/host/index_check.hpp>
#include <tensorops/host/ops/attention.hpp>
#include <tensorops/host/ops/embedding_bag.hpp>
#include <tensorops/host/ops/matmul.hpp>
#include <tensorops/host/ops/resize.hpp>
#include <tensorops/host/ops/scan.hpp>
#include <tensorops/host/ops/sort.hpp>
#include <tensorops/host/ops/windows.hpp>
#include <tensorops/host/sweep/reduce.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <>
struct backend<host> {
    using executor_type = host;
    static constexpr memory lives_in = memory::host;
    static constexpr bool checks_indices_first = true;
    using buffer = host_buffer;
    template <class T, dim... E>
    using owner = tensor<T, E...>;
    template <class Scheduled, group_id Group>
    using group = stage_group<host, Scheduled, Group>;

    static TENSOROPS_INLINE host resolve(const host& executor) {
        if (executor.threads < 0) refuse("host", "the number of threads is {}", executor.threads);
        for (const std::int64_t bytes : {executor.caches.l1, executor.caches.l2, executor.caches.l3})
            if (bytes < 0 || bytes > tuning::largest_cache)
                refuse("host", "a cache's size is {} bytes, but must be from 0 to 2^40", bytes);
        return {.threads = granted_threads(executor), .caches = executor.caches, .detail = executor.detail};
    }
    template <class Owner>
    static Owner make(const host& /*executor*/, const typename Owner::extents_type& extents) {
        return Owner(uninitialized{}, extents);
    }
    static buffer allocate(const host& /*executor*/, std::int64_t bytes) { return buffer(bytes); }
    static void copy(const host& /*executor*/, void* to, const void* from, std::int64_t bytes) {
        __builtin_memcpy(to, from, static_cast<std::size_t>(bytes));
    }

    template <class Stage>
    static constexpr bool find_needs_scratch() {
        if constexpr (Stage::loops.reduced != 0)
            return true;
        else
            return op_needs_scratch<host, Stage>();
    }
    template <class Stage>
    static constexpr bool needs_scratch = find_needs_scratch<Stage>();

    template <class Stage>
    static std::int64_t scratch_bytes(const host& executor, const typename Stage::binding& b) {
        if constexpr (Stage::loops.reduced != 0)
            return reduction_nest<Stage>::scratch_bytes(executor, b);
        else
            return op_scratch_bytes<Stage>(executor, b);
    }

    /// Checks the indices that are arguments, before any stage runs, or those that earlier stages computed.
    template <class Stage, bool Given>
    static void check_indices([[maybe_unused]] const typename Stage::binding& b) {
        for_each_index<Stage::rules::size>([&]<int Rule>() {
            if constexpr (Stage::views::at[Stage::rules::at[Rule].view].is_given == Given) check_rule<Stage, Rule>(b);
        });
    }

    template <class Stage>
    static TENSOROPS_INLINE void run(const host& executor, const typename Stage::binding& b,
                                     [[maybe_unused]] void* scratch, [[maybe_unused]] void* kept = nullptr) {
        if constexpr (Stage::rules::size != 0) check_indices<Stage, false>(b);
        if constexpr (Stage::loops.reduced != 0)
            reduction_nest<Stage>::run(executor, b, scratch);
        else if constexpr (!Stage::loops.has_kernel_op())
            pointwise_nest<Stage>::run(executor, b);
        else if (loop_product<Stage, 0, Stage::rank>(b) == 0)
            return;
        else if constexpr (Stage::loops.updates)
            run_update<Stage>(executor, b);
        else
            run_op<host>(host_job<Stage>{{b, scratch}, executor, kept});
    }

    template <class Stage>
    static std::string describe(const host& executor, const typename Stage::binding& b) {
        std::string text;
        if constexpr (Stage::loops.updates)
            text = updates_in_place<Stage>(b) ? "update in place" : "copy, then update";
        else if constexpr (Stage::loops.has_kernel_op())
            text = with_op_inputs<Stage>(
                b, [](const auto&... inputs) { return tuned_op_of<host, Stage>::template method<Stage>(inputs...); });
        else
            text = Stage::loops.reduced == 0 ? "pointwise"
                   : Stage::loops.along_kept ? "column reduction"
                                             : "row reduction";
        text += stages_operands<Stage>(b) ? ", staged through tiles, loops" : ", contiguous, loops";
        for (int k = 0; k < Stage::rank; ++k) append_number(text += k == 0 ? " " : " x ", b.values[k]);
        append_number(text += ", ", simd_lanes);
        append_number(text += " lanes, threads up to ", executor.threads);
        return text;
    }

private:
    template <class Stage>
    static void run_update(const host& executor, const typename Stage::binding& b) {
        if (!updates_in_place<Stage>(b)) pointwise_nest<Stage>::run(executor, b);
        with_op_inputs<Stage>(b, [&](const auto&... inputs) {
            constexpr auto op = kernel_op<Stage>::get();
            const auto target = operand_view<Stage, first_operand<Stage, operand_data::tag::store>>(b);
            share_out(executor, threads_for(executor.threads, (inputs.size() + ... + 0)), op.lines(target, inputs...),
                      [&](int /*share*/, std::int64_t first, std::int64_t last) __attribute__((flatten)) {
                          // Through the captures, the loop would read attributes and strides again after each store.
                          constexpr auto own = kernel_op<Stage>::get();
                          own.update(first, last, decltype(target)(target),
                                     std::remove_cvref_t<decltype(inputs)>(inputs)...);
                      });
        });
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
