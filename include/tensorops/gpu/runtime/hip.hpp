// All that is particular to AMD: the HIP runtime, and rocPRIM's wave and block primitives. cuda.hpp has the same names.
#pragma once

#include <hip/hip_runtime.h>

#include <tensorops/core/config.hpp>

// rocPRIM 5 leaves this out of the headers that need it.
#include <rocprim/functional.hpp>

#include <rocprim/block/block_radix_sort.hpp>
#include <rocprim/block/block_scan.hpp>
#include <rocprim/warp/warp_reduce.hpp>

#include <atomic>
#include <cstdint>

/// A name in the runtime's API: `TENSOROPS_GPU_API(Malloc)` is `hipMalloc`.
#define TENSOROPS_GPU_API(name) hip##name
#define TENSOROPS_KERNEL_ARGUMENT const
/// For code that a kernel seldom runs. It is a call on NVIDIA; here a call would give every thread a stack.
#define TENSOROPS_DEVICE_APART __device__ TENSOROPS_INLINE

namespace tensorops::detail {

/// Tells apart the streams that exist at one time. Each thread has its own behind the handle `hipStreamPerThread`.
inline unsigned long long identity_of_handle(hipStream_t stream) {
    static std::atomic<unsigned long long> threads = 0;
    thread_local const unsigned long long own = 2 * threads++ + 1; // no handle is odd
    return stream == hipStreamPerThread ? own : reinterpret_cast<std::uintptr_t>(stream);
}

} // namespace tensorops::detail

namespace tensorops::detail::inline TENSOROPS_ABI {

inline constexpr auto status_out_of_memory = hipErrorOutOfMemory;
inline constexpr auto attribute_has_pools = hipDeviceAttributeMemoryPoolsSupported;
using pointer_attributes = hipPointerAttribute_t;

/// A number that no other stream has or, from ROCm 7.1 on, ever had. The stream must not be capturing.
template <class Stream>
hipError_t find_identity(Stream stream, unsigned long long& identity) {
    if constexpr (requires { hipStreamGetId(stream, &identity); }) {
        return hipStreamGetId(stream, &identity);
    } else {
        identity = identity_of_handle(stream);
        return hipSuccess;
    }
}

inline hipError_t find_device(hipStream_t stream, int& device) {
    device = hipGetStreamDeviceId(stream);
    return device < 0 ? hipErrorInvalidHandle : hipSuccess;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// Right only in device code: the host pass serves every target at once.
#if defined(__GFX8__) || defined(__GFX9__)
inline constexpr int wave_size = 64;
#else
inline constexpr int wave_size = 32;
#endif

/// What one instruction loads or stores.
using four_words __attribute__((vector_size(16), may_alias)) = std::uint32_t;
using two_words __attribute__((vector_size(8), may_alias)) = std::uint32_t;

TENSOROPS_HOST_DEVICE TENSOROPS_INLINE void unpack(four_words x, std::uint32_t* to) {
    to[0] = x[0];
    to[1] = x[1];
    to[2] = x[2];
    to[3] = x[3];
}
TENSOROPS_HOST_DEVICE TENSOROPS_INLINE void unpack(two_words x, std::uint32_t* to) {
    to[0] = x[0];
    to[1] = x[1];
}

/// ROCm then aborts the process. On CUDA every later call fails, until the process ends.
__device__ TENSOROPS_INLINE void trap() { __builtin_trap(); }

// The special function unit's 2^x and 1 / x, within two units in the last place. Subnormal numbers count as 0, both
// going in and coming out.
__device__ TENSOROPS_INLINE float rough_exp2(float x) { return __builtin_amdgcn_exp2f(x); }
__device__ TENSOROPS_INLINE float rough_reciprocal(float x) { return __builtin_amdgcn_rcpf(x); }

/// a * b + c, wrapping, in one instruction.
__device__ TENSOROPS_INLINE std::int64_t multiply_add_wide(std::int32_t a, std::int32_t b, std::int64_t c) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(std::int64_t{a} * b) + static_cast<std::uint64_t>(c));
}

