// Lane-wise operations on raw registers, with the instructions that vector extensions cannot spell.
// Inline assembly stands in for the intrinsics headers, which take longer to parse than the whole library. On x86
// it gives its operands as {AT&T|Intel}, so that -masm=intel means the same.
#pragma once

#include <tensorops/lanes/registers.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

#ifdef __AVX__
#define TENSOROPS_VEX "v"
#else
#define TENSOROPS_VEX ""
#endif

#if defined(__FMA__) || defined(__ARM_FEATURE_FMA) || defined(__FP_FAST_FMA) || TENSOROPS_X86 == 512
inline constexpr bool host_has_fma = true;
#else
inline constexpr bool host_has_fma = false;
#endif

template <class R>
inline constexpr bool holds_floats = std::is_same_v<raw_element<R>, float>;

/// Hides where a value came from, so that the compiler cannot contract a product into a later sum.
template <class R>
TENSOROPS_INLINE R opaque(R x) {
// Before version 16, clang can lose the value of a "+" operand when it duplicates a block. So this file has
// none that it sees, and here it gets a register move, which takes no execution port.
#if defined(__clang__) && __clang_major__ < 16 && TENSOROPS_X86
    asm(TENSOROPS_VEX "movaps {%1, %0|%0, %1}" : "=v"(x) : "v"(x));
#elif defined(__clang__) && __clang_major__ < 16 && defined(TENSOROPS_NEON)
    asm("mov %0.16b, %1.16b" : "=w"(x) : "w"(x));
#elif TENSOROPS_X86
    asm("" : "+v"(x));
#elif defined(TENSOROPS_NEON)
    asm("" : "+w"(x));
#else
    asm("" : "+m"(x));
#endif
    return x;
}

/// Keeps a sum from being reordered with later ones, where the flags allow that.
template <class R>
TENSOROPS_INLINE R in_order(R x) {
#if defined(TENSOROPS_LOOSE_MATH) && !defined(__clang__)
    if constexpr (std::is_floating_point_v<raw_element<R>>) return opaque(x);
#endif
    return x;
}

enum class lane_operation : std::uint8_t {
    add,
    subtract,
    multiply,
    divide,
    bit_and,
    bit_or,
    bit_xor,
    shift_left,
    shift_right,
    equal,
    not_equal,
    less,
    less_equal
};

/// The built-in operator on each lane. Comparisons give all ones or zero, in the operands' type.
template <lane_operation Operation, class R>
TENSOROPS_INLINE R operate_on_registers(R a, R b) {
    using operation = lane_operation;
    if constexpr (is_register_pair<R>)
        return {operate_on_registers<Operation>(a.low, b.low), operate_on_registers<Operation>(a.high, b.high)};
    else if constexpr (Operation == operation::add)
        return in_order(a + b);
    else if constexpr (Operation == operation::subtract)
        return in_order(a - b);
    else if constexpr (Operation == operation::multiply && std::is_integral_v<raw_element<R>>)
        return a * b;
    else if constexpr (Operation == operation::multiply)
        return opaque(a * b);
    else if constexpr (Operation == operation::divide)
        return opaque(a / b); // dividing by 2 becomes a product
    else if constexpr (Operation == operation::bit_and)
        return a & b;
    else if constexpr (Operation == operation::bit_or)
        return a | b;
    else if constexpr (Operation == operation::bit_xor)
        return a ^ b;
    else if constexpr (Operation == operation::shift_left)
        return a << b;
    else if constexpr (Operation == operation::shift_right)
        return a >> b;
    else if constexpr (Operation == operation::equal)
        return __builtin_bit_cast(R, a == b);
    else if constexpr (Operation == operation::not_equal)
        return __builtin_bit_cast(R, a != b);
    else if constexpr (Operation == operation::less)
        return __builtin_bit_cast(R, a < b);
    else
        return __builtin_bit_cast(R, a <= b);
}

