// The emulated streams, events and graphs. Queued work runs as late as the rules allow, when something waits for it, so
// a missing synchronisation gives a wrong result.
#include "runtime.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

struct emulated_graph {
    std::vector<std::function<void()>> work;
};

struct emulated_stream {
    enum class kind : std::uint8_t { null, blocking, non_blocking, destroyed };
    kind is;
    int device;
    unsigned long long id;
    std::unique_ptr<emulated_graph> capture;
};

struct emulated_event {
    hipStream_t stream = nullptr;
    std::chrono::steady_clock::time_point reached;
};

namespace emulator::detail {

namespace {

using kind = emulated_stream::kind;

struct queued {
    hipStream_t stream;
    std::function<void()> work;
};

struct stream_state {
    std::deque<emulated_stream> streams;
    hipStream_t null_streams[device_count]{};
    std::vector<queued> queue;
    unsigned long long made = 0;
    int captures = 0;
};

/// Never destroyed, because destructors of static objects may still wait.
stream_state& all() {
    static stream_state& state = *new stream_state;
    return state;
}

thread_local hipStreamCaptureMode capture_mode = hipStreamCaptureModeGlobal;

/// A new stream takes the handle of a destroyed one, where there is any.
hipStream_t new_stream(kind is) {
    const auto unused = std::ranges::find(all().streams, kind::destroyed, &emulated_stream::is);
    emulated_stream& made = unused != all().streams.end() ? *unused : all().streams.emplace_back();
    made = {is, current_device(), all().made++, nullptr};
    return &made;
}

/// The stream that a handle stands for, in this thread and on its current device.
hipStream_t resolve(hipStream_t handle) {
    thread_local hipStream_t of_thread[device_count]{};
    if (handle != nullptr && handle != hipStreamPerThread) return handle;
    hipStream_t& found = (handle == nullptr ? all().null_streams : of_thread)[current_device()];
    if (found == nullptr) found = new_stream(handle == nullptr ? kind::null : kind::blocking);
    return found;
}

bool are_ordered(hipStream_t a, hipStream_t b) {
    return a == b ||
           (a->device == b->device && std::min(a->is, b->is) == kind::null && std::max(a->is, b->is) == kind::blocking);
}

/// Runs the queued work that `is_due` picks. It is asked from the latest to the earliest.
template <class IsDue>
void run_queued(IsDue is_due) {
    std::vector<queued> due;
    std::vector<queued>& queue = all().queue;
    for (auto i = std::ssize(queue) - 1; i >= 0; --i) {
        if (!is_due(queue[i].stream)) continue;
        due.push_back(std::move(queue[i]));
        queue.erase(queue.begin() + i);
    }
    set_all_accessible(true);
    for (; !due.empty(); due.pop_back()) due.back().work();
    set_all_accessible(false);
    trim_pools();
}

/// Runs the work of one stream, and the earlier work that it depends on.
void drain(hipStream_t stream) {
    std::vector<hipStream_t> waiting{resolve(stream)};
    run_queued([&](hipStream_t own) {
        if (std::ranges::none_of(waiting, [&](hipStream_t later) { return are_ordered(own, later); })) return false;
        if (std::ranges::find(waiting, own) == waiting.end()) waiting.push_back(own);
        return true;
    });
}

} // namespace

bool is_capturing(hipStream_t stream) { return resolve(stream)->capture != nullptr; }

bool is_barred_by_capture() { return all().captures != 0 && capture_mode != hipStreamCaptureModeRelaxed; }

hipError_t enqueue(hipStream_t stream, std::function<void()> work) {
    return if_present([&] {
        if (is_capturing(stream))
            resolve(stream)->capture->work.push_back(std::move(work));
        else
            all().queue.push_back({resolve(stream), std::move(work)});
    });
}

hipError_t launch(const bound_kernel* kernel, dim3 grid, dim3 block, hipStream_t stream) {
    const std::shared_ptr<const bound_kernel> owned(kernel);
    const std::uint64_t threads = std::uint64_t{block.x} * block.y * block.z;
    // The stricter of AMD's and NVIDIA's limits.
    if (threads == 0 || threads > 1024 || block.z > 64 || std::min({grid.x, grid.y, grid.z}) == 0 ||
        grid.x > INT32_MAX || std::uint64_t{grid.x} * block.x > UINT32_MAX || std::max(grid.y, grid.z) > 65535)
        return refuse(hipErrorInvalidConfiguration);
    if (resolve(stream)->device != current_device()) return refuse(hipErrorInvalidHandle);
    const hipError_t status = enqueue(stream, [=] { run_grid(*owned, grid, block); });
    if (status == hipSuccess) ++counts().launches;
    return status;
}

} // namespace emulator::detail

using namespace emulator;
using namespace emulator::detail;

hipError_t hipDeviceSynchronize() {
    if (all().captures != 0) return refuse(hipErrorStreamCaptureUnsupported);
    ++counts().synchronizations;
    return if_present([] { run_queued([](hipStream_t own) { return own->device == current_device(); }); });
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
    return if_present(
        [&] { *stream = new_stream(flags == hipStreamNonBlocking ? kind::non_blocking : kind::blocking); });
}

hipError_t hipStreamCreate(hipStream_t* stream) { return hipStreamCreateWithFlags(stream, hipStreamDefault); }

hipError_t hipStreamDestroy(hipStream_t stream) {
    drain(stream);
    stream->is = kind::destroyed;
    return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
    if (is_capturing(stream)) return refuse(hipErrorStreamCaptureUnsupported);
    ++counts().synchronizations;
    if (const auto action = std::exchange(settings().during_wait, nullptr)) action();
    return if_present([&] { drain(stream); });
}

hipError_t hipStreamGetId(hipStream_t stream, unsigned long long* id) {
    if (is_capturing(stream)) return refuse(hipErrorStreamCaptureUnsupported);
    return if_present([&] { *id = resolve(stream)->id; });
}

int hipGetStreamDeviceId(hipStream_t stream) { return resolve(stream)->device; }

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

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
    std::swap(*mode, capture_mode);
    return hipSuccess;
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode /*mode*/) {
    if (stream == nullptr || is_capturing(stream)) return refuse(hipErrorStreamCaptureUnsupported);
    resolve(stream)->capture = std::make_unique<emulated_graph>();
    ++all().captures;
    return hipSuccess;
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
    return if_present(
        [&] { *status = is_capturing(stream) ? hipStreamCaptureStatusActive : hipStreamCaptureStatusNone; });
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
    if (!is_capturing(stream)) return refuse(hipErrorInvalidValue);
    *graph = resolve(stream)->capture.release();
    --all().captures;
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
