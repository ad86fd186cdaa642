// Checks a call's buffers and runs its stages, on any executor that is driven from the host.
#pragma once

#include <tensorops/execute/aliasing.hpp>
#include <tensorops/execute/course.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// The memory of one call: copies of inputs that outputs overwrite, then values between stages, then scratch.
struct call_memory {
    std::int64_t copies = 0;
    std::int64_t total = 0;
    bool hoists = true; // it has room for hoisted values, and for scratch that a stage could spare
};

/// A program on one executor.
template <class Executor, class Program>
struct launcher {
    using traced = typename Program::traced;
    using scheduled = typename Program::scheduled;
    using call_type = call<traced>;
    using base = backend<Executor>;
    using plain = typename base::executor_type; // so that a stage is compiled once, whoever owns the workspace

    /// Checks the call's buffers, and says what memory it needs.
    static TENSOROPS_INLINE call_memory check(const Executor& executor, const call_type& c) {
        call_memory needed{.copies = check_buffers(c)};
        needed.total = saturating_add(needed.copies, bytes_needed(executor, c, true));
        if constexpr (borrows<Executor>) {
            needed.hoists = needed.total <= executor.bytes;
            if (!needed.hoists) needed.total = saturating_add(needed.copies, bytes_needed(executor, c, false));
        }
        return needed;
    }

    /// The same total for a call that will not run, and whose buffers may be null.
    static std::int64_t measure(const Executor& executor, const call_type& c) {
        bool copied[call_type::input_count + 1]{};
        return saturating_add(check_closely(c, copied, false), bytes_needed(executor, c, true));
    }

    static TENSOROPS_INLINE void run(const Executor& executor, call_type c, void* workspace,
                                     const call_memory& memory) {
        if (memory.copies != 0) {
            // Through a copy, so that `c` can stay in registers in the usual case.
            call_type moved = c;
            copy_inputs(executor, moved, static_cast<char*>(workspace));
            for_each_index<call_type::input_count>(
                [&]<int I>() __attribute__((always_inline)) { c.inputs[I].pointer = moved.inputs[I].pointer; });
            workspace = static_cast<char*>(workspace) + memory.copies;
        }
        if constexpr (borrows<Executor>)
            for_each_index<call_type::input_count + call_type::output_count>(
                [&]<int I>() { base::check_apart(executor, region_of<I>(c)); });
        if constexpr (base::checks_indices_first)
            for_each_index<stages>([&]<int I>() { single_stage<plain, scheduled, I>::check_indices(c); });
        void* scratch = past(workspace, between_stages(c));
        if constexpr (stages == 1)
            unit<0>::run(executor, c, {.workspace = workspace}, scratch, memory.hoists);
        else
            for_each_index<stages>([&]<int I>() {
                if constexpr (starts_unit<I>)
                    unit<I>::run(executor, c, {.workspace = workspace}, scratch, memory.hoists);
            });
    }

    /// Hoisted work counts with its stage.
    static int stage_count(const call_type& c) {
        int count = 0;
        for_each_index<stages>([&]<int I>() {
            using all = courses<scheduled, I>;
            all::follow(all::choose(c, false), [&]<class, int, bool>() { ++count; });
        });
        return count;
    }

    static std::string describe(const Executor& executor, const call_type& c, const call_memory& memory) {
        call_notes notes(scheduled::schedule, c.facts);
        for_each_index<stages>([&]<int I>() {
            if constexpr (starts_unit<I>) unit<I>::describe(executor, c, {}, memory.hoists, notes);
        });
        return plan_printer(traced::graph, scheduled::schedule, &notes).text;
    }

private:
    static constexpr int stages = scheduled::stage_count;

    /// What runs as one, from stage `Number`: that stage, or its group.
    template <int Number, group_id Group = scheduled::schedule.stage_at(Number).group>
    static constexpr auto find_unit() {
        if constexpr (Group == no_group)
            return std::type_identity<routed_stage<plain, scheduled, Number>>{};
        else
            return std::type_identity<typename base::template group<scheduled, Group>>{};
    }
    template <int Number>
    using unit = typename decltype(find_unit<Number>())::type;
    template <int Number, group_id Group = scheduled::schedule.stage_at(Number).group>
    static constexpr bool starts_unit = Group == no_group || scheduled::schedule.groups[Group].stages.first == Number;

