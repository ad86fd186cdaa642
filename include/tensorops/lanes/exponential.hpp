// exp, expm1, log and log1p. Rare arguments take a branch that leaves the other lanes' bits as they are,
// so a lane's result never depends on its neighbours. Polynomials are minimax fits.
#pragma once

#include <tensorops/lanes/basic.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// c0 + c1 x + c2 x^2 + ...
template <class V, class... Higher>
TENSOROPS_INLINE constexpr V polynomial([[maybe_unused]] V x, lane_type<V> constant, Higher... higher) {
    if constexpr (sizeof...(Higher) == 0)
        return constant;
    else
        return multiply_add(polynomial(x, higher...), x, V(constant));
}

/// The constant for V's precision.
template <class V>
TENSOROPS_INLINE constexpr V by_precision(double for_float, double for_double) {
    return static_cast<lane_type<V>>(has_float_lanes<V> ? for_float : for_double);
}

/// |x| > limit, or NaN. It compares integers, which leaves the floating-point ports free.
template <class V>
TENSOROPS_INLINE constexpr lanes_like<bool, V> exceeds(V x, V limit) {
    return to_words(tensorops::abs(x)) > to_words(limit);
}

/// any(exceeds(x, limit)) from the signs of a difference, which no compiler turns into anything longer.
template <class T>
TENSOROPS_INLINE bool any_exceeds(simd<T> x, simd<T> limit) {
    const auto room = subtract(to_words(limit), to_words(tensorops::abs(x))).detail.raw;
    if constexpr (sizeof(T) == 4)
        return any_sign_in_register(room);
    else
        return any_sign_in_register(same_bits<full_register<std::int32_t>>((room.low | room.high) & sign_bit<T>));
}

template <class T>
TENSOROPS_INLINE constexpr bool any_exceeds(T x, T limit) {
    return exceeds(x, limit);
}

inline constexpr double log_of_two = 0x1.62e42fefa39efp-1;

/// x = exponent * log(2) + rest, with |rest| <= log(2) / 2.
template <class V>
struct exp_reduction {
    V exponent;
    V rest;
    /// The exponent plus a bias, in the low bits.
    word_lanes<V> word;

    /// The biased exponent where a floating-point number has it.
    TENSOROPS_INLINE constexpr word_lanes<V> exponent_field() const { return shift_left_by<fraction_bits<V>>(word); }
};

/// Adding this leaves a small number rounded to an integer in the low bits.
template <class V>
inline constexpr auto rounding_shift = static_cast<lane_type<V>>(std::int64_t{3} << (fraction_bits<V> - 1));

template <int Bias, class V>
TENSOROPS_INLINE constexpr exp_reduction<V> reduce_for_exp(V x) {
    const V shift = rounding_shift<V> + Bias;
    const V shifted = multiply_add(x, V(1 / log_of_two), shift);
    const V exponent = subtract(shifted, shift);
    // The first part of log(2) is short, so its product is exact even without a fused multiply-add.
    const V coarse = multiply_add(exponent, by_precision<V>(-0x1.62e4p-1, -0x1.62e42fefa38p-1), x);
    return {exponent, multiply_add(exponent, by_precision<V>(-0x1.7f7d1cp-20, -0x1.ef35793c7673p-45), coarse),
            to_words(shifted)};
}

/// (exp(r) - 1 - r) / r^2 on the reduced range.
template <class V>
TENSOROPS_INLINE constexpr V exp_curvature(V r) {
    if constexpr (has_float_lanes<V>) {
        return polynomial(r, 0.49999997F, 0.16666546F, 0.041667435F, 0.008366259F, 0.0013870646F);
    } else {
        return polynomial(r, 0.5000000000000006, 0.16666666666666646, 0.04166666666657611, 0.008333333333361878,
                          0.0013888888931458275, 0.00019841269766809227, 2.48015055199268e-05, 2.7557372275333624e-06,
                          2.762592619530919e-07, 2.5063232649554173e-08);
    }
}

/// exp(r) on the reduced range, to about one unit in the last place.
template <class V>
TENSOROPS_INLINE constexpr V accurate_reduced_exp(V r) {
    return multiply_add(multiply_add(exp_curvature(r), r, V(1)), r, V(1));
}

/// exp(r) on the reduced range, by the shortest polynomial that stays within three units.
template <class V>
TENSOROPS_INLINE constexpr V reduced_exp(V r) {
    if constexpr (has_float_lanes<V>)
        return polynomial(r, 1.0F, 0.99999946F, 0.49999142F, 0.16668177F, 0.041898817F, 0.008262374F);
    else
        return accurate_reduced_exp(r);
}

/// Up to here exp(x) and exp(-x) are normal numbers.
template <class V>
TENSOROPS_INLINE constexpr V normal_exp_limit() {
    return by_precision<V>(86.5, 707);
}

/// reduced * 2^exponent for any x, in two steps so that it overflows and underflows with one rounding.
template <class V>
TENSOROPS_INLINE constexpr V scale_exp_fully(V x, V reduced, word_lanes<V> word) {
    using words = word_lanes<V>;
    const words first = shift_left_by<fraction_bits<V>>(shift_right_by<1>(word));
    const words second = subtract(shift_left_by<fraction_bits<V>>(add(word, words(exponent_bias<V>))), first);
    const V partial = reinterpret_lanes<lane_type<V>>(add(to_words(reduced), first));
    // Lanes that are far out multiply 0, infinity or NaN by 1: an underflow is slow on many processors.
    const auto far_out = exceeds(x, by_precision<V>(104, 746));
    const V limit = choose(x < V(0), V(0), larger_lanes(V(lane_infinity<V>), x));
    return multiply(choose(far_out, limit, partial), choose(far_out, V(1), reinterpret_lanes<lane_type<V>>(second)));
}

