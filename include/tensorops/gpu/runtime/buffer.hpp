// Device memory: a kind that any stream may use, and a kind that lives for one call on one stream.
#pragma once

#include <tensorops/core/view.hpp>
#include <tensorops/gpu/runtime/devices.hpp>

namespace tensorops::detail {

/// Freeing it waits for its device, so it is safe whichever streams have used it, and whether or not they still exist.
class device_buffer {
public:
    static constexpr memory lives_in = memory::device;

    device_buffer() = default;
    TENSOROPS_PER_BUILD explicit device_buffer(std::int64_t bytes) {
        if (bytes == 0) return;
        check_status(TENSOROPS_GPU_API(Malloc)(&data_, static_cast<std::size_t>(bytes)), "allocating", bytes);
        device_ = current_device();
    }
    device_buffer(device_buffer&& other) noexcept
        : data_(std::exchange(other.data_, nullptr)), device_(other.device_) {}
    device_buffer& operator=(device_buffer&& other) noexcept {
        // The source keeps its extents, so it must not be left with a buffer of another size.
        device_buffer taken(std::move(other));
        std::swap(data_, taken.data_);
        std::swap(device_, taken.device_);
        return *this;
    }
    device_buffer(const device_buffer&) = delete;
    device_buffer& operator=(const device_buffer&) = delete;
    ~device_buffer() {
        if (data_ == nullptr) return;
        // CUDA does not promise that freeing waits. A destructor cannot throw, but a failed kernel fails later calls
        // too.
        const on_device own(device_);
        static_cast<void>(TENSOROPS_GPU_API(DeviceSynchronize)());
        static_cast<void>(TENSOROPS_GPU_API(Free)(data_));
    }

    void* data() const { return data_; }
    /// It waits, because a stream that does not block could otherwise overtake the zeros.
    TENSOROPS_PER_BUILD void zero(std::int64_t bytes) {
        if (bytes == 0) return;
        check_status(TENSOROPS_GPU_API(MemsetAsync)(data_, 0, static_cast<std::size_t>(bytes), nullptr), "clearing",
                     bytes);
        wait_for_stream(nullptr);
    }
    /// On the same device.
    TENSOROPS_PER_BUILD device_buffer clone(std::int64_t bytes) const {
        if (data_ == nullptr) return {};
        const on_device own(device_);
        device_buffer copy(bytes);
        wait_for_device();
        copy_and_wait(copy.data_, data_, bytes, TENSOROPS_GPU_API(MemcpyDeviceToDevice), nullptr);
        return copy;
    }

private:
    void* data_ = nullptr;
    int device_ = 0;
};

} // namespace tensorops::detail

namespace tensorops::detail::inline TENSOROPS_ABI {

/// The workspace of one call. It is allocated and freed in the stream's order, so neither waits, except on a device
/// that cannot do that.
class stream_buffer {
public:
    stream_buffer(std::int64_t bytes, gpu_stream stream) : stream_(stream) {
        if (bytes == 0) return;
        if (!make_pool_keep(bytes))
            unpooled_ = device_buffer(bytes);
        else
            check_status(TENSOROPS_GPU_API(MallocAsync)(&pooled_, static_cast<std::size_t>(bytes), stream),
                         "allocating", bytes);
    }
    stream_buffer(const stream_buffer&) = delete;
    stream_buffer& operator=(const stream_buffer&) = delete;
    ~stream_buffer() {
        if (pooled_ != nullptr) static_cast<void>(TENSOROPS_GPU_API(FreeAsync)(pooled_, stream_));
    }

    void* data() const { return pooled_ != nullptr ? pooled_ : unpooled_.data(); }

private:
    /// Left alone, the device's pool gives its memory back at each synchronisation, and the next call must map it
    /// again. A pool of our own would not survive a device reset. Says whether there is a pool.
    static bool make_pool_keep(std::int64_t bytes) {
        constexpr std::uint64_t granule = 32 << 20; // that pools grow by
        constexpr auto threshold = TENSOROPS_GPU_API(MemPoolAttrReleaseThreshold);
        const char* doing = "preparing the memory pool";
        const despite_capture allowed;
        const int device = current_device();
        int has_pool = 0;
        check_status(TENSOROPS_GPU_API(DeviceGetAttribute)(&has_pool, attribute_has_pools, device), doing);
        if (has_pool == 0) return false;
        TENSOROPS_GPU_API(MemPool_t) pool = nullptr;
        std::uint64_t kept = 0;
        std::uint64_t wanted = divide_up(static_cast<std::uint64_t>(bytes), granule) * granule;
        check_status(TENSOROPS_GPU_API(DeviceGetMemPool)(&pool, device), doing);
        check_status(TENSOROPS_GPU_API(MemPoolGetAttribute)(pool, threshold, &kept), doing);
        if (kept < wanted) check_status(TENSOROPS_GPU_API(MemPoolSetAttribute)(pool, threshold, &wanted), doing);
        return true;
    }

    void* pooled_ = nullptr;
    device_buffer unpooled_;
    gpu_stream stream_;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
