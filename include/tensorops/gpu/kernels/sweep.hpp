// Runs one sweep on a few packs of one thread: all the loads first, so that they overlap, then the arithmetic.
#pragma once

#include <tensorops/execute/instructions.hpp>
#include <tensorops/gpu/kernels/operand.hpp>
#include <tensorops/gpu/math/rewrite.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// Every value that a later sweep needs stays in a register.
template <class Stage>
using keeping = swept<device_stage<Stage, false>, sweep_policy{0}>;
/// Values per element are loaded or computed again.
template <class Stage>
using recomputing = swept<device_stage<Stage, true>, sweep_policy{Stage::loops.reduced == 0 ? 0 : keep_nothing}>;

template <class Swept, int Number>
struct sweep_operands {
    static constexpr auto find(operation_code does) {
        small_list<int, Swept::stage::operands::size> found;
        for (int i = 0; i < Swept::stage::operands::size; ++i)
            if (Swept::uses(Number, does, i)) found.push_back(i);
        return found;
    }
    static constexpr auto loaded = find(operation_code::load);
    static constexpr auto stored = find(operation_code::store);

    template <const auto& List, int... I>
    static auto as_sequence(std::integer_sequence<int, I...>) -> std::integer_sequence<int, List[I]...>;
    using loads = decltype(as_sequence<loaded>(std::make_integer_sequence<int, loaded.size()>{}));
    using stores = decltype(as_sequence<stored>(std::make_integer_sequence<int, stored.size()>{}));

    /// How many packs to load at once: as many as fit in so many registers, and fewer where statements take their
    /// share.
    static constexpr int batch(packing packed, int registers, int most) {
        int needed = 0;
        for (const int i : loaded) {
            const operand_data operand = Swept::stage::operands::at[i];
            if (operand.is == operand_data::tag::produced) return 1;
            if (packed.are == fit::proven && !is_in_memory(operand)) continue;
            if (moves_along(operand, packed.along)) needed += divide_up(packed.width * size_of(operand.type), 4);
            if (operand.statements != 0 && packed.are != fit::proven)
                needed += (operand.irregular >> packed.along & 1) != 0 ? 4 * packed.width : 4;
        }
        return larger(smaller(registers / larger(needed, 1), most), 1);
    }
};

/// `condition ? yes : no`, in a form that does not tempt a compiler to branch around the work behind `yes`.
template <class T>
TENSOROPS_DEVICE T select_words(bool condition, T yes, const T& no) {
    std::uint32_t chosen[divide_up<std::size_t>(sizeof(T), 4)]{};
    std::uint32_t other[divide_up<std::size_t>(sizeof(T), 4)]{};
    __builtin_memcpy(chosen, &yes, sizeof(T));
    __builtin_memcpy(other, &no, sizeof(T));
    const std::uint32_t mask = condition ? ~0U : 0U;
    TENSOROPS_UNROLL
    for (std::size_t i = 0; i < sizeof chosen / 4; ++i) chosen[i] = (chosen[i] & mask) | (other[i] & ~mask);
    __builtin_memcpy(static_cast<void*>(&yes), chosen, sizeof(T));
    return yes;
}

/// For a stage without reductions.
struct no_state {};

template <class Context, class Swept, int Number, packing P, int Count, unsigned Steps = ~0U,
          class Loads = typename sweep_operands<Swept, Number>::loads,
          class Stores = typename sweep_operands<Swept, Number>::stores>
struct pack_sweep;

