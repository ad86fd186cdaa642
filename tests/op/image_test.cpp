// conv, conv_transpose, the pools and resize. tests/host/windows_test.cpp has many more geometries.
#include <op/checks.hpp>
#include <reference/image.hpp>
#include <reference/reference.hpp>

namespace {

template <class T>
using image = to::tensor<T, dyn, dyn, dyn, dyn>;
using reference::difference;
using reference::from;

constexpr auto layer = [](value x, value w, value bias) {
    return relu(conv(x, w, bias, {.strides = {2, 1}, .pads = {1, 1, 0, 2}, .dilations = {1, 2}, .group = 2}));
};

} // namespace

TEST_CASE("a convolution takes its bias and activation into one stage") {
    static_assert(test::stages<image<float>, image<float>, test::vector<float>>(layer) == 1);
    for (const int64_t features : {2, 22}) {
        const auto x = test::random<image<float>>({2, 6, 7, 11});
        const auto w = test::random<image<float>>({features, 3, 3, 2}, 2);
        const auto bias = test::random<test::vector<float>>({features}, 3);
        const auto sums = conv(from(x), from(w), {{2, 1}, {1, 1, 0, 2}, {1, 2}, 2});
        CHECK(difference(test::run(layer, x, w, bias), relu(sums + reshape(from(bias), {features, 1, 1}))) == "");
    }
}

TEST_CASE("a convolution reads channels-last bytes where they lie, and pads to the same size") {
    constexpr auto same = [](value x, value w) {
        return conv(transpose(x, {0, 2, 1}), w, {.strides = {2}, .auto_pad = to::auto_pad::same_lower});
    };
    static_assert(test::stages<cube<std::uint8_t>, cube<std::int8_t>>(same) == 1);
    const auto w = test::random<cube<std::int8_t>>({9, 5, 4}, 2, -128, 128);
    for (const int64_t length : {12, 13}) {
        const auto x = test::random<cube<std::uint8_t>>({2, length, 5}, 1, 0, 256);
        CHECK(difference(test::run(same, x, w),
                         conv(transpose(from(x), {0, 2, 1}), from(w), {{2}, {1 + length % 2, 1}})) == "");
    }
}

TEST_CASE("a transposed convolution spreads each element over a window") {
    constexpr auto spread = [](value x, value w) {
        return conv_transpose(x, w, {.strides = {2, 3}, .pads = {1, 0, 1, 1}, .output_padding = {1, 0}});
    };
    const auto x = test::random<image<to::half>>({2, 3, 4, 5});
    for (const int64_t features : {1, 9}) {
        const auto w = test::random<image<float>>({3, features, 3, 2}, 2);
        CHECK(difference(test::run(spread, x, w),
                         conv_transpose(from(x), from(w), {{2, 3}, {1, 0, 1, 1}, {}, 1, {1, 0}})) == "");
    }
}

TEST_CASE("pools leave out the pads, and NaN wins a maximum") {
    const auto x = filled<cube<float>>({1, 1, 6}, {-1, -5, -3, NAN, -4, -8});
    const auto [most, mean] = test::run(
        [](value v) {
            return std::tuple{max_pool(v, {2}, {.strides = {2}, .pads = {1, 1}}),
                              average_pool(v, {3}, {.strides = {4}, .pads = {1, 0}, .ceil_mode = true})};
        },
        x);
    check_near(most, {-1, -3, test::nan, -8});
    check_near(mean, {-3, test::nan});
}

TEST_CASE("resize interpolates along any axes, and takes what follows into its stage") {
    constexpr auto linear = [](value x, value height, value width) {
        return resize(x, {x.extent(0), height, width}, {.mode = to::resize_mode::linear}) * 2;
    };
    static_assert(test::stages<cube<float>, int, int>(linear) == 1);
    const auto x = test::random<cube<float>>({2, 5, 9});
    for (const auto& [height, width] : {std::pair{12, 4}, {5, 1100}, {3, 9}, {0, 2}})
        CHECK(difference(test::run(linear, x, height, width),
                         resize(from(x), from(test::dims(2, height, width)), {reference::resize_mode::linear}) * 2) ==
              "");

    const auto [nearest, cubic] = test::run(
        [](value v) {
            return std::tuple{resize(to::convert<std::uint8_t>(v), {6}),
                              resize(v, {7},
                                     {.mode = to::resize_mode::cubic,
                                      .coordinate_transformation_mode = to::resize_coordinates::align_corners})};
        },
        vector_of<float>({0, 8, 32, 16}));
    check_near(nearest, {0, 0, 8, 32, 32, 16});
    check_near(cubic, {0, 1.75, 8, 22.25, 32, 26.25, 16}, 1e-6);
}

TEST_CASE("windows that do not fit are refused by name") {
    const image<float> x({1, 4, 2, 8});
    const test::vector<float> bias({2});
    CHECK_REFUSED("conv: the input has 4 channels, but the weights are for 6",
                  test::shapes(layer, x, image<float>({2, 3, 1, 1}), bias));
    CHECK_REFUSED("conv: a window spans 4 elements, but spatial axis 0 has 3",
                  test::shapes(layer, x, image<float>({2, 2, 4, 1}), bias));
    CHECK_REFUSED("conv: the bias has 2 elements, but the result has 4 channels",
                  test::shapes(layer, x, image<float>({4, 2, 1, 1}), bias));
    static_assert(test::rejects<image<float>>([](value v) { return max_pool(v, {2, 2}, {.pads = {1, 1}}); },
                                              "max_pool: 2 pads are given, but it takes 4"));
    static_assert(test::rejects<image<float>>([](value v) { return average_pool(v, {2, 2}, {.strides = {0, 1}}); },
                                              "average_pool: a stride is 0"));
    static_assert(
        test::rejects<image<float>>([](value v) { return resize(v, {4, 4}); }, "resize: 2 sizes are given for 4 axes"));
}
