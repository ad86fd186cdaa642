// Reductions over any axes, and their edges.
#include <op/checks.hpp>

#include <algorithm>

namespace {

constexpr auto of_rows = [](value x) { return std::tuple{reduce_sum(x, {1}), reduce_mean(x, -1), reduce_max(x, 1)}; };
constexpr auto over_axes = [](value x) {
    return std::tuple{reduce_sum(x, {0, -1}), reduce_max(x, {1}), reduce_mean(x, {0, 1, 2}), reduce_sum(x, {})};
};
constexpr auto of_types = [](value flags, value bytes, value narrow) {
    return std::tuple{reduce_sum(flags, {0}), reduce_sum(bytes, {0}), reduce_mean(bytes, {0}), reduce_max(bytes, {0}),
                      reduce_sum(narrow, {0})};
};
constexpr auto of_other_kinds = [](value x) {
    return std::tuple{reduce_min(x, {1}), reduce_prod(x, {1}), reduce_any(x, {1}),       reduce_all(x, {1}),
                      reduce_l1(x, {1}),  reduce_l2(x, {1}),   reduce_sum_square(x, {1})};
};
constexpr auto in_two_passes = [](value x) {
    return std::tuple{reduce_log_sum_exp(x, {1}), reduce_variance(x, {1}), reduce_variance(x, {1}, {.correction = 1})};
};
constexpr auto positions = [](value x) {
    return std::tuple{argmax(x, -1), argmin(x, -1), argmax(x, -1, {.select_last_index = true}), argmax(x, 0)};
};

} // namespace

TEST_CASE("an empty axis gives the identity") {
    const auto [sum, mean, max] = test::run(of_rows, matrix<float>({2, 0}));
    check_near(sum, {0, 0});
    check_near(mean, {test::nan, test::nan});
    check_near(max, {-test::inf, -test::inf});
    CHECK(std::get<0>(test::run(of_rows, matrix<float>({0, 2}))).size() == 0);
}

TEST_CASE("the maximum of negatives is negative") {
    check_near(std::get<2>(test::run(of_rows, filled<matrix<float>>({1, 3}, {-5, -2, -9}))), {-2});
}

TEST_CASE("NaN wins wherever it stands") {
    for (const int64_t length : {5, 71}) {
        auto x = test::counting<matrix<float>>({length, length});
        for (int64_t i = 0; i < length; ++i) x(i, i) = NAN;
        check_near(std::get<2>(test::run(of_rows, x)), std::vector<double>(length, test::nan));
    }
}

TEST_CASE("sums are right at and around every wave size") {
    for (const int64_t n : {1, 31, 32, 33, 64, 128, 1025, 5000}) {
        const auto x = test::counting<test::vector<float>>({n + 1});
        matrix<float> row({1, n});
        std::copy(x.begin() + 1, x.end(), row.begin());
        check_near(std::get<0>(test::run(of_rows, row)), {0.5 * static_cast<double>(n * (n + 1))});
    }
}

TEST_CASE("any set of axes is reduced and kept as 1, and an empty set reduces nothing") {
    for (const auto& [a, b, c] : {std::array<int64_t, 3>{3, 5, 37}, {1, 70, 1}, {9, 1, 2}}) {
        const auto x = test::random<cube<double>>({a, b, c});
        std::vector<double> sums(b);
        std::vector<double> maxima(a * c, -test::inf);
        double mean = 0;
        for (int64_t i = 0; i < x.size(); ++i) {
            sums[i / c % b] += x.data()[i];
            double& most = maxima[i / (b * c) * c + i % c];
            most = std::max(most, x.data()[i]);
            mean += x.data()[i] / static_cast<double>(x.size());
        }
        const auto [outer, middle, all, none] = test::run(over_axes, x);
        static_assert(std::is_same_v<decltype(outer), const to::tensor<double, 1, dyn, 1>>);
        check_near(outer, sums, 1e-13);
        check_near(middle, maxima);
        check_near(all, {mean}, 1e-13);
        check_near(none, test::elements(x));
    }
}

