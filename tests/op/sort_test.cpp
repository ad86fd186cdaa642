// sort and top_k, against a stable sort of each line.
#include <op/checks.hpp>

#include <algorithm>
#include <numeric>

namespace {

/// The first `k` of each line of `x` along `axis`: the elements, then their indices.
template <class Tensor>
std::pair<std::vector<double>, std::vector<double>> ordered(const Tensor& x, int axis, int64_t k, bool descending) {
    const int64_t n = x.extent(axis);
    const int64_t step = x.stride(axis);
    const int64_t lines = n == 0 ? 0 : x.size() / n;
    std::vector<double> values(lines * k);
    std::vector<double> indices(lines * k);
    for (int64_t line = 0; line < lines; ++line) {
        const auto at = [&](int64_t i) { return +x.data()[(line / step * n + i) * step + line % step]; };
        const auto below = [&](int64_t a, int64_t b) { return at(a) < at(b) || (at(a) == at(a) && at(b) != at(b)); };
        std::vector<int64_t> order(n);
        std::iota(order.begin(), order.end(), 0);
        std::sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
            return below(a, b) ? !descending : below(b, a) ? descending : a < b;
        });
        for (int64_t i = 0; i < k; ++i) {
            values[(line / step * k + i) * step + line % step] = static_cast<double>(at(order[i]));
            indices[(line / step * k + i) * step + line % step] = static_cast<double>(order[i]);
        }
    }
    return {values, indices};
}

template <class Results>
void check_order(const Results& got, const std::pair<std::vector<double>, std::vector<double>>& wanted) {
    check_near(std::get<0>(got), wanted.first);
    check_near(std::get<1>(got), wanted.second);
}

constexpr auto largest = [](value x, value k) { return top_k(x, k); };
constexpr auto rising = [](value x) { return sort(x); };

} // namespace

TEST_CASE("top_k and sort match a stable sort, at every length that changes the method") {
    for (const int64_t n : {0, 1, 7, 33, 161, 257, 700, 2049, 9000}) {
        auto x = test::random<matrix<float>>({n > 1000 ? 2 : 5, n}, n, -60, 60);
        // The first row has many ties, and the second rises, so that every element passes the threshold.
        for (int64_t i = 0; i < n; ++i) x(0, i) = std::round(x(0, i));
        for (int64_t i = 0; i < n; ++i) x(1, i) = static_cast<float>(i - i % 2);
        CAPTURE(n);
        for (const int64_t k : {int64_t{0}, int64_t{1}, int64_t{50}, n / 3, n})
            if (k <= n) check_order(test::run(largest, x, k), ordered(x, 1, k, true));
        check_order(test::run(rising, x), ordered(x, 1, n, false));
    }
}

TEST_CASE("any axis can be ordered") {
    for (const auto& n : {std::array<int64_t, 3>{3, 5, 37}, {300, 3, 2}}) {
        const auto x = test::random<cube<std::int8_t>>(n, 3, -128, 128);
        check_order(test::run([](value x) { return sort(x, 0, {.descending = true}); }, x), ordered(x, 0, n[0], true));
        check_order(test::run([](value x) { return top_k(x, 2, 1, {.largest = false}); }, x), ordered(x, 1, 2, false));
    }
}

TEST_CASE("NaN is the largest, the zeros are equal, and 64-bit keys keep all their bits") {
    const auto x = vector_of<float>({0.0F, -NAN, INFINITY, -0.0F, -INFINITY, NAN, 1e-45F, -1e-45F});
    const auto [up, down] = test::run(
        [](value x) { return std::tuple{std::get<1>(sort(x)), std::get<1>(sort(x, 0, {.descending = true}))}; }, x);
    check_near(up, {4, 7, 0, 3, 6, 2, 1, 5});
    check_near(down, {1, 5, 2, 6, 0, 3, 7, 4});

    auto wide = test::vector<std::uint64_t>({400});
    for (int64_t i = 0; i < 400; ++i)
        wide(i) = (i % 2 == 0 ? UINT64_MAX : 1000) - static_cast<std::uint64_t>(i * 7 % 400);
    check_order(test::run(rising, wide), ordered(wide, 0, 400, false));
}

TEST_CASE("pointwise work on both results joins their stage") {
    constexpr auto f = [](value x, value offset) {
        const auto [best, where] = top_k(x, 2);
        return std::tuple{best * 2 + where, where + offset};
    };
    static_assert(test::stages<matrix<to::bfloat16>, int>(f) == 1);
    const auto [mixed, moved] = test::run(f, filled<matrix<to::bfloat16>>({2, 3}, {1, 5, 3, 4, 4, 8}), 10);
    check_near(mixed, {11, 8, 18, 8});
    check_near(moved, {11, 12, 12, 10});
}

TEST_CASE("an element by itself is the one that a sort puts there") {
    const auto x = vector_of<float>({2, -1, NAN, 2, -0.0F, 0.0F, -3});
    for (const bool descending : {false, true}) {
        const to::op::sort op{{{0}, descending}};
        const auto wanted = ordered(x, 0, 7, descending).second;
        check_near(test::tabulate(7, [&](int64_t i) { return op.compute({i}, x.view()).second; }), wanted);
    }
}

TEST_CASE("k must be from 0 to the length of the axis") {
    const matrix<float> x({2, 3});
    CHECK_REFUSED("top_k: k is 4, but the axis has 3 elements", test::run(largest, x, int64_t{4}));
    CHECK_REFUSED("top_k: k is -1", test::run(largest, x, int64_t{-1}));
}

static_assert(test::rejects<float>([](value x) { return sort(x); }, "sort: axis -1 does not exist at rank 0"));
static_assert(test::rejects<matrix<float>>([](value x) { return top_k(x, 1.5); }, "top_k: input 0 must hold integers"));
