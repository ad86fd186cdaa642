// The emulated HIP runtime. Queued work runs as late as the rules allow, when something waits for it, so a missing
// synchronisation gives a wrong result. Under AddressSanitizer, host code that touches device memory is stopped.
#include "hip/hip_runtime_api.h"

#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#pragma weak __asan_poison_memory_region
#pragma weak __asan_unpoison_memory_region

struct emulated_graph {
    std::vector<std::function<void()>> work;
};

struct emulated_stream {
    /// Whether it waits for the null stream, and the null stream for it.
    bool blocking = true;
    std::unique_ptr<emulated_graph> capture;
};

struct emulated_event {
    hipStream_t stream = nullptr;
    std::chrono::steady_clock::time_point reached;
};

namespace emulator {

namespace {

struct queued {
    hipStream_t stream;
    std::function<void()> work;
};

struct device_state {
    std::vector<queued> queue;
    std::map<char*, std::size_t, std::less<>> allocations;
    hipError_t last_error = hipSuccess;
    int captures = 0;
};

/// Never destroyed, because destructors of static objects may still release memory.
device_state& device() {
    static device_state& state = *new device_state;
    return state;
}

hipError_t refuse(hipError_t error) { return device().last_error = error; }

template <class Action>
hipError_t if_present(Action action) {
    if (!settings().present) return refuse(hipErrorNoDevice);
    action();
    return hipSuccess;
}

void set_accessible(char* first, std::size_t bytes, bool accessible) {
    const auto mark = accessible ? __asan_unpoison_memory_region : __asan_poison_memory_region;
    if (mark != nullptr) mark(first, bytes);
}

void set_all_accessible(bool accessible) {
    for (const auto& [first, bytes] : device().allocations) set_accessible(first, bytes, accessible);
}

bool is_on_device(const void* pointer) {
    auto after = device().allocations.upper_bound(static_cast<const char*>(pointer));
    if (after == device().allocations.begin()) return false;
    --after;
    return std::less<const void*>{}(pointer, after->first + after->second);
}

bool are_ordered(hipStream_t a, hipStream_t b) {
    return a == b || (a == nullptr && b->blocking) || (b == nullptr && a->blocking);
}

void run_in_order(const std::vector<queued>& due) {
    set_all_accessible(true);
    for (const queued& each : due) each.work();
    set_all_accessible(false);
}

/// Runs the work of one stream, and the earlier work that it depends on.
void drain(hipStream_t stream) {
    std::vector<hipStream_t> waiting{stream};
    std::vector<queued> due;
    std::vector<queued>& queue = device().queue;
    for (auto i = std::ssize(queue) - 1; i >= 0; --i) {
        if (std::ranges::none_of(waiting, [&](hipStream_t later) { return are_ordered(queue[i].stream, later); }))
            continue;
        if (std::ranges::find(waiting, queue[i].stream) == waiting.end()) waiting.push_back(queue[i].stream);
        due.push_back(std::move(queue[i]));
        queue.erase(queue.begin() + i);
    }
    std::ranges::reverse(due);
    run_in_order(due);
}

bool is_capturing(hipStream_t stream) { return stream != nullptr && stream->capture != nullptr; }

hipError_t enqueue(hipStream_t stream, std::function<void()> work) {
    return if_present([&] {
        if (is_capturing(stream))
            stream->capture->work.push_back(std::move(work));
        else
            device().queue.push_back({stream, std::move(work)});
    });
}

void release(void* pointer) {
    const auto found = device().allocations.find(static_cast<char*>(pointer));
    if (found == device().allocations.end()) detail::fail("memory was released that is not allocated");
    set_accessible(found->first, found->second, true);
    counts().bytes_in_use -= found->second;
    device().allocations.erase(found);
    std::free(pointer);
}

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

void detail::launch(const bound_kernel* kernel, dim3 grid, dim3 block, hipStream_t stream) {
    const std::shared_ptr<const bound_kernel> owned(kernel);
    const std::uint64_t threads = std::uint64_t{block.x} * block.y * block.z;
    // The stricter of AMD's and NVIDIA's limits.
    if (threads == 0 || threads > 1024 || block.z > 64 || std::min({grid.x, grid.y, grid.z}) == 0 ||
        grid.x > INT32_MAX || std::uint64_t{grid.x} * block.x > UINT32_MAX || std::max(grid.y, grid.z) > 65535) {
        refuse(hipErrorInvalidConfiguration);
    } else if (enqueue(stream, [=] { run_grid(*owned, grid, block); }) == hipSuccess) {
        ++counts().launches;
    }
}

} // namespace emulator

using namespace emulator;

const char* hipGetErrorString(hipError_t error) {
    switch (error) {
    case hipSuccess: return "no error";
    case hipErrorOutOfMemory: return "out of memory";
    case hipErrorInvalidConfiguration: return "invalid configuration argument";
    case hipErrorNoDevice: return "no ROCm-capable device is detected";
    case hipErrorStreamCaptureUnsupported: return "operation not permitted when stream is capturing";
    default: return "invalid argument";
    }
}

hipError_t hipGetLastError() { return std::exchange(device().last_error, hipSuccess); }

hipError_t hipGetDeviceCount(int* count) {
    *count = 0;
    return if_present([&] { *count = 1; });
}

hipError_t hipGetDevice(int* number) {
    return if_present([&] { *number = 0; });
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
        case hipDeviceAttributeMemoryPoolsSupported: *value = 1; break;
        }
    });
}

hipError_t hipDeviceSynchronize() {
    if (device().captures != 0) return refuse(hipErrorStreamCaptureUnsupported);
    ++counts().synchronizations;
    return if_present([] { run_in_order(std::exchange(device().queue, {})); });
}

