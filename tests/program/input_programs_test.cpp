// A kernel op's input is made where the op reads it, in place of being stored.
#include <op/checks.hpp>
#include <reference/reference.hpp>

#include <sstream>

namespace {

using reference::from;
using bytes = matrix<std::int8_t>;

constexpr auto widened = [](const auto& x, const auto& w, const auto& scale) {
    return matmul(x * 2, convert(w, to::dtype::f32) * scale);
};
constexpr auto widened_rows = [](const auto& x, const auto& w, const auto& scale) {
    return matmul(x, transpose(convert(w, to::dtype::f32) * scale, {1, 0}));
};

static_assert(!to::plan<matrix<float>, bytes, matrix<float>>(widened).uses_workspace());
static_assert(!to::plan<matrix<float>, bytes, matrix<float>>(widened_rows).uses_workspace());
// The left operand is read again for each block of columns, so a costly one is stored.
static_assert(test::stages<matrix<float>, matrix<float>>([](value a, value b) { return matmul(a, exp(b)); }) == 1);
static_assert(test::stages<matrix<float>, matrix<float>>([](value a, value b) { return matmul(exp(a), b); }) == 2);

// So is a costly right operand that each matrix of a batch would make again.
static_assert(test::stages<cube<float>, matrix<float>>([](value a, value b) { return matmul(a, exp(b)); }) == 1);
static_assert(test::stages<cube<float>, matrix<float>>([](value a, value b) {
                  return matmul(transpose(a, {1, 0, 2}), exp(b));
              }) == 2);

struct extents {
    int rows, depth, columns;
};
/// Every method of the host, with pieces that end within the operand, and both kernels of a GPU.
constexpr extents small[] = {{1, 70, 40}, {3, 130, 9}, {70, 33, 1}, {20, 19, 70}, {2, 0, 3}, {0, 4, 3}, {1, 1, 1}};
constexpr extents large[] = {{1, 40, 1100}, {1, 4200, 20}, {4, 1100, 21}, {300, 700, 3}, {31, 300, 531}, {80, 530, 40}};

template <class Check>
void for_each_shape(Check check) {
    for (const extents& each : small) check(each);
    for (const extents& each : large)
        if (test::on_host) check(each);
}

} // namespace

TEST_CASE("both operands of a product are made as they are read") {
    for_each_shape([](const extents& e) {
        const auto x = test::random<matrix<float>>({e.rows, e.depth}, 1);
        const auto w = test::random<bytes>({e.depth, e.columns}, 2, -128, 127);
        const auto scale = test::random<matrix<float>>({1, e.columns}, 3);
        CHECK(reference::difference(test::run(widened, x, w, scale), widened(from(x), from(w), from(scale))) == "");
    });
}

TEST_CASE("weights that are stored transposed have a scale for each row") {
    for_each_shape([](const extents& e) {
        const auto x = test::random<matrix<float>>({e.rows, e.depth}, 1);
        const auto w = test::random<bytes>({e.columns, e.depth}, 2, -128, 127);
        const auto scale = test::random<matrix<float>>({e.columns, 1}, 3);
        CHECK(reference::difference(test::run(widened_rows, x, w, scale),
                                    widened_rows(from(x), from(w), from(scale))) == "");
    });
}

TEST_CASE("a user's own format, of codes in a table with a scale for each block, is one stage") {
    constexpr auto f = [](value x, value codes, value table, value scales) {
        const value w = gather(table, codes, 0) * scales;
        return matmul(x, transpose(reshape(w, {w.extent(0), w.extent(1) * 8}), {1, 0}));
    };
    using blocks = to::tensor<std::uint8_t, dyn, dyn, 8>;
    using scale_type = to::tensor<to::half, dyn, dyn, 1>;
    static_assert(test::stages<matrix<float>, blocks, to::tensor<float, 16>, scale_type>(f) == 1);
    const auto table = test::random<to::tensor<float, 16>>({16}, 3);
    for (const extents& e : {extents{2, 600, 5}, {17, 24, 19}}) {
        const auto x = test::random<matrix<float>>({e.rows, e.depth}, 1);
        auto codes = test::random<blocks>({e.columns, e.depth / 8, 8}, 2, 0, 16);
        const auto scales = test::random<scale_type>({e.columns, e.depth / 8, 1}, 4);
        matrix<float> w({e.depth, e.columns});
        for (int c = 0; c < e.columns; ++c)
            for (int k = 0; k < e.depth; ++k) w(k, c) = table(codes(c, k / 8, k % 8)) * scales(c, k / 8, 0);
        CHECK(reference::difference(test::run(f, x, codes, table, scales), matmul(from(x), from(w))) == "");
        codes(1, 2, 3) = 16;
        CHECK_REFUSED("gather: index 16", test::run(f, x, codes, table, scales));
    }
}

TEST_CASE("a small static product and a batch take programs too") {
    constexpr auto f = [](const auto& a, const auto& b) { return matmul(a + 1, -b); };
    const auto a = test::random<to::tensor<float, dyn, 4, 5>>({7, 4, 5}, 1);
    const auto b = test::random<to::tensor<float, dyn, 5, 16>>({7, 5, 16}, 2);
    CHECK(reference::difference(test::run(f, a, b), f(from(a), from(b))) == "");
}

TEST_CASE("an output may overlap what a program reads, in any way") {
    auto x = test::random<matrix<float>>({21, 20}, 1);
    const auto w = test::random<bytes>({20, 20}, 2, -9, 9);
    const auto scale = test::random<matrix<float>>({1, 20}, 3);
    const to::view<float, dyn, dyn> upper(x.data(), {20, 20});
    const to::view<float, dyn, dyn> lower(x.data() + 20, {20, 20});
    const auto wanted = widened(from(upper), from(w), from(scale));
    test::run_into(widened, lower, upper, w, scale);
    CHECK(reference::difference(lower, wanted) == "");
}

TEST_CASE("a plan shows its programs, and their work is counted") {
    std::ostringstream text;
    text << to::plan<matrix<float>, bytes, matrix<float>>(widened_rows);
    CHECK(text.str().find("  input program of %6:\n    %3 = convert[type=f32](%1)") != std::string::npos);
    const to::work w = to::work_of(widened_rows, matrix<float>({2, 10}), bytes({30, 10}), matrix<float>({30, 1}));
    CHECK(w.bytes_read == 80 + 300 + 120);
    CHECK(w.flops == 2 * 2 * 10 * 30 + 300);
}
