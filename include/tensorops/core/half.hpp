// The two 16-bit floating-point storage types, with exactly rounded conversions.
#pragma once

#include <tensorops/core/config.hpp>

#include <cstdint>
#include <limits>
#include <type_traits>

namespace tensorops {
namespace detail::inline TENSOROPS_ABI {

/// Cuts x to a float and sets the last bit if anything was lost, so that rounding it again to a much
/// narrower type gives what rounding x itself would.
template <class T>
TENSOROPS_HOST_DEVICE constexpr float to_sticky_float(T x) {
    if constexpr (std::is_same_v<T, float> || sizeof(T) <= 2) {
        return static_cast<float>(x);
    } else if constexpr (std::is_floating_point_v<T>) {
        constexpr float largest = 0x1.fffffep127F;
        if (x > largest) return largest;
        if (x < -largest) return -largest;
        const auto nearest = static_cast<float>(x);
        const bool above = nearest > x;
        if (!above && !(nearest < x)) return nearest;
        const std::uint32_t overshoot = above == (x > 0) ? 1 : 0;
        return __builtin_bit_cast(float, (__builtin_bit_cast(std::uint32_t, nearest) - overshoot) | 1U);
    } else if constexpr (sizeof(T) == 4) {
        return to_sticky_float(static_cast<double>(x));
    } else {
        constexpr T limit = T{1} << 52;
        const bool fits_double = x < limit && (std::is_unsigned_v<T> || x + limit > 0);
        constexpr T low = (T{1} << (8 * sizeof(T) - 53)) - 1;
        return to_sticky_float(static_cast<double>(fits_double ? x : (x | ((x & low) + low)) & ~low));
    }
}

TENSOROPS_HOST_DEVICE constexpr std::uint16_t portable_half_bits(float x) {
    const auto word = __builtin_bit_cast(std::uint32_t, x);
    const std::uint32_t magnitude = word & 0x7fffffffU;
    std::uint32_t result = 0x7c00U;
    if (magnitude > 0x7f800000U) {
        result = 0x7e00U | ((magnitude >> 13) & 0x3ffU);
    } else if (magnitude < 0x38800000U) {
        // Floats near 0.5 are spaced like subnormal halves, so the addition does the rounding.
        result = __builtin_bit_cast(std::uint32_t, __builtin_bit_cast(float, magnitude) + 0.5F) & 0x7ffU;
    } else if (magnitude < 0x47800000U) {
        result = (magnitude - 0x38000000U + 0xfffU + ((magnitude >> 13) & 1U)) >> 13;
    }
    return static_cast<std::uint16_t>(result | ((word >> 16) & 0x8000U));
}

TENSOROPS_HOST_DEVICE constexpr float portable_half_value(std::uint16_t bits) {
    const std::uint32_t magnitude = bits & 0x7fffU;
    std::uint32_t word = (magnitude << 13) + (magnitude >= 0x7c00U ? 0x70000000U : 0x38000000U);
    if (magnitude < 0x400U) word = __builtin_bit_cast(std::uint32_t, static_cast<float>(magnitude) * 0x1p-24F);
    return __builtin_bit_cast(float, word | ((bits & 0x8000U) << 16));
}

TENSOROPS_HOST_DEVICE constexpr std::uint16_t portable_bfloat16_bits(float x) {
    const auto word = __builtin_bit_cast(std::uint32_t, x);
    // Both come before the choice, or AMD's compiler branches.
    const std::uint32_t quiet = word | 0x400000U;
    const std::uint32_t rounded = word + 0x7fffU + ((word >> 16) & 1U);
    return static_cast<std::uint16_t>(((word & 0x7fffffffU) > 0x7f800000U ? quiet : rounded) >> 16);
}

TENSOROPS_HOST_DEVICE TENSOROPS_INLINE std::uint16_t native_half_bits(float x) {
#if defined(__HIP_DEVICE_COMPILE__)
    asm("" : "+v"(x)); // or a preceding product becomes a mixed-precision fma with +0.0, which loses -0.0
    return __builtin_bit_cast(std::uint16_t, static_cast<_Float16>(x));
#elif defined(__CUDA_ARCH__)
    std::uint16_t bits = 0;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
#elif defined(__F16C__)
    asm("vcvtps2ph {$0, %1, %0|%0, %1, 0}" : "=x"(x) : "x"(x));
    return static_cast<std::uint16_t>(__builtin_bit_cast(std::uint32_t, x));
#else
    return portable_half_bits(x);
#endif
}

TENSOROPS_HOST_DEVICE TENSOROPS_INLINE float native_half_value(std::uint16_t bits) {
#if defined(__HIP_DEVICE_COMPILE__)
    return __builtin_bit_cast(_Float16, bits);
#elif defined(__CUDA_ARCH__)
    float x = 0;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
#elif defined(__F16C__)
    auto x = __builtin_bit_cast(float, std::uint32_t{bits});
    asm("vcvtph2ps {%1, %0|%0, %1}" : "=x"(x) : "x"(x));
    return x;
#else
    return portable_half_value(bits);
#endif
}

TENSOROPS_HOST_DEVICE TENSOROPS_INLINE std::uint16_t native_bfloat16_bits(float x) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    std::uint16_t bits = 0;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
#else
    return portable_bfloat16_bits(x);
#endif
}

} // namespace detail::inline TENSOROPS_ABI