hipError_t hipMalloc(void** pointer, std::size_t bytes) {
    *pointer = nullptr;
    if (!settings().present) return refuse(hipErrorNoDevice);
    if (device().captures != 0) return refuse(hipErrorStreamCaptureUnsupported);
    if (bytes == 0) return hipSuccess;
    if (bytes > settings().memory_bytes || counts().bytes_in_use > settings().memory_bytes - bytes ||
        posix_memalign(pointer, 256, bytes) != 0)
        return refuse(hipErrorOutOfMemory);
    char* first = static_cast<char*>(std::memset(*pointer, poison, bytes));
    set_accessible(first, bytes, false);
    device().allocations.emplace(first, bytes);
    ++counts().allocations;
    counts().bytes_in_use += bytes;
    return hipSuccess;
}

hipError_t hipMallocAsync(void** pointer, std::size_t bytes, hipStream_t /*stream*/) {
    return hipMalloc(pointer, bytes);
}

hipError_t hipFree(void* pointer) {
    if (pointer == nullptr) return hipSuccess;
    const hipError_t waited = hipDeviceSynchronize();
    if (waited == hipSuccess) release(pointer);
    return waited;
}

hipError_t hipFreeAsync(void* pointer, hipStream_t stream) {
    if (is_capturing(stream)) return refuse(hipErrorStreamCaptureUnsupported);
    return pointer == nullptr ? hipSuccess : enqueue(stream, [=] { release(pointer); });
}

hipError_t hipHostMalloc(void** pointer, std::size_t bytes, unsigned /*flags*/) {
    if (device().captures != 0) return refuse(hipErrorStreamCaptureUnsupported);
    return if_present([&] {
        *pointer = std::memset(::operator new(bytes), poison, bytes);
        ++counts().allocations;
    });
}

hipError_t hipHostGetDevicePointer(void** on_device, void* on_host, unsigned /*flags*/) {
    return if_present([&] { *on_device = on_host; });
}

hipError_t hipHostFree(void* pointer) {
    const hipError_t waited = hipDeviceSynchronize();
    if (waited == hipSuccess) ::operator delete(pointer);
    return waited;
}

hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
    if (bytes == 0) return if_present([] {});
    if (kind != hipMemcpyDefault &&
        (is_on_device(to) == (kind == hipMemcpyDeviceToHost) || is_on_device(from) == (kind == hipMemcpyHostToDevice)))
        return refuse(hipErrorInvalidValue);
    if (is_on_device(from) || is_capturing(stream)) return enqueue(stream, [=] { std::memcpy(to, from, bytes); });
    // Both vendors have read pageable host memory by the time that the call returns.
    const auto* first = static_cast<const char*>(from);
    return enqueue(stream,
                   [to, staged = std::vector(first, first + bytes)] { std::memcpy(to, staged.data(), staged.size()); });
}

hipError_t hipMemcpy(void* to, const void* from, std::size_t bytes, hipMemcpyKind kind) {
    const hipError_t queued = hipMemcpyAsync(to, from, bytes, kind, nullptr);
    return queued == hipSuccess ? hipStreamSynchronize(nullptr) : queued;
}

hipError_t hipMemsetAsync(void* to, int byte, std::size_t bytes, hipStream_t stream) {
    return bytes == 0 ? hipSuccess : enqueue(stream, [=] { std::memset(to, byte, bytes); });
}

hipError_t hipMemset(void* to, int byte, std::size_t bytes) { return hipMemsetAsync(to, byte, bytes, nullptr); }

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
    return if_present([&] { *stream = new emulated_stream{flags != hipStreamNonBlocking, nullptr}; });
}

hipError_t hipStreamCreate(hipStream_t* stream) { return hipStreamCreateWithFlags(stream, hipStreamDefault); }

hipError_t hipStreamDestroy(hipStream_t stream) {
    drain(stream);
    delete stream;
    return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
    if (is_capturing(stream)) return refuse(hipErrorStreamCaptureUnsupported);
    ++counts().synchronizations;
    return if_present([&] { drain(stream); });
}

hipError_t hipEventCreate(hipEvent_t* event) {
    return if_present([&] { *event = new emulated_event; });
}

hipError_t hipEventDestroy(hipEvent_t event) {
    return enqueue(event->stream, [=] { delete event; });
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
    event->stream = stream;
    return enqueue(stream, [=] { event->reached = std::chrono::steady_clock::now(); });
}

hipError_t hipEventSynchronize(hipEvent_t event) { return hipStreamSynchronize(event->stream); }

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
    *milliseconds = std::chrono::duration<float, std::milli>(stop->reached - start->reached).count();
    return hipSuccess;
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode /*mode*/) {
    if (stream == nullptr || is_capturing(stream)) return refuse(hipErrorStreamCaptureUnsupported);
    stream->capture = std::make_unique<emulated_graph>();
    ++device().captures;
    return hipSuccess;
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
    return if_present(
        [&] { *status = is_capturing(stream) ? hipStreamCaptureStatusActive : hipStreamCaptureStatusNone; });
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
    if (!is_capturing(stream)) return refuse(hipErrorInvalidValue);
    *graph = stream->capture.release();
    --device().captures;
    return hipSuccess;
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph, unsigned long long /*flags*/) {
    return if_present([&] { *executable = new emulated_graph(*graph); });
}

hipError_t hipGraphInstantiate(hipGraphExec_t* executable, hipGraph_t graph, void* /*bad_node*/, char* /*log*/,
                               std::size_t /*log_bytes*/) {
    return hipGraphInstantiateWithFlags(executable, graph, 0);
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
    return enqueue(stream, [work = executable->work] {
        for (const auto& each : work) each();
    });
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
    delete graph;
    return hipSuccess;
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) { return hipGraphDestroy(executable); }
