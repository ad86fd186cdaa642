// Pointwise stages around the ends of vectors, tiles and cache lines.
#include <host/layouts.hpp>

namespace {
constexpr auto less_one = [](const auto& x) { return x - 1; };
} // namespace

TEST_CASE("every length of tail is right, for each size of element") {
    for (int length = 0; length <= 132; length += length < 68 ? 1 : 9) {
        CHECK(test::in_layouts<std::int8_t, double>(less_one, {2, length}, 1) == "");
        CHECK(test::in_layouts<to::half, float>(less_one, {2, length}, 1) == "");
    }
}

TEST_CASE("transposed tiles are right in whole and partial blocks, and for a few planes") {
    for (const auto& [rows, columns] : {std::pair{64, 64}, {67, 131}, {15, 17}, {70, 2}, {70, 3}, {4, 70}}) {
        CHECK(test::in_layouts<std::int8_t, double>(less_one, {rows, columns}, 12) == "");
        CHECK(test::in_layouts<to::half, float>(less_one, {rows, columns}, 12) == "");
    }
}

TEST_CASE("index maps that are not linear are right across their seams") {
    constexpr auto scrambled = [](const auto& x) {
        using reference::concat, to::concat;
        const auto turned = reshape(transpose(x, {1, 0}), {x.extent(0), x.extent(1)}, {.allow_zero = true});
        return concat({turned, slice(x, 1, -2, INT32_MIN, -3) + iota(slice(x, 1, -2, INT32_MIN, -3), 1)}, 1);
    };
    for (const auto& [rows, columns] : {std::pair{0, 3}, {1, 1}, {3, 37}, {130, 5}, {2, 4100}})
        CHECK(test::in_layouts<float, float>(scrambled, {rows, columns}) == "");
}

TEST_CASE("stores that bypass the caches are right at any alignment") {
    // 27 MB in all, in rows of an odd length.
    constexpr int rows = 1900;
    constexpr int columns = 1001;
    test::vector<double> in({rows * columns});
    for (int i = 0; i < in.size(); ++i) in(i) = i % 251;
    test::vector<float> wide({in.size() + 4});
    test::vector<std::int16_t> narrow({in.size() + 4});
    const auto factors = test::random<test::vector<double>>({columns}, 1, 1, 2);
    for (const int threads : {1, 3}) {
        std::fill(wide.begin(), wide.end(), -1.0F), std::fill(narrow.begin(), narrow.end(), -1);
        to::run_into(
            to::host{threads}, [](value x, value y) { return std::tuple{x * y, x}; },
            std::tuple{to::view<float, dyn, dyn>(wide.data() + threads, {rows, columns}),
                       to::view<std::int16_t, dyn, dyn>(narrow.data() + 1, {rows, columns})},
            to::view<const double, dyn, dyn>(in.data(), {rows, columns}), factors);
        int wrong = 0;
        for (int i = 0; i < rows * columns; ++i)
            wrong += wide.data()[i + threads] != static_cast<float>(in.data()[i] * factors.data()[i % columns]) ||
                     narrow.data()[i + 1] != i % 251;
        CHECK(wrong == 0);
        CHECK(wide(threads - 1) + wide(in.size() + threads) + narrow(0) + narrow(in.size() + 1) == -4);
    }
}
