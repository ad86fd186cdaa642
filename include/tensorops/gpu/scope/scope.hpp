// The executors for use inside a kernel: which threads run a function together.
#pragma once

#include <tensorops/gpu/runtime/faults.hpp>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI::device {

TENSOROPS_DEVICE int thread_in_block() {
    return static_cast<int>((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x);
}
TENSOROPS_DEVICE int threads_in_block() { return static_cast<int>(blockDim.x * blockDim.y * blockDim.z); }

} // namespace detail::inline TENSOROPS_ABI::device

inline namespace TENSOROPS_ABI {

// Each scope has `size()`, its number of threads, `rank()`, the caller's number among them, and `is_block`, whether a
// call may use barriers. All of its threads must make the same call with the same views. Without `faults`, a fault
// traps.

/// The calling thread alone.
struct thread {
    fault_log faults = {};

    static constexpr bool is_block = false;
    static constexpr int size() { return 1; }
    static constexpr int rank() { return 0; }
};

/// `Lanes` neighbouring lanes of a wave, such as those that hold one row of a matrix instruction's result.
template <int Lanes>
struct subwave {
    static_assert(Lanes > 0 && Lanes <= 32 && (Lanes & (Lanes - 1)) == 0,
                  "tensorops: a subwave has 1, 2, 4, 8, 16 or 32 lanes");
    fault_log faults = {};

    static constexpr bool is_block = false;
    static constexpr int size() { return Lanes; }
    static TENSOROPS_DEVICE int rank() { return detail::device::thread_in_block() & (Lanes - 1); }
};

/// A whole wave, or warp.
struct wave {
    fault_log faults = {};

    static constexpr bool is_block = false;
    /// 32 or 64. It is right only in device code.
    static constexpr int size() { return detail::device::wave_size; }
    static TENSOROPS_DEVICE int rank() { return detail::device::thread_in_block() & (size() - 1); }
};

/// A whole block, of exactly `Threads` threads in any shape.
template <int Threads>
struct block {
    static_assert(Threads > 0 && Threads <= 1024, "tensorops: a block has 1 to 1024 threads");
    fault_log faults = {};

    static constexpr bool is_block = true;
    static constexpr int size() { return Threads; }
    static TENSOROPS_DEVICE int rank() { return detail::device::thread_in_block(); }
};

} // namespace TENSOROPS_ABI

namespace detail::inline TENSOROPS_ABI {

template <class Scope>
concept kernel_scope = requires { Scope::is_block; };

} // namespace detail::inline TENSOROPS_ABI
} // namespace tensorops