/// log(x) + offset * log(2), for the bits of a positive normal x.
template <class V>
TENSOROPS_INLINE constexpr V log_of_normal(word_lanes<V> word, word_lanes<V> offset) {
    using words = word_lanes<V>;
    const words exponent = shift_right_by<fraction_bits<V>>(subtract(word, to_words(V(0.7071067811865476))));
    const V f =
        subtract(reinterpret_lanes<lane_type<V>>(subtract(word, shift_left_by<fraction_bits<V>>(exponent))), V(1));
    // log(1 + f) = 2 atanh(s) = 2 s + s^3 series, and 2 s = f - s f keeps the rounding of s out of the leading term.
    const V s = divide(f, add(f, V(2)));
    const V z = multiply(s, s);
    V series = z;
    if constexpr (has_float_lanes<V>) {
        series = polynomial(z, 0.66666776F, 0.3997758F, 0.29870942F);
    } else {
        series = polynomial(z, 0.6666666666666734, 0.3999999999941631, 0.28571428742154364, 0.22222198587893915,
                            0.18183563927126037, 0.1531405319470539, 0.14795987119912732);
    }
    const V fraction_log = multiply_add(s, multiply_add(z, series, negate(f)), f);
    const V doublings = cast_in_range<lane_type<V>>(cast_in_range<std::int32_t>(add(exponent, offset)));
    return multiply_add(doublings, V(log_of_two), fraction_log);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI

namespace tensorops {
inline namespace TENSOROPS_ABI {

/// e to the x.
template <floating_lanes V>
TENSOROPS_INLINE constexpr V exp(V x) {
    TENSOROPS_RETURN_ON_DEVICE(V, exp, x)
    if constexpr (detail::simd_lanes == 16 && detail::is_simd<V>) {
        const auto parts = detail::reduce_for_exp<0>(detail::larger_lanes(
            detail::by_precision<V>(-128, -800), detail::smaller_lanes(detail::by_precision<V>(128, 800), x)));
        return {detail::from_registers_tag{},
                detail::scale_registers(detail::reduced_exp(parts.rest).detail.raw, parts.exponent.detail.raw)};
    } else {
        if constexpr (!detail::is_simd<V>) {
            if (x < -800) return 0; // keeps exp(-infinity) a constant expression
        }
        const auto parts = detail::reduce_for_exp<0>(x);
        const V reduced = detail::reduced_exp(parts.rest);
        if (detail::any_exceeds(x, detail::normal_exp_limit<V>())) [[unlikely]]
            return detail::scale_exp_fully(x, reduced, parts.word);
        return detail::reinterpret_lanes<lane_type<V>>(detail::add(detail::to_words(reduced), parts.exponent_field()));
    }
}

/// exp(x) - 1, accurate near 0.
template <floating_lanes V>
TENSOROPS_INLINE constexpr V expm1(V x) {
    TENSOROPS_RETURN_ON_DEVICE(V, expm1, x)
    // The scale is half of 2^exponent, which is finite for every finite result.
    const auto parts = detail::reduce_for_exp<detail::exponent_bias<V> - 1>(
        detail::larger_lanes(V(-40), detail::smaller_lanes(detail::by_precision<V>(89, 710), x)));
    const V scale = detail::reinterpret_lanes<lane_type<V>>(parts.exponent_field());
    const V r = parts.rest;
    const V reduced = fma(detail::multiply(r, r), detail::exp_curvature(r), r);
    const V halved = fma(scale, reduced, detail::subtract(scale, V(0.5)));
    return detail::choose(detail::exceeds(x, V(0x1p-60)), detail::add(halved, halved), x);
}

/// The natural logarithm.
template <floating_lanes V>
TENSOROPS_INLINE constexpr V log(V x) {
    TENSOROPS_RETURN_ON_DEVICE(V, log, x)
    using words = detail::word_lanes<V>;
    const V least_normal = std::numeric_limits<lane_type<V>>::min();
    // Adding one to the exponent field turns infinity and NaN negative, so one comparison finds every special.
    const words raised = detail::add(detail::to_words(x), detail::to_words(least_normal));
    if (detail::any(raised < detail::add(detail::to_words(least_normal), detail::to_words(least_normal))))
        [[unlikely]] {
        const auto tiny = x < least_normal;
        const V normal = detail::multiply(x, detail::choose(tiny, V(0x1p60), V(1)));
        const V result = detail::log_of_normal<V>(detail::to_words(normal), detail::choose(tiny, words(-60), words(0)));
        const V limit = detail::choose(x == V(0), V(-detail::lane_infinity<V>), V(detail::lane_nan<V>));
        return detail::choose(x > V(0), detail::choose(x < V(detail::lane_infinity<V>), result, x), limit);
    }
    return detail::log_of_normal<V>(detail::to_words(x), words(0));
}

/// log(1 + x), accurate near 0.
template <floating_lanes V>
TENSOROPS_INLINE constexpr V log1p(V x) {
    TENSOROPS_RETURN_ON_DEVICE(V, log1p, x)
    const V sum = detail::add(x, V(1));
    const V lost = detail::subtract(x, detail::subtract(sum, V(1)));
    const V correction = detail::choose(sum > V(0) && sum < V(0x1p60), detail::divide(lost, sum), V(0));
    return detail::choose(sum == V(1), x, detail::add(log(sum), correction));
}

} // namespace TENSOROPS_ABI
} // namespace tensorops