/// mask ? a : b, for a mask as wide as the values.
template <class M, class R>
TENSOROPS_INLINE R blend_registers(M mask, R a, R b) {
    if constexpr (is_register_pair<R>) {
        return {blend_registers(mask.low, a.low, b.low), blend_registers(mask.high, a.high, b.high)};
    } else {
#if TENSOROPS_X86 == 512 || defined(__clang__)
        return mask != 0 ? a : b;
#elif TENSOROPS_X86 == 256
        R result;
        asm("vblendvps {%3, %1, %2, %0|%0, %2, %1, %3}" : "=x"(result) : "xm"(a), "x"(b), "x"(mask));
        return result;
#else
        return same_bits<R>((mask & same_bits<M>(a)) | (~mask & same_bits<M>(b)));
#endif
    }
}

/// a > b ? a : b (Larger) or a < b ? a : b, so b if either is NaN.
template <bool Larger, class R>
TENSOROPS_INLINE R extreme_registers(R a, R b) {
    if constexpr (is_register_pair<R>) {
        return {extreme_registers<Larger>(a.low, b.low), extreme_registers<Larger>(a.high, b.high)};
#if TENSOROPS_X86 >= 256 && !defined(__clang__)
    } else if constexpr (std::is_floating_point_v<raw_element<R>>) {
        // g++ makes a comparison and a blend of the portable form when one side is constant.
        R result;
        if constexpr (Larger && holds_floats<R>) asm("vmaxps {%2, %1, %0|%0, %1, %2}" : "=v"(result) : "v"(a), "vm"(b));
        if constexpr (Larger && !holds_floats<R>)
            asm("vmaxpd {%2, %1, %0|%0, %1, %2}" : "=v"(result) : "v"(a), "vm"(b));
        if constexpr (!Larger && holds_floats<R>)
            asm("vminps {%2, %1, %0|%0, %1, %2}" : "=v"(result) : "v"(a), "vm"(b));
        if constexpr (!Larger && !holds_floats<R>)
            asm("vminpd {%2, %1, %0|%0, %1, %2}" : "=v"(result) : "v"(a), "vm"(b));
        return result;
#elif TENSOROPS_X86 && !defined(__clang__)
    } else if constexpr (holds_floats<R>) {
        return Larger ? __builtin_ia32_maxps(a, b) : __builtin_ia32_minps(a, b);
#endif
    } else if constexpr (Larger) {
        return a > b ? a : b;
    } else {
        return a < b ? a : b;
    }
}

/// The larger or smaller of floating-point lanes, and NaN if either is. It is one instruction for a constant b.
template <bool Larger, class R>
TENSOROPS_INLINE R extreme_or_nan_registers(R a, R b) {
    if constexpr (is_register_pair<R>) {
        return {extreme_or_nan_registers<Larger>(a.low, b.low), extreme_or_nan_registers<Larger>(a.high, b.high)};
    } else {
#ifdef TENSOROPS_NEON
        R result;
        if constexpr (Larger && holds_floats<R>) asm("fmax %0.4s, %1.4s, %2.4s" : "=w"(result) : "w"(a), "w"(b));
        if constexpr (Larger && !holds_floats<R>) asm("fmax %0.2d, %1.2d, %2.2d" : "=w"(result) : "w"(a), "w"(b));
        if constexpr (!Larger && holds_floats<R>) asm("fmin %0.4s, %1.4s, %2.4s" : "=w"(result) : "w"(a), "w"(b));
        if constexpr (!Larger && !holds_floats<R>) asm("fmin %0.2d, %1.2d, %2.2d" : "=w"(result) : "w"(a), "w"(b));
        return result;
#else
        const R result = extreme_registers<Larger>(b, a);
        const auto nan = b != b;
        if constexpr (TENSOROPS_X86 == 512) return nan ? b : opaque(result); // else clang joins two masks, slowly
        // All ones is a NaN.
        return same_bits<R>(same_bits<std::remove_const_t<decltype(nan)>>(result) | nan);
#endif
    }
}