/// IEEE binary16. It only stores: arithmetic happens after the conversion to float.
struct TENSOROPS_MAY_ALIAS half {
    std::uint16_t bits;

    half() = default;

    /// Rounds once, to nearest even.
    template <class T>
        requires std::is_arithmetic_v<T>
    TENSOROPS_PER_BUILD TENSOROPS_HOST_DEVICE TENSOROPS_INLINE constexpr half(T x)
        : bits(__builtin_is_constant_evaluated() ? detail::portable_half_bits(detail::to_sticky_float(x))
                                                 : detail::native_half_bits(detail::to_sticky_float(x))) {}

    TENSOROPS_PER_BUILD TENSOROPS_HOST_DEVICE TENSOROPS_INLINE constexpr operator float() const {
        return __builtin_is_constant_evaluated() ? detail::portable_half_value(bits) : detail::native_half_value(bits);
    }

    /// The value with this encoding.
    TENSOROPS_HOST_DEVICE static constexpr half from_bits(std::uint16_t encoding) {
        half result{};
        result.bits = encoding;
        return result;
    }
};

/// The upper 16 bits of a float. It only stores: arithmetic happens after the conversion to float.
struct TENSOROPS_MAY_ALIAS bfloat16 {
    std::uint16_t bits;

    bfloat16() = default;

    /// Rounds once, to nearest even.
    template <class T>
        requires std::is_arithmetic_v<T>
    TENSOROPS_PER_BUILD TENSOROPS_HOST_DEVICE TENSOROPS_INLINE constexpr bfloat16(T x)
        : bits(__builtin_is_constant_evaluated() ? detail::portable_bfloat16_bits(detail::to_sticky_float(x))
                                                 : detail::native_bfloat16_bits(detail::to_sticky_float(x))) {}

    TENSOROPS_PER_BUILD TENSOROPS_HOST_DEVICE TENSOROPS_INLINE constexpr operator float() const {
        return __builtin_bit_cast(float, std::uint32_t{bits} << 16);
    }

    /// The value with this encoding.
    TENSOROPS_HOST_DEVICE static constexpr bfloat16 from_bits(std::uint16_t encoding) {
        bfloat16 result{};
        result.bits = encoding;
        return result;
    }
};

namespace detail {

/// std::numeric_limits of a format that stores `Fraction` bits after the point. `Largest` encodes its largest number.
template <class T, int Fraction, int Bias, int Largest>
struct narrow_float_limits : std::numeric_limits<float> {
private:
    static constexpr int unit = 1 << Fraction;
    static constexpr int sign = 1 << (8 * sizeof(T) - 1);

public:
    static constexpr bool is_iec559 = std::is_same_v<T, half>;
    static constexpr bool has_infinity = Largest + 1 + unit == sign;
    static constexpr int digits = Fraction + 1;
    static constexpr int digits10 = Fraction * 301 / 1000;
    static constexpr int max_digits10 = 2 + digits * 301 / 1000;
    static constexpr int max_exponent = Largest / unit - Bias + 1;
    static constexpr int min_exponent = 2 - Bias;
    static constexpr int max_exponent10 = max_exponent * 301 / 1000;
    static constexpr int min_exponent10 = (min_exponent - 1) * 301 / 1000;

    TENSOROPS_HOST_DEVICE static constexpr T min() noexcept { return T::from_bits(unit); }
    TENSOROPS_HOST_DEVICE static constexpr T max() noexcept { return T::from_bits(Largest); }
    TENSOROPS_HOST_DEVICE static constexpr T lowest() noexcept { return T::from_bits(sign + Largest); }
    TENSOROPS_HOST_DEVICE static constexpr T epsilon() noexcept { return T::from_bits((Bias - Fraction) * unit); }
    TENSOROPS_HOST_DEVICE static constexpr T round_error() noexcept { return T::from_bits((Bias - 1) * unit); }
    TENSOROPS_HOST_DEVICE static constexpr T infinity() noexcept {
        return T::from_bits(has_infinity ? Largest + 1 : 0);
    }
    TENSOROPS_HOST_DEVICE static constexpr T denorm_min() noexcept { return T::from_bits(1); }
    // NOLINTBEGIN(readability-identifier-naming): the standard's spelling
    static constexpr bool has_signaling_NaN = has_infinity;
    TENSOROPS_HOST_DEVICE static constexpr T quiet_NaN() noexcept {
        return T::from_bits(Largest + 1 + (has_infinity ? unit / 2 : 0));
    }
    TENSOROPS_HOST_DEVICE static constexpr T signaling_NaN() noexcept {
        return T::from_bits(Largest + 1 + (has_infinity ? unit / 4 : 0));
    }
    // NOLINTEND(readability-identifier-naming)
};

} // namespace detail
} // namespace tensorops

template <>
struct std::numeric_limits<tensorops::half> : tensorops::detail::narrow_float_limits<tensorops::half, 10, 15, 0x7bff> {
};

template <>
struct std::numeric_limits<tensorops::bfloat16>
    : tensorops::detail::narrow_float_limits<tensorops::bfloat16, 7, 127, 0x7f7f> {};
