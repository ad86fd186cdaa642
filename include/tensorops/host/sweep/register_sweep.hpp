// Runs the sweep of a kernel op's stage on results that are still in registers.
#pragma once

#include <tensorops/host/sweep/tile.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Finishes tiles within one plane of the stage's last two loops.
template <class Stage>
class register_sweep {
    using code = sweep<typename host_layout<Stage>::swept, 0>;
    static constexpr int column_loop = Stage::rank - 1;

public:
    /// Every operand must be readable in place. The sweep is copied for each register, so it must be short too.
    static constexpr bool applies = [] {
        bool suits = Stage::rank >= 2 && code::order.count[each_column] <= tuning::body_in_registers;
        for (const operand_data& operand : Stage::operands::all())
            suits = suits &&
                    (operand.is == operand_data::tag::produced || reach_of(operand, column_loop) <= reach_by::direct);
        for (const step_data& step : Stage::steps::all()) suits = suits && step.cheap;
        return suits;
    }();

    TENSOROPS_INLINE register_sweep(const typename Stage::binding& b, const loop_index<Stage>& at) {
        for_each_index<Stage::operands::size>([&]<int I>() __attribute__((always_inline)) {
            constexpr operand_data operand = Stage::operands::at[I];
            if constexpr (operand.is != operand_data::tag::produced) {
                const std::int64_t* strides = b.values + operand.values + 1;
                std::int64_t offset = b.values[operand.values];
                for (int k = 0; k < column_loop - 1; ++k)
                    if ((operand.moves >> k & 1) != 0) offset += at.at[k] * strides[k];
                planes_[I] = {elements_of<Stage, operand.first_port>(b) + offset,
                              (operand.moves >> (column_loop - 1) & 1) != 0 ? strides[column_loop - 1] : 0};
            }
        });
    }

    /// Finishes the tile at `row` and `column`, of which the first `Columns` columns exist.
    template <int Columns, class V, int Rows, int Vectors>
    TENSOROPS_INLINE void run(std::int64_t row, std::int64_t column, const V (&results)[Rows][Vectors]) const {
        typename code::template registers<simd<float>, Vectors> registers;
        machine<V, Columns> m{{}, planes_, row, column, results[0]};
        code::template level<once_a_tile>::template run<1>(registers, m);
#pragma GCC unroll 8
        for (int r = 0; r < Rows; ++r) {
            m.row = row + r;
            m.results = results[r];
            code::template level<once_a_row>::template run<1>(registers, m);
            code::template level<each_column>::template run<Vectors>(registers, m);
        }
    }

private:
    struct located {
        void* data;
        std::int64_t pitch;
    };

    template <class Result, int Columns>
    struct machine : machine_base {
        const located* planes;
        std::int64_t row, column;
        const Result* results;

        template <int Operand>
        TENSOROPS_INLINE auto* row_of() const {
            return static_cast<element_of<Stage::operands::at[Operand].type>*>(planes[Operand].data) +
                   row * planes[Operand].pitch;
        }
        template <int Operand, int Width, class V>
        TENSOROPS_INLINE void load(V* out) const {
            constexpr operand_data operand = Stage::operands::at[Operand];
#pragma GCC unroll 8
            for (int u = 0; u < Width; ++u) {
                if constexpr (operand.is == operand_data::tag::produced) {
                    out[u] = results[u];
                } else if constexpr ((operand.moves >> column_loop & 1) == 0) {
                    element_of<operand.type> x;
                    __builtin_memcpy(&x, row_of<Operand>(), sizeof x);
                    out[u] = static_cast<lane_type<V>>(x);
                } else {
                    const auto* from = row_of<Operand>() + column + u * simd_lanes;
                    out[u] =
                        (u + 1) * simd_lanes <= Columns ? detail::load(from) : detail::load(from, Columns % simd_lanes);
                }
            }
        }
        template <int Operand, class V, int Width>
        TENSOROPS_INLINE void store(const V (&x)[Width]) const {
#pragma GCC unroll 8
            for (int u = 0; u < Width; ++u) {
                auto* to = row_of<Operand>() + column + u * simd_lanes;
                (u + 1) * simd_lanes <= Columns ? detail::store(to, x[u])
                                                : detail::store(to, x[u], Columns % simd_lanes);
            }
        }
    };

    located planes_[Stage::operands::size]{};
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
