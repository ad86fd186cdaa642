// The kernel for a stage with reductions, and how a call is shared out among its threads and blocks.
#pragma once

#include <tensorops/gpu/kernels/group.hpp>
#include <tensorops/gpu/kernels/launch.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// The smallest power of two that is at least `n`, but at most `limit`.
constexpr int power_of_two_for(std::int64_t n, int limit) {
    int power = 1;
    while (power < n && power < limit) power *= 2;
    return power;
}

/// How many threads share a row of `items` packs, if each should take no more than `per_thread`. Up to 32 it is a power
/// of two, and above that whole waves of either size.
constexpr int row_team_size(std::int64_t rows, std::int64_t items, int width, int per_thread, int most) {
    // Neighbouring threads should cover a cache line, and a few rows should still keep the device busy.
    const std::int64_t coalescing = smaller<std::int64_t>(items, width == 1 ? 32 : 8);
    const std::int64_t filling = smaller(filling_threads / 2 / rows, items / 2);
    const std::int64_t wanted = larger(divide_up<std::int64_t>(items, per_thread), larger(coalescing, filling));
    if (wanted <= 32) return power_of_two_for(wanted, 32);
    return static_cast<int>(divide_up<std::int64_t>(smaller<std::int64_t>(wanted, most), 64) * 64);
}

/// How many threads of a block share a column of `items`. The others lie side by side, 16 or more if there are enough.
constexpr int column_team_size(std::int64_t columns, std::int64_t items) {
    const int deepest = block_threads / power_of_two_for(columns, 16);
    return power_of_two_for(smaller(divide_up<std::int64_t>(items, 4), 2 * filling_threads / columns), deepest);
}

/// Whether a stage has the column sums of a backward pass, whose launches are kept few.
template <class Ops>
inline constexpr bool sums_gradients = false;
template <class... Bound>
inline constexpr bool sums_gradients<types<Bound...>> = (info_of<typename Bound::type>.stays_apart || ...);

/// A team that takes a column in one launch, by leaving as few as two packs side by side. It is 0 where that would
/// leave a long column to too few blocks.
constexpr int undivided_team_size(std::int64_t columns, std::int64_t items) {
    constexpr int blocks = 128;
    if (columns < 2 * blocks && items > 32 * block_threads / 2) return 0;
    return power_of_two_for(divide_up<std::int64_t>(items, 4),
                            block_threads / larger(power_of_two_for(columns / blocks, 16), 2));
}

/// Each team takes one group, or one part of it. With `Held` above 0, the threads keep their packs in registers.
template <class Stage, packing P, class Index, int Held>
struct reduction_body {
    using layout = reduction_layout<Stage>;
    using runner = group_runner<launched<Stage>, P, Held>;
    // Long rows that are read again get large blocks, so that few are in flight and they stay in the cache. The bound
    // also caps a thread's registers: at 768, three blocks of held rows fit on a multiprocessor.
    static constexpr bool has_long_rows = layout::length.max / P.width > block_threads*(Held > 0 ? Held : 16);
    static constexpr int most_threads = layout::rereads && has_long_rows ? 1024 : Held > 0 ? 768 : block_threads;
    static constexpr bool divides = Held == 0 && layout::length.max > 1024;

    loop_span<0, layout::kept, divider> groups;
    loop_span<layout::kept, Stage::rank, divider> items;
    int team = 1, threads = block_threads;
    int teams_bits = 0; // a block has 2 to this power teams
    divider parts;
    divider parts_launched;
    int last_sweep = 0;
    char* partial = nullptr;

    explicit reduction_body(const typename Stage::binding& b) : groups(b.values, P), items(b.values, P) {
        if constexpr (layout::by_rows) {
            team = row_team_size(groups.items, items.items, P.width, Held > 0 ? Held : 16, most_threads);
            if (team > 32) threads = team;
        } else {
            team = column_team_size(groups.items, items.items);
        }
        const int whole = !layout::by_rows && sums_gradients<typename Stage::ops>
                              ? undivided_team_size(groups.items, items.items)
                              : 0;
        if (whole != 0) team = whole;
        teams_bits = std::countr_zero(static_cast<unsigned>(threads / team));
        if constexpr (divides) {
            // Another launch costs a few microseconds, so each thread must be saved a fair number of loads.
            const std::int64_t per_thread = items.items / team;
            const std::int64_t wanted = smaller(2 * filling_threads / (blocks() * threads), per_thread / 8);
            if (per_thread >= 32 && wanted >= 3 && whole == 0) parts = divider(wanted);
        }
    }
    std::int64_t blocks() const { return divide_up<std::int64_t>(groups.items, threads / team); }
    std::int64_t scratch_bytes() const {
        return parts.divisor == 1 ? 0 : runner::partial_bytes * groups.items * parts.divisor;
    }

