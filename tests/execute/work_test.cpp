// The work that a plan reports, and functions with fusion turned off.
#include <tensorops/tensorops.hpp>

#include <doctest/doctest.h>

#include <cmath>

namespace {

namespace to = tensorops;
using to::dyn;
using to::value;
using matrix = to::outline<float, dyn, dyn>;
using integers = to::outline<std::int64_t, dyn>;

// Five ops for each element, and the two parts of the sum's reciprocal for each row.
constexpr auto softmax = [](value x) {
    auto e = exp(x - reduce_max(x, {-1}));
    return e / reduce_sum(e, {-1});
};

TEST_CASE("a fused function reads and writes each element once") {
    const to::work w = to::work_of(softmax, matrix({3, 10}));
    CHECK(w.stages == 1);
    CHECK(w.bytes_read == 120);
    CHECK(w.bytes_written == 120);
    CHECK(w.footprint == 240);
    CHECK(w.flops == 5 * 30);
    CHECK(to::work_of(softmax, matrix({0, 10})).bytes() == 0);
}

TEST_CASE("an unfused function stores every op's result, for the same flops and values") {
    const to::work w = to::work_of(to::unfused(softmax), matrix({3, 10}));
    CHECK(w.stages == 5);
    CHECK(w.bytes_read == 5 * 120 + 2 * 12);
    CHECK(w.bytes_written == 3 * 120 + 2 * 12);
    CHECK(w.flops == 5 * 30);

    to::tensor<float, dyn, dyn> x({2, 2});
    x(0, 1) = std::log(3.0F);
    const auto y = to::run(to::host{}, to::unfused(softmax), x);
    CHECK(y(0, 0) == doctest::Approx(0.25));
    CHECK(y(0, 1) == doctest::Approx(0.75));
    CHECK(y(1, 1) == doctest::Approx(0.5));
}

TEST_CASE("views stay free without fusion, and a gather does not") {
    constexpr auto f = [](value x, value i) { return exp(transpose(gather(x, i), {1, 0})); };
    static_assert(to::plan<matrix, integers>(f).stage_count() == 1);
    static_assert(to::plan<matrix, integers>(to::unfused(f)).stage_count() == 2);
    const to::work w = to::work_of(f, matrix({1000, 8}), integers({5}));
    CHECK(w.bytes_read == 5 * 8 * 4 + 5 * 8);
    CHECK(w.flops == 5 * 8);
}

TEST_CASE("numbers, conversions and repeated elements add nothing") {
    constexpr auto f = [](value x, value row, value scale) { return to::convert<to::half>((x + row) * scale); };
    const float element = 0;
    const to::strided_view<const float, dyn, dyn> rows(&element, {4, 6}, {0, 1});
    const to::work w = to::work_of(f, rows, to::outline<float, 6>{}, 2.0F);
    CHECK(w.bytes_read == 2 * 6 * 4);
    CHECK(w.bytes_written == 24 * 2);
    CHECK(w.flops == 2 * 24);
}

TEST_CASE("kernel ops state their own work") {
    constexpr auto layer = [](value a, value b) { return relu(matmul(a, b)); };
    const to::work product = to::work_of(layer, matrix({3, 5}), matrix({5, 7}));
    CHECK(product.flops == 2 * 3 * 5 * 7 + 3 * 7);
    CHECK(product.bytes_read == (15 + 35) * 4);
    CHECK_THROWS_AS(to::work_of(layer, matrix({3, 5}), matrix({4, 7})), to::invalid_argument);

    constexpr auto bags = [](value table, value i, value offsets) { return embedding_bag(table, i, offsets); };
    const to::work sums = to::work_of(bags, matrix({1000, 8}), integers({20}), integers({4}));
    CHECK(sums.flops == 20 * 8);
    CHECK(sums.bytes_read == 20 * 8 * 4 + (20 + 4) * 8);
    CHECK(sums.bytes_written == 4 * 8 * 4);
}

} // namespace
