// Points a tile at its operands, staging those that are not contiguous, and runs a sweep on it.
#pragma once

#include <tensorops/host/sweep/patch_reader.hpp>
#include <tensorops/host/sweep/short_rows.hpp>
#include <tensorops/host/sweep/sweep.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Whether any operand of the element sweeps must be staged in this call, which limits the size of a tile.
template <class Stage>
TENSOROPS_INLINE bool stages_operands([[maybe_unused]] const typename Stage::binding& b) {
    constexpr int column = host_layout<Stage>::column;
    bool any = false;
    for_each_index<Stage::operands::size>([&]<int I>() __attribute__((always_inline)) {
        constexpr operand_data operand = Stage::operands::at[I];
        constexpr bool per_element = Stage::loops.reduced == 0 || operand.is != operand_data::tag::store ||
                                     operand.moves >> Stage::loops.kept != 0;
        if constexpr (reach_of(operand, column) == reach_by::irregular) any = true;
        if constexpr (reach_of(operand, column) == reach_by::loose && per_element)
            any |= b.values[operand.values + 1 + column] != 1 && b.values[column] != 1;
    });
    return any;
}

/// Runs a sweep on the tile of `t.rows` by `t.columns` at `index`. The caller has set the entries that are not
/// operands.
template <class Stage, int Number>
class tile_runner {
    using sweep_type = host_sweep<Stage, Number>;
    static constexpr int column = sweep_type::column;
    static constexpr int row = sweep_type::row;
    static constexpr int capacity = host_layout<Stage>::capacity;

    template <int Operand>
    static constexpr reach_by reach =
        sweep_type::uses(Operand) ? reach_of(Stage::operands::at[Operand], column) : reach_by::splat;

    using tile_type = typename sweep_type::tile_type;
    template <int Operand>
    static constexpr bool is_store =
        Stage::operands::at[Operand].is == operand_data::tag::store && sweep_type::uses(Operand);

    template <int Operand, reach_by Reach = reach<Operand>>
    struct staging {};
    template <int Operand>
    struct staging<Operand, reach_by::loose> {
        alignas(64) element_of<Stage::operands::at[Operand].type> elements[capacity];
    };
    template <int Operand>
    struct staging<Operand, reach_by::irregular> {
        alignas(64) element_of<Stage::operands::at[Operand].type> elements[capacity + simd_lanes];
        const char* rows[host_layout<Stage>::irregular_rows];
    };
    template <class Numbers>
    struct all_staging;
    template <int... Operand>
    struct all_staging<std::integer_sequence<int, Operand...>> : staging<Operand>... {};

    template <int Operand>
    static TENSOROPS_INLINE auto plane_of(const typename Stage::binding& b, const loop_index<Stage>& index) {
        constexpr operand_data operand = Stage::operands::at[Operand];
        const std::int64_t* strides = b.values + operand.values + 1;
        std::int64_t offset = b.values[operand.values];
        for (int k = 0; k < Stage::rank; ++k)
            if ((operand.moves >> k & 1) != 0) offset += index.at[k] * strides[k];
        return plane<element_of<operand.type>>{elements_of<Stage, operand.first_port>(b) + offset,
                                               row == no_loop ? 0 : strides[row == no_loop ? 0 : row], strides[column]};
    }

    /// Whether an operand's rows are looked up, and may be shorter than a vector.
    template <int Operand>
    static constexpr bool packs_short_rows = [] {
        constexpr operand_data operand = Stage::operands::at[Operand];
        return row != no_loop && Stage::loops.reduced == 0 && Stage::dims::at[column].min < simd_lanes &&
               operand.is == operand_data::tag::load && !has_patches<Stage>(operand) &&
               (operand.moves >> column & 1) != 0 && (operand.moves >> larger(row, 0) & 1) != 0;
    }();

    /// Each row is stored as a whole vector, and the next overwrites its spare lanes.
    template <int Operand>
    static void pack_rows(const typename Stage::binding& given, loop_index<Stage> index, std::int64_t rows, int columns,
                          staging<Operand>& held) {
        using bits = bits_of<element_of<Stage::operands::at[Operand].type>>;
        const typename Stage::binding b = given; // which the stores cannot be taken to change
        for (std::int64_t r = 0; r < rows; ++r, ++index.at[row]) {
            auto* to = held.elements + r * columns;
            const auto* from = irregular_row<Stage, Operand, column>(b, index, columns, to);
            store(reinterpret_cast<bits*>(to), load(reinterpret_cast<const bits*>(from), columns));
            held.rows[r] = reinterpret_cast<const char*>(to);
        }
    }

