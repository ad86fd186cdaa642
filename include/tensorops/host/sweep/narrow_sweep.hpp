// Sweeps over bytes and 16-bit integers at their own width. A `simd` gives every type 32 bits a lane, so these run the
// ops' scalar forms on blocks of a fixed size, which the compiler turns into full registers.
#pragma once

#include <tensorops/host/sweep/machine.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class Stage, int Number>
class narrow_sweep {
    using base = sweep_machine<Stage, Number>;
    using cursor = typename base::cursor;
    using code = typename base::code;
    static constexpr int block = 16 * simd_lanes;

    template <int Operand>
    using stored = element_of<Stage::operands::at[Operand].type>;
    /// Elements as plain bytes, since g++ does not vectorise arrays of bool.
    template <class T>
    using held = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

    template <int Operand>
    struct results {
        held<stored<Operand>> at[Stage::operands::at[Operand].is == operand_data::tag::store ? block : 1];
    };
    template <class Numbers>
    struct all_results;
    template <int... Operand>
    struct all_results<std::integer_sequence<int, Operand...>> : results<Operand>... {};
    using block_results = all_results<std::make_integer_sequence<int, Stage::operands::size>>;

    /// One element. `lanes` has a total for each lane of a block.
    template <class Total>
    struct machine : machine_base {
        const cursor& at;
        std::int64_t first;
        int lane;
        block_results& out;
        Total* lanes;

        template <int Operand, int, class V>
        TENSOROPS_INLINE void load(V* x) const {
            constexpr bool moves = (Stage::operands::at[Operand].moves >> base::column & 1) != 0;
            *x = static_cast<V>(
                read_element(reinterpret_cast<const stored<Operand>*>(at.rows[Operand]) + (moves ? first + lane : 0)));
        }
        template <int Operand, class V>
        TENSOROPS_INLINE void store(const V (&x)[1]) const {
            static_cast<results<Operand>&>(out).at[lane] =
                static_cast<held<stored<Operand>>>(lane_cast<stored<Operand>>(x[0]));
        }
        template <int R, class V>
        TENSOROPS_INLINE void accumulate(const V (&x)[1]) const {
            if constexpr (sizeof(V) > 2)
                lanes[lane] = static_cast<Total>(lanes[lane] + static_cast<Total>(x[0]));
            else
                lanes[lane] = static_cast<Total>(
                    reducer_of<typename base::swept, R, float>::include(static_cast<V>(lanes[lane]), x[0], 0));
        }
    };

    template <class Total>
    static TENSOROPS_INLINE void run_block(const cursor& at, std::int64_t first, Total* lanes) {
        block_results out;
        for (int lane = 0; lane < block; ++lane) {
            typename code::template registers<float, 1> r{};
            machine<Total> m{{}, at, first, lane, out, lanes};
            code::template level<once_a_tile>::template run<1>(r, m);
            code::template level<once_a_row>::template run<1>(r, m);
            code::template level<each_column>::template run<1>(r, m);
        }
        for_each_index<Stage::operands::size>([&]<int I>() __attribute__((always_inline)) {
            if constexpr (Stage::operands::at[I].is == operand_data::tag::store && base::uses(I)) {
                constexpr int size = sizeof(stored<I>);
                const auto* from = reinterpret_cast<const char*>(static_cast<results<I>&>(out).at);
#pragma GCC unroll 8
                for (int byte = 0; byte < block * size; byte += 4 * simd_lanes)
                    store_bytes(at.rows[I] + first * size + byte, load_bytes<std::uint32_t>(from + byte));
            }
        });
    }

    /// For a sweep that accumulates.
    struct totals {
        using reducer = typename base::template reducer_at<0>;
        using sum = lane_type<typename reducer::accumulator>;
        static constexpr dtype term = host_layout<Stage>::narrow_term;
        /// A wider sum is made in the narrowest type that so many terms cannot overflow.
        static constexpr int most_terms = 255;
        using type =
            std::conditional_t<sizeof(sum) <= 2, held<sum>,
                               std::conditional_t<term == dtype::boolean, std::uint8_t,
                                                  std::conditional_t<is_unsigned(term), std::uint16_t, std::int16_t>>>;

        type at[block];

        TENSOROPS_INLINE totals() {
            for (type& each : at) each = static_cast<type>(reducer_of<typename base::swept, 0, float>::identity());
        }
        TENSOROPS_INLINE auto vector(int first) const {
            return lane_cast<std::conditional_t<sizeof(sum) <= 2, sum, std::int32_t>>(detail::load(at + first));
        }
    };

    static TENSOROPS_INLINE std::int64_t end_of_blocks(const cursor& at, std::int64_t first) {
        return at.t.columns - (at.t.columns - first) % block;
    }

public:
    /// Runs the whole blocks of a row from column `first`, and returns where they end.
    static TENSOROPS_INLINE std::int64_t run(cursor& at, std::int64_t first) {
        const std::int64_t end = end_of_blocks(at, first);
        if constexpr (!base::accumulates) {
            for (; first != end; first += block) run_block<char>(at, first, nullptr);
        } else {
            auto& running = base::template total_of<0>(at.running)[0];
            while (first != end) {
                totals lanes;
                for (const std::int64_t last = smaller(end, first + totals::most_terms * block); first != last;
                     first += block)
                    run_block(at, first, lanes.at);
                auto all = lanes.vector(0);
                for (int i = simd_lanes; i < block; i += simd_lanes) {
                    if constexpr (sizeof(typename totals::sum) <= 2)
                        all = totals::reducer::combine(all, lanes.vector(i));
                    else
                        all += lanes.vector(i);
                }
                running = totals::reducer::combine(running, lane_cast<typename totals::sum>(all));
            }
        }
        return end;
    }

    /// Reduces the whole blocks of columns over a strip of rows, into the tile's totals, and returns where they end.
    static TENSOROPS_INLINE std::int64_t run_down(cursor& at, std::int64_t first_row, std::int64_t gap) {
        static_assert(larger(tuning::strip_rows, tuning::spread_strip_rows) <= totals::most_terms);
        const std::int64_t end = end_of_blocks(at, 0);
        auto* result = base::template results_of<0>(at.t);
        for (std::int64_t first = 0; first != end; first += block) {
            totals lanes;
            for (std::int64_t i = first_row; i < at.t.rows; i += gap) {
                at.seek(i);
                run_block(at, first, lanes.at);
            }
            for (int i = 0; i < block; i += simd_lanes, ++result) {
                const auto part = lane_cast<typename totals::sum>(lanes.vector(i));
                *result = first_row == 0 ? part : totals::reducer::combine(*result, part);
            }
        }
        return end;
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
