// Runs one stage with the threads of a scope.
#pragma once

#include <tensorops/gpu/kernels/reduce.hpp>
#include <tensorops/gpu/ops/job.hpp>
#include <tensorops/gpu/scope/scope.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// The context of a stage inside a user's kernel, with the residence of each port.
template <class Stage, residence... Residences>
struct scoped {
    using stage = Stage;
    using residences = table<residence, Residences...>;
    template <int Port>
    static constexpr residence residence_of = residences::at[Port];
    static constexpr bool has_scalars = ((Residences == residence::scalar) || ...);
    static constexpr bool has_fragments = ((Residences == residence::fragment) || ...);
    static constexpr bool is_launched = false;

    typename Stage::binding b;

    template <int Statement>
    TENSOROPS_DEVICE plain_divider divider_for(std::int64_t divisor) const {
        return plain_divider(divisor);
    }
};

/// `Run` is that of the fragments, or 0 if there are none.
template <class Scope, class Context, int Run>
class scope_runner {
    using stage = typename Context::stage;
    static constexpr int threads = Scope::size();
    static constexpr int rank = stage::rank;
    static constexpr int kept = stage::loops.kept;
    static constexpr bool reduces = stage::loops.reduced != 0;
    static constexpr bool by_rows = reduces && !stage::loops.along_kept;
    static constexpr int along = by_rows ? rank - 1 : kept - 1;
    static constexpr dim groups = span_bounds<stage, 0, kept>;
    static constexpr dim length = span_bounds < stage, reduces ? kept : 0, rank > ;
    using index = std::conditional_t<(groups.max <= short_index_limit && length.max <= short_index_limit), std::int32_t,
                                     std::int64_t>;
    using point_type = point<index, rank>;
    /// The most lanes that are always active together.
    static constexpr int lanes = smaller(threads & -threads, wave_size);

    static constexpr bool touches_memory = [] {
        for (int port = 0; port < stage::ports::size; ++port)
            if (stage::ports::at[port].is == port_data::tag::memory &&
                Context::residences::at[port] == residence::memory)
                return true;
        return false;
    }();

    /// A single thread moves elements singly: asking for the alignment of its own array would move that to memory.
    static constexpr int width = [] {
        if (Run != 0) return Run;
        if (threads == 1 || stage::loops.has_kernel_op() || (Context::has_scalars && !by_rows)) return 1;
        int widest = whole_pack_width<stage>(along);
        // Narrower packs, sooner than idle threads.
        const std::int64_t shared = reduces && !by_rows ? groups.max : span_bounds<stage, 0, rank>.max;
        while (widest > 1 && shared / widest < threads) widest /= 2;
        return widest;
    }();

public:
    static TENSOROPS_DEVICE void run(const Context& c, [[maybe_unused]] fault_log faults) {
        if constexpr (touches_memory) synchronize();
        if constexpr (stage::rules::size != 0)
            check_rules<stage>(c.b, faults, Scope::rank(), threads,
                               std::make_integer_sequence<int, stage::rules::size>{});
        if constexpr (stage::loops.updates) {
            if (!updates_in_place<stage>(c.b)) run_packed<packing{along}>(c);
            synchronize();
            if (loop_product<stage, 0, rank>(c.b) != 0)
                update_lines<stage>(c.b, Scope::rank(), threads,
                                    std::make_integer_sequence<int, op_input_count<stage>>{});
        } else if constexpr (width == 1) {
            run_packed<packing{along}>(c);
        } else if constexpr (Run != 0 && (threads == 1 || !touches_memory)) {
            run_packed<packing{along, width, fit::singly}>(c);
        } else if (loop_extent<stage, along>(c.b) % width == 0 &&
                   packs_fit_in_memory(c, std::make_integer_sequence<int, stage::operands::size>{})) {
            run_packed<packing{along, width}>(c);
        } else {
            // Fragments fix which thread has which element.
            run_packed<(Run != 0 ? packing{along, width, fit::singly} : packing{along})>(c);
        }
        if constexpr (touches_memory) synchronize();
    }

private:
    static TENSOROPS_DEVICE void synchronize() {
        if constexpr (Scope::is_block)
            __syncthreads();
        else if constexpr (threads > 1)
            lane_group<threads>::synchronize();
    }