/// a * b + c, rounded once where the hardware can.
template <class R>
TENSOROPS_INLINE R fma_registers(R a, R b, R c) {
    if constexpr (is_register_pair<R>) {
        return {fma_registers(a.low, b.low, c.low), fma_registers(a.high, b.high, c.high)};
    } else if constexpr (!host_has_fma) {
        return opaque(a * b) + c;
    } else {
#if (TENSOROPS_X86 || defined(TENSOROPS_NEON)) && __has_builtin(__builtin_elementwise_fma)
        return __builtin_elementwise_fma(a, b, c);
#elif TENSOROPS_X86 == 512
        constexpr int current_rounding = 4;
        if constexpr (holds_floats<R>)
            return __builtin_ia32_vfmaddps512_mask(a, b, c, 0xffff, current_rounding);
        else
            return __builtin_ia32_vfmaddpd512_mask(a, b, c, 0xff, current_rounding);
#elif TENSOROPS_X86 == 256 && defined(__FMA__)
        if constexpr (holds_floats<R>)
            return __builtin_ia32_vfmaddps256(a, b, c);
        else
            return __builtin_ia32_vfmaddpd256(a, b, c);
#elif TENSOROPS_X86 == 128 && defined(__FMA__)
        if constexpr (holds_floats<R>)
            return __builtin_ia32_vfmaddps(a, b, c);
        else
            return __builtin_ia32_vfmaddpd(a, b, c);
#elif defined(TENSOROPS_NEON) && !defined(__clang__)
        if constexpr (holds_floats<R>)
            asm("fmla %0.4s, %1.4s, %2.4s" : "+w"(c) : "w"(a), "w"(b));
        else
            asm("fmla %0.2d, %1.2d, %2.2d" : "+w"(c) : "w"(a), "w"(b));
        return c;
#else
        for (int i = 0; i < raw_count<R>; ++i) {
            if constexpr (holds_floats<R>)
                c[i] = __builtin_fmaf(a[i], b[i], c[i]);
            else
                c[i] = __builtin_fma(a[i], b[i], c[i]);
        }
        return c;
#endif
    }
}

template <class R>
TENSOROPS_INLINE R sqrt_registers(R x) {
    if constexpr (is_register_pair<R>) {
        return {sqrt_registers(x.low), sqrt_registers(x.high)};
    } else {
#if TENSOROPS_X86
        if constexpr (holds_floats<R>)
            asm(TENSOROPS_VEX "sqrtps {%1, %0|%0, %1}" : "=v"(x) : "v"(x));
        else
            asm(TENSOROPS_VEX "sqrtpd {%1, %0|%0, %1}" : "=v"(x) : "v"(x));
#elif defined(TENSOROPS_NEON)
        if constexpr (holds_floats<R>)
            asm("fsqrt %0.4s, %1.4s" : "=w"(x) : "w"(x));
        else
            asm("fsqrt %0.2d, %1.2d" : "=w"(x) : "w"(x));
#else
        for (int i = 0; i < raw_count<R>; ++i) x[i] = static_cast<raw_element<R>>(__builtin_sqrt(x[i]));
#endif
        return x;
    }
}

/// Numbered as the x86 instructions number them, with the inexact exception suppressed.
enum class rounding_direction : std::uint8_t { nearest = 8, down = 9, up = 10, toward_zero = 11 };

#if (TENSOROPS_X86 && defined(__SSE4_1__)) || defined(TENSOROPS_NEON)
inline constexpr bool host_has_rounding = true;
#else
inline constexpr bool host_has_rounding = false;
#endif

/// Only where host_has_rounding.
template <rounding_direction Direction, class R>
TENSOROPS_INLINE R round_registers(R x) {
    if constexpr (is_register_pair<R>) {
        return {round_registers<Direction>(x.low), round_registers<Direction>(x.high)};
    } else {
#if TENSOROPS_X86 == 512
        if constexpr (holds_floats<R>)
            asm("vrndscaleps {%2, %1, %0|%0, %1, %2}" : "=v"(x) : "v"(x), "n"(static_cast<int>(Direction)));
        else
            asm("vrndscalepd {%2, %1, %0|%0, %1, %2}" : "=v"(x) : "v"(x), "n"(static_cast<int>(Direction)));
#elif TENSOROPS_X86
        if constexpr (holds_floats<R>)
            asm(TENSOROPS_VEX "roundps {%2, %1, %0|%0, %1, %2}" : "=x"(x) : "x"(x), "n"(static_cast<int>(Direction)));
        else
            asm(TENSOROPS_VEX "roundpd {%2, %1, %0|%0, %1, %2}" : "=x"(x) : "x"(x), "n"(static_cast<int>(Direction)));
#elif defined(TENSOROPS_NEON)
        using direction = rounding_direction;
        if constexpr (holds_floats<R>) {
            if constexpr (Direction == direction::nearest) asm("frintn %0.4s, %1.4s" : "=w"(x) : "w"(x));
            if constexpr (Direction == direction::down) asm("frintm %0.4s, %1.4s" : "=w"(x) : "w"(x));
            if constexpr (Direction == direction::up) asm("frintp %0.4s, %1.4s" : "=w"(x) : "w"(x));
            if constexpr (Direction == direction::toward_zero) asm("frintz %0.4s, %1.4s" : "=w"(x) : "w"(x));
        } else {
            if constexpr (Direction == direction::nearest) asm("frintn %0.2d, %1.2d" : "=w"(x) : "w"(x));
            if constexpr (Direction == direction::down) asm("frintm %0.2d, %1.2d" : "=w"(x) : "w"(x));
            if constexpr (Direction == direction::up) asm("frintp %0.2d, %1.2d" : "=w"(x) : "w"(x));
            if constexpr (Direction == direction::toward_zero) asm("frintz %0.2d, %1.2d" : "=w"(x) : "w"(x));
        }
#endif
        return x;
    }
}

