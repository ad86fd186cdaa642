// Arithmetic, rounding, comparisons, logic and conversions, at their edges.
#include <op/checks.hpp>

namespace {

constexpr auto on_integers = [](value a, value b) {
    return std::tuple{a / b,           mod(a, b), a % b, pow(a, b), a << b, a >> b, (a & b) + (a | b) - (a ^ ~b),
                      abs(a) * sign(b)};
};
constexpr auto on_floats = [](value a, value b) {
    return std::tuple{mod(a, b), fmod(a, b), pow(a, b), max(a, b), min(b, a), clip(a, -1, b), fma(a, b, -a)};
};
constexpr auto of_one_float = [](value x) {
    return std::tuple{round(x), floor(x), ceil(x), trunc(x), sign(x), convert<std::int8_t>(x), convert<bool>(x)};
};
constexpr auto truths = [](value x, value flag) {
    return std::tuple{x && flag,
                      x || flag,
                      logical_xor(x, flag),
                      !x,
                      ~flag,
                      is_nan(x),
                      is_inf(x),
                      is_inf(x, {.detect_negative = false}),
                      x >= flag};
};
constexpr auto clipped = [](value bytes, value low) { return std::tuple{clip(bytes, -1, 300), clip(bytes, low, 9)}; };

} // namespace

TEST_CASE("integer division, remainders, powers and shifts are defined for every input") {
    const auto [quotient, floored, truncated, power, left, right, bits, signed_size] =
        test::run(on_integers, vector_of<int>({INT32_MIN, -7, 7, 5, 3}), vector_of<int>({-1, 2, -2, 0, 32}));
    check_near(quotient, {INT32_MIN, -3, -3, 0, 0});
    check_near(floored, {0, 1, -1, 0, 3});
    check_near(truncated, {0, -1, 1, 0, 3});
    check_near(power, {0, 49, 0, 1, -501334399});
    check_near(left, {0, -28, 0, 5, 0});
    check_near(right, {-1, -2, 0, 5, 0});
    check_near(bits, {-1, -9, -1, 11, 71});
    check_near(signed_size, {INT32_MIN, 7, -7, 0, 3});
}

TEST_CASE("floating remainders take either sign, and NaN wins in max, min and clip") {
    const auto [floored, truncated, power, larger, smaller, clip, fused] =
        test::run(on_floats, vector_of<float>({-7.5, 4, NAN, 1}), vector_of<float>({2, -3, 1, NAN}));
    check_near(floored, {0.5, -2, test::nan, test::nan});
    check_near(truncated, {-1.5, 1, test::nan, test::nan});
    check_near(power, {56.25, 1.0 / 64, test::nan, 1}, 1e-7);
    check_near(larger, {2, 4, test::nan, test::nan});
    check_near(smaller, {-7.5, -3, test::nan, test::nan});
    check_near(clip, {-1, -3, test::nan, test::nan});
    check_near(fused, {-7.5, -16, test::nan, test::nan});
}

TEST_CASE("a dynamic extent of 1 broadcasts, and any other mismatch throws with both shapes") {
    check_near(std::get<3>(test::run(on_floats, vector_of<float>({2}), vector_of<float>({1, 2, 3}))), {2, 2, 3});
    CHECK(std::get<3>(test::run(on_floats, vector_of<float>({}), vector_of<float>({1}))).size() == 0);
    CHECK_REFUSED("mod: cannot broadcast extent 2 with extent 3 on axis 0; the inputs are f32[2], f32[3]",
                  test::run(on_floats, vector_of<float>({1, 2}), vector_of<float>({1, 2, 3})));
}

TEST_CASE("round takes halves to even, and convert truncates and saturates") {
    const auto [nearest, down, up, inward, sign, bytes, flags] =
        test::run(of_one_float, vector_of<float>({2.5, -1.5, 0, 300.5, NAN}));
    check_near(nearest, {2, -2, 0, 300, test::nan});
    check_near(down, {2, -2, 0, 300, test::nan});
    check_near(up, {3, -1, 0, 301, test::nan});
    check_near(inward, {2, -1, 0, 300, test::nan});
    check_near(sign, {1, -1, 0, 1, test::nan});
    check_near(bytes, {2, -1, 0, 127, 0});
    check_near(flags, {1, 1, 0, 1, 1});
}

TEST_CASE("anything but 0 is true") {
    const auto [both, either, one, neither, flipped, nan, infinite, positive, at_least] =
        test::run(truths, vector_of<to::half>({0, 0, NAN, -INFINITY, INFINITY}),
                  vector_of<bool>({false, true, true, false, true}));
    static_assert(test::holds<decltype(both), bool> && test::holds<decltype(flipped), bool>);
    check_near(both, {0, 0, 1, 0, 1});
    check_near(either, {0, 1, 1, 1, 1});
    check_near(one, {0, 1, 0, 1, 0});
    check_near(neither, {1, 1, 0, 0, 0});
    check_near(flipped, {1, 0, 0, 1, 0});
    check_near(nan, {0, 0, 1, 0, 0});
    check_near(infinite, {0, 0, 0, 1, 1});
    check_near(positive, {0, 0, 0, 0, 1});
    check_near(at_least, {1, 0, 0, 0, 1});
}

TEST_CASE("a bound of clip that its type cannot hold does not wrap") {
    const auto [wide, given] = test::run(clipped, vector_of<std::uint8_t>({0, 7, 255}), -3);
    static_assert(test::holds<decltype(given), std::uint8_t>);
    check_near(wide, {0, 7, 255});
    check_near(given, {0, 7, 9});
}

TEST_CASE("types promote as in PyTorch, and numbers do not widen tensors") {
    constexpr auto mixed = [](value narrow, value bytes, value signs, value number) {
        return std::tuple{narrow * number,
                          narrow + bytes,
                          bytes + signs,
                          bytes + 1,
                          bytes * 0.5,
                          exp(bytes),
                          where(bytes > 0, narrow, 0),
                          convert_like(bytes, narrow),
                          leaky_relu(signs)};
    };
    CHECK(test::shapes(mixed, to::outline<to::half, 1>{}, to::outline<std::uint8_t, 1>{}, to::outline<std::int8_t, 1>{},
                       2.0) == "f16[1] f16[1] i16[1] u8[1] f32[1] f32[1] f16[1] f16[1] f32[1]");
}

TEST_CASE("remainders, magnitudes and logic can decide a shape") {
    constexpr auto sized = [](value x, value a, value b) {
        return expand(x, {abs(a % b), abs(mod(a, b)), where(a < 0 && !(b < 0), 2, 3)});
    };
    CHECK(test::shapes(sized, 0.0F, -7, 3) == "f32[1, 2, 2]");
    CHECK(test::shapes(sized, 0.0F, 7, -3) == "f32[1, 2, 3]");
    CHECK(test::shapes(sized, 0.0F, -6, 3) == "f32[0, 0, 2]");
    CHECK(test::shapes(sized, 0.0F, 7, 0) == "f32[0, 0, 3]");
}

static_assert(test::rejects<float>([](value x) { return x & 1; }, "bitwise_and: it takes integers or bool"));
static_assert(test::rejects<float>([](value x) { return where(x, 1, 2); }, "where: the condition must be bool"));
static_assert(test::rejects<to::tensor<float, 2>, to::tensor<float, 3>>(
    [](value x, value low) { return clip(x, low, 1); }, "clip: cannot broadcast extent 2 with extent 3"));