TEST_CASE("bool counts, integers wrap but keep their mean, and bfloat16 accumulates in f32") {
    const auto [count, wrapped, mean, max, narrow] =
        test::run(of_types, vector_of<bool>({true, false, true}), vector_of<std::int8_t>({-100, -100, -101}),
                  vector_of<to::bfloat16>({256, 1, 1}));
    static_assert(test::holds<decltype(count), int64_t> && test::holds<decltype(narrow), to::bfloat16>);
    check_near(count, {2});
    check_near(wrapped, {-45});
    check_near(mean, {-100});
    check_near(max, {-100});
    check_near(narrow, {258});
}

TEST_CASE("minima, products, truths and norms are right, and give their identity for an empty axis") {
    const auto [min, product, any, all, l1, l2, squares] =
        test::run(of_other_kinds, filled<matrix<float>>({3, 2}, {3, -4, 0, 2, 0, 0}));
    check_near(min, {-4, 0, 0});
    check_near(product, {-12, 0, 0});
    check_near(any, {1, 1, 0});
    check_near(all, {1, 0, 0});
    check_near(l1, {7, 2, 0});
    check_near(l2, {5, 2, 0});
    check_near(squares, {25, 4, 0});
    auto firsts = [](const auto&... each) { return std::vector{static_cast<double>(each(0, 0))...}; };
    check_near(std::apply(firsts, test::run(of_other_kinds, matrix<float>({1, 0}))), {test::inf, 1, 0, 1, 0, 0, 0});
}

TEST_CASE("log-sum-exp does not overflow, and variance is centred") {
    const auto [total, variance, sample] =
        test::run(in_two_passes, filled<matrix<float>>({3, 2}, {9999, 10001, -INFINITY, -INFINITY, 0, INFINITY}));
    check_near(total, {10001 + std::log1p(std::exp(-2)), -test::inf, test::inf}, 1e-7);
    check_near(variance, {1, test::nan, test::nan});
    check_near(sample, {2, test::nan, test::nan});
    check_near(std::get<0>(test::run(in_two_passes, matrix<float>({1, 0}))), {-test::inf});
}

TEST_CASE("argmax gives the first maximum, or the last if asked") {
    const float low = -INFINITY;
    const auto [first, least, last, down] =
        test::run(positions, filled<matrix<float>>({3, 3}, {-5, -2, -9, 4, -2, 4, low, low, low}));
    static_assert(std::is_same_v<decltype(first), const to::tensor<int64_t, dyn, 1>>);
    check_near(first, {1, 0, 0});
    check_near(least, {2, 1, 0});
    check_near(last, {1, 2, 2});
    check_near(down, {1, 0, 1});
    CHECK_REFUSED("argmax: axis -1 is empty", test::run(positions, matrix<float>({2, 0})));
}

TEST_CASE("argmax and argmin give the first NaN wherever it stands") {
    for (const int64_t length : {5, 71}) {
        auto x = test::counting<matrix<float>>({length, length});
        for (int64_t i = 0; i < length; ++i) x(i, i) = x(i, length - 1) = NAN;
        const auto [most, least, last, down] = test::run(positions, x);
        const auto diagonal = test::tabulate(length, [](int64_t i) { return i; });
        check_near(most, diagonal);
        check_near(least, diagonal);
        check_near(last, std::vector<double>(length, static_cast<double>(length - 1)));
        check_near(down, test::tabulate(length, [&](int64_t i) { return i % (length - 1); }));
    }
}

static_assert(test::stages<matrix<float>>(of_other_kinds) == 1);
static_assert(test::stages<matrix<float>>(in_two_passes) == 1);
static_assert(test::rejects<test::vector<float>>(in_two_passes, "reduce_log_sum_exp: axis 1 does not exist"));
static_assert(test::stages<matrix<float>>(of_rows) == 1);
static_assert(test::rejects<test::vector<float>>(of_rows, "axis 1 does not exist at rank 1; the input is f32[dyn]"));
static_assert(test::rejects<matrix<float>>([](value x) { return reduce_sum(x, {1, -1}); }, "is listed twice"));
