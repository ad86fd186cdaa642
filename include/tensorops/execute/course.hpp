// Runs a stage by the course that suits a call's extents: as it was planned, or by one of its detours.
#pragma once

#include <tensorops/execute/backend.hpp>
#include <tensorops/execute/call.hpp>
#include <tensorops/program/print.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// An executor's code for a stage, as functions that all equal stages share.
template <class Executor>
struct shared_code {
    template <class Stage>
    static __attribute__((noinline)) std::int64_t scratch_bytes(const Executor& executor,
                                                                const typename Stage::binding& b) {
        return backend<Executor>::template scratch_bytes<Stage>(executor, b);
    }
    template <class Stage, class... Scratch>
    static __attribute__((noinline)) void run(const Executor& executor, const typename Stage::binding& b,
                                              Scratch... scratch) {
        backend<Executor>::template run<Stage>(executor, b, scratch...);
    }
};

/// One stage of a schedule, or of its detours, on one executor.
template <class Executor, class Scheduled, int Number>
struct single_stage {
    using base = backend<Executor>;
    using lowered = lowered_at<Scheduled, Number>;
    using stage = typename lowered::type;
    using call_type = call<typename Scheduled::traced>;

    /// A short call gains from having its stages inlined. In any other, that would only cost compile time.
    static constexpr bool is_inlined =
        Scheduled::stage_count <= 3 && Scheduled::schedule.stage_at(Number).block_axes == 0;
    static constexpr bool sums_rows = Scheduled::schedule.stage_at(Number).sums_rows;
    using code = std::conditional_t<is_inlined, base, shared_code<Executor>>;

    static TENSOROPS_INLINE typename stage::binding bind(const call_type& c, const frame& in) {
        if constexpr (is_inlined)
            return c.template bind<lowered>(in);
        else
            return bind_apart(c, in);
    }

    static TENSOROPS_INLINE void check_extents([[maybe_unused]] const call_type& c) {
        if constexpr (stage::loops.reduced != 0)
            if (loop_product<stage, stage::loops.kept, stage::rank>(bind(c, {})) >= std::int64_t{1} << 62)
                refuse("reduction", "the extents overflow: each result must reduce fewer than 2^62 elements");
    }

    /// Checks the indices that are arguments.
    static TENSOROPS_INLINE void check_indices([[maybe_unused]] const call_type& c) {
        if constexpr (stage::rules::size != 0) base::template check_indices<stage, true>(bind(c, {}));
    }

    static TENSOROPS_INLINE std::int64_t scratch_bytes([[maybe_unused]] const Executor& executor,
                                                       [[maybe_unused]] const call_type& c,
                                                       [[maybe_unused]] const frame& in) {
        if constexpr (base::template needs_scratch<stage>)
            return code::template scratch_bytes<stage>(executor, bind(c, in));
        else
            return 0;
    }

    template <class... Scratch>
    static TENSOROPS_INLINE void run(const Executor& executor, const call_type& c, const frame& in,
                                     Scratch... scratch) {
        code::template run<stage>(executor, bind(c, in), scratch...);
    }

    /// Whether it does without scratch, if the call has room only for what it needs.
    static constexpr bool spares = can_spare_scratch<Executor, stage>;

    static std::string describe(const Executor& executor, const call_type& c, const frame& in,
                                [[maybe_unused]] bool has_room = true) {
        if constexpr (spares)
            return base::template describe<stage>(executor, bind(c, in), has_room);
        else
            return base::template describe<stage>(executor, bind(c, in));
    }

private:
    static __attribute__((noinline)) typename stage::binding bind_apart(const call_type& c, const frame& in) {
        return c.template bind<lowered>(in);
    }
};

/// How a stage runs in one call.
struct course {
    detour_kind detour = detour_kind::none;
    std::int64_t bytes = 0; // between the stages of that detour
};

/// The detours of stage `Number`, which are compiled only if it has any.
template <class Scheduled, int Number>
struct courses {
    using call_type = call<typename Scheduled::traced>;
    static constexpr symbol assumption = Scheduled::schedule.stage_at(Number).nest.assumption;

