// Stands in for HIP's kernel language, so that clang compiles kernels as plain C++ for the emulator.
// TENSOROPS_EMULATED_WAVE is the wave size, 32 or 64.
#pragma once

#include "hip_runtime_api.h"

// rocPRIM expects HIP to have included these.
#include <algorithm>
#include <cstring>

// AddressSanitizer checks the __shared__ variables of a template only if the function's linkage is internal.
#define __global__ __attribute__((internal_linkage))
#define __device__ __attribute__((internal_linkage))
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
// One block runs at a time, so it can have the only copy.
#define __shared__ static __attribute__((section(".emulated_shared")))

// rocPRIM chooses its cross-lane instructions by these, and tensorops its wave size.
#define __AMDGCN_WAVEFRONT_SIZE TENSOROPS_EMULATED_WAVE
#if TENSOROPS_EMULATED_WAVE == 32
#define __gfx1030__ 1
#elif TENSOROPS_EMULATED_WAVE == 64
#define __GFX9__ 1
#else
#error "define TENSOROPS_EMULATED_WAVE as 32 or 64"
#endif

inline constexpr int warpSize = TENSOROPS_EMULATED_WAVE;
inline constexpr const dim3& threadIdx = emulator::detail::here.thread;
inline constexpr const dim3& blockIdx = emulator::detail::here.block;
inline constexpr const dim3& blockDim = emulator::detail::here.block_size;
inline constexpr const dim3& gridDim = emulator::detail::here.grid_size;

namespace emulator::detail {

// The runtime is compiled once for both wave sizes, and learns here which one the program has.
__attribute__((constructor(101))) inline void announce_wave_size() { wave_size = warpSize; }

template <class Body>
struct kernel_with final : bound_kernel {
    explicit kernel_with(const Body& body) : body(body) {}
    void run_thread() const override { body(); }
    Body body;
};

template <class T>
T value_of_lane(T mine, int source) {
    static_assert(sizeof(T) <= sizeof(std::uint64_t));
    std::uint64_t word = 0;
    __builtin_memcpy(&word, &mine, sizeof mine);
    word = exchange(word, source);
    __builtin_memcpy(&mine, &word, sizeof mine);
    return mine;
}

inline float flushed(float x) { return __builtin_fabsf(x) < 0x1p-126F ? __builtin_copysignf(0, x) : x; }

/// A special function unit's result. The argument's bits choose an error of up to two units in the last place, which is
/// NVIDIA's bound; AMD's is one. Powers of two are exact.
inline float roughly(float argument, double exact) {
    const auto word = __builtin_bit_cast(std::uint32_t, flushed(static_cast<float>(exact)));
    const bool is_exact = (word & 0x7fffffU) == 0 || exact != exact;
    const std::uint32_t error = (__builtin_bit_cast(std::uint32_t, argument) * 0x9e3779b9U >> 16) % 5 - 2;
    return __builtin_bit_cast(float, is_exact ? word : word + error);
}

/// Fibers switch only at barriers, so every update is atomic.
template <class T>
T replace(T* address, T with) {
    const T old = *address;
    *address = with;
    return old;
}

} // namespace emulator::detail

template <class... Parameters>
hipError_t hipLaunchKernelGGL(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t dynamic_shared_bytes,
                              hipStream_t stream, std::type_identity_t<Parameters>... arguments) {
    static_assert((std::is_trivially_copyable_v<Parameters> && ...), "a kernel's arguments are copied as bytes");
    static_assert((sizeof(Parameters) + ... + 0) <= 4096, "a kernel takes at most 4 KiB of arguments");
    if (dynamic_shared_bytes != 0) emulator::detail::fail("dynamic shared memory is not emulated");
    return emulator::detail::launch(new emulator::detail::kernel_with([=] { kernel(arguments...); }), grid, block,
                                    stream);
}

/// HIP takes an address alone, and finds the kernel's parameters in its code object.
template <template <class> class Address, class Parameter>
hipError_t hipLaunchKernel(Address<Parameter> kernel, dim3 grid, dim3 block, void** arguments,
                           std::size_t dynamic_shared_bytes, hipStream_t stream) {
    return hipLaunchKernelGGL(kernel.function, grid, block, dynamic_shared_bytes, stream,
                              *static_cast<const Parameter*>(arguments[0]));
}

namespace emulator {

/// What the build puts for `kernel<<<grid, block>>>`.
template <class... Parameters>
auto launcher(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t dynamic_shared_bytes = 0,
              hipStream_t stream = nullptr) {
    return [=](Parameters... arguments) {
        hipLaunchKernelGGL(kernel, grid, block, dynamic_shared_bytes, stream, arguments...);
    };
}

} // namespace emulator

