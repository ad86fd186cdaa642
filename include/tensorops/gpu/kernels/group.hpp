// Runs all the sweeps of a stage with reductions on one group: a row, or a pack of columns, shared by a team.
#pragma once

#include <tensorops/gpu/kernels/sweep.hpp>
#include <tensorops/gpu/kernels/team.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

template <class Stage>
struct reduction_layout {
    static constexpr bool by_rows = !Stage::loops.along_kept;
    static constexpr int kept = Stage::loops.kept;
    /// The loop that memory runs along.
    static constexpr int along = by_rows ? Stage::rank - 1 : kept - 1;
    static constexpr dim length = span_bounds<Stage, kept, Stage::rank>;
    static constexpr dim groups = span_bounds<Stage, 0, kept>;

    static constexpr int element_sweeps = [] {
        int count = 0;
        for (const sweep_data& s : recomputing<Stage>::sweeps::all()) count += s.over_elements ? 1 : 0;
        return count;
    }();
    /// Whether holding a row in registers saves reading it again.
    static constexpr bool rereads = by_rows && element_sweeps > 1;

    /// How many packs a thread can hold in so many registers, given the most values that are kept at any one time.
    static constexpr int held_packs(int registers, int pack_width) {
        using sweeps = keeping<Stage>;
        int most = 1;
        for (int after = 0; after < sweeps::sweeps::size; ++after) {
            int live = 0;
            for (int spill = 0; spill < sweeps::spills::size; ++spill) {
                bool saved = false;
                bool restored = false;
                for (int s = 0; s < sweeps::sweeps::size && sweeps::spills::at[spill].per_element; ++s) {
                    saved = saved || (s <= after && sweeps::uses(s, operation_code::save, spill));
                    restored = restored || (s > after && sweeps::uses(s, operation_code::restore, spill));
                }
                if (saved && restored) live += divide_up(size_of(sweeps::spills::at[spill].type), 4);
            }
            most = larger(most, live);
        }
        return registers / (most * pack_width);
    }
};

template <int Number, class T, int Count>
struct spill_registers {
    T at[Count];
};
template <int Number, class T, int Count>
struct total_registers {
    T at[Count];
};

template <class Swept, int Width, int Held, class Spills = std::make_integer_sequence<int, Swept::spills::size>,
          class Reductions = std::make_integer_sequence<int, Swept::reductions::size>>
struct group_state;

/// What a thread keeps from one sweep to the next.
template <class Swept, int Width, int Held, int... Spill, int... R>
struct group_state<Swept, Width, Held, std::integer_sequence<int, Spill...>, std::integer_sequence<int, R...>> {
    static constexpr bool by_rows = !Swept::stage::loops.along_kept;
    static constexpr int results = by_rows ? 1 : Width;

    template <int C>
    static constexpr bool per_element = Swept::spills::at[C].per_element;
    template <int C>
    using spill_type =
        spill_registers<C, element_of<Swept::spills::at[C].type>, per_element<C> ? larger(Held, 1) * Width : results>;
    template <int Number>
    using total_type = total_registers<Number, typename reducer_of<Swept, Number, float>::accumulator, results>;

    struct all_spills : spill_type<Spill>... {};
    struct all_totals : total_type<R>... {};

    all_spills spills;
    all_totals totals;
    std::int64_t count;

    template <int C>
    TENSOROPS_INLINE constexpr auto& spill(int pack_number, int i) {
        return static_cast<spill_type<C>&>(spills).at[per_element<C> ? pack_number * Width + i : by_rows ? 0 : i];
    }
    template <int Number>
    TENSOROPS_INLINE constexpr auto& total(int i) {
        return static_cast<total_type<Number>&>(totals).at[by_rows ? 0 : i];
    }
};

/// A group that one team has to itself.
struct undivided {
    static constexpr bool divides = false;
    static constexpr int part = 0;
    static constexpr int parts = 1;
};

