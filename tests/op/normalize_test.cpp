// Softmax and the normalisations.
#include <op/checks.hpp>

namespace {

constexpr auto softmaxes = [](value x) { return std::tuple{softmax(x, -1), softmax(x, 0)}; };
constexpr auto norms = [](value x, value scale, value bias) {
    return std::tuple{layer_norm(x, scale, bias, {.axis = -1, .epsilon = 1e-5}), rms_norm(x, scale, {.epsilon = 1e-6})};
};

} // namespace

TEST_CASE("softmax is right on masked and large rows") {
    const float off = -INFINITY;
    const auto x = filled<matrix<float>>({3, 4}, {off, off, 0, 0, 1000, 1000, off, off, off, off, off, off});
    check_near(std::get<0>(test::run(softmaxes, x)),
               {0, 0, .5, .5, .5, .5, 0, 0, test::nan, test::nan, test::nan, test::nan});
}

TEST_CASE("softmax matches its formula along either axis") {
    for (const int64_t width : {0, 1, 13, 300}) {
        const auto x = test::random<matrix<float>>({5, width}, 1, -8, 8);
        std::vector<double> row_sums(5);
        std::vector<double> column_sums(width);
        const auto e = test::tabulate(x.size(), [&](int64_t i) { return std::exp(double{x.data()[i]}); });
        for (int64_t i = 0; i < x.size(); ++i) {
            row_sums[i / width] += e[i];
            column_sums[i % width] += e[i];
        }
        const auto [rows, columns] = test::run(softmaxes, x);
        check_near(rows, test::tabulate(x.size(), [&](int64_t i) { return e[i] / row_sums[i / width]; }), 1e-6);
        check_near(columns, test::tabulate(x.size(), [&](int64_t i) { return e[i] / column_sums[i % width]; }), 1e-6);
    }
}

TEST_CASE("log_softmax stays finite where softmax underflows") {
    check_near(test::run([](value x) { return log_softmax(x); }, vector_of<float>({1000, 1000, 0, -INFINITY})),
               {-std::log(2), -std::log(2), -1000 - std::log(2), -test::inf}, 1e-6);
}

TEST_CASE("layer_norm centres before it squares, and a scale of extent 1 broadcasts") {
    const auto [layer, rms] = test::run(norms, filled<matrix<float>>({2, 3}, {9999, 10000, 10001, 3, 0, -3}),
                                        vector_of<float>({1}), vector_of<float>({0, 0, 0}));
    check_near(layer, {-1.2247, 0, 1.2247, 1.2247, 0, -1.2247}, 1e-4);
    check_near(rms, {0.9999, 1, 1.0001, 1.22474, 0, -1.22474}, 1e-5);
}

TEST_CASE("a flat row normalises to zeros, and one that is nearly flat keeps its differences") {
    constexpr auto f = [](value x, value one) {
        const value image = unsqueeze(x, 1);
        return std::tuple{layer_norm(x, one, 0, {.epsilon = 1e-12}), instance_norm(image, one, one * 0),
                          group_norm(image, one, one * 0, 1), reduce_variance(x, -1)};
    };
    constexpr int64_t n = 768;
    matrix<float> x({4, n});
    for (int64_t i = 0; i < n; ++i) {
        x(0, i) = 1234.56F;
        x(1, i) = 3.3F;
        x(2, i) = -7.7e12F;
        x(3, i) = i % 2 == 0 ? 1234567.0F : 1234567.125F;
    }
    const auto [layer, instance, group, variance] = test::run(f, x, vector_of<float>({1}));
    const auto wanted = test::tabulate(4 * n, [](int64_t i) { return i < 3 * n ? 0 : i % 2 * 2 - 1; });
    check_near(layer, wanted, 1e-3);
    check_near(instance, wanted, 1e-3);
    check_near(group, wanted, 1e-3);
    check_near(variance, {0, 0, 0, 1.0 / 256}, 1e-6);
}

TEST_CASE("the norms apply their scale and bias, and name themselves when those do not fit") {
    const auto x = filled<matrix<float>>({1, 2}, {-1, 7});
    const auto [layer, rms] = test::run(norms, x, vector_of<float>({2, 3}), vector_of<float>({10, 20}));
    check_near(layer, {8, 23}, 1e-5);
    check_near(rms, {-0.4, 4.2}, 1e-5);
    CHECK_REFUSED("layer_norm: cannot broadcast extent 3 of input 2 to extent 2 on axis 1",
                  test::run(norms, x, vector_of<float>({2, 3}), vector_of<float>({1, 2, 3})));
}

static_assert(test::stages<matrix<to::half>>([](value x) { return softmax(x, -1); }) == 1);
static_assert(test::stages<matrix<float>, test::vector<float>, test::vector<float>>(norms) == 1);
static_assert(test::rejects<float>([](value x) { return softmax(x, 1); }, "softmax: axis 1 does not exist"));
