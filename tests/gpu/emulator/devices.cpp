// The emulated devices: their settings and properties, and each host thread's current device and last error.
#include "runtime.hpp"

#include <cstdlib>
#include <string_view>
#include <utility>

namespace emulator {

namespace {

thread_local int current = 0;
thread_local hipError_t last_error = hipSuccess;

bool starts_reversed() {
    const char* chosen = std::getenv("TENSOROPS_EMULATOR_ORDER");
    const std::string_view order = chosen == nullptr ? "forward" : chosen;
    if (order != "forward" && order != "reversed") detail::fail("TENSOROPS_EMULATOR_ORDER is forward or reversed");
    return order == "reversed";
}

} // namespace

device_settings& settings() {
    static device_settings chosen{.reversed = starts_reversed(),
                                  .drops_barrier = std::getenv("TENSOROPS_EMULATOR_DROP_BARRIER") != nullptr};
    return chosen;
}

call_counts& counts() {
    static call_counts totals;
    return totals;
}

int detail::current_device() { return current; }

hipError_t detail::refuse(hipError_t error) { return last_error = error; }

} // namespace emulator

using namespace emulator;
using namespace emulator::detail;

const char* hipGetErrorString(hipError_t error) {
    switch (error) {
    case hipSuccess: return "no error";
    case hipErrorOutOfMemory: return "out of memory";
    case hipErrorInvalidConfiguration: return "invalid configuration argument";
    case hipErrorNoDevice: return "no ROCm-capable device is detected";
    case hipErrorStreamCaptureUnsupported: return "operation not permitted when stream is capturing";
    case hipErrorInvalidHandle: return "invalid resource handle";
    case hipErrorNotSupported: return "operation not supported";
    default: return "invalid argument";
    }
}

hipError_t hipGetLastError() { return std::exchange(last_error, hipSuccess); }

hipError_t hipGetDeviceCount(int* count) {
    *count = 0;
    return if_present([&] { *count = device_count; });
}

hipError_t hipGetDevice(int* number) {
    return if_present([&] { *number = current; });
}

hipError_t hipSetDevice(int number) {
    if (number < 0 || number >= device_count) return refuse(hipErrorInvalidDevice);
    return if_present([&] { current = number; });
}

hipError_t hipDeviceReset() {
    const hipError_t waited = hipDeviceSynchronize();
    if (waited == hipSuccess) release_all_memory(current);
    return waited;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int /*device*/) {
    return if_present([&] {
        *properties = {"SIMT emulator", settings().memory_bytes, detail::wave_size, settings().multiprocessors};
    });
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int /*device*/) {
    return if_present([&] {
        switch (attribute) {
        case hipDeviceAttributeMultiprocessorCount: *value = settings().multiprocessors; break;
        case hipDeviceAttributeWarpSize: *value = detail::wave_size; break;
        case hipDeviceAttributeMaxThreadsPerMultiProcessor: *value = 2048; break;
        case hipDeviceAttributeMemoryPoolsSupported: *value = settings().has_memory_pools ? 1 : 0; break;
        }
    });
}
