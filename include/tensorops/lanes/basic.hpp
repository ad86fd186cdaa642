// The exactly rounded functions of lanes: signs, extremes, rounding, fma and square roots.
#pragma once

#include <tensorops/lanes/library.hpp>
#include <tensorops/lanes/operators.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class V>
inline constexpr int fraction_bits = std::numeric_limits<lane_type<V>>::digits - 1;

template <class V>
inline constexpr int exponent_bias = std::numeric_limits<lane_type<V>>::max_exponent - 1;

template <class V>
inline constexpr lane_type<V> lane_infinity = std::numeric_limits<lane_type<V>>::infinity();

template <class V>
inline constexpr lane_type<V> lane_nan = std::numeric_limits<lane_type<V>>::quiet_NaN();

template <class V>
inline constexpr auto sign_bit = std::numeric_limits<lane_type<word_lanes<V>>>::min();

template <bool Larger, class V>
TENSOROPS_INLINE constexpr V extreme(V a, V b) {
    if constexpr (!floating_lanes<V>) {
        return Larger ? larger_lanes(a, b) : smaller_lanes(a, b);
    } else if constexpr (is_simd<V>) {
        return {from_registers_tag{}, extreme_or_nan_registers<Larger>(a.detail.raw, b.detail.raw)};
    } else {
        return (Larger ? b > a : b < a) || b != b ? b : a;
    }
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
template <bool Larger>
TENSOROPS_HOST_DEVICE TENSOROPS_INLINE float extreme_on_device(float a, float b) {
    if constexpr (Larger)
        asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    else
        asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
#endif

template <bool Larger, class A, class B>
TENSOROPS_INLINE constexpr common_lanes<A, B> extreme_mixed(A a, B b) {
    using type = exact_lanes<A, B>;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    if constexpr (std::is_same_v<type, float>) {
        if (!__builtin_is_constant_evaluated()) return extreme_on_device<Larger>(as_lanes<type>(a), as_lanes<type>(b));
    }
#endif
    return as_lanes<common_lanes<A, B>>(extreme<Larger>(as_lanes<type>(a), as_lanes<type>(b)));
}

/// The square root in a constant expression, found bit by bit.
TENSOROPS_HOST_DEVICE constexpr double constant_sqrt(double x) {
    if (x < 0) return lane_nan<double>;
    if (!(x > 0 && x < lane_infinity<double>)) return x;
    double scale = 1;
    for (; x >= 4; x /= 4) scale *= 2;
    for (; x < 1; x *= 4) scale /= 2;
    // One bit more than a double holds decides the rounding: a square root is never a tie.
    auto rest = static_cast<std::uint64_t>(x * 0x1p54);
    std::uint64_t root = 0;
    for (std::uint64_t bit = std::uint64_t{1} << 54; bit > 1; bit /= 2, rest *= 2) {
        if (rest < 2 * root + bit) continue;
        rest -= 2 * root + bit;
        root += bit;
    }
    return static_cast<double>((root + 2) >> 2) * 0x1p-52 * scale;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI

namespace tensorops {
inline namespace TENSOROPS_ABI {

/// a * b + c, rounded once where the hardware has the instruction.
template <lanes A, lanes B, lanes C>
TENSOROPS_INLINE constexpr auto fma(A a, B b, C c) {
    // Starting from a simd keeps two double constants from widening it.
    using type = std::conditional_t<detail::is_simd<C>, detail::common_lanes<A, detail::common_lanes<B, C>>,
                                    detail::common_lanes<detail::common_lanes<A, B>, C>>;
    return detail::multiply_add(detail::as_lanes<type>(a), detail::as_lanes<type>(b), detail::as_lanes<type>(c));
}

/// The larger value, or NaN if either is. Between 0.0 and -0.0 it may give either. Put a constant second.
template <lanes A, lanes B>
TENSOROPS_INLINE constexpr detail::common_lanes<A, B> max(A a, B b) {
    return detail::extreme_mixed<true>(a, b);
}

/// The smaller value, or NaN if either is. Between 0.0 and -0.0 it may give either. Put a constant second.
template <lanes A, lanes B>
TENSOROPS_INLINE constexpr detail::common_lanes<A, B> min(A a, B b) {
    return detail::extreme_mixed<false>(a, b);
}

/// The magnitude. The most negative integer wraps to itself.
template <lanes V>
TENSOROPS_INLINE constexpr V abs(V x) {
    if constexpr (floating_lanes<V>) {
        TENSOROPS_RETURN_ON_DEVICE(V, fabs, x)
        return detail::reinterpret_lanes<lane_type<V>>(detail::to_words(x) & ~detail::sign_bit<V>);
    } else if constexpr (std::is_signed_v<lane_type<V>>) {
        return detail::larger_lanes(x, detail::negate(x));
    } else {
        return x;
    }
}

/// The magnitude of a with the sign of b.
template <lanes A, lanes B>
    requires floating_lanes<detail::common_lanes<A, B>>
TENSOROPS_INLINE constexpr detail::common_lanes<A, B> copysign(A a, B b) {
    using type = detail::common_lanes<A, B>;
    const auto magnitude = detail::to_words(detail::as_lanes<type>(a)) & ~detail::sign_bit<type>;
    const auto negative = detail::to_words(detail::as_lanes<type>(b)) & detail::sign_bit<type>;
    return detail::reinterpret_lanes<lane_type<type>>(magnitude | negative);
}

/// -1, 0 or 1. Zeros and NaN are returned as they are.
template <lanes V>
TENSOROPS_INLINE constexpr V sign(V x) {
    if constexpr (std::is_signed_v<lane_type<V>>) x = detail::choose(x < V(0), V(-1), x);
    return detail::choose(x > V(0), V(1), x);
}

/// Whether each lane is NaN; never for integers.
template <lanes V>
TENSOROPS_INLINE constexpr lanes_like<bool, V> is_nan(V x) {
    return x != x;
}

/// Whether each lane is an infinity; never for integers.
template <lanes V>
TENSOROPS_INLINE constexpr lanes_like<bool, V> is_inf([[maybe_unused]] V x) {
    if constexpr (floating_lanes<V>)
        return abs(x) == detail::lane_infinity<V>;
    else
        return false;
}

/// The correctly rounded square root.
template <floating_lanes V>
TENSOROPS_INLINE constexpr V sqrt(V x) {
    TENSOROPS_RETURN_ON_DEVICE(V, sqrt, x)
    if constexpr (detail::is_simd<V>)
        return {detail::from_registers_tag{}, detail::sqrt_registers(x.detail.raw)};
    else
        return static_cast<V>(__builtin_is_constant_evaluated() ? detail::constant_sqrt(x) : __builtin_sqrt(x));
}

/// 1 / sqrt(x).
template <floating_lanes V>
TENSOROPS_INLINE constexpr V rsqrt(V x) {
    TENSOROPS_RETURN_ON_DEVICE(V, rsqrt, x)
    return detail::divide(V(1), sqrt(x));
}

} // namespace TENSOROPS_ABI
} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI {

template <rounding_direction Direction, class V>
TENSOROPS_INLINE constexpr V round_toward(V x) {
    using direction = rounding_direction;
    if constexpr (!floating_lanes<V>) {
        return x;
    } else if constexpr (is_simd<V> && host_has_rounding) {
        return {from_registers_tag{}, round_registers<Direction>(x.detail.raw)};
    } else {
#ifdef TENSOROPS_DEVICE_PASS
        if constexpr (Direction == direction::nearest) {
            TENSOROPS_RETURN_ON_DEVICE(V, rint, x)
        }
        if constexpr (Direction == direction::down) {
            TENSOROPS_RETURN_ON_DEVICE(V, floor, x)
        }
        if constexpr (Direction == direction::up) {
            TENSOROPS_RETURN_ON_DEVICE(V, ceil, x)
        }
        if constexpr (Direction == direction::toward_zero) {
            TENSOROPS_RETURN_ON_DEVICE(V, trunc, x)
        }
#endif
        // From `whole` on there are only integers, so adding it rounds.
        const V whole = static_cast<lane_type<V>>(std::int64_t{1} << fraction_bits<V>);
        const V size = tensorops::abs(x);
        V result = subtract(add(smaller_lanes(size, whole), whole), whole);
        if constexpr (Direction == direction::toward_zero) result = choose(result > size, result - 1, result);
        result = tensorops::copysign(result, x);
        if constexpr (Direction == direction::down) result = choose(result > x, result - 1, result);
        if constexpr (Direction == direction::up)
            result = tensorops::copysign(choose(result < x, result + 1, result), x);
        return choose(size < whole, result, x);
    }
}

} // namespace tensorops::detail::inline TENSOROPS_ABI

namespace tensorops {
inline namespace TENSOROPS_ABI {

/// Rounds down. Integers are unchanged, here and in ceil, trunc and round.
template <lanes V>
TENSOROPS_INLINE constexpr V floor(V x) {
    return detail::round_toward<detail::rounding_direction::down>(x);
}

/// Rounds up.
template <lanes V>
TENSOROPS_INLINE constexpr V ceil(V x) {
    return detail::round_toward<detail::rounding_direction::up>(x);
}

/// Rounds toward zero.
template <lanes V>
TENSOROPS_INLINE constexpr V trunc(V x) {
    return detail::round_toward<detail::rounding_direction::toward_zero>(x);
}

/// Rounds to the nearest integer, and halves to the even one.
template <lanes V>
TENSOROPS_INLINE constexpr V round(V x) {
    return detail::round_toward<detail::rounding_direction::nearest>(x);
}

} // namespace TENSOROPS_ABI
} // namespace tensorops