    static constexpr detour find(detour_kind kind) { return detours_of<Scheduled>::schedule.detour_of(Number, kind); }
    static constexpr bool has_general = assumption != 1;
    static constexpr bool has_hoisting = [] {
        if constexpr (Scheduled::schedule.stage_at(Number).hoisted.count != 0)
            return find(detour_kind::hoisting).is_legal != 0;
        else
            return false;
    }();

    static TENSOROPS_INLINE bool is_assumed(const call_type& c) {
        return c.template evaluate<Scheduled, assumption>()[0] != 0;
    }

    /// `hoists` says that there is memory for what is hoisted.
    static TENSOROPS_INLINE course choose([[maybe_unused]] const call_type& c, [[maybe_unused]] bool hoists) {
        if constexpr (has_general) {
            if (!is_assumed(c))
                return {detour_kind::general,
                        c.template evaluate<detours_of<Scheduled>, find(detour_kind::general).bytes>()[0]};
        }
        if constexpr (has_hoisting) {
            constexpr detour ahead = find(detour_kind::hoisting);
            // The detours' expressions start with the schedule's own.
            const auto [pays, is_legal, bytes] =
                c.template evaluate<detours_of<Scheduled>, Scheduled::schedule.stage_at(Number).hoisting_pays,
                                    ahead.is_legal, ahead.bytes>();
            if (hoists && pays != 0 && is_legal != 0) return {detour_kind::hoisting, bytes};
        }
        return {};
    }

    /// Calls `f<Schedule, Number, IsLast>()` for each stage of a course.
    template <class F>
    static TENSOROPS_INLINE void follow([[maybe_unused]] const course& chosen, F f) {
        if constexpr (has_general)
            if (chosen.detour == detour_kind::general) return follow_detour<detour_kind::general>(f);
        if constexpr (has_hoisting)
            if (chosen.detour == detour_kind::hoisting) return follow_detour<detour_kind::hoisting>(f);
        f.template operator()<Scheduled, Number, true>();
    }

private:
    template <detour_kind Kind, class F>
    static __attribute__((noinline)) void follow_detour(F f) {
        constexpr range stages = find(Kind).stages;
        for_each_index<stages.count>([&]<int I>() {
            f.template
            operator()<detours_of<Scheduled>, find(Kind).stages.first + I, I + 1 == find(Kind).stages.count>();
        });
    }
};

/// A stage with its detours. Its scratch holds what passes between the stages of a detour, and then their own.
template <class Executor, class Scheduled, int Number>
struct routed_stage : courses<Scheduled, Number> {
    using call_type = call<typename Scheduled::traced>;
    using courses<Scheduled, Number>::choose, courses<Scheduled, Number>::follow;

    static TENSOROPS_INLINE std::int64_t scratch_bytes(const Executor& executor, const call_type& c, bool hoists) {
        const course chosen = choose(c, hoists);
        std::int64_t most = 0;
        follow(chosen, [&]<class Part, int I, bool>() __attribute__((always_inline)) {
            using one = single_stage<Executor, Part, I>;
            if (hoists || !one::spares) most = larger(most, one::scratch_bytes(executor, c, {}));
        });
        return saturating_add(chosen.bytes, most);
    }

    static TENSOROPS_INLINE void run(const Executor& executor, const call_type& c, frame in, void* scratch,
                                     bool hoists) {
        const course chosen = choose(c, hoists);
        in.of_detour = scratch;
        follow(chosen, [&]<class Part, int I, bool>() __attribute__((always_inline)) {
            using one = single_stage<Executor, Part, I>;
            one::run(executor, c, in, hoists || !one::spares ? past(scratch, chosen.bytes) : nullptr);
        });
    }

    static void describe(const Executor& executor, const call_type& c, const frame& in, bool hoists,
                         call_notes& notes) {
        const course chosen = choose(c, hoists);
        std::string& text = notes.stages[Number];
        if (chosen.detour == detour_kind::general) text += "its assumption fails, so it runs in parts: ";
        if (chosen.detour == detour_kind::hoisting) text += "hoisted: ";
        follow(chosen, [&]<class Part, int I, bool IsLast>() {
            text.append(single_stage<Executor, Part, I>::describe(executor, c, in, hoists))
                .append(IsLast ? "" : "; then ");
        });
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
