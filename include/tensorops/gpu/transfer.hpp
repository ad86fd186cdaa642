// Copying tensors to the device and back.
#pragma once

#include <tensorops/execute/prepack_options.hpp>
#include <tensorops/execute/run.hpp>
#include <tensorops/gpu/executor.hpp>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {

/// The dims go through plain integers, since nvcc cannot spell a deduced `dim` for the host compiler.
template <template <class, dim...> class Owner, class T, std::int64_t... Min, std::int64_t... Max>
auto find_copy(std::integer_sequence<std::int64_t, Min...>, std::integer_sequence<std::int64_t, Max...>)
    -> Owner<T, dim{Min, Max}...>;

template <template <class, dim...> class Owner, class T, dim... E>
auto uninitialized_like(const extents_base<T, E...>& x) {
    using copy = decltype(find_copy<Owner, std::remove_const_t<T>>(std::integer_sequence<std::int64_t, E.min...>{},
                                                                   std::integer_sequence<std::int64_t, E.max...>{}));
    return copy(uninitialized{}, x.extents());
}

template <template <class, dim...> class Owner, class X>
auto transferred(const char* who, const X& x, TENSOROPS_GPU_API(MemcpyKind) direction, gpu_stream stream) {
    static_assert(!X::is_strided, "tensorops: only row-major data can be copied; run to::contiguous on it first");
    if (x.data() == nullptr && x.size() != 0) refuse(who, "the data is a null pointer, but its shape is not empty");
    auto copy = uninitialized_like<Owner>(x);
    copy_and_wait(copy.data(), x.data(), x.size() * std::int64_t{sizeof(typename X::value_type)}, direction, stream);
    return copy;
}

struct unchanged {
    constexpr value operator()(const value& x) const { return x; }
};

} // namespace detail::inline TENSOROPS_ABI

inline namespace TENSOROPS_ABI {

/// A copy of a host tensor or row-major view. It waits for the copy, so any stream can use the result.
template <detail::tensor_like X>
auto to_device(const X& x, const gpu& executor = {}) {
    static_assert(X::lives_in != memory::device, "tensorops: to_device takes host data; use clone() to copy");
    return detail::transferred<device_tensor>("to_device", x, TENSOROPS_GPU_API(MemcpyHostToDevice), executor.stream);
}

/// A copy of a device tensor or row-major view, after the work on one stream. It throws that stream's fault.
template <detail::tensor_like X>
auto to_host(const X& x, const gpu& executor) {
    static_assert(X::lives_in != memory::host, "tensorops: to_host takes device data; use clone() to copy");
    const detail::on_device own(detail::device_of_memory(x.data()));
    executor.synchronize();
    return detail::transferred<tensor>("to_host", x, TENSOROPS_GPU_API(MemcpyDeviceToHost), executor.stream);
}

/// The same after the work on all the streams of the device that holds it. It throws the fault of any.
template <detail::tensor_like X>
auto to_host(const X& x) {
    const detail::on_device own(detail::device_of_memory(x.data()));
    detail::wait_for_device();
    detail::throw_pending_fault(nullptr, true);
    return to_host(x, gpu{});
}

/// The GPU's products read row-major weights as fast as any, so this is a `device_tensor` with a copy of them.
template <detail::tensor_like X>
auto prepack(const gpu& executor, const X& weights, prepack_options /*options*/ = {}) {
    static_assert(X::rank() >= 2, "tensorops: prepack takes a matrix, or a batch of them");
    auto copy = tensorops::run(executor, detail::unchanged{}, weights);
    executor.synchronize();
    return copy;
}

} // namespace TENSOROPS_ABI
} // namespace tensorops
