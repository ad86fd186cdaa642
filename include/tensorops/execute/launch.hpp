// Checks a call's buffers and runs its stages, on any executor that is driven from the host.
#pragma once

#include <tensorops/execute/aliasing.hpp>
#include <tensorops/execute/call.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// What `run`, `run_into` and `prepare` need of an executor. Each executor specialises it, with:
///
/// - `lives_in`, and `owner<T, E...>`: its memory, and the tensor that `run` returns;
/// - `resolve(executor)`: the executor with its defaults filled in, which later members get;
/// - `make<Owner>(executor, extents)`, and workspaces with `data()`: `allocate(executor, bytes)` for one call, and
///   `buffer(bytes)` for a prepared one;
/// - `needs_scratch<Stage>`, and where that is true `scratch_bytes<Stage>(executor, binding)`;
/// - `checks_indices_first`, and where that is true `check_indices<Stage, Given>(binding)`;
/// - `copy(executor, to, from, bytes)`, within its memory;
/// - `run<Stage>(executor, binding, scratch)` and `describe<Stage>(executor, binding)`.
template <class Executor>
struct backend;

template <class Executor>
concept launches = requires { backend<Executor>::lives_in; };

/// Whether the workspace is the caller's. Then `allocate` serves prepared calls too.
template <class Executor>
concept borrows = requires(const Executor& executor) { executor.workspace; };

/// One schedule of a program on one executor.
template <class Executor, class Program, class Scheduled>
struct launcher {
    using base = backend<Executor>;
    using traced = typename Program::traced;
    using call_type = call<traced>;
    static constexpr int stages = Scheduled::stage_count;
    template <int Number>
    using lowered = lowered_stage<Scheduled, Number>;
    template <int Number>
    using stage = typename lowered<Number>::type;

    /// The usual case is settled here by comparing address ranges. Only what that leaves open is looked at closely.
    /// Returns the bytes of workspace, besides `bytes_needed`, that copies of overwritten inputs take.
    static TENSOROPS_INLINE std::int64_t check_buffers(const call_type& c) {
        constexpr int inputs = call_type::input_count;
        constexpr int count = inputs + call_type::output_count;
        span_of_bytes spans[count];
        bool doubtful = false;
        for_each_index<count>([&]<int I>() __attribute__((always_inline)) {
            const region r = region_of<I>(c);
            spans[I] = span_of_bytes(r);
            if constexpr (has_region<I>)
                doubtful = doubtful || r.data == nullptr || (I >= inputs && r.strides != nullptr);
            if constexpr (I >= inputs)
                for_each_index<I>([&]<int Other>() __attribute__((always_inline)) {
                    if constexpr (has_region<Other>) doubtful = doubtful || spans[I].may_meet(spans[Other]);
                });
        });
        if (doubtful) [[unlikely]] {
            bool copied[inputs + 1];
            return check_closely(c, copied);
        }
        return 0;
    }

    static TENSOROPS_INLINE std::int64_t bytes_needed([[maybe_unused]] const Executor& executor, const call_type& c) {
        std::int64_t scratch = 0;
        for_each_index<stages>([&]<int I>() __attribute__((always_inline)) {
            if constexpr (stage<I>::loops.reduced != 0)
                if (loop_product<stage<I>, stage<I>::loops.kept, stage<I>::rank>(
                        c.template bind<lowered<I>>(nullptr)) >= std::int64_t{1} << 62)
                    refuse("reduction", "the extents overflow: each result must reduce fewer than 2^62 elements");
            if constexpr (base::template needs_scratch<stage<I>>)
                scratch = larger(
                    scratch, base::template scratch_bytes<stage<I>>(executor, c.template bind<lowered<I>>(nullptr)));
        });
        return saturating_add(c.template needs<Scheduled>()[1], scratch);
    }

    static TENSOROPS_INLINE void run(const Executor& executor, call_type c, void* workspace,
                                     std::int64_t copied_bytes) {
        if (copied_bytes != 0) {
            // Through a copy, so that `c` can stay in registers in the usual case.
            call_type moved = c;
            copy_inputs(executor, moved, static_cast<char*>(workspace));
            for_each_index<call_type::input_count>(
                [&]<int I>() __attribute__((always_inline)) { c.inputs[I].pointer = moved.inputs[I].pointer; });
            workspace = static_cast<char*>(workspace) + copied_bytes;
        }
        if constexpr (borrows<Executor>)
            for_each_index<call_type::input_count + call_type::output_count>(
                [&]<int I>() { base::check_apart(executor, region_of<I>(c)); });
        if constexpr (base::checks_indices_first)
            for_each_index<stages>([&]<int I>() {
                if constexpr (stage<I>::rules::size != 0)
                    base::template check_indices<stage<I>, true>(c.template bind<lowered<I>>(workspace));
            });
        void* scratch =
            workspace == nullptr ? nullptr : static_cast<char*>(workspace) + c.template needs<Scheduled>()[1];
        if constexpr (stages == 1)
            base::template run<stage<0>>(executor, c.template bind<lowered<0>>(workspace), scratch);
        else
            for_each_index<stages>([&]<int I>() {
                base::template run<stage<I>>(executor, c.template bind<lowered<I>>(workspace), scratch);
            });
    }

private:
    /// Whether an argument, or after those an output, has memory that a stage touches.
    template <int I>
    static constexpr bool has_region =
        I >= call_type::input_count ||
        (traced::graph.arguments[I].is != layout::number && traced::graph.arguments[I].is != layout::outline &&
         Scheduled::schedule.reads[I].happens());

