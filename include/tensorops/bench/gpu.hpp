// <tensorops/bench.hpp> for the GPU as well: timing by events, and the device's roofline.
#pragma once

#include <tensorops/bench.hpp>
#include <tensorops/gpu.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// A moment in a stream.
class gpu_event {
public:
    gpu_event() { check_status(TENSOROPS_GPU_API(EventCreate)(&event_), "creating an event"); }
    gpu_event(const gpu_event&) = delete;
    gpu_event& operator=(const gpu_event&) = delete;
    ~gpu_event() { static_cast<void>(TENSOROPS_GPU_API(EventDestroy)(event_)); }

    void record(gpu_stream stream) {
        check_status(TENSOROPS_GPU_API(EventRecord)(event_, stream), "recording an event");
    }
    /// Both must have been reached.
    double seconds_since(const gpu_event& start) const {
        float milliseconds = 0;
        check_status(TENSOROPS_GPU_API(EventElapsedTime)(&milliseconds, start.event_, event_), "reading an event");
        return milliseconds / 1e3;
    }

private:
    TENSOROPS_GPU_API(Event_t) event_ = nullptr;
};

/// So much arithmetic on each element that memory does not matter. It is both an op and the function that applies it.
struct peak_arithmetic {
    static constexpr auto kind = tensorops::kind::pointwise;
    static constexpr int rounds = 256;

    static constexpr std::string_view name() { return "peak_arithmetic"; }
    static constexpr shape compute_shape(shapes in) { return in[0]; }
    template <class V>
    static constexpr V compute(V x) {
        return multiply_adds(x, rounds);
    }
    template <a_value V>
    constexpr value operator()(const V& x) const {
        return tensorops::apply(*this, x);
    }
};

template <>
struct meter<gpu> {
    template <class Tensor>
    static auto place(gpu executor, const Tensor& x) {
        return to_device(x, executor);
    }

    template <class F>
    static double seconds(gpu executor, const F& f) {
        gpu_event start;
        gpu_event stop;
        start.record(executor.stream);
        f();
        stop.record(executor.stream);
        executor.synchronize();
        return stop.seconds_since(start);
    }

    static int identity(gpu /*executor*/) { return current_device(); }

    /// Four times the largest GPU caches, those of AMD's MI300.
    static std::int64_t uncached_bytes() { return std::int64_t{1} << 30; }

    static double stream_rate(gpu executor, std::int64_t bytes) {
        device_buffer buffer(bytes);
        buffer.zero(bytes);
        const auto half = static_cast<std::size_t>(bytes / 2);
        return best_rate(executor, static_cast<double>(bytes), [&](std::int64_t repeats) {
            for (std::int64_t i = 0; i < repeats; ++i)
                check_status(TENSOROPS_GPU_API(MemcpyAsync)(buffer.data(), static_cast<char*>(buffer.data()) + half,
                                                            half, TENSOROPS_GPU_API(MemcpyDeviceToDevice),
                                                            executor.stream),
                             "copying", bytes / 2);
        });
    }

    /// A template, so that its kernel is compiled only where a benchmark uses it.
    template <class Function = peak_arithmetic>
    static double flop_rate(gpu executor) {
        constexpr std::int64_t batch = 256;
        device_tensor<float, dyn> x({std::int64_t{1} << 23});
        return best_rate(executor, 2.0 * peak_chains * Function::rounds * batch, [&](std::int64_t repeats) {
            for (std::int64_t left = repeats * batch; left > 0; left -= x.size()) {
                const view<float, dyn> part(x.data(), {smaller(left, x.size())});
                tensorops::run_into(executor, Function{}, part, part);
            }
        });
    }

    class evictor {
    public:
        explicit evictor(gpu executor) : stream_(executor.stream), buffer_(uncached_bytes()) {}
        void operator()() {
            check_status(
                TENSOROPS_GPU_API(MemsetAsync)(buffer_.data(), 0, static_cast<std::size_t>(uncached_bytes()), stream_),
                "clearing", uncached_bytes());
        }

    private:
        gpu_stream stream_;
        device_buffer buffer_;
    };
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