/// A group that `parts` blocks share. Each launch runs the one sweep over elements that it stops at, and takes the
/// totals of the earlier ones from `partial`.
struct divided {
    static constexpr bool divides = true;
    int part, parts;
    int last_sweep;
    std::int64_t group, groups;
    char* partial;
};

/// With `Held` above 0, each thread takes at most that many packs and keeps them. Otherwise it takes any number.
template <class Context, packing P, int Held>
class group_runner {
    using stage = typename Context::stage;
    using layout = reduction_layout<stage>;
    using sweeps = std::conditional_t<(Held > 0), keeping<stage>, recomputing<stage>>;
    using state_type = group_state<sweeps, P.width, Held>;
    static constexpr int results = state_type::results;
    static constexpr int sweep_count = sweeps::sweeps::size;
    static constexpr unsigned steps = ((1U << stage::loops.reduced) - 1) << stage::loops.kept;
    using reductions = std::make_integer_sequence<int, sweeps::reductions::size>;

    template <int R>
    using reducer = reducer_of<sweeps, R, float>;
    template <int R, int Number>
    static constexpr bool belongs = sweeps::reductions::at[R].phase == sweeps::sweeps::at[Number].phase;

    template <int Before, int... R>
    static constexpr std::int64_t bytes_of_totals(std::integer_sequence<int, R...> /*reductions*/) {
        return ((R < Before ? divide_up<std::int64_t>(sizeof(typename reducer<R>::accumulator) * results, 8) * 8 : 0) +
                ... + 0);
    }

public:
    /// What each part of each group leaves in `divided::partial`.
    static constexpr std::int64_t partial_bytes = bytes_of_totals<INT32_MAX>(reductions{});

    /// `span` is the reduced loops, and `at` has the kept ones set.
    template <class Span, class Point, class Team, class Share = undivided>
    static TENSOROPS_DEVICE void run(const Context& c, const Span& span, const Point& at, const Team& team,
                                     const Share& share = {}) {
        state_type state{};
        state.count = loop_product<stage, layout::kept, stage::rank>(c.b);
        run_from<0>(c, span, at, team, share, state);
    }

private:
    template <int Number, class Span, class Point, class Team, class Share>
    static TENSOROPS_DEVICE void run_from(const Context& c, const Span& span, const Point& at, const Team& team,
                                          const Share& share, state_type& state) {
        constexpr sweep_data data = sweeps::sweeps::at[Number];
        if constexpr (!data.over_elements) {
            finish<Number>(c, at, team, share.part == 0, state);
        } else {
            each_total<Number>([&]<int R>(int i) { state.template total<R>(i) = reducer<R>::identity(); });
            bool is_earlier = false;
            if constexpr (Share::divides) is_earlier = share.parts > 1 && Number < share.last_sweep;
            if (!is_earlier)
                visit<Number>(c, span, at, share.part * team.size + team.rank, share.parts * team.size, state);
            if constexpr (Share::divides)
                for (int part = team.rank; is_earlier && data.phase != 0 && at.valid && part < share.parts;
                     part += team.size)
                    each_total<Number>([&]<int R>(int i) {
                        auto& total = state.template total<R>(i);
                        total = reducer<R>::combine(total, partial<R>(share, part)[i]);
                    });
            each_total<Number>([&]<int R>(int i) {
                state.template total<R>(i) = team.template reduce<reducer<R>>(state.template total<R>(i));
            });
            if constexpr (Share::divides) {
                if (share.parts > 1 && !is_earlier) {
                    if (team.rank == 0 && at.valid)
                        each_total<Number>(
                            [&]<int R>(int i) { partial<R>(share, share.part)[i] = state.template total<R>(i); });
                    return;
                }
            }
        }
        if constexpr (Number + 1 < sweep_count) run_from<Number + 1>(c, span, at, team, share, state);
    }