    template <int I>
    static TENSOROPS_INLINE region region_of([[maybe_unused]] const call_type& c) {
        if constexpr (!has_region<I>) {
            return {};
        } else if constexpr (I < call_type::input_count) {
            constexpr argument a = traced::graph.arguments[I];
            return {.data = c.inputs[I].pointer,
                    .element_size = size_of(a.type),
                    .rank = a.rank,
                    .extents = c.facts + a.facts,
                    .strides = a.is == layout::strided ? c.facts + a.first_stride() : nullptr};
        } else {
            constexpr int o = I - call_type::input_count;
            constexpr output out = Program::outputs::at[o];
            constexpr int first = result_facts(traced::graph, o);
            constexpr int rank = result_rank(traced::graph, o);
            return {.data = c.outputs[o],
                    .element_size = size_of(out.type),
                    .rank = rank,
                    .extents = c.facts + first,
                    .strides = out.is_strided ? c.facts + out.first_stride : nullptr};
        }
    }

    // By value, so that the caller's copy can stay in registers.
    static __attribute__((noinline)) std::int64_t check_closely(const call_type c, bool* copied) {
        region regions[call_type::input_count + call_type::output_count];
        for_each_index<call_type::input_count + call_type::output_count>(
            [&]<int I>() { regions[I] = region_of<I>(c); });
        static constexpr auto reads = accesses<call_type::input_count>(Scheduled::schedule.reads);
        static constexpr auto writes = accesses<call_type::output_count>(Scheduled::schedule.writes);
        return check_regions(regions, {reads.data(), call_type::input_count}, {writes.data(), call_type::output_count},
                             copied);
    }

    static __attribute__((noinline)) void copy_inputs(const Executor executor, call_type& c, char* room) {
        bool copied[call_type::input_count + 1]{};
        check_closely(c, copied);
        region regions[call_type::input_count + 1];
        for_each_index<call_type::input_count>([&]<int I>() { regions[I] = region_of<I>(c); });
        for (int i = 0; i < call_type::input_count; ++i) {
            if (!copied[i]) continue;
            const span_of_bytes span(regions[i]);
            const std::uint64_t below = reinterpret_cast<std::uintptr_t>(regions[i].data) - span.first;
            base::copy(executor, room + span.first % 64, static_cast<const char*>(regions[i].data) - below,
                       static_cast<std::int64_t>(span.last - span.first));
            c.inputs[i].pointer = room + span.first % 64 + below;
            room += room_for(span);
        }
    }

    /// A copy, so that the rest of the schedule stays out of the binary.
    template <int Count>
    static constexpr std::array<access, Count + 1> accesses(list_view<access> from) {
        std::array<access, Count + 1> all{};
        for (int i = 0; i < Count; ++i) all[static_cast<std::size_t>(i)] = from[i];
        return all;
    }
};

/// Calls `f` with the launcher of the schedule that suits this call's extents.
template <class Executor, class Program, class F>
TENSOROPS_INLINE auto with_launcher([[maybe_unused]] const call<typename Program::traced>& c, F f) {
    if constexpr (Program::assumes)
        if (c.template needs<typename Program::preferred>()[0] == 0)
            return f(launcher<Executor, Program, typename Program::general>{});
    return f(launcher<Executor, Program, typename Program::preferred>{});
}

template <class Traced>
[[noreturn]] TENSOROPS_COLD void throw_for_guard(const call<Traced> c) {
    throw_for_guard(Traced::graph, c.facts);
}

template <class Traced>
TENSOROPS_INLINE void infer_or_throw(call<Traced>& c) {
    [[maybe_unused]] const bool holds = c.infer();
    if constexpr (Traced::graph.guards.size != 0)
        if (!holds) throw_for_guard(c);
}

template <int Result, class Traced, class Output>
TENSOROPS_INLINE void set_output_or_throw(call<Traced>& c, Output& given) {
    auto&& out = as_tensor(given);
    if (c.template set_output<Result>(out)) return;
    constexpr int first = result_facts(Traced::graph, Result);
    const call<Traced> copy = c;
    throw_for_extents("@return: output ", Result, dtype_of<typename Output::value_type>, out.rank(), out.extents().at,
                      ", but the result is ", copy.facts + first);
}

/// Runs a call whose shapes have been checked, with a workspace of its own.
template <class Program, class Executor>
TENSOROPS_INLINE void launch(const Executor& executor, const call<typename Program::traced>& c) {
    with_launcher<Executor, Program>(c, [&]<class Launcher>(Launcher) __attribute__((always_inline)) {
        const std::int64_t copied = Launcher::check_buffers(c);
        const auto workspace =
            backend<Executor>::allocate(executor, saturating_add(copied, Launcher::bytes_needed(executor, c)));
        Launcher::run(executor, c, workspace.data(), copied);
    });
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
