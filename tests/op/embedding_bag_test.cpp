// embedding_bag in every mode and form.
#include <op/checks.hpp>

#include <algorithm>

namespace {

template <bool IncludeLastOffset, bool Padded>
struct every_mode {
    constexpr auto operator()(value table, value indices, value offsets) const {
        auto bags = [&](to::bag mode) {
            to::bag_options options{.mode = mode, .include_last_offset = IncludeLastOffset};
            if (Padded) options = {mode, IncludeLastOffset, 1};
            return embedding_bag(table, indices, offsets, options);
        };
        return std::tuple{bags(to::bag::sum), bags(to::bag::mean), bags(to::bag::max)};
    }
};
constexpr every_mode<false, false> plain;

constexpr auto weighted = [](value table, value indices, value offsets, value weights) {
    return embedding_bag(table, indices, offsets, weights, {});
};
constexpr auto by_rows = [](value table, value indices, value weights) {
    return std::tuple{embedding_bag(table, indices, {.mode = to::bag::max}),
                      embedding_bag(table, indices, weights, {.padding_index = -1}) + 1};
};

matrix<float> small_table() { return filled<matrix<float>>({4, 2}, {1, -2, 3, -4, 5, -6, 7, -8}); }

} // namespace

TEST_CASE("an empty bag gives zeros in every mode") {
    const auto [sum, mean, max] =
        test::run(plain, small_table(), vector_of<int64_t>({0, 1, 2}), vector_of<int64_t>({0, 2, 2, 3}));
    check_near(sum, {4, -6, 0, 0, 5, -6, 0, 0});
    check_near(mean, {2, -3, 0, 0, 5, -6, 0, 0});
    check_near(max, {3, -2, 0, 0, 5, -6, 0, 0});
    check_near(std::get<2>(test::run(plain, small_table(), vector_of<int64_t>({}), vector_of<int64_t>({0}))), {0, 0});
    CHECK(std::get<0>(test::run(plain, small_table(), vector_of<int64_t>({}), vector_of<int64_t>({}))).size() == 0);
}

TEST_CASE("the last offset closes the last bag") {
    const auto [sum, mean, max] =
        test::run(every_mode<true, false>{}, small_table(), vector_of<int>({0, 1, 2, 3}), vector_of<int>({0, 1, 2}));
    check_near(sum, {1, -2, 3, -4});
    check_near(mean, {1, -2, 3, -4});
    check_near(max, {1, -2, 3, -4});
}

TEST_CASE("the padding row is skipped, and not counted") {
    const auto [sum, mean, max] = test::run(every_mode<false, true>{}, small_table(), vector_of<int>({0, 1, 2, 1, 1}),
                                            vector_of<int64_t>({0, 3}));
    check_near(sum, {6, -8, 0, 0});
    check_near(mean, {3, -4, 0, 0});
    check_near(max, {5, -2, 0, 0});
}

TEST_CASE("bad offsets and indices are refused") {
    auto bags = [](std::initializer_list<int64_t> indices, std::initializer_list<int64_t> offsets) {
        test::run(plain, small_table(), vector_of(indices), vector_of(offsets));
    };
    CHECK_REFUSED("embedding_bag: offset 1 at position 2", bags({0, 1, 2}, {0, 2, 1}));
    CHECK_REFUSED("embedding_bag: offset 1 at position 0", bags({0, 1, 2}, {1, 2}));
    CHECK_REFUSED("embedding_bag: offset 4 at position 1", bags({0, 1, 2}, {0, 4}));
    CHECK_REFUSED("embedding_bag: index -1 at position 1 is outside 0 to 3", bags({0, -1}, {0}));
    CHECK_REFUSED("embedding_bag: index 4 at position 0", bags({4}, {0}));
    CHECK_REFUSED("embedding_bag: index 4294967296", bags({1LL << 32}, {0}));
}

TEST_CASE("NaN wins in a bag's maximum wherever it stands") {
    const auto table = filled<matrix<float>>({2, 1}, {NAN, 1});
    check_near(std::get<2>(test::run(plain, table, vector_of<int64_t>({0, 1, 1, 0}), vector_of<int64_t>({0, 2}))),
               {test::nan, test::nan});
}

TEST_CASE("long and short bags of any width match a plain loop") {
    for (const int64_t width : {1, 7, 64, 91}) {
        const auto table = test::random<matrix<float>>({50, width});
        const auto indices = test::random<test::vector<int64_t>>({1300}, 2, 0, 50);
        const auto weights = test::random<test::vector<float>>({1300}, 3);
        const auto offsets = vector_of<int64_t>({0, 1, 40, 1240});
        std::vector<double> sums(4 * width);
        std::vector<double> weighted_sums(4 * width);
        std::vector<double> maxima(4 * width, -test::inf);
        for (int64_t i = 0, bag = 0; i < indices.size(); ++i) {
            if (bag < 3 && i == offsets(bag + 1)) ++bag;
            for (int64_t c = 0; c < width; ++c) {
                const double x = table(indices(i), c);
                sums[bag * width + c] += x;
                weighted_sums[bag * width + c] += x * weights(i);
                maxima[bag * width + c] = std::max(maxima[bag * width + c], x);
            }
        }
        const auto [sum, mean, max] = test::run(plain, table, indices, offsets);
        check_near(sum, sums, 1e-4);
        check_near(max, maxima);
        CHECK(mean(2, 0) == doctest::Approx(sums[2 * width] / 1200));
        check_near(test::run(weighted, table, indices, offsets, weights), weighted_sums, 1e-4);
    }
}

TEST_CASE("2-D indices make a bag of each row, from a table of any type and layout") {
    const auto columns = vector_of<to::half>({1, 3, 5, 7, -2, -4, -6, -8});
    const test::strided_matrix<const to::half> table(columns.data(), {4, 2}, {1, 4});
    const auto [max, sum] = test::run(by_rows, table, filled<matrix<int>>({2, 2}, {0, 2, 3, 1}),
                                      filled<matrix<float>>({2, 2}, {2, 1, 9, -1}));
    static_assert(test::holds<decltype(sum), to::half>);
    check_near(max, {5, -2, 7, -4});
    check_near(sum, {8, -9, -2, 5});
    check_near(std::get<0>(test::run(by_rows, table, matrix<int>({1, 0}), matrix<float>({1, 0}))), {0, 0});
    CHECK_REFUSED("embedding_bag: the weights have extent 3 and the indices 2 on axis 1",
                  test::run(by_rows, table, matrix<int>({2, 2}), matrix<float>({2, 3})));
}

constexpr auto pooled = [](value table, value indices) { return tanh(embedding_bag(table, indices)); };
static_assert(test::stages<matrix<float>, matrix<int>>(pooled) == 1);
static_assert(!to::plan<matrix<float>, matrix<int>>(pooled).uses_workspace());
static_assert(test::rejects<matrix<float>, test::vector<int>>(pooled, "must be 1-D with offsets, or 2-D without"));
static_assert(test::rejects<matrix<float>, matrix<float>>(pooled, "embedding_bag: input 1 must hold integers"));
static_assert(test::rejects<cube<float>, matrix<int>>(pooled, "embedding_bag: input 0 must have rank 2, not 3"));
