// The GPU executor: picks the kernel for each stage.
#pragma once

#include <tensorops/execute/launch.hpp>
#include <tensorops/gpu/kernels/probe.hpp>
#include <tensorops/gpu/kernels/reduce.hpp>
#include <tensorops/gpu/ops/embedding_bag.hpp>
#include <tensorops/gpu/ops/job.hpp>
#include <tensorops/gpu/ops/matmul.hpp>
#include <tensorops/gpu/ops/scan.hpp>
#include <tensorops/gpu/runtime/device_tensor.hpp>

namespace tensorops {
inline namespace TENSOROPS_ABI {

/// Runs functions as kernels on a stream of the current device. Calls return before their kernels have run.
struct gpu {
    gpu_stream stream = nullptr;

    /// Waits for the stream, and throws the first fault that its kernels reported since the last time.
    void synchronize() const {
        detail::wait_for_stream(stream);
        detail::fault_records::throw_pending(stream, false);
    }
    /// Where the scopes in a user's kernel on this stream report their faults. A stream's first call allocates.
    fault_log faults() const { return {detail::fault_records::of(stream)}; }
};

} // namespace TENSOROPS_ABI

namespace detail::inline TENSOROPS_ABI {

template <>
struct backend<gpu> {
    static constexpr memory lives_in = memory::device;
    static constexpr bool checks_indices_first = false;

    static void copy(const gpu& executor, void* to, const void* from, std::int64_t bytes) {
        check_status(TENSOROPS_GPU_API(MemcpyAsync)(to, from, static_cast<std::size_t>(bytes),
                                                    TENSOROPS_GPU_API(MemcpyDeviceToDevice), executor.stream),
                     "copying an input that an output replaces");
    }
    using buffer = device_buffer;
    template <class T, dim... E>
    using owner = device_tensor<T, E...>;

    static gpu resolve(gpu executor) { return executor; }
    template <class Owner>
    static Owner make(gpu /*executor*/, const typename Owner::extents_type& extents) {
        return Owner(uninitialized{}, extents);
    }
    static stream_buffer allocate(gpu executor, std::int64_t bytes) { return {bytes, executor.stream}; }

    template <class Stage>
    static constexpr bool needs_scratch =
        Stage::loops.reduced != 0 || Stage::loops.kernel >= 0 || Stage::rules::size != 0;

    template <class Stage>
    static std::int64_t scratch_bytes([[maybe_unused]] gpu executor, const typename Stage::binding& b) {
        // This is when a call gets its memory, so that running a prepared one allocates nothing.
        if constexpr (Stage::rules::size != 0) executor.faults();
        if (is_empty<Stage>(b)) return 0;
        if constexpr (Stage::loops.reduced != 0) {
            return device::reduction_launcher<Stage>::scratch_bytes(b);
        } else if constexpr (Stage::loops.kernel >= 0) {
            using nest = gpu_nest<typename kernel_op<Stage>::type>;
            if constexpr (requires { nest::needs_scratch; })
                return device::with_inputs<Stage>(b, [](const auto&... inputs) -> std::int64_t {
                    return nest::template scratch_bytes<kernel_op<Stage>>(inputs...);
                });
        }
        return 0;
    }

    template <class Stage>
    static void run(gpu executor, const typename Stage::binding& b, void* scratch) {
        device::probe_ops<Stage>();
        launch<Stage>({executor.stream, Stage::rules::size != 0 ? executor.faults() : fault_log{}, scratch, nullptr},
                      b);
    }

    template <class Stage>
    static std::string describe(gpu /*executor*/, const typename Stage::binding& b) {
        std::string text;
        launch<Stage>({nullptr, {}, nullptr, &text}, b);
        return text.empty() ? "nothing to launch" : text;
    }

private:
    template <class Stage>
    static bool is_empty(const typename Stage::binding& b) {
        return loop_product<Stage, 0, Stage::loops.kept>(b) == 0;
    }

    template <class Stage>
    static void launch(const device::dispatch<Stage>& to, const typename Stage::binding& b) {
        if (is_empty<Stage>(b)) {
            if constexpr (Stage::rules::size != 0 && device::span_bounds<Stage, 0, Stage::loops.kept>.min == 0)
                to.launch("index check", 1, b, device::no_body{}, 1, device::block_threads);
        } else if constexpr (Stage::loops.reduced != 0) {
            device::reduction_launcher<Stage>::launch(to, b);
        } else if constexpr (Stage::loops.kernel < 0) {
            device::launch_pointwise(to, b);
        } else if constexpr (Stage::loops.updates) {
            device::launch_update(to, b);
        } else {
            device::with_inputs<Stage>(b, [&](const auto&... inputs) {
                using bound_op = kernel_op<Stage>;
                gpu_nest<typename bound_op::type>::template run<bound_op>(device::gpu_job<Stage>{to, b}, inputs...);
            });
        }
    }
};

} // namespace detail::inline TENSOROPS_ABI
} // namespace tensorops
