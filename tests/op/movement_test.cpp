// Slicing, joining, padding, repeating and masking, with sizes from constants, extents and arguments.
#include <op/checks.hpp>

namespace {

constexpr auto sliced = [](value x, value begin, value end, value step) { return slice(x, 0, begin, end, step); };
constexpr auto cut_and_joined = [](value x, value n) {
    const auto [left, right] = split(x, {n, x.extent(1) - n}, -1);
    const auto thirds = to::split<3>(x, 1);
    return std::tuple{to::concat({right, left * 10}, 1), thirds[0], thirds[2], reverse(x, {0, 1})};
};
constexpr auto padded = [](value x, value pads) {
    return std::tuple{pad(x, pads, -1), pad(x, pads, {.mode = to::pad_mode::edge}),
                      pad(x, pads, {.mode = to::pad_mode::reflect}), pad(x, pads, {.mode = to::pad_mode::wrap})};
};
constexpr auto framed = [](value x, value fill) {
    return std::tuple{pad(x, {1, 0, 0, x.extent(0)}), pad(x + 1, {1, 1}, fill, {.axes = {-1}})};
};
constexpr auto repeated = [](value x, value n) {
    return std::tuple{tile(x, {2, n}), expand(x, {n, 1, 2}), flatten(unsqueeze(x, {0, -1}), -1), iota(x, 0)};
};
constexpr auto masked = [](value x, value k) { return std::tuple{trilu(x, k), trilu(x, k, {.upper = false})}; };
constexpr auto marked = [](value indices, value depth) {
    return std::tuple{to::one_hot<int>(indices, depth), one_hot(indices, depth, to::literal<float>({2}, {-1, 5}), 0)};
};

} // namespace

TEST_CASE("slice counts negative bounds from the end, clamps, and steps either way") {
    const auto x = test::counting<test::vector<int>>({6});
    auto part = [&](int64_t begin, int64_t end, int64_t step) { return test::run(sliced, x, begin, end, step); };
    check_near(part(1, -1, 2), {1, 3});
    check_near(part(-100, INT64_MAX, 1), {0, 1, 2, 3, 4, 5});
    check_near(part(INT64_MAX, INT64_MIN, -2), {5, 3, 1});
    check_near(part(2, 6, INT64_MAX), {2});
    check_near(part(4, 2, 1), {});
    check_near(test::run(sliced, vector_of<int>({}), int64_t{-1}, int64_t{-9}, int64_t{-1}), {});
    CHECK_REFUSED("slice: the step is 0", part(0, 1, 0));
}

TEST_CASE("split cuts by sizes or evenly, and concat joins parts that may be empty") {
    const auto x = test::counting<matrix<float>>({2, 5});
    const auto [joined, first, last, reversed] = test::run(cut_and_joined, x, 2);
    check_near(joined, {2, 3, 4, 0, 10, 7, 8, 9, 50, 60});
    check_near(first, {0, 1, 5, 6});
    check_near(last, {4, 9});
    check_near(reversed, {9, 8, 7, 6, 5, 4, 3, 2, 1, 0});
    check_near(std::get<0>(test::run(cut_and_joined, x, 0)), test::elements(x));
    CHECK(std::get<2>(test::run(cut_and_joined, matrix<float>({2, 1}), 1)).size() == 0);
    CHECK_REFUSED("split: part 0 cannot have size 6", test::run(cut_and_joined, x, 6));
    constexpr auto by_sizes = [](value whole, value sizes) { return to::split<2>(whole, sizes, 1); };
    CHECK(test::shapes(by_sizes, x, test::dims(1, 4)) == "f32[2, 1] f32[2, 4]");
    CHECK_REFUSED("split: the sizes add up to 4, but the extent is 5", test::shapes(by_sizes, x, test::dims(1, 3)));
}

TEST_CASE("pads may be longer than the axis") {
    const auto [constant, edge, reflect, wrap] = test::run(padded, vector_of<int>({1, 2, 3}), test::dims(5, 4));
    check_near(constant, {-1, -1, -1, -1, -1, 1, 2, 3, -1, -1, -1, -1});
    check_near(edge, {1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3});
    check_near(reflect, {2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3});
    check_near(wrap, {2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1});
    check_near(std::get<2>(test::run(padded, vector_of<int>({7}), test::dims(1, 2))), {7, 7, 7, 7});
}

TEST_CASE("a negative pad crops first") {
    const auto x = vector_of<int>({1, 2, 3});
    const auto [constant, edge, reflect, wrap] = test::run(padded, x, test::dims(-1, 2));
    check_near(constant, {2, 3, -1, -1});
    check_near(edge, {2, 3, 3, 3});
    check_near(reflect, {2, 3, 2, 3});
    check_near(wrap, {2, 3, 2, 3});
    CHECK_REFUSED("pad: pads -2 and -2 crop more than extent 3", test::run(padded, x, test::dims(-2, -2)));
    CHECK_REFUSED("pad: axis 0 has no elements left", test::run(padded, x, test::dims(-3, 1)));
    CHECK_REFUSED("pad: the extents overflow", test::run(padded, x, test::dims(INT64_MAX, INT64_MAX)));
}

