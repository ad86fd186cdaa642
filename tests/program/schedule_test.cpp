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

TEST_CASE("merging heads after a product copies nothing") {
    constexpr auto merge = [](value scores, value v) {
        const value heads = transpose(matmul(scores, v), {1, 0, 2});
        return reshape(heads, {heads.extent(0), -1});
    };
    constexpr auto project = [](value scores, value v, value w) { return matmul(decltype(merge){}(scores, v), w); };
    static_assert(test::stages<cube<float>, cube<float>>(merge) == 1);
    static_assert(test::stages<cube<float>, cube<float>, matrix<float>>(project) == 2);

    const auto scores = test::random<cube<float>>({3, 5, 7}, 1);
    const auto v = test::random<cube<float>>({3, 7, 4}, 2);
    const auto w = test::random<matrix<float>>({12, 2}, 3);
    const auto merged = reshape(transpose(matmul(reference::from(scores), reference::from(v)), {1, 0, 2}), {5, 12});
    CHECK(reference::difference(test::run(merge, scores, v), merged) == "");
    CHECK(reference::difference(test::run(project, scores, v, w), matmul(merged, reference::from(w))) == "");
}

TEST_CASE("a reduction's result is an output of another type, from the stage that uses it") {
    constexpr auto f = [](value x) {
        const value s = reduce_sum(x, {-1});
        return std::tuple{x / s, to::convert<float>(s)};
    };
    static_assert(test::stages<matrix<to::bfloat16>>(f) == 1);
    const auto [shares, sums] = test::run(f, filled<matrix<to::bfloat16>>({2, 2}, {1.0F, 3.0F, 4.0F, 4.0F}));
    check_near(shares, {0.25, 0.75, 0.5, 0.5});
    check_near(sums, {4, 8});
}

TEST_CASE("a stage overwrites the slot that it reads, where each element stays in its place") {
    constexpr auto f = [](const auto& x) { return reduce_sum(softmax(cumsum(x, 0), 1), {0}); };
    const auto x = test::random<to::tensor<float, 16, 48>>({16, 48});
    to::tensor<float, 1, 48> y;
    const auto call = to::prepare(to::host{.threads = 1}, f, y, x);
    call();
    CHECK(reference::difference(y, f(reference::from(x))) == "");
    CHECK(call.stage_count() == 3);
    CHECK(call.workspace_bytes() == (x.size() + 16) * 4); // and the sums of the rows
}

TEST_CASE("an assumption that fails splits only its own stage, and the plan names it") {
    constexpr auto f = [](const auto& a, const auto& w, const auto& c, const auto& d) {
        return cumsum(cumsum(matmul(a, w) + c, 0) + d, 1);
    };
    using m = matrix<float>;
    std::ostringstream text;
    text << to::plan<m, m, m, m>(f);
    CHECK(text.str().find("stage 0:\n  assumes %0.extent(0) is not stretched and ") != std::string::npos);

    const auto w = test::random<m>({4, 5}, 2);
    const auto c = test::random<m>({6, 5}, 3);
    for (const int rows : {6, 1}) {
        const auto a = test::random<m>({rows, 4}, 1);
        using reference::from;
        CHECK(reference::difference(test::run(f, a, w, c, c), f(from(a), from(w), from(c), from(c))) == "");
        m y({6, 5});
        CHECK(to::prepare(to::host{}, f, y, a, w, c, c).stage_count() == (rows == 1 ? 4 : 3));
    }
}
