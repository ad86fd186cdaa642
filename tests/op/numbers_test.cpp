// C++ numbers that the type of the integer tensor beside them cannot hold.
#include <op/checks.hpp>

namespace {

using std::int16_t, std::int8_t, std::uint64_t, std::uint8_t;

/// The six comparisons with the number on the right, and one with it on the left, as the bits of a byte.
constexpr auto relations = [](value x, value n) {
    value bits = convert<uint8_t>(n > x);
    for (const value& holds : {x < n, x <= n, x == n, x != n, x >= n, x > n}) bits = bits * 2 + holds;
    return bits;
};
constexpr double below = 0b1110100, same = 0b0011010, above = 0b0000111, unordered = 0b0000100;

constexpr auto divided = [](value x, value n) { return std::tuple{x / n, x % n, mod(n, x), min(x, n)}; };

template <class T>
std::vector<T> exactly(const test::vector<T>& x) {
    return {x.begin(), x.end()};
}

} // namespace

TEST_CASE("comparing integers with an integer argument is exact") {
    const auto words = vector_of<int>({INT32_MIN, 0, 44, INT32_MAX});
    check_near(test::run(relations, words, int64_t{1} << 32), {below, below, below, below});
    check_near(test::run(relations, words, int64_t{44}), {below, below, same, above});
    check_near(test::run(relations, words, INT64_MIN), {above, above, above, above});
    check_near(test::run(relations, words, UINT64_MAX), {below, below, below, below});
    check_near(test::run(relations, words, uint64_t{44}), {below, below, same, above});
    const auto naturals = vector_of<uint64_t>({0, 1, UINT64_MAX});
    check_near(test::run(relations, naturals, -1), {above, above, above});
    check_near(test::run(relations, naturals, 1), {below, same, above});
}

TEST_CASE("comparing integers with a floating argument is exact") {
    const auto x = vector_of<int64_t>({INT64_MIN, (int64_t{1} << 53) + 1, INT64_MAX, 0});
    check_near(test::run(relations, x, 0x1p53), {below, above, above, below});
    check_near(test::run(relations, x, 0x1p63), {below, below, below, below});
    check_near(test::run(relations, x, -0x1p63), {same, above, above, above});
    check_near(test::run(relations, x, -0.5), {below, above, above, above});
    check_near(test::run(relations, x, test::nan), {unordered, unordered, unordered, unordered});
}

TEST_CASE("literals outside a tensor's type are not wrapped into it") {
    constexpr auto f = [](value bytes, value signed_bytes, value shorts, value words) {
        const value tests = (bytes < 300) + 0 + (bytes < 44) * 2 + (bytes == -1) * 4 + (words > 16777216.0F) * 8 +
                            (words == 16777216.5) * 16 + ((bytes > 0) < 1.0000000001) * 32;
        return std::tuple{tests,        min(signed_bytes, 255), shorts / 32768,
                          bytes / -300, mod(signed_bytes, 128), (bytes << 256) + (bytes >> 257),
                          300 % bytes,  clip(bytes, 300, 9),    pow(signed_bytes, 256)};
    };
    const auto [tests, least, quotient, zeros, floored, shifted, rest, clipped, power] =
        test::run(f, vector_of<uint8_t>({0, 43, 44, 255}), vector_of<int8_t>({-5, 7, 100, -128}),
                  vector_of<int16_t>({-32768, 32767, -1, 0}), vector_of<int>({16777216, 16777217, 0, -1}));
    static_assert(test::holds<decltype(least), int8_t> && test::holds<decltype(quotient), int16_t>);
    check_near(tests, {35, 43, 33, 33});
    check_near(least, {-5, 7, 100, -128});
    check_near(quotient, {-1, 0, 0, 0});
    check_near(zeros, {0, 0, 0, 0});
    check_near(floored, {123, 7, 100, 0});
    check_near(shifted, {0, 0, 0, 0});
    check_near(rest, {0, 42, 36, 45});
    check_near(clipped, {9, 9, 9, 9});
    check_near(power, test::tabulate(4, [](int64_t i) { return i < 2; })); // g++ 12.2 miscompiles {1, 1, 0, 0}
}

TEST_CASE("quotients, remainders and extremes are exact beside an argument of the other sign") {
    const auto x = vector_of<int64_t>({INT64_MIN, -7, 7});
    const auto [quotient, rest, floored, least] = test::run(divided, x, uint64_t{1} << 63);
    CHECK(exactly(quotient) == std::vector<int64_t>{-1, 0, 0});
    CHECK(exactly(rest) == std::vector<int64_t>{0, -7, 7});
    CHECK(exactly(floored) == std::vector<int64_t>{0, -6, 1});
    CHECK(exactly(least) == exactly(x));
    CHECK(exactly(std::get<0>(test::run(divided, x, uint64_t{2}))) == std::vector<int64_t>{INT64_MIN / 2, -3, 3});
}

