// What fuses, what is computed once, and how values pass between stages.
#include <op/checks.hpp>
#include <reference/reference.hpp>

#include <sstream>

namespace {

constexpr auto plain_softmax = [](value x) {
    const value e = exp(x - reduce_max(x, {-1}));
    return e / reduce_sum(e, {-1});
};

constexpr auto residual_norm = [](value x, value residual, value scale, value bias) {
    const value sum = x + residual;
    const value centred = sum - reduce_mean(sum, {-1});
    return std::tuple{centred * rsqrt(reduce_mean(centred * centred, {-1}) + 1e-5) * scale + bias, sum};
};

using row = test::vector<float>;
static_assert(test::stages<matrix<float>>(plain_softmax) == 1);
static_assert(test::stages<to::strided_view<to::half, 2, dyn, 64>>(plain_softmax) == 1);
static_assert(test::stages<matrix<float>, matrix<float>, row, row>(residual_norm) == 1);
static_assert(!to::plan<matrix<float>, matrix<float>, row, row>(residual_norm).uses_workspace());
// Movement reaches the loads through pointwise work, but not through a reduction.
static_assert(test::stages<matrix<float>>([](value x) { return reshape(transpose(exp(x)), {-1}) + 1; }) == 1);
static_assert(test::stages<matrix<float>>([](value x) { return transpose(softmax(x)); }) == 2);

int64_t lanes_counted = 0;

struct counted_exp {
    static constexpr auto kind = to::kind::pointwise;
    static constexpr std::string_view name() { return "counted_exp"; }
    constexpr auto compute_shape(to::shapes in) const { return to::check_shapes{in, *this}.has(1).broadcast(); }
    template <class V>
    V compute(V x) const {
        lanes_counted += sizeof x / sizeof(float);
        return to::exp(x);
    }
};

/// Each round is a stage, and only needs the one before.
template <class V>
constexpr V rounds(V x) {
    for (int i = 0; i < 6; ++i) x = transpose(x - reduce_max(x, {-1}), {1, 0}) * 0.5;
    return x;
}

} // namespace

TEST_CASE("softmax evaluates exp once for each element, along rows of any length and along columns") {
    constexpr auto along = []<int Axis>(std::integral_constant<int, Axis>, const matrix<float>& x) {
        constexpr auto f = [](value v) {
            // Written twice, so that merging equal nodes is counted too.
            const auto e = [&] { return to::apply(counted_exp{}, v - reduce_max(v, {Axis})); };
            return e() / reduce_sum(e(), {Axis});
        };
        lanes_counted = 0;
        const auto y = to::run(to::host{.threads = 1}, f, x);
        CHECK(lanes_counted == x.size());
        CHECK(reference::difference(y, softmax(reference::from(x), Axis)) == "");
    };
    for (const int length : {64, 16384})
        along(std::integral_constant<int, 1>{}, test::random<matrix<float>>({3, length}));
    along(std::integral_constant<int, 0>{}, test::random<matrix<float>>({200, 64}));
}

TEST_CASE("a chain of stages takes turns with two buffers of the workspace") {
    const auto x = test::random<matrix<float>>({16, 48});
    matrix<float> y({16, 48});
    const auto call = to::prepare(to::host{.threads = 1}, [](value v) { return rounds(v); }, y, x);
    call();
    CHECK(reference::difference(y, rounds(reference::from(x))) == "");
    CHECK(call.stage_count() == 7);
    CHECK(call.workspace_bytes() == 2 * x.size() * 4);

    std::ostringstream text;
    text << call;
    CHECK(text.str().find("allocate[slot=1] -> f32[48, 16]") != std::string::npos);
    CHECK(text.str().find("row reduction") != std::string::npos);
}
