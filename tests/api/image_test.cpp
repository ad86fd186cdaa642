// Convolution, pooling and resizing, as programs spell them.
#include <op/checks.hpp>

TEST_CASE("the spellings of the ops on images") {
    constexpr auto f = [](value x, value w, value bias) {
        const to::conv_options forward{.strides = {2}, .pads = {1, 1}, .dilations = {1}, .group = 1};
        const to::conv_transpose_options backward{
            .strides = {2}, .pads = {0, 0}, .dilations = {1}, .group = 1, .output_padding = {0}};
        const to::pool_options pool{
            .strides = {2}, .pads = {0, 0}, .dilations = {1}, .ceil_mode = true, .count_include_pad = false};
        const to::resize_options sampling{.mode = to::resize_mode::linear,
                                          .coordinate_transformation_mode = to::resize_coordinates::align_corners,
                                          .nearest_mode = to::nearest_mode::round_prefer_floor,
                                          .cubic_coeff_a = -0.75,
                                          .exclude_outside = false,
                                          .scales = {}};
        return std::tuple{to::conv(x, w, bias, forward), to::conv_transpose(x, w, bias, backward),
                          to::max_pool(x, {2}, pool), to::average_pool(x, {2}, {.auto_pad = to::auto_pad::same_lower}),
                          to::resize(x, {1, 1, 5}, sampling)};
    };
    using line = to::tensor<float, 1, 1, dyn>;
    const auto [convolved, spread, most, mean, resized] = to::run(
        to::host{}, f, filled<line>({1, 1, 3}, {1, 2, 4}), filled<line>({1, 1, 2}, {1, 10}), vector_of<float>({100}));
    check_near(convolved, {110, 142});
    check_near(spread, {101, 110, 102, 120, 104, 140});
    check_near(most, {2, 4});
    check_near(mean, {1, 1.5, 3});
    check_near(resized, {1, 1.5, 2, 3, 4});
}

static_assert(to::auto_pad::none != to::auto_pad::same_upper && to::resize_mode::nearest != to::resize_mode::cubic);
static_assert(to::nearest_mode::floor != to::nearest_mode::ceil &&
              to::nearest_mode::round_prefer_ceil != to::resize_options{}.nearest_mode);
static_assert(to::resize_coordinates::half_pixel != to::resize_coordinates::half_pixel_symmetric &&
              to::resize_coordinates::pytorch_half_pixel != to::resize_coordinates::asymmetric &&
              to::resize_coordinates::tf_half_pixel_for_nn != to::resize_coordinates::half_pixel);
static_assert(to::op::conv::name() == "conv" && to::op::conv_transpose::name() == "conv_transpose" &&
              to::op::max_pool::name() == "max_pool" && to::op::average_pool::name() == "average_pool" &&
              to::op::resize::name() == "resize");
