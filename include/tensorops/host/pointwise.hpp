// Runs a stage with no reductions: its last two loops are cut into tiles, which threads share.
#pragma once

#include <tensorops/host/threads.hpp>
#include <tensorops/host/tile.hpp>

namespace tensorops::detail {
inline namespace TENSOROPS_ABI {

/// Calls `visit(index, rows, columns)` on tiles of at most the given size that cover the stage's loops, none empty.
template <class Stage, class Visit>
TENSOROPS_INLINE void for_each_tile(const typename Stage::binding& b, int threads, bool streams, std::int64_t tile_rows,
                                    std::int64_t tile_columns, const Visit& visit) {
    constexpr int column = Stage::rank - 1;
    constexpr int row = larger(column - 1, 0);
    const std::int64_t columns = b.values[column];
    const std::int64_t rows = column == 0 ? 1 : b.values[row];
    const std::int64_t across = columns <= tile_columns ? 1 : divide_up(columns, tile_columns);
    const std::int64_t down = rows <= tile_rows ? 1 : divide_up(rows, tile_rows);
    std::int64_t count = down * across;
    for (int k = 0; k < row; ++k) count *= b.values[k];
    share_out(threads, count, [&](int /*share*/, std::int64_t first, std::int64_t last) {
        loop_index<Stage> index;
        std::int64_t outer = 0;
        if (first != 0) {
            outer = first / across / down;
            index.template unflatten<0, row>(b, outer);
            index.at[row] = first / across % down * tile_rows;
            index.at[column] = first % across * tile_columns;
        }
        for (std::int64_t i = first; i < last; ++i) {
            visit(index, column == 0 ? 1 : smaller(tile_rows, rows - index.at[row]),
                  smaller(tile_columns, columns - index.at[column]));
            if ((index.at[column] += tile_columns) < columns) continue;
            index.at[column] = 0;
            if (column == 0 || (index.at[row] += tile_rows) < rows) continue;
            index.at[row] = 0;
            index.template unflatten<0, row>(b, ++outer);
        }
        if (streams) stream_fence();
    });
}

template <class Stage>
class pointwise_nest {
    using layout = host_layout<Stage>;
    using binding = typename Stage::binding;
    static constexpr int column = layout::column;

    /// Whether the loops can be rearranged at run time: nothing depends on which is which, except through its strides.
    static constexpr bool is_flexible = [] {
        bool flexible = Stage::rank > 1 && Stage::loops.kernel < 0;
        bool any_loose = false;
        for (const operand_data& operand : Stage::operands::all()) {
            flexible = flexible && reach_of(operand, column) != reach_by::irregular;
            any_loose = any_loose || reach_of(operand, column) == reach_by::loose;
        }
        return flexible && any_loose;
    }();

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
                else if (better_column && keeps_hoisting(k, column))
                    swap_loops(k, column), k = column; // The stores are now contiguous, so this happens once.
                else if ((better_row || b.values[column - 1] == 1) && keeps_hoisting(k, column - 1))
                    swap_loops(k, column - 1);
            }
        }
    }

    static TENSOROPS_INLINE void run(int available, const binding& given) {
        binding b = given;
        const std::int64_t elements = loop_product<Stage, 0, Stage::rank>(b);
        if (elements == 0) return;
        const bool streams = should_stream<Stage>(b);
        rearrange(b);
        const std::int64_t columns = extent<column>(b);
        const bool staged = stages_operands<Stage>(b);
        const std::int64_t capacity = staged ? layout::capacity : elements_per_thread;
        auto visit = [&](const loop_index<Stage>& index, std::int64_t rows, std::int64_t width) {
            tile<layout::entries> t{rows, width, 0, streams, {}};
            tile_runner<Stage, 0>::run(b, index, t);
        };
        if constexpr (Stage::rank <= 2 && layout::staged_bytes == 0) {
            // A small call is one tile, and should cost little more than its loop.
            if (elements <= capacity) return visit({}, Stage::rank == 1 ? 1 : extent<0>(b), columns);
            if constexpr (most_elements <= elements_per_thread) return;
        }
        const std::int64_t width = smaller(columns, staged && is_transposed(b) ? std::int64_t{64} : capacity);
        const std::int64_t height = staged ? smaller<std::int64_t>(capacity / width, max_tile_rows) : capacity / width;
        for_each_tile<Stage>(b, threads_for(available, elements), streams, height, width, visit);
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

private:
    /// Work is hoisted by the loops that each operand moves along, so only loops that agree on that can trade places.
    static constexpr bool keeps_hoisting(int x, int y) { return (unlike[x] >> y & 1) == 0; }
    static constexpr auto unlike = [] {
        std::array<unsigned, Stage::rank> all{};
        for (const operand_data& operand : Stage::operands::all())
            for (int k = 0; k < Stage::rank; ++k)
                all[k] |= (operand.moves >> k & 1) != 0 ? ~operand.moves : operand.moves;
        return all;
    }();

    static constexpr std::int64_t most_elements = [] {
        std::int64_t product = 1;
        for (int k = 0; k < Stage::rank; ++k) product = saturating_multiply(product, Stage::dims::at[k].max);
        return product;
    }();

    template <int Loop>
    static TENSOROPS_INLINE std::int64_t extent(const binding& b) {
        return is_flexible ? b.values[Loop] : loop_extent<Stage, Loop>(b);
    }
};

} // namespace TENSOROPS_ABI
} // namespace tensorops::detail
