// Products with packed and quantised weights, against plain loops.
#include <op/checks.hpp>

namespace {

/// The product of `a` and the matrix whose elements `b(k, n)` gives.
template <class A, class B>
std::vector<double> product(const A& a, int64_t columns, B b) {
    return test::tabulate(a.extent(0) * columns, [&](int64_t i) {
        double sum = 0;
        for (int64_t k = 0; k < a.extent(1); ++k) sum += static_cast<double>(a(i / columns, k)) * b(k, i % columns);
        return sum;
    });
}

struct sizes {
    int64_t rows, depth, columns;
};

/// The emulator would take long over the large ones.
std::vector<sizes> cases(std::initializer_list<sizes> small, std::initializer_list<sizes> large) {
    std::vector<sizes> all(small);
    if (test::on_host) all.insert(all.end(), large);
    return all;
}

/// Each number of rows that changes the method, whole chunks and parts of them, and a depth of several blocks.
const std::vector<sizes> quantised_cases =
    cases({{1, 64, 7}, {2, 70, 70}, {7, 130, 9}, {20, 96, 34}, {1, 6, 2}}, {{1, 4500, 5},
                                                                            {1, 256, 50},
                                                                            {3, 2100, 38},
                                                                            {16, 300, 300},
                                                                            {1, 270, 4200},
                                                                            {5, 40, 2200},
                                                                            {40, 600, 70},
                                                                            {2, 9000, 66}});

/// Small integers and powers of two, whose sums are exact in any order.
matrix<float> activations(const sizes& n) {
    auto a = test::random<matrix<float>>({n.rows, n.depth}, 1, -3, 3);
    for (float& each : a) each = std::round(each);
    return a;
}
template <class Tensor = matrix<float>>
Tensor scales(const typename Tensor::extents_type& extents) {
    auto all = test::random<Tensor>(extents, 2, -1, 2);
    for (auto& each : all) each = std::exp2(std::floor(each));
    return all;
}
template <class T>
matrix<T> bytes(int64_t rows, int64_t columns, std::uint64_t seed = 3) {
    return test::random<matrix<T>>({rows, columns}, seed, std::is_signed_v<T> ? -128.9 : 0,
                                   std::is_signed_v<T> ? 128 : 256);
}
int nibble(const matrix<std::uint8_t>& x, int64_t row, int64_t column) {
    return x(row, column / 2) >> column % 2 * 4 & 15;
}

} // namespace

TEST_CASE("unpack_4bit gives the low half of each byte first") {
    const auto [as_signed, as_unsigned] =
        test::run([](value x) { return std::tuple{to::unpack_4bit<std::int8_t>(x), to::unpack_4bit<std::uint8_t>(x)}; },
                  filled<matrix<std::uint8_t>>({2, 2}, {0x21, 0x87, 0xf0, 0x08}));
    static_assert(test::holds<decltype(as_signed), std::int8_t> && test::holds<decltype(as_unsigned), std::uint8_t>);
    check_near(as_signed, {1, 2, 7, -8, 0, -1, -8, 0});
    check_near(as_unsigned, {1, 2, 7, 8, 0, 15, 8, 0});
}
static_assert(test::rejects<matrix<std::int8_t>>([](value x) { return to::unpack_4bit<std::int8_t>(x); },
                                                 "unpack_4bit: the input must hold u8"));

TEST_CASE("4-bit weights with a scale and a packed zero point for each block of the depth") {
    constexpr auto f = [](value a, value w, value scale, value zero) {
        const value zeros = slice(to::unpack_4bit<std::uint8_t>(zero), 1, 0, scale.extent(1));
        return matmul(a, transpose(dequantize_linear(to::unpack_4bit<std::uint8_t>(w), scale, zeros,
                                                     {.axis = 1, .block_size = 32})));
    };
    static_assert(test::stages<matrix<float>, matrix<std::uint8_t>, matrix<float>, matrix<std::uint8_t>>(f) == 1);
    for (const sizes& n : quantised_cases) {
        CAPTURE(&n - quantised_cases.data());
        const auto a = activations(n);
        const auto w = bytes<std::uint8_t>(n.columns, n.depth / 2);
        const auto scale = scales({n.columns, (n.depth + 31) / 32});
        const auto zero = bytes<std::uint8_t>(n.columns, (n.depth + 63) / 64, 4);
        check_near(test::run(f, a, w, scale, zero), product(a, n.columns, [&](int64_t k, int64_t c) {
                       return static_cast<double>(nibble(w, c, k) - nibble(zero, c, k / 32)) * scale(c, k / 32);
                   }));
    }
}

