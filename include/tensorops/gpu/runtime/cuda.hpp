// All that is particular to NVIDIA: the CUDA runtime, and CUB's warp and block primitives. hip.hpp documents the names.
#pragma once

#include <tensorops/core/half.hpp>

#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/util_ptx.cuh>
#include <cuda_runtime.h>

#include <cstdint>

#ifndef __CUDACC_RELAXED_CONSTEXPR__
#error "tensorops: nvcc needs --expt-relaxed-constexpr"
#endif

#define TENSOROPS_GPU_API(name) cuda##name
#define TENSOROPS_KERNEL_ARGUMENT const __grid_constant__
#define TENSOROPS_DEVICE_APART __device__ __noinline__

namespace tensorops::detail::inline TENSOROPS_ABI {

inline constexpr auto status_out_of_memory = cudaErrorMemoryAllocation;
inline constexpr auto attribute_has_pools = cudaDevAttrMemoryPoolsSupported;
using pointer_attributes = cudaPointerAttributes;

inline cudaError_t find_identity(cudaStream_t stream, unsigned long long& identity) {
    return cudaStreamGetId(stream, &identity);
}

inline cudaError_t find_device([[maybe_unused]] cudaStream_t stream, int& device) {
#if CUDART_VERSION >= 12080
    return cudaStreamGetDevice(stream, &device);
#else
    return cudaGetDevice(&device);
#endif
}

} // namespace tensorops::detail::inline TENSOROPS_ABI

namespace tensorops::detail::inline TENSOROPS_ABI::device {

inline constexpr int wave_size = 32;

using four_words = uint4;
using two_words = uint2;

__device__ TENSOROPS_INLINE void unpack(uint4 x, std::uint32_t* to) {
    to[0] = x.x;
    to[1] = x.y;
    to[2] = x.z;
    to[3] = x.w;
}
__device__ TENSOROPS_INLINE void unpack(uint2 x, std::uint32_t* to) {
    to[0] = x.x;
    to[1] = x.y;
}

__device__ TENSOROPS_INLINE void trap() { __trap(); }

__device__ TENSOROPS_INLINE float rough_exp2(float x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}
__device__ TENSOROPS_INLINE float rough_reciprocal(float x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

/// Written in C++, it takes six.
__device__ TENSOROPS_INLINE std::int64_t multiply_add_wide(std::int32_t a, std::int32_t b, std::int64_t c) {
    asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(c) : "r"(a), "r"(b));
    return c;
}

template <class T>
__device__ TENSOROPS_INLINE std::uint32_t round_pair(float first, float second) {
    std::uint32_t both = T(first).bits | std::uint32_t{T(second).bits} << 16;
#if __CUDA_ARCH__ >= 800
    if constexpr (std::is_same_v<T, half>)
        asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(both) : "f"(first), "f"(second));
    else
        asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(both) : "f"(first), "f"(second));
#endif
    return both;
}

template <class Integer>
__device__ TENSOROPS_INLINE Integer pinned(Integer x) {
    if constexpr (sizeof x == 8)
        asm volatile("" : "+l"(x));
    else
        asm volatile("" : "+r"(x));
    return x;
}

/// Written as an assignment, a store of computed words is split into four.
template <bool IsGlobal>
__device__ TENSOROPS_INLINE void store_words(uint4* to, const std::uint32_t* x) {
    if (IsGlobal || __isGlobal(to))
        asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};"
                     :
                     : "l"(__cvta_generic_to_global(to)), "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3])
                     : "memory");
    else
        asm volatile("st.v4.b32 [%0], {%1, %2, %3, %4};"
                     :
                     : "l"(to), "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3])
                     : "memory");
}

template <class Argument>
cudaError_t start_kernel(void (*kernel)(Argument), unsigned blocks, unsigned threads, cudaStream_t stream,
                         Argument& argument) {
    void* arguments[] = {&argument};
    return cudaLaunchKernel(kernel, dim3(blocks), dim3(threads), arguments, 0, stream);
}

template <int Lanes>
struct lane_group {
    template <class T>
    static __device__ TENSOROPS_INLINE T exchange(const T& x, int lane_mask) {
        std::uint32_t words[(sizeof(T) + 3) / 4]{};
        __builtin_memcpy(words, &x, sizeof x);
#pragma unroll
        for (std::uint32_t& word : words) word = __shfl_xor_sync(members(), word, lane_mask, Lanes);
        T other = x;
        __builtin_memcpy(static_cast<void*>(&other), words, sizeof x);
        return other;
    }
    template <class T>
    static __device__ TENSOROPS_INLINE T broadcast(const T& x, int from, int width) {
        return cub::ShuffleIndex<Lanes>(x, (static_cast<int>(lane() % Lanes) & -width) + from, members());
    }
    /// Half the instructions of CUB's, which predicates each step.
    template <class T, class Combine>
    static __device__ TENSOROPS_INLINE T reduce(T x, Combine combine) {
#pragma unroll
        for (int mask = 1; mask < Lanes; mask *= 2) x = combine(x, exchange(x, mask));
        return cub::ShuffleIndex<Lanes>(x, 0, members());
    }
    static __device__ TENSOROPS_INLINE void synchronize() { __syncwarp(members()); }

private:
    static __device__ TENSOROPS_INLINE unsigned lane() {
        unsigned number;
        asm("mov.u32 %0, %%laneid;" : "=r"(number));
        return number;
    }
    static __device__ TENSOROPS_INLINE unsigned members() {
        return Lanes == 32 ? ~0U : (~0U >> (32 - Lanes)) << (lane() & (32 - Lanes));
    }
};

template <class T, int Threads>
struct block_scan {
    template <class Combine>
    static __device__ TENSOROPS_INLINE T exclusive(T x, T first, T& total, Combine combine) {
        using primitive = cub::BlockScan<T, Threads, cub::BLOCK_SCAN_WARP_SCANS>;
        __shared__ typename primitive::TempStorage storage;
        T before = first;
        primitive(storage).ExclusiveScan(x, before, first, combine, total);
        __syncthreads();
        return before;
    }
};

template <int Threads, class Key, int Items>
__device__ TENSOROPS_INLINE void block_sort(Key (&keys)[Items], std::int32_t (&values)[Items]) {
    using primitive = cub::BlockRadixSort<Key, Threads, Items, std::int32_t>;
    __shared__ typename primitive::TempStorage storage;
    primitive(storage).SortBlockedToStriped(keys, values);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