    template <int Operand>
    static TENSOROPS_DEVICE bool fits_in_memory([[maybe_unused]] const Context& c) {
        if constexpr (operand_packs<Context, Operand, packing{along, width}, 1, 0>::lives == residence::memory)
            return packs_fit<stage, Operand, packing{along, width}>(c.b);
        else
            return true;
    }
    template <int... Operand>
    static TENSOROPS_DEVICE bool packs_fit_in_memory(const Context& c,
                                                     std::integer_sequence<int, Operand...> /*operands*/) {
        return (fits_in_memory<Operand>(c) && ...);
    }

    template <packing P>
    static TENSOROPS_DEVICE void run_packed(const Context& c) {
        const auto extents = extents_of<stage>(c.b);
        const loop_span<0, kept, plain_divider> outer(extents.data(), P);
        if constexpr (reduces)
            run_groups<P>(c, outer, loop_span<kept, rank, plain_divider>(extents.data(), P));
        else
            run_pointwise<P>(c, outer);
    }

    /// How many packs each of so many threads takes, where the types bound that by `most`, and otherwise 0.
    static constexpr int packs_per_thread(int pack_width, int sharing, int most) {
        const std::int64_t packs = (length.max / pack_width - 1) / sharing + 1;
        return packs <= most || Run != 0 ? static_cast<int>(larger<std::int64_t>(packs, 1)) : 0;
    }

    template <packing P, class Span>
    static TENSOROPS_DEVICE void run_pointwise(const Context& c, const Span& span) {
        using sweeps = keeping<stage>;
        const point_type origin{{}, true};
        no_state state;
        if constexpr (Context::has_scalars) {
            // There is one element, and every thread wants it.
            pack_sweep<Context, sweeps, 0, P, 1> held{};
            held.fetch(c, &origin);
            held.compute(state, 0, 0, 0);
            if constexpr (touches_memory) synchronize();
            held.flush(c, origin, 0, 0, Scope::rank() == 0);
        } else {
            constexpr int unrolled = packs_per_thread(P.width, threads, threads == 1 ? 64 : P.width == 1 ? 4 : 8);
            constexpr int batch = sweep_operands<sweeps, 0>::batch(P, 16, unrolled != 0 ? smaller(unrolled, 4) : 2);
            using step = pack_sweep<Context, sweeps, 0, P, unrolled % batch == 0 ? batch : 1>;
            if constexpr (unrolled != 0) {
                TENSOROPS_UNROLL
                for (int first = 0; first < unrolled; first += step::count)
                    step::run(c, span, origin, static_cast<index>(Scope::rank() + first * threads), index{threads},
                              state, first);
            } else {
                TENSOROPS_KEEP_LOOP
                for (index item = Scope::rank(); item < span.items; item += batch * threads)
                    step::run(c, span, origin, item, index{threads}, state);
            }
        }
    }

    /// One row, or a long one, takes the whole scope. Several short ones are dealt out to runs of lanes. A column is
    /// one thread's.
    static constexpr int team_size(int pack_width) {
        if (Context::has_scalars) return threads;
        if (!by_rows) return 1;
        if (groups.max == 1 || length.min / pack_width > 8 * lanes) return threads;
        return power_of_two_for(length.max / pack_width, lanes);
    }

    template <packing P, class Outer, class Inner>
    static TENSOROPS_DEVICE void run_groups(const Context& c, const Outer& outer, const Inner& inner) {
        using layout = reduction_layout<stage>;
        constexpr int size = team_size(P.width);
        constexpr int teams = threads / size;
        // A thread's own arrays stay in registers only if every loop over them is unrolled.
        constexpr int most = threads == 1      ? 64
                             : !by_rows        ? 0
                             : layout::rereads ? layout::held_packs(P.width == 1 ? 16 : 32, P.width)
                                               : 4;
        using runner = group_runner<Context, P, packs_per_thread(by_rows ? P.width : 1, size, most)>;
        using team_type = std::conditional_t<size == 1, solo_team, row_team<smaller(size, lanes), size>>;
        team_type team{};
        if constexpr (size > 1) team = {Scope::rank() % size, size};
        const point_type origin{{}, true};
        const int own = teams == 1 ? 0 : Scope::rank() / size;
        if constexpr (threads == 1 && span_bounds<stage, 0, rank>.max <= 64) {
            TENSOROPS_UNROLL
            for (index group = 0; group < groups.max; ++group) runner::run(c, inner, outer.locate(origin, group), team);
        } else {
            for (index first = 0; first < outer.items; first += teams)
                runner::run(c, inner, outer.locate(origin, static_cast<index>(first + own)), team);
        }
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
