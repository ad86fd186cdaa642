// Runs one stage on 2-D fragments. Each thread visits the elements that the layout gives it, all in unrolled loops.
#pragma once

#include <tensorops/gpu/scope/stage.hpp>
#include <tensorops/gpu/scope/tile_plan.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

template <class Scope, class Plan, int Number>
class tile_runner {
    using planned = tile_stage<Plan, Number>;
    using stage = typename planned::stage;
    using sweeps = keeping<stage>;
    using lanes = lane_group<Scope::size()>;

    template <int... Port>
    static auto find_context(std::integer_sequence<int, Port...>)
        -> scoped<stage, (Port < 0 ? residence::scalar : residence::memory)...>;
    using context = decltype(find_context(std::make_integer_sequence<int, stage::ports::size>{}));

    static constexpr lane_axis down = Plan::layout::rows;
    static constexpr lane_axis across = Plan::layout::columns;
    static constexpr std::int64_t rows = planned::loops.rows;
    static constexpr std::int64_t columns = planned::loops.columns;
    static constexpr int own_rows = down.items(rows);
    static constexpr int own_columns = across.items(columns);
    static constexpr bool reduces_rows = planned::loops.has(steps_over::rows, stage::loops.kept, stage::rank);
    static constexpr bool reduces_columns = planned::loops.has(steps_over::columns, stage::loops.kept, stage::rank);
    /// The bits of a lane's number that choose its rows, and its columns.
    static constexpr int row_bits = (down.lanes - 1) * down.lane_stride;
    static constexpr int column_bits = (across.lanes - 1) * across.lane_stride;

    // A thread's share of one group of a reduction, which is one element if there is none.
    static constexpr int group_height = reduces_rows ? own_rows : 1;
    static constexpr int group_width = reduces_columns ? own_columns : 1;
    using state_type = group_state<sweeps, 1, group_height * group_width>;

    static constexpr bool touches_memory = [] {
        bool any = false;
        for (int port = 0; port < stage::ports::size; ++port)
            any = any || (stage::ports::at[port].is == port_data::tag::memory && planned::of_port(port).rows == 0);
        return any;
    }();

public:
    template <class Call>
    static TENSOROPS_DEVICE void run(const Call& call, void* workspace, [[maybe_unused]] fault_log faults) {
        probe_ops<stage>();
        const context c{call.template bind<typename planned::lowered>({.workspace = workspace})};
        if constexpr (touches_memory) lanes::synchronize();
        if constexpr (stage::rules::size != 0)
            check_rules<stage>(c.b, faults, Scope::rank(), Scope::size(),
                               std::make_integer_sequence<int, stage::rules::size>{});
        TENSOROPS_UNROLL
        for (int group = 0; group < own_rows / group_height * (own_columns / group_width); ++group) {
            state_type state{};
            state.count = (reduces_rows ? rows : 1) * (reduces_columns ? columns : 1);
            run_from<0>(c, state, group / (own_columns / group_width), group % (own_columns / group_width));
        }
        if constexpr (touches_memory) lanes::synchronize();
    }

private:
    using reductions = std::make_integer_sequence<int, sweeps::reductions::size>;

    template <int Sweep>
    static TENSOROPS_DEVICE void run_from(const context& c, state_type& state, int first_row, int first_column) {
        using code = sweep<sweeps, Sweep>;
        constexpr bool over_elements = sweeps::sweeps::at[Sweep].over_elements;
        if constexpr (over_elements) start_totals<Sweep>(state, reductions{});
        TENSOROPS_UNROLL
        for (int item = 0; item < (over_elements ? group_height * group_width : 1); ++item) {
            typename code::template registers<float, 1> r{};
            machine m{{},           c, state, first_row + item / group_width, first_column + item % group_width, item,
                      over_elements};
            code::template level<each_column>::template run<1>(r, m);
        }
        if constexpr (over_elements) share_totals<Sweep>(state, reductions{});
        if constexpr (Sweep + 1 < sweeps::sweeps::size) run_from<Sweep + 1>(c, state, first_row, first_column);
    }

    template <int R, int Sweep>
    static constexpr bool belongs = sweeps::reductions::at[R].phase == sweeps::sweeps::at[Sweep].phase;

    template <int Sweep, int... R>
    static TENSOROPS_DEVICE void start_totals([[maybe_unused]] state_type& state, std::integer_sequence<int, R...>) {
        ((belongs<R, Sweep> ? void(state.template total<R>(0) = reducer_of<sweeps, R, float>::identity()) : void()),
         ...);
    }
    template <int Sweep, int... R>
    static TENSOROPS_DEVICE void share_totals([[maybe_unused]] state_type& state, std::integer_sequence<int, R...>) {
        ((belongs<R, Sweep> ? share<reducer_of<sweeps, R, float>>(state.template total<R>(0)) : void()), ...);
    }

    /// Combines the totals of the lanes that have a part of one group. All get the same bits.
    template <class Reducer, class T>
    static TENSOROPS_DEVICE void share(T& total) {
        constexpr int bits = (reduces_rows ? row_bits : 0) | (reduces_columns ? column_bits : 0);
        TENSOROPS_UNROLL
        for (int mask = 1; mask <= bits; mask *= 2)
            if ((bits & mask) != 0) total = Reducer::combine(total, lanes::exchange(total, mask));
        if constexpr (bits != 0) total = lanes::broadcast(total, Scope::rank() & ~bits, Scope::size());
    }

