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

    /// One element. `totals` has one for each lane of a block.
    template <class Total>
    struct machine : machine_base {
        const cursor& at;
        std::int64_t first;
        int lane;
        block_results& out;
        Total* totals;

        template <int Operand, int, class V>
        TENSOROPS_INLINE void load(V* x) const {
            constexpr bool moves = (Stage::operands::at[Operand].moves >> base::column & 1) != 0;
            *x = static_cast<V>(read_element(reinterpret_cast<const stored<Operand>*>(at.rows[Operand]) + (moves ? first + lane : 0)));
        }
        template <int Operand, class V>
        TENSOROPS_INLINE void store(const V (&x)[1]) const {
            static_cast<results<Operand>&>(out).at[lane] = static_cast<held<stored<Operand>>>(lane_cast<stored<Operand>>(x[0]));
        }
        template <int R, class V>
        TENSOROPS_INLINE void accumulate(const V (&x)[1]) const {
            if constexpr (sizeof(V) > 2)
                totals[lane] = static_cast<Total>(totals[lane] + static_cast<Total>(x[0]));
            else
                totals[lane] = static_cast<Total>(reducer_of<typename base::swept, R, float>::include(static_cast<V>(totals[lane]), x[0], 0));
        }
    };

    template <class Total>
    static TENSOROPS_INLINE void run_block(const cursor& at, std::int64_t first, Total* totals) {
        block_results out;
        for (int lane = 0; lane < block; ++lane) {
            typename code::template registers<float, 1> r{};
            machine<Total> m{{}, at, first, lane, out, totals};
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

public:
    /// Runs the whole blocks of a row from column `first`, and returns where they end.
    static TENSOROPS_INLINE std::int64_t run(cursor& at, std::int64_t first) {
        const std::int64_t end = at.t.columns - (at.t.columns - first) % block;
        if constexpr (!base::accumulates) {
            for (; first != end; first += block) run_block<char>(at, first, nullptr);
        } else {
            using reducer = typename base::template reducer_at<0>;
            using sum = lane_type<typename reducer::accumulator>;
            constexpr dtype term = host_layout<Stage>::narrow_term;
            // A wider sum is made in the narrowest type that 255 terms cannot overflow.
            using total = std::conditional_t<sizeof(sum) <= 2, held<sum>, std::conditional_t<term == dtype::boolean, std::uint8_t, std::conditional_t<is_unsigned(term), std::uint16_t, std::int16_t>>>;
            auto& running = base::template total_of<0>(at.running)[0];
            while (first != end) {
                total totals[block];
                for (total& each : totals) each = static_cast<total>(reducer_of<typename base::swept, 0, float>::identity());
                for (const std::int64_t last = smaller(end, first + 255 * block); first != last; first += block) run_block(at, first, totals);
                auto all = lane_cast<std::conditional_t<sizeof(sum) <= 2, sum, std::int32_t>>(detail::load(totals));
                for (int i = simd_lanes; i < block; i += simd_lanes) {
                    const auto next = lane_cast<lane_type<decltype(all)>>(detail::load(totals + i));
                    if constexpr (sizeof(sum) <= 2)
                        all = reducer::combine(all, next);
                    else
                        all += next;
                }
                running = reducer::combine(running, lane_cast<sum>(all));
            }
        }
        return end;
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
