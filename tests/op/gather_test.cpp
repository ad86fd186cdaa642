// The gathers.
#include <op/checks.hpp>

namespace {

constexpr auto picked = [](value x, value indices) { return gather(x, indices, 0); };
constexpr auto along_each_axis = [](value x, value indices) {
    return std::tuple{gather(x, indices, 0), gather(x * 2, indices, -1), reduce_sum(gather(x, indices), {1}),
                      gather(x, -1, 1)};
};
constexpr auto by_elements = [](value x, value indices) {
    return std::tuple{gather_elements(x, indices, 0), gather_elements(x, argmax(x, 1), 1)};
};
constexpr auto by_coordinates = [](value x, value indices) {
    return std::tuple{gather_nd(x, indices), gather_nd(x, indices, 1)};
};

} // namespace

TEST_CASE("one bad index is found wherever it stands in a long list, whichever of its halves is wrong") {
    const auto x = vector_of({1.0F, 2.0F, 3.0F});
    for (const int64_t bad : {int64_t{3}, int64_t{-4}, int64_t{1} << 32, -(int64_t{1} << 32), INT64_MAX, INT64_MIN}) {
        for (const int position : {0, 5, 14, 19, 34}) {
            test::vector<int64_t> indices({35});
            for (int i = 0; i < 35; ++i) indices(i) = i == position ? bad : i % 6 - 3;
            test::vector<float> out({35});
            const std::string refusal = "at position " + std::to_string(position) + " is outside";
            CHECK_REFUSED(refusal.c_str(), test::run_into(picked, out, x, indices));
        }
    }
}

TEST_CASE("gather counts a negative index from the end, and refuses one out of range") {
    const auto x = vector_of<float>({10, 20, 30});
    test::vector<float> out({3});
    test::run_into(picked, out, x, vector_of<int64_t>({-1, -3, 1}));
    check_near(out, {30, 10, 20});
    CHECK_REFUSED("gather: index 3 at position 2 is outside -3 to 2",
                  test::run_into(picked, out, x, vector_of<int64_t>({0, 0, 3})));
    CHECK_REFUSED("gather: index -4", test::run_into(picked, out, x, vector_of<int64_t>({0, -4, 0})));
    CHECK_REFUSED("gather: index 4294967297",
                  test::run_into(picked, out, x, vector_of<int64_t>({0, 0, (1LL << 32) + 1})));
    CHECK_REFUSED("gather: index 0", test::run_into(picked, out, vector_of<float>({}), vector_of<int64_t>({0, 0, 0})));
    if (test::on_host) check_near(out, {30, 10, 20});
}

TEST_CASE("the axes of the indices replace the gathered axis") {
    const auto x = test::counting<matrix<std::int16_t>>({3, 3});
    const auto [rows, columns, sums, last] = test::run(along_each_axis, x, filled<matrix<int>>({1, 2}, {2, 0}));
    CHECK(rows.shape() == to::shape(to::dtype::i16, {1, 2, 3}));
    check_near(rows, {6, 7, 8, 0, 1, 2});
    CHECK(columns.shape() == to::shape(to::dtype::i16, {3, 1, 2}));
    check_near(columns, {4, 0, 10, 6, 16, 12});
    check_near(sums, {6, 8, 10});
    check_near(last, {2, 5, 8});
    check_near(std::get<2>(test::run(along_each_axis, x, matrix<int>({1, 0}))), {0, 0, 0});
}

TEST_CASE("gather_elements reads one element for each index, which may be computed") {
    const auto x = filled<matrix<double>>({2, 3}, {1, 9, 2, 8, 3, 4});
    const auto [given, largest] = test::run(by_elements, x, filled<matrix<int>>({2, 2}, {1, 0, -2, -1}));
    check_near(given, {8, 9, 1, 3});
    check_near(largest, {9, 8});
    CHECK_REFUSED("gather_elements: index 2", test::run(by_elements, x, filled<matrix<int>>({1, 1}, {2})));
    CHECK_REFUSED("gather_elements: the indices have extent 4 on axis 1",
                  test::run(by_elements, x, matrix<int>({1, 4})));
}

TEST_CASE("gather_nd reads slices at coordinates, each checked against its own axis") {
    using pairs = to::tensor<int, dyn, 2>;
    const auto x = test::counting<cube<float>>({2, 3, 2});
    const auto [slices, batched] = test::run(by_coordinates, x, filled<pairs>({2, 2}, {1, 0, -2, -1}));
    check_near(slices, {6, 7, 4, 5});
    check_near(batched, {2, 9});
    CHECK_REFUSED("gather_nd: index 2 at position 1 is outside -2 to 1",
                  test::run(by_coordinates, x, filled<pairs>({2, 2}, {0, 0, 2, 0})));
    CHECK_REFUSED("gather_nd: extents 2 and 1 differ on batch axis 0", test::run(by_coordinates, x, pairs({1, 2})));
    static_assert(test::rejects<cube<float>, matrix<int>>(by_coordinates, "so it must be static"));
}

static_assert(test::stages<matrix<float>, test::vector<int>>([](value x, value i) { return softmax(gather(x, i)); }) ==
              1);
static_assert(test::rejects<to::tensor<float, 3>>([](value x) { return gather(x, 3); }, "gather: index 3 is outside"));
static_assert(test::rejects<float, int>(picked, "gather: axis 0 does not exist at rank 0"));
