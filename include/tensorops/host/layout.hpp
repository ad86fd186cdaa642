// How the host lays a stage's loops onto tiles, and how each sweep reaches each operand.
//
// A sweep runs over a tile of rows and columns, with SIMD along the columns. It only ever sees contiguous rows: an
// operand that is strided or irregular is staged through a buffer in L1. So one loop body serves every layout.
#pragma once

#include <tensorops/execute/instructions.hpp>
#include <tensorops/execute/stage_access.hpp>

namespace tensorops::detail {
inline namespace TENSOROPS_ABI {

enum class reach_by : std::uint8_t {
    splat,     // one element per row
    direct,    // contiguous
    loose,     // contiguous or not, depending on the call
    irregular, // located row by row
};

constexpr reach_by reach_of(const operand_data& operand, int column) {
    if (operand.is == operand_data::tag::number || operand.lines != 0 || operand.choice.value != 0)
        return reach_by::irregular;
    if ((operand.unit >> column & 1) != 0) return reach_by::direct;
    return (operand.moves >> column & 1) == 0 && operand.is == operand_data::tag::load ? reach_by::splat
                                                                                       : reach_by::loose;
}

/// The most rows in a tile that has an irregular operand, or whose rows are reduced.
inline constexpr int max_tile_rows = 128;

template <class Stage>
struct host_layout {
    static constexpr loop_data loops = Stage::loops;
    static constexpr bool reduces_rows = loops.reduced != 0 && !loops.along_kept;
    static constexpr bool reduces_columns = loops.reduced != 0 && loops.along_kept;
    /// The loops of an element sweep. `row` is -1 where there is none.
    static constexpr int column = reduces_rows ? Stage::rank - 1 : loops.kept - 1;
    static constexpr int row = reduces_rows ? loops.kept - 1 : reduces_columns ? Stage::rank - 1 : loops.kept - 2;

    // Two loads, as in a sum of two tensors, are worth keeping. One load and one op are not.
    using swept = detail::swept<Stage, sweep_policy{3, column, row}>;

    static constexpr int staged_bytes = [] {
        int bytes = 0;
        for (const operand_data& operand : Stage::operands::all())
            if (reach_of(operand, column) >= reach_by::loose ||
                reach_of(operand, loops.kept - 1) == reach_by::irregular || operand.is == operand_data::tag::produced)
                bytes += size_of(operand.type);
        return bytes;
    }();
    /// The most elements in a tile that stages anything.
    static constexpr int capacity = staged_bytes <= 12 ? 4096 : larger(4096 * 12 / staged_bytes / 128 * 128, 128);

    /// Sweeps address the operands, then the cells, then the reductions' totals.
    static constexpr int first_cell = Stage::operands::size;
    static constexpr int first_total = first_cell + swept::cells::size;
    static constexpr int entries = first_total + swept::reductions::size;
};

/// A pointer to a tile's first row and the bytes between rows; for an irregular operand, to a table of row pointers.
struct tile_entry {
    char* data;
    std::int64_t pitch;
};

template <int Entries>
struct tile {
    std::int64_t rows, columns;
    std::int64_t first_index; // of the tile among the elements that are reduced; when finishing, their count
    bool streams;             // the data is too large for the caches
    tile_entry at[Entries];
};

} // namespace TENSOROPS_ABI
} // namespace tensorops::detail