    /// Says whether it put the rows one after another.
    template <int Operand>
    static __attribute__((noinline)) bool locate_rows(const typename Stage::binding& b, loop_index<Stage> index,
                                                      std::int64_t rows, std::int64_t columns, staging<Operand>& held) {
        constexpr unsigned moves = Stage::operands::at[Operand].moves;
        if ((moves >> column & 1) == 0) columns = 1;
        if constexpr (has_patches<Stage>(Stage::operands::at[Operand]) && (moves >> column & 1) != 0 &&
                      (row == no_loop || (moves >> larger(row, 0) & 1) != 0)) {
            patch_reader<Stage, Operand> tile{b, index, {}, {}, held.elements};
            for (int k = 0; k < Stage::rank; ++k) {
                tile.counts.at[k] = k == column ? columns : k == row ? rows : 1;
                tile.strides.at[k] = k == column ? 1 : columns;
            }
            if (const std::int64_t runs = tile.template runs<column>();
                runs >= tuning::runs_worth_patches &&
                tile.for_each_patch(runs, [](const patch& /*where*/, auto copy) { copy.run(); })) {
                for (std::int64_t r = 0; r < rows; ++r)
                    held.rows[r] = reinterpret_cast<const char*>(held.elements + r * columns);
                return true;
            }
        }
        if constexpr (packs_short_rows<Operand>)
            if (columns < simd_lanes) return pack_rows<Operand>(b, index, rows, static_cast<int>(columns), held), true;
        const std::size_t fetched =
            smaller(static_cast<std::size_t>(columns) * sizeof held.elements[0], tuning::gathered_prefetch_bytes);
        std::uintptr_t low = UINTPTR_MAX;
        std::uintptr_t high = 0;
        for (std::int64_t r = 0; r < rows; ++r, ++index.at[larger(row, 0)]) {
            held.rows[r] = r != 0 && (moves >> larger(row, 0) & 1) == 0
                               ? held.rows[0]
                               : reinterpret_cast<const char*>(irregular_row<Stage, Operand, column>(
                                     b, index, columns, held.elements + r * columns));
            // Where rows lie too far apart to be in cache, start on their first lines before the sweep needs them.
            const auto address = reinterpret_cast<std::uintptr_t>(held.rows[r]);
            low = smaller(low, address);
            high = larger(high, address);
            if (high - low > tuning::scattered_bytes)
                for (std::size_t byte = 0; byte < fetched; byte += tuning::cache_line) prefetch_line(address + byte);
        }
        return false;
    }

    static constexpr bool only_copies =
        Stage::steps::size == 2 && Stage::operands::size == 2 && Stage::loops.reduced == 0 &&
        Stage::operands::at[0].is == operand_data::tag::load && reach<0> == reach_by::loose &&
        Stage::operands::at[0].type == Stage::operands::at[1].type && Stage::operands::at[0].type != dtype::boolean;

    template <class F>
    static TENSOROPS_INLINE void for_each_store(F f) {
        for_each_index<Stage::operands::size>([&]<int I>() __attribute__((always_inline)) {
            if constexpr (is_store<I>) f.template operator()<I>();
        });
    }

    /// Short rows that follow one another in every operand are run as one. `joins` says whether those of the irregular
    /// operands do.
    static TENSOROPS_INLINE void join_rows([[maybe_unused]] tile_type& t, [[maybe_unused]] bool joins = true) {
        if constexpr (row != no_loop && Stage::loops.reduced == 0) {
            for_each_index<Stage::operands::size>([&]<int I>() __attribute__((always_inline)) {
                constexpr operand_data operand = Stage::operands::at[I];
                if constexpr (sweep_type::uses(I) && reach<I> != reach_by::irregular)
                    joins &= t.at[I].pitch == (reach<I> == reach_by::splat ? 0 : t.columns * size_of(operand.type));
            });
            if (joins) t.columns *= std::exchange(t.rows, 1);
        }
    }

    template <int I>
    static TENSOROPS_INLINE void point_at(tile_type& t, const auto& p) {
        // The stride of a single row can be anything.
        t.at[I] = {reinterpret_cast<char*>(p.data), wrapping_multiply_add(p.row_stride, sizeof *p.data, 0)};
    }

    /// The operands that the sweep uses, or only those that it stores to.
    static constexpr auto entries_of(bool only_stores) {
        frozen_list<sized_entry, Stage::operands::size + 1> all;
        for (int i = 0; i < Stage::operands::size; ++i) {
            const operand_data operand = Stage::operands::at[i];
            if (sweep_type::uses(i) && (!only_stores || operand.is == operand_data::tag::store))
                all.items[all.size++] = {i, reach_of(operand, column) == reach_by::splat ? 0 : size_of(operand.type)};
        }
        return all;
    }

