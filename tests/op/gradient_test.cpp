// Gradients: the values at kinks, the options that generated programs lack, and the forms of the calls.
#include <op/checks.hpp>

#include <numeric>
#include <sstream>

using test::inf;
using test::rejects;

namespace {

/// Checks the gradient of the sum of `f`'s elements times `cotangent`, along a direction of each argument.
template <class F, class Cotangent, class... X>
void check_slopes(F f, const Cotangent& cotangent, X... all) {
    const auto gradients = test::run(to::vjp(f), all..., cotangent);
    const auto loss = [&] {
        const auto y = test::run(f, all...);
        return std::inner_product(y.begin(), y.end(), cotangent.begin(), 0.0);
    };
    const auto check = [&](auto& x, const auto& gradient) {
        constexpr double h = 1e-6;
        REQUIRE(gradient.size() == x.size());
        const auto direction = test::random<test::vector<double>>({x.size()}, 9);
        const auto move = [&](double by) {
            for (int64_t i = 0; i < x.size(); ++i) x.data()[i] += by * direction(i);
            return loss();
        };
        const double after = move(h);
        const double before = move(-2 * h);
        move(h);
        check_near({std::inner_product(gradient.begin(), gradient.end(), direction.begin(), 0.0)},
                   {(after - before) / (2 * h)}, 1e-6);
    };
    [&]<std::size_t... I>(std::index_sequence<I...>) {
        (check(all, std::get<I>(gradients)), ...);
    }(std::index_sequence_for<X...>{});
}

template <class Tensor>
Tensor noise(std::uint64_t seed) {
    return test::random<Tensor>(Tensor{}.extents(), seed);
}

struct cube_op {
    static constexpr auto kind = to::kind::pointwise;
    double scale = 1;

    static constexpr std::string_view name() { return "cube"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return to::pack(f(self.scale, "scale"));
    }
    constexpr to::shape compute_shape(to::shapes in) const { return to::check_shapes{in, *this}.has(1).broadcast(); }
    template <class V>
    constexpr V compute(V x) const {
        return x * x * x * V(static_cast<float>(scale));
    }
};

constexpr value gradient(const cube_op& op, const to::backward& b) {
    return b.cotangent * (3 * op.scale) * b.input * b.input;
}

struct opaque {
    static constexpr auto kind = to::kind::pointwise;
    static constexpr std::string_view name() { return "opaque"; }
    static constexpr to::shape compute_shape(to::shapes in) { return in[0]; }
    template <class V>
    static constexpr V compute(V x) {
        return x;
    }
};

template <class F>
constexpr value slope(F f, value x) {
    return to::vjp(f)(x, 1);
}

} // namespace

TEST_CASE("kinks and ties have PyTorch's gradients") {
    constexpr auto f = [](value x) {
        return std::tuple{slope([](value y) { return relu(y) + 10 * abs(y); }, x),
                          slope([](value y) { return max(y, 0) + 10 * clip(y, -3, 0); }, x),
                          slope([](value y) { return leaky_relu(y, 0.25) + 10 * hard_swish(y); }, x),
                          slope([](value y) { return softplus(y * 400) + elu(y * 400, 2); }, x),
                          slope([](value y) { return pow(y, 0) + pow(y, 2); }, x),
                          slope([](value y) { return reduce_max(abs(y), 0) + reduce_prod(y, 0); }, x),
                          slope([](value y) { return reduce_l2(y * 0, 0); }, x)};
    };
    const auto [kinked, bounded, leaky, steep, powers, reduced, at_zero] =
        test::run(f, filled<to::tensor<float, 3>>({3}, {-3, 0, 3}));
    check_near(kinked, {-10, 0, 11});
    check_near(bounded, {10, 10.5, 1});
    check_near(leaky, {0.25, 5.25, 11}, 1e-6);
    check_near(steep, {0, 1000, 800}, 1e-6);
    check_near(powers, {-6, 0, 6});
    check_near(reduced, {-0.5, -9, 0.5});
    check_near(at_zero, {0, 0, 0});
}

TEST_CASE("an ignored row adds no NaN, and a bad label is still refused") {
    constexpr auto f =
        to::grad<0>([](value x, value labels) { return cross_entropy(x, labels, {.ignore_index = -1}); });
    const auto scores = filled<to::tensor<float, 2, 3>>({2, 3}, {1, -INFINITY, 1, NAN, INFINITY, 0});
    check_near(test::run(f, scores, vector_of<int>({2, -1})), {0.5, 0, -0.5, 0, 0, 0}, 1e-6);
    CHECK_REFUSED("cross_entropy", test::run(f, scores, vector_of<int>({3, -1})));
}

TEST_CASE("a dynamic extent that is 1 in a call is summed over") {
    constexpr auto f = to::vjp([](value x, value y) { return x * y; });
    const auto wide = test::counting<matrix<float>>({2, 3});
    const auto [of_column, of_row] =
        test::run(f, filled<matrix<float>>({2, 1}, {1, 10}), filled<matrix<float>>({1, 3}, {1, 2, 3}), wide);
    check_near(of_column, {8, 26});
    check_near(of_row, {30, 41, 52});
    check_near(std::get<1>(test::run(f, wide, wide, wide)), {0, 1, 4, 9, 16, 25});
    CHECK_REFUSED("vjp: a result has extent 3, but its cotangent has 2 on axis 1",
                  test::run(f, wide, wide, matrix<float>({2, 2})));
}

