// Very long sums, and tensors whose positions do not fit in 32 bits.
#include <op/checks.hpp>

#include <cstdlib>
#include <memory>

namespace {
constexpr int64_t past_32_bits = (int64_t{1} << 31) + 77;
} // namespace

TEST_CASE("a sum of 10^8 f32 values is within 1e-5, along rows, along columns and over two axes") {
    // Windows that slide over one short buffer stand for 400 MB. One running f32 total would stop growing near 2^24.
    constexpr int side = 10000;
    const auto terms = test::random<test::vector<float>>({2 * side}, 1, 0.5, 1.5);
    double exact = 0;
    for (int i = 0; i < 2 * side - 1; ++i) exact += double{terms(i)} * std::min(i + 1, 2 * side - 1 - i);
    using strided = test::strided_matrix<const float>;
    check_near(test::run([](value x) { return reduce_sum(x, {0, 1}); }, strided(terms.data(), {side, side}, {1, 1})),
               {exact}, 1e-5);

    constexpr int count = 100'000'000;
    const float tenths[] = {0.1F, 0.3F};
    check_near(test::run([](value x) { return reduce_sum(x, {1}); }, strided(tenths, {1, count}, {0, 0})),
               {0.1 * count}, 1e-5);
    check_near(test::run([](value x) { return reduce_sum(x, {0}); }, strided(tenths, {count, 2}, {0, 1})),
               {0.1 * count, 0.3 * count}, 1e-5);
}

TEST_CASE("elements past 2^31 are reduced, gathered and written") {
    // Pages that are only read all stay the system's one page of zeros.
    const std::unique_ptr<std::uint8_t, decltype(&std::free)> memory(
        static_cast<std::uint8_t*>(std::calloc(past_32_bits, 1)), &std::free);
    REQUIRE(memory != nullptr);
    const to::view<std::uint8_t, dyn> bytes(memory.get(), {past_32_bits});
    bytes(5) = 1;
    bytes(past_32_bits - 2) = 2;

    const auto [total, picked, last] = to::run(
        to::host{},
        [](value x, value at) {
            return std::tuple{reduce_sum(x, {0}), gather(x, at), slice(iota(x, 0), 0, -2, INT64_MAX)};
        },
        bytes, vector_of<int64_t>({past_32_bits - 2, -2, 5}));
    CHECK(total(0) == 3);
    check_near(picked, {2, 2, 1});
    check_near(last, {past_32_bits - 2, past_32_bits - 1});

    const test::strided_matrix<std::uint8_t> ends(memory.get(), {2, 70}, {past_32_bits - 70, 1});
    to::run_into(to::host{}, [](value x) { return x + 10; }, ends, ends);
    CHECK(bytes(5) == 11);
    CHECK(bytes(past_32_bits - 2) == 12);
}

TEST_CASE("a reduction of more elements than can be counted is refused") {
    const float one = 1;
    const to::strided_view<const float, dyn> row(&one, {std::int64_t{1} << 32}, {0});
    constexpr auto f = [](value x) { return reduce_sum(unsqueeze(x, 1) + x, {0, 1}); };
    CHECK_THROWS_WITH_AS(to::run(to::host{}, f, row), doctest::Contains("reduction: the extents overflow"),
                         to::invalid_argument);
}
