// The numerical rules that hold for every op: broadcasting, promotion, rounding, wrapping, NaN and indices.
#include <op/checks.hpp>
#include <reference/reference.hpp>

using test::inf;
using to::dtype;

namespace {

template <class... Arguments>
constexpr dtype type_of_sum() {
    using traced = to::detail::trace_of<decltype([](const value& a, const value& b) { return a + b; }), Arguments...>;
    return traced::graph.nodes[traced::graph.results[0]].type;
}

} // namespace

TEST_CASE("a dynamic extent of 1 broadcasts, even to 0 and across a reduction") {
    constexpr auto f = [](const auto& a, const auto& b) { return (a - reduce_max(a, {1})) * b + reduce_sum(b, {1}); };
    for (int ones = 0; ones < 16; ++ones) {
        for (const int rows : {0, 3}) {
            const auto extent = [&](int bit, int otherwise) { return (ones >> bit & 1) != 0 ? 1 : otherwise; };
            const auto a = test::random<matrix<float>>({extent(0, rows), extent(1, 5)}, 1);
            const auto b = test::random<matrix<float>>({extent(2, rows), extent(3, 5)}, 2);
            CHECK(reference::difference(test::run(f, a, b), f(reference::from(a), reference::from(b))) == "");
        }
    }
}

TEST_CASE("every pair of types promotes as in PyTorch, as tensors, as rank-0 tensors and as numbers") {
    static_assert(type_of_sum<matrix<to::half>, double>() == dtype::f16);
    static_assert(type_of_sum<matrix<std::int8_t>, int64_t>() == dtype::i8);
    static_assert(type_of_sum<matrix<int64_t>, double>() == dtype::f32);
    static_assert(type_of_sum<matrix<to::half>, matrix<to::bfloat16>>() == dtype::f32);
    static_assert(type_of_sum<matrix<std::uint8_t>, matrix<std::int8_t>>() == dtype::i16);
    static_assert(type_of_sum<matrix<float>, to::tensor<double>>() == dtype::f32);

    std::vector<std::pair<to::shape, reference::array>> all{{value(1).shape(), 1}, {value(1.0).shape(), 1.0}};
    const auto zero = [](const reference::index&) { return reference::number{}; };
    for (int number = 0; number <= static_cast<int>(dtype::f64); ++number) {
        const auto type = static_cast<dtype>(number);
        all.emplace_back(to::shape(type), reference::array(type, {}, zero));
        all.emplace_back(to::shape(type, {2}), reference::array(type, {2}, zero));
    }
    int wrong = 0;
    for (const auto& [a, exact_a] : all)
        for (const auto& [b, exact_b] : all)
            wrong += to::op::add{}.compute_shape({a, b}).dtype() != reference::promoted({&exact_a, &exact_b});
    CHECK(wrong == 0);
}

TEST_CASE("16-bit floats stay in f32 within and between stages, and are rounded at outputs and converts") {
    constexpr auto f = [](value x) {
        const value odd = reduce_sum(x, {1}) + x; // 2051 and more, which half cannot hold
        return std::tuple{transpose(odd) - 2048, odd, convert<to::half>(odd) - 2048};
    };
    static_assert(test::stages<matrix<to::half>>(f) > 1);
    const auto [between, output, converted] =
        test::run(f, filled<matrix<to::half>>({1, 3}, {to::half(2048.0F), to::half(1.0F), to::half(1.0F)}));
    static_assert(test::holds<decltype(between), to::half>);
    check_near(between, {2050, 3, 3});
    check_near(output, {4096, 2052, 2052});
    check_near(converted, {2048, 4, 4});
}

