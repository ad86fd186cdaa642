// Device memory: a kind that any stream may use, and a kind that lives for one call on one stream.
#pragma once

#include <tensorops/core/view.hpp>
#include <tensorops/gpu/runtime/runtime.hpp>

namespace tensorops::detail {

/// Freeing it waits for the device, so it is safe whichever streams have used it, and whether or not they still exist.
class device_buffer {
public:
    static constexpr memory lives_in = memory::device;

    device_buffer() = default;
    TENSOROPS_PER_BUILD explicit device_buffer(std::int64_t bytes) {
        if (bytes != 0)
            check_status(TENSOROPS_GPU_API(Malloc)(&data_, static_cast<std::size_t>(bytes)), "allocating", bytes);
    }
    device_buffer(device_buffer&& other) noexcept : data_(std::exchange(other.data_, nullptr)) {}
    device_buffer& operator=(device_buffer&& other) noexcept {
        // The source keeps its extents, so it must not be left with a buffer of another size.
        device_buffer taken(std::move(other));
        std::swap(data_, taken.data_);
        return *this;
    }
    device_buffer(const device_buffer&) = delete;
    device_buffer& operator=(const device_buffer&) = delete;
    ~device_buffer() {
        // A destructor cannot throw. The runtime keeps a failure, and the next launch reports it.
        if (data_ != nullptr) static_cast<void>(TENSOROPS_GPU_API(Free)(data_));
    }

    void* data() const { return data_; }
    /// It waits, because a stream that does not block could otherwise overtake the zeros.
    TENSOROPS_PER_BUILD void zero(std::int64_t bytes, gpu_stream stream = nullptr) {
        if (bytes == 0) return;
        check_status(TENSOROPS_GPU_API(MemsetAsync)(data_, 0, static_cast<std::size_t>(bytes), stream), "clearing",
                     bytes);
        wait_for_stream(stream);
    }
    TENSOROPS_PER_BUILD device_buffer clone(std::int64_t bytes) const {
        device_buffer copy(bytes);
        wait_for_device();
        copy_and_wait(copy.data_, data_, bytes, TENSOROPS_GPU_API(MemcpyDeviceToDevice), nullptr);
        return copy;
    }

private:
    void* data_ = nullptr;
};

} // namespace tensorops::detail

namespace tensorops::detail::inline TENSOROPS_ABI {

/// The workspace of one call. It is allocated and freed in the stream's order, so neither waits.
class stream_buffer {
public:
    stream_buffer(std::int64_t bytes, gpu_stream stream) : stream_(stream) {
        if (bytes != 0)
            check_status(TENSOROPS_GPU_API(MallocAsync)(&data_, static_cast<std::size_t>(bytes), stream), "allocating",
                         bytes);
    }
    stream_buffer(const stream_buffer&) = delete;
    stream_buffer& operator=(const stream_buffer&) = delete;
    ~stream_buffer() {
        if (data_ != nullptr) static_cast<void>(TENSOROPS_GPU_API(FreeAsync)(data_, stream_));
    }

    void* data() const { return data_; }

private:
    void* data_ = nullptr;
    gpu_stream stream_;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
