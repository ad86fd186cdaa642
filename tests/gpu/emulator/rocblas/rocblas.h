// Stands in for rocBLAS's product of strided batches. It refuses what rocBLAS documents as invalid, and what would make
// its results vary or be computed in 16 bits, and does the rest in a kernel on the handle's stream.
#pragma once

#include <hip/hip_runtime.h>

#include <tensorops/core/half.hpp>

// NOLINTBEGIN(readability-identifier-naming, performance-enum-size): rocBLAS's own
enum rocblas_status { rocblas_status_success, rocblas_status_not_implemented, rocblas_status_invalid_size };
enum rocblas_operation { rocblas_operation_none, rocblas_operation_transpose };
enum rocblas_datatype {
    rocblas_datatype_f16_r,
    rocblas_datatype_bf16_r,
    rocblas_datatype_f32_r,
    rocblas_datatype_f64_r
};
enum rocblas_pointer_mode { rocblas_pointer_mode_host, rocblas_pointer_mode_device };
enum rocblas_atomics_mode { rocblas_atomics_not_allowed, rocblas_atomics_allowed };
enum rocblas_gemm_algo { rocblas_gemm_algo_standard };
enum rocblas_gemm_flags { rocblas_gemm_flags_none };
// NOLINTEND(readability-identifier-naming, performance-enum-size)

namespace emulator {

struct blas_state {
    hipStream_t stream = nullptr;
    rocblas_pointer_mode pointers = rocblas_pointer_mode_host;
    rocblas_atomics_mode atomics = rocblas_atomics_allowed;
};

/// Column-major matrices.
struct blas_matrices {
    const void* data;
    rocblas_datatype type;
    std::int64_t down, across, between;

    template <class F>
    double with_element(int matrix, int row, int column, F f) const {
        const std::int64_t i = matrix * between + row * down + column * across;
        void* first = const_cast<void*>(data);
        switch (type) {
        case rocblas_datatype_f16_r: return f(static_cast<tensorops::half*>(first)[i]);
        case rocblas_datatype_bf16_r: return f(static_cast<tensorops::bfloat16*>(first)[i]);
        case rocblas_datatype_f32_r: return f(static_cast<float*>(first)[i]);
        default: return f(static_cast<double*>(first)[i]);
        }
    }
};

inline void multiply_matrices(blas_matrices a, blas_matrices b, blas_matrices d, int m, int n, int k, double alpha) {
    const auto matrix = static_cast<int>(blockIdx.x);
    const auto read = [](auto x) { return double{x}; };
    for (int i = 0; i < m * n; ++i) {
        double sum = 0;
        for (int l = 0; l < k; ++l)
            sum += a.with_element(matrix, i % m, l, read) * b.with_element(matrix, l, i / m, read);
        d.with_element(matrix, i % m, i / m, [&]<class T>(T& x) { return read(x = static_cast<T>(alpha * sum)); });
    }
}

template <class T>
rocblas_status assign(T& to, T from) {
    to = from;
    return rocblas_status_success;
}

} // namespace emulator

using rocblas_handle = emulator::blas_state*;

inline rocblas_status rocblas_create_handle(rocblas_handle* h) {
    return emulator::assign(*h, new emulator::blas_state);
}
inline rocblas_status rocblas_destroy_handle(rocblas_handle h) {
    delete h;
    return rocblas_status_success;
}
inline rocblas_status rocblas_get_stream(rocblas_handle h, hipStream_t* x) { return emulator::assign(*x, h->stream); }
inline rocblas_status rocblas_set_stream(rocblas_handle h, hipStream_t x) { return emulator::assign(h->stream, x); }
inline rocblas_status rocblas_get_pointer_mode(rocblas_handle h, rocblas_pointer_mode* x) {
    return emulator::assign(*x, h->pointers);
}
inline rocblas_status rocblas_set_pointer_mode(rocblas_handle h, rocblas_pointer_mode x) {
    return emulator::assign(h->pointers, x);
}
inline rocblas_status rocblas_get_atomics_mode(rocblas_handle h, rocblas_atomics_mode* x) {
    return emulator::assign(*x, h->atomics);
}
inline rocblas_status rocblas_set_atomics_mode(rocblas_handle h, rocblas_atomics_mode x) {
    return emulator::assign(h->atomics, x);
}
inline const char* rocblas_status_to_string(rocblas_status status) {
    return status == rocblas_status_invalid_size ? "rocblas_status_invalid_size" : "rocblas_status_not_implemented";
}

inline rocblas_status rocblas_gemm_strided_batched_ex(
    rocblas_handle h, rocblas_operation form_a, rocblas_operation form_b, int m, int n, int k, const void* alpha,
    const void* a, rocblas_datatype a_type, int lda, std::int64_t stride_a, const void* b, rocblas_datatype b_type,
    int ldb, std::int64_t stride_b, const void* beta, const void* c, rocblas_datatype c_type, int ldc,
    std::int64_t stride_c, void* d, rocblas_datatype d_type, int ldd, std::int64_t stride_d, int count,
    rocblas_datatype sums, rocblas_gemm_algo /*algo*/, std::int32_t /*solution*/, std::uint32_t /*flags*/) {
    const bool turns_a = form_a == rocblas_operation_transpose;
    const bool turns_b = form_b == rocblas_operation_transpose;
    if (lda < (turns_a ? k : m) || ldb < (turns_b ? n : k) || ldd < m || c != d || ldc != ldd || stride_c != stride_d)
        return rocblas_status_invalid_size;
    const bool is_double = a_type == rocblas_datatype_f64_r;
    const auto factor = [&](const void* x) {
        return is_double ? *static_cast<const double*>(x) : *static_cast<const float*>(x);
    };
    if (a_type != b_type || c_type != d_type || (d_type != a_type && d_type != sums) ||
        sums != (is_double ? rocblas_datatype_f64_r : rocblas_datatype_f32_r) ||
        h->pointers != rocblas_pointer_mode_host || h->atomics != rocblas_atomics_not_allowed || factor(beta) != 0)
        return rocblas_status_not_implemented;
    hipLaunchKernelGGL(emulator::multiply_matrices, count, 1, 0, h->stream,
                       {a, a_type, turns_a ? lda : 1, turns_a ? 1 : lda, stride_a},
                       {b, b_type, turns_b ? ldb : 1, turns_b ? 1 : ldb, stride_b}, {d, d_type, 1, ldd, stride_d}, m, n,
                       k, factor(alpha));
    return rocblas_status_success;
}
