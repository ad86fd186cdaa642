// The forms that ops take in a kernel: where they may be rough, and that they are right at the ends of the range.
#include <gpu/launches.hpp>

#include <cmath>

namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

template <class F, class... Arguments>
auto on_gpu(F f, const Arguments&... arguments) {
    return to::to_host(to::run(to::gpu{}, f, to::to_device(arguments)...));
}

/// How many encodings apart two numbers are. All NaNs are one.
template <class T>
std::int64_t units_between(T a, T b) {
    using word = std::conditional_t<sizeof(T) == 2, std::int16_t, std::int32_t>;
    const auto ordered = [](T x) {
        const std::int64_t bits = std::bit_cast<word>(x);
        return bits < 0 ? std::numeric_limits<word>::min() - bits : bits;
    };
    if (std::isnan(float{a}) || std::isnan(float{b}))
        return std::isnan(float{a}) == std::isnan(float{b}) ? 0 : INT32_MAX;
    return std::abs(ordered(a) - ordered(b));
}

/// Every `step`-th encoding of a 16-bit type, and so both zeros and infinities.
template <class T>
test::vector<T> encodings(int step) {
    test::vector<T> all({65536 / step});
    for (int i = 0; i < all.size(); ++i) all(i) = T::from_bits(static_cast<std::uint16_t>(i * step));
    return all;
}

template <class T, class F, class Exact>
std::int64_t worst_units(const test::vector<T>& x, F f, Exact exact) {
    const auto y = on_gpu(f, x);
    using result = typename decltype(y)::value_type;
    std::int64_t worst = 0;
    for (int i = 0; i < x.size(); ++i) worst = std::max(worst, units_between(y(i), result(exact(double{float{x(i)}}))));
    return worst;
}

double exact_sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

const float edges[] = {0,  -0.0F,   0x1p-149F, -0x1.8p-140F, 0x1.3p-126F, 0x1.1p-70F, 0x1p-60F,  0.3F,        1, -3.0F,
                       49, 0x1p60F, 0x1.7p61F, -0x1.5p126F,  3.4e38F,     infinity,   -infinity, not_a_number};

} // namespace

TEST_CASE("rough exponentials move a 16-bit result by at most one unit, subnormal or not") {
    constexpr auto exponential = [](value x) { return exp(x); };
    constexpr auto gate = [](value x) { return sigmoid(x); };
    CHECK(worst_units(encodings<to::bfloat16>(4), exponential, [](double x) { return std::exp(x); }) <= 1);
    CHECK(worst_units(encodings<to::bfloat16>(4), gate, exact_sigmoid) <= 1);
    CHECK(worst_units(encodings<to::half>(4), gate, exact_sigmoid) <= 1);
}

TEST_CASE("an exponential is accurate if it cancels, or reaches a wider output") {
    const auto x = test::random<test::vector<float>>({2000}, 1, -80, 80);
    const auto wide = on_gpu([](value v) { return exp(v); }, x);
    // A rough one would differ from `wide`, by far more than a narrow type's last place.
    const auto cancelled = on_gpu([](value v, value e) { return convert<to::bfloat16>(exp(v) - e); }, x, wide);
    const auto compared =
        on_gpu([](value v, value e) { return convert<to::half>(where(exp(v) == e, v * 0, 1)); }, x, wide);
    const auto both =
        to::run(to::gpu{}, [](value v) { return std::tuple{convert<to::bfloat16>(exp(v)), exp(v)}; }, to::to_device(x));
    CHECK(test::elements(to::to_host(std::get<1>(both))) == test::elements(wide));
    int exact = 0;
    for (int i = 0; i < x.size(); ++i) exact += cancelled(i) == 0 && compared(i) == 0 ? 1 : 0;
    CHECK(exact == x.size());
    CHECK(worst_units(x, [](value v) { return exp(v); }, [](double v) { return std::exp(v); }) <= 3);
}

TEST_CASE("sigmoid in float is within three units over its whole range") {
    auto x = test::random<test::vector<float>>({8000}, 2, -110, 25);
    std::copy(std::begin(edges), std::end(edges), x.data());
    CHECK(worst_units(x, [](value v) { return sigmoid(v); }, exact_sigmoid) <= 3);
}

