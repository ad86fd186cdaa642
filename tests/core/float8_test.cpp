// The 8-bit floats: every encoding, and every boundary between two, against their definitions.
#include <support/executor.hpp>
#include <support/tensors.hpp>

#include <cmath>

namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

struct format {
    int fraction, bias;
    float largest;
    bool has_negative_zero;
};
template <class T>
constexpr format format_of = std::is_same_v<T, to::float8_e4m3>        ? format{3, 7, 448, true}
                             : std::is_same_v<T, to::float8_e5m2>      ? format{2, 15, 57344, true}
                             : std::is_same_v<T, to::float8_e4m3_fnuz> ? format{3, 8, 240, false}
                                                                       : format{2, 16, 57344, false};

template <class T>
float defined_value(int bits) {
    constexpr format f = format_of<T>;
    const int exponent = (bits & 0x7f) >> f.fraction;
    const int fraction = bits & ((1 << f.fraction) - 1);
    float size = std::ldexp(static_cast<float>(fraction + (exponent == 0 ? 0 : 1 << f.fraction)),
                            std::max(exponent, 1) - f.bias - f.fraction);
    if (size > f.largest) size = std::is_same_v<T, to::float8_e5m2> && fraction == 0 ? infinity : NAN;
    return bits == 0x80 && !f.has_negative_zero ? NAN : bits >= 0x80 ? -size : size;
}

bool same(float a, float b) { return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b); }

/// Arguments, and what they must round to.
template <class T>
std::pair<std::vector<float>, std::vector<float>> rounding_cases() {
    constexpr format f = format_of<T>;
    std::vector<float> given{NAN};
    std::vector<float> wanted{NAN};
    const auto add = [&](float x, float y) {
        given.insert(given.end(), {x, -x});
        wanted.insert(wanted.end(), {y, y == 0 && !f.has_negative_zero ? y : -y});
    };
    for (int bits = 0; defined_value<T>(bits) < f.largest; ++bits) {
        const float low = defined_value<T>(bits);
        const float high = defined_value<T>(bits + 1);
        const float middle = (low + high) / 2;
        add(low, low);
        add(std::nextafter(middle, low), low);
        add(middle, bits % 2 == 0 ? low : high);
        add(std::nextafter(middle, high), high);
    }
    add(1e-40F, 0);
    for (const float x : {f.largest, f.largest * 1.07F, f.largest * 2, 3e38F, infinity}) add(x, f.largest);
    return {given, wanted};
}

} // namespace

TEST_CASE_TEMPLATE("an 8-bit float's encodings have their defined values, and survive a move", T, to::float8_e4m3,
                   to::float8_e5m2, to::float8_e4m3_fnuz, to::float8_e5m2_fnuz) {
    test::vector<T> all({256});
    for (int bits = 0; bits < 256; ++bits) all(bits) = T::from_bits(static_cast<std::uint8_t>(bits));
    const auto [wide, moved] = test::run([](value x) { return std::tuple{to::convert<float>(x), reverse(x, 0)}; }, all);
    for (int bits = 0; bits < 256; ++bits) {
        const float wanted = defined_value<T>(bits);
        CHECK_MESSAGE((same(all(bits), wanted) && same(wide(bits), wanted) && same(moved(255 - bits), wanted)), bits);
    }
    using limits = std::numeric_limits<T>;
    static_assert(limits::max() == format_of<T>.largest && limits::lowest() == -format_of<T>.largest);
    CHECK(limits::min() == std::ldexp(1.0F, 1 - format_of<T>.bias));
    CHECK(limits::epsilon() == std::ldexp(1.0F, -format_of<T>.fraction));
    CHECK(limits::has_infinity == std::isinf(float{limits::infinity()}));
    CHECK(std::isnan(float{limits::quiet_NaN()}));
}

TEST_CASE_TEMPLATE("conversion to an 8-bit float rounds to even and saturates", T, to::float8_e4m3, to::float8_e5m2,
                   to::float8_e4m3_fnuz, to::float8_e5m2_fnuz) {
    const auto [given, wanted] = rounding_cases<T>();
    test::vector<float> x({std::ssize(given)});
    std::copy(given.begin(), given.end(), x.data());
    constexpr auto both = [](value v) {
        return std::tuple{to::convert<T>(v), to::convert<float>(convert(v, to::dtype_of<T>))};
    };
    const auto [stored, passed_on] = test::run(both, x);
    for (int i = 0; i < x.size(); ++i)
        CHECK_MESSAGE((same(T(x(i)), wanted[i]) && same(stored(i), wanted[i]) && same(passed_on(i), wanted[i])), x(i));
    // Through float, this would be a tie, and round down.
    static_assert(T(1 + 1.0 / (2 << format_of<T>.fraction) + 1e-12) == 1 + 1.0F / (1 << format_of<T>.fraction));
}

TEST_CASE("8-bit floats are computed in f32, and promote to any wider float") {
    using enum to::dtype;
    static_assert(promote(f8_e4m3, i64) == f8_e4m3 && promote(f8_e5m2, bf16) == bf16 && promote(f64, f8_e4m3) == f64);
    static_assert(promote(f8_e4m3, f8_e5m2) == f32 && promote(f8_e5m2, f8_e5m2) == f8_e5m2);

    const auto w = test::random<test::matrix<to::float8_e4m3>>({19, 21});
    const auto x = test::random<test::matrix<float>>({9, 19});
    test::matrix<float> widened({19, 21});
    std::copy(w.begin(), w.end(), widened.begin());
    constexpr auto product = [](value a, value b) { return matmul(a, b) + reduce_sum(b, {0}); };
    test::check_near(test::run(product, x, w), test::elements(test::run(product, x, widened)), 1e-6);
}

TEST_CASE("quantising to an 8-bit float keeps fractions") {
    constexpr auto there_and_back = [](value x) {
        return dequantize_linear(to::quantize_linear<to::float8_e4m3>(x, 2), 2);
    };
    CHECK(test::elements(test::run(there_and_back, test::vector_of<float>({0.7F, -5.3F, 1000}))) ==
          std::vector<double>{0.6875, -5.5, 896});
}
