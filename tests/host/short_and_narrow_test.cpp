// The paths for short runs, short axes and narrow types, at sizes that take them, against the reference.
#include <reference/reference.hpp>
#include <support/tensors.hpp>

namespace {

using reference::difference;
using reference::from;
using std::int64_t;
template <class T>
using cube = to::tensor<T, dyn, dyn, dyn>;

template <class F, class... Arguments>
auto run(F f, const Arguments&... arguments) {
    return to::run(to::host{.threads = 2}, f, arguments...);
}

} // namespace

TEST_CASE("pixels are padded, flipped and joined in patches, with or without arithmetic after") {
    for (const int64_t height : {3, 50, 700}) {
        const auto x = test::random<cube<std::uint8_t>>({height, 601, 3}, 1, 0, 255);
        const auto padded = run([](value v) { return pad(v, {1, 2, 0, 3, 1, 0}, 7); }, x);
        const auto inverted = run([](value v) { return 255 - pad(v, {1, 2, 0, 3, 1, 0}, 7); }, x);
        const auto flipped = run([](value v) { return reverse(v, 1); }, x);
        const auto joined = run([](value v) { return to::concat({v, slice(v, 2, 1, 2)}, 2); }, x);
        int64_t wrong = 0;
        for (int64_t i = 0; i < padded.size(); ++i) {
            const int64_t row = i / 3 / 604 - 1;
            const int64_t column = i / 3 % 604 - 2;
            const bool inside = row >= 0 && row < height && column >= 0 && column < 601;
            const int wanted = inside ? x(row, column, i % 3) : 7;
            wrong += padded.data()[i] != wanted || inverted.data()[i] != 255 - wanted;
            if (inside)
                wrong += flipped(row, 600 - column, i % 3) != wanted || joined(row, column, i % 3) != wanted ||
                         joined(row, column, 3) != x(row, column, 1);
        }
        CHECK(wrong == 0);
    }
}

TEST_CASE("a map with too many patches is read row by row") {
    const auto x = test::random<test::matrix<float>>({300, 7});
    const to::strided_view<const float, dyn, dyn> turned(x.data(), {7, 300}, {1, 7});
    CHECK(difference(run([](value v) { return trilu(reshape(v, {42, 50}), 3); }, turned),
                     trilu(reshape(from(turned), {42, 50}), 3)) == "");
}

TEST_CASE_TEMPLATE("narrow integers are worked on in whole blocks and a rest", T, std::uint8_t, std::int8_t,
                   std::int16_t) {
    for (const int64_t length : {127, 128, 1000, 70001}) {
        CAPTURE(length);
        const auto a = test::random<test::matrix<T>>({2, length}, 1, std::is_signed_v<T> ? -128 : 100, 127);
        const auto b = test::random<test::vector<T>>({length}, 2, 0, 127);
        constexpr auto mixed = [](const auto& x, const auto& y) { return where(x > y, x + y, max(x * y, 3)); };
        CHECK(difference(run([](value x, value y) { return where(x > y, x + y, max(x * y, 3)); }, a, b),
                         mixed(from(a), from(b))) == "");
        CHECK(difference(run([](value x) { return reduce_min(x, {1}); }, a), reduce_min(from(a), {1})) == "");
        CHECK(difference(run([](value x) { return reduce_mean(x, {1}); }, a), reduce_mean(from(a), {1})) == "");
        CHECK(difference(run([](value x) { return reduce_sum(x > 0, {1}); }, a), reduce_sum(from(a) > 0, {1})) == "");
    }
}

TEST_CASE_TEMPLATE("an extreme is found by value, with ties going to the first or the last", T, float, std::uint8_t,
                   int64_t) {
    for (const int64_t length : {63, 256, 1001, 140000}) {
        auto x = test::random<test::matrix<T>>({4, length}, 3, 5, 90);
        x(0, length / 3) = x(0, length - 1) = x(1, 0) = x(1, length / 2) = 100;
        if constexpr (std::is_floating_point_v<T>) {
            x(2, length / 2) = x(2, length - 2) = NAN;
            x(3, 1) = -(x(3, 9) = INFINITY);
        }
        CAPTURE(length);
        CHECK(difference(run([](value v) { return argmax(v, 1); }, x), argmax(from(x), 1)) == "");
        CHECK(difference(run([](value v) { return argmin(v, 1); }, x), argmin(from(x), 1)) == "");
        const auto last = run([](value v) { return argmax(v, 1, {.select_last_index = true}); }, x);
        CHECK((last(0, 0) == length - 1 && last(1, 0) == length / 2));
    }
}

