// Reduces rows that are shorter than a vector with one lane for each row, which needs no masks and no folding.
#pragma once

#include <tensorops/host/sweep/machine.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// For the one element sweep of a stage.
template <class Stage, int Number>
class row_lanes {
    using base = sweep_machine<Stage, Number>;
    using code = typename base::code;
    using lane_numbers = std::make_integer_sequence<int, simd_lanes>;

    /// One column of `simd_lanes` rows.
    struct machine : machine_base {
        const typename base::tile_type& t;
        typename base::totals& running;
        std::int64_t first_row, column;
        bool is_whole;

        template <int Operand, int, class V>
        TENSOROPS_INLINE void load(V* out) const {
            *out = gather<Operand, lane_type<V>>(lane_numbers{});
        }
        template <int R, class V>
        TENSOROPS_INLINE void accumulate(const V (&x)[1]) const {
            auto& total = base::template total_of<R>(running)[0];
            total = base::template reducer_at<R>::include(total, x[0], t.first_index + column);
        }

    private:
        template <int Operand, class T, int... Lane>
        TENSOROPS_INLINE simd<T> gather(std::integer_sequence<int, Lane...> /*lanes*/) const {
            static constexpr operand_data operand = Stage::operands::at[Operand];
            const auto element = [&](int lane) __attribute__((always_inline)) {
                const std::int64_t row = is_whole ? first_row + lane : smaller(first_row + lane, t.rows - 1);
                const char* start = t.at[Operand].data + row * t.at[Operand].pitch;
                if constexpr (reach_of(operand, base::column) == reach_by::irregular)
                    start = *reinterpret_cast<const char* const*>(start);
                const T x = static_cast<T>(read_element(reinterpret_cast<const element_of<operand.type>*>(start) +
                                                        ((operand.moves >> base::column & 1) != 0 ? column : 0)));
                return static_cast<held_lane<T>>(std::is_same_v<T, bool> ? -x : +x);
            };
            if constexpr (sizeof(T) == 8) {
                const T all[] = {element(Lane)...};
                return detail::load(all);
            } else {
                return {from_registers_tag{}, registers_for<T>{element(Lane)...}};
            }
        }
    };

    template <bool IsWhole>
    static TENSOROPS_INLINE void run_rows(const typename base::tile_type& t, std::int64_t first) {
        typename base::totals running;
        base::for_each_total([&]<int R>() __attribute__((always_inline)) {
            base::template total_of<R>(running)[0] = base::template reducer_at<R>::identity();
        });
#pragma GCC unroll 1
        for (std::int64_t column = 0; column < t.columns; ++column) {
            typename code::template registers<simd<float>, 1> r;
            machine m{{}, t, running, first, column, IsWhole};
            code::template level<once_a_tile>::template run<1>(r, m);
            code::template level<once_a_row>::template run<1>(r, m);
            code::template level<each_column>::template run<1>(r, m);
        }
        base::for_each_total([&]<int R>() __attribute__((always_inline)) {
            base::template results_of<R>(t)[static_cast<std::uint64_t>(first) / simd_lanes] =
                base::template total_of<R>(running)[0];
        });
    }

public:
    static TENSOROPS_INLINE void run(const typename base::tile_type& t) {
        std::int64_t first = 0;
        for (; first + simd_lanes <= t.rows; first += simd_lanes) run_rows<true>(t, first);
        if (first != t.rows) run_rows<false>(t, first);
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
