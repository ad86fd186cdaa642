// How the host lays a stage's loops onto tiles, and how each sweep reaches each operand.
//
// A sweep runs over a tile of rows and columns, with SIMD along the columns. It only ever sees contiguous rows: an
// operand that is strided or irregular is staged through a buffer in L1. So one loop body serves every layout.
#pragma once

#include <tensorops/execute/instructions.hpp>
#include <tensorops/execute/stage_access.hpp>
#include <tensorops/host/sweep/copy.hpp>
#include <tensorops/host/tuning.hpp>
#include <tensorops/op/argmax.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

enum class reach_by : std::uint8_t {
    splat,     // one element per row
    direct,    // contiguous
    loose,     // contiguous or not, depending on the call
    irregular, // located row by row
};

constexpr reach_by reach_of(const operand_data& operand, int column) {
    if (operand.is == operand_data::tag::number || operand.statements != 0 || operand.choice.value != 0)
        return reach_by::irregular;
    if ((operand.unit >> column & 1) != 0) return reach_by::direct;
    return (operand.moves >> column & 1) == 0 && operand.is == operand_data::tag::load ? reach_by::splat
                                                                                       : reach_by::loose;
}

/// How a call treats the caches.
struct traffic {
    bool prefetches = false;
    bool streams = false;
};

template <class Stage>
struct host_layout {
    static constexpr loop_data loops = Stage::loops;
    static constexpr bool reduces_rows = loops.reduced != 0 && !loops.along_kept;
    static constexpr bool reduces_columns = loops.reduced != 0 && loops.along_kept;
    /// The loops of an element sweep. `row` is `no_loop` where there is none.
    static constexpr int column = reduces_rows ? Stage::rank - 1 : loops.kept - 1;
    static constexpr int row = reduces_rows ? loops.kept - 1 : reduces_columns ? Stage::rank - 1 : loops.kept - 2;

    using swept =
        detail::swept<Stage, sweep_policy{.keep_above = tuning::recomputed_cost, .column = column, .row = row}>;

    static constexpr int element_sweeps = [] {
        int count = 0;
        for (const sweep_data& s : swept::sweeps::all()) count += s.over_elements ? 1 : 0;
        return count;
    }();
    static constexpr bool rereads = element_sweeps > 1;

    static constexpr bool has_short_rows = 4 * simd_lanes > Stage::dims::at[column].min;

    static constexpr bool is_costly = [] {
        bool any = false;
        for (const step_data& step : Stage::steps::all())
            any = any || (step.does == action::apply && !step.cheap && (step.moves >> column & 1) != 0);
        return any;
    }();

    /// Whether the stage reads its elements once, for one reduction, and that is one of `Ops`.
    template <class... Ops>
    static constexpr bool only_reduces_by() {
        if constexpr (element_sweeps == 1 && swept::reductions::size == 1)
            return (std::is_same_v<typename type_at<swept::reductions::at[0].op, typename Stage::ops>::type, Ops> ||
                    ...);
        else
            return false;
    }

    /// The type of the terms, if the stage only sums bytes that it widens for the purpose. Otherwise f32.
    static constexpr dtype narrow_term = [] {
        if constexpr (only_reduces_by<op::reduce_sum, op::reduce_mean>()) {
            for (const step_data& step : Stage::steps::all()) {
                if (step.does != action::reduce || !is_integer(step.type) || size_of(step.type) <= 2) continue;
                const step_data wide = Stage::steps::at[Stage::inputs::at[step.first_input]];
                if (wide.does == action::cast) return Stage::steps::at[Stage::inputs::at[wide.first_input]].type;
            }
        }
        return dtype::f32;
    }();

    /// Whether all the work on elements is on integers of 8 or 16 bits: see narrow_sweep.hpp.
    static constexpr bool is_narrow = [] {
        constexpr auto narrow = [](dtype type) { return !is_floating(type) && size_of(type) <= 2; };
        if (!narrow(Stage::operands::at[0].type) || loops.has_kernel_op() || loops.is_program ||
            Stage::dims::at[column].max < 16 * simd_lanes)
            return false;
        if (loops.reduced != 0 && !only_reduces_by<op::reduce_sum, op::reduce_mean, op::reduce_max, op::reduce_min,
                                                   op::reduce_any, op::reduce_all>())
            return false;
        int wide = 0;
        for (const step_data& step : Stage::steps::all()) {
            if (step.phase != 0 || step.does == action::constant) continue;
            const bool stores_wide = step.does == action::store && !narrow(Stage::operands::at[step.with].type);
            wide += stores_wide || (step.does == action::apply && !step.cheap) ? 2 : narrow(step.type) ? 0 : 1;
        }
        return wide == (size_of(narrow_term) == 1 ? 1 : 0);
    }();

    /// Whether it only finds where the rows of one input have their extremes: see extremes.hpp.
    static constexpr bool finds_extreme = [] {
        const dtype type = Stage::operands::at[0].type;
        return reduces_rows && only_reduces_by<op::argmax, op::argmin>() && Stage::steps::at[0].does == action::load &&
               Stage::steps::at[1].does == action::reduce && type == computed_as(type) && type != dtype::boolean &&
               (Stage::operands::at[0].moves >> column & 1) != 0;
    }();

    /// The work on one element, in eighths of what `threads_for` counts as one.
    static constexpr std::int64_t effort = [] {
        std::int64_t count = 0;
        for (const sweep_data& s : swept::sweeps::all()) count += s.over_elements ? s.instructions : 0;
        return count + (is_costly ? 8 : 0);
    }();
    static constexpr std::int64_t work_of(std::int64_t elements, bool staged) {
        return saturating_multiply(elements, effort + (staged ? 4 : 0)) / 8;
    }

