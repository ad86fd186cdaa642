// The circular and hyperbolic functions and their inverses. Float lanes mostly work in double, which leaves
// one rounding. Double lanes use the maths library, and these formulas only in constant expressions.
#pragma once

#include <tensorops/lanes/exponential.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

inline constexpr double quarter_turn = 0x1.921fb54442d18p0;

/// Larger angles need more bits of pi than `sine_and_cosine` carries.
inline constexpr double largest_reduced_angle = 0x1p20;

template <class V>
struct sine_cosine {
    V sine, cosine;
};

/// The sine and cosine of |x| as lanes of T.
template <class T, class V>
TENSOROPS_INLINE constexpr sine_cosine<lanes_like<T, V>> sine_and_cosine(V x) {
    using result = lanes_like<T, V>;
    using words = word_lanes<result>;
    const auto angle = lane_cast<double>(tensorops::abs(x));
    const auto shifted = tensorops::fma(angle, 1 / quarter_turn, rounding_shift<double>);
    const auto turns = shifted - rounding_shift<double>;
    const result r =
        lane_cast<T>(tensorops::fma(turns, -0x1.0b4611a626331p-34, tensorops::fma(turns, -0x1.921fb544p0, angle)));
    const result z = multiply(r, r);
    result sine = z;
    result cosine = z;
    if constexpr (std::is_same_v<T, float>) {
        sine = polynomial(z, -0.16666655F, 0.008332191F, -0.00019518619F);
        cosine = polynomial(z, 1.0F, -0.5F, 0.041666646F, -0.0013887301F, 2.4430661e-05F);
    } else {
        sine = polynomial(z, -0.16666666666666632, 0.008333333333322486, -0.00019841269829853228,
                          2.7557313704923873e-06, -2.5050759850813798e-08, 1.5896883292046453e-10);
        cosine = polynomial(z, 1.0, -0.5, 0.04166666666666664, -0.0013888888888879505, 2.4801587291815902e-05,
                            -2.7557314727066753e-07, 2.0875737388339956e-09, -1.1358724864722266e-11);
    }
    sine = multiply_add(multiply(r, z), sine, r);
    const words quadrant = as_lanes<words>(to_words(shifted));
    const auto odd = (quadrant & 1) != 0;
    const words half_turn = shift_left_by<lane_bits<words> - 2>(quadrant) & sign_bit<result>;
    return {reinterpret_lanes<T>(to_words(choose(odd, cosine, sine)) ^ half_turn),
            reinterpret_lanes<T>(to_words(choose(odd, negate(sine), cosine)) ^ half_turn)};
}

/// Extends an odd function from |x| to x.
template <class V>
TENSOROPS_INLINE constexpr V times_sign_of(V result, V x) {
    return reinterpret_lanes<lane_type<V>>(to_words(result) ^ (to_words(x) & sign_bit<V>));
}

/// Replaces the lanes whose angle is too large to reduce by what the library gives.
template <class V, class Function>
TENSOROPS_INLINE constexpr V mend_large_angles(V result, V x, Function function) {
    const auto large = exceeds(x, V(largest_reduced_angle));
    if (any(large)) [[unlikely]]
        return choose(large, lane_by_lane(function, x), result);
    return result;
}

/// atan(rise / run), for lanes of double that are not negative.
template <class V>
constexpr V angle_of(V rise, V run) {
    // Turning back by an eighth or a quarter of a turn leaves a slope of at most tan(pi / 8).
    constexpr double most = 0.41421356237309503;
    const auto flat = rise < run * most;
    const auto steep = run < rise * most;
    const V slope =
        choose(flat, rise, choose(steep, -run, rise - run)) / choose(flat, run, choose(steep, rise, rise + run));
    const V z = multiply(slope, slope);
    const V series = polynomial(z, -0.333333333333332, 0.19999999999953838, -0.14285714280223508, 0.11111110784857918,
                                -0.09090897798735989, 0.07692060950504379, -0.0666311240907995, 0.058479497287007444,
                                -0.050395739328855896, 0.03807130488805783, -0.01791447699646633);
    return multiply_add(multiply(slope, z), series, slope) +
           choose(flat, V(0), choose(steep, V(quarter_turn), V(quarter_turn / 2)));
}

/// 2 sinh(|x| / 2) and 2 cosh(|x| / 2) in double. Half the argument overflows only where the results will.
template <class V>
constexpr sine_cosine<lanes_like<double, V>> hyperbolic_halves(V x) {
    const auto rise = tensorops::expm1(tensorops::min(lane_cast<double>(tensorops::abs(x)), 1000.0) * 0.5);
    const auto inverse = 1 / (rise + 1);
    return {tensorops::fma(rise, inverse, rise), rise + 1 + inverse};
}

} // namespace tensorops::detail::inline TENSOROPS_ABI