/// Two floats, rounded to a 16-bit type, as they lie in memory.
template <class T>
__device__ TENSOROPS_INLINE std::uint32_t round_pair(float first, float second) {
    return T(first).bits | std::uint32_t{T(second).bits} << 16;
}

/// `x`, worked out just here: the compiler neither repeats that work further on, nor reuses what it got from `x`
/// before.
template <class Integer>
__device__ TENSOROPS_INLINE Integer pinned(Integer x) {
#ifdef TENSOROPS_DEVICE_PASS
    asm volatile("" : "+v"(x));
#endif
    return x;
}

/// `IsGlobal` promises that `to` is not in shared memory.
template <bool IsGlobal>
__device__ TENSOROPS_INLINE void store_words(four_words* to, const std::uint32_t* x) {
    *to = four_words{x[0], x[1], x[2], x[3]};
}

/// A kernel, as the runtime takes it.
template <class Argument>
struct kernel_address {
    void (*function)(Argument);
    operator const void*() const { return reinterpret_cast<const void*>(function); }
};

/// Returns the launch's own status, where `<<<...>>>` would leave it among the errors of the user's earlier calls.
template <class Argument>
hipError_t start_kernel(void (*kernel)(Argument), unsigned blocks, unsigned threads, hipStream_t stream,
                        Argument& argument) {
    void* arguments[] = {&argument};
    return hipLaunchKernel(kernel_address<Argument>{kernel}, dim3(blocks), dim3(threads), arguments, 0, stream);
}

/// `Lanes` neighbouring lanes of a wave, which call each function together.
template <int Lanes>
struct lane_group {
    template <class T>
    static __device__ TENSOROPS_INLINE T exchange(const T& x, int lane_mask) {
        return rocprim::warp_shuffle_xor(x, lane_mask, Lanes);
    }
    /// The value of lane `from` in each run of `width` lanes.
    template <class T>
    static __device__ TENSOROPS_INLINE T broadcast(const T& x, int from, int width) {
        return rocprim::warp_shuffle(x, from, width);
    }
    /// Every lane gets the result.
    template <class T, class Combine>
    static __device__ TENSOROPS_INLINE T reduce(T x, Combine combine) {
        using primitive = rocprim::warp_reduce<T, Lanes, true>;
        typename primitive::storage_type none; // empty, since Lanes is a power of two
        primitive().reduce(x, x, none, combine);
        return x;
    }
    static __device__ TENSOROPS_INLINE void synchronize() {
#ifdef TENSOROPS_DEVICE_PASS
        __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "wavefront");
#endif
        rocprim::wave_barrier();
    }
};

/// A scan over a block of exactly `Threads` threads, which all call it. It ends with a barrier.
template <class T, int Threads>
struct block_scan {
    /// The combination of `first` with the values of the threads before this one. `total` gets that of all the values,
    /// without `first`.
    template <class Combine>
    static __device__ TENSOROPS_INLINE T exclusive(T x, T first, T& total, Combine combine) {
        using primitive = rocprim::block_scan<T, Threads>;
        __shared__ typename primitive::storage_type storage;
        T before = first;
        primitive().exclusive_scan(x, before, first, total, storage, combine);
        __syncthreads();
        return before;
    }
};

/// A stable sort of the `Items` consecutive pairs that each of `Threads` threads holds. Afterwards a thread's item `i`
/// is number `i * Threads + threadIdx.x`.
template <int Threads, class Key, int Items>
__device__ TENSOROPS_INLINE void block_sort(Key (&keys)[Items], std::int32_t (&values)[Items]) {
    using primitive = rocprim::block_radix_sort<Key, Threads, Items, std::int32_t>;
    __shared__ typename primitive::storage_type storage;
    primitive().sort_to_striped(keys, values, storage);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
