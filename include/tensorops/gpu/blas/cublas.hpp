// All that is particular to cuBLAS. rocblas.hpp has the same names.
#pragma once

#include <tensorops/gpu/blas/gemm.hpp>

#include <cublas_v2.h>

namespace tensorops::detail::inline TENSOROPS_ABI {

using blas_handle = cublasHandle_t;
inline constexpr const char* blas_name = "cuBLAS";

inline void check_blas(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) throw_for_blas(blas_name, cublasGetStatusString(status));
}

inline void start_gemm(blas_handle handle, gpu_stream stream, const gemm& g) {
    const auto type = [](dtype of) {
        return of == dtype::f16    ? CUDA_R_16F
               : of == dtype::bf16 ? CUDA_R_16BF
               : of == dtype::f32  ? CUDA_R_32F
                                   : CUDA_R_64F;
    };
    const auto form = [](const blas_operand& x) { return x.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
    const blas_setting on_stream(handle, cublasGetStream, cublasSetStream, [&](auto) { return stream; }, check_blas);
    const blas_setting factors(
        handle, cublasGetPointerMode, cublasSetPointerMode, [](auto) { return CUBLAS_POINTER_MODE_HOST; }, check_blas);
    const blas_setting repeatable(
        handle, cublasGetAtomicsMode, cublasSetAtomicsMode, [](auto) { return CUBLAS_ATOMICS_NOT_ALLOWED; },
        check_blas);
    // Otherwise the parts of a split depth may be added in the 16 bits of the result.
    const blas_setting wide_sums(
        handle, cublasGetMathMode, cublasSetMathMode,
        [](cublasMath_t mode) {
            return static_cast<cublasMath_t>(mode | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
        },
        check_blas);
    check_blas(cublasGemmStridedBatchedEx(
        handle, form(g.a), form(g.b), g.m, g.n, g.k, g.factor(1), g.a.data, type(g.inputs), g.a.leading, g.a.between,
        g.b.data, type(g.inputs), g.b.leading, g.b.between, g.factor(0), const_cast<void*>(g.c.data), type(g.outputs),
        g.c.leading, g.c.between, g.count, g.inputs == dtype::f64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
        CUBLAS_GEMM_DEFAULT));
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
