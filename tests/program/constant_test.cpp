// Constants that are computed with before they meet a parameter, and those that the trace folds.
#include <op/checks.hpp>

TEST_CASE("constants combine with each other before they meet a parameter, or with none at all") {
    const auto [square, table, met, zeros] = test::run(
        [](value x) {
            const value c = 2.0;
            const value moved = transpose(to::literal<float>({2, 2}, {1, 2, 3, 4}));
            const value picked = gather(moved, to::literal<int>({1}, {-1})) + to::allocate<float>({2, 1});
            return std::tuple{c * c, reduce_sum(picked, {0}), x * (c + c) + picked, to::allocate<int>({3})};
        },
        vector_of({10.0F, 20.0F}));
    CHECK(square() == 4);
    check_near(table, {4, 8});
    check_near(met, {42, 84, 42, 84});
    check_near(zeros, {0, 0, 0});
}

static_assert(
    test::rejects<float>([](value x) { return x + (to::literal<int>({2}, {1, 2}) + to::literal<int>({3}, {1, 2, 3})); },
                         "add: cannot broadcast extent 2 with extent 3"));

TEST_CASE("folding integer constants gives what a stage would") {
    constexpr auto traps = [](value bytes, value words) {
        return to::concat({convert<int64_t>(bytes + bytes), convert<int64_t>(bytes < 300),
                           convert<int64_t>(bytes / 257), convert<int64_t>(min(bytes, 200)),
                           convert<int64_t>(convert<std::uint8_t>(words)), convert<int64_t>(words * words),
                           convert<int64_t>(words / -1), convert<int64_t>(words / 0),
                           convert<int64_t>(convert<std::uint32_t>(words) / 2), convert<int64_t>(convert<bool>(words))},
                          0);
    };
    using both = decltype([](value bytes, value words) {
        constexpr decltype(traps) f;
        return std::tuple{f(bytes, words),
                          f(to::literal<std::int8_t>({2}, {100, -128}), to::literal<int>({2}, {65536, -7}))};
    });
    const auto [computed, folded] = test::run(both{}, filled<to::tensor<std::int8_t, 2>>({2}, {100, -128}),
                                              filled<to::tensor<int, 2>>({2}, {65536, -7}));
    check_near(computed, {-56, 0, 1, 1, 0, 0, 100, -128, 0, 249, 0, 49, -65536, 7, 0, 0, 32768, 2147483644, 1, 1});
    check_near(folded, test::elements(computed));
}

// The dims are worked out from extents, so only the copy is left to run.
static_assert(test::stages<cube<float>>([](value x) {
                  const value batch = gather(shape_of(x), to::literal<int>({1}, {0}));
                  return reshape(x, to::concat({batch, to::literal<int>({1}, {-1})}, 0));
              }) == 1);
