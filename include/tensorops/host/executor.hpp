// The host executor: picks the loop nest for each stage.
#pragma once

#include <tensorops/core/tensor.hpp>
#include <tensorops/execute/index_check.hpp>
#include <tensorops/execute/launch.hpp>
#include <tensorops/host/ops/embedding_bag.hpp>
#include <tensorops/host/ops/matmul.hpp>
#include <tensorops/host/ops/scan.hpp>
#include <tensorops/host/sweep/reduce.hpp>

namespace tensorops {
inline namespace TENSOROPS_ABI {

/// Runs functions on the CPU, with SIMD at the width that the file is compiled for.
struct host {
    /// The most threads to use; 0 means OpenMP's default. Small calls use fewer, and builds without OpenMP use one.
    int threads = 0;
};

} // namespace TENSOROPS_ABI

namespace detail::inline TENSOROPS_ABI {

/// Whether all of a row of indices lie in a range. It has no branch per index, since it runs before every gather.
template <class T>
bool all_within(const T* indices, std::int64_t stride, std::int64_t count, std::int64_t low, std::int64_t high) {
    std::int64_t i = 0;
    bool bad = false;
    if (stride == 0) count = smaller<std::int64_t>(count, 1);
    if (stride == 1 && !std::is_same_v<T, std::uint64_t> && low <= high && high - UINT32_MAX <= low) {
        // The largest distance from `low`, in 32-bit halves: few instruction sets compare 64-bit lanes in one step.
        simd<std::uint32_t> most[2] = {0U, 0U};
        for (; i + simd_lanes <= count; i += simd_lanes) {
            const auto x = (lane_cast<std::int64_t>(load(indices + i)) - low).detail.raw;
            most[0] = larger_lanes(
                most[0], simd<std::uint32_t>(from_registers_tag{}, same_bits<registers_for<std::uint32_t>>(x.low)));
            most[1] = larger_lanes(
                most[1], simd<std::uint32_t>(from_registers_tag{}, same_bits<registers_for<std::uint32_t>>(x.high)));
        }
        const auto is_upper = (lane_index<std::uint32_t>() & 1U) != 0U;
        bad = any(larger_lanes(most[0], most[1]) > select(is_upper, 0U, static_cast<std::uint32_t>(high - low)));
    }
    for (; i < count && !bad; ++i) bad = as_index(indices[i * stride]) < low || as_index(indices[i * stride]) > high;
    return !bad;
}

template <class Stage, int Rule>
void check_rule(const typename Stage::binding& b) {
    using check_type = index_check<Stage, Rule>;
    const check_type check(b);
    const std::int64_t size = check.size();
    std::int64_t length = 1;
    std::int64_t stride = 1;
    for (int k = check_type::rank - 1; k >= 0 && (length == 1 || check.elements.stride(k) == length * stride); --k) {
        if (length == 1) stride = check.elements.stride(k);
        length *= check.elements.extent(k);
    }
    for (std::int64_t first = 0; first < size; first += length) {
        if (Stage::rules::at[Rule].is == index_rule::tag::indices &&
            all_within(check.address(first), stride, length, check.low, check.high))
            continue;
        for (std::int64_t i = first; i < first + length; ++i)
            if (check.is_bad(check.at(i))) throw_for_index({check.op_name.data(), check.op_name.size()}, check.at(i));
    }
}

template <>
struct backend<host> {
    static constexpr memory lives_in = memory::host;
    static constexpr bool checks_indices_first = true;
    using buffer = host_buffer;
    template <class T, dim... E>
    using owner = tensor<T, E...>;

    static host resolve(host executor) {
        if (executor.threads < 0) refuse("host", "the number of threads is {}", executor.threads);
        return {granted_threads(executor.threads)};
    }
    template <class Owner>
    static Owner make(host /*executor*/, const typename Owner::extents_type& extents) {
        return Owner(uninitialized{}, extents);
    }
    static buffer allocate(host /*executor*/, std::int64_t bytes) { return buffer(bytes); }
    static void copy(host /*executor*/, void* to, const void* from, std::int64_t bytes) {
        __builtin_memcpy(to, from, static_cast<std::size_t>(bytes));
    }

