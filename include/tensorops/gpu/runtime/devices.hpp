// Which device a stream or an address belongs to, and the state of the calling thread that runtime calls depend on.
#pragma once

#include <tensorops/gpu/runtime/runtime.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

inline int current_device() {
    int device = 0;
    check_status(TENSOROPS_GPU_API(GetDevice)(&device), "finding the current device");
    return device;
}

/// The default stream is the current device's.
inline int device_of_stream(gpu_stream stream) {
    int device = 0;
    check_status(find_device(stream, device), "finding a stream's device");
    return device;
}

/// The current device, for an address that the runtime does not know.
inline int device_of_memory(const void* address) {
    pointer_attributes found{};
    if (address == nullptr) return current_device();
    if (TENSOROPS_GPU_API(PointerGetAttributes)(&found, address) != TENSOROPS_GPU_API(Success)) {
        static_cast<void>(TENSOROPS_GPU_API(GetLastError)());
        return current_device();
    }
    return found.device < 0 ? current_device() : found.device;
}

inline bool is_capturing(gpu_stream stream) {
    auto status = TENSOROPS_GPU_API(StreamCaptureStatusNone);
    check_status(TENSOROPS_GPU_API(StreamIsCapturing)(stream, &status), "asking whether a stream is capturing");
    return status != TENSOROPS_GPU_API(StreamCaptureStatusNone);
}

/// Makes a device the current one for a while. It never throws: if that fails, so does the next runtime call.
class on_device {
public:
    explicit on_device(int device) {
        switched_ = TENSOROPS_GPU_API(GetDevice)(&before_) == TENSOROPS_GPU_API(Success) && before_ != device &&
                    TENSOROPS_GPU_API(SetDevice)(device) == TENSOROPS_GPU_API(Success);
    }
    on_device(const on_device&) = delete;
    on_device& operator=(const on_device&) = delete;
    ~on_device() {
        if (switched_) static_cast<void>(TENSOROPS_GPU_API(SetDevice)(before_));
    }

private:
    int before_ = 0;
    bool switched_ = false;
};

/// While any thread captures a graph, the runtime refuses calls that a graph could not replay. This lets through those
/// that need no replaying.
class despite_capture {
public:
    despite_capture() { exchange(); }
    despite_capture(const despite_capture&) = delete;
    despite_capture& operator=(const despite_capture&) = delete;
    ~despite_capture() { exchange(); }

private:
    void exchange() { static_cast<void>(TENSOROPS_GPU_API(ThreadExchangeStreamCaptureMode)(&mode_)); }
    TENSOROPS_GPU_API(StreamCaptureMode) mode_ = TENSOROPS_GPU_API(StreamCaptureModeRelaxed);
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
