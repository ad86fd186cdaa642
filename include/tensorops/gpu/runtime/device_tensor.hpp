// Tensors that own device memory.
#pragma once

#include <tensorops/core/tensor.hpp>
#include <tensorops/gpu/runtime/buffer.hpp>

namespace tensorops {

/// Row-major elements in the current device's memory, constructed as zeros. Move-only: copy with `clone()`. Destroying
/// one waits for that device. Kernels take its `view()`.
template <class T, dim... E>
class device_tensor : public detail::owner<device_tensor<T, E...>, detail::device_buffer, T, E...> {
    using base = detail::owner<device_tensor, detail::device_buffer, T, E...>;
    using all_extents = typename base::extents_type;

public:
    // As `tensor`'s.
    TENSOROPS_PER_BUILD device_tensor() : base(all_extents{E.min...}) {}
    TENSOROPS_PER_BUILD explicit device_tensor(const all_extents& all) : base(all) {}
    template <std::integral I>
        requires(sizeof...(E) == 1)
    TENSOROPS_PER_BUILD explicit device_tensor(const I (&only)[1]) : base(all_extents{only[0]}) {}
    TENSOROPS_PER_BUILD explicit device_tensor(std::initializer_list<detail::uninitialized> /*no extents*/)
        requires(sizeof...(E) == 0)
        : device_tensor() {}
    TENSOROPS_PER_BUILD device_tensor(detail::uninitialized tag, const all_extents& all) : base(tag, all) {}
    TENSOROPS_PER_BUILD device_tensor(const base& like, detail::device_buffer buffer) : base(like, std::move(buffer)) {}
};

} // namespace tensorops