TEST_CASE("division by parts holds for every size of divisor") {
    constexpr auto count = static_cast<std::int64_t>(std::size(edges));
    test::matrix<float> a({count, count});
    test::matrix<float> b({count, 2});
    for (int i = 0; i < count * count; ++i) a(i / count, i % count) = edges[i % count];
    for (int i = 0; i < count; ++i) b(i, 0) = b(i, 1) = edges[i];
    const auto y = on_gpu([](value u, value v) { return u / reduce_max(v, {1}); }, a, b);
    for (int i = 0; i < count * count; ++i) {
        const float quotient = edges[i % count] / edges[i / count];
        CAPTURE(i);
        CHECK(units_between(y.data()[i], quotient) <= (std::abs(quotient) < 0x1p-100F ? 1 : 0));
        if (quotient == 0) CHECK(std::signbit(y.data()[i]) == std::signbit(quotient));
    }
}

TEST_CASE("quantising by a scale for each row gives the integers that IEEE division does") {
    auto scales = test::random<test::vector<float>>({96}, 3, 0.001, 3);
    std::copy(std::begin(edges), std::end(edges), scales.data());
    test::matrix<float> x({96, 160});
    // At the ties between integers and on both sides of them, where a quotient's last bit decides.
    for (int row = 0; row < 96; ++row) {
        for (int i = 0; i < 160; ++i) {
            const int below = i / 3 * 5 - 140;
            const float tie = (static_cast<float>(below) + 0.5F) * scales(row);
            x(row, i) = i % 3 == 0 ? tie : std::nextafter(tie, i % 3 == 1 ? infinity : -infinity);
        }
        std::copy(std::begin(edges), std::end(edges), &x(row, 0));
    }
    constexpr auto quantise = [](value v, value s) { return to::quantize_linear<std::int8_t>(v, s, {.axis = 0}); };
    CHECK(test::elements(on_gpu(quantise, x, scales)) == test::elements(to::run(to::host{}, quantise, x, scales)));
}

TEST_CASE("log-sum-exp in one sweep matches two, on rising rows and on special values") {
    constexpr std::int64_t length = 3001;
    auto x = test::random<test::matrix<float>>({10, length}, 4, -30, 30);
    for (int i = 0; i < length; ++i) {
        x(0, i) = static_cast<float>(i) * 0.0007F;
        x(1, i) = -infinity;
        x(2, i) = i == 2000 ? 5 : -infinity;
        x(3, i) = std::numeric_limits<float>::lowest();
    }
    x(4, 7) = x(4, 1800) = infinity;
    x(5, 900) = not_a_number;
    x(6, 11) = 3e38F;
    x(7, 0) = infinity;
    x(7, 3000) = not_a_number;
    constexpr auto both = [](value v) {
        return to::concat({reduce_log_sum_exp(v, {1}), reduce_sum(exp(v - reduce_max(v, {1})), {1})}, 1);
    };
    for (const std::int64_t columns : {length, std::int64_t{1}, std::int64_t{0}}) {
        test::matrix<float> part({10, columns});
        for (int row = 0; row < 10; ++row) std::copy_n(&x(row, 0), columns, part.data() + row * columns);
        const auto y = on_gpu(both, part);
        const auto expected = to::run(to::host{}, both, part);
        for (int i = 0; i < 20; ++i)
            CHECK_MESSAGE(units_between(y.data()[i], expected.data()[i]) <= 6, columns, " ", i);
    }
}

TEST_CASE("log-sum-exp and cross entropy read a long row once") {
    test::mirrored<float> x(1, 300000);
    to::device_tensor<float, dyn, 1> total({1, 1});
    to::device_tensor<float, dyn> loss({1});
    const to::device_tensor<std::int32_t, dyn> label({1});
    // A row that blocks share takes a launch for each sweep over it, and one to finish.
    const auto plan = test::run_and_print([](value v) { return reduce_log_sum_exp(v, {1}); }, total, x.dense());
    CHECK_MESSAGE(test::launches(plan, "row reduction") == 2, plan);
    const auto other = test::run_and_print(
        [](value v, value l) { return cross_entropy(v, l, {.reduction = to::loss::none}); }, loss, x.dense(), label);
    CHECK_MESSAGE(test::launches(other, "row reduction") == 2, other);
    CHECK(to::to_host(loss)(0) == doctest::Approx(to::to_host(total)(0, 0) - x.host(0)));
}