/// The registers of sweep `Number` for `Count` packs.
template <class Context, class Swept, int Number, packing P, int Count, unsigned Steps, int... Load, int... Store>
struct pack_sweep<Context, Swept, Number, P, Count, Steps, std::integer_sequence<int, Load...>,
                  std::integer_sequence<int, Store...>> : operand_packs<Context, Load, P, Count, Steps>...,
                                                          operand_packs<Context, Store, P, Count, Steps>... {
    using stage = typename Context::stage;
    static constexpr int count = Count;
    template <int Operand>
    using packs = operand_packs<Context, Operand, P, Count, Steps>;

    template <int Operand, bool AreGiven>
    static constexpr bool is_fetched = !AreGiven || stage::operands::at[Operand].is != operand_data::tag::produced;

    template <int Operand>
    TENSOROPS_INLINE constexpr packs<Operand>& of() {
        return *this;
    }

    /// Loads every operand, but with `AreGiven` not the results of the kernel op.
    template <bool AreGiven = false, class Point>
    TENSOROPS_DEVICE void fetch([[maybe_unused]] const Context& c, [[maybe_unused]] const Point* points,
                                [[maybe_unused]] int first = 0) {
        [[maybe_unused]] const int in_order[] = {0,
                                                 (fetch_one<Load, is_fetched<Load, AreGiven>>(c, points, first), 0)...};
    }

    /// Works through pack `k`. `state` holds the spills and totals, and `position` counts the reduced elements before
    /// the pack. Lanes that are `outside` add nothing to the totals.
    template <class State>
    TENSOROPS_DEVICE void compute(State& state, int first, int k, std::int64_t position, unsigned outside = 0) {
        using code = sweep<Swept, Number>;
        TENSOROPS_UNROLL
        for (int i = 0; i < P.width; ++i) {
            typename code::template registers<float, 1> r{};
            machine<State> m{{}, *this, state, first + k, k, i, position, (outside >> i & 1) == 0};
            code::template level<each_column>::template run<1>(r, m);
        }
    }

    template <class Point>
    TENSOROPS_DEVICE void flush([[maybe_unused]] const Context& c, [[maybe_unused]] const Point& p,
                                [[maybe_unused]] int first, [[maybe_unused]] int k,
                                [[maybe_unused]] bool leads = true) {
        [[maybe_unused]] const int in_order[] = {0, (of<Store>().flush(c, p, first, k, leads), 0)...};
    }

    /// The whole sweep, on items `item`, `item + step` and so on of a span of loops. `first` counts the packs that this
    /// thread took before these.
    template <class Span, class Index, int Rank, class State>
    static TENSOROPS_DEVICE void run(const Context& c, const Span& span, const point<Index, Rank>& outer, Index item,
                                     Index step, State& state, int first = 0, bool leads = true) {
        point<Index, Rank> points[Count];
        TENSOROPS_UNROLL
        for (int k = 0; k < Count; ++k) {
            points[k] = span.locate(outer, static_cast<Index>(item + k * step));
            if constexpr (P.are == fit::skewed) skew(c, points[k]);
        }
        // Zeros, because ptxas takes a register that is only set under a condition to be in use from the kernel's
        // start.
        pack_sweep held{};
        [[maybe_unused]] const int aimed[] = {0, (held.template of<Load>().aim(c, outer), 0)...,
                                              (held.template of<Store>().aim(c, outer), 0)...};
        held.fetch(c, points, first);
        TENSOROPS_UNROLL
        for (int k = 0; k < Count; ++k) {
            if (!points[k].valid) continue;
            held.compute(state, first, k, position_of(c, points[k], item + k * step), points[k].outside);
            held.flush(c, points[k], first, k, leads);
        }
    }

    /// The same for a stage without reductions, where `item` is in the span. Items past its end load that one again,
    /// which costs less than a condition on each load.
    template <class Span, class Index>
    static TENSOROPS_DEVICE void run_within(const Context& c, const Span& span, Index item, Index step) {
        point<Index, stage::rank> points[Count];
        bool stores[Count];
        TENSOROPS_UNROLL
        for (int k = 0; k < Count; ++k) {
            stores[k] = k == 0 || item + k * step < static_cast<Index>(span.items);
            points[k] =
                span.locate(point<Index, stage::rank>{}, stores[k] ? static_cast<Index>(item + k * step) : item);
            points[k].valid = true;
            if constexpr (P.are == fit::skewed) skew(c, points[k]);
        }
        pack_sweep held{};
        held.fetch(c, points);
        no_state state;
        TENSOROPS_UNROLL
        for (int k = 0; k < Count; ++k) {
            held.compute(state, 0, k, 0);
            if (stores[k] && points[k].valid) held.flush(c, points[k], 0, k);
        }
    }

private:
    /// Moves a point from the number of its pack to that pack's first element, which may lie before its row.
    template <class Index, int Rank>
    static TENSOROPS_DEVICE void skew(const Context& c, point<Index, Rank>& p) {
        constexpr operand_id lead = leading_operand<stage>(P.along);
        const Index number = p.at[P.along];
        p.at[P.along] = 0;
        unsigned before = 0;
        if constexpr (lead != no_operand) {
            const auto* elements = elements_of<stage, stage::operands::at[lead].first_port>(c.b);
            before = (static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(elements) / sizeof *elements) +
                      static_cast<unsigned>(index_map<Context, lead, P>::offset(c, p))) %
                     P.width;
        }
        p.at[P.along] = subtract(multiply(number, Index{P.width}), static_cast<Index>(before));
        const Index left = subtract(static_cast<Index>(c.b.values[P.along]), p.at[P.along]);
        p.valid = p.valid && left > 0;
        p.outside = (number == 0 ? (1U << before) - 1 : 0) | (left < P.width ? ~0U << (left & (P.width - 1)) : 0);
    }

    template <class Point>
    static TENSOROPS_DEVICE std::int64_t position_of([[maybe_unused]] const Context& c, [[maybe_unused]] const Point& p,
                                                     [[maybe_unused]] std::int64_t item) {
        if constexpr (P.are == fit::skewed) {
            std::int64_t position = 0;
            TENSOROPS_UNROLL
            for (int k = stage::loops.kept; k < stage::rank; ++k) position = position * c.b.values[k] + p.at[k];
            return position;
        } else {
            return stage::loops.along_kept ? item : item * P.width;
        }
    }

    template <int Operand, bool Wanted, class Point>
    TENSOROPS_DEVICE void fetch_one([[maybe_unused]] const Context& c, [[maybe_unused]] const Point* points,
                                    [[maybe_unused]] int first) {
        if constexpr (Wanted) of<Operand>().fetch(c, points, first);
    }

    /// One element. It touches registers only.
    template <class State>
    struct machine : machine_base {
        pack_sweep& held;
        State& state;
        int of_thread, k, i;
        std::int64_t position;
        bool counts;

        template <int Operand, int, class V>
        TENSOROPS_INLINE constexpr void load(V* out) const {
            *out = static_cast<V>(held.template of<Operand>().get(k, i));
        }
        template <int Operand, class V>
        TENSOROPS_DEVICE void store(const V (&x)[1]) const {
            held.template of<Operand>().at[k].set_from(i, x[0]);
        }
        template <int Spill, int, class V>
        TENSOROPS_INLINE constexpr void restore(V* out) const {
            *out = state.template spill<Spill>(of_thread, i);
        }
        template <int Spill, class V>
        TENSOROPS_INLINE constexpr void save(const V (&x)[1]) const {
            state.template spill<Spill>(of_thread, i) = x[0];
        }
        template <int R, class V>
        TENSOROPS_DEVICE void accumulate(const V (&x)[1]) const {
            using reducer = reducer_of<Swept, R, float>;
            auto& total = state.template total<R>(i);
            const auto more = reducer::include(total, x[0], State::by_rows ? position + i : position);
            total = P.are == fit::skewed ? select_words(counts, more, total) : more;
        }
        template <int R>
        TENSOROPS_INLINE constexpr auto finish(int /*copy*/) const {
            return reducer_of<Swept, R, float>::finish(state.template total<R>(i), state.count);
        }
    };
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
