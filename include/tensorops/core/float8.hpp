// The four 8-bit floating-point storage types, with ONNX's saturating conversions.
#pragma once

#include <tensorops/core/half.hpp>

namespace tensorops {
namespace detail {

/// An 8-bit float with `Fraction` bits after the point. With `UnsignedZero` it has no infinity, and the encoding of -0
/// is its one NaN. It only stores: arithmetic happens after the conversion to float.
template <int Fraction, bool UnsignedZero>
struct TENSOROPS_MAY_ALIAS float8 {
    std::uint8_t bits;

    static constexpr int fraction = Fraction;
    static constexpr bool has_negative_zero = !UnsignedZero;
    static constexpr bool has_infinity = Fraction == 2 && !UnsignedZero;
    static constexpr int bias = (64 >> Fraction) - (UnsignedZero ? 0 : 1);
    static constexpr int largest_code = UnsignedZero ? 0x7f : has_infinity ? 0x7b : 0x7e;
    static constexpr int nan_code = UnsignedZero ? 0x80 : 0x7f;
    // A normal number's code, shifted left by `dropped`, is `rebias` less than its float's bits.
    static constexpr int dropped = 23 - Fraction;
    static constexpr int rebias = (127 - bias) << 23;
    static constexpr float subnormal_step = 1.0F / (1 << (bias - 1 + Fraction));

    float8() = default;

    /// Rounds once, to nearest even. What is too large, infinities too, becomes the largest finite value.
    template <class T>
        requires std::is_arithmetic_v<T>
    TENSOROPS_PER_BUILD TENSOROPS_HOST_DEVICE TENSOROPS_INLINE constexpr float8(T x)
        : bits(__builtin_is_constant_evaluated() ? portable_bits(to_sticky_float(x))
                                                 : native_bits(to_sticky_float(x))) {}

    TENSOROPS_PER_BUILD TENSOROPS_HOST_DEVICE TENSOROPS_INLINE constexpr operator float() const {
        return __builtin_is_constant_evaluated() ? portable_value() : native_value();
    }

    /// The value with this encoding.
    TENSOROPS_HOST_DEVICE static constexpr float8 from_bits(std::uint8_t encoding) {
        float8 result{};
        result.bits = encoding;
        return result;
    }

private:
    TENSOROPS_PER_BUILD TENSOROPS_HOST_DEVICE static constexpr std::uint8_t portable_bits(float x) {
        const auto word = __builtin_bit_cast(std::int32_t, x);
        const std::int32_t size = word & INT32_MAX;
        const std::int32_t largest = (largest_code << dropped) + rebias;
        const std::int32_t held = size < largest ? size : largest;
        // Floats near this one are spaced like the subnormal values, so the addition does the rounding.
        const auto subnormal =
            __builtin_bit_cast(std::int32_t, __builtin_bit_cast(float, held) + subnormal_step * 0x1p23F);
        const std::int32_t normal = (held - rebias + (1 << (dropped - 1)) - 1 + (held >> dropped & 1)) >> dropped;
        const std::int32_t code = held < rebias + (1 << 23) ? subnormal & 0x7f : normal;
        const std::int32_t sign = UnsignedZero && code == 0 ? 0 : word >> 24 & 0x80;
        return static_cast<std::uint8_t>((size > 0x7f800000 ? nan_code : code) | sign);
    }

    TENSOROPS_PER_BUILD TENSOROPS_HOST_DEVICE constexpr float portable_value() const {
        const std::int32_t code = bits & 0x7f;
        const auto subnormal = __builtin_bit_cast(std::int32_t, static_cast<float>(code) * subnormal_step);
        const std::int32_t finite = code < 1 << Fraction ? subnormal : (code << dropped) + rebias;
        const std::int32_t special = has_infinity && code == largest_code + 1 ? 0x7f800000 : 0x7fc00000;
        const bool is_special = UnsignedZero ? bits == nan_code : code > largest_code;
        return __builtin_bit_cast(float, (is_special ? special : finite) | (bits & 0x80) << 24);
    }

// The format that this target's instructions convert, if any.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 890
    static constexpr bool is_native = !UnsignedZero;
#elif defined(__HIP_DEVICE_COMPILE__) && (defined(__gfx942__) || defined(__gfx950__) || defined(__GFX12__))
#define TENSOROPS_AMD_FLOAT8
#ifdef __gfx942__
    static constexpr bool is_native = UnsignedZero;
#else
    static constexpr bool is_native = !UnsignedZero;
#endif
#endif

    TENSOROPS_PER_BUILD TENSOROPS_HOST_DEVICE TENSOROPS_INLINE static std::uint8_t native_bits(float x) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 890
        if constexpr (is_native) {
            std::uint16_t pair = 0;
            if constexpr (Fraction == 3)
                asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(x));
            else
                asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(x));
            return static_cast<std::uint8_t>(pair);
        }
#elif defined(TENSOROPS_AMD_FLOAT8)
        if constexpr (is_native) {
            constexpr float largest = from_bits(largest_code);
            x = x > largest ? largest : x < -largest ? -largest : x;
            return static_cast<std::uint8_t>(Fraction == 3 ? __builtin_amdgcn_cvt_pk_fp8_f32(x, x, 0, false)
                                                           : __builtin_amdgcn_cvt_pk_bf8_f32(x, x, 0, false));
        }
#endif
        return portable_bits(x);
    }

    TENSOROPS_PER_BUILD TENSOROPS_HOST_DEVICE TENSOROPS_INLINE float native_value() const {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 890
        if constexpr (is_native && Fraction == 3) {
            std::uint32_t pair = 0;
            asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(std::uint16_t{bits}));
            return native_half_value(static_cast<std::uint16_t>(pair));
        }
#elif defined(TENSOROPS_AMD_FLOAT8)
        if constexpr (is_native)
            return Fraction == 3 ? __builtin_amdgcn_cvt_f32_fp8(bits, 0) : __builtin_amdgcn_cvt_f32_bf8(bits, 0);
#endif
        // That format is the upper byte of a half.
        return has_infinity ? native_half_value(static_cast<std::uint16_t>(bits << 8)) : portable_value();
    }
#undef TENSOROPS_AMD_FLOAT8
};

template <class T>
inline constexpr bool is_float8 = false;
template <int Fraction, bool UnsignedZero>
inline constexpr bool is_float8<float8<Fraction, UnsignedZero>> = true;

} // namespace detail

/// Up to 448, with no infinity: ONNX's FLOAT8E4M3FN, and NVIDIA's E4M3.
using float8_e4m3 = detail::float8<3, false>;
/// Up to 57,344, with infinities.
using float8_e5m2 = detail::float8<2, false>;
/// Up to 240, with no infinity or -0, as on AMD's MI300.
using float8_e4m3_fnuz = detail::float8<3, true>;
/// Up to 57,344, with no infinity or -0, as on AMD's MI300.
using float8_e5m2_fnuz = detail::float8<2, true>;

} // namespace tensorops

template <int Fraction, bool UnsignedZero>
struct std::numeric_limits<tensorops::detail::float8<Fraction, UnsignedZero>> // NOLINT(bugprone-std-namespace-*)
    : tensorops::detail::narrow_float_limits<tensorops::detail::float8<Fraction, UnsignedZero>, Fraction,
                                             tensorops::detail::float8<Fraction, UnsignedZero>::bias,
                                             tensorops::detail::float8<Fraction, UnsignedZero>::largest_code> {};
