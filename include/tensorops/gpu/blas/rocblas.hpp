// All that is particular to rocBLAS. cublas.hpp has the same names.
#pragma once

#include <tensorops/gpu/blas/gemm.hpp>

#include <rocblas/rocblas.h>

namespace tensorops::detail::inline TENSOROPS_ABI {

using blas_handle = rocblas_handle;
inline constexpr const char* blas_name = "rocBLAS";

inline void check_blas(rocblas_status status) {
    if (status != rocblas_status_success) throw_for_blas(blas_name, rocblas_status_to_string(status));
}

inline void start_gemm(blas_handle handle, gpu_stream stream, const gemm& g) {
    const auto type = [](dtype of) {
        return of == dtype::f16    ? rocblas_datatype_f16_r
               : of == dtype::bf16 ? rocblas_datatype_bf16_r
               : of == dtype::f32  ? rocblas_datatype_f32_r
                                   : rocblas_datatype_f64_r;
    };
    const auto form = [](const blas_operand& x) {
        return x.is_transposed ? rocblas_operation_transpose : rocblas_operation_none;
    };
    const blas_setting on_stream(
        handle, rocblas_get_stream, rocblas_set_stream, [&](auto) { return stream; }, check_blas);
    const blas_setting factors(
        handle, rocblas_get_pointer_mode, rocblas_set_pointer_mode, [](auto) { return rocblas_pointer_mode_host; },
        check_blas);
// rocBLAS 6.4 deprecates the setting, but still allows atomics by default.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wdeprecated-declarations"
    const blas_setting repeatable(
        handle, rocblas_get_atomics_mode, rocblas_set_atomics_mode, [](auto) { return rocblas_atomics_not_allowed; },
        check_blas);
#pragma clang diagnostic pop
    check_blas(rocblas_gemm_strided_batched_ex(
        handle, form(g.a), form(g.b), g.m, g.n, g.k, g.factor(1), g.a.data, type(g.inputs), g.a.leading, g.a.between,
        g.b.data, type(g.inputs), g.b.leading, g.b.between, g.factor(0), g.c.data, type(g.outputs), g.c.leading,
        g.c.between, const_cast<void*>(g.c.data), type(g.outputs), g.c.leading, g.c.between, g.count,
        type(computed_as(g.inputs)), rocblas_gemm_algo_standard, 0, rocblas_gemm_flags_none));
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
