// The threads that share a reduction, and how they combine their totals. All of a team call together, and all get the
// same bits.
#pragma once

#include <tensorops/core/list.hpp>
#include <tensorops/gpu/runtime/runtime.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// The threads in a block of most kernels.
inline constexpr int block_threads = 256;

template <class Reducer>
struct combining {
    template <class T>
    TENSOROPS_INLINE constexpr T operator()(const T& a, const T& b) const {
        return Reducer::combine(a, b);
    }
};

/// One thread.
struct solo_team {
    static constexpr int rank = 0;
    static constexpr int size = 1;

    template <class Reducer, class T>
    TENSOROPS_DEVICE T reduce(T x) const {
        return x;
    }
    TENSOROPS_DEVICE void synchronize() const {}
};

/// `size` neighbouring threads: a power of two up to `Lanes`, or a whole block of at most `Most`, in runs of `Lanes`.
template <int Lanes, int Most>
struct row_team {
    int rank, size;

    template <class Reducer, class T>
    TENSOROPS_DEVICE T reduce(T x) const {
        using lanes = lane_group<Lanes>;
        if (size < Lanes) {
            for (int mask = 1; mask < size; mask *= 2) x = Reducer::combine(x, lanes::exchange(x, mask));
            return lanes::broadcast(x, 0, size);
        }
        if constexpr (Lanes > 1) x = lanes::reduce(x, combining<Reducer>{});
        if constexpr (Most > Lanes) {
            if (size == Lanes) return x;
            __shared__ T totals[Most / Lanes];
            const unsigned lane = static_cast<unsigned>(rank) % Lanes;
            const unsigned runs = static_cast<unsigned>(size) / Lanes;
            if (lane == 0) totals[static_cast<unsigned>(rank) / Lanes] = x;
            __syncthreads();
            if constexpr (Most / Lanes > 4 && Most / Lanes <= Lanes) {
                x = Reducer::identity();
                if (lane < runs) x = totals[lane];
                x = lanes::reduce(x, combining<Reducer>{});
            } else {
                x = totals[0];
                for (unsigned i = 1; i < runs; ++i) x = Reducer::combine(x, totals[i]);
            }
            __syncthreads();
        }
        return x;
    }
    TENSOROPS_DEVICE void synchronize() const {
        if (Most > Lanes && size > Lanes)
            __syncthreads();
        else
            lane_group<Lanes>::synchronize();
    }
};

/// The threads of one column, in a block of `block_threads` that is `across` wide. `across` is a power of two.
struct column_team {
    int across, column, rank, size;

    TENSOROPS_DEVICE explicit column_team(int across_bits)
        : across(1 << across_bits), column(static_cast<int>(threadIdx.x) & (across - 1)),
          rank(static_cast<int>(threadIdx.x) >> across_bits), size(block_threads >> across_bits) {}

    template <class Reducer, class T>
    TENSOROPS_DEVICE T reduce(T x) const {
        if (size == 1) return x;
        for (int mask = across; mask < wave_size; mask *= 2)
            x = Reducer::combine(x, lane_group<wave_size>::exchange(x, mask));
        __shared__ T totals[block_threads];
        totals[threadIdx.x] = x;
        __syncthreads();
        const int step = across < wave_size ? wave_size : across;
        x = totals[column];
        for (int i = column + step; i < block_threads; i += step) x = Reducer::combine(x, totals[i]);
        __syncthreads();
        return x;
    }
    TENSOROPS_DEVICE void synchronize() const { __syncthreads(); }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