    static TENSOROPS_INLINE std::int64_t between_stages(const call_type& c) {
        return c.template evaluate<scheduled, scheduled::schedule.workspace_bytes>()[0];
    }

    static TENSOROPS_INLINE std::int64_t bytes_needed(const Executor& executor, const call_type& c, bool hoists) {
        std::int64_t scratch = 0;
        for_each_index<stages>(
            [&]<int I>() __attribute__((always_inline)) { single_stage<plain, scheduled, I>::check_extents(c); });
        for_each_index<stages>([&]<int I>() __attribute__((always_inline)) {
            if constexpr (starts_unit<I>) scratch = larger(scratch, unit<I>::scratch_bytes(executor, c, hoists));
        });
        return saturating_add(between_stages(c), scratch);
    }

    /// The usual case is settled here by comparing address ranges. Only what that leaves open is looked at closely.
    /// Returns the bytes that copies of overwritten inputs take.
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
            bool copied[inputs + 1]{};
            return check_closely(c, copied, true);
        }
        return 0;
    }

    /// Whether an argument, or after those an output, has memory that a stage touches.
    template <int I>
    static constexpr bool has_region =
        I >= call_type::input_count ||
        (traced::graph.arguments[I].is != layout::number && traced::graph.arguments[I].is != layout::outline &&
         scheduled::schedule.reads[I].happens());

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

    /// A copy, so that the rest of the schedule stays out of the binary.
    template <class Of>
    static constexpr auto reads_in = [] {
        std::array<access, call_type::input_count + 1> all{};
        for (int i = 0; i < call_type::input_count; ++i) all[static_cast<std::size_t>(i)] = Of::schedule.reads[i];
        return all;
    }();

    template <int Output>
    static writing writing_of([[maybe_unused]] const call_type& c) {
        constexpr access write = scheduled::schedule.writes[Output];
        writing found{.planned = {reads_in<scheduled>.data(), write}};
        if constexpr (write.group != no_group) found.by_blocks = unit<write.stage>::runs_by_blocks(c);
        if constexpr (courses<scheduled, write.stage>::has_general) {
            constexpr access by_detour = detours_of<scheduled>::schedule.writes[Output];
            if (!courses<scheduled, write.stage>::is_assumed(c))
                found.detoured = {reads_in<detours_of<scheduled>>.data(), by_detour};
        }
        return found;
    }

    // By value, so that the caller's copy can stay in registers.
    static __attribute__((noinline)) std::int64_t check_closely(const call_type c, bool* copied, bool refuses) {
        region regions[call_type::input_count + call_type::output_count];
        for_each_index<call_type::input_count + call_type::output_count>(
            [&]<int I>() { regions[I] = region_of<I>(c); });
        writing outputs[call_type::output_count];
        for_each_index<call_type::output_count>([&]<int I>() { outputs[I] = writing_of<I>(c); });
        const overlaps all{regions, call_type::input_count, {outputs, call_type::output_count}};
        if (refuses) {
            const auto [is_assumed, keeps_order] =
                c.template evaluate<scheduled, scheduled::schedule.assumption, scheduled::schedule.keeps_order>();
            all.check(is_assumed != 0 && keeps_order != 0);
        }
        return all.choose_copies(copied);
    }

    // NOLINTNEXTLINE(performance-unnecessary-value-param): by value for the same reason
    static __attribute__((noinline)) void copy_inputs(const Executor executor, call_type& c, char* room) {
        bool copied[call_type::input_count + 1]{};
        check_closely(c, copied, false);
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
};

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
    const call_memory needed = launcher<Executor, Program>::check(executor, c);
    const auto workspace = backend<Executor>::allocate(executor, needed.total);
    launcher<Executor, Program>::run(executor, c, workspace.data(), needed);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
