// half and bfloat16 hold what their encodings say, and every conversion to them rounds once.
#include <tensorops/core/half.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <initializer_list>

using tensorops::bfloat16;
using tensorops::half;

TEST_CASE_TEMPLATE("every finite encoding has the value of its fields", T, half, bfloat16) {
    static_assert(sizeof(T) == 2 && std::is_trivial_v<T>);
    using limits = std::numeric_limits<T>;
    constexpr int unit = 1 << (limits::digits - 1);
    int wrong = 0;
    for (int bits = 0; bits <= limits::max().bits; ++bits) {
        const int field = bits / unit;
        const double value = std::ldexp(bits % unit + (field == 0 ? 0 : unit),
                                        (field == 0 ? 0 : field - 1) + limits::min_exponent - limits::digits);
        wrong += T::from_bits(bits) != value || T(value).bits != bits || T(-value).bits != bits + 0x8000;
    }
    CHECK(wrong == 0);
}

TEST_CASE_TEMPLATE("ties go to even, and their neighbours in a wider type do not", T, half, bfloat16) {
    int wrong = 0;
    for (int bits = 0; bits < std::numeric_limits<T>::max().bits; ++bits) {
        const double tie = (double{T::from_bits(bits)} + T::from_bits(bits + 1)) / 2;
        wrong += T(tie).bits != bits + bits % 2 || T(static_cast<float>(tie)).bits != bits + bits % 2;
        wrong += T(std::nextafter(tie, 0.0)).bits != bits || T(std::nextafter(tie, 2 * tie)).bits != bits + 1;
    }
    CHECK(wrong == 0);
}

TEST_CASE("wide integers and long double are not rounded twice") {
    constexpr std::int64_t tie = (std::int64_t{1} << 62) + (std::int64_t{1} << 54);
    static_assert(bfloat16(tie) == 0x1p62F && bfloat16(tie + 1) == 0x1.02p62F && bfloat16(-tie - 1) == -0x1.02p62F);
    static_assert(bfloat16(0x40400001) == 0x1.02p30F && bfloat16(~0ULL) == 0x1p64F);
    static_assert(bfloat16(std::numeric_limits<std::int64_t>::min()) == -0x1p63F && half(true) == 1);
    CHECK(half(std::nextafter(2049.0L, 3000.0L)) == 2050);
}

TEST_CASE_TEMPLATE("overflow gives infinity, and NaN stays NaN", T, half, bfloat16) {
    using limits = std::numeric_limits<T>;
    CHECK(T(1e300).bits == limits::infinity().bits);
    CHECK(T(-INFINITY) == -INFINITY);
    CHECK(T(-1e-300).bits == 0x8000);
    for (const std::uint32_t nan : {0x7f800001U, 0x7fffffffU, 0xffc00000U})
        CHECK(std::isnan(float{T(__builtin_bit_cast(float, nan))}));
    CHECK(std::isnan(float{T(std::nan(""))}));
    CHECK(std::isnan(float{limits::quiet_NaN()}));
    CHECK(std::isnan(float{limits::signaling_NaN()}));
}

TEST_CASE("numeric_limits describe the formats") {
    using small = std::numeric_limits<half>;
    static_assert(small::max() == 65504 && small::lowest() == -65504 && half(65519) == 65504);
    static_assert(half(65520).bits == small::infinity().bits && small::round_error() == 0.5F);
    static_assert(small::min() == 0x1p-14F && small::denorm_min() == 0x1p-24F && small::epsilon() == 0x1p-10F);
    static_assert(small::digits10 == 3 && small::max_digits10 == 5 && small::max_exponent10 == 4);
    using wide = std::numeric_limits<bfloat16>;
    static_assert(wide::max() == 0x1.fep127F && wide::min() == 0x1p-126F && wide::epsilon() == 0x1p-7F);
    static_assert(wide::max_exponent == 128 && wide::min_exponent10 == -37 && wide::max_digits10 == 4);
}
