// The elementary functions keep their bounds, and a lane's bits depend on nothing but its own argument.
#include <lanes/samples.hpp>

namespace to = tensorops;
using samples::lanes;

namespace {

/// The edges, the places where results overflow or vanish, and ordinary numbers of many sizes.
template <class T>
std::vector<T> arguments() {
    std::vector<T> values = samples::edges<T>(300);
    samples::random_bits next;
    const auto uniform = [&] { return static_cast<double>(next() >> 11) * 0x1p-52 - 1; };
    for (const double centre : {1.0, 4.0, 8.0, 17.0, 87.0, 89.0, 104.0, 708.0, 710.0, 745.0}) {
        for (int i = 0; i < 64; ++i) values.push_back(static_cast<T>(std::copysign(centre + uniform(), uniform())));
    }
    for (int i = 0; i < 2000; ++i) values.push_back(static_cast<T>(std::ldexp(uniform(), i / 100 - 10)));
    return values;
}

template <class T>
struct elementary {
    to::simd<T> (*on_simd)(to::simd<T>);
    T (*on_scalar)(T);
    long double (*exact)(long double);
    double (*error)(T, long double);
};

template <class T>
void check_function(const doctest::String& name, elementary<T> function, double bound) {
    const std::vector<T> values = arguments<T>();
    double worst = 0;
    T worst_at = 0;
    int inconsistent = 0;
    for (std::size_t first = 0; first < values.size(); first += lanes) {
        const auto x = samples::window(values, first);
        const auto result = function.on_simd(x);
        const auto beside_nan = function.on_simd(to::select(to::detail::first_lanes(lanes - 1), x, NAN));
        for (int i = 0; i < lanes; ++i) {
            inconsistent += !accuracy::identical(result[i], function.on_scalar(x[i]));
            inconsistent += i < lanes - 1 && !accuracy::identical(result[i], beside_nan[i]);
            const double error = function.error(result[i], function.exact(x[i]));
            if (error > worst) {
                worst = error;
                worst_at = x[i];
            }
        }
    }
    CHECK_MESSAGE(worst <= bound, name, " at ", worst_at);
    CHECK_MESSAGE(inconsistent == 0, name);
}

} // namespace

TEST_CASE_TEMPLATE("each function is within three units, with the same bits alone and among others", T, float, double) {
    accuracy::for_each_function([](const char* name, auto function, auto reference) {
        check_function<T>(name, {function, function, reference, accuracy::ulp_error}, accuracy::ulp_bound);
    });
}

TEST_CASE_TEMPLATE("gelu keeps its absolute bound and its limits", T, float, double) {
    const auto gelu = [](auto x) { return to::gelu(x); };
    check_function<T>("gelu", {gelu, gelu, accuracy::exact_gelu, accuracy::absolute_error},
                      std::is_same_v<T, float> ? accuracy::gelu_bound : 1e-15);
    CHECK(gelu(to::simd<T>(-INFINITY))[0] == 0);
    CHECK(gelu(to::simd<T>(-1e4))[0] == 0);
    CHECK(gelu(to::simd<T>(INFINITY))[0] == INFINITY);
    CHECK(std::signbit(gelu(to::simd<T>(-0.0))[0]));
    CHECK(gelu(T(1e-20)) / T(1e-20) == doctest::Approx(0.5).epsilon(1e-5));
}

TEST_CASE_TEMPLATE("the exact points are exact", T, float, double) {
    static_assert(to::exp(T(0)) == 1 && to::exp(-std::numeric_limits<T>::infinity()) == 0 && to::log(T(1)) == 0);
    static_assert(to::sigmoid(T(0)) == T(0.5) && to::sigmoid(T(50)) == 1 && to::expm1(T(-50)) == -1);
    static_assert(to::tanh(T(30)) == 1 && to::tanh(T(-30)) == -1 && to::erf(T(7)) == 1 && to::cos(T(0)) == 1);
}

TEST_CASE_TEMPLATE("every function is a constant expression", T, float, double) {
#define TENSOROPS_CHECK_CONSTANT(name, x)                                                                              \
    {                                                                                                                  \
        constexpr T result = to::name(T(x));                                                                           \
        CHECK(accuracy::ulp_error(result, std::name(static_cast<long double>(x))) < 8);                                \
    }
    TENSOROPS_CHECK_CONSTANT(exp, 2.5);
    TENSOROPS_CHECK_CONSTANT(expm1, 0.125);
    TENSOROPS_CHECK_CONSTANT(log, 7);
    TENSOROPS_CHECK_CONSTANT(log1p, -0.25);
    TENSOROPS_CHECK_CONSTANT(tanh, 0.5);
    TENSOROPS_CHECK_CONSTANT(erf, 1.5);
    TENSOROPS_CHECK_CONSTANT(sin, 4);
    TENSOROPS_CHECK_CONSTANT(cos, -9);
    TENSOROPS_CHECK_CONSTANT(tan, 2);
    TENSOROPS_CHECK_CONSTANT(asin, 0.75);
    TENSOROPS_CHECK_CONSTANT(acos, -0.5);
    TENSOROPS_CHECK_CONSTANT(atan, 3);
    TENSOROPS_CHECK_CONSTANT(sinh, -2);
    TENSOROPS_CHECK_CONSTANT(cosh, 1.5);
    TENSOROPS_CHECK_CONSTANT(asinh, 6);
    TENSOROPS_CHECK_CONSTANT(acosh, 1.75);
    TENSOROPS_CHECK_CONSTANT(atanh, 0.5);
    constexpr T gelu = to::gelu(T(0.75));
    CHECK(gelu == doctest::Approx(accuracy::exact_gelu(0.75)).epsilon(1e-6));
}
