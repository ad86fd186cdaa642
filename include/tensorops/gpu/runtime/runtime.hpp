// Picks the vendor's runtime, and turns its failures into exceptions.
#pragma once

#ifdef __NVCC__
#include <tensorops/gpu/runtime/cuda.hpp>
#else
#include <tensorops/gpu/runtime/hip.hpp>
#endif

#include <tensorops/core/message.hpp>
#include <tensorops/gpu/runtime/elements.hpp>

/// For the functions that kernels are assembled from.
#define TENSOROPS_DEVICE __device__ TENSOROPS_INLINE

#ifdef TENSOROPS_DEVICE_PASS
/// For loops over arrays that must end up in registers.
#define TENSOROPS_UNROLL _Pragma("unroll")
/// For loops whose body is unrolled already.
#define TENSOROPS_KEEP_LOOP _Pragma("unroll 1")
#else
#define TENSOROPS_UNROLL
#define TENSOROPS_KEEP_LOOP
#endif

namespace tensorops {

/// `hipStream_t`, or `cudaStream_t` under nvcc.
using gpu_stream = TENSOROPS_GPU_API(Stream_t);

/// How many GPUs this process can use: 0 where there is no device or no driver.
TENSOROPS_PER_BUILD inline int gpu_count() {
    int count = 0;
    if (TENSOROPS_GPU_API(GetDeviceCount)(&count) == TENSOROPS_GPU_API(Success)) return count;
    static_cast<void>(TENSOROPS_GPU_API(GetLastError)());
    return 0;
}

namespace detail::inline TENSOROPS_ABI {

using gpu_status = TENSOROPS_GPU_API(Error_t);

[[noreturn]] TENSOROPS_COLD inline void throw_for_status(gpu_status status, const char* doing, std::int64_t bytes) {
    // The runtime remembers the failure, and the user's next check of a launch would find it.
    static_cast<void>(TENSOROPS_GPU_API(GetLastError)());
    message out;
    out << "gpu: ";
    if (status == status_out_of_memory)
        out << "out of device memory";
    else
        out << (gpu_count() == 0 ? "no device is available" : "the runtime failed");
    out << " while " << doing;
    if (bytes != 0) out << " " << bytes << " bytes";
    out << " (" << TENSOROPS_GPU_API(GetErrorString)(status) << ")";
    raise<device_error>(out.text);
}

/// Checks the result of a runtime call.
inline void check_status(gpu_status status, const char* doing, std::int64_t bytes = 0) {
    if (status != TENSOROPS_GPU_API(Success)) throw_for_status(status, doing, bytes);
}

inline void wait_for_stream(gpu_stream stream) {
    check_status(TENSOROPS_GPU_API(StreamSynchronize)(stream), "waiting for a stream");
}
inline void wait_for_device() { check_status(TENSOROPS_GPU_API(DeviceSynchronize)(), "waiting for the device"); }

/// Copies after the stream's earlier work, and waits until that is done.
inline void copy_and_wait(void* to, const void* from, std::int64_t bytes, TENSOROPS_GPU_API(MemcpyKind) direction,
                          gpu_stream stream) {
    if (bytes != 0)
        check_status(TENSOROPS_GPU_API(MemcpyAsync)(to, from, static_cast<std::size_t>(bytes), direction, stream),
                     "copying", bytes);
    wait_for_stream(stream);
}

} // namespace detail::inline TENSOROPS_ABI
} // namespace tensorops