TEST_CASE("short and transposed reduced axes are taken in any order") {
    for (int64_t length = 1; length < 9; ++length) {
        const auto x = test::random<cube<float>>({203, 3, length});
        CHECK(difference(run([](value v) { return reduce_sum(v * v, {2}); }, x), reduce_sum(from(x) * from(x), {2})) ==
              "");
        CHECK(difference(run([](value v) { return argmax(v, 2); }, x), argmax(from(x), 2)) == "");
        CHECK(difference(run([](value v) { return v - reduce_max(v, {0, 2}); }, x),
                         from(x) - reduce_max(from(x), {0, 2})) == "");
        const to::strided_view<const float, dyn, dyn, dyn> turned(x.data(), {length, 3, 203}, {1, length, 3 * length});
        CHECK(difference(run([](value v) { return reduce_sum(v, {0, 1, 2}); }, turned),
                         reduce_sum(from(turned), {0, 1, 2})) == "");
    }
}

TEST_CASE("batches of tiny products and scans down an outer axis store directly or go on to what follows") {
    for (const int64_t columns : {1, 3, 4, 8}) {
        const auto a = test::random<cube<float>>({400, 2, 5}, 1);
        const auto b = test::random<cube<float>>({400, 5, columns}, 2);
        CHECK(difference(run([](value x, value y) { return matmul(x, y); }, a, b), matmul(from(a), from(b))) == "");
        CHECK(difference(run([](value x, value y) { return -matmul(x, y); }, a, b), -matmul(from(a), from(b))) == "");
        CHECK(difference(run([](value x) { return cumsum(x, 0); }, b), cumsum(from(b), 0)) == "");
    }
}

TEST_CASE_TEMPLATE("columns of narrow integers are reduced in whole blocks and a rest", T, std::uint8_t, std::int8_t,
                   std::int16_t) {
    for (const auto& [rows, columns] : {std::pair<int64_t, int64_t>{1, 128}, {7, 300}, {2500, 391}}) {
        const auto x = test::random<test::matrix<T>>({rows, columns}, 4, std::is_signed_v<T> ? -128 : 100, 127);
        CAPTURE(rows);
        CHECK(difference(run([](value v) { return reduce_max(v, {0}); }, x), reduce_max(from(x), {0})) == "");
        CHECK(difference(run([](value v) { return reduce_mean(v, {0}); }, x), reduce_mean(from(x), {0})) == "");
        CHECK(difference(run([](value v) { return reduce_sum(v > 110, {0}); }, x), reduce_sum(from(x) > 110, {0})) ==
              "");
    }
}

TEST_CASE_TEMPLATE("gathered rows that are shorter than a vector are packed", T, std::uint8_t, to::half, double) {
    const auto at = test::random<test::vector<int>>({3001}, 5, -40, 39);
    for (int64_t columns = 1; columns < 9; ++columns) {
        const auto x = test::random<test::matrix<T>>({40, columns}, 6, 0, 100);
        CAPTURE(columns);
        CHECK(difference(run([](value v, value i) { return gather(v, i, 0); }, x, at), gather(from(x), from(at), 0)) ==
              "");
        const auto first =
            run([](value v, value i) { return max(gather(reverse(v, 1), i, 0), slice(v, 0, 0, 1)); }, x, at);
        int64_t wrong = 0;
        for (int64_t i = 0; i < first.size(); ++i) {
            const int64_t c = i % columns;
            wrong +=
                double(first.data()[i]) != std::max<double>(x((at(i / columns) + 40) % 40, columns - 1 - c), x(0, c));
        }
        CHECK(wrong == 0);
    }
}

TEST_CASE("constant exponents and divisors give what the standard library does, at the edges too") {
    const std::vector<float> bases{0.0F,  -0.0F,  1,        -1,        2.5F, -3.25F, 1e-30F,
                                   1e30F, -1e30F, INFINITY, -INFINITY, NAN,  0.1F};
    const to::view<const float, dyn> x(bases.data(), {std::ssize(bases)});
    const auto [squares, cubes, roots, inverses] =
        run([](value v) { return std::tuple(pow(v, 2), pow(v, 3), pow(v, 0.5), pow(v, -1)); }, x);
    for (int64_t i = 0; i < x.size(); ++i) {
        for (const auto& [got, exponent] :
             {std::pair(squares(i), 2.0), {cubes(i), 3.0}, {roots(i), 0.5}, {inverses(i), -1.0}}) {
            const auto wanted = static_cast<float>(std::pow(double{x(i)}, exponent));
            CAPTURE(i);
            CAPTURE(exponent);
            CHECK((std::isnan(wanted) ? std::isnan(got) : std::bit_cast<int>(got) == std::bit_cast<int>(wanted)));
        }
    }
    const std::vector<int> numbers{0, 6, 7, -6, -7, -8, INT32_MAX, INT32_MIN, 700, -699};
    const auto sevenths =
        run([](value v) { return v / 7; }, to::view<const int, dyn>(numbers.data(), {std::ssize(numbers)}));
    for (int64_t i = 0; i < sevenths.size(); ++i) CHECK(sevenths(i) == numbers[i] / 7);
}
