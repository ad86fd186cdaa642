// What the parts of the emulated runtime share. Any host thread may call it, but only one at a time.
#pragma once

#include "hip/hip_runtime_api.h"

#include <functional>

namespace emulator::detail {

// In devices.cpp.

int current_device();
/// Leaves an error for the calling thread's `hipGetLastError`, and returns it.
hipError_t refuse(hipError_t error);

template <class Action>
hipError_t if_present(Action action) {
    if (!settings().present) return refuse(hipErrorNoDevice);
    action();
    return hipSuccess;
}

// In streams.cpp.

hipError_t enqueue(hipStream_t stream, std::function<void()> work);
bool is_capturing(hipStream_t stream);
/// Whether a capture is under way that forbids this thread what a graph cannot replay.
bool is_barred_by_capture();

// In memory.cpp.

/// Lets the running code touch device memory, or stops it.
void set_all_accessible(bool accessible);
/// What happens at each synchronisation: pools give back what they are not told to keep.
void trim_pools();
void release_all_memory(int device);

} // namespace emulator::detail
