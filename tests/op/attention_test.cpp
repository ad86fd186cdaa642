// attention, against its definition in plain loops.
#include <op/checks.hpp>

namespace {

template <class T>
using heads_of = to::tensor<T, dyn, dyn, dyn, dyn>;
template <class T>
using strided_heads = to::strided_view<const T, dyn, dyn, dyn, dyn>;

struct sizes {
    int64_t batch, heads, key_heads, queries, keys, features, values;
};

/// `bias(batch, head, query, key)` is added to each score.
template <class Q, class K, class V, class Bias>
std::vector<double> by_definition(const Q& q, const K& k, const V& v, double scale, Bias bias) {
    std::vector<double> all;
    for (int64_t row = 0; row < q.extent(0) * q.extent(1) * q.extent(2); ++row) {
        const int64_t i = row % q.extent(2);
        const int64_t h = row / q.extent(2) % q.extent(1);
        const int64_t b = row / q.extent(2) / q.extent(1);
        const int64_t shared = h / (q.extent(1) / k.extent(1));
        std::vector<double> sums(v.extent(3));
        double total = 0;
        for (int64_t j = 0; j < k.extent(2); ++j) {
            double score = 0;
            for (int64_t d = 0; d < q.extent(3); ++d) score += double{q(b, h, i, d)} * k(b % k.extent(0), shared, j, d);
            const double weight = std::exp(score * scale + bias(b, h, i, j));
            total += weight;
            for (int64_t d = 0; d < v.extent(3); ++d) sums[d] += weight * v(b % v.extent(0), shared, j, d);
        }
        for (const double sum : sums) all.push_back(total == 0 ? 0 : sum / total);
    }
    return all;
}

template <class Q = float, class KV = Q>
struct inputs {
    sizes n;
    heads_of<Q> q = test::random<heads_of<Q>>({n.batch, n.heads, n.queries, n.features}, 1);
    heads_of<KV> k = test::random<heads_of<KV>>({n.batch, n.key_heads, n.keys, n.features}, 2);
    heads_of<KV> v = test::random<heads_of<KV>>({n.batch, n.key_heads, n.keys, n.values}, 3);

    double scale() const { return 1 / std::sqrt(std::max(static_cast<double>(n.features), 1.0)); }
    double causal_bias(int64_t query, int64_t key) const { return key - n.keys <= query - n.queries ? 0 : -test::inf; }
    std::vector<double> causal() const {
        return by_definition(q, k, v, scale(),
                             [&](int64_t, int64_t, int64_t i, int64_t j) { return causal_bias(i, j); });
    }
};

constexpr auto causal = [](value q, value k, value v) { return attention(q, k, v, {.causal = true}); };

/// One query and many, a cache in pieces, more queries than keys, heads of odd widths, and nothing to attend to.
constexpr sizes cases[] = {{1, 4, 1, 1, 1100, 16, 16}, {2, 3, 3, 1, 37, 40, 72}, {1, 2, 1, 3, 70, 24, 8},
                           {1, 6, 2, 50, 130, 9, 13},  {2, 1, 1, 21, 5, 8, 3},   {1, 1, 1, 17, 600, 5, 4},
                           {1, 130, 1, 2, 3, 2, 2},    {1, 2, 2, 2, 9, 3, 140},  {1, 2, 1, 3, 0, 4, 4},
                           {1, 1, 1, 2, 3, 0, 2},      {1, 2, 1, 0, 3, 4, 4}};

} // namespace

TEST_CASE("causal attention with grouped heads matches its definition") {
    for (const sizes& n : cases) {
        CAPTURE(&n - cases);
        const inputs<> x{n};
        check_near(test::run(causal, strided_heads<float>(x.q), strided_heads<float>(x.k), strided_heads<float>(x.v)),
                   x.causal(), 2e-6);
    }
}

TEST_CASE("keys and values may have any strides, and be shared by a batch") {
    for (const int64_t queries : {1, 20}) {
        const inputs<> x{{3, 2, 1, queries, 24, 8, 8}};
        const strided_heads<float> k(x.k.data(), {1, 1, 24, 8}, {0, 0, 1, 24});
        const strided_heads<float> v(x.v.data() + 23 * 16, {1, 1, 24, 8}, {0, 0, -16, 2});
        check_near(test::run(causal, strided_heads<float>(x.q), k, v),
                   by_definition(x.q, k, v, x.scale(),
                                 [&](int64_t, int64_t, int64_t i, int64_t j) { return x.causal_bias(i, j); }),
                   2e-6);
    }
}

