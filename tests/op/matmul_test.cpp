// matmul against the reference, on every executor. tests/host/matmul_test.cpp has sizes past the host's blocks.
#include <op/checks.hpp>
#include <op/matmul_cases.hpp>

namespace {

using property::arrangement;
using property::dice;
using reference::difference;
using reference::from;
using test::operand;

constexpr auto product = [](value a, value b) { return matmul(a, b); };
constexpr auto layer = [](value a, value b, value bias) { return relu(matmul(a, b) + bias); };

using to::tensor;

static_assert(test::rejects<tensor<float, 2, 3>, tensor<float, 4, 2>>(product,
                                                                      "matmul: the inner extents 3 and 4 differ"));
static_assert(test::rejects<tensor<float>, tensor<float, 1>>(product,
                                                             "matmul: the inputs must have at least one axis"));
static_assert(test::rejects<tensor<float, 2, 1, 1>, tensor<float, 3, 1, 1>>(product,
                                                                            "matmul: cannot broadcast extent 2"));

constexpr auto linear = [](to::value x, to::value weight, to::value bias) {
    return gelu(matmul(x, transpose(weight, {1, 0})) + bias);
};

// What follows a product, and the transposes and reshapes before it, cost no stage.
static_assert(test::stages<tensor<float, dyn, 8>, tensor<float, 4, 8>, tensor<float, 4>>(linear) == 1);
static_assert(test::stages<tensor<float, dyn, 64>, tensor<float, dyn, 64>>([](value q, value k) {
                  const value scores = matmul(transpose(reshape(q, {0, 4, 16}), {1, 0, 2}),
                                              transpose(reshape(k, {0, 4, 16}), {1, 2, 0}));
                  return convert<to::half>(gelu(scores * 0.25F));
              }) == 1);

/// Mostly small, and sometimes past a GPU's tile.
int64_t any_extent(dice& roll) {
    return roll.one_in(6) ? roll.between(30, 70) : roll.among({1, 1, 2, 3, 6, 7, 8, 13, 17});
}

/// Sometimes past a block of a sum, but never so deep that the reference is slow on this many results.
int64_t any_depth(dice& roll, int64_t results) {
    return std::min<int64_t>(roll.among({0, 1, 2, 7, 16, 33, 33, 70, 290}), 2 + 8000 / results);
}

struct sizes {
    int64_t batch, rows, depth, columns;
};

/// The first trials are sure to pass a GPU's tile, and then a block of a sum.
sizes sizes_for(int trial, dice& roll) {
    if (trial == 0) return {2, 67, 3, 66};
    if (trial == 1) return {2, 9, 275, 8};
    sizes s{roll.among({1, 1, 2, 3}), any_extent(roll), 0, any_extent(roll)};
    s.depth = any_depth(roll, s.batch * s.rows * s.columns);
    return s;
}

constexpr int trials = test::on_host ? 90 : 24;

TEST_CASE("matmul follows NumPy's rules for vectors and batches, and gives i32 for bytes") {
    constexpr auto all = [](value a, value v, value b, value i8, value u8, value i16) {
        return std::tuple{matmul(a, b),   matmul(a, v),    matmul(v, b),  matmul(v, v),
                          matmul(u8, i8), matmul(i8, i16), matmul(i16, a)};
    };
    CHECK(test::shapes(all, to::outline<to::half, 5, 1, 3, 3>{}, to::outline<float, 3>{},
                       to::outline<to::half, 2, 3, 4>{}, to::outline<std::int8_t, 3, 3>{},
                       to::outline<std::uint8_t, 3>{}, to::outline<std::int16_t, 3>{}) ==
          "f16[5, 2, 3, 4] f32[5, 1, 3] f32[2, 4] f32[] i32[3] i16[3] f16[5, 1, 3]");
}

TEST_CASE("a layer is right for odd sizes, no depth, broadcast batches and any layout") {
    dice roll(1);
    for (int trial = 0; trial < trials; ++trial) {
        const auto [batch, rows, depth, columns] = sizes_for(trial, roll);
        const int shared = roll.below(3);
        const operand<float, 3> a(roll, {shared == 1 ? 1 : batch, rows, depth}, arrangement::any);
        const operand<float, 3> b(roll, {shared == 2 ? 1 : batch, depth, columns}, arrangement::any);
        const operand<float, 1> bias(roll, {columns}, arrangement::any);
        const operand<float, 3> out(roll, {batch, rows, columns}, arrangement::distinct);
        test::run_into(layer, out.view(), a.view(), b.view(), bias.view());
        INFO("trial ", trial);
        CHECK(difference(out.contents(), relu(matmul(a.contents(), b.contents()) + bias.contents())) == "");
    }

    const auto run = [&](const reference::index& a, const reference::index& b, const reference::index& out) {
        test::run_into(layer, operand<float, 3>(roll, out, arrangement::dense).view(),
                       operand<float, 3>(roll, a, arrangement::dense).view(),
                       operand<float, 3>(roll, b, arrangement::dense).view(),
                       operand<float, 1>(roll, {b[2]}, arrangement::dense).view());
    };
    CHECK_REFUSED("matmul: the inner extents 3 and 1 differ", run({1, 2, 3}, {1, 1, 2}, {1, 2, 2}));
    CHECK_REFUSED("matmul: cannot broadcast extent 2 with extent 3", run({2, 2, 2}, {3, 2, 2}, {3, 2, 2}));
    CHECK_NOTHROW(run({0, 2, 3}, {1, 3, 2}, {0, 2, 2}));
    CHECK_NOTHROW(run({1, 2, 3}, {1, 3, 0}, {1, 2, 0}));
}

TEST_CASE("vectors multiply on either side") {
    constexpr auto all = [](value a, value u, value v) { return std::tuple{matmul(a, v), matmul(u, a), matmul(v, v)}; };
    dice roll(2);
    for (int trial = 0; trial < trials / 2; ++trial) {
        const operand<float, 3> a(roll, {roll.between(1, 3), any_extent(roll), any_depth(roll, 20)}, arrangement::any);
        const operand<float, 1> u(roll, {a.extents[1]}, arrangement::any);
        const operand<float, 1> v(roll, {a.extents[2]}, arrangement::any);
        const auto [right, left, dot] = test::run(all, a.view(), u.view(), v.view());
        INFO("trial ", trial);
        CHECK(difference(right, matmul(a.contents(), v.contents())) == "");
        CHECK(difference(left, matmul(u.contents(), a.contents())) == "");
        CHECK(difference(dot, matmul(v.contents(), v.contents())) == "");
    }
}

/// A batch of `A` times one matrix of `B`.
template <class A, class B>
void check_types(std::uint64_t seed) {
    dice roll(seed);
    for (int trial = 0; trial < trials / 3; ++trial) {
        const auto [batch, rows, depth, columns] = sizes_for(trial, roll);
        const operand<A, 3> a(roll, {batch, rows, depth}, arrangement::any);
        const operand<B, 2> b(roll, {depth, columns}, arrangement::any);
        INFO("trial ", trial);
        CHECK(difference(test::run(product, a.view(), b.view()), matmul(a.contents(), b.contents())) == "");
    }
}

template <class T, int Rank, class... Extents>
auto repeated(const T& element, Extents... extents) {
    return to::detail::dynamic_view<T, Rank>(const_cast<T*>(&element), {extents...}, {});
}

TEST_CASE("doubles multiply") { check_types<double, double>(3); }

TEST_CASE("16-bit floats are summed in f32") {
    check_types<to::half, to::bfloat16>(4);
    const auto sums = test::run(product, repeated<to::half, 3>(to::half(1), 1, 8, 2051),
                                repeated<to::bfloat16, 2>(to::bfloat16(1), 2051, 8));
    check_near(sums, std::vector<double>(64, 2051));
}

TEST_CASE("bytes are summed in i32") {
    check_types<std::uint8_t, std::int8_t>(5);
    const auto sums =
        test::run(product, repeated<std::uint8_t, 3>(255, 1, 8, 300), repeated<std::int8_t, 2>(-128, 300, 8));
    check_near(sums, std::vector<double>(64, 255 * -128 * 300));
}

TEST_CASE("bytes from -64 to 64 are summed exactly, and so is a block with one that is larger") {
    const auto a = test::random<cube<std::uint8_t>>({1, 9, 1031}, 1, 200, 256);
    auto b = test::random<matrix<std::int8_t>>({1031, 37}, 2, -65, 65);
    for (const int large : {64, 65, -128}) {
        b(700, 35) = b(701, 35) = static_cast<std::int8_t>(large);
        const to::detail::dynamic_view<const std::uint8_t, 3> left = a;
        const to::detail::dynamic_view<const std::int8_t, 2> right = b;
        CHECK(reference::difference(test::run(product, left, right), matmul(reference::from(a), reference::from(b))) ==
              "");
    }
}

TEST_CASE("other integers keep their type, and wrap") {
    check_types<std::int16_t, std::int16_t>(6);
    const auto sums = test::run(product, repeated<std::int16_t, 3>(200, 1, 1, 1), repeated<std::int16_t, 2>(200, 1, 1));
    check_near(sums, {40000 - 65536});
}

TEST_CASE("a long sum stays accurate, and NaN stays in its row") {
    for (const int64_t side : {1, 8}) {
        const int64_t depth = side == 1 ? 1 << 16 : 1 << 12;
        const float tenth = 0.1F;
        matrix<float> out({side, side});
        test::run_into(layer, to::strided_view<float, dyn, dyn, dyn>(out.data(), {1, side, side}, {0, side, 1}),
                       repeated<float, 3>(tenth, 1, side, depth), repeated<float, 3>(1, 1, depth, side),
                       repeated<float, 1>(0, side));
        check_near(out, test::tabulate(side * side, [&](int64_t) { return tenth * static_cast<double>(depth); }), 1e-5);
    }

    auto a = test::random<cube<float>>({1, 9, 21});
    auto b = test::random<cube<float>>({1, 21, 11}, 2);
    a(0, 4, 20) = NAN;
    b(0, 20, 10) = INFINITY;
    cube<float> out({1, 9, 11});
    using strided = to::strided_view<float, dyn, dyn, dyn>;
    test::run_into(layer, strided(out), strided(a), strided(b), repeated<float, 1>(0, 11));
    CHECK(std::isnan(out(0, 4, 0)));
    CHECK(difference(out, relu(matmul(from(a), from(b)))) == "");
}

struct doubled {
    static constexpr auto kind = to::kind::pointwise;
    static constexpr bool cheap = true;
    static constexpr std::string_view name() { return "doubled"; }
    constexpr auto compute_shape(to::shapes in) const { return to::check_shapes{in, *this}.has(1).broadcast(); }
    template <class V>
    constexpr V compute(V x) const {
        return x + x;
    }
};

TEST_CASE("small static products fuse a user's op, a scale for each row, and a residual in place") {
    constexpr auto update = [](value x, value a, value b, value scale) {
        const value y = to::apply(doubled{}, matmul(a, b)) * scale;
        return std::tuple{x + y, convert<to::half>(y)};
    };
    auto x = test::random<tensor<float, dyn, 7, 19>>({3, 7, 19});
    const auto a = test::random<tensor<float, dyn, 7, 5>>({3, 7, 5}, 2);
    const auto b = test::random<tensor<to::half, 5, 19>>({5, 19}, 3);
    const auto scale = test::random<tensor<float, 7, 1>>({7, 1}, 4);
    tensor<to::half, dyn, 7, 19> narrow({3, 7, 19});
    const auto y = matmul(from(a), from(b)) * 2 * from(scale);
    const auto sum = from(x) + y;
    test::run_into(update, std::tie(x, narrow), x, a, b, scale);
    CHECK(difference(x, sum) == "");
    CHECK(difference(narrow, convert(y, to::dtype::f16)) == "");
}

} // namespace
