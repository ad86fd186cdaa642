// Comparing, choosing and converting lanes: what all other lane functions are built from.
// Functions that take both scalars and simd are constexpr and carry no device mark: the GPU compilers
// then accept the scalar form in kernels and the simd form on the host.
#pragma once

#include <tensorops/lanes/simd.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <lane_operation Operation, class T>
TENSOROPS_INLINE simd<T> operate(simd<T> a, simd<T> b) {
    return {from_registers_tag{}, operate_on_registers<Operation>(a.detail.raw, b.detail.raw)};
}

template <lane_operation Operation, class T>
TENSOROPS_INLINE simd<bool> compare(simd<T> a, simd<T> b) {
    if constexpr (std::is_same_v<T, bool> && Operation >= lane_operation::less) {
        return reinterpret_lanes<bool>(operate<Operation>(b, a)); // true is held as -1
    } else if constexpr (sizeof(T) == 8) {
        return {from_registers_tag{}, convert_registers<std::int32_t>(to_words(operate<Operation>(a, b)).detail.raw)};
    } else {
        return reinterpret_lanes<bool>(operate<Operation>(a, b));
    }
}

/// `select` for operands that already agree in type.
template <class V>
TENSOROPS_INLINE constexpr V choose(lanes_like<bool, V> mask, V a, V b) {
    if constexpr (!is_simd<V>)
        return mask ? a : b;
    else if constexpr (sizeof(lane_type<V>) == 8)
        return {from_registers_tag{},
                blend_registers(convert_registers<std::int64_t>(mask.detail.raw), a.detail.raw, b.detail.raw)};
    else
        return {from_registers_tag{}, blend_registers(mask.detail.raw, a.detail.raw, b.detail.raw)};
}

/// The larger of the two, and b if either is NaN.
template <class V>
TENSOROPS_INLINE constexpr V larger_lanes(V a, V b) {
    if constexpr (is_simd<V>)
        return {from_registers_tag{}, extreme_registers<!has_bool_lanes<V>>(a.detail.raw, b.detail.raw)};
    else
        return a > b ? a : b;
}

/// The smaller of the two, and b if either is NaN.
template <class V>
TENSOROPS_INLINE constexpr V smaller_lanes(V a, V b) {
    if constexpr (is_simd<V>)
        return {from_registers_tag{}, extreme_registers<has_bool_lanes<V>>(a.detail.raw, b.detail.raw)};
    else
        return a < b ? a : b;
}

/// Wraps integer lanes of the register's width into T.
template <class T, class W>
TENSOROPS_INLINE simd<T> wrap_into(simd<W> x) {
    if constexpr (sizeof(T) >= 4) {
        return reinterpret_lanes<T>(x);
    } else if constexpr (std::is_signed_v<T>) {
        constexpr int spare = 32 - 8 * sizeof(T);
        return {from_registers_tag{},
                same_bits<registers_for<T>>(reinterpret_lanes<std::uint32_t>(x).detail.raw << spare) >> spare};
    } else {
        return {from_registers_tag{}, reinterpret_lanes<T>(x).detail.raw & std::int32_t{std::numeric_limits<T>::max()}};
    }
}

/// static_cast on each lane, for values that U can hold.
template <class U, class V>
TENSOROPS_INLINE constexpr lanes_like<U, V> cast_in_range(V x) {
    if constexpr (is_simd<V>)
        return {from_registers_tag{}, convert_registers<held_lane<U>>(x.detail.raw)};
    else
        return static_cast<U>(x);
}

template <class U, class T>
TENSOROPS_INLINE simd<U> saturate_into(simd<T> x) {
    using limits = std::numeric_limits<U>;
    const simd<T> highest = limits::max();
    x = larger_lanes(choose(compare<lane_operation::equal>(x, x), x, simd<T>(0)), simd<T>(limits::min()));
    if constexpr (limits::digits <= std::numeric_limits<T>::digits) {
        return cast_in_range<U>(smaller_lanes(x, highest));
    } else {
        // `highest` was rounded up to the first value that does not fit.
        const simd<bool> over = compare<lane_operation::less_equal>(highest, x);
        return choose(over, simd<U>(limits::max()), cast_in_range<U>(choose(over, simd<T>(0), x)));
    }
}

} // namespace tensorops::detail::inline TENSOROPS_ABI

namespace tensorops {
inline namespace TENSOROPS_ABI {

/// Converts each lane to U. Floating point to integer truncates and saturates, and NaN gives 0.
/// Integers wrap. To bool is `!= 0`.
template <class U, lanes V>
TENSOROPS_INLINE constexpr lanes_like<U, V> lane_cast(V x) {
    using from = lane_type<V>;
    if constexpr (std::is_same_v<U, from>)
        return x;
    else if constexpr (!detail::is_simd<V>)
        return detail::cast_scalar<U>(x);
    else if constexpr (std::is_same_v<U, bool>)
        return detail::compare<detail::lane_operation::not_equal>(x, V(0));
    else if constexpr (std::is_same_v<from, bool>)
        return detail::cast_in_range<U>(simd<std::int32_t>(detail::from_registers_tag{}, x.detail.raw & 1));
    else if constexpr (floating_lanes<V> && std::is_integral_v<U>)
        return detail::saturate_into<U>(x);
    else if constexpr (sizeof(U) < 4)
        return detail::wrap_into<U>(detail::cast_in_range<std::int32_t>(x));
    else
        return detail::cast_in_range<U>(x);
}

} // namespace TENSOROPS_ABI
} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Converts, and broadcasts a scalar if V is a simd.
template <class V, class A>
TENSOROPS_INLINE constexpr V as_lanes(A x) {
    if constexpr (std::is_same_v<V, A>)
        return x;
    else
        return lane_cast<lane_type<V>>(x);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI

namespace tensorops {
inline namespace TENSOROPS_ABI {

/// a where the condition is not zero, else b. Any of the three may be a scalar.
template <lanes C, lanes A, lanes B>
TENSOROPS_INLINE constexpr auto select(C condition, A a, B b) {
    using branches = detail::common_lanes<A, B>;
    using result =
        std::conditional_t<detail::is_simd<C>, lanes_like<detail::canonical_lane<lane_type<branches>>, C>, branches>;
    return detail::choose<result>(lane_cast<bool>(condition), detail::as_lanes<result>(a), detail::as_lanes<result>(b));
}

} // namespace TENSOROPS_ABI
} // namespace tensorops
