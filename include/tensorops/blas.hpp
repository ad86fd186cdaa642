// A GPU executor that hands large matrix products to rocBLAS or, under nvcc, to cuBLAS. Link that library too.
#pragma once

#include <tensorops/gpu.hpp>
#include <tensorops/gpu/blas/executor.hpp>

namespace tensorops {

struct blas_options {
    /// A product of fewer multiply-adds than this stays with the kernels that fuse it.
    std::int64_t smallest_product = std::int64_t{1} << 24;
};

/// An executor for `run`, `run_into` and `prepare`. The handle is the caller's, is of the stream's device, and serves
/// one thread at a time. Its stream and modes are as they were after each call.
TENSOROPS_PER_BUILD inline detail::gpu_with_blas with_blas(const gpu& executor, detail::blas_handle handle,
                                                           blas_options options = {}) {
    if (handle == nullptr) detail::refuse("with_blas", "the handle is null");
    return {executor, handle, options.smallest_product};
}

} // namespace tensorops
