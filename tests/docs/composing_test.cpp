// The code of docs/composing.md.
#include <support/tensors.hpp>

namespace {

constexpr auto add_and_normalize = [](to::value x, to::value residual, to::value scale) {
    auto sum = x + residual;
    return std::tuple{sum, rms_norm(sum, scale, {.epsilon = 1e-6})};
};

TEST_CASE("the ways to run a function agree") {
    to::tensor<float, to::dyn, 64> x({8, 64});
    to::tensor<float, to::dyn, 64> residual({8, 64});
    to::tensor<float, 64> scale;

    auto [sum, y] = to::run(to::host{}, add_and_normalize, x, residual, scale);
    to::run_into(to::host{.threads = 1}, add_and_normalize, std::tie(residual, y), x, residual, scale);
    auto call = to::prepare(to::host{}, add_and_normalize, std::tie(sum, y), x, residual, scale);
    call();
    call(std::tie(residual, y), x, residual, scale);

    x(0, 0) = 8;
    scale(0) = 3;
    call();
    CHECK(sum(0, 0) == 8);
    CHECK(y(0, 0) == doctest::Approx(24));
    CHECK(call.stage_count() == 1);
}

constexpr auto other_axes = [](value x) { return reduce_sum(softmax(x, 1), {0}); };
constexpr auto moved = [](value x) { return transpose(softmax(x, 1), {1, 0}); };
constexpr auto after_kernel = [](value x) { return softmax(matmul(x, x), -1); };
constexpr auto computed_input = [](value x) { return matmul(exp(x), x); };
constexpr auto two_positions = [](value x) { return exp(x) + transpose(exp(x), {1, 0}); };
template <class... F>
constexpr bool each_has_two_stages(F... f) {
    return ((to::plan<to::tensor<float, 8, 8>>(f).stage_count() == 2) && ...);
}
static_assert(each_has_two_stages(other_axes, moved, after_kernel, computed_input, two_positions));

} // namespace
