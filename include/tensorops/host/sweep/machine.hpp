// How a sweep on the host reaches memory: where it is in a tile, and its loads, stores, accumulators and prefetches.
#pragma once

#include <tensorops/host/sweep/layout.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <int R, class Reducer, int Width>
struct running_total {
    typename Reducer::accumulator at[Width];
};

/// For sweep number `Number` of a stage.
template <class Stage, int Number>
struct sweep_machine {
    using layout = host_layout<Stage>;
    using swept = typename layout::swept;
    using code = sweep<swept, Number>;
    static constexpr sweep_data data = code::data;

    using tile_type = tile<layout::entries>;
    static constexpr int column = data.over_elements ? layout::column : Stage::loops.kept - 1;
    static constexpr int row = data.over_elements ? layout::row : no_loop;

    static constexpr int body_size = code::order.count[each_column];
    static constexpr bool is_short = body_size <= tuning::inlined_body && !layout::is_costly;

    static constexpr bool can_stream =
        data.over_elements && data.phase == 0 && !Stage::loops.has_kernel_op() && layout::can_stream;

    static constexpr bool uses(int entry) {
        using enum operation_code;
        if (entry < layout::first_spill) return swept::uses(Number, load, entry) || swept::uses(Number, store, entry);
        if (entry < layout::first_total)
            return swept::uses(Number, save, entry - layout::first_spill) ||
                   swept::uses(Number, restore, entry - layout::first_spill);
        return swept::reductions::at[entry - layout::first_total].phase == data.phase;
    }

    /// Whether this sweep prefetches an operand. Where there are several sweeps, the later ones share out the operands
    /// and fetch the next block, so that memory is busy while they compute. A sweep that does little but load is
    /// quickest when left to the hardware, unless it is an input program, whose pieces are too short for that.
    static constexpr bool prefetches(int operand) {
        if (!data.over_elements || !layout::can_prefetch || layout::reduces_columns) return false;
        if (!layout::is_bulk(Stage::operands::at[operand])) return false;
        if (!layout::rereads) return (layout::is_costly || Stage::loops.is_program) && uses(operand);
        int earlier = 0;
        for (int i = 0; i < operand; ++i) earlier += layout::is_bulk(Stage::operands::at[i]) ? 1 : 0;
        return Number == 2 + 2 * (earlier % larger(layout::element_sweeps - 1, 1));
    }

    static constexpr bool accumulates = data.over_elements && data.phase != 0;
    static constexpr bool folds = accumulates && layout::reduces_rows;

    static constexpr int width = data.over_elements ? tuning::unrolled_vectors(body_size) : 1;
    static constexpr bool is_huge = body_size > tuning::huge_body || !data.over_elements;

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

    /// Where the sweep is. `count` is the number of lanes in a partial vector.
    struct cursor {
        const tile_type& t;
        std::int64_t r = 0, c = 0;
        int count = simd_lanes;
        char* rows[layout::entries]{};
        const std::uint64_t spread = t.spread;
        totals running;

        TENSOROPS_INLINE explicit cursor(const tile_type& over) : t(over) {}

        TENSOROPS_INLINE void seek(std::int64_t to) {
            r = to;
            for_each_index<layout::first_total>([&]<int E>() __attribute__((always_inline)) {
                if constexpr (!uses(E) && !(E < layout::first_spill && prefetches(E)))
                    return;
                else if constexpr (E < layout::first_spill &&
                                   reach_of(Stage::operands::at[E < layout::first_spill ? E : 0], column) ==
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

        TENSOROPS_INLINE bool is_partial() const { return Partial && (!is_huge || at.count != simd_lanes); }

        template <class S, bool Splat, int Width, class V>
        TENSOROPS_INLINE void read(int entry, V* out, std::int64_t c) const {
            if constexpr (Splat) {
                S x;
                __builtin_memcpy(&x, at.rows[entry], sizeof x);
                out[0] = static_cast<lane_type<V>>(x);
            } else {
                const S* from = reinterpret_cast<const S*>(at.rows[entry]) + c;
#pragma GCC unroll 4
                for (int u = 0; u < Width; ++u)
                    out[u] = is_partial() ? detail::load(from, at.count) : detail::load(from + u * simd_lanes);
            }
        }
        template <class S, class V, int Width>
        TENSOROPS_INLINE void write(int entry, const V (&x)[Width], bool streams) const {
            S* to = reinterpret_cast<S*>(at.rows[entry]) + at.c;
            if (is_partial()) return detail::store(to, x[0], at.count);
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
            std::int64_t c = at.c;
            if constexpr (layout::can_spread(Operand)) c &= static_cast<std::int64_t>(at.spread >> Operand & 1) - 1;
            read<element_of<operand.type>, (operand.moves >> column & 1) == 0, Width>(Operand, out, c);
        }
        template <int Spill, int Width, class V>
        TENSOROPS_INLINE void restore(V* out) const {
            read<lane_type<V>, data.over_elements && layout::reduces_rows && !swept::spills::at[Spill].per_element,
                 Width>(layout::first_spill + Spill, out, at.c);
        }
        template <int Operand, class V, int Width>
        TENSOROPS_INLINE void store(const V (&x)[Width]) const {
            using S = element_of<Stage::operands::at[Operand].type>;
            write<S>(Operand, x, !Partial && can_stream && at.t.use.streams);
        }
        template <int Spill, class V, int Width>
        TENSOROPS_INLINE void save(const V (&x)[Width]) const {
            write<lane_type<V>>(layout::first_spill + Spill, x, false);
        }
        template <int R, class V, int Width>
        TENSOROPS_INLINE void accumulate(const V (&x)[Width]) const {
            auto& total = total_of<R>(at.running);
#pragma GCC unroll 4
            for (int u = 0; u < Width; ++u) {
                const simd<std::int64_t> index =
                    folds ? lane_index<std::int64_t>() + (at.t.first_index + at.c + u * simd_lanes)
                          : at.t.first_index + at.r;
                const auto next = reducer_at<R>::include(total[u], x[u], index);
                total[u] = folds && is_partial() ? select(first_lanes(at.count), next, total[u]) : next;
            }
        }
        template <int R>
        TENSOROPS_INLINE auto finish(int /*copy*/) const {
            return reducer_at<R>::finish(results_of<R>(at.t)[static_cast<std::uint64_t>(at.c) / simd_lanes],
                                         at.t.first_index);
        }
    };

    /// A reduction's accumulators, with one lane for each group of the tile.
    template <int R>
    static TENSOROPS_INLINE auto* results_of(const tile_type& t) {
        return reinterpret_cast<typename reducer_at<R>::accumulator*>(t.at[layout::first_total + R].data);
    }

    template <int Width>
    static TENSOROPS_INLINE void prefetch([[maybe_unused]] const cursor& at) {
        for_each_index<Stage::operands::size>([&]<int I>() __attribute__((always_inline)) {
            if constexpr (prefetches(I)) {
                constexpr std::int64_t size = size_of(Stage::operands::at[I].type);
                const std::int64_t ahead =
                    layout::rereads || Stage::loops.is_program
                        ? wrapping_multiply_add(at.t.block_rows, row == no_loop ? size : at.t.at[I].pitch, 0)
                        : tuning::prefetch_distance;
                // As an integer, because it may lie past the end.
                const std::uintptr_t first = reinterpret_cast<std::uintptr_t>(at.rows[I]) + at.c * size + ahead;
                for (int byte = 0; byte < Width * simd_lanes * size; byte += 64) prefetch_line(first + byte);
            }
        });
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