TEST_CASE("an argument with which the result would not fit is refused") {
    const test::vector<uint8_t> bytes({1});
    const test::vector<int64_t> longs({1});
    constexpr auto larger = [](value x, value n) { return max(x, n); };
    constexpr auto floored = [](value x, value n) { return mod(x, n); };
    constexpr auto clipped = [](value x, value low, value high) { return clip(x, low, high); };
    CHECK_REFUSED("max: with the number 256, the result does not fit", test::shapes(larger, bytes, 256));
    CHECK(test::shapes(larger, bytes, 255) == "u8[1]");
    CHECK(test::shapes(larger, bytes, -256) == "u8[1]");
    CHECK_REFUSED("div: with the number -1,", test::shapes(divided, bytes, -1));
    CHECK_REFUSED("min: with the number -256,", test::shapes(divided, bytes, -256));
    CHECK(test::shapes(larger, longs, uint64_t{INT64_MAX}) == "i64[1]");
    CHECK_REFUSED("max: with the number", test::shapes(larger, longs, uint64_t{1} << 63));
    CHECK(test::shapes(floored, longs, uint64_t{1} << 63) == "i64[1]");
    CHECK_REFUSED("mod: with the number", test::shapes(floored, longs, (uint64_t{1} << 63) + 1));
    CHECK_REFUSED("clip: with the number 256,", test::shapes(clipped, bytes, 256, 300));
    CHECK_REFUSED("clip: with the number -1,", test::shapes(clipped, bytes, -5, -1));
    CHECK(test::shapes(clipped, bytes, 256, 255) == "u8[1]");
}

TEST_CASE("a number that only a stage can compute is checked there") {
    constexpr auto f = [](value x, value n) { return max(x, 1 << n); };
    check_near(test::run(f, vector_of<uint8_t>({0, 200}), 7), {128, 200});
    CHECK_REFUSED("max: index 256", test::run(f, vector_of<uint8_t>({0, 200}), 8));
}

static_assert(test::rejects<test::vector<int8_t>>([](value x) { return max(x, 255); }, "max: with the number 255,"));
static_assert(test::rejects<test::vector<int8_t>>([](value x) { return mod(x, 200); }, "mod: with the number 200,"));
static_assert(test::rejects<test::vector<uint8_t>>([](value x) { return 300 / x; }, "div: with the number 300,"));
static_assert(test::rejects<test::vector<uint8_t>>([](value x) { return -1 % x; }, "fmod: with the number -1,"));
static_assert(test::rejects<test::vector<uint8_t>>([](value x) { return clip(x, 256, 300); }, "clip: with the number"));
static_assert(test::stages<test::vector<uint8_t>, int>([](value x, value n) { return max(x, n * 2); }) == 1);

TEST_CASE("an unsigned integer modulo a number above its type is itself") {
    constexpr auto f = [](value bytes, value n) { return std::tuple{mod(bytes, n), mod(bytes, 1000)}; };
    const auto [by_argument, by_literal] = test::run(f, vector_of<uint8_t>({0, 7, 255}), INT32_MAX);
    check_near(by_argument, {0, 7, 255});
    check_near(by_literal, {0, 7, 255});
}

TEST_CASE("clip meets its lower bound in the type that its upper bound widens the result to") {
    constexpr auto f = [](value bytes, value words) {
        return std::tuple{clip(bytes, 200, 300.5), clip(bytes, to::convert<int>(200), 300.5), clip(bytes, 200, words)};
    };
    const auto [by_number, by_tensor, widened] = test::run(f, vector_of<int8_t>({-5, 100}), vector_of<int>({150, 300}));
    check_near(by_number, {200, 200});
    check_near(by_tensor, {200, 200});
    check_near(widened, {150, 200});
}

TEST_CASE("a negative power of the greatest u64 is 0") {
    constexpr auto f = [](value x) { return pow(x, -1); };
    check_near(test::run(f, vector_of<uint64_t>({UINT64_MAX, 1, 2})), {0, 1, 0});
}

TEST_CASE("a floating fill of integers saturates, as a conversion does") {
    constexpr auto f = [](value a, value b) { return std::tuple{pad(a, {1, 0}, -3.0), pad(b, {1, 0}, 32768.0)}; };
    const auto [low, high] = test::run(f, vector_of<std::uint32_t>({7}), vector_of<int16_t>({7}));
    check_near(low, {0, 7});
    check_near(high, {32767, 7});
}
