// The options of `prepack`, on any executor.
#pragma once

namespace tensorops {

struct prepack_options {
    /// Whether the weights will be used as `matmul(x, transpose(w))`.
    bool transposed = false;
};

} // namespace tensorops
