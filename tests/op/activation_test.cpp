// The elementary functions and the activations, against the standard library.
#include <op/checks.hpp>

#include <algorithm>

namespace {

constexpr auto circular = [](value x) {
    return std::tuple{sin(x),  cos(x),  tan(x),   asin(x),  acos(x), atan(x),
                      sinh(x), cosh(x), asinh(x), acosh(x), atanh(x)};
};
constexpr auto elementary = [](value x) {
    return std::tuple{exp(x), expm1(x), log(x), log1p(x), sqrt(x), rsqrt(x), reciprocal(x), tanh(x), erf(x)};
};
constexpr auto activations = [](value x) {
    return std::tuple{relu(x),      sigmoid(x),         gelu(x),     gelu(x, {.approximate = true}),
                      silu(x),      leaky_relu(x, 0.2), elu(x, 2),   celu(x, 2),
                      selu(x),      softplus(x),        softsign(x), hard_sigmoid(x),
                      hard_swish(x)};
};

/// Checks each result of `f` against the entry of `formulas(x)` at its place.
template <class F, class Formulas>
void check_formulas(F f, const Formulas& formulas) {
    const auto x = vector_of<float>({-200, -20, -3, -1, -0.3F, -1e-4F, 0, 1e-4F, 0.7F, 1, 2.5, 20, 80, NAN});
    std::size_t place = 0;
    auto check = [&](const auto& result) {
        INFO("result ", place);
        check_near(result,
                   test::tabulate(x.size(), [&](int64_t i) { return static_cast<float>(formulas(x(i))[place]); }),
                   1e-6);
        ++place;
    };
    std::apply([&](const auto&... results) { (check(results), ...); }, test::run(f, x));
}

} // namespace

TEST_CASE("the circular and hyperbolic functions match the standard library") {
    check_formulas(circular, [](double x) {
        return std::array{std::sin(x),  std::cos(x),  std::tan(x),   std::asin(x),  std::acos(x), std::atan(x),
                          std::sinh(x), std::cosh(x), std::asinh(x), std::acosh(x), std::atanh(x)};
    });
}

TEST_CASE("exponentials, logarithms and roots match the standard library") {
    check_formulas(elementary, [](double x) {
        return std::array{std::exp(x),      std::expm1(x), std::log(x),  std::log1p(x), std::sqrt(x),
                          1 / std::sqrt(x), 1 / x,         std::tanh(x), std::erf(x)};
    });
}

TEST_CASE("the activations match their formulas, and keep NaN") {
    check_formulas(activations, [](double x) {
        const double e = std::exp(x);
        return std::array{x < 0 ? 0 : x,
                          e / (1 + e),
                          x / 2 * (1 + std::erf(x / std::sqrt(2))),
                          x / 2 * (1 + std::tanh(std::sqrt(2 / std::acos(-1)) * (x + 0.044715 * x * x * x))),
                          x * e / (1 + e),
                          x < 0 ? 0.2 * x : x,
                          x < 0 ? 2 * (e - 1) : x,
                          x < 0 ? 2 * (std::exp(x / 2) - 1) : x,
                          1.050700987 * (x < 0 ? 1.673263242 * (e - 1) : x),
                          std::log(1 + e),
                          x / (1 + std::abs(x)),
                          std::clamp(0.2 * x + 0.5, 0.0, 1.0),
                          x * std::clamp(x / 6 + 0.5, 0.0, 1.0)};
    });
}

TEST_CASE("softplus and both gelus reach their limits") {
    const auto results = test::run(activations, vector_of<float>({-INFINITY, 1e30F, INFINITY}));
    check_near(std::get<2>(results), {0, 1e30F, test::inf});
    check_near(std::get<3>(results), {0, 1e30F, test::inf});
    check_near(std::get<9>(results), {0, 1e30F, test::inf});
}

TEST_CASE("the slope of prelu broadcasts to its input, but not the other way") {
    constexpr auto sloped = [](value x, value slope) { return prelu(x, slope); };
    const auto x = filled<matrix<int>>({2, 2}, {-1, -2, 3, -4});
    check_near(test::run(sloped, x, vector_of<int>({2, 3})), {-2, -6, 3, -12});
    check_near(test::run(sloped, x, vector_of<int>({2})), {-2, -4, 3, -8});
    CHECK_REFUSED("prelu: cannot broadcast extent 2 of input 1 to extent 1",
                  test::run(sloped, matrix<int>({2, 1}), vector_of<int>({2, 3})));
}

static_assert(test::stages<matrix<to::bfloat16>>(activations) == 1);
