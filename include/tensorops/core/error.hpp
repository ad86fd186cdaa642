// The exceptions that the library throws.
#pragma once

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

} // namespace tensorops