TEST_CASE("4-bit weights that are packed along their rows") {
    constexpr auto f = [](value a, value w, value scale) { return matmul(a, to::unpack_4bit<std::int8_t>(w) * scale); };
    for (const sizes& n : quantised_cases) {
        CAPTURE(&n - quantised_cases.data());
        const int64_t columns = n.columns / 2 * 2;
        const auto a = activations(n);
        const auto w = bytes<std::uint8_t>(n.depth, columns / 2);
        for (const auto& scale : {scales({n.depth, 1}), scales({1, columns})})
            check_near(test::run(f, a, w, scale), product(a, columns, [&](int64_t k, int64_t c) {
                           return static_cast<double>((nibble(w, k, c) ^ 8) - 8) *
                                  scale(k % scale.extent(0), c % scale.extent(1));
                       }));
    }
}

TEST_CASE("a formula of the user's own, whose broadcasts only the call knows") {
    constexpr auto f = [](value a, value w, value scale) {
        return matmul(a, transpose(to::convert<float>(w) * scale + 1));
    };
    for (const sizes& n : quantised_cases) {
        CAPTURE(&n - quantised_cases.data());
        const auto a = activations(n);
        const auto w = test::random<matrix<to::float8_e4m3>>({n.columns, n.depth}, 3, 1, 15);
        for (const auto& scale : {scales({n.columns, 1}), scales({1, n.depth})})
            check_near(test::run(f, a, w, scale), product(a, n.columns, [&](int64_t k, int64_t c) {
                           return double{w(c, k)} * scale(c % scale.extent(0), k % scale.extent(1)) + 1;
                       }));
    }
}

TEST_CASE("blocks that are an axis of their own") {
    constexpr auto f = [](value a, value w, value scale) {
        return matmul(a, transpose(reshape(w * unsqueeze(scale, 2), {w.extent(0), -1})));
    };
    for (const int64_t block : {16, 64, 128}) {
        for (const int64_t rows : {1, 3}) {
            const auto a = activations({rows, 3 * block, 6});
            const auto w = test::random<cube<std::int8_t>>({6, 3, block}, 5, -128, 128);
            const auto scale = scales<matrix<to::half>>({6, 3});
            const auto wanted = product(
                a, 6, [&](int64_t k, int64_t c) { return w(c, k / block, k % block) * double{scale(c, k / block)}; });
            check_near(test::run(f, a, w, scale), wanted);
            if (block == 16) check_near(test::run(f, a, to::view<const std::int8_t, dyn, dyn, 16>(w), scale), wanted);
        }
    }
}

TEST_CASE_TEMPLATE("products of two 8-bit operands do not saturate", Types, std::pair<std::uint8_t, std::int8_t>,
                   std::pair<std::int8_t, std::int8_t>, std::pair<std::uint8_t, std::uint8_t>) {
    using A = typename Types::first_type;
    using B = typename Types::second_type;
    for (const sizes& n :
         cases({{1, 67, 5}, {3, 200, 35}, {14, 33, 18}, {2, 0, 3}}, {{150, 1100, 21}, {2, 9000, 270}, {5, 20000, 3}})) {
        CAPTURE(n.depth);
        auto a = bytes<A>(n.rows, n.depth);
        auto b = bytes<B>(n.depth, n.columns, 4);
        for (int64_t k = 0; k < n.depth; ++k) a(0, k) = static_cast<A>(std::is_signed_v<A> ? -128 : 255);
        for (int64_t k = 0; k < n.depth; ++k) b(k, 0) = static_cast<B>(std::is_signed_v<B> ? -128 : 255);
        using left = test::strided_matrix<const A>;
        using right = test::strided_matrix<const B>;
        const left flipped_a(a.data(), {n.rows, n.depth}, {1, n.rows});
        for (const auto& [x, y] : {std::pair{left(a), right(b)},
                                   {left(a), right(b.data(), {n.depth, n.columns}, {1, n.depth})},
                                   {flipped_a, right(b)}})
            check_near(test::run([](value p, value q) { return matmul(p, q); }, x, y), product(x, n.columns, y));
    }
}

TEST_CASE("8-bit activations times 4-bit weights") {
    for (const sizes& n : quantised_cases) {
        const auto a = bytes<std::int8_t>(n.rows, n.depth);
        const auto w = bytes<std::uint8_t>(n.columns, n.depth / 2, 4);
        check_near(
            test::run([](value a, value w) { return matmul(a, transpose(to::unpack_4bit<std::int8_t>(w))); }, a, w),
            product(a, n.columns, [&](int64_t k, int64_t c) { return (nibble(w, c, k) ^ 8) - 8; }));
    }
}