TEST_CASE("floats become integers by truncating and saturating, and NaN becomes 0") {
    const auto [i8, u8, i32, u32, i64, u64] = test::run(
        [](value x) {
            return std::tuple{convert<std::int8_t>(x),   convert<std::uint8_t>(x), convert<std::int32_t>(x),
                              convert<std::uint32_t>(x), convert<int64_t>(x),      convert<std::uint64_t>(x)};
        },
        vector_of<float>({-1.9F, 200.9F, 0x1p31F, 1e30F, -INFINITY, NAN}));
    check_near(i8, {-1, 127, 127, 127, -128, 0});
    check_near(u8, {0, 200, 255, 255, 0, 0});
    check_near(i32, {-1, 200, INT32_MAX, INT32_MAX, INT32_MIN, 0});
    check_near(u32, {0, 200, 0x1p31, UINT32_MAX, 0, 0});
    check_near(i64, {-1, 200, 0x1p31, 0x1p63, -0x1p63, 0});
    check_near(u64, {0, 200, 0x1p31, 0x1p64, 0, 0});
    CHECK(i64(3) == INT64_MAX);
    CHECK(u64(3) == UINT64_MAX);
}

TEST_CASE("integers wrap, divide towards zero, give 0 for a divisor of 0, and bool counts as int64") {
    const auto [sums, quotients, bytes, count] = test::run(
        [](value a, value b) {
            return std::tuple{a + b, a / b, convert<std::int8_t>(a) * 64 / 2, reduce_sum(a < 0, {0})};
        },
        vector_of({INT32_MAX, INT32_MIN, -7, 6}), vector_of({1, -1, 2, 0}));
    check_near(sums, {INT32_MIN, INT32_MAX, -5, 6});
    check_near(quotients, {INT32_MAX, INT32_MIN, -3, 0});
    check_near(bytes, {-32, 0, 32, -64});
    static_assert(test::holds<decltype(count), int64_t>);
    CHECK(count(0) == 2);
}

TEST_CASE("NaN wins in every lane of max, min and argmax, and empty reductions give their identities") {
    constexpr auto f = [](value x) {
        return std::tuple{reduce_max(x, {1}), reduce_max(max(0, x) + min(0, x), {1}), reduce_mean(x, {1}),
                          reduce_sum(x, {1})};
    };
    auto x = test::random<matrix<float>>({70, 70});
    for (int i = 0; i < 70; ++i) x(i, i) = NAN;
    const auto [most, through, mean, total] = test::run(f, x);
    check_near(most, std::vector<double>(70, test::nan));
    check_near(through, std::vector<double>(70, test::nan));
    x(0, 69) = NAN;
    for (int k = 0; k < 70; ++k) x(69, k) = k < 9 ? 0.0F : 1.0F;
    check_near(test::run([](value v) { return argmax(v, 1); }, x),
               test::tabulate(70, [](int64_t i) { return i == 69 ? 9 : i; }));

    const auto [no_most, no_through, no_mean, no_total] = test::run(f, matrix<float>({1, 0}));
    check_near(no_most, {-inf});
    check_near(no_mean, {test::nan});
    check_near(no_total, {0});
}

TEST_CASE("a recomputed value has the same bits each time") {
    // Contracting the second product with the subtraction would leave its rounding error, which here is vast.
    const auto x = test::random<matrix<float>>({5, 77}, 1, 1e15, 2e15);
    const auto y = test::run([](value v) { return reduce_max(v * 1.1e15F - reduce_max(v * 1.1e15F, {1}), {1}); }, x);
    check_near(y, {0, 0, 0, 0, 0});
}

TEST_CASE("indices are checked at full width, before any stage writes an output") {
    constexpr auto f = [](value x, value indices) {
        const value shifted = x - reduce_max(x, {0});
        return std::tuple{shifted, gather(shifted, indices)};
    };
    static_assert(test::stages<test::vector<float>, test::vector<int64_t>>(f) == 2);
    auto first = vector_of({7.0F, 7.0F});
    test::vector<float> second({20});
    test::vector<int64_t> indices({20});
    for (const int64_t bad : {int64_t{1} << 32, int64_t{2}, int64_t{-3}, INT64_MAX, INT64_MIN}) {
        for (const int position : {3, 19}) {
            indices(position) = bad;
            CHECK_REFUSED("gather: index",
                          test::run_into(f, std::tie(first, second), vector_of({1.0F, 2.0F}), indices));
            indices(position) = 0;
        }
    }
    if (test::on_host) check_near(first, {7, 7});
}
