// The operators on simd give what the same expression gives on scalars.
#include <lanes/samples.hpp>

namespace to = tensorops;
using to::simd;

TEST_CASE_TEMPLATE("comparisons and logic work lane by lane", T, TENSOROPS_LANE_TYPES) {
    static_assert(std::is_trivial_v<simd<T>> && simd<T>::size == samples::lanes);
    TENSOROPS_CHECK_PAIRS(bool, a == b, a == b);
    TENSOROPS_CHECK_PAIRS(bool, a != b, a != b);
    TENSOROPS_CHECK_PAIRS(bool, a<b, b> a);
    TENSOROPS_CHECK_PAIRS(bool, a <= b, b >= a);
    TENSOROPS_CHECK_PAIRS(bool, a > b, b < a);
    TENSOROPS_CHECK_PAIRS(bool, a >= b, b <= a);
    TENSOROPS_CHECK_PAIRS(bool, (a && !b) || (b && !a), (a == 0) != (b == 0));
}

TEST_CASE_TEMPLATE("bitwise operators work lane by lane", T, std::int8_t, std::uint16_t, std::uint32_t, std::int64_t) {
    TENSOROPS_CHECK_PAIRS(T, a & ~b, ~(~a | b));
    TENSOROPS_CHECK_PAIRS(T, a | b, ~(~a & ~b));
    TENSOROPS_CHECK_PAIRS(T, a ^ b, (a | b) & ~(a & b));
}

TEST_CASE("a broadcast keeps the sign of zero and converts like lane_cast") {
    CHECK(std::signbit(simd<float>(-0.0F)[1]));
    CHECK(std::signbit(simd<double>(-0.0)[samples::lanes - 1]));
    CHECK(simd<std::int8_t>(1e9)[0] == 127);
    CHECK(simd<std::uint8_t>(-1LL)[0] == 255);
    CHECK(simd<bool>(0.25)[2]);
}

TEST_CASE("a scalar on either side is never truncated") {
    const simd<std::int8_t> small = 44;
    CHECK_FALSE((small == 300)[0]);
    CHECK((small < 300)[0]);
    CHECK((small / 300)[0] == 0);
    CHECK((1000 % small)[0] == 32);
    CHECK(to::min(small, 256)[0] == 44);
    CHECK((small >> 256)[0] == 0);
    CHECK((simd<std::int32_t>(-8) >> 1U)[0] == -4);
    CHECK((1 << simd<std::uint8_t>(9))[0] == 512);
    CHECK((simd<std::int32_t>(5) < std::int64_t{1} << 32)[0]);
    CHECK((small * 0.125F)[0] == 5.5F);
    CHECK((small < 44.5)[0]);
    static_assert(!std::is_convertible_v<decltype(small * 0.5F), simd<std::int8_t>>);
}

TEST_CASE("a scalar does not widen a simd of its own category") {
    static_assert(std::is_same_v<decltype(0.5 * simd<float>{}), simd<float>>);
    static_assert(std::is_same_v<decltype(simd<std::int16_t>{} + 1), simd<std::int16_t>>);
    static_assert(std::is_same_v<decltype(to::fma(2.0, 3.0, simd<float>{})), simd<float>>);
    static_assert(std::is_same_v<decltype(simd<float>{} + simd<double>{}), simd<double>>);
}

TEST_CASE("a mask counts as 0 or 1 in arithmetic") {
    const simd<float> x = to::detail::lane_index<float>() - 1;
    const auto signs = (x > 0) - (x < 0);
    CHECK(std::array{signs[0], signs[1], signs[2]} == std::array{-1, 0, 1});
    CHECK((x * (x > 1))[3] == 2);
    CHECK((-(x > 1))[3] == -1);
}

TEST_CASE("compound assignments convert back as on scalars") {
    simd<std::int16_t> x = 7;
    CHECK((x += 5)[0] == 12);
    CHECK((x -= 1)[0] == 11);
    CHECK((x *= 2.5F)[0] == 27);
    CHECK((x /= 2)[0] == 13);
    CHECK((x %= 8)[0] == 5);
    CHECK((x <<= 3)[0] == 40);
    CHECK((x >>= 1)[0] == 20);
    CHECK((x |= 5)[0] == 21);
    CHECK((x &= 13)[0] == 5);
    CHECK((x ^= 3)[0] == 6);
    CHECK((-x)[0] == -6);
}
