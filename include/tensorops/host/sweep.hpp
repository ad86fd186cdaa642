// The SIMD loops that run one sweep over one tile.
#pragma once

#include <tensorops/host/layout.hpp>

namespace tensorops::detail {
inline namespace TENSOROPS_ABI {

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

template <int R, class Reducer, int Width>
struct running_total {
    typename Reducer::accumulator at[Width];
};

/// Sweep number `Number` of a stage.
template <class Stage, int Number>
class host_sweep {
    using layout = host_layout<Stage>;
    using swept = typename layout::swept;
    using code = sweep<swept, Number>;
    static constexpr sweep_data data = code::data;

public:
    using tile_type = tile<layout::entries>;
    static constexpr int column = data.over_elements ? layout::column : Stage::loops.kept - 1;
    static constexpr int row = data.over_elements ? layout::row : -1;

    static constexpr bool uses(int entry) {
        using enum operation_code;
        if (entry < layout::first_cell) return swept::uses(Number, load, entry) || swept::uses(Number, store, entry);
        if (entry < layout::first_total)
            return swept::uses(Number, save, entry - layout::first_cell) ||
                   swept::uses(Number, restore, entry - layout::first_cell);
        return swept::reductions::at[entry - layout::first_total].pass == data.pass;
    }

private:
    static constexpr bool accumulates = data.over_elements && data.pass != 0;
    static constexpr bool folds = accumulates && layout::reduces_rows;
    static constexpr int body_size = code::order.count[2];
    /// Short bodies are unrolled, for independent dependency chains and fewer branches.
    static constexpr int width = !data.over_elements || body_size > 48 ? 1 : body_size > 16 ? 2 : 4;

    template <int R>
    using reducer_at = reducer_of<swept, R, simd<float>>;
    template <int R>
    static constexpr bool is_running = accumulates && uses(layout::first_total + R);

    template <int... R>
    static auto find_totals(std::integer_sequence<int, R...>) {
        struct all : running_total<R, reducer_at<R>, width>... {};
        return std::type_identity<all>{};
    }
    using totals = typename decltype(find_totals(std::make_integer_sequence<int, swept::reductions::size>{}))::type;

    template <int R>
    static TENSOROPS_INLINE auto& total_of(totals& all) {
        return static_cast<running_total<R, reducer_at<R>, width>&>(all).at;
    }
    template <class F>
    static TENSOROPS_INLINE void for_each_total([[maybe_unused]] F f) {
        if constexpr (accumulates)
            for_each_index<swept::reductions::size>([&]<int R>() __attribute__((always_inline)) {
                if constexpr (is_running<R>) f.template operator()<R>();
            });
    }

    /// The store that streaming aligns to.
    static constexpr int streamed = [] {
        for (int i = 0; i < Stage::operands::size && data.over_elements; ++i)
            if (Stage::operands::at[i].is == operand_data::tag::store && uses(i)) return i;
        return -1;
    }();

    /// Where the sweep is. The unrolled body moves whole vectors; the single one may move fewer lanes.
    struct cursor {
        const tile_type& t;
        std::int64_t r = 0, c = 0;
        int count = simd_lanes;
        bool streams = false;
        char* rows[layout::entries]{};
        totals running;

        TENSOROPS_INLINE explicit cursor(const tile_type& over) : t(over) {}

        TENSOROPS_INLINE void seek(std::int64_t to) {
            r = to;
            for_each_index<layout::first_total>([&]<int E>() __attribute__((always_inline)) {
                if constexpr (!uses(E))
                    return;
                else if constexpr (E < layout::first_cell &&
                                   reach_of(Stage::operands::at[E < layout::first_cell ? E : 0], column) ==
                                       reach_by::irregular)
                    rows[E] = reinterpret_cast<char* const*>(t.at[E].data)[r];
                else
                    rows[E] = t.at[E].data + r * t.at[E].pitch;
            });
        }
    };

    template <bool Partial>
    struct machine : machine_base {
        cursor& at;

        template <class S, bool Splat, int Width, class V>
        TENSOROPS_INLINE void read(int entry, V* out) const {
            if constexpr (Splat) {
                S x;
                __builtin_memcpy(&x, at.rows[entry], sizeof x);
                out[0] = static_cast<lane_type<V>>(x);
            } else {
                const S* from = reinterpret_cast<const S*>(at.rows[entry]) + at.c;
#pragma GCC unroll 4
                for (int u = 0; u < Width; ++u)
                    out[u] = Partial && at.count != simd_lanes ? detail::load(from, at.count)
                                                               : detail::load(from + u * simd_lanes);
            }
        }
        template <class S, class V, int Width>
        TENSOROPS_INLINE void write(int entry, const V (&x)[Width], bool streams) const {
            S* to = reinterpret_cast<S*>(at.rows[entry]) + at.c;
            if (Partial && at.count != simd_lanes) return detail::store(to, x[0], at.count);
            if (streams) {
#pragma GCC unroll 4
                for (int u = 0; u < Width; ++u) detail::stream(to + u * simd_lanes, x[u]);
            } else {
#pragma GCC unroll 4
                for (int u = 0; u < Width; ++u) detail::store(to + u * simd_lanes, x[u]);
            }
        }

        template <int Operand, int Width, class V>
        TENSOROPS_INLINE void load(V* out) const {
            constexpr operand_data operand = Stage::operands::at[Operand];
            read<element_of<operand.type>, (operand.moves >> column & 1) == 0, Width>(Operand, out);
        }
        template <int Cell, int Width, class V>
        TENSOROPS_INLINE void restore(V* out) const {
            read<lane_type<V>, data.over_elements && layout::reduces_rows && !swept::cells::at[Cell].per_element,
                 Width>(layout::first_cell + Cell, out);
        }
        template <int Operand, class V, int Width>
        TENSOROPS_INLINE void store(const V (&x)[Width]) const {
            using S = element_of<Stage::operands::at[Operand].type>;
            const bool aligned =
                Operand == streamed ||
                reinterpret_cast<std::uintptr_t>(at.rows[Operand] + at.c * sizeof(S)) % (simd_lanes * sizeof(S)) == 0;
            write<S>(Operand, x, streamed >= 0 && at.streams && aligned);
        }
        template <int Cell, class V, int Width>
        TENSOROPS_INLINE void save(const V (&x)[Width]) const {
            write<lane_type<V>>(layout::first_cell + Cell, x, false);
        }
        template <int R, class V, int Width>
        TENSOROPS_INLINE void accumulate(const V (&x)[Width]) const {
            auto& total = total_of<R>(at.running);
#pragma GCC unroll 4
            for (int u = 0; u < Width; ++u) {
                const simd<std::int64_t> index =
                    folds ? lane_index<std::int64_t>() + (at.t.first_index + at.c + u * simd_lanes)
                          : at.t.first_index + at.r;
                const auto next = reducer_at<R>::combine(total[u], reducer_at<R>::lift(x[u], index));
                total[u] =
                    Partial && folds && at.count != simd_lanes ? select(first_lanes(at.count), next, total[u]) : next;
            }
        }
        template <int R>
        TENSOROPS_INLINE auto finish(int /*copy*/) const {
            return reducer_at<R>::finish(results_of<R>(at.t)[at.c / simd_lanes], at.t.first_index);
        }
    };

    /// A reduction's accumulators, with one lane for each group of the tile.
    template <int R>
    static TENSOROPS_INLINE auto* results_of(const tile_type& t) {
        return reinterpret_cast<typename reducer_at<R>::accumulator*>(t.at[layout::first_total + R].data);
    }

    using registers = typename code::template registers<simd<float>, width>;

    template <int Level, int Width, bool Partial>
    static TENSOROPS_INLINE void step(registers& r, cursor& at) {
        machine<Partial> m{{}, at};
        code::template level<Level>::template run<Width>(r, m);
    }

    /// Calls `body<Width, Partial>()` across the columns. The first `head` of them are done apart, to align the rest.
    template <class Body>
    static TENSOROPS_INLINE void across(cursor& at, std::int64_t columns, int head, bool streams, Body body) {
        for (at.c = 0; at.c < columns; at.c += at.count, head = 0) {
            at.streams = streams && head == 0;
            if constexpr (width > 1) {
                if (head == 0)
                    for (; at.c + width * simd_lanes <= columns; at.c += width * simd_lanes)
                        body.template operator()<width, false>();
                if (at.c == columns) break;
            }
            at.count = static_cast<int>(smaller<std::int64_t>(columns - at.c, head == 0 ? simd_lanes : head));
            body.template operator()<1, true>();
        }
    }

    static TENSOROPS_INLINE void run_row(registers& r, cursor& at) {
        int head = 0;
        if constexpr (streamed >= 0) {
            constexpr std::uintptr_t size = size_of(Stage::operands::at[streamed].type);
            if (at.t.streams)
                head = static_cast<int>((0 - reinterpret_cast<std::uintptr_t>(at.rows[streamed]) / size) % simd_lanes);
        }
        step<1, 1, false>(r, at);
        across(at, at.t.columns, head, at.t.streams,
               [&]<int Width, bool Partial>() __attribute__((always_inline)) { step<2, Width, Partial>(r, at); });
    }

    /// Each row has its own accumulators. They are folded `simd_lanes` rows at a time, which shares the shuffles.
    static TENSOROPS_INLINE void reduce_rows(registers& r, cursor& at) {
        for (std::int64_t first = 0; first < at.t.rows; first += simd_lanes) {
            const int count = static_cast<int>(smaller<std::int64_t>(at.t.rows - first, simd_lanes));
            for (int i = 0; i < count; ++i) {
                at.seek(first + i);
                for_each_total([&]<int R>() __attribute__((always_inline)) {
                    for (auto& total : total_of<R>(at.running)) total = reducer_at<R>::identity();
                });
                run_row(r, at);
                for_each_total([&]<int R>() __attribute__((always_inline)) {
                    auto& total = total_of<R>(at.running);
                    if constexpr (width == 4)
                        total[0] = reducer_at<R>::combine(total[0], total[2]),
                        total[1] = reducer_at<R>::combine(total[1], total[3]);
                    results_of<R>(at.t)[first / simd_lanes + i] =
                        width == 1 ? total[0] : reducer_at<R>::combine(total[0], total[width == 1 ? 0 : 1]);
                });
            }
            for_each_total([&]<int R>() __attribute__((always_inline)) {
                auto* results = results_of<R>(at.t) + first / simd_lanes;
                typename reducer_at<R>::accumulator each[simd_lanes];
#pragma GCC unroll 16
                for (int i = 0; i < simd_lanes; ++i) each[i] = results[i < count ? i : 0];
                results[0] = fold_lanes<reducer_at<R>>(each);
            });
        }
    }

    /// Each column has its own accumulator. A few rows at a time keep it in a register and memory read nearly in order.
    static TENSOROPS_INLINE void reduce_columns(registers& r, cursor& at) {
        const std::int64_t strip = at.t.columns <= 16 * simd_lanes ? at.t.rows : 4;
        for (std::int64_t first = 0; first < at.t.rows; first += strip) {
            const std::int64_t last = smaller(first + strip, at.t.rows);
            across(at, at.t.columns, 0, false, [&]<int Width, bool Partial>() __attribute__((always_inline)) {
                for_each_total([&]<int R>() __attribute__((always_inline)) {
                    for (int u = 0; u < Width; ++u)
                        total_of<R>(at.running)[u] =
                            first == 0 ? reducer_at<R>::identity() : results_of<R>(at.t)[at.c / simd_lanes + u];
                });
                for (std::int64_t i = first; i < last; ++i) {
                    at.seek(i);
                    step<1, 1, false>(r, at);
                    step<2, Width, Partial>(r, at);
                }
                for_each_total([&]<int R>() __attribute__((always_inline)) {
                    for (int u = 0; u < Width; ++u)
                        results_of<R>(at.t)[at.c / simd_lanes + u] = total_of<R>(at.running)[u];
                });
            });
        }
    }

public:
    /// The tile has at least one row and one column.
    static __attribute__((noinline, flatten)) void run(const tile_type& given) {
        // A copy, so that stores cannot be taken to change it.
        const tile_type t = given;
        cursor at(t);
        registers r;
        at.seek(0);
        step<0, 1, false>(r, at);
        if constexpr (folds) {
            reduce_rows(r, at);
        } else if constexpr (accumulates) {
            reduce_columns(r, at);
        } else {
            for (std::int64_t i = 0; i < (row < 0 ? 1 : t.rows); ++i) {
                at.seek(i);
                run_row(r, at);
            }
        }
    }
};

} // namespace TENSOROPS_ABI
} // namespace tensorops::detail