    /// The element in the thread's row `i` and column `j`, which is `item` of its group.
    struct machine : machine_base {
        const context& c;
        state_type& state;
        int i, j, item;
        bool is_element;

        template <int Operand, int, class V>
        TENSOROPS_DEVICE void load(V* out) const {
            if constexpr (is_held<Operand>) {
                typename packs<Operand>::type x;
                __builtin_memcpy(static_cast<void*>(&x), held<Operand>(), sizeof x);
                *out = static_cast<V>(x);
            } else {
                const auto p = where();
                packs<Operand> one{};
                one.fetch(c, &p, 0);
                *out = static_cast<V>(one.get(0, 0));
            }
        }
        template <int Operand, class V>
        TENSOROPS_DEVICE void store(const V (&x)[1]) const {
            const auto element = stored_as<typename packs<Operand>::type>(x[0]);
            if constexpr (is_held<Operand>) {
                __builtin_memcpy(static_cast<void*>(held<Operand>()), &element, sizeof element);
            } else {
                // Of the lanes that have the same value, one writes it, once all have read what it replaces.
                const int copies = (rows == 1 || (reduces_rows && !is_element) ? row_bits : 0) |
                                   (columns == 1 || (reduces_columns && !is_element) ? column_bits : 0);
                if (copies != 0) lanes::synchronize();
                packs<Operand> one{};
                one.at[0].set(0, element);
                one.flush(c, where(), 0, 0, (Scope::rank() & copies) == 0);
            }
        }
        template <int Spill, int, class V>
        TENSOROPS_DEVICE void restore(V* out) const {
            *out = state.template spill<Spill>(item, 0);
        }
        template <int Spill, class V>
        TENSOROPS_DEVICE void save(const V (&x)[1]) const {
            state.template spill<Spill>(item, 0) = x[0];
        }
        template <int R, class V>
        TENSOROPS_DEVICE void accumulate(const V (&x)[1]) const {
            auto& total = state.template total<R>(0);
            total = reducer_of<sweeps, R, float>::include(total, x[0],
                                                          (reduces_rows ? row() : 0) * (reduces_columns ? columns : 1) +
                                                              (reduces_columns ? column() : 0));
        }
        template <int R>
        TENSOROPS_DEVICE auto finish(int /*copy*/) const {
            return reducer_of<sweeps, R, float>::finish(state.template total<R>(0), state.count);
        }

    private:
        template <int Operand>
        using packs = operand_packs<context, Operand, packing{}, 1, ~0U>;
        template <int Operand>
        static constexpr tile_extents extents =
            stage::operands::at[Operand].ports == 0 ? tile_extents{}
                                                    : planned::of_port(stage::operands::at[Operand].first_port);
        template <int Operand>
        static constexpr bool is_held = extents<Operand>.rows != 0;

        /// Values between stages share their room, so these are only copied as bytes.
        template <int Operand>
        TENSOROPS_DEVICE auto* held() const {
            constexpr tile_extents tile = extents<Operand>;
            return elements_of<stage, stage::operands::at[Operand].first_port>(c.b) +
                   (tile.rows == 1 ? 0 : i) * (tile.columns == 1 ? 1 : own_columns) + (tile.columns == 1 ? 0 : j);
        }

        TENSOROPS_DEVICE int row() const {
            constexpr lane_axis axis = down;
            return rows == 1 ? 0 : axis.position(Scope::rank(), i);
        }
        TENSOROPS_DEVICE int column() const {
            constexpr lane_axis axis = across;
            return columns == 1 ? 0 : axis.position(Scope::rank(), j);
        }
        TENSOROPS_DEVICE point<std::int32_t, stage::rank> where() const {
            constexpr tile_loops loops = planned::loops;
            point<std::int32_t, stage::rank> p{{}, true};
            TENSOROPS_UNROLL
            for (int k = 0; k < stage::rank; ++k)
                p.at[k] = loops.of[k] == steps_over::rows      ? row()
                          : loops.of[k] == steps_over::columns ? column()
                          : loops.of[k] == steps_over::both    ? row() * static_cast<int>(columns) + column()
                                                               : 0;
            return p;
        }
    };
};

/// Runs a checked call's stages. The compiler keeps of the workspace only the items that the thread touches.
template <class Scope, class Plan, class Call, int... Number>
TENSOROPS_DEVICE void run_tile_stages(const Call& call, fault_log faults,
                                      std::integer_sequence<int, Number...> /*stages*/) {
    constexpr int lanes = Plan::layout::rows.lanes * Plan::layout::columns.lanes;
    constexpr std::int64_t bytes = Plan::scheduled::schedule.workspace_bytes;
    // Not a compile error, since one file is compiled for the host and for targets of either size.
    if constexpr (Scope::is_block || Scope::size() != lanes) {
        report(faults, fault::wave_size);
    } else {
        alignas(8) char workspace[bytes + 1];
        (tile_runner<Scope, Plan, Number>::run(call, workspace, faults), ...);
    }
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
