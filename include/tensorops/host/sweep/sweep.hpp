// The SIMD loops that run one sweep over one tile.
#pragma once

#include <tensorops/host/sweep/extremes.hpp>
#include <tensorops/host/sweep/narrow_sweep.hpp>
#include <tensorops/host/sweep/row_lanes.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Reduces each of `simd_lanes` accumulators across its lanes, into lane r of one for accumulator r.
template <class Reducer, int D = 1>
TENSOROPS_INLINE typename Reducer::accumulator fold_lanes(typename Reducer::accumulator* rows) {
    if constexpr (D == simd_lanes) {
        return rows[0];
    } else {
#pragma GCC unroll 8
        for (int i = 0; i < simd_lanes; i += 2 * D) {
            exchange<D>(rows[i], rows[i + D]);
            rows[i] = Reducer::combine(rows[i], rows[i + D]);
        }
        return fold_lanes<Reducer, 2 * D>(rows);
    }
}

/// Folds one accumulator per row into one lane per row, in place.
template <class Reducer>
TENSOROPS_INLINE void fold_rows(typename Reducer::accumulator* all, std::int64_t rows) {
    for (std::int64_t first = 0; first < rows; first += simd_lanes) {
        typename Reducer::accumulator each[simd_lanes];
        if (first + simd_lanes <= rows) {
#pragma GCC unroll 16
            for (int i = 0; i < simd_lanes; ++i) each[i] = all[first + i];
        } else {
#pragma GCC unroll 16
            for (int i = 0; i < simd_lanes; ++i) each[i] = all[smaller(first + i, rows - 1)];
        }
        all[first / simd_lanes] = fold_lanes<Reducer>(each);
    }
}

/// Sweep number `Number` of a stage.
template <class Stage, int Number>
class host_sweep : public sweep_machine<Stage, Number> {
    using base = sweep_machine<Stage, Number>;
    using layout = host_layout<Stage>;
    using code = typename base::code;
    using cursor = typename base::cursor;
    using base::accumulates, base::folds, base::is_huge, base::width;
    template <int R>
    using reducer_at = typename base::template reducer_at<R>;
    using registers = typename code::template registers<simd<float>, width>;

    template <loop_level Level, int Width, bool Partial>
    static TENSOROPS_INLINE void step(registers& r, cursor& at) {
        if constexpr (Level == each_column && !Partial)
            if (at.t.use.prefetches) base::template prefetch<Width>(at);
        typename base::template machine<Partial> m{{}, at};
        code::template level<Level>::template run<Width>(r, m);
    }

    /// Calls `body<Width, Partial>()` across the columns from `first`, and `after_unrolled()` if any were done `width`
    /// at a time.
    template <class Body, class After>
    static TENSOROPS_INLINE void across(cursor& at, std::int64_t first, Body body, After after_unrolled) {
        const std::int64_t columns = at.t.columns;
        if constexpr (is_huge) {
            for (at.c = first; at.c < columns; at.c += simd_lanes) {
                at.count = static_cast<int>(smaller<std::int64_t>(columns - at.c, simd_lanes));
                body.template operator()<1, true>();
            }
        } else {
            // Each loop starts from a bound that all rows share, which spares a short row the arithmetic.
            const std::int64_t unrolled = width == 1 ? first : columns - ((columns - first) & (width * simd_lanes - 1));
            const std::int64_t whole = columns - ((columns - first) & (simd_lanes - 1));
            if constexpr (width > 1) {
                if (unrolled != first) {
#pragma GCC unroll 1
                    for (at.c = first; at.c != unrolled; at.c += width * simd_lanes)
                        body.template operator()<width, false>();
                    after_unrolled();
                }
            }
            at.c = unrolled;
            if constexpr (width == 4 && accumulates && !folds)
                if (whole - unrolled >= 2 * simd_lanes) {
                    body.template operator()<2, false>();
                    at.c += 2 * simd_lanes;
                }
#pragma GCC unroll 1
            for (; at.c != whole; at.c += simd_lanes) body.template operator()<1, false>();
            at.c = whole;
            at.count = static_cast<int>(columns - whole);
            if (at.count != 0) body.template operator()<1, true>();
        }
    }

