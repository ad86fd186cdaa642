// The elementary functions, each with its reference and error bound, and how an error is measured.
#pragma once

#include <tensorops/lanes/lanes.hpp>

#include <cmath>
#include <limits>

namespace accuracy {

inline constexpr double ulp_bound = 3;
inline constexpr double gelu_bound = 1e-6;
inline constexpr double failed = std::numeric_limits<double>::infinity();

/// The distance from |x| to the next T, for a wider x.
template <class T, class Wide>
Wide spacing_at(Wide x) {
    constexpr Wide least = std::numeric_limits<T>::min();
    constexpr Wide epsilon = std::numeric_limits<T>::epsilon();
    if (std::abs(x) < least) return least * epsilon;
    if constexpr (std::is_same_v<Wide, double>)
        return __builtin_bit_cast(double, __builtin_bit_cast(std::uint64_t, x) & 0x7ff0000000000000U) * epsilon;
    else
        return std::ldexp(epsilon, std::ilogb(x));
}

/// The error in units in the last place. NaN, infinities, exact zeros and signs must match.
template <class T, class Wide>
double ulp_error(T result, Wide exact) {
    if (std::isnan(exact) || std::isnan(result)) return std::isnan(exact) && std::isnan(result) ? 0 : failed;
    if (std::signbit(result) != std::signbit(exact)) return failed;
    if (exact == 0 || std::isinf(static_cast<T>(exact))) return result == static_cast<T>(exact) ? 0 : failed;
    return static_cast<double>(std::abs(result - exact) / spacing_at<T>(exact));
}

/// The absolute error beyond the half unit that rounding must cost.
template <class T, class Wide>
double absolute_error(T result, Wide exact) {
    if (!std::isfinite(exact) || !std::isfinite(result)) return ulp_error(result, exact);
    return static_cast<double>(std::abs(result - exact) - spacing_at<T>(exact) / 2);
}

/// Settled cases are answered here, because libm's error paths would take most of a sweep's time.
template <class Wide>
Wide exact_exp(Wide x) {
    if (x < -800) return 0;
    return x > 800 ? failed : std::exp(x);
}

/// Calls visit(name, function, reference) for each function that is bounded in units in the last place.
template <class Visit>
void for_each_function(Visit visit) {
    visit("exp", [](auto x) { return tensorops::exp(x); }, [](auto x) { return exact_exp(x); });
    visit("log", [](auto x) { return tensorops::log(x); }, [](auto x) { return x < 0 ? NAN : std::log(x); });
    visit("sigmoid", [](auto x) { return tensorops::sigmoid(x); }, [](auto x) { return 1 / (1 + exact_exp(-x)); });
#define TENSOROPS_VISIT(name)                                                                                          \
    visit(#name, [](auto x) { return tensorops::name(x); }, [](auto x) { return std::name(x); })

    TENSOROPS_VISIT(tanh);
    TENSOROPS_VISIT(erf);
    TENSOROPS_VISIT(expm1);
    TENSOROPS_VISIT(log1p);
    TENSOROPS_VISIT(sqrt);
    TENSOROPS_VISIT(sin);
    TENSOROPS_VISIT(cos);
    TENSOROPS_VISIT(tan);
    TENSOROPS_VISIT(asin);
    TENSOROPS_VISIT(acos);
    TENSOROPS_VISIT(atan);
    TENSOROPS_VISIT(sinh);
    TENSOROPS_VISIT(cosh);
    TENSOROPS_VISIT(asinh);
    TENSOROPS_VISIT(acosh);
    TENSOROPS_VISIT(atanh);
#undef TENSOROPS_VISIT
    visit("rsqrt", [](auto x) { return tensorops::rsqrt(x); }, [](auto x) { return 1 / std::sqrt(x); });
}

template <class Wide>
Wide exact_gelu(Wide x) {
    if (x < -100) return 0;
    return x > 100 ? x : x / 2 * std::erfc(-x / std::sqrt(Wide{2}));
}

/// x rounded to nearest even in T, by arithmetic that shares nothing with the library's bit manipulation.
template <class T, class Wide>
float exactly_rounded(Wide x) {
    using limits = std::numeric_limits<T>;
    if (!std::isfinite(x)) return static_cast<float>(x);
    const Wide spacing = spacing_at<T>(x);
    const Wide rounded = std::rint(x / spacing) * spacing;
    return static_cast<float>(std::abs(rounded) > static_cast<float>(limits::max()) ? rounded * failed : rounded);
}

/// Equal bits, with all NaNs alike.
template <class T>
bool identical(T a, T b) {
    using word = tensorops::detail::unsigned_of_size<sizeof(T)>;
    return __builtin_bit_cast(word, a) == __builtin_bit_cast(word, b) || (a != a && b != b);
}

} // namespace accuracy
