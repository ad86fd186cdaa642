// The exceptions that the library throws.
#pragma once

#include <tensorops/core/config.hpp>

#include <stdexcept>

namespace tensorops {

/// The base of everything that the library throws.
struct error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Shapes, indices, pointers or files that are wrong for the call.
struct invalid_argument : error {
    using error::error;
};

/// A meaningful request that the library does not carry out, such as some overlaps of outputs with inputs.
struct unimplemented : error {
    using error::error;
};

/// A GPU runtime call failed, or a kernel reported a fault.
struct device_error : error {
    using error::error;
};

namespace detail::inline TENSOROPS_ABI {

/// The library's only `throw`, so that a build without exceptions gets only one error.
template <class Error>
[[noreturn]] void raise(const char* text) {
#if defined(__cpp_exceptions) || defined(TENSOROPS_DEVICE_PASS)
    throw Error(text);
#else
#error "tensorops reports errors by throwing, so it cannot be built with -fno-exceptions"
    static_cast<void>(text);
    __builtin_abort();
#endif
}

} // namespace detail::inline TENSOROPS_ABI
} // namespace tensorops
