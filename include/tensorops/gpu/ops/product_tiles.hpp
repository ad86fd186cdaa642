// The inner loop of a product on a GPU: slices of both operands pass through shared memory.
#pragma once

#include <tensorops/gpu/ops/job.hpp>
#include <tensorops/op/matmul.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// A block makes a square tile of the result, and each thread a square of that in registers. A loader of an operand has
/// `fetch(depth that is left)`, which starts to load its next slice, and `share(tile)`, which stores that.
struct product_tiles {
    static constexpr int most_threads = 256;
    static constexpr int side = 64;
    static constexpr int own = 4;    // the side of a thread's square
    static constexpr int slice = 16; // the depth that is in shared memory at once
    static constexpr int loads = side * slice / most_threads;
    /// The padding spreads the depth over the banks, and keeps a thread's elements aligned as one pack.
    static constexpr int pitch = side + own;
    /// With fewer rows or columns than this, nearly all of a tile would be wasted.
    static constexpr std::int64_t thinnest = 8;

    static TENSOROPS_DEVICE int first_row() { return static_cast<int>(threadIdx.x / (side / own) * own); }
    static TENSOROPS_DEVICE int first_column() { return static_cast<int>(threadIdx.x % (side / own) * own); }

    template <class T>
    struct alignas(16) shared_slices {
        T a[slice][pitch], b[slice][pitch];
    };

    /// Four levels of the depth.
    template <class T>
    static TENSOROPS_DEVICE void add_products(T (&sums)[own][own], const T (*a)[pitch], const T (*b)[pitch]) {
        TENSOROPS_UNROLL
        for (int k = 0; k < 4; ++k) {
            const T* x = a[k] + first_row();
            const T* y = b[k] + first_column();
            TENSOROPS_UNROLL
            for (int i = 0; i < own * own; ++i)
                sums[i / own][i % own] = multiply_add(x[i / own], y[i % own], sums[i / own][i % own]);
        }
    }

    template <class T, class FromA, class FromB>
    static TENSOROPS_DEVICE void multiply(T (&totals)[own][own], FromA& a, FromB& b, std::int64_t depth) {
        __shared__ shared_slices<T> shared;
        a.fetch(depth);
        b.fetch(depth);
        for (std::int64_t first = 0; first < depth;) {
            T sums[own][own]{};
            TENSOROPS_KEEP_LOOP
            for (const std::int64_t end = smaller(first + product_block, depth); first < end; first += slice) {
                a.share(shared.a);
                b.share(shared.b);
                __syncthreads();
                // The next slice is on its way during the arithmetic on this one.
                a.fetch(depth - first - slice);
                b.fetch(depth - first - slice);
                // Unrolled in full, all the reads would come first, and their registers would limit occupancy.
                TENSOROPS_KEEP_LOOP
                for (int k = 0; k < slice; k += 4) add_products(sums, shared.a + k, shared.b + k);
                __syncthreads();
            }
            TENSOROPS_UNROLL
            for (int i = 0; i < own * own; ++i)
                totals[i / own][i % own] = add(totals[i / own][i % own], sums[i / own][i % own]);
        }
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
