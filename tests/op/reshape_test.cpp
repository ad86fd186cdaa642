// reshape by ONNX's rules, contiguous, transpose and broadcast.
#include <op/checks.hpp>

namespace {

constexpr auto reshaped = [](value x, value dims) { return reshape(x, dims); };
constexpr auto with_zeros = [](value x, value dims) { return reshape(x, dims, {.allow_zero = true}); };

constexpr auto rearranged = [](value x) {
    return std::tuple{reshape(x, {-1}), reshape(transpose(x, {1, 0}), {-1}) + 1, contiguous(x),
                      reshape(reshape(x, {-1, 2}) * 2, {x.extent(0), 1, -1}),
                      broadcast(x, {2, x.extent(0), x.extent(1)})};
};

using outline_3 = to::outline<float, dyn, dyn, dyn>;

} // namespace

TEST_CASE("a dim of 0 copies the input's extent, unless allow_zero makes it an extent") {
    CHECK(test::shapes(reshaped, outline_3({2, 3, 4}), test::dims(0, -1)) == "f32[2, 12]");
    CHECK(test::shapes(with_zeros, outline_3({2, 0, 3}), test::dims(0, 5)) == "f32[0, 5]");
    CHECK_REFUSED("reshape: the dims hold 10 elements, but the input has 0",
                  test::shapes(reshaped, outline_3({2, 0, 3}), test::dims(0, 5)));
}

TEST_CASE("-1 works under allow_zero, but not beside a 0") {
    CHECK(test::shapes(with_zeros, outline_3({2, 3, 4}), test::dims(-1, 6)) == "f32[4, 6]");
    CHECK_REFUSED("reshape: a -1 cannot be worked out",
                  test::shapes(with_zeros, outline_3({0, 6, 1}), test::dims(0, -1)));
}

TEST_CASE("bad dims are refused, with the input's shape") {
    const to::outline<float, dyn> six({6});
    CHECK_REFUSED("reshape: dim 0 is -2", test::shapes(reshaped, six, test::dims(-2, 3)));
    CHECK_REFUSED("reshape: only one dim may be -1", test::shapes(reshaped, six, test::dims(-1, -1)));
    CHECK_REFUSED("does not divide 6; the inputs are f32[6], i64[2]", test::shapes(reshaped, six, test::dims(4, -1)));
    CHECK_REFUSED("reshape: dim 1 is 0", test::shapes(reshaped, six, test::dims(6, 0)));
}

using six = to::tensor<float, 6>;
static_assert(test::rejects<six>([](value x) { return reshape(x, {-2, 3}); }, "reshape: dim 0 is -2"));
static_assert(test::rejects<six>([](value x) { return reshape(x, {-1, -1}); }, "only one dim may be -1"));
static_assert(test::rejects<six>([](value x) { return reshape(x, {4, -1}); }, "4, which does not divide 6"));
static_assert(test::rejects<six>([](value x) { return reshape(x, {6, 0}); }, "reshape: dim 1 is 0"));
static_assert(test::rejects<six>([](value x) { return transpose(x, {1}); }, "transpose: axis 1 does not exist"));
static_assert(test::rejects<six>([](value x) { return broadcast(x, {2, 3}); }, "cannot broadcast extent 6"));

TEST_CASE("sizes are multiplied at full width") {
    const float one = 1;
    const to::strided_view<const float, dyn, dyn, dyn> wide(&one, {65536, 65536, 2}, {0, 0, 0});
    CHECK(test::shapes(reshaped, wide, test::dims(65536, 65536, -1)) == "f32[65536, 65536, 2]");
    CHECK_REFUSED("reshape:", test::shapes(reshaped, wide, test::dims(1LL << 32, 1LL << 32, 1LL << 33)));
}

TEST_CASE("a strided view is read in logical order") {
    const auto stored = test::counting<test::vector<float>>({6});
    const auto [flat, back, dense, doubled, twice] =
        test::run(rearranged, test::strided_matrix<const float>(stored.data(), {3, 2}, {1, 3}));
    check_near(flat, {0, 3, 1, 4, 2, 5});
    check_near(back, {1, 2, 3, 4, 5, 6});
    check_near(dense, {0, 3, 1, 4, 2, 5});
    check_near(doubled, {0, 6, 2, 8, 4, 10});
    check_near(twice, {0, 3, 1, 4, 2, 5, 0, 3, 1, 4, 2, 5});

    check_near(std::get<0>(test::run(rearranged, test::strided_matrix<const float>(&stored(5), {2, 3}, {0, -2}))),
               {5, 3, 1, 5, 3, 1});
    CHECK(std::get<4>(test::run(rearranged, test::strided_matrix<const float>(nullptr, {4, 0}, {1, 1}))).size() == 0);
}

TEST_CASE("dims given at run time regroup the elements") {
    const auto stored = test::counting<test::vector<float>>({37 * 24});
    const test::strided_matrix<const float> x(stored.data(), {24, 37}, {1, 24});
    const auto wanted = test::tabulate(x.size(), [&](std::int64_t i) { return x(i / 37, i % 37); });
    for (const int first : {0, 1, 8, 37, 222}) {
        const auto y = test::run(reshaped, x, test::dims(first, -1, 1));
        CHECK(y.extent(0) == (first == 0 ? 24 : first));
        check_near(y, wanted);
    }
}

constexpr auto fused = [](value x) { return exp(reshape(transpose(x) * 2, {-1, 4})); };
static_assert(test::stages<test::strided_matrix<float>>(fused) == 1);
static_assert(!to::plan<test::strided_matrix<float>>(fused).uses_workspace());

namespace {

template <int Rounds>
constexpr value shuffled(value x) {
    for (int i = 0; i < Rounds; ++i) x = reshape(transpose(reshape(x, {2, -1})), {-1});
    return x;
}

std::vector<double> shuffled_indices(int64_t n, int rounds) {
    return test::tabulate(n, [&](int64_t i) {
        for (int round = 0; round < rounds; ++round) i = i % 2 * (n / 2) + i / 2;
        return i;
    });
}

} // namespace

TEST_CASE("a deep chain of reshapes is exact where the terms of its index map pass 2^63") {
    constexpr auto f = [](value x, value fixed) { return std::tuple{shuffled<7>(x), shuffled<10>(fixed)}; };
    for (const int64_t n : {1024, 3000}) {
        const auto [seven, ten] =
            test::run(f, test::counting<test::vector<int>>({n}), test::counting<to::tensor<int, 1024>>({1024}));
        check_near(seven, shuffled_indices(n, 7));
        check_near(ten, shuffled_indices(1024, 10));
    }
}

static_assert(test::stages<test::vector<int>>([](value x) { return shuffled<16>(x); }) == 1);

TEST_CASE("a value of more elements than can be counted is not regrouped") {
    const to::outline<float, dyn, 1> column({int64_t{1} << 40, 1});
    const to::outline<float, dyn> row({int64_t{1} << 40});
    CHECK_REFUSED("reshape: the extents overflow",
                  test::shapes([](value a, value b) { return reshape(a + b, {7, -1}); }, column, row));
    CHECK_REFUSED("flatten: the extents overflow",
                  test::shapes([](value a, value b) { return flatten(a + b, 0); }, column, row));
    CHECK_REFUSED("concat: the extents overflow", test::shapes([](value a) { return to::concat({a, a, a, a}, 0); },
                                                               to::outline<std::int8_t, dyn>({int64_t{1} << 61})));
}