    static TENSOROPS_INLINE void run_row(registers& r, cursor& at) {
        step<once_a_row, 1, false>(r, at);
        std::int64_t first = base::can_stream ? at.t.first_column : 0;
        if constexpr (layout::is_narrow && base::data.over_elements)
            if (accumulates || !at.t.use.streams) first = narrow_sweep<Stage, Number>::run(at, first);
        across(
            at, first,
            [&]<int Width, bool Partial>() __attribute__((always_inline)) { step<each_column, Width, Partial>(r, at); },
            [&]() __attribute__((always_inline)) {
                base::for_each_total([&]<int R>() __attribute__((always_inline)) {
                    auto& total = base::template total_of<R>(at.running);
                    if constexpr (width == 4) {
                        total[0] = reducer_at<R>::combine(total[0], total[2]);
                        total[1] = reducer_at<R>::combine(total[1], total[3]);
                    }
                    if constexpr (width > 1) total[0] = reducer_at<R>::combine(total[0], total[1]);
                });
            });
    }

    /// Calls `each(i, run)` on each row, where `run()` does its columns. Rows that are a few whole vectors have a loop
    /// of their own, since choosing among the loops across a row would take as long as the work.
    template <class Each>
    static TENSOROPS_INLINE void for_each_row(registers& r, cursor& at, Each each) {
        const std::int64_t columns = at.t.columns;
        if constexpr (width == 4 && base::row != no_loop && layout::has_short_rows) {
            if (columns < width * simd_lanes && columns % simd_lanes == 0 &&
                (!base::can_stream || at.t.first_column == 0)) {
                auto short_rows = [&]() __attribute__((always_inline)) {
                    for (std::int64_t i = 0; i < at.t.rows; ++i) {
                        each(i, [&]() __attribute__((always_inline)) {
                            step<once_a_row, 1, false>(r, at);
                            at.c = 0;
                            step<each_column, 1, false>(r, at);
                            if (columns > simd_lanes) {
                                at.c = simd_lanes;
                                step<each_column, 1, false>(r, at);
                            }
                            if (columns > 2 * simd_lanes) {
                                at.c = 2 * simd_lanes;
                                step<each_column, 1, false>(r, at);
                            }
                        });
                    }
                };
                // A second copy, from which the compiler drops the tests of these two.
                if constexpr (base::can_stream)
                    if (!at.t.use.streams && !at.t.use.prefetches) return short_rows();
                return short_rows();
            }
        }
        for (std::int64_t i = 0; i < (base::row == no_loop ? 1 : at.t.rows); ++i)
            each(i, [&]() __attribute__((always_inline)) { run_row(r, at); });
    }

    template <int Width>
    static TENSOROPS_INLINE void reset(cursor& at) {
        base::for_each_total([&]<int R>() __attribute__((always_inline)) {
            for_each_index<Width>([&]<int U>() __attribute__((always_inline)) {
                base::template total_of<R>(at.running)[U] = reducer_at<R>::identity();
            });
        });
    }

    /// Says whether it found the row's extreme by value, and made that its total.
    static TENSOROPS_INLINE bool take_extreme([[maybe_unused]] cursor& at) {
        if constexpr (layout::finds_extreme) {
            using bound_op = type_at<layout::swept::reductions::at[0].op, typename Stage::ops>;
            const auto* row = reinterpret_cast<const element_of<Stage::operands::at[0].type>*>(at.rows[0]);
            const std::int64_t i =
                find_extreme<std::is_same_v<typename bound_op::type, op::argmax>, bound_op::get().select_last_index>(
                    row, at.t.columns);
            if (i >= 0) base::template total_of<0>(at.running)[0] = reducer_at<0>::lift(row[i], at.t.first_index + i);
            return i >= 0;
        } else {
            return false;
        }
    }

