// The exactly rounded functions agree with the standard library on every edge.
#include <lanes/samples.hpp>

namespace to = tensorops;

TEST_CASE_TEMPLATE("NaN wins in min and max on either side", T, float, double) {
    // Adding zero hides the sign of a zero, which is unspecified.
    TENSOROPS_CHECK_PAIRS(T, to::max(a, b) + 0, std::isunordered(a, b) ? NAN : std::fmax(a, b) + 0);
    TENSOROPS_CHECK_PAIRS(T, to::min(a, b) + 0, std::isunordered(a, b) ? NAN : std::fmin(a, b) + 0);
    TENSOROPS_CHECK_PAIRS(T, to::max(a, 1), std::isnan(a) ? NAN : std::fmax(a, T(1)));
    TENSOROPS_CHECK_PAIRS(T, to::min(1, a), std::isnan(a) ? NAN : std::fmin(a, T(1)));
}

TEST_CASE_TEMPLATE("min, max and sign order integers by their own signedness", T, bool, TENSOROPS_INTEGER_TYPES) {
    TENSOROPS_CHECK_PAIRS(T, to::max(a, b), a < b ? b : a);
    TENSOROPS_CHECK_PAIRS(T, to::min(a, b), a < b ? a : b);
    TENSOROPS_CHECK_PAIRS(T, to::sign(a), a == 0 ? 0 : std::copysign(1.0, a) < 0 ? -1 : 1);
    TENSOROPS_CHECK_PAIRS(T, to::floor(to::round(a)), a);
    TENSOROPS_CHECK_PAIRS(bool, to::is_nan(a) || to::is_inf(a), false);
}

TEST_CASE_TEMPLATE("rounding keeps the sign of zero and takes halves to even", T, float, double) {
    TENSOROPS_CHECK_PAIRS(T, to::floor(a), std::floor(a));
    TENSOROPS_CHECK_PAIRS(T, to::ceil(a), std::ceil(a));
    TENSOROPS_CHECK_PAIRS(T, to::trunc(a), std::trunc(a));
    TENSOROPS_CHECK_PAIRS(T, to::round(a), std::nearbyint(a));
    static_assert(to::round(T(2.5)) == 2 && to::floor(T(-0.5)) == -1 && to::ceil(T(1.25)) == 2);
}

TEST_CASE_TEMPLATE("signs, classes and square roots are exact", T, float, double) {
    TENSOROPS_CHECK_PAIRS(T, to::abs(a), std::fabs(a));
    TENSOROPS_CHECK_PAIRS(T, to::copysign(a, b), std::copysign(a, b));
    TENSOROPS_CHECK_PAIRS(T, to::sign(a), a == 0 || std::isnan(a) ? a : std::copysign(T(1), a));
    TENSOROPS_CHECK_PAIRS(bool, to::is_nan(a), std::isnan(a));
    TENSOROPS_CHECK_PAIRS(bool, to::is_inf(a), std::isinf(a));
    TENSOROPS_CHECK_PAIRS(T, to::sqrt(a), std::sqrt(a));
}

TEST_CASE("the square root of constant expressions is the hardware's") {
    static_assert(to::sqrt(2.0) == 0x1.6a09e667f3bcdp0 && to::sqrt(9.0F) == 3 && to::rsqrt(0.25) == 2);
    int wrong = 0;
    for (const double x : samples::edges<double>(2000))
        wrong += !accuracy::identical(to::detail::constant_sqrt(x), std::sqrt(x));
    CHECK(wrong == 0);
}