TEST_CASE("pad fills with 0 or an argument, on all axes or some, around any input") {
    const auto [zeros, given] = test::run(framed, filled<matrix<to::half>>({1, 2}, {1, 2}), 9.0F);
    check_near(zeros, {0, 0, 0, 1, 2, 0});
    check_near(given, {9, 2, 3, 9});
    check_near(std::get<1>(test::run(framed, matrix<to::half>({1, 0}), 9.0F)), {9, 9});
}

TEST_CASE("tile repeats whole axes, and expand broadcasts both ways") {
    const auto [tiled, expanded, flat, rows] = test::run(repeated, filled<matrix<bool>>({2, 1}, {true, false}), 3);
    check_near(tiled, {1, 1, 1, 0, 0, 0, 1, 1, 1, 0, 0, 0});
    CHECK(expanded.shape() == to::shape(to::dtype::boolean, {3, 2, 2}));
    check_near(expanded, {1, 1, 0, 0, 1, 1, 0, 0, 1, 1, 0, 0});
    check_near(flat, {1, 0});
    check_near(rows, {0, 1});
    const auto pair = filled<matrix<bool>>({1, 2}, {true, false});
    check_near(std::get<0>(test::run(repeated, pair, 2)), {1, 0, 1, 0, 1, 0, 1, 0});
    CHECK(std::get<0>(test::run(repeated, pair, 0)).size() == 0);
    CHECK_REFUSED("tile: axis 1 is repeated -1 times", test::run(repeated, pair, -1));
    CHECK_REFUSED("expand: cannot broadcast extent 3 with extent 2", test::run(repeated, matrix<bool>({1, 3}), 1));
}

TEST_CASE("squeeze, unsqueeze and flatten give ONNX's shapes") {
    constexpr auto reshaped = [](value x, value y) {
        return std::tuple{squeeze(x, -1), unsqueeze(x, {3, 0}), flatten(x, 0), flatten(x), flatten(x, 3), squeeze(y)};
    };
    using any = to::outline<float, dyn, dyn, dyn>;
    const to::outline<float, 1, 4, 1> fixed;
    CHECK(test::shapes(reshaped, any({2, 3, 1}), fixed) ==
          "f32[2, 3] f32[1, 2, 3, 1, 1] f32[1, 6] f32[2, 3] f32[6, 1] f32[4]");
    CHECK_REFUSED("squeeze: axis 2 has extent 2, not 1", test::shapes(reshaped, any({2, 3, 2}), fixed));
    static_assert(test::rejects<any, any>(reshaped, "squeeze: axis 0 may or may not have extent 1"));
}

TEST_CASE("trilu keeps one side of any diagonal") {
    const auto x = filled<cube<float>>({1, 2, 3}, {1, 2, 3, NAN, 5, 6});
    check_near(std::get<0>(test::run(masked, x, int64_t{0})), {1, 2, 3, 0, 5, 6});
    check_near(std::get<0>(test::run(masked, x, int64_t{2})), {0, 0, 3, 0, 0, 0});
    check_near(std::get<1>(test::run(masked, x, int64_t{-1})), {0, 0, 0, test::nan, 0, 0});
    check_near(std::get<1>(test::run(masked, x, INT64_MAX)), test::elements(x));
}

TEST_CASE("one_hot counts a negative index from the end, and marks nothing for one out of range") {
    const auto [last, first] = test::run(marked, vector_of<std::int8_t>({1, -1, 3, -4}), 3);
    check_near(last, {0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0});
    check_near(first, {-1, -1, -1, -1, 5, -1, -1, -1, -1, 5, -1, -1});
    CHECK_REFUSED("one_hot: the depth is -1", test::run(marked, vector_of<std::int8_t>({1}), -1));
}

constexpr auto chained = [](value x) {
    const value wide = pad(tile(reverse(x, 0), {1, 2}), {0, 1, 0, 1}, {.mode = to::pad_mode::reflect});
    return trilu(softmax(to::split<2>(wide, 1)[0]));
};
static_assert(test::stages<matrix<float>>(chained) == 1);
static_assert(test::stages<cube<float>>([](value x) {
                  return reshape(x, to::concat({slice(shape_of(x), 0, 0, 1), to::literal<int64_t>({1}, {-1})}, 0));
              }) == 1);
static_assert(test::rejects<matrix<float>>([](value x) { return pad(x, {1, 1}); }, "pad: 2 axes need 4 pads"));
static_assert(test::rejects<matrix<float>>([](value x) { return tile(x, {2}); }, "tile: 1 repeats are given for 2"));
static_assert(test::rejects<test::vector<float>, int>(masked, "trilu: the input must have rank 2 or more"));