    template <int Number, class F>
    static TENSOROPS_DEVICE void each_total(F f) {
        each_total<Number>(f, reductions{});
    }
    template <int Number, class F, int... R>
    static TENSOROPS_DEVICE void each_total([[maybe_unused]] F& f, std::integer_sequence<int, R...> /*reductions*/) {
        (each_result<R, belongs<R, Number>>(f), ...);
    }
    template <int R, bool Wanted, class F>
    static TENSOROPS_DEVICE void each_result([[maybe_unused]] F& f) {
        if constexpr (Wanted) {
            TENSOROPS_UNROLL
            for (int i = 0; i < results; ++i) f.template operator()<R>(i);
        }
    }

    /// Neighbouring threads use neighbouring totals: those of a row's parts, or those of a part's columns.
    template <int R>
    static TENSOROPS_DEVICE auto* partial(const divided& share, int part) {
        constexpr std::int64_t before = bytes_of_totals<R>(reductions{});
        return reinterpret_cast<typename reducer<R>::accumulator*>(share.partial +
                                                                   before * share.groups * share.parts) +
               (layout::by_rows ? share.group * share.parts + part : part * share.groups + share.group) * results;
    }

    /// A sweep over every `step`-th item from number `item`.
    template <int Number, class Span, class Index>
    static TENSOROPS_DEVICE void visit(const Context& c, const Span& span, const point<Index, stage::rank>& at,
                                       std::type_identity_t<Index> item, std::type_identity_t<Index> step,
                                       state_type& state) {
        using operands = sweep_operands<sweeps, Number>;
        if constexpr (Held > 0) {
            // Later sweeps load beside a full set of kept values, and single elements have an address each.
            constexpr int batch = [] {
                int most = operands::batch(P, (Number == 0 ? 32 : 16) / (P.width == 1 ? 2 : 1), Held);
                while (Held % most != 0) --most;
                return most;
            }();
            // Working out positions afresh in each sweep leaves their registers to the values.
            if constexpr (Context::is_launched) item = pinned(item);
            TENSOROPS_UNROLL
            for (int first = 0; first < Held; first += batch)
                pack_sweep<Context, sweeps, Number, P, batch, steps>::run(
                    c, span, at, static_cast<Index>(item + first * step), step, state, first);
        } else {
            constexpr int batch = operands::batch(P, 16, P.width > 4 || P.are == fit::skewed ? 2 : 4);
            // Totals start afresh after this many batches, which keeps long sums accurate.
            constexpr int block = 256 / (batch * (P.width / results));
            const Index items = at.valid ? static_cast<Index>(span.items) : 0;
            while (item < items) {
                auto before = state.totals;
                each_total<Number>([&]<int R>(int i) { state.template total<R>(i) = reducer<R>::identity(); });
                TENSOROPS_KEEP_LOOP
                for (int done = 0; done < block && item < items; ++done, item += batch * step)
                    pack_sweep<Context, sweeps, Number, P, batch, steps>::run(c, span, at, item, step, state);
                each_total<Number>([&]<int R>(int i) {
                    auto& total = state.template total<R>(i);
                    total = reducer<R>::combine(static_cast<typename state_type::template total_type<R>&>(before).at[i],
                                                total);
                });
            }
        }
    }

    /// A sweep over the group itself, which every thread of the team runs.
    template <int Number, class Point, class Team>
    static TENSOROPS_DEVICE void finish(const Context& c, const Point& at, const Team& team, bool leads,
                                        state_type& state) {
        constexpr packing of_results{layout::kept - 1, results, layout::by_rows ? fit::aligned : P.are};
        pack_sweep<Context, sweeps, Number, of_results, 1> held{};
        held.fetch(c, &at);
        if (at.valid) held.compute(state, 0, 0, 0);
        // An output may be an input that other threads have yet to read.
        if constexpr (Number + 1 == sweep_count && (Context::has_scalars || sweeps::sweeps::at[Number].phase == 0))
            team.synchronize();
        if (at.valid) held.flush(c, at, 0, 0, leads && team.rank == 0);
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
