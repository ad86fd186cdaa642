// Powers and remainders, of floating-point and integer lanes.
#pragma once

#include <tensorops/lanes/exponential.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// An integer power, which wraps. A negative exponent truncates as division does: 0 unless the base is 1 or -1.
template <lanes V>
    requires(!floating_lanes<V>)
constexpr V pow(V base, V exponent) {
    V result = 1;
    if constexpr (std::is_signed_v<lane_type<V>>) {
        const auto negative = exponent < V(0);
        result = choose(negative && tensorops::abs(base) != V(1), V(0), result);
        exponent = choose(negative, V(exponent & 1), exponent);
    }
    while (any(exponent != V(0))) {
        result = choose((exponent & 1) != 0, multiply(result, base), result);
        base = multiply(base, base);
        exponent = shift_right(exponent, V(1));
    }
    return result;
}

template <class V>
constexpr V floating_power(V base, V exponent) {
    TENSOROPS_RETURN_FROM_LIBRARY(V, pow, base, exponent)
    const auto gives_one = exponent == V(0) || tensorops::abs(base) == V(1);
    const auto logarithm = tensorops::log(lane_cast<double>(choose(gives_one, V(1), tensorops::abs(base))));
    const V size =
        as_lanes<V>(tensorops::exp(multiply(logarithm, lane_cast<double>(choose(gives_one, V(0), exponent)))));
    const auto whole = tensorops::trunc(exponent) == exponent;
    const auto odd = whole && tensorops::trunc(exponent * V(0.5)) * 2 != exponent;
    const auto undefined = !whole && base < V(0) && base > V(-lane_infinity<V>);
    return choose(undefined, V(lane_nan<V>), choose(odd, tensorops::copysign(size, base), size));
}

/// fmod in a constant expression, by long division, every step of which is exact.
template <class T>
constexpr T constant_remainder(T a, T b) {
    T rest = tensorops::abs(a);
    const T divisor = tensorops::abs(b);
    if (!(rest < lane_infinity<T> && divisor > 0)) return lane_nan<T>;
    T step = divisor;
    while (step <= rest / 2) step *= 2;
    while (rest >= divisor) {
        if (rest >= step) rest -= step;
        step /= 2;
    }
    return tensorops::copysign(rest, a);
}

/// The remainder with the sign of a.
template <class V>
constexpr V truncated_remainder(V a, V b) {
    if constexpr (!floating_lanes<V>) {
        return integer_remainder(a, b);
    } else if constexpr (std::is_same_v<V, simd<float>>) {
        // While the quotient is short, it and its product are exact in double.
        const auto dividend = lane_cast<double>(a);
        const auto divisor = lane_cast<double>(b);
        const auto quotient = tensorops::trunc(dividend / divisor);
        if (any(!(tensorops::abs(quotient) < 0x1p26) || is_inf(b))) [[unlikely]]
            return lane_by_lane(TENSOROPS_LIBRARY_FUNCTION(fmod), a, b);
        return tensorops::copysign(lane_cast<float>(dividend - quotient * divisor), a);
    } else {
        if constexpr (!is_simd<V>) {
            if (__builtin_is_constant_evaluated()) return constant_remainder(a, b);
        }
        TENSOROPS_RETURN_ON_DEVICE(V, fmod, a, b)
        return lane_by_lane(TENSOROPS_LIBRARY_FUNCTION(fmod), a, b);
    }
}

/// The remainder with the sign of b.
template <class V>
constexpr V floored_remainder(V a, V b) {
    V rest = truncated_remainder(a, b);
    if constexpr (std::is_signed_v<lane_type<V>>)
        rest = choose(rest != V(0) && (rest < V(0)) != (b < V(0)), add(rest, b), rest);
    if constexpr (floating_lanes<V>) rest = tensorops::copysign(rest, b);
    return rest;
}

/// Three exponents have an instruction that rounds exactly, and a vector of floats is cubed in double. A lane's
/// result doesn't depend on the other lanes' exponents.
template <class V>
TENSOROPS_INLINE constexpr V power_by_exponent(V base, V exponent) {
    if (!any(exponent != V(2))) return multiply(base, base); // too cheap to hide the tests below
    constexpr bool cubes = is_simd<V> && has_float_lanes<V>;
    const auto is_quick = exponent == V(2) || exponent == V(0.5) || exponent == V(-1) || exponent == V(cubes ? 3 : 2);
    V result = base;
    if (any(!is_quick)) result = floating_power(base, exponent);
    if (!any(is_quick)) return result;
    result = choose(exponent == V(2), multiply(base, base), result);
    if constexpr (cubes) {
        if (any(exponent == V(3))) {
            const auto factor = lane_cast<double>(base);
            result = choose(exponent == V(3), as_lanes<V>(factor * factor * factor), result);
        }
    }
    if (any(exponent == V(-1))) result = choose(exponent == V(-1), divide(V(1), base), result);
    if (any(exponent == V(0.5))) {
        const V root = tensorops::sqrt(choose(tensorops::is_inf(base), V(lane_infinity<V>), add(base, V(0))));
        result = choose(exponent == V(0.5), root, result);
    }
    return result;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI

namespace tensorops {
inline namespace TENSOROPS_ABI {

/// base to the exponent: C's pow, and on integers a power that wraps.
template <lanes A, lanes B>
TENSOROPS_INLINE constexpr detail::common_lanes<A, B> pow(A base, B exponent) {
    using type = detail::exact_lanes<A, B>;
    const auto x = detail::as_lanes<type>(base);
    const auto y = detail::as_lanes<type>(exponent);
    if constexpr (floating_lanes<type>) {
        return detail::power_by_exponent(x, y);
    } else {
        return detail::as_lanes<detail::common_lanes<A, B>>(detail::pow(x, y));
    }
}

/// The exact remainder with the sign of a. An integer divisor of 0 gives 0.
template <lanes A, lanes B>
TENSOROPS_INLINE constexpr detail::common_lanes<A, B> fmod(A a, B b) {
    using type = detail::exact_lanes<A, B>;
    return detail::as_lanes<detail::common_lanes<A, B>>(
        detail::truncated_remainder(detail::as_lanes<type>(a), detail::as_lanes<type>(b)));
}

/// The remainder with the sign of b, as Python's %. An integer divisor of 0 gives 0.
template <lanes A, lanes B>
TENSOROPS_INLINE constexpr detail::common_lanes<A, B> mod(A a, B b) {
    using type = detail::exact_lanes<A, B>;
    return detail::as_lanes<detail::common_lanes<A, B>>(
        detail::floored_remainder(detail::as_lanes<type>(a), detail::as_lanes<type>(b)));
}

} // namespace TENSOROPS_ABI
} // namespace tensorops