TEST_CASE("a mask of bool hides keys whatever they hold, and a query that sees none gives zeros") {
    constexpr auto f = [](value q, value k, value v, value seen) {
        return attention(q, k, v, seen, {.scale = 0.25}) + 1;
    };
    static_assert(test::stages<heads_of<float>, heads_of<to::half>, heads_of<to::half>, heads_of<bool>>(f) == 1);
    for (const sizes& n : {sizes{2, 2, 1, 1, 700, 16, 8}, {2, 2, 2, 35, 210, 7, 9}}) {
        inputs<float, to::half> x{n};
        heads_of<bool> seen({n.batch, 1, n.queries, n.keys});
        for (int64_t i = 0; i < n.queries; ++i)
            for (int64_t j = 1; j < n.keys; ++j) seen(1, 0, i, j) = (i + j) % 3 != 0 && (j < 20 || j > 195) && i != 7;
        auto wanted = by_definition(x.q, x.k, x.v, 0.25, [&](int64_t b, int64_t, int64_t i, int64_t j) {
            return seen(b, 0, i, j) ? 0 : -test::inf;
        });
        for (double& each : wanted) ++each;
        x.k(1, 0, 0, 0) = to::half(NAN);
        check_near(test::run(f, x.q, x.k, x.v, seen), wanted, 2e-6);
    }
}

TEST_CASE("a floating mask is added to the scores, in f64 too") {
    constexpr auto f = [](value q, value k, value v, value bias) { return attention(q, k, v, transpose(bias)); };
    for (const sizes& n : {sizes{1, 2, 1, 2, 40, 8, 8}, {1, 2, 2, 19, 33, 5, 6}}) {
        const inputs<double> x{n};
        auto bias = test::random<matrix<float>>({n.keys, n.queries}, 4, -30, 30);
        bias(3, 1) = -INFINITY;
        check_near(
            test::run(f, x.q, x.k, x.v, bias),
            by_definition(x.q, x.k, x.v, x.scale(), [&](int64_t, int64_t, int64_t i, int64_t j) { return bias(j, i); }),
            1e-13);
    }
}

TEST_CASE("large scores do not overflow, NaN reaches its own row only, and two axes are enough") {
    for (const int64_t queries : {3, 30}) {
        matrix<float> q({queries, 1});
        q(0, 0) = 1e4F;
        q(1, 0) = NAN;
        std::vector<double> wanted(queries, 4);
        wanted[0] = 2;
        wanted[1] = test::nan;
        check_near(test::run([](value q, value k, value v) { return attention(q, k, v); }, q,
                             filled<matrix<float>>({3, 1}, {-50, 70, 69}), filled<matrix<float>>({3, 1}, {1, 2, 9})),
                   wanted, 1e-6);
    }
}

TEST_CASE("an element by itself is the definition's") {
    const inputs<> x{{1, 4, 2, 5, 4, 3, 2}};
    const to::op::attention op{{.causal = true}};
    check_near(test::tabulate(40,
                              [&](int64_t i) {
                                  return op.compute({0, i / 10, i / 2 % 5, i % 2}, x.q.view(), x.k.view(), x.v.view());
                              }),
               x.causal(), 2e-6);
}

TEST_CASE("attention refuses extents that do not agree") {
    const auto run = [](const sizes& n, int64_t features, int64_t values) {
        const inputs<> x{n};
        const heads_of<float> k({1, n.key_heads, n.keys, features});
        const heads_of<float> v({1, n.key_heads, values, n.values});
        return test::run(causal, strided_heads<float>(x.q), strided_heads<float>(k), strided_heads<float>(v));
    };
    CHECK_REFUSED("attention: the 3 heads of k must divide the 4 of q", run({1, 4, 3, 1, 2, 2, 2}, 2, 2));
    CHECK_REFUSED("attention: the 0 heads of k must divide the 4 of q", run({1, 4, 0, 1, 2, 2, 2}, 2, 2));
    CHECK_REFUSED("attention: q has 2 features, but k has 5", run({1, 4, 2, 1, 2, 2, 2}, 5, 2));
    CHECK_REFUSED("attention: there are 2 keys, but 3 values", run({1, 4, 2, 1, 2, 2, 2}, 2, 3));
}

static_assert(test::rejects<matrix<float>, matrix<int>>([](value x, value mask) { return attention(x, x, x, mask); },
                                                        "attention: the mask must hold bool or floating-point"));
static_assert(test::rejects<test::vector<float>>([](value x) { return attention(x, x, x); }, "at least two axes"));