namespace tensorops {
inline namespace TENSOROPS_ABI {

/// The sine of an angle in radians.
template <floating_lanes V>
constexpr V sin(V x) {
    TENSOROPS_RETURN_FROM_LIBRARY(V, sin, x)
    const V result = detail::times_sign_of(detail::sine_and_cosine<lane_type<V>>(x).sine, x);
    return detail::mend_large_angles(result, x, TENSOROPS_LIBRARY_FUNCTION(sin));
}

/// The cosine of an angle in radians.
template <floating_lanes V>
constexpr V cos(V x) {
    TENSOROPS_RETURN_FROM_LIBRARY(V, cos, x)
    return detail::mend_large_angles(detail::sine_and_cosine<lane_type<V>>(x).cosine, x,
                                     TENSOROPS_LIBRARY_FUNCTION(cos));
}

/// The tangent of an angle in radians.
template <floating_lanes V>
constexpr V tan(V x) {
    TENSOROPS_RETURN_FROM_LIBRARY(V, tan, x)
    const auto both = detail::sine_and_cosine<double>(x);
    const V result = detail::times_sign_of(detail::as_lanes<V>(both.sine / both.cosine), x);
    return detail::mend_large_angles(result, x, TENSOROPS_LIBRARY_FUNCTION(tan));
}

/// The inverse sine.
template <floating_lanes V>
constexpr V asin(V x) {
    TENSOROPS_RETURN_FROM_LIBRARY(V, asin, x)
    const auto size = lane_cast<double>(abs(x));
    return copysign(detail::as_lanes<V>(detail::angle_of(size, sqrt((1 - size) * (1 + size)))), x);
}

/// The inverse cosine.
template <floating_lanes V>
constexpr V acos(V x) {
    TENSOROPS_RETURN_FROM_LIBRARY(V, acos, x)
    const auto wide = lane_cast<double>(x);
    return detail::as_lanes<V>(2 * detail::angle_of(sqrt(1 - wide), sqrt(1 + wide)));
}

/// The inverse tangent.
template <floating_lanes V>
constexpr V atan(V x) {
    TENSOROPS_RETURN_FROM_LIBRARY(V, atan, x)
    return copysign(detail::as_lanes<V>(detail::angle_of<lanes_like<double, V>>(lane_cast<double>(abs(x)), 1.0)), x);
}

/// The hyperbolic sine.
template <floating_lanes V>
constexpr V sinh(V x) {
    TENSOROPS_RETURN_FROM_LIBRARY(V, sinh, x)
    const auto halves = detail::hyperbolic_halves(x);
    return copysign(detail::as_lanes<V>(halves.sine * (0.5 * halves.cosine)), x);
}

/// The hyperbolic cosine.
template <floating_lanes V>
constexpr V cosh(V x) {
    TENSOROPS_RETURN_FROM_LIBRARY(V, cosh, x)
    const auto sine = detail::hyperbolic_halves(x).sine;
    return detail::as_lanes<V>(fma(0.5 * sine, sine, 1));
}

/// The inverse hyperbolic sine.
template <floating_lanes V>
constexpr V asinh(V x) {
    TENSOROPS_RETURN_FROM_LIBRARY(V, asinh, x)
    const auto size = lane_cast<double>(abs(x));
    const auto capped = min(size, 0x1p60); // the ratio below is 1 from here on
    return copysign(detail::as_lanes<V>(log1p(fma(size, capped / (1 + sqrt(fma(capped, capped, 1))), size))), x);
}

/// The inverse hyperbolic cosine.
template <floating_lanes V>
constexpr V acosh(V x) {
    TENSOROPS_RETURN_FROM_LIBRARY(V, acosh, x)
    const auto excess = lane_cast<double>(x) - 1;
    return detail::as_lanes<V>(log1p(fma(sqrt(excess), sqrt(excess + 2), excess)));
}

/// The inverse hyperbolic tangent.
template <floating_lanes V>
constexpr V atanh(V x) {
    TENSOROPS_RETURN_FROM_LIBRARY(V, atanh, x)
    const auto size = lane_cast<double>(abs(x));
    return copysign(detail::as_lanes<V>(0.5 * log1p(2 * size / (1 - size))), x);
}

} // namespace TENSOROPS_ABI
} // namespace tensorops
