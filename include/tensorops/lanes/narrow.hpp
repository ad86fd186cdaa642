// Conversions between float lanes and the encodings of narrower floats.
#pragma once

#include <tensorops/core/float8.hpp>
#include <tensorops/lanes/basic.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class S>
concept narrow_float = std::is_same_v<S, half> || std::is_same_v<S, bfloat16> || is_float8<S>;

/// to_sticky_float on each lane.
template <class T>
TENSOROPS_INLINE simd<float> to_sticky_floats(simd<T> x) {
    if constexpr (std::is_same_v<T, float> || sizeof(T) <= 2) {
        return lane_cast<float>(x);
    } else if constexpr (std::is_same_v<T, double>) {
        const auto nearest = lane_cast<float>(x);
        const auto kept = tensorops::abs(lane_cast<double>(nearest));
        const auto overshot = kept > tensorops::abs(x);
        return reinterpret_lanes<float>((to_words(nearest) - overshot) | (overshot || kept < tensorops::abs(x)));
    } else if constexpr (sizeof(T) == 4) {
        return to_sticky_floats(lane_cast<double>(x));
    } else {
        constexpr T low = 0x7ff;
        const simd<bool> fits_double = tensorops::abs(lane_cast<double>(x)) < 0x1p52;
        return to_sticky_floats(lane_cast<double>(choose(fits_double, x, (x | ((x & low) + low)) & ~low)));
    }
}

/// Rounds to bfloat16 in the upper half of each lane; the lower half is left over. NaN becomes all ones.
template <class V>
TENSOROPS_INLINE simd<std::uint32_t> round_upper_halves(V x) {
    const auto words = reinterpret_lanes<std::uint32_t>(x);
    return (words + 0x7fffU + (shift_right_by<16>(words) & 1U)) | reinterpret_lanes<std::uint32_t>(is_nan(x));
}

/// The steps of an 8-bit float's own conversions, on lanes.
template <class S, class V>
TENSOROPS_INLINE word_lanes<V> float8_codes(V x) {
    const auto held =
        smaller_lanes(to_words(tensorops::abs(x)), word_lanes<V>((S::largest_code << S::dropped) + S::rebias));
    const auto subnormal = to_words(reinterpret_lanes<float>(held) + S::subnormal_step * 0x1p23F) & 0x7f;
    const auto normal = shift_right_by<S::dropped>(held + ((1 << (S::dropped - 1)) - 1 - S::rebias) +
                                                   (shift_right_by<S::dropped>(held) & 1));
    const auto code = choose(held < S::rebias + (1 << 23), subnormal, normal);
    auto sign = shift_right_by<24>(to_words(x)) & 0x80;
    if constexpr (!S::has_negative_zero) sign = choose(code == 0, code, sign);
    return choose(is_nan(x), word_lanes<V>(S::nan_code), code) | sign;
}

template <class S, class Words>
TENSOROPS_INLINE lanes_like<float, Words> float8_values(Words bits) {
    const auto code = bits & 0x7f;
    auto size = choose(code < 1 << S::fraction, to_words(lane_cast<float>(code) * S::subnormal_step),
                       shift_left_by<S::dropped>(code) + S::rebias);
    size = choose(S::has_negative_zero ? code > S::largest_code : bits == S::nan_code, Words(0x7fc00000), size);
    if constexpr (S::has_infinity) size = choose(code == S::largest_code + 1, Words(0x7f800000), size);
    return reinterpret_lanes<float>(size | shift_left_by<24>(bits & 0x80));
}

