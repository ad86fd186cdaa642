// scaled_sum: its layouts, types, aliasing and refusals.
#include <op/checks.hpp>

namespace {

using strided = test::strided_matrix<float>;

constexpr auto weighted = [](value a, value b, value s0, value s1) { return to::scaled_sum({s0, s1}, {a, b}); };
constexpr auto constant = [](value a, value b) { return to::scaled_sum({0.5F, 2.0F}, {a, b}); };

constexpr auto typed = [](value narrow, value small, value wide) {
    return std::tuple{to::scaled_sum({1, 1, 1}, {narrow, small, small}), to::scaled_sum({0.5F}, {small}),
                      to::scaled_sum<std::int8_t>({-0.5F}, {narrow}), to::scaled_sum<std::uint8_t>({1}, {narrow}),
                      to::scaled_sum<double>({1, 1}, {small, wide})};
};

} // namespace

TEST_CASE("sources and the destination may each have their own layout") {
    auto a = filled<matrix<float>>({2, 3}, {1, 2, 3, 4, 5, 6});
    auto columns = filled<matrix<float>>({3, 2}, {10, 40, 20, 50, 30, 60});
    const strided b(columns.data(), {2, 3}, {1, 2});
    matrix<float> out({2, 3});
    test::run_into(weighted, strided(out), strided(a), b, 2.0F, -1.0F);
    check_near(out, {-8, -16, -24, -32, -40, -48});
    test::run_into(weighted, strided(out.data(), {2, 3}, {1, 2}), strided(a), b, 2.0F, -1.0F);
    check_near(out, {-8, -32, -16, -40, -24, -48});
}

TEST_CASE("it works in place onto any source") {
    for (const int onto : {0, 1}) {
        auto a = test::random<matrix<float>>({19, 45}, 1);
        auto b = test::random<matrix<float>>({19, 45}, 2);
        const auto wanted = test::tabulate(a.size(), [&](std::int64_t i) { return 3.0 * a.data()[i] - b.data()[i]; });
        test::run_into(weighted, strided(onto == 0 ? a : b), strided(a), strided(b), 3.0F, -1.0F);
        check_near(onto == 0 ? a : b, wanted, 1e-6);
    }
}

TEST_CASE("unequal dims are refused by source, axis and both values, even where they would broadcast") {
    matrix<float> a({2, 3});
    matrix<float> row({1, 3});
    auto out = filled<matrix<float>>({2, 3}, {7, 7, 7, 7, 7, 7});
    CHECK_REFUSED("scaled_sum: source 1 has extent 1 on axis 0, but source 0 has 2",
                  test::run_into(weighted, strided(out), strided(a), strided(row), 1.0F, 1.0F));
    check_near(out, {7, 7, 7, 7, 7, 7});
}

static_assert(test::rejects<to::tensor<float, 2, 3>, to::tensor<float, 2, 4>>(
    constant, "scaled_sum: source 1 has extent 4 on axis 1, but source 0 has 3"));
static_assert(test::rejects<matrix<float>, test::vector<float>>(constant, "source 1 has rank 1, but source 0 has"));
static_assert(test::rejects<float>([](value a) { return to::scaled_sum({1, 2}, {a}); }, "1 source(s) but 2 scale(s)"));
static_assert(test::rejects<matrix<float>>([](value a) { return to::scaled_sum({a}, {a}); }, "scale 0 must be one"));
static_assert(test::stages<matrix<float>, strided>(constant) == 1);

TEST_CASE("a null pointer is refused unless its shape is empty") {
    matrix<float> a({2, 3});
    const strided none(nullptr, {0, 3}, {3, 1});
    CHECK_NOTHROW(test::run_into(weighted, none, none, none, 1.0F, 1.0F));
    if (test::on_host)
        CHECK_REFUSED("argument 1 is a null pointer",
                      test::run_into(weighted, strided(a), strided(a), strided(nullptr, {2, 3}, {3, 1}), 1.0F, 1.0F));
}

TEST_CASE("sums are made in f32 or f64, and integer results round to even and saturate") {
    const auto [narrow, halved, negated, bytes, wide] =
        test::run(typed, vector_of<to::bfloat16>({256, 3, -600, 5}), vector_of<std::int8_t>({1, 3, 5, -7}),
                  vector_of<double>({1e-10, 0, 0, 0}));
    static_assert(test::holds<decltype(narrow), to::bfloat16> && test::holds<decltype(halved), std::int8_t>);
    check_near(narrow, {258, 9, -592, -9});
    check_near(halved, {0, 2, 2, -4});
    check_near(negated, {-128, -2, 127, -2});
    check_near(bytes, {255, 3, 0, 5});
    check_near(wide, {1 + 1e-10, 3, 5, -7});
}

TEST_CASE("a destination of another type rounds the sum once") {
    test::vector<to::half> out({2});
    test::run_into(constant, out, vector_of<float>({4098, 1}), vector_of<float>({0.25, 1}));
    check_near(out, {2050, 2.5});
}