/// x * 2^exponent, rounded once. One instruction on AVX-512; the loop lets generic vectors test its callers.
template <class R>
TENSOROPS_INLINE R scale_registers(R x, R exponent) {
    if constexpr (is_register_pair<R>) {
        return {scale_registers(x.low, exponent.low), scale_registers(x.high, exponent.high)};
    } else {
        R result = x;
#if TENSOROPS_X86 == 512
        if constexpr (holds_floats<R>)
            asm("vscalefps {%2, %1, %0|%0, %1, %2}" : "=v"(result) : "v"(x), "v"(exponent));
        else
            asm("vscalefpd {%2, %1, %0|%0, %1, %2}" : "=v"(result) : "v"(x), "v"(exponent));
#else
        for (int i = 0; i < raw_count<R>; ++i) {
            if (x[i] == x[i])
                result[i] = static_cast<raw_element<R>>(__builtin_ldexp(x[i], static_cast<int>(exponent[i])));
        }
#endif
        return result;
    }
}

/// Whether any 32-bit lane has its sign bit set.
template <class M>
TENSOROPS_INLINE bool any_sign_in_register(M mask) {
#if TENSOROPS_X86 == 512
    std::uint16_t set = 0;
    asm("vpmovd2m {%1, %0|%0, %1}" : "=k"(set) : "v"(mask));
#elif TENSOROPS_X86
    int set = 0;
    asm(TENSOROPS_VEX "movmskps {%1, %0|%0, %1}" : "=r"(set) : "x"(mask));
#elif defined(TENSOROPS_NEON)
    asm("umaxp %0.4s, %1.4s, %1.4s" : "=w"(mask) : "w"(mask));
    const std::uint64_t set = same_bits<full_register<std::uint64_t>>(mask)[0] & 0x8000000080000000U;
#else
    int set = 0;
    for (int i = 0; i < raw_count<M>; ++i) set |= mask[i] >> 31;
#endif
    return set != 0;
}

#if (TENSOROPS_X86 && defined(__F16C__)) || TENSOROPS_X86 == 512 || defined(TENSOROPS_NEON)
#define TENSOROPS_HALF_INSTRUCTIONS 1

TENSOROPS_INLINE full_register<float> widen_half_register(packed_register<std::uint16_t> x) {
    full_register<float> result;
#ifdef TENSOROPS_NEON
    asm("fcvtl %0.4s, %1.4h" : "=w"(result) : "w"(x));
#elif defined(__clang__) // which would always choose memory
    asm("vcvtph2ps {%1, %0|%0, %1}" : "=v"(result) : "v"(x));
#else
    asm("vcvtph2ps {%1, %0|%0, %1}" : "=v"(result) : "vm"(x));
#endif
    return result;
}

TENSOROPS_INLINE packed_register<std::uint16_t> narrow_half_register(full_register<float> x) {
    packed_register<std::uint16_t> result;
#ifdef TENSOROPS_NEON
    asm("fcvtn %0.4h, %1.4s" : "=w"(result) : "w"(x));
#else
    asm("vcvtps2ph {$0, %1, %0|%0, %1, 0}" : "=v"(result) : "v"(x));
#endif
    return result;
}
#endif

} // namespace tensorops::detail::inline TENSOROPS_ABI
