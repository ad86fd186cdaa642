// Runs a stage with no reductions: its last two loops are cut into tiles, which threads share.
#pragma once

#include <tensorops/host/sweep/movement.hpp>
#include <tensorops/host/sweep/tile.hpp>
#include <tensorops/host/threads.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

struct tiling {
    std::int64_t rows = 1, columns = 1; // at most
    bool goes_down = false;             // the next tile is the one below, instead of the one beside
    bool streams = false;
};

/// Calls `visit(index, rows, columns)` on tiles that cover the stage's loops, none of which is empty.
template <class Stage, class Visit>
TENSOROPS_INLINE void for_each_tile(const host& executor, const typename Stage::binding& b, int threads, tiling tiles,
                                    const Visit& visit) {
    constexpr int column = Stage::rank - 1;
    constexpr int row = larger(column - 1, 0);
    const std::int64_t columns = b.values[column];
    const std::int64_t rows = column == 0 ? 1 : b.values[row];
    const std::int64_t across = divide_up(columns, tiles.columns);
    const std::int64_t down = divide_up(rows, tiles.rows);
    const std::int64_t fast_count = tiles.goes_down ? down : across;
    const std::int64_t slow_count = tiles.goes_down ? across : down;
    std::int64_t count = down * across;
    for (int k = 0; k < row; ++k) count *= b.values[k];
    share_out(executor, threads, count, [&](int /*share*/, std::int64_t first, std::int64_t last) {
        loop_index<Stage> index;
        std::int64_t fast = first % fast_count;
        std::int64_t slow = first / fast_count % slow_count;
        std::int64_t outer = first / fast_count / slow_count;
        index.template unflatten<0, row>(b, outer);
        for (std::int64_t i = first; i < last; ++i) {
            index.at[row] = (tiles.goes_down ? fast : slow) * tiles.rows;
            index.at[column] = (tiles.goes_down ? slow : fast) * tiles.columns;
            visit(index, column == 0 ? 1 : smaller(tiles.rows, rows - index.at[row]),
                  smaller(tiles.columns, columns - index.at[column]));
            if (++fast < fast_count) continue;
            fast = 0;
            if (++slow < slow_count) continue;
            slow = 0;
            index.template unflatten<0, row>(b, ++outer);
        }
        if (tiles.streams) stream_fence();
    });
}

template <class Stage>
class pointwise_nest {
    using layout = host_layout<Stage>;
    using binding = typename Stage::binding;
    static constexpr int column = layout::column;

    static constexpr bool has(reach_by reach) {
        for (const operand_data& operand : Stage::operands::all())
            if (reach_of(operand, column) == reach) return true;
        return false;
    }

    /// Whether the loops can be rearranged at run time: nothing depends on which is which, except through its strides.
    static constexpr bool is_flexible = Stage::rank > 1 && !Stage::loops.has_kernel_op() && !has(reach_by::irregular) &&
                                        (has(reach_by::loose) || Stage::rank > 2);

    template <class F>
    static TENSOROPS_INLINE void for_each_strides(binding& b, F f) {
        for_each_index<Stage::operands::size>([&]<int I>() __attribute__((always_inline)) {
            constexpr operand_data operand = Stage::operands::at[I];
            f(b.values + operand.values + 1, operand);
        });
    }

public:
    /// With strides that only the call knows, merges loops that run on, and brings the contiguous ones innermost.
    static TENSOROPS_INLINE void rearrange([[maybe_unused]] binding& b) {
        if constexpr (is_flexible) {
            auto swap_loops = [&](int x, int y) {
                std::swap(b.values[x], b.values[y]);
                for_each_strides(
                    b, [&](std::int64_t* strides, const operand_data&) { std::swap(strides[x], strides[y]); });
            };
            for (int k = column - 1; k >= 0; --k) {
                bool merges = true;
                bool better_column = b.values[k] > 1;
                bool better_row = false;
                for_each_strides(b, [&](const std::int64_t* strides, const operand_data& operand) {
                    const reach_by reach = reach_of(operand, column);
                    merges = merges && strides[k] == strides[column] * b.values[column];
                    better_column = better_column && (reach == reach_by::splat || reach == reach_by::direct
                                                          ? strides[k] == strides[column]
                                                          : operand.is != operand_data::tag::store ||
                                                                (strides[k] == 1 && strides[column] != 1));
                    better_row = better_row || (strides[k] == 1 && strides[column] != 1 && b.values[k] > 1);
                });
                if (merges)
                    b.values[column] *= std::exchange(b.values[k], 1);
                else if (better_column && keeps_hoisting(k, column)) {
                    swap_loops(k, column);
                    k = column;
                } // The stores are now contiguous, so this happens once.
                else if ((better_row || b.values[column - 1] == 1) && keeps_hoisting(k, column - 1))
                    swap_loops(k, column - 1);
            }
        }
    }