    /// Each row has its own accumulator. They are then folded `simd_lanes` rows at a time, which shares the shuffles.
    static TENSOROPS_INLINE void reduce_rows(registers& r, cursor& at) {
        if constexpr (!layout::rereads && Stage::dims::at[base::column].min < tuning::shortest_folded_row && !is_huge &&
                      width == 4)
            if (at.t.columns < tuning::shortest_folded_row) return row_lanes<Stage, Number>::run(at.t);
        for_each_row(r, at, [&](std::int64_t i, auto run) __attribute__((always_inline)) {
            at.seek(i);
            reset<width>(at);
            if (!take_extreme(at)) run();
            base::for_each_total([&]<int R>() __attribute__((always_inline)) {
                base::template results_of<R>(at.t)[i] = base::template total_of<R>(at.running)[0];
            });
        });
        base::for_each_total([&]<int R>() __attribute__((always_inline)) {
            fold_rows<reducer_at<R>>(base::template results_of<R>(at.t), at.t.rows);
        });
    }

    /// Each column has its own accumulator. A strip of rows at a time keeps it in a register, and makes the sum
    /// blocked. A strip's rows are spread over the tile, so that memory is read as a few long streams.
    static TENSOROPS_INLINE void reduce_columns(registers& r, cursor& at) {
        // In cache, strips can be longer where an odd gap spreads their rows over the cache's sets.
        bool spreads = !at.t.use.prefetches && at.t.rows > tuning::spread_strip_rows;
        for_each_index<Stage::operands::size>([&]<int I>() __attribute__((always_inline)) {
            if constexpr (layout::is_bulk(Stage::operands::at[I]))
                spreads = spreads && at.t.at[I].pitch % tuning::set_span != 0;
        });
        const std::int64_t gap =
            spreads ? divide_up(at.t.rows, tuning::spread_strip_rows) | 1 : divide_up(at.t.rows, tuning::strip_rows);
        for (std::int64_t first = 0; first < gap; ++first) {
            auto down = [&]<int Width, bool Partial>() __attribute__((always_inline)) {
                reset<Width>(at);
#pragma GCC unroll 2
                for (std::int64_t i = first; i < at.t.rows; i += gap) {
                    at.seek(i);
                    step<once_a_row, 1, false>(r, at);
                    step<each_column, Width, Partial>(r, at);
                }
                base::for_each_total([&]<int R>() __attribute__((always_inline)) {
                    auto* results = base::template results_of<R>(at.t) + static_cast<std::uint64_t>(at.c) / simd_lanes;
                    const auto& total = base::template total_of<R>(at.running);
                    for_each_index<Width>([&]<int U>() __attribute__((always_inline)) {
                        results[U] = first == 0 ? total[U] : reducer_at<R>::combine(results[U], total[U]);
                    });
                });
            };
            std::int64_t done = 0;
            if constexpr (layout::is_narrow) done = narrow_sweep<Stage, Number>::run_down(at, first, gap);
            across(at, done, down, [] {});
        }
    }

public:
    using tile_type = typename base::tile_type;

    /// The tile has at least one row and one column.
    static __attribute__((noinline, flatten)) void run(const tile_frame& t) {
        run_here(static_cast<const tile_type&>(t));
    }

    /// Inline, for small calls. The tile is a copy, so that stores cannot be taken to change it.
    static TENSOROPS_INLINE __attribute__((flatten)) void run_here(const tile_type t) {
        cursor at(t);
        registers r;
        at.seek(0);
        step<once_a_tile, 1, false>(r, at);
        if constexpr (folds) {
            reduce_rows(r, at);
        } else if constexpr (accumulates) {
            reduce_columns(r, at);
        } else {
            for_each_row(r, at, [&](std::int64_t i, auto run) __attribute__((always_inline)) {
                at.seek(i);
                run();
            });
        }
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
