// Packed weights on the host: in products, in other ops, and on threads.
#include <op/checks.hpp>

#include <sstream>

namespace {

constexpr auto times = [](value a, value w) { return matmul(a, w); };
constexpr auto times_transposed = [](value a, value w) { return matmul(a, transpose(w)); };

/// Whole numbers have the same sums in any order.
template <class Tensor>
Tensor whole(const typename Tensor::extents_type& extents, std::uint64_t seed) {
    auto x = test::random<Tensor>(extents, seed, -8, 8);
    for (auto& each : x) each = std::round(static_cast<float>(each));
    return x;
}

template <class F, class... Arguments>
std::string described(F f, const Arguments&... arguments) {
    auto out = to::run(to::host{}, f, arguments...);
    std::ostringstream text;
    text << to::prepare(to::host{}, f, out, arguments...);
    return text.str();
}

} // namespace

TEST_CASE_TEMPLATE("a packed operand gives the product of the plain one", T, float, to::bfloat16) {
    for (const auto [rows, depth, columns] : {std::array<int64_t, 3>{1, 300, 70},
                                              {2, 5, 600},
                                              {7, 33, 16},
                                              {23, 1700, 45},
                                              {150, 530, 290},
                                              {3, 9000, 20},
                                              {4, 1, 9},
                                              {4, 9, 1},
                                              {2, 0, 3}}) {
        CAPTURE(depth);
        const auto a = whole<matrix<float>>({rows, depth}, 1);
        const auto w = whole<matrix<T>>({depth, columns}, 2);
        const auto wanted = test::elements(to::run(to::host{}, times, a, w));
        const test::strided_matrix<const T> flipped(w.data(), {columns, depth}, {1, columns});
        for (const to::host on : {to::host{}, to::host{.threads = 3}}) {
            // Each is also used the other way round than it was packed for.
            for (const bool transposed : {false, true}) {
                check_near(to::run(on, times, a, to::prepack(on, w, {.transposed = transposed})), wanted);
                if constexpr (std::is_same_v<T, float>)
                    check_near(to::run(on, times_transposed, a, to::prepack(on, flipped, {.transposed = transposed})),
                               wanted);
            }
        }
    }
}

TEST_CASE("a product reads the panels where they are") {
    const matrix<float> a({5, 40});
    const auto w = to::prepack(to::host{}, matrix<float>({40, 40}));
    const auto flipped = to::prepack(to::host{}, matrix<float>({40, 40}), {.transposed = true});
    static_assert(test::stages<matrix<float>, to::packed_tensor<float, dyn, dyn>>(times_transposed) == 1);
    CHECK(described(times, a, w).find("prepacked panels") != std::string::npos);
    CHECK(described(times_transposed, a, flipped).find("prepacked panels") != std::string::npos);
    CHECK(described(times, a, flipped).find("prepacked panels") == std::string::npos);
}

TEST_CASE("batches and slices of packed weights") {
    constexpr auto f = [](value a, value w, value first) { return matmul(a, slice(slice(w, 2, first, 150), 1, 2, 9)); };
    const auto a = whole<matrix<float>>({3, 7}, 1);
    const auto w = whole<cube<float>>({2, 11, 160}, 2);
    const auto packed = to::prepack(to::host{}, w);
    for (const int first : {0, 5, 64})
        check_near(to::run(to::host{}, f, a, packed, first), test::elements(to::run(to::host{}, f, a, w, first)));
}

TEST_CASE("any op may read packed weights") {
    constexpr auto f = [](value w, value rows) { return std::tuple{gather(w, rows, 0), reduce_sum(w * 2, 0)}; };
    const auto w = test::counting<matrix<float>>({21, 19});
    const auto rows = vector_of<int>({20, 0, 17});
    const auto [picked, sums] = to::run(to::host{}, f, w, rows);
    for (const bool transposed : {false, true}) {
        const auto got = to::run(to::host{}, f, to::prepack(to::host{}, w, {.transposed = transposed}), rows);
        check_near(std::get<0>(got), test::elements(picked));
        check_near(std::get<1>(got), test::elements(sums));
    }
    const auto bytes = test::counting<matrix<std::int8_t>>({3, 5});
    check_near(to::run(
                   to::host{}, [](value x) { return x; }, to::prepack(to::host{}, bytes, {.transposed = true})),
               test::elements(bytes));
}

TEST_CASE("weights that another build packed are refused") {
    auto w = to::prepack(to::host{}, matrix<float>({4, 4}));
    w.detail.build = "another";
    CHECK_REFUSED("prepack: the weights were packed by code that was built for other",
                  to::run(to::host{}, times, matrix<float>({1, 4}), w));
}

TEST_CASE("the threads that share a long depth change no bit") {
    const auto a = test::random<matrix<float>>({9, 50000}, 1);
    const auto w = test::random<matrix<float>>({50000, 20}, 2);
    const auto alone = test::elements(to::run(to::host{.threads = 1}, times, a, w));
    for (const int threads : {2, 5}) check_near(to::run(to::host{.threads = threads}, times, a, w), alone);
    check_near(alone,
               test::tabulate(180,
                              [&](int64_t i) {
                                  double sum = 0;
                                  for (int64_t k = 0; k < 50000; ++k) sum += double{a(i / 20, k)} * w(k, i % 20);
                                  return sum;
                              }),
               1e-4);
}