    static TENSOROPS_INLINE void run([[maybe_unused]] const host& executor, const binding& b) {
        const std::int64_t elements = loop_product<Stage, 0, Stage::rank>(b);
        if (elements == 0) return;
        // A small call is one tile, and should cost little more than its loop.
        if constexpr (Stage::rank <= 2 && !has(reach_by::irregular) &&
                      (!layout::is_static || layout::most_elements <= tuning::elements_per_thread)) {
            // Leaving this path has a cost of its own, so it takes twice the rows to pay.
            const bool lengthens = layout::can_lengthen_rows &&
                                   gains_from_lengthening(loop_extent<Stage, 0>(b) / 2, loop_extent<Stage, column>(b));
            if (elements <= tuning::elements_per_thread && !lengthens && !stages_operands<Stage>(b)) {
                tile<layout::entries> t(Stage::rank == 1 ? 1 : loop_extent<Stage, 0>(b), loop_extent<Stage, column>(b));
                return tile_runner<Stage, 0>::run_unstaged(b, t);
            }
        }
        if constexpr (Stage::rank > 2 || has(reach_by::irregular) || has(reach_by::loose) ||
                      layout::can_lengthen_rows || layout::most_elements > tuning::elements_per_thread)
            run_tiles(executor, copy_of(b), elements);
    }

private:
    /// One member at a time, or g++ would put the original in memory for small calls too.
    static TENSOROPS_INLINE binding copy_of(const binding& b) {
        binding copy;
        for_each_index<Stage::loops.values>([&]<int I>()
                                                __attribute__((always_inline)) { copy.values[I] = b.values[I]; });
        for_each_index<Stage::ports::size>(
            [&]<int I>() __attribute__((always_inline)) { copy.ports[I].pointer = b.ports[I].pointer; });
        return copy;
    }

    static __attribute__((noinline)) void run_tiles(const host executor, binding&& b, std::int64_t elements) {
        rearrange(b);
        if constexpr (only_moves<Stage>())
            if (move_patches<Stage>(executor, b, elements)) return;
        const traffic use = layout::traffic_of(executor, elements);
        const std::int64_t columns = b.values[column];
        const bool staged = stages_operands<Stage>(b);
        const std::int64_t capacity = staged ? layout::capacity : tuning::elements_per_thread;
        tiling tiles{
            .columns = smaller(columns, capacity), .goes_down = staged && is_transposed(b), .streams = use.streams};
        if (tiles.goes_down && columns > tuning::whole_transposed_rows(capacity, use.streams && columns % 16 != 0))
            tiles.columns = smaller(tuning::transposed_columns(b.values[larger(column - 1, 0)], columns, use.streams),
                                    tiles.columns);
        tiles.rows = has(reach_by::irregular) ? smaller<std::int64_t>(capacity / tiles.columns, layout::irregular_rows)
                                              : capacity / tiles.columns;
        if (tiles.rows > 8) tiles.rows -= tiles.rows % (tiles.rows < 16 ? 8 : 16);
        for_each_tile<Stage>(executor, b, threads_for(executor.threads, layout::work_of(elements, staged)), tiles,
                             [&](const loop_index<Stage>& index, std::int64_t rows, std::int64_t width) {
                                 tile<layout::entries> t(rows, width, use);
                                 tile_runner<Stage, 0>::run(b, index, t);
                             });
    }

    /// Whether some operand is contiguous down the rows of a tile instead of along them.
    static TENSOROPS_INLINE bool is_transposed([[maybe_unused]] binding b) {
        bool any = false;
        if constexpr (column > 0)
            for_each_strides(b, [&](const std::int64_t* strides, const operand_data&) {
                any = any || (strides[column - 1] == 1 && strides[column] != 1 && strides[column] != 0 &&
                              b.values[column - 1] >= simd_lanes);
            });
        return any;
    }

    /// Work is hoisted by the loops that each operand moves along, so only loops that agree on that can trade places.
    static constexpr bool keeps_hoisting(int x, int y) { return (unlike[x] >> y & 1) == 0; }
    static constexpr auto unlike = [] {
        std::array<unsigned, Stage::rank> all{};
        for (const operand_data& operand : Stage::operands::all())
            for (int k = 0; k < Stage::rank; ++k)
                all[k] |= (operand.moves >> k & 1) != 0 ? ~operand.moves : operand.moves;
        return all;
    }();
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
