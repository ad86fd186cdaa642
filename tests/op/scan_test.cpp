// cumsum along each axis, in each direction.
#include <op/checks.hpp>

namespace {

constexpr auto along_each_axis = [](value x) {
    return std::tuple{cumsum(x, 0, {.exclusive = true}), cumsum(x, 1, {.reverse = true}) * 2, cumsum(x, -1)};
};
constexpr auto of_types = [](value flags, value narrow, value bytes) {
    return std::tuple{cumsum(flags, 0, {.exclusive = true, .reverse = true}), cumsum(narrow, 0), cumsum(bytes, 0)};
};

} // namespace

TEST_CASE("cumsum matches a plain loop, for few and many lines of any length") {
    using extents = std::array<int64_t, 3>;
    for (const extents& n : {extents{1, 1, 1},
                             {2, 0, 3},
                             {3, 11, 21},
                             {1, 2, 2500},
                             {1, 9, 1100},
                             {2, 1100, 3},
                             {1030, 1, 7},
                             {300, 3, 3},
                             {1, 8300, 1}}) {
        // Whole numbers have the same sums in any order.
        auto stored = test::random<cube<float>>(n, 1, -50, 50);
        for (float& each : stored) each = std::round(each);
        for (const bool backward : {false, true}) {
            const int64_t step = backward && stored.size() != 0 ? -1 : 1;
            const to::strided_view<const float, dyn, dyn, dyn> x(step < 0 ? stored.end() - 1 : stored.begin(), n,
                                                                 {step * n[1] * n[2], step * n[2], step});
            const int64_t size = x.size();
            auto at = [&](int64_t i) { return double{x.data()[i * step]}; };
            std::vector<double> first(size);
            std::vector<double> middle(size);
            std::vector<double> last(size);
            for (int64_t i = 0, plane = n[1] * n[2]; i < size; ++i) {
                const int64_t j = size - 1 - i;
                first[i] = i < plane ? 0 : first[i - plane] + at(i - plane);
                middle[j] = 2 * at(j) + (i % plane < n[2] ? 0 : middle[j + n[2]]);
                last[i] = at(i) + (i % n[2] == 0 ? 0 : last[i - 1]);
            }
            const auto results = test::run(along_each_axis, x);
            check_near(std::get<0>(results), first);
            check_near(std::get<1>(results), middle);
            check_near(std::get<2>(results), last);
        }
    }
}

TEST_CASE("a long running sum stays accurate") {
    const float tenth = 0.1F;
    const int64_t n = test::on_host ? 3'000'000 : 40'000;
    const auto sums =
        test::run([](value x) { return cumsum(x, 0); }, to::strided_view<const float, dyn>(&tenth, {n}, {0}));
    check_near(sums, test::tabulate(n, [&](int64_t i) { return static_cast<double>(i + 1) * tenth; }), 1e-6);
}

TEST_CASE("cumsum counts bool, accumulates bfloat16 in f32, and wraps integers") {
    const auto [counts, narrow, bytes] =
        test::run(of_types, vector_of<bool>({true, true, false, true}), vector_of<to::bfloat16>({256, 1, 1}),
                  vector_of<std::int8_t>({100, 100}));
    static_assert(test::holds<decltype(counts), int64_t>);
    check_near(counts, {2, 1, 1, 0});
    check_near(narrow, {256, 256, 258});
    check_near(bytes, {100, -56});
}

static_assert(test::stages<matrix<float>>([](value x) { return cumsum(transpose(x), 1) > 0.5; }) == 1);
static_assert(test::rejects<float>([](value x) { return cumsum(x, 0); }, "cumsum: axis 0 does not exist at rank 0"));
