// Arithmetic is defined for every input, agrees between scalars and simd, and is never contracted.
#include <lanes/samples.hpp>

namespace to = tensorops;
namespace detail = tensorops::detail;

namespace {

__extension__ using wide = __int128;

wide wide_power(std::uint64_t base, std::uint64_t exponent) {
    if (exponent == 0) return 1;
    const auto root = static_cast<std::uint64_t>(wide_power(base, exponent / 2));
    return root * root * (exponent % 2 == 1 ? base : 1);
}

wide integer_power(wide base, wide exponent) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
    return wide_power(static_cast<std::uint64_t>(base), static_cast<std::uint64_t>(exponent));
}

wide floored_remainder(wide a, wide b) { return b == 0 ? 0 : (a % b + b) % b; }

wide shift_count(wide count, int bits) { return count < 0 || count > bits ? bits : count; }

} // namespace

TEST_CASE_TEMPLATE("integer arithmetic wraps, and division by zero gives zero", T, TENSOROPS_INTEGER_TYPES) {
    TENSOROPS_CHECK_PAIRS(T, detail::add(a, b), wide{a} + b);
    TENSOROPS_CHECK_PAIRS(T, detail::subtract(a, b), wide{a} - b);
    TENSOROPS_CHECK_PAIRS(T, detail::multiply(a, b), static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
    TENSOROPS_CHECK_PAIRS(T, detail::divide(a, b), b == 0 ? 0 : wide{a} / b);
    TENSOROPS_CHECK_PAIRS(T, detail::negate(a), -wide{a});
    TENSOROPS_CHECK_PAIRS(T, to::abs(a), wide{a} < 0 ? -wide{a} : a);
    TENSOROPS_CHECK_PAIRS(T, to::fmod(a, b), b == 0 ? 0 : wide{a} % b);
    TENSOROPS_CHECK_PAIRS(T, to::mod(a, b), floored_remainder(a, b));
    TENSOROPS_CHECK_PAIRS(T, to::pow(a, b), integer_power(a, b));
}

TEST_CASE_TEMPLATE("a negative or over-wide shift moves every bit out", T, TENSOROPS_INTEGER_TYPES) {
    TENSOROPS_CHECK_PAIRS(T, detail::shift_left(a, b), wide{a} << shift_count(b, 8 * sizeof(T)));
    TENSOROPS_CHECK_PAIRS(T, detail::shift_right(a, b), wide{a} >> shift_count(b, 8 * sizeof(T)));
}

TEST_CASE("on bool, add is or and multiply is and") {
    using T = bool; // NOLINT(readability-identifier-naming)
    TENSOROPS_CHECK_PAIRS(T, detail::add(a, b), a || b);
    TENSOROPS_CHECK_PAIRS(T, detail::subtract(a, b), a != b);
    TENSOROPS_CHECK_PAIRS(T, detail::multiply(a, b), a && b);
    TENSOROPS_CHECK_PAIRS(T, detail::divide(a, b), a && b);
    TENSOROPS_CHECK_PAIRS(T, detail::negate(a), a);
    TENSOROPS_CHECK_PAIRS(T, to::pow(a, b), a || !b);
}

TEST_CASE_TEMPLATE("floating-point arithmetic is IEEE's", T, float, double) {
    TENSOROPS_CHECK_PAIRS(T, detail::add(a, b), a + b);
    TENSOROPS_CHECK_PAIRS(T, detail::subtract(a, b), a - b);
    TENSOROPS_CHECK_PAIRS(T, detail::multiply(a, b), a * b);
    TENSOROPS_CHECK_PAIRS(T, detail::divide(a, b), a / b);
    TENSOROPS_CHECK_PAIRS(T, detail::negate(a), -a);
}

TEST_CASE_TEMPLATE("a product is rounded before a sum, unless fma is asked for", T, float, double) {
    constexpr T epsilon = std::numeric_limits<T>::epsilon();
    const volatile T unknown = 1 + epsilon;
    const T x = unknown;
    const T rounded = 1 + 2 * epsilon;
    const to::simd<T> v = x;
    CHECK((v * v - rounded)[0] == 0);
    CHECK(detail::subtract(detail::multiply(x, x), rounded) == 0);
    const T fused = detail::host_has_fma ? epsilon * epsilon : 0;
    CHECK(to::fma(v, v, -rounded)[samples::lanes - 1] == fused);
    CHECK(to::fma(x, x, -rounded) == fused);
}

TEST_CASE("integer traps are constant expressions") {
    constexpr int least = std::numeric_limits<int>::min();
    static_assert(detail::divide(least, -1) == least && detail::divide(-7, 2) == -3 && detail::divide(1, 0) == 0);
    static_assert(to::mod(least, -1) == 0 && to::fmod(least, -1) == 0 && to::abs(least) == least);
    static_assert(detail::multiply<std::uint16_t>(65535, 65535) == 1 && detail::shift_left(1, 32) == 0);
}