TEST_CASE("a norm's gradients are two stages, which on the host are one pass with the same bits on any threads") {
    using rows = to::tensor<float, dyn, 512>;
    constexpr auto f = to::vjp([](value x, value scale, value bias) { return layer_norm(x, scale, bias); });
    const int count = test::on_host ? 2100 : 530;
    const auto x = test::random<rows>({count, 512}, 1);
    const auto given = test::random<rows>({count, 512}, 2);
    const auto scale = noise<to::tensor<float, 512>>(3);
    const auto [of_x, of_scale, of_bias] = test::run(f, x, scale, scale, given);
    std::vector<double> scale_sums(512);
    std::vector<double> bias_sums(512);
    for (int r = 0; r < count; ++r) {
        const double mean = std::accumulate(&x(r, 0), &x(r, 0) + 512, 0.0) / 512;
        const double square = std::inner_product(&x(r, 0), &x(r, 0) + 512, &x(r, 0), 0.0) / 512;
        for (int c = 0; c < 512; ++c) {
            scale_sums[c] += given(r, c) * (x(r, c) - mean) / std::sqrt(square - mean * mean + 1e-5);
            bias_sums[c] += given(r, c);
        }
    }
    check_near(of_scale, scale_sums, 5e-5);
    check_near(of_bias, bias_sums, 5e-5);
#ifdef TENSOROPS_TEST_ON_GPU
    to::device_tensor<float, dyn, 512> many({4096, 512});
    auto row = to::to_device(scale);
    auto outputs = std::tuple{many.clone(), row.clone(), row.clone()};
    const std::string text = (std::ostringstream() << to::prepare(to::gpu{}, f, outputs, many, row, row, many)).str();
    CHECK(text.find("stage 1 (column reduction") != std::string::npos);
    CHECK((text.find("stage 2") == std::string::npos && text.find("threads;") == std::string::npos));
#else
    for (const int threads : {1, 3}) {
        const auto again = to::run(to::host{.threads = threads}, f, x, scale, scale, given);
        check_near(std::get<1>(again), test::elements(of_scale));
    }
    CHECK((std::ostringstream() << to::plan<rows, decltype(scale), decltype(scale), rows>(f))
              .str()
              .find("group of stages 0 to 2") != std::string::npos);
#endif
}

TEST_CASE("attention with shared heads and a mask matches finite differences") {
    constexpr auto f = [](value q, value k, value mask) {
        return attention(q, k, k * 2, where(iota(mask, 0) == 1, -inf, mask), {.causal = true});
    };
    using queries = to::tensor<double, 4, 3, 2>;
    check_slopes(f, noise<queries>(1), noise<queries>(2), noise<to::tensor<double, 2, 5, 2>>(3),
                 noise<to::tensor<double, 3, 5>>(4));
}

TEST_CASE("the ops on images match finite differences") {
    constexpr auto f = [](value x, value w) {
        const value small =
            conv(x, w, {.strides = {2, 1}, .dilations = {1, 2}, .group = 2, .auto_pad = to::auto_pad::same_lower});
        const value mean = average_pool(small, {2, 2}, {.strides = {2, 2}, .pads = {1, 0, 0, 0}, .ceil_mode = true});
        const value large =
            conv_transpose(mean, w, {.strides = {1, 3}, .pads = {1, 0, 0, 1}, .group = 2, .output_padding = {0, 1}});
        return resize(large, {2, 2, 3, 4}, {.mode = to::resize_mode::cubic});
    };
    check_slopes(f, noise<to::tensor<double, 2, 2, 3, 4>>(1), noise<to::tensor<double, 2, 2, 6, 5>>(2),
                 noise<to::tensor<double, 4, 1, 3, 2>>(3));
}

TEST_CASE("rules of one's own, stopped gradients, second derivatives and captured values") {
    constexpr auto f = [](value x) {
        constexpr auto cubed = [](value y) { return to::apply(cube_op{2}, y); };
        constexpr auto rounded =
            to::with_gradient([](value y) { return round(y); }, [](value /*y*/, value given) { return given; });
        const value twice = x * 2;
        return std::tuple{slope(cubed, x),
                          slope([](value y) { return slope(decltype(cubed){}, y); }, x),
                          slope([](value y) { return decltype(rounded){}(y) * 3 + round(y); }, x),
                          slope([](value y) { return y * stop_gradient(to::apply(opaque{}, y)); }, x),
                          slope([&](value y) { return y * x; }, x),
                          to::vjp<0>([](value y, value z) { return y * 2 * z; })(x, twice, 1)};
    };
    const auto [first, second, straight, stopped, captured, related] = test::run(f, vector_of<float>({1.5, -2}));
    check_near(first, {13.5, 24});
    check_near(second, {18, -24});
    check_near(straight, {3, 3});
    check_near(stopped, {1.5, -2});
    check_near(captured, {1.5, -2});
    check_near(related, {6, -8});
}

using line = to::tensor<float, 4>;
static_assert(rejects<line, line>(to::vjp([](value x) { return to::apply(opaque{}, x); }),
                                  "opaque: it has no gradient rule"));
static_assert(rejects<line, test::vector<int>, line>(to::vjp([](value x, value i) { return gather(x, i); }),
                                                     "to::vjp<0, 2>(f)"));
static_assert(rejects<line>(to::grad([](value x) { return x; }), "grad: the result must have one element, not 4"));
static_assert(rejects<line>(to::vjp([](value x) { return x; }), "cannot be called with 1 argument"));
// Only what is asked for is computed.
static_assert(test::stages<matrix<float>, matrix<float>, matrix<float>>(to::vjp<1>([](value a, value b) {
                  return matmul(a, b);
              })) == 1);
