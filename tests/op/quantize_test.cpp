// Quantisation per tensor, per axis and in blocks.
#include <op/checks.hpp>

namespace {

constexpr auto per_tensor = [](value x, value scale) {
    const value bytes = quantize_linear(x, scale, 128);
    return std::tuple{bytes, to::quantize_linear<std::int8_t>(x, scale), dequantize_linear(bytes, scale, 128)};
};
constexpr auto per_axis = [](value x, value scale, value zero) {
    const value rows = quantize_linear(x, scale, zero, {.axis = 0});
    return std::tuple{rows, dequantize_linear(rows, scale, zero, {.axis = -2})};
};
constexpr auto in_blocks = [](value x, value scale) { return dequantize_linear(x, scale, {.block_size = 2}); };

} // namespace

TEST_CASE("quantising rounds to even before it adds the zero point, and saturates") {
    const auto [bytes, signs, back] = test::run(per_tensor, vector_of<float>({1, 3, -5, 1000, -1000}), 2.0F);
    static_assert(test::holds<decltype(bytes), std::uint8_t> && test::holds<decltype(back), float>);
    check_near(bytes, {128, 130, 126, 255, 0});
    check_near(signs, {0, 2, -2, 127, -128});
    check_near(back, {0, 4, -4, 254, -256});
}

TEST_CASE("a 1-D scale and zero point run along the axis, and give the results their types") {
    const auto x = filled<matrix<float>>({2, 3}, {1, 2, 300, 4, 8, -800});
    const auto [rows, back] = test::run(per_axis, x, vector_of<to::half>({1, 4}), vector_of<std::int8_t>({-128, 1}));
    static_assert(test::holds<decltype(rows), std::int8_t> && test::holds<decltype(back), to::half>);
    check_near(rows, {-127, -126, 127, 2, 3, -128});
    check_near(back, {1, 2, 255, 4, 8, -516});
    check_near(std::get<0>(test::run(per_axis, x, vector_of<to::half>({2}), vector_of<std::int8_t>({0}))),
               {0, 1, 127, 2, 4, -128});
    CHECK_REFUSED("quantize_linear: input 1 has 3 elements, but axis 0 has extent 2",
                  test::run(per_axis, x, vector_of<to::half>({1, 2, 3}), vector_of<std::int8_t>({0})));
}

TEST_CASE("the distance of a 64-bit integer from its zero point does not wrap") {
    constexpr auto f = [](value whole, value natural) {
        return std::tuple{dequantize_linear(whole, 1.0F, INT64_MAX), dequantize_linear(natural, 1.0F, 3)};
    };
    const auto [whole, natural] =
        test::run(f, vector_of<int64_t>({INT64_MIN, INT64_MAX - 1}), vector_of<std::uint64_t>({UINT64_MAX, 1}));
    check_near(whole, {-0x1p64, -1});
    check_near(natural, {0x1p64, -2});
}

TEST_CASE("the last block may be short") {
    const auto x = test::counting<matrix<std::uint8_t>>({2, 3});
    check_near(test::run(in_blocks, x, filled<matrix<float>>({2, 2}, {1, 10, 2, 20})), {0, 1, 20, 6, 8, 100});
    CHECK_REFUSED("dequantize_linear: extent 3 should be 2", test::run(in_blocks, x, matrix<float>({2, 3})));
}

static_assert(test::stages<matrix<float>, test::vector<float>, test::vector<std::uint8_t>>(per_axis) == 1);
static_assert(test::rejects<matrix<float>, float>(in_blocks,
                                                  "dequantize_linear: the quantised type must be an integer"));
