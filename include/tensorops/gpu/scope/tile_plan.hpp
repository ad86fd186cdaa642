// Plans a call on 2-D fragments. It may have several stages, since what passes between them is held as fragments too.
#pragma once

#include <tensorops/gpu/scope/check.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// The extents of a buffer that is in registers, or 0 for one in memory.
struct tile_extents {
    std::int64_t rows = 0, columns = 0;
};

/// What a loop of a stage steps over. One that was merged steps over `both`, row by row.
enum class steps_over : std::uint8_t { nothing, rows, columns, both };

/// How a stage's loops lie on a matrix.
struct tile_loops {
    steps_over of[max_loops]{};
    std::int64_t rows = 1, columns = 1;
    bool is_possible = true;

    constexpr bool has(steps_over part, int first, int last) const {
        bool any = false;
        for (int k = first; k < last; ++k) any = any || of[k] == part || of[k] == steps_over::both;
        return any;
    }

    /// Learns from an operand in registers, which must be read or written whole, and each element in its own place.
    constexpr void include(tile_extents tile, const dim* extents, const reference* offset, int rank) {
        std::int64_t covered = 1;
        for (int k = 0; k < rank; ++k) {
            const reference stride = offset[1 + k];
            if (!stride.is_statement && stride.value == 0) continue;
            const std::int64_t count = extents[k].is_static() && !stride.is_statement ? extents[k].min : -1;
            const steps_over found = stride.value == 1 && count == tile.columns               ? steps_over::columns
                                     : stride.value == tile.columns && count == tile.rows     ? steps_over::rows
                                     : stride.value == 1 && count == tile.rows * tile.columns ? steps_over::both
                                                                                              : steps_over::nothing;
            is_possible =
                is_possible && found != steps_over::nothing && (of[k] == steps_over::nothing || of[k] == found);
            of[k] = found;
            covered *= count;
        }
        is_possible = is_possible && covered == tile.rows * tile.columns && !offset[0].is_statement &&
                      offset[0].value == 0 && (tile.rows == 1 || rows == 1 || rows == tile.rows) &&
                      (tile.columns == 1 || columns == 1 || columns == tile.columns);
        rows = larger(rows, tile.rows);
        columns = larger(columns, tile.columns);
    }

    /// Gives an axis that no operand in registers has to the loop that is left.
    constexpr void complete(const dim* extents, int rank, lane_axis down, lane_axis across) {
        int axes = 0;
        for (int k = 0; k < rank; ++k) {
            if (of[k] == steps_over::nothing && extents[k] != dim{1}) {
                const bool takes_columns = has(steps_over::rows, 0, rank) || (k == rank - 1 && columns == 1);
                of[k] = takes_columns ? steps_over::columns : steps_over::rows;
                (takes_columns ? columns : rows) = extents[k].min;
                is_possible = is_possible && extents[k].is_static();
            }
            axes += of[k] == steps_over::both ? 2 : of[k] == steps_over::nothing ? 0 : 1;
        }
        is_possible = is_possible && axes == (rows > 1) + (columns > 1) &&
                      (rows == 1 || rows % (down.lanes * down.run) == 0) &&
                      (columns == 1 || columns % (across.lanes * across.run) == 0);
    }
};

/// Stage number `Number` of a plan.
template <class Plan, int Number>
struct tile_stage {
    using lowered = lowered_at<typename Plan::scheduled, Number>;
    using stage = typename lowered::type;

    static constexpr tile_extents of_port(int port) { return Plan::extents_of(lowered::buffer_in(port)); }

    static constexpr tile_loops loops = [] {
        tile_loops found{.is_possible = !stage::loops.updates};
        for (const view_data& whole : stage::views::all())
            found.is_possible = found.is_possible && of_port(whole.port).rows == 0;
        for (const operand_data& operand : stage::operands::all()) {
            for (int port = operand.first_port; port < operand.first_port + operand.ports; ++port) {
                if (of_port(port).rows == 0) continue;
                found.is_possible = found.is_possible && is_regular(operand);
                found.include(of_port(port), stage::dims::at, lowered::holder::value.results.items + operand.values,
                              stage::rank);
            }
        }
        found.complete(stage::dims::at, stage::rank, Plan::layout::rows, Plan::layout::columns);
        return found;
    }();
};

template <class Layout, class Program, class Outputs, class... Arguments>
struct tile_plan;

template <class Layout, class Program, class... Outputs, class... Arguments>
struct tile_plan<Layout, Program, types<Outputs...>, Arguments...> : placements<void, types<Outputs...>, Arguments...> {
    using layout = Layout;
    using scheduled = typename Program::scheduled;
    using known = placements<void, types<Outputs...>, Arguments...>;

    /// They are -1 for a buffer that should be in registers, but is no matrix of static extents.
    static constexpr tile_extents extents_of(const buffer& b) {
        if (b.is != place::workspace && known::of_buffer(b).lives == residence::memory) return {};
        const box all = scheduled::traced::graph.boxes[scheduled::traced::graph.nodes[b.node].extents];
        for (int k = 0; k < all.rank; ++k)
            if (all.at[k] <= 0 || (k < all.rank - 2 && all.at[k] != 1)) return {-1, -1};
        return {all.rank > 1 ? all.at[all.rank - 2] : 1, all.rank > 0 ? all.at[all.rank - 1] : 1};
    }

    template <class X>
    static constexpr bool agrees = std::is_void_v<layout_of<X>> ? placement_of<void, X>.lives != residence::fragment
                                                                : std::is_same_v<layout_of<X>, Layout>;

    template <int... Number>
    static constexpr message find_failure(std::integer_sequence<int, Number...> /*stages*/) {
        message m;
        if (!(agrees<std::remove_const_t<Outputs>> && ...) || !(agrees<Arguments> && ...))
            return m << "the fragments of one call must have the same layout";
        bool stays = is_constant(scheduled::schedule.workspace_bytes);
        for (const planned_read& read : scheduled::schedule.buffer_reads)
            stays = stays && (read.context != no_context || read.whole != no_whole ||
                              extents_of(scheduled::schedule.buffers[read.buffer]).rows == 0);
        if (!stays || !(tile_stage<tile_plan, Number>::loops.is_possible && ...))
            m << "the elements of a 2-D fragment cannot move between threads: the function may only work on them "
                 "element "
                 "by element, and reduce or broadcast rows and columns, all of static extents that suit the layout";
        return m;
    }
};

/// A plan is complete only after its class, so its check stands apart.
template <class Plan>
struct checked_tile_plan : Plan {
    static constexpr message failure =
        Plan::find_failure(std::make_integer_sequence<int, Plan::scheduled::stage_count>{});
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