    TENSOROPS_DEVICE void run(const launched<Stage>& c, std::int64_t block) const {
        if constexpr (layout::by_rows) {
            const auto thread = static_cast<int>(threadIdx.x);
            const int number = thread >> (8 - teams_bits);
            static_assert(block_threads == 1 << 8);
            run(c, static_cast<Index>(block), teams_bits == 0 ? 0 : number,
                row_team<wave_size, most_threads>{teams_bits == 0 ? thread : thread & (team - 1), team});
        } else {
            const column_team members(teams_bits);
            run(c, static_cast<Index>(block), members.column, members);
        }
    }

private:
    template <class Team>
    TENSOROPS_DEVICE void run(const launched<Stage>& c, Index block, int number, const Team& members) const {
        const Index whole = divides ? parts_launched.quotient(block) : block;
        const auto group = static_cast<Index>((whole << teams_bits) + number);
        const auto at = groups.locate(point<Index, Stage::rank>{{}, true}, group);
        if constexpr (divides)
            runner::run(c, items, at, members,
                        divided{.part = static_cast<int>(block - whole * static_cast<Index>(parts_launched.divisor)),
                                .parts = static_cast<int>(parts.divisor),
                                .last_sweep = last_sweep,
                                .group = group,
                                .groups = groups.items,
                                .partial = partial});
        else
            runner::run(c, items, at, members);
    }
};

/// None of the stage's kept loops is empty.
template <class Stage>
class reduction_launcher {
    using layout = reduction_layout<Stage>;
    using binding = typename Stage::binding;
    static constexpr packing fitted = layout::by_rows ? fitted_packs<Stage>(fitted_width<Stage>())
                                                      : packing{layout::along, whole_pack_width<Stage>(layout::along)};
    static constexpr packing general = layout::by_rows ? skewed_packs<Stage>() : packing{layout::along};

    /// The packs that a thread holds. With 32 registers of values, 1024 threads fit on one multiprocessor. Packs that
    /// are checked or single need some of those for their addresses.
    template <packing P>
    static constexpr int held = [] {
        if constexpr (layout::rereads)
            return static_cast<int>(
                smaller<std::int64_t>(layout::held_packs(P.width == 1 || P.are == fit::skewed ? 16 : 32, P.width),
                                      (P.packs_in(layout::length.max) - 1) / 8 + 1));
        else
            return 0;
    }();
    template <packing P>
    static constexpr std::int64_t most_held = std::int64_t{1024} * held<P>;
    template <packing P>
    static constexpr bool may_hold = held<P> > 0 && layout::length.min / P.width <= most_held<P>;

    template <packing P>
    static std::int64_t packs_in_group(const binding& b) {
        std::int64_t packs = 1;
        for (int k = layout::kept; k < Stage::rank; ++k)
            packs = saturating_multiply(packs, k == P.along ? P.packs_in(b.values[k]) : b.values[k]);
        return packs;
    }

    /// Calls `f` with the body that suits the call.
    template <class F>
    static auto with_body(const binding& b, F f) {
        [[maybe_unused]] const bool is_short =
            strides_are_short<Stage>(b) && loop_product<Stage, 0, layout::kept>(b) <= short_index_limit;
        if constexpr (fitted.width > 1) {
            const std::int64_t packs = packs_in_group<fitted>(b);
            const bool fits = is_short && packs <= short_index_limit && suits_packs<Stage, fitted>(b);
            if constexpr (may_hold<fitted>)
                if (fits && packs <= most_held<fitted>)
                    return f(reduction_body<Stage, fitted, std::int32_t, held<fitted>>(b));
            if constexpr (!may_hold<fitted> || layout::length.max / fitted.width > most_held<fitted>)
                if (fits) return f(reduction_body<Stage, fitted, std::int32_t, 0>(b));
        }
        // Only lengths that may be odd get this one. Unaligned rows of other lengths are too rare to compile it for.
        if constexpr (fitted.width == 1 || !Stage::dims::at[layout::along].is_static())
            if constexpr (may_hold<general>)
                if (is_short && packs_in_group<general>(b) <= most_held<general>)
                    return f(reduction_body<Stage, general, std::int32_t, held<general>>(b));
        return f(reduction_body<Stage, general, std::int64_t, 0>(b));
    }

    template <packing P, class Index, int Held>
    static void launch(const dispatch<Stage>& to, const binding& b, reduction_body<Stage, P, Index, Held> body) {
        const char* name = !layout::by_rows ? "column reduction"
                           : Held > 0       ? "row reduction in registers"
                                            : "row reduction";
        if (body.parts.divisor == 1) return to.launch(name, P, b, body, body.blocks(), body.threads);
        using sweeps = typename recomputing<Stage>::sweeps;
        body.partial = static_cast<char*>(to.scratch);
        for (body.last_sweep = 0; body.last_sweep < sweeps::size; ++body.last_sweep) {
            const bool over_elements = sweeps::all()[body.last_sweep].over_elements;
            if (!over_elements && body.last_sweep + 1 < sweeps::size) continue;
            body.parts_launched = over_elements ? body.parts : divider();
            to.launch(name, P, b, body, body.blocks() * body.parts_launched.divisor, body.threads);
        }
    }

public:
    static std::int64_t scratch_bytes(const binding& b) {
        return with_body(b, [](const auto& body) { return body.scratch_bytes(); });
    }
    static void launch(const dispatch<Stage>& to, const binding& b) {
        with_body(b, [&](const auto& body) { launch(to, b, body); });
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
