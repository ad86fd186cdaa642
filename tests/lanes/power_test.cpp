// Floating-point powers and remainders follow C on every edge.
#include <lanes/samples.hpp>

namespace to = tensorops;

namespace {

template <class T>
T python_remainder(T a, T b) {
    const T rest = std::fmod(a, b);
    if (rest == 0) return std::copysign(T(0), b);
    return std::signbit(rest) == std::signbit(b) ? rest : rest + b;
}

} // namespace

TEST_CASE_TEMPLATE("fmod has the sign of the dividend, and mod that of the divisor", T, float, double) {
    TENSOROPS_CHECK_PAIRS(T, to::fmod(a, b), std::fmod(a, b));
    TENSOROPS_CHECK_PAIRS(T, to::mod(a, b), python_remainder(a, b));
    TENSOROPS_CHECK_PAIRS(T, to::fmod(to::min(to::max(a, -0x1p23F), 0x1p23F), T(0.3)),
                          std::isnan(a) ? a : std::fmod(std::fmin(std::fmax(a, T(-0x1p23)), T(0x1p23)), T(0.3)));
    static_assert(to::fmod(T(-7.5), 2) == T(-1.5) && to::mod(T(-7.5), 2) == T(0.5));
}

TEST_CASE("pow is rounded almost correctly, with C's special cases") {
    const std::vector<float> values = samples::edges<float>(60);
    double worst = 0;
    for (const float exponent : values) {
        for (std::size_t first = 0; first < values.size(); first += samples::lanes) {
            const auto base = samples::window(values, first);
            const auto result = to::pow(base, exponent);
            for (int i = 0; i < samples::lanes; ++i) {
                // libm tells signalling from quiet NaNs, and widening makes them all quiet.
                const volatile double x = base[i];
                const volatile double y = exponent;
                const double exact = std::pow(x, y);
                worst = std::fmax(worst, accuracy::ulp_error(result[i], exact));
                worst = std::fmax(worst, accuracy::ulp_error(to::pow(base[i], exponent), exact));
            }
        }
    }
    CHECK(worst < 0.51);
}

TEST_CASE("whole powers that a float can hold are exact") {
    static_assert(to::pow(-3.0F, 3) == -27 && to::pow(0.0F, 0) == 1 && to::pow(3, 4) == 81);
    CHECK(to::pow(to::simd<float>(10), 10)[0] == 1e10F);
    CHECK(to::pow(2, to::simd<double>(-3))[samples::lanes - 1] == 0.125);
}
