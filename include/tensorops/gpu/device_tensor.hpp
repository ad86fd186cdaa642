// Tensors that own device memory.
#pragma once

#include <tensorops/core/tensor.hpp>
#include <tensorops/gpu/buffer.hpp>

namespace tensorops {

/// Row-major elements in the current device's memory, constructed as zeros. Move-only: copy with `clone()`. Destroying
/// one waits for the device. Kernels take its `view()`.
template <class T, dim... E>
class device_tensor : public detail::owner<device_tensor<T, E...>, detail::device_buffer, T, E...> {
public:
    using detail::owner<device_tensor, detail::device_buffer, T, E...>::owner;
};

} // namespace tensorops