    static TENSOROPS_INLINE void run_sweep(tile_type& t) {
        static constexpr auto stores = entries_of(true);
        [[maybe_unused]] const auto erased = [&] {
            return streamed_tile{t, t.at, host_layout<Stage>::entries, stores, &sweep_type::run};
        };
        if constexpr (host_layout<Stage>::can_lengthen_rows) {
            static constexpr auto operands = entries_of(false);
            if (t.spread == 0 && gains_from_lengthening(t.rows, t.columns) && run_lengthened(erased(), operands))
                return;
        }
        if constexpr (sweep_type::can_stream)
            if (t.use.streams) return erased().run();
        sweep_type::run(t);
    }

public:
    /// For a tile that is known to need neither staging nor streaming.
    static TENSOROPS_INLINE void run_unstaged(const typename Stage::binding& b, tile_type& t) {
        for_each_index<Stage::operands::size>([&]<int I>() __attribute__((always_inline)) {
            if constexpr (sweep_type::uses(I)) point_at<I>(t, plane_of<I>(b, {}));
#ifndef __clang__
            // Knowing the size of a user's buffer, g++ would warn of the loops that are too long to run on it.
            if constexpr (reach<I> != reach_by::splat) asm("" : "+r"(t.at[I].data));
#endif
        });
        join_rows(t);
        if constexpr (host_layout<Stage>::is_static || sweep_type::is_short)
            sweep_type::run_here(t);
        else
            sweep_type::run(t);
    }

    static TENSOROPS_INLINE void run(const typename Stage::binding& b, const loop_index<Stage>& index, tile_type& t) {
        all_staging<std::make_integer_sequence<int, Stage::operands::size>> buffers;
        const std::int64_t rows = t.rows;
        const std::int64_t columns = t.columns;
        const bool prefetches = t.use.prefetches;
        bool follow_on = true;
        if constexpr (only_copies) {
            // Where the rows are written in order anyway, a buffer between would gain nothing.
            const auto to = plane_of<1>(b, index);
            const auto from = plane_of<0>(b, index);
            if (!t.use.streams && to.row_stride == columns && from.column_stride != 1)
                return copy_plane(to, {from.data, from.row_stride, from.column_stride}, rows, columns, prefetches);
        }
        for_each_index<Stage::operands::size>([&]<int I>() __attribute__((always_inline)) {
            constexpr operand_data operand = Stage::operands::at[I];
            [[maybe_unused]] staging<I>& held = buffers;
            if constexpr (reach<I> == reach_by::irregular) {
                follow_on &= locate_rows<I>(b, index, rows, columns, held);
                t.at[I] = {reinterpret_cast<char*>(held.rows), sizeof held.rows[0]};
            } else if constexpr ((sweep_type::uses(I) || sweep_type::prefetches(I)) &&
                                 operand.is != operand_data::tag::produced) {
                auto p = plane_of<I>(b, index);
                if constexpr (reach<I> == reach_by::loose) {
                    if (p.column_stride != 1 && columns != 1) {
                        const bool repeats = p.row_stride == 0 && !is_store<I>;
                        std::int64_t width = columns;
                        if constexpr (host_layout<Stage>::can_spread(I)) {
                            if (p.column_stride == 0)
                                width = smaller<std::int64_t>(width, sweep_machine<Stage, Number>::width * simd_lanes);
                            if (width != columns) t.spread |= std::uint64_t{1} << I;
                        }
                        const decltype(p) dense{held.elements, repeats ? 0 : width, 1};
                        if constexpr (is_store<I>)
                            t.use.streams = false;
                        else
                            copy_plane<element_of<operand.type>, (operand.at_most_unit >> column & 1) == 0>(
                                dense, {p.data, p.row_stride, p.column_stride}, repeats ? 1 : rows, width, prefetches);
                        if (!repeats && p.column_stride != 0) t.use.prefetches = false;
                        p = dense;
                    }
                }
                point_at<I>(t, p);
            }
        });
        join_rows(t, follow_on);

        run_sweep(t);
        for_each_store([&]<int I>() __attribute__((always_inline)) {
            if constexpr (reach<I> == reach_by::loose) {
                const auto p = plane_of<I>(b, index);
                if (p.column_stride != 1 && columns != 1)
                    copy_plane(p, {static_cast<staging<I>&>(buffers).elements, columns, 1}, rows, columns);
            }
        });
    }
};

/// Runs a stage with no reductions on a block of its last two loops, in as many tiles as staging needs.
/// `complete(tile, row, column)` is called on each before it runs.
template <class Stage, class Complete>
TENSOROPS_INLINE void run_tiles_of(const typename Stage::binding& b, const loop_index<Stage>& at, std::int64_t rows,
                                   std::int64_t columns, Complete complete) {
    using layout = host_layout<Stage>;
    const bool staged = stages_operands<Stage>(b);
    const std::int64_t width = staged ? smaller<std::int64_t>(columns, layout::capacity) : columns;
    const std::int64_t height = staged ? smaller<std::int64_t>(layout::capacity / width, tuning::max_tile_rows) : rows;
    for (std::int64_t r = 0; r < rows; r += height) {
        for (std::int64_t c = 0; c < columns; c += width) {
            loop_index<Stage> part = at;
            part.at[larger(Stage::rank - 2, 0)] += r;
            part.at[Stage::rank - 1] += c;
            tile<layout::entries> t(smaller(height, rows - r), smaller(width, columns - c));
            complete(t, r, c);
            tile_runner<Stage, 0>::run(b, part, t);
        }
    }
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