    /// Whether rows may be short, and share an operand that keeps them from being run as one.
    static constexpr bool can_lengthen_rows = [] {
        bool shares = false;
        for (const operand_data& operand : Stage::operands::all()) {
            if (reach_of(operand, column) == reach_by::irregular) return false;
            shares = shares || (row != no_loop && (operand.moves >> column & 1) != 0 &&
                                (operand.moves >> larger(row, 0) & 1) == 0);
        }
        return shares && has_short_rows && loops.reduced == 0 && !loops.has_kernel_op();
    }();

    /// Whether an operand that the call broadcasts along the columns is staged for just one step of a sweep, which then
    /// stays there. That costs a register, which an input program can spare.
    static constexpr bool can_spread(int operand) {
        return loops.is_program && operand < smaller(Stage::operands::size, 64) &&
               reach_of(Stage::operands::at[operand], column) == reach_by::loose &&
               Stage::operands::at[operand].is == operand_data::tag::load;
    }

    /// An input that is as large as the tiles, and read along their rows.
    static constexpr bool is_bulk(const operand_data& operand) {
        const reach_by reach = reach_of(operand, column);
        return operand.is == operand_data::tag::load && (reach == reach_by::direct || reach == reach_by::loose) &&
               (row == no_loop || (operand.moves >> larger(row, 0) & 1) != 0 ||
                Stage::dims::at[larger(row, 0)].max == 1);
    }
    static constexpr bool is_bulk_store(const operand_data& operand) {
        return operand.is == operand_data::tag::store && (loops.reduced == 0 || operand.moves >> loops.kept != 0);
    }
    /// The bytes that are read and written for each element of the loops.
    static constexpr std::int64_t element_bytes = [] {
        std::int64_t bytes = 0;
        for (const operand_data& operand : Stage::operands::all())
            if (is_bulk(operand) || is_bulk_store(operand)) bytes += size_of(operand.type);
        return larger<std::int64_t>(bytes, 1);
    }();
    static constexpr std::int64_t most_elements = [] {
        std::int64_t product = 1;
        for (int k = 0; k < Stage::rank; ++k) product = saturating_multiply(product, Stage::dims::at[k].max);
        return product;
    }();

    static constexpr bool is_static = [] {
        bool all = true;
        for (int k = 0; k < Stage::rank; ++k) all = all && Stage::dims::at[k].is_static();
        return all;
    }();

    static constexpr bool exceeds(std::int64_t elements, std::int64_t bytes) {
        return elements > bytes / element_bytes;
    }
    static constexpr std::int64_t reference_prefetch_bytes = tuning::prefetch_bytes(tuning::reference.l2);
    static constexpr bool can_prefetch = exceeds(most_elements, reference_prefetch_bytes);
    static constexpr bool can_stream =
        !loops.is_program && exceeds(most_elements, tuning::stream_bytes(tuning::reference.l3));

    static traffic traffic_of(const host& executor, std::int64_t elements) {
        // A column reduction orders its sums by whether it reads from memory, so that must not vary.
        return {.prefetches =
                    can_prefetch && exceeds(elements, reduces_columns ? reference_prefetch_bytes
                                                                      : tuning::prefetch_bytes(tuning::l2(executor))),
                .streams = can_stream && exceeds(elements, tuning::stream_bytes(tuning::l3(executor)))};
    }

    static constexpr int staged_bytes = [] {
        int bytes = 0;
        for (const operand_data& operand : Stage::operands::all())
            if (reach_of(operand, column) >= reach_by::loose ||
                reach_of(operand, loops.kept - 1) == reach_by::irregular)
                bytes += size_of(operand.type);
        return bytes;
    }();
    /// The most elements in a tile that stages anything.
    static constexpr int capacity =
        smaller(tuning::staged_elements, larger(tuning::staging_bytes / larger(staged_bytes, 1) / 128 * 128, 128));

    /// The most rows in a tile that has an irregular operand.
    static constexpr int irregular_rows =
        loops.reduced == 0 && has_short_rows
            ? larger(smaller(capacity / 4, tuning::max_patched_rows), tuning::max_tile_rows)
            : tuning::max_tile_rows;

    /// Sweeps address the operands, then the spills, then the reductions' totals.
    static constexpr int first_spill = Stage::operands::size;
    static constexpr int first_total = first_spill + swept::spills::size;
    static constexpr int entries = first_total + swept::reductions::size;
};

/// A pointer to a tile's first row and the bytes between rows; for an irregular operand, to a table of row pointers.
struct tile_entry {
    char* data;
    std::int64_t pitch;
};

/// What a tile is, besides its entries.
struct tile_frame {
    std::int64_t rows, columns;
    std::int64_t first_index;       // of the tile among the elements that are reduced; when finishing, their count
    traffic use;                    // a sweep may stream only whole cache lines
    std::int64_t block_rows = rows; // from a row to the same row of the next tile
    std::int64_t first_column = 0;  // where a sweep that can stream starts each row
    std::uint64_t spread = 0;       // operands, as bits, whose rows are one step's worth of the same element
};

template <int Entries>
struct tile : tile_frame {
    tile_entry at[Entries];

    TENSOROPS_INLINE tile(std::int64_t height, std::int64_t width, traffic with = {}, std::int64_t index = 0)
        : tile_frame{height, width, index, with} {
        // One at a time, or g++ calls memset.
        for_each_index<Entries>([&]<int I>() __attribute__((always_inline)) {
            at[I].data = nullptr;
            at[I].pitch = 0;
        });
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
