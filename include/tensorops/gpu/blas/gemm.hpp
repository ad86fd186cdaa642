// A strided batch of products as the BLAS libraries take it, and the care of a handle's settings.
#pragma once

#include <tensorops/gpu/runtime/runtime.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Matrices in column-major order, `between` elements apart.
struct blas_operand {
    const void* data = nullptr;
    bool is_transposed = false;
    int leading = 0;
    std::int64_t between = 0;
};

/// c = a b, with c of m rows and n columns, and summed in f32, or in f64 for f64.
struct gemm {
    blas_operand a, b, c;
    int m = 0, n = 0, k = 0, count = 0;
    dtype inputs = dtype::f32, outputs = dtype::f32;

    /// 0 or 1, in the type of the sums.
    const void* factor(int number) const {
        static constexpr float floats[] = {0, 1};
        static constexpr double doubles[] = {0, 1};
        return inputs == dtype::f64 ? static_cast<const void*>(doubles + number) : floats + number;
    }
};

/// Gives one of a handle's settings a value until it is destroyed. One that is right already is left alone, since
/// setting a stream makes cuBLAS forget the caller's workspace.
template <class Handle, class Status, class Value>
class blas_setting {
public:
    template <class Choose>
    blas_setting(Handle handle, Status (*get)(Handle, Value*), Status (*set)(Handle, Value), Choose choose,
                 void (*check)(Status))
        : handle_(handle) {
        check(get(handle, &before_));
        const Value wanted = choose(before_);
        if (wanted == before_) return;
        check(set(handle, wanted));
        restore_ = set;
    }
    blas_setting(const blas_setting&) = delete;
    blas_setting& operator=(const blas_setting&) = delete;
    ~blas_setting() {
        if (restore_ != nullptr) static_cast<void>(restore_(handle_, before_));
    }

private:
    Handle handle_;
    Value before_{};
    Status (*restore_)(Handle, Value) = nullptr;
};

[[noreturn]] TENSOROPS_COLD inline void throw_for_blas(const char* library, const char* status) {
    message out;
    out << "matmul: " << library << " failed (" << status << ")";
    raise<device_error>(out.text);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
