// Batches of products whose dynamic extents turn out so small that planning each would take longer than making it.
#pragma once

#include <tensorops/host/matmul/plan.hpp>
#include <tensorops/host/ops/job.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class A, class B>
bool are_tiny(const product_batch<A, B>& all) {
    const auto& p = all.first;
    return all.count >= 16 && p.columns <= simd_lanes && larger(p.rows, p.depth) <= 8 && p.depth != 0 &&
           p.b.column_stride == 1;
}

/// A row of a result is one vector. Each is stored whole, and the next overwrites its spare lanes.
template <class Job, class A, class B>
__attribute__((noinline)) void multiply_tiny(const Job& job, const product_batch<A, B>& all) {
    using T = typename Job::type;
    const std::int64_t rows = all.first.rows;
    const auto columns = static_cast<int>(all.first.columns);
    const std::int64_t at_once = tuning::op_tile_elements / (rows * columns);
    const plane<T> direct = job.direct_store();
    share_out(
        job.executor, threads_for(job.executor.threads, all.count * rows * all.first.depth), all.count,
        [&](int /*share*/, std::int64_t first, std::int64_t last) {
            alignas(64) T sums[tuning::op_tile_elements + simd_lanes];
            for (std::int64_t count = 0; first < last; first += count) {
                count = smaller(at_once, last - first);
                T* next = sums;
                for (std::int64_t i = 0; i < count; ++i) {
                    const matrix_product<A, B> p = all[first + i];
                    for (std::int64_t r = 0; r < rows; ++r, next += columns) {
                        simd<T> sum = 0;
                        for (std::int64_t k = 0; k < p.depth; ++k) {
                            const B* from = p.b.data + k * p.b.row_stride;
                            const simd<T> factor =
                                static_cast<T>(+read_element(p.a.data + r * p.a.row_stride + k * p.a.column_stride));
                            sum = multiply_add(
                                factor, lane_cast<T>(columns == simd_lanes ? load(from) : load(from, columns)), sum);
                        }
                        store(next, sum);
                    }
                }
                if (direct.data != nullptr && direct.row_stride == columns) {
                    __builtin_memcpy(direct.data + first * rows * columns, sums,
                                     static_cast<std::size_t>(next - sums) * sizeof(T));
                    continue;
                }
                for (std::int64_t i = 0; i < count; ++i) {
                    typename Job::index at;
                    at.template unflatten<0, Job::rank - 2>(job.b, first + i);
                    job.emit(at, rows, columns, sums + i * rows * columns, columns);
                }
            }
        });
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
