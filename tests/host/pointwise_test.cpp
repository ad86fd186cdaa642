// Pointwise stages around the ends of vectors and tiles.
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

TEST_CASE("many short rows that share a vector are right, with rows left over and in any layout") {
    for (const auto& [rows, columns] : {std::pair{256, 3}, {301, 1}, {301, 10}, {287, 31}, {6007, 3}}) {
        const auto x = test::random<test::matrix<float>>({rows, columns});
        const auto shift = test::random<test::vector<std::int16_t>>({columns}, 2, -99, 99);
        for (const auto& [down, along] : {std::pair{columns, 1}, {columns + 1, 1}, {1, rows}}) {
            std::vector<float> memory(static_cast<std::size_t>(rows) * (columns + 1));
            const to::strided_view<float, dyn, dyn> y(memory.data(), {rows, columns}, {down, along});
            to::run_into(to::host{}, [](value a, value b, value scale) { return (a - b) * scale; }, y, x, shift, 3.0F);
            int wrong = 0;
            for (int r = 0; r < rows; ++r)
                for (int c = 0; c < columns; ++c) wrong += y(r, c) != (x(r, c) - static_cast<float>(shift(c))) * 3;
            CHECK(wrong == 0);
        }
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
