// Products of small static extents: no packing, unrolled loops, and the stage's sweep run on the sums in registers.
#pragma once

#include <tensorops/host/matmul/plan.hpp>
#include <tensorops/host/ops/job.hpp>
#include <tensorops/host/sweep/register_sweep.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Whether the product that starts a stage is one for `small_product`.
template <class Stage>
inline constexpr bool is_small_product = [] {
    constexpr view_data a = Stage::views::at[0];
    constexpr view_data b = Stage::views::at[1];
    constexpr auto is_small = [](const view_data& x) {
        for (int k = x.rank - 2; k < x.rank; ++k) {
            const dim bounds = k < 0 ? dyn : Stage::dims::at[x.first_dim + k];
            if (!bounds.is_static() || bounds.min == 0 || bounds.min > tuning::small_product_extent) return false;
        }
        return true;
    };
    if constexpr (is_small(a) && is_small(b))
        return (b.unit >> (b.rank - 1) & 1) != 0 && Stage::dims::at[Stage::rank - 1].min > 1 &&
               register_sweep<Stage>::applies;
    else
        return false;
}();

template <class Job, int Rows, int Columns, int Depth>
class small_product {
    using T = typename Job::type;
    using sweep_type = register_sweep<typename Job::stage>;
    static constexpr int width = smaller(Columns, tile_columns<T>);
    /// Equal tiles, where that can be, since each shape has its own copy of the sweep.
    static constexpr int height =
        static_cast<int>(even_part(Rows, Rows % 4 == 0 && Rows % tile_rows != 0 ? 4 : tile_rows));

    template <int Height, int Width, class A, class B>
    static TENSOROPS_INLINE void run_tile(const sweep_type& finish, const matrix_product<A, B>& p, int row,
                                          int column) {
        register_tile<T, Height, (Width + simd_lanes - 1) / simd_lanes> tile;
        // Unrolled in full, g++ 12 reloads `b` for every product, which is 1.5 times slower.
#pragma GCC unroll 4
        for (int k = 0; k < Depth; ++k)
            tile.add_product(shifted(p.a, row, k).data, p.a.row_stride, p.b.data + k * p.b.row_stride + column, Width);
        finish.template run<Width>(row, column, tile.sums);
    }

    template <int Width, class A, class B>
    static TENSOROPS_INLINE void run_columns(const sweep_type& finish, const matrix_product<A, B>& p, int column) {
#pragma GCC unroll 1
        for (int row = 0; row + height <= Rows; row += height) run_tile<height, Width>(finish, p, row, column);
        if constexpr (Rows % height != 0) run_tile<Rows % height, Width>(finish, p, Rows - Rows % height, column);
    }

    template <class A, class B>
    static TENSOROPS_INLINE void run_one(const sweep_type& finish, const matrix_product<A, B>& given) {
        operand_room<A> of_a;
        operand_room<B> of_b;
        const matrix_product<typename operand_room<A>::type, typename operand_room<B>::type> p{
            of_a.hold(given.a, Rows, Depth), of_b.hold(given.b, Depth, Columns), Rows, Columns, Depth};
#pragma GCC unroll 1
        for (int column = 0; column + width <= Columns; column += width) run_columns<width>(finish, p, column);
        if constexpr (Columns % width != 0) run_columns<Columns % width>(finish, p, Columns - Columns % width);
    }

public:
    template <class A, class B>
    static TENSOROPS_INLINE void run(const Job& job, const product_batch<A, B>& all) {
        if constexpr (Job::rank == 2) {
            run_one(sweep_type(job.b, {}), all.first);
        } else {
            share_out(job.executor, threads_for_product(job.executor.threads, all.count * Rows, Columns, Depth),
                      all.count, [&](int /*share*/, std::int64_t first, std::int64_t last) __attribute__((noinline)) {
                          for (std::int64_t i = first; i < last; ++i) {
                              typename Job::index at;
                              at.template unflatten<0, Job::rank - 2>(job.b, i);
                              run_one(sweep_type(job.b, at), all[i]);
                          }
                      });
        }
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
