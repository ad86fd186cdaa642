// Sharing tensors with other libraries through DLPack 0.6 or newer, with no copies.
#pragma once

#include <tensorops/any_view.hpp>

#include <dlpack/dlpack.h>

#include <memory>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI::dlpack {

// By number, because older headers lack the names.
inline constexpr std::uint8_t boolean_code = 6;
inline constexpr int first_float8_code = 10; // the others follow in the order of their dtypes
inline constexpr std::uint64_t read_only_flag = 1;

constexpr DLDataType type_of(dtype type) {
    std::uint8_t code = is_floating(type) ? kDLFloat : is_unsigned(type) ? kDLUInt : kDLInt;
    if (type == dtype::bf16) code = kDLBfloat;
    if (type > dtype::f64) code = first_float8_code + static_cast<int>(type) - static_cast<int>(dtype::f8_e4m3);
    if (type == dtype::boolean) code = boolean_code;
    return {code, static_cast<std::uint8_t>(8 * size_of(type)), 1};
}

inline dtype dtype_from(DLDataType given) {
    for (int i = 0; i < dtype_count; ++i) {
        const DLDataType known = type_of(static_cast<dtype>(i));
        if (known.code == given.code && known.bits == given.bits && given.lanes == 1) return static_cast<dtype>(i);
    }
    refuse("from_dlpack", "no element type has code {}, {} bits and {} lane(s)", given.code, given.bits, given.lanes);
}

constexpr bool is_on_host(DLDevice device) {
    return device.device_type == kDLCPU || device.device_type == kDLCUDAHost || device.device_type == kDLROCMHost;
}

/// Whether code that runs on `user` can read memory that is on `owner`. Managed memory moves to whichever needs it.
constexpr bool can_read(DLDevice user, DLDevice owner) {
    if (owner.device_type == kDLCUDAManaged && (is_on_host(user) || user.device_type == kDLCUDA)) return true;
    if (is_on_host(user)) return is_on_host(owner);
    return owner.device_type == user.device_type && owner.device_id == user.device_id;
}

inline void write(message& out, DLDevice device) {
    if (is_on_host(device))
        out << "the host";
    else if (device.device_type == kDLCUDAManaged)
        out << "CUDA managed memory " << device.device_id;
    else if (device.device_type == kDLCUDA || device.device_type == kDLROCM)
        out << (device.device_type == kDLCUDA ? "CUDA device " : "ROCm device ") << device.device_id;
    else
        out << "device " << device.device_id << " of type " << device.device_type;
}

template <class Void>
any_view view_of(const DLTensor& x, DLDevice expected) {
    if (!can_read(expected, x.device)) {
        message out;
        write(out << "from_dlpack: the tensor is on ", x.device);
        write(out << ", but must be on ", expected);
        raise<invalid_argument>(out.text);
    }
    if (x.ndim < 0 || x.ndim > max_rank) refuse("from_dlpack", "the rank is {}, but must be 0 to {}", x.ndim, max_rank);
    if (x.ndim != 0 && x.shape == nullptr) refuse("from_dlpack", "the shape is a null pointer");
    axis_list extents;
    axis_list strides;
    for (int axis = 0; axis < x.ndim; ++axis) {
        extents.push_back(x.shape[axis]);
        if (x.strides != nullptr) strides.push_back(x.strides[axis]);
    }
    Void* first = x.data == nullptr ? nullptr : static_cast<char*>(x.data) + x.byte_offset;
    return {first, dtype_from(x.dtype), extents, strides};
}

template <class Managed>
concept versioned = requires(Managed x) { x.version.major, x.flags; };

struct call_deleter {
    template <class Managed>
    void operator()(Managed* x) const {
        if (x->deleter != nullptr) x->deleter(x);
    }
};

/// What an exported tensor points into. `Held` is an owner or a view.
template <class Managed, class Held>
struct exported {
    Held held;
    axis_list extents{};
    axis_list strides{};
    Managed managed{};
};

} // namespace detail::inline TENSOROPS_ABI::dlpack

/// Owns a `DLManagedTensor` or `DLManagedTensorVersioned`, and calls its deleter. `release()` hands it on.
template <class Managed = DLManagedTensor>
using dlpack_ptr = std::unique_ptr<Managed, detail::dlpack::call_deleter>;

/// Views another library's tensor, which must be on `device` and outlive the view. Pinned memory counts as the host's,
/// and CUDA's managed memory as the host's and every CUDA device's.
TENSOROPS_PER_BUILD inline any_view from_dlpack(const DLTensor& x, DLDevice device = {kDLCPU, 0}) {
    return detail::dlpack::view_of<void>(x, device);
}

/// The same for a `DLManagedTensor`, or a `DLManagedTensorVersioned`, whose version and read-only flag are respected.
template <class Managed>
    requires requires(Managed x) { x.dl_tensor; }
TENSOROPS_PER_BUILD any_view from_dlpack(const Managed& x, DLDevice device = {kDLCPU, 0}) {
    if constexpr (detail::dlpack::versioned<Managed>) {
        if (x.version.major != 1) detail::refuse("from_dlpack", "the major version is {}, not 1", x.version.major);
        if ((x.flags & detail::dlpack::read_only_flag) != 0)
            return detail::dlpack::view_of<const void>(x.dl_tensor, device);
    }
    return from_dlpack(x.dl_tensor, device);
}

/// Describes elements that are on `device` to another library. An owner that is moved in is freed by the deleter.
/// Anything else is lent, and must outlive its use.
template <class Managed = DLManagedTensor, class X>
    requires detail::tensor_like<std::remove_cvref_t<X>>
TENSOROPS_PER_BUILD dlpack_ptr<Managed> to_dlpack(X&& x, DLDevice device = {kDLCPU, 0}) {
    namespace dlpack = detail::dlpack;
    constexpr memory lives_in = std::remove_cvref_t<X>::lives_in;
    static_assert(dlpack::versioned<Managed> || !std::is_const_v<std::remove_pointer_t<decltype(x.data())>>,
                  "tensorops: only to_dlpack<DLManagedTensorVersioned> can mark const elements as read-only");
    if (lives_in == memory::device && dlpack::is_on_host(device))
        detail::refuse("to_dlpack", "the tensor is on a GPU; name it, as in {kDLROCM, 0}");
    if (lives_in == memory::host && device.device_type != kDLCPU)
        detail::refuse("to_dlpack", "the tensor is on the host, but another device is named");

    const any_view elements(x);
    using held = std::conditional_t<std::is_lvalue_reference_v<X>, any_view, std::remove_cvref_t<X>>;
    using context = dlpack::exported<Managed, held>;
    auto* made = new context{held(std::forward<X>(x)), elements.extents(), elements.strides()};
    made->managed.dl_tensor = {const_cast<void*>(elements.data()),
                               device,
                               elements.rank(),
                               dlpack::type_of(elements.dtype()),
                               &made->extents[0],
                               &made->strides[0],
                               0};
    made->managed.manager_ctx = made;
    made->managed.deleter = [](Managed* self) { delete static_cast<context*>(self->manager_ctx); };
    if constexpr (dlpack::versioned<Managed>) {
        made->managed.version = {1, 0};
        made->managed.flags = elements.is_writable() ? 0 : dlpack::read_only_flag;
    }
    return dlpack_ptr<Managed>(&made->managed);
}

} // namespace tensorops
