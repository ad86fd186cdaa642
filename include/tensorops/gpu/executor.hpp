// The GPU executor: picks the kernel for each stage.
#pragma once

#include <tensorops/execute/launch.hpp>
#include <tensorops/gpu/kernels/probe.hpp>
#include <tensorops/gpu/kernels/reduce.hpp>
#include <tensorops/gpu/ops/attention.hpp>
#include <tensorops/gpu/ops/conv.hpp>
#include <tensorops/gpu/ops/embedding_bag.hpp>
#include <tensorops/gpu/ops/job.hpp>
#include <tensorops/gpu/ops/matmul.hpp>
#include <tensorops/gpu/ops/rotary.hpp>
#include <tensorops/gpu/ops/scan.hpp>
#include <tensorops/gpu/ops/scatter.hpp>
#include <tensorops/gpu/ops/sort.hpp>
#include <tensorops/gpu/runtime/device_tensor.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <>
struct backend<gpu> {
    using executor_type = gpu;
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
    static constexpr bool spares_scratch = device::scatters<Stage>;
    template <class Stage>
    static constexpr bool needs_scratch =
        spares_scratch<Stage> || Stage::loops.reduced != 0 || op_needs_scratch<gpu, Stage>();

    template <class Stage>
    static std::int64_t scratch_bytes([[maybe_unused]] gpu executor, const typename Stage::binding& b) {
        if (is_empty<Stage>(b)) return 0;
        if constexpr (Stage::loops.reduced != 0)
            return device::reduction_launcher<Stage>::scratch_bytes(b);
        else if constexpr (device::scatters<Stage>)
            return device::scatter_launcher<Stage>(b).scratch_bytes();
        else if constexpr (op_needs_scratch<gpu, Stage>())
            return op_scratch_bytes<Stage>(executor, b);
        else
            return 0;
    }

    template <class Stage>
    static void run(gpu executor, const typename Stage::binding& b, void* scratch) {
        device::probe_ops<Stage>();
        launch<Stage>(dispatch_for<Stage>(executor, scratch), b);
    }

    template <class Stage>
    static std::string describe(gpu /*executor*/, const typename Stage::binding& b, bool has_scratch = true) {
        std::string text;
        launch<Stage>({.faults = {}, .description = &text, .has_scratch = has_scratch}, b);
        return text.empty() ? "nothing to launch" : text;
    }

protected:
    template <class Stage>
    static device::dispatch<Stage> dispatch_for(gpu executor, void* scratch) {
        return {.stream = executor.stream,
                .faults = Stage::rules::size != 0 ? executor.faults() : fault_log{},
                .scratch = scratch,
                .has_scratch = scratch != nullptr};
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
                to.launch("index check", {}, b, device::no_body{}, 1, device::block_threads);
        } else if constexpr (Stage::loops.reduced != 0) {
            device::reduction_launcher<Stage>::launch(to, b);
        } else if constexpr (!Stage::loops.has_kernel_op()) {
            device::launch_pointwise(to, b);
        } else if constexpr (device::scatters<Stage>) {
            device::scatter_launcher<Stage>(b).launch(to);
        } else if constexpr (Stage::loops.updates) {
            device::launch_update(to, b);
        } else {
            run_op<gpu>(device::gpu_job<Stage>{{b, to.scratch}, to});
        }
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
