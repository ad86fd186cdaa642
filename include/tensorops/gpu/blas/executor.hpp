// The GPU executor, but for the products that suit BLAS.
#pragma once

#include <tensorops/gpu/blas/product.hpp>
#include <tensorops/gpu/executor.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

struct gpu_with_blas : gpu {
    blas_handle handle = nullptr;
    std::int64_t smallest_product = 0;
};

template <>
struct backend<gpu_with_blas> : backend<gpu> {
    using executor_type = gpu_with_blas;
    using own = backend<gpu>;

    static gpu_with_blas resolve(const gpu_with_blas& executor) { return executor; }

    template <class Stage>
    static constexpr bool spares_scratch = device::suits_blas<Stage>() || own::spares_scratch<Stage>;
    template <class Stage>
    static constexpr bool needs_scratch = device::suits_blas<Stage>() || own::needs_scratch<Stage>;

    template <class Stage>
    static std::int64_t scratch_bytes(const gpu_with_blas& executor, const typename Stage::binding& b) {
        if constexpr (device::suits_blas<Stage>())
            return device::blas_product<Stage>(b, executor.smallest_product).scratch_bytes();
        else
            return own::scratch_bytes<Stage>(executor, b);
    }

    template <class Stage>
    static void run(const gpu_with_blas& executor, const typename Stage::binding& b, void* scratch) {
        if (!try_blas<Stage>(executor, dispatch_for<Stage>(executor, scratch), b))
            own::run<Stage>(executor, b, scratch);
    }

    template <class Stage>
    static std::string describe(const gpu_with_blas& executor, const typename Stage::binding& b,
                                bool has_scratch = true) {
        std::string text;
        return try_blas<Stage>(executor, {.faults = {}, .description = &text, .has_scratch = has_scratch}, b)
                   ? text
                   : own::describe<Stage>(executor, b, has_scratch);
    }

private:
    template <class Stage>
    static bool try_blas([[maybe_unused]] const gpu_with_blas& executor,
                         [[maybe_unused]] const device::dispatch<Stage>& to,
                         [[maybe_unused]] const typename Stage::binding& b) {
        if constexpr (device::suits_blas<Stage>()) {
            const device::blas_product<Stage> product(b, executor.smallest_product);
            if (product.applies() && (to.has_scratch || product.scratch_bytes() == 0)) {
                product.launch(to, executor.handle);
                return true;
            }
        }
        return false;
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
