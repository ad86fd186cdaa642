// The S-shaped functions of neural networks: tanh, sigmoid, erf and gelu. Polynomials are minimax fits.
#pragma once

#include <tensorops/lanes/exponential.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class V>
TENSOROPS_INLINE constexpr V square(V x) {
    return multiply(x, x);
}

/// min(|x|, limit), and the limit for NaN. On integers where that is one instruction, for the sake of the ports.
template <class V>
TENSOROPS_INLINE constexpr V size_up_to(V x, V limit) {
    if constexpr (TENSOROPS_X86 == 128 || !is_simd<V>)
        return smaller_lanes(tensorops::abs(x), limit);
    else
        return reinterpret_lanes<lane_type<V>>(smaller_lanes(to_words(tensorops::abs(x)), to_words(limit)));
}

/// erf in a constant expression, from a series whose terms all have one sign.
template <class T>
constexpr T constant_erf(T x) {
    if (!(tensorops::abs(x) < 6)) return tensorops::sign(x);
    T sum = x;
    T term = x;
    for (int n = 1; n < 120; ++n) {
        term *= 2 * x * x / (2 * n + 1);
        if (sum + term == sum) break;
        sum += term;
    }
    return 1.1283791670955126 * tensorops::exp(-x * x) * sum;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI

namespace tensorops {
inline namespace TENSOROPS_ABI {

/// The hyperbolic tangent.
template <floating_lanes V>
TENSOROPS_INLINE constexpr V tanh(V x) {
    TENSOROPS_RETURN_ON_DEVICE(V, tanh, x)
    // With x = n log(2) / 2 + r, s = 2^n and t = tanh(r), the addition formula gives
    // ((s + 1) t + (s - 1)) / ((s - 1) t + (s + 1)).
    x = detail::larger_lanes(V(-20), detail::smaller_lanes(V(20), x));
    const V shift = detail::rounding_shift<V> + detail::exponent_bias<V>;
    const V shifted = fma(x, V(2 / detail::log_of_two), shift);
    const V n = detail::subtract(shifted, shift);
    // One step is enough: its error grows with n more slowly than the function flattens.
    const V r = fma(n, V(-detail::log_of_two / 2), x);
    const V z = detail::square(r);
    V t = r;
    if constexpr (detail::has_float_lanes<V>) {
        t = detail::multiply(r, detail::polynomial(z, 1.0F, -0.33333322F, 0.13331142F, -0.052715182F));
    } else {
        t = detail::multiply(r, detail::polynomial(z, 1.0, -0.33333333333332477, 0.13333333332778993,
                                                   -0.053968252773548615, 0.021869370070031757, -0.008857286823006103,
                                                   0.0034445631621422257));
    }
    const V s = detail::reinterpret_lanes<lane_type<V>>(
        detail::shift_left_by<detail::fraction_bits<V>>(detail::to_words(shifted)));
    const V above = detail::add(s, V(1));
    const V below = detail::negate(detail::subtract(V(1), s)); // -0.0 for s = 1, which keeps the sign of zero
    return detail::divide(fma(above, t, below), fma(below, t, above));
}

/// 1 / (1 + exp(-x)).
template <floating_lanes V>
TENSOROPS_INLINE constexpr V sigmoid(V x) {
    const auto parts = detail::reduce_for_exp<detail::exponent_bias<V>>(detail::negate(x));
    const V scale = detail::reinterpret_lanes<lane_type<V>>(parts.exponent_field());
    const V result = detail::divide(V(1), fma(scale, detail::accurate_reduced_exp(parts.rest), V(1)));
    const V limit = detail::normal_exp_limit<V>();
    if (detail::any_exceeds(x, limit)) [[unlikely]]
        return detail::choose(detail::exceeds(x, limit), exp(detail::smaller_lanes(V(0), x)), result);
    return result;
}

/// The error function.
template <floating_lanes V>
TENSOROPS_INLINE constexpr V erf(V x) {
    TENSOROPS_RETURN_FROM_LIBRARY(V, erf, x)
    if constexpr (detail::has_float_lanes<V>) {
        const V size = detail::smaller_lanes(V(3.95F), abs(x));
        const V inner = fma(size,
                            detail::polynomial(detail::square(size), 0.12837912F, -0.37612325F, 0.11280175F,
                                               -0.026711227F, 0.004917484F, -0.00056312163F),
                            size);
        // The eighth root of 1 - erf is nearly a polynomial, and three squarings cost less than an exp.
        const V root = detail::polynomial(size - 1.0F, 0.7935802F, -0.26177913F, -0.040449485F, 0.01865537F,
                                          0.0027885244F, -0.0015477845F, 0.00014468515F);
        const V fourth = detail::square(detail::square(root));
        return copysign(detail::choose(size < V(1), inner, fma(detail::negate(fourth), fourth, V(1))), x);
    } else {
        return detail::lane_by_lane([](lane_type<V> lane) { return detail::constant_erf(lane); }, x);
    }
}

/// x times the normal distribution function of x. In float the error is bounded absolutely, not relatively.
template <floating_lanes V>
TENSOROPS_INLINE constexpr V gelu(V x) {
    if constexpr (detail::has_float_lanes<V>) {
        // gelu(x) = max(x, 0) - |x| tail(|x|). The sixteenth root of the normal tail is nearly a polynomial,
        // here one that is exactly 0 at the clamp.
        const V size = detail::size_up_to(x, V(8));
        const V root =
            detail::multiply(V(8) - size, detail::polynomial(size, 0.11970048F, 0.008992093F, -0.0011024856F,
                                                             -0.0003054199F, 4.4187174e-05F, 1.0208844e-06F));
        const V eighth = detail::square(detail::square(detail::square(root)));
        return fma(detail::negate(detail::multiply(size, eighth)), eighth, detail::larger_lanes(V(0), x));
    } else {
        x = detail::larger_lanes(V(-40), x);
        const V scaled = x * -0.7071067811865476;
        if (__builtin_is_constant_evaluated()) return x * 0.5 * (1 - erf(scaled));
        return detail::multiply(x * 0.5, detail::lane_by_lane(TENSOROPS_LIBRARY_FUNCTION(erfc), scaled));
    }
}

} // namespace TENSOROPS_ABI
} // namespace tensorops
