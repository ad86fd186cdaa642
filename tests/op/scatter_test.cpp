// The scatters: their reductions, duplicates, layouts and use in place.
#include <op/checks.hpp>

namespace {

using strided_cube = to::strided_view<float, dyn, dyn, dyn>;

constexpr auto each_reduction = [](value x, value indices, value updates) {
    auto with = [&](to::scatter reduction) { return scatter_elements(x, indices, updates, -1, {reduction}); };
    using enum to::scatter;
    return std::tuple{with(none), with(add), with(mul), with(max), with(min)};
};
constexpr auto appended = [](value cache, value positions, value rows) {
    return scatter_elements(cache, broadcast_like(unsqueeze(positions, 1), rows), rows, 1);
};
constexpr auto by_elements = [](value x, value indices, value updates) {
    return scatter_elements(x, indices, updates, 0, {.reduction = to::scatter::add});
};
constexpr auto by_slices = [](value x, value indices, value updates) {
    return scatter_nd(x, indices, updates, {.reduction = to::scatter::add});
};
constexpr auto between_others = [](value x, value indices, value updates) {
    return scatter_nd(x * 2, indices, -updates) + 1;
};

} // namespace

TEST_CASE("duplicate indices are reduced in order") {
    const auto [last, sum, product, max, min] =
        test::run(each_reduction, filled<matrix<float>>({2, 3}, {1, 2, 3, 4, 5, 6}),
                  filled<matrix<int>>({1, 3}, {1, -2, 0}), filled<matrix<float>>({1, 3}, {7, -3, NAN}));
    check_near(last, {test::nan, -3, 3, 4, 5, 6});
    check_near(sum, {test::nan, 6, 3, 4, 5, 6});
    check_near(product, {test::nan, -42, 3, 4, 5, 6});
    check_near(max, {test::nan, 7, 3, 4, 5, 6});
    check_near(min, {test::nan, -3, 3, 4, 5, 6});
}

TEST_CASE("a cache is updated in place, and a bad position changes nothing") {
    auto cache = test::counting<cube<float>>({2, 3, 2});
    test::run_into(appended, cache, cache, vector_of<int>({1}), filled<cube<float>>({2, 1, 2}, {-1, -2, -3, -4}));
    const std::vector<double> wanted{0, 1, -1, -2, 4, 5, 6, 7, -3, -4, 10, 11};
    check_near(cache, wanted);
    CHECK_REFUSED("scatter_elements: index 3 at position 0 is outside -3 to 2",
                  test::run_into(appended, cache, cache, vector_of<int>({3}), cube<float>({2, 1, 2})));
    test::run_into(appended, cache, cache, vector_of<int>({}), cube<float>({2, 0, 2}));
    check_near(cache, wanted);
}

TEST_CASE("scatter_elements matches a plain loop") {
    const auto indices = test::random<cube<int64_t>>({40, 30, 37}, 1, -5, 5);
    const auto updates = test::random<cube<int>>({40, 30, 37}, 2, -99, 99);
    const auto x = test::counting<cube<int>>({5, 31, 38});
    auto wanted = x.clone();
    for (int64_t i = 0; i < indices.size(); ++i)
        wanted((indices.data()[i] + 5) % 5, i / 37 % 30, i % 37) += updates.data()[i];
    check_near(test::run(by_elements, x, indices, updates), test::elements(wanted));
    CHECK_REFUSED("scatter_elements: the indices have extent 30 on axis 1, but the input has only 2",
                  test::run(by_elements, cube<int>({5, 2, 38}), indices, updates));
    CHECK_REFUSED("scatter_elements: the updates have extent 1 and the indices 40",
                  test::run(by_elements, x, indices, cube<int>({1, 30, 37})));
}

TEST_CASE("scatter_nd adds slices into a target of any layout") {
    const auto indices = filled<matrix<int>>({3, 1}, {2, 0, -1});
    const auto updates = test::counting<cube<float>>({3, 4, 5});
    for (const auto& strides : {std::array{20, 5, 1}, {1, 3, 12}, {24, 6, 1}}) {
        test::vector<float> memory({72});
        const strided_cube x(memory.data(), {3, 4, 5}, strides);
        test::run_into(by_slices, x, x, indices, updates);
        check_near(test::tabulate(60, [&](int64_t i) { return x(i / 20, i / 5 % 4, i % 5); }),
                   test::tabulate(60, [](int64_t i) { return i < 20   ? i + 20
                                                             : i < 40 ? 0
                                                                      : 2 * i - 40; }));
    }
}

TEST_CASE("scatter_nd writes single elements between other ops, and checks each coordinate") {
    const auto x = test::counting<matrix<to::half>>({2, 3});
    const auto updates = vector_of<to::half>({5, 6});
    check_near(test::run(between_others, x, filled<matrix<int>>({2, 2}, {0, 2, 1, 0}), updates), {1, 3, -4, -5, 9, 11});
    CHECK_REFUSED("scatter_nd: index 2 at position 1 is outside -2 to 1",
                  test::run(between_others, x, filled<matrix<int>>({2, 2}, {0, 2, 2, 0}), updates));
    CHECK_REFUSED("scatter_nd: updates of rank 1 need indices whose last extent is 2, not 1",
                  test::run(between_others, x, matrix<int>({2, 1}), updates));
}

TEST_CASE("bfloat16 sums are rounded once") {
    auto x = vector_of<to::bfloat16>({256});
    test::run_into(by_elements, x, x, vector_of<std::uint8_t>({0, 0}), vector_of<to::bfloat16>({1, 1}));
    check_near(x, {258});
}

static_assert(test::stages<cube<to::half>, test::vector<int>, cube<float>>(appended) == 1);
static_assert(!to::plan<cube<to::half>, test::vector<int>, cube<float>>(appended).uses_workspace());
