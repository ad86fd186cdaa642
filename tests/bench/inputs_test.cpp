// Random inputs: seeded, in range, and valid as indices and offsets.
#include <support/tensors.hpp>
#include <tensorops/bench.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <set>

namespace {

namespace to = tensorops;
using to::dyn;
using to::value;
using matrix = to::outline<float, dyn, dyn>;
using integers = to::outline<std::int64_t, dyn>;

constexpr auto bags = [](value table, value indices, value offsets) {
    return embedding_bag(table, indices, offsets, {.include_last_offset = true});
};

auto bag_inputs(std::uint64_t seed, std::int64_t rows) {
    return to::bench::random_inputs(to::host{}, bags, seed, matrix({rows, 40}), integers({200}), integers({9}));
}

TEST_CASE("random indices reach every row and no further, and offsets span them in order") {
    const auto [table, indices, offsets] = bag_inputs(1, 5);
    CHECK(std::set(indices.begin(), indices.end()) == std::set<std::int64_t>{0, 1, 2, 3, 4});
    CHECK(std::ranges::is_sorted(offsets));
    CHECK(offsets(0) == 0);
    CHECK(offsets(8) == 200);
    CHECK(std::set(offsets.begin(), offsets.end()).size() > 5);

    const auto [low, high] = std::ranges::minmax(table);
    CHECK((-1 <= low && low < -0.9F));
    CHECK((0.9F < high && high <= 1));
}

TEST_CASE("the seed alone decides the elements") {
    CHECK(std::ranges::equal(std::get<0>(bag_inputs(1, 5)), std::get<0>(bag_inputs(1, 5))));
    CHECK(!std::ranges::equal(std::get<0>(bag_inputs(1, 5)), std::get<0>(bag_inputs(2, 5))));
}

TEST_CASE("indices suit every op that they reach, through movements, and fit their own type") {
    constexpr auto f = [](const std::array<value, 2>& tables, value both, value narrow) {
        const value moved = to::convert<std::int64_t>(reshape(both, {-1}));
        return std::tuple{gather(tables[0], both), gather(tables[1], moved), gather(tables[0], narrow)};
    };
    const auto [tables, both, narrow] =
        to::bench::random_inputs(to::host{}, f, 0, std::array{matrix({1000, 2}), matrix({3, 2})},
                                 to::outline<std::int32_t, 10, 10>{}, to::outline<std::int8_t, 2000>{});
    CHECK(std::set(both.begin(), both.end()) == std::set{0, 1, 2});
    CHECK(std::ranges::min(narrow) == 0);
    CHECK(std::ranges::max(narrow) == 127);
    CHECK(tables[0](0, 0) != tables[1](0, 0));
}

TEST_CASE("each component of a coordinate gets the range of its own axis") {
    constexpr auto f = [](value x, value at) { return gather_nd(x, at, 0); };
    const auto [x, at] =
        to::bench::random_inputs(to::host{}, f, 0, matrix({2, 6}), to::outline<std::int64_t, 100, 2>{});
    std::int64_t most[2]{};
    for (int i = 0; i < 200; ++i) most[i % 2] = std::max(most[i % 2], at(i / 2, i % 2));
    CHECK(most[0] == 1);
    CHECK(most[1] == 5);
}

} // namespace

TEST_CASE("a tuple's outlines are filled as separate arguments are, and packed weights are kept") {
    constexpr auto apart = [](value table, value ids, value w) { return matmul(gather(table, ids), w); };
    constexpr auto together = [](const auto& both, value w) {
        return matmul(gather(std::get<0>(both), std::get<1>(both)), w);
    };
    const to::outline<float, 5, 2> table;
    const to::outline<int, 40> ids;
    const auto w = test::random<to::tensor<float, 2, 3>>({2, 3});
    const auto plain = to::bench::random_inputs(to::host{}, apart, 7, table, ids, w);
    const auto [both, packed] =
        to::bench::random_inputs(to::host{}, together, 7, std::tuple{table, ids}, to::prepack(to::host{}, w));
    test::check_near(to::run(to::host{}, together, both, packed),
                     test::elements(to::run(to::host{}, apart, std::get<0>(plain), std::get<1>(plain), w)), 1e-6);
}
