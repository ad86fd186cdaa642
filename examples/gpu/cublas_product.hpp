// A large matrix product by cuBLAS, on tensorops views and on the executor's stream.
#pragma once

#include <tensorops/gpu.hpp>

#include <cublas_v2.h>

#include <stdexcept>

namespace example {

namespace to = tensorops;

inline void multiply(cublasHandle_t blas, to::gpu gpu, to::view<float, to::dyn, to::dyn> c,
                     to::view<const float, to::dyn, to::dyn> a, to::view<const float, to::dyn, to::dyn> b) {
    const float one = 1;
    const float zero = 0;
    if (cublasSetStream(blas, gpu.stream) != CUBLAS_STATUS_SUCCESS ||
        cublasSgemm_64(blas, CUBLAS_OP_N, CUBLAS_OP_N, c.extent(1), c.extent(0), a.extent(1), &one, b.data(),
                       b.stride(0), a.data(), a.stride(0), &zero, c.data(), c.stride(0)) != CUBLAS_STATUS_SUCCESS)
        throw std::runtime_error("cuBLAS refused the product");
}

} // namespace example
