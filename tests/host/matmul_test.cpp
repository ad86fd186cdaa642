// Each of the host's methods for matmul, at sizes past its blocks and on any number of threads.
#include <op/checks.hpp>
#include <op/matmul_cases.hpp>

#include <sstream>

namespace {

using planes = to::strided_view<float, dyn, dyn, dyn>;

constexpr auto product = [](value a, value b) { return matmul(a, b); };

struct product_case {
    const char* method;
    int64_t rows, depth, columns;
    bool a_transposed = false, b_transposed = false;
    int64_t batch = 1;
};

planes matrices(cube<float>& x, bool transposed) {
    const int64_t rows = x.extent(1);
    const int64_t columns = x.extent(2);
    return {x.data(), x.extents(), {rows * columns, transposed ? 1 : columns, transposed ? rows : 1}};
}

template <class Call>
bool describes(const Call& call, const char* method) {
    std::ostringstream text;
    text << call;
    return text.str().find(method) != std::string::npos;
}

/// The most that an element differs from its sum in f64.
double worst_error(const cube<float>& got, const planes& a, const planes& b) {
    const int64_t depth = a.extent(2);
    const int64_t a_step = a.stride(2);
    const int64_t b_step = b.stride(1);
    double worst = 0;
    for (int64_t i = 0; i < got.size(); ++i) {
        const int64_t row = i / got.extent(2);
        const float* x = &a(row / got.extent(1), row % got.extent(1), 0);
        const float* y = &b(row / got.extent(1), 0, i % got.extent(2));
        double error = got.data()[i];
        for (int64_t k = 0; k < depth; ++k) error -= double{x[k * a_step]} * y[k * b_step];
        if (std::isnan(error)) return error;
        worst = std::max(worst, std::abs(error));
    }
    return worst;
}

TEST_CASE("every method is right past its blocks, with the same bits on any number of threads") {
    constexpr product_case cases[] = {
        {"tiles in place", 1045, 260, 19},
        {"tiles in place", 530, 5, 520},
        {"tiles in place", 13, 33, 17, false, false, 47},
        {"tiles on packed panels", 71, 263, 279},
        {"tiles on packed panels", 20, 131, 531},
        {"tiles on packed panels", 7, 300, 300},
        {"tiles on packed panels", 26, 100, 600, true},
        {"tiles on packed panels", 523, 258, 21, true, true},
        {"tiles on packed panels", 14, 20, 1030, false, true, 3},
        {"dot products", 1, 2100, 301, false, true},
        {"dot products", 7, 2051, 259, true, true},
        {"dot products", 12, 400, 270, false, true},
        {"dot products", 600, 2100, 3},
        {"sum of scaled rows", 1, 530, 2100},
        {"sum of scaled rows", 2077, 300, 1, true},
    };
    for (const product_case& c : cases) {
        INFO(c.batch, " x ", c.rows, " x ", c.depth, " x ", c.columns);
        auto left = test::random<cube<float>>({c.batch, c.rows, c.depth}, 1, -1, 1);
        auto right = test::random<cube<float>>({c.batch, c.depth, c.columns}, 2, -1, 1);
        const planes a = matrices(left, c.a_transposed);
        const planes b = matrices(right, c.b_transposed);
        cube<float> alone({c.batch, c.rows, c.columns});
        const auto call = to::prepare(to::host{.threads = 1}, product, alone, a, b);
        call();
        CHECK(describes(call, c.method));
        CHECK(worst_error(alone, a, b) < 1e-4);

        const int64_t workspace = call.workspace_bytes();
        cube<float> other(alone.extents());
        call(other, matrices(left, !c.a_transposed), matrices(right, !c.b_transposed));
        CHECK(call.workspace_bytes() == workspace);

        for (const int threads : {2, 3, 6}) {
            cube<float> shared(alone.extents());
            to::prepare(to::host{.threads = threads}, product, shared, a, b)();
            CHECK(std::equal(alone.begin(), alone.end(), shared.begin()));
        }
    }
}

TEST_CASE("a small static product needs no workspace, and threads share a batch of them") {
    constexpr auto layer = [](value a, value b, value bias) { return relu(matmul(a, b) + bias); };
    const auto a = test::random<to::tensor<float, dyn, 16, 16>>({100, 16, 16});
    const auto b = test::random<to::tensor<float, dyn, 16, 16>>({100, 16, 16}, 2);
    const auto bias = test::random<to::tensor<float, 16>>({16}, 3);
    to::tensor<float, dyn, 16, 16> out({100, 16, 16});
    const auto call = to::prepare(to::host{.threads = 2}, layer, out, a, b, bias);
    call();
    CHECK(describes(call, "unrolled register tiles"));
    CHECK(call.workspace_bytes() == 0);
    using reference::from;
    CHECK(reference::difference(out, relu(matmul(from(a), from(b)) + from(bias))) == "");
}

} // namespace