/// As `stored_as` each lane.
template <narrow_float S, class V>
TENSOROPS_INLINE packed_register<unsigned_of_size<sizeof(S)>> encode_narrow(V x) {
    if constexpr (is_float8<S>) {
        auto codes = float8_codes<S>(x);
        if constexpr (S::has_infinity) codes = choose(is_inf(x), codes + 1, codes);
        return pack_register<unsigned_of_size<sizeof(S)>>(codes.detail.raw);
    } else if constexpr (std::is_same_v<S, bfloat16>) {
        return pack_register<std::uint16_t, 2>(to_words(round_upper_halves(x)).detail.raw);
    } else {
#ifdef TENSOROPS_HALF_INSTRUCTIONS
        return narrow_half_register(x.detail.raw);
#else
        // The steps of portable_half_bits, without its branches.
        const auto size = to_words(tensorops::abs(x));
        const auto kept = shift_right_by<13>(size);
        const auto normal =
            smaller_lanes(shift_right_by<13>(size - (0x38000000 - 0xfff) + (kept & 1)), simd<std::int32_t>(0x7c00));
        const auto number = choose(size < 0x38800000, to_words(tensorops::abs(x) + 0.5F) & 0x7ff, normal);
        const auto result = choose(is_nan(x), (kept & 0x3ff) | 0x7e00, number);
        return pack_register<std::uint16_t>((result | (shift_right_by<16>(to_words(x)) & 0x8000)).detail.raw);
#endif
    }
}

template <narrow_float S>
TENSOROPS_INLINE simd<float> decode_narrow(packed_register<unsigned_of_size<sizeof(S)>> encodings) {
#ifdef TENSOROPS_HALF_INSTRUCTIONS
    if constexpr (std::is_same_v<S, half>) return {from_registers_tag{}, widen_half_register(encodings)};
    if constexpr (std::is_same_v<S, float8_e5m2> || std::is_same_v<S, float8_e4m3>) {
        using halves = packed_register<std::uint16_t>;
        const auto codes =
            same_bits<halves>(double_width<sizeof(halves)>(same_bits<packed_register<std::int8_t>>(encodings)));
        if constexpr (S::has_infinity) return {from_registers_tag{}, widen_half_register(codes << 8)};
        // The top bit of the exponent is a copy of the sign. It is to be set only in NaN, whose code carries into it.
        const halves moved = codes << 7;
        return {from_registers_tag{}, widen_half_register(moved ^ ((moved + 0x80) & 0x4000)) * 256.0F};
    }
#endif
    const simd<held_lane<unsigned_of_size<sizeof(S)>>> bits(from_registers_tag{},
                                                            unpack_register<unsigned_of_size<sizeof(S)>>(encodings));
    if constexpr (is_float8<S>) {
        return float8_values<S>(bits);
    } else if constexpr (std::is_same_v<S, bfloat16>) {
        return reinterpret_lanes<float>(shift_left_by<16>(bits));
    } else {
        const auto size = bits & 0x7fff;
        const auto normal = shift_left_by<13>(size) + select(size >= 0x7c00, 0x70000000, 0x38000000);
        const auto number = choose(size < 0x400, to_words(lane_cast<float>(size) * 0x1p-24F), normal);
        return reinterpret_lanes<float>(number | shift_left_by<16>(bits & 0x8000));
    }
}

/// Float lanes that hold x rounded once to a narrow float.
template <narrow_float S, lanes V>
TENSOROPS_INLINE constexpr lanes_like<float, V> round_to(V x) {
    if constexpr (!is_simd<V>)
        return S(x);
    else if constexpr (is_float8<S>)
        return float8_values<S>(float8_codes<S>(to_sticky_floats(x)));
    else if constexpr (std::is_same_v<S, half>)
        return decode_narrow<S>(encode_narrow<S>(to_sticky_floats(x)));
    else
        return reinterpret_lanes<float>(round_upper_halves(to_sticky_floats(x)) & 0xffff0000U);
}

/// A value as an element. It differs from a conversion in keeping an infinity that the type has, so that moving
/// elements never changes them.
template <class T, class V>
TENSOROPS_INLINE constexpr T stored_as(V x) {
    if constexpr (!narrow_float<T>)
        return lane_cast<T>(x);
    else if constexpr (std::is_same_v<T, float8_e5m2>)
        return T::from_bits(static_cast<std::uint8_t>(T(x).bits + (is_inf(x) ? 1 : 0)));
    else
        return T(x);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