    template <class Stage>
    static constexpr bool find_needs_scratch() {
        if constexpr (Stage::loops.reduced != 0)
            return reduction_nest<Stage>::needs_scratch;
        else if constexpr (Stage::loops.kernel >= 0)
            return requires { requires host_nest<typename kernel_op<Stage>::type>::template needs_scratch<Stage>; };
        else
            return false;
    }
    template <class Stage>
    static constexpr bool needs_scratch = find_needs_scratch<Stage>();

    template <class Stage>
    static std::int64_t scratch_bytes(host executor, const typename Stage::binding& b) {
        if constexpr (Stage::loops.reduced != 0)
            return reduction_nest<Stage>::scratch_bytes(executor.threads, b);
        else
            return with_kernel_inputs<Stage>(b, [&](const auto&... inputs) {
                return host_nest<typename kernel_op<Stage>::type>::template scratch_bytes<kernel_op<Stage>>(
                    executor.threads, inputs...);
            });
    }

    /// Checks the indices that are arguments, before any stage runs, or those that earlier stages computed.
    template <class Stage, bool Given>
    static void check_indices([[maybe_unused]] const typename Stage::binding& b) {
        for_each_index<Stage::rules::size>([&]<int Rule>() {
            if constexpr (Stage::views::at[Stage::rules::at[Rule].view].is_given == Given) check_rule<Stage, Rule>(b);
        });
    }

    template <class Stage>
    static TENSOROPS_INLINE void run(host executor, const typename Stage::binding& b, [[maybe_unused]] void* scratch) {
        if constexpr (Stage::rules::size != 0) check_indices<Stage, false>(b);
        if constexpr (Stage::loops.reduced != 0)
            reduction_nest<Stage>::run(executor.threads, b, scratch);
        else if constexpr (Stage::loops.kernel < 0)
            pointwise_nest<Stage>::run(executor.threads, b);
        else
            run_kernel<Stage>(executor, b, scratch);
    }

    template <class Stage>
    static std::string describe(host executor, const typename Stage::binding& b) {
        std::string text;
        if constexpr (Stage::loops.updates)
            text = updates_in_place<Stage>(b) ? "update in place" : "copy, then update";
        else if constexpr (Stage::loops.kernel >= 0)
            text = nest_name<Stage>(b);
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
    static const char* nest_name([[maybe_unused]] const typename Stage::binding& b) {
        using nest = host_nest<typename kernel_op<Stage>::type>;
        if constexpr (requires { nest::name; })
            return nest::name;
        else
            return with_kernel_inputs<Stage>(
                b, [](const auto&... inputs) { return nest::template name_for<Stage>(inputs...); });
    }

    template <class Stage>
    static void run_kernel(host executor, const typename Stage::binding& b, [[maybe_unused]] void* scratch) {
        if (loop_product<Stage, 0, Stage::rank>(b) == 0) return;
        using bound_op = kernel_op<Stage>;
        if constexpr (Stage::loops.updates)
            if (!updates_in_place<Stage>(b)) pointwise_nest<Stage>::run(executor.threads, b);
        with_kernel_inputs<Stage>(b, [&](const auto&... inputs) {
            if constexpr (Stage::loops.updates) {
                constexpr auto op = bound_op::get();
                const auto target = operand_view<Stage, first_operand<Stage, operand_data::tag::store>>(b);
                share_out(threads_for(executor.threads, (inputs.size() + ... + 0)), op.lines(target, inputs...),
                          [&](int /*share*/, std::int64_t first, std::int64_t last) {
                              op.update(first, last, target, inputs...);
                          });
            } else {
                host_nest<typename bound_op::type>::template run<bound_op>(
                    kernel_job<Stage>{b, executor.threads, scratch}, inputs...);
            }
        });
    }
};

} // namespace detail::inline TENSOROPS_ABI
} // namespace tensorops
