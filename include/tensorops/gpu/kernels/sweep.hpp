// Runs one sweep on a few packs of one thread: all the loads first, so that they overlap, then the arithmetic.
#pragma once

#include <tensorops/execute/instructions.hpp>
#include <tensorops/gpu/kernels/operand.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// Every value that a later sweep needs stays in a register.
template <class Stage>
using keeping = swept<Stage, sweep_policy{0}>;
/// Values per element are loaded or computed again.
template <class Stage>
using recomputing = swept<Stage, sweep_policy{Stage::loops.reduced == 0 ? 0 : keep_nothing}>;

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
            if (moves_along(operand, packed.along)) needed += divide_up(packed.width * size_of(operand.type), 4);
            if (operand.statements != 0) needed += (operand.irregular >> packed.along & 1) != 0 ? 4 * packed.width : 4;
        }
        return larger(smaller(registers / larger(needed, 1), most), 1);
    }
};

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
    static constexpr int count = Count;
    template <int Operand>
    using packs = operand_packs<Context, Operand, P, Count, Steps>;

    template <int Operand>
    TENSOROPS_INLINE constexpr packs<Operand>& of() {
        return *this;
    }

    /// Loads every operand but number `Given`.
    template <int Given = no_operand, class Point>
    TENSOROPS_DEVICE void fetch([[maybe_unused]] const Context& c, [[maybe_unused]] const Point* points,
                                [[maybe_unused]] int first = 0) {
        [[maybe_unused]] const int in_order[] = {0, (fetch_one < Load, Load != Given > (c, points, first), 0)...};
    }

    /// Works through pack `k`. `state` holds the spills and totals, and `item` counts the reduced items before the
    /// pack.
    template <class State>
    TENSOROPS_DEVICE void compute(State& state, int first, int k, std::int64_t item) {
        using code = sweep<Swept, Number>;
        TENSOROPS_UNROLL
        for (int i = 0; i < P.width; ++i) {
            typename code::template registers<float, 1> r{};
            machine<State> m{{}, *this, state, first + k, k, i, item};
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
        for (int k = 0; k < Count; ++k) points[k] = span.locate(outer, static_cast<Index>(item + k * step));
        // Zeros, because ptxas takes a register that is only set under a condition to be in use from the kernel's
        // start.
        pack_sweep held{};
        [[maybe_unused]] const int aimed[] = {0, (held.template of<Load>().aim(c, outer), 0)...,
                                              (held.template of<Store>().aim(c, outer), 0)...};
        held.fetch(c, points, first);
        TENSOROPS_UNROLL
        for (int k = 0; k < Count; ++k) {
            if (!points[k].valid) continue;
            held.compute(state, first, k, item + k * step);
            held.flush(c, points[k], first, k, leads);
        }
    }

private:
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
        std::int64_t item;

        template <int Operand, int, class V>
        TENSOROPS_INLINE constexpr void load(V* out) const {
            *out = static_cast<V>(held.template of<Operand>().get(k, i));
        }
        template <int Operand, class V>
        TENSOROPS_INLINE constexpr void store(const V (&x)[1]) const {
            using type = typename packs<Operand>::type;
            if constexpr (narrow_float<type>)
                held.template of<Operand>().at[k].set(i, type(x[0]));
            else
                held.template of<Operand>().at[k].set(i, lane_cast<type>(x[0]));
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
        TENSOROPS_INLINE constexpr void accumulate(const V (&x)[1]) const {
            using reducer = reducer_of<Swept, R, float>;
            auto& total = state.template total<R>(i);
            total = reducer::include(total, x[0], State::by_rows ? item * P.width + i : item);
        }
        template <int R>
        TENSOROPS_INLINE constexpr auto finish(int /*copy*/) const {
            return reducer_of<Swept, R, float>::finish(state.template total<R>(i), state.count);
        }
    };
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