inline int __lane_id() { return emulator::detail::here.lane; }

inline void __syncthreads() { emulator::detail::block_barrier(false); }
inline int __syncthreads_count(int vote) { return emulator::detail::block_barrier(vote != 0); }
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
inline int __syncthreads_and(int vote) { return __syncthreads_count(vote == 0) == 0; }
inline void __builtin_amdgcn_wave_barrier() { emulator::detail::ballot(false); }
inline void __builtin_amdgcn_fence(int /*order*/, const char* /*scope*/) {}
inline void __threadfence_block() {}
inline void __threadfence() {}
inline void __threadfence_system() {}

inline unsigned long long __ballot(int vote) { return emulator::detail::ballot(vote != 0); }
inline int __any(int vote) { return __ballot(vote) != 0; }
inline int __all(int vote) { return __ballot(vote == 0) == 0; }

template <class T>
T __shfl(T mine, int source, int width = warpSize) {
    return emulator::detail::value_of_lane(mine, __lane_id() / width * width + (source & (width - 1)));
}
template <class T>
T __shfl_up(T mine, unsigned distance, int width = warpSize) {
    const int source = __lane_id() % width - static_cast<int>(distance);
    return __shfl(mine, source >= 0 ? source : __lane_id(), width);
}
template <class T>
T __shfl_down(T mine, unsigned distance, int width = warpSize) {
    const int source = __lane_id() % width + static_cast<int>(distance);
    return __shfl(mine, source < width ? source : __lane_id(), width);
}
template <class T>
T __shfl_xor(T mine, int mask, int width = warpSize) {
    const int source = __lane_id() ^ mask;
    return emulator::detail::value_of_lane(mine, source / width <= __lane_id() / width ? source : __lane_id());
}

/// AMD's data-parallel moves, which see a wave as rows of 16 lanes.
inline int __builtin_amdgcn_mov_dpp(int mine, int control, int /*row_mask*/, int /*bank_mask*/, bool /*bound*/) {
    return emulator::detail::value_of_lane(mine, emulator::detail::source_of_move(control));
}
/// AMD's swizzle in its bit-mask mode: five bits each of and, or and xor, within 32 lanes.
inline int __builtin_amdgcn_ds_swizzle(int mine, int pattern) {
    if (pattern >= 0x8000) emulator::detail::fail("this swizzle is not emulated");
    return __shfl(mine, ((__lane_id() & pattern) | pattern >> 5) ^ pattern >> 10, 32);
}

inline float __builtin_amdgcn_exp2f(float x) {
    return emulator::detail::roughly(x, __builtin_exp2(emulator::detail::flushed(x)));
}
inline float __builtin_amdgcn_rcpf(float x) { return emulator::detail::roughly(x, 1.0 / emulator::detail::flushed(x)); }

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __ffs(unsigned bits) { return __builtin_ffs(static_cast<int>(bits)); }
inline int __ffsll(unsigned long long bits) { return __builtin_ffsll(static_cast<long long>(bits)); }
inline unsigned __umulhi(unsigned a, unsigned b) { return static_cast<unsigned>(std::uint64_t{a} * b >> 32); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return static_cast<unsigned long long>(static_cast<__uint128_t>(a) * b >> 64);
}
/// These two count the bits of earlier lanes, in the low and the high half of a lane mask.
inline unsigned __mbcnt_lo(unsigned low, unsigned sum) { return sum + __popcll(low & ((1ULL << __lane_id()) - 1)); }
inline unsigned __mbcnt_hi(unsigned high, unsigned sum) {
    return sum + __popcll(std::uint64_t{high} << 32 & ((1ULL << __lane_id()) - 1));
}

template <class T>
T atomicExch(T* address, std::type_identity_t<T> value) {
    return emulator::detail::replace(address, value);
}
template <class T>
T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
    return atomicExch(address, *address == expected ? value : *address);
}
template <class T>
T atomicAdd(T* address, std::type_identity_t<T> value) {
    return atomicExch(address, *address + value);
}
template <class T>
T atomicOr(T* address, std::type_identity_t<T> value) {
    return atomicExch(address, *address | value);
}
template <class T>
T atomicMin(T* address, std::type_identity_t<T> value) {
    return atomicExch(address, std::min(*address, value));
}
template <class T>
T atomicMax(T* address, std::type_identity_t<T> value) {
    return atomicExch(address, std::max(*address, value));
}
inline unsigned atomicInc(unsigned* address, unsigned last) {
    return atomicExch(address, *address < last ? *address + 1 : 0);
}
