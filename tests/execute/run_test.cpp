// The arguments and outputs of `run` and `run_into`, and their refusals.
#include <op/checks.hpp>

namespace {
constexpr auto sum = [](value a, value b) { return a + b; };
} // namespace

TEST_CASE("a result keeps what is known of its extents") {
    const to::tensor<float, dyn, 3, to::dim{1, 4}> x({2, 3, 2});
    const auto y = to::run(to::host{}, [](value v) { return -v; }, x);
    static_assert(std::is_same_v<decltype(y), decltype(x)>);
    CHECK(y.shape() == x.shape());
}

TEST_CASE("an array of tensors arrives as an array of values, and one of numbers as one value, among other arguments") {
    const std::array parts{vector_of({1.0F, 2.0F}), vector_of({10.0F}), vector_of({100.0F, 200.0F})};
    const auto y = test::run(
        [](value first, std::array<value, 3> all, value scales, value last) {
            for (int i = 0; i < 3; ++i) first += all[i] * slice(scales, 0, i, i + 1);
            return first * last;
        },
        0.5F, parts, std::array{1, 2, 3}, -1.0);
    check_near(y, {-321.5, -622.5});
}

TEST_CASE("an output of another type gets a convert, and one result may go to several outputs") {
    test::vector<std::int8_t> bytes({3});
    test::vector<to::half> halves({3});
    test::vector<bool> flags({3});
    test::run_into([](value x) { return std::tuple{x * 2, x * 2, x}; }, std::tie(bytes, halves, flags),
                   vector_of({-0.75F, 0.0F, 1024.5F}));
    check_near(bytes, {-1, 0, 127});
    check_near(halves, {-1.5, 0, 2048});
    check_near(flags, {1, 0, 1});
}

TEST_CASE("a mismatch of dynamic extents names the op and both shapes, and leaves the output untouched") {
    auto out = test::counting<matrix<float>>({2, 3});
    CHECK_THROWS_WITH_AS(test::run_into(sum, out, matrix<float>({2, 3}), matrix<float>({2, 4})),
                         "add: cannot broadcast extent 3 with extent 4 on axis 1; the inputs are f32[2, 3], f32[2, 4]",
                         to::invalid_argument);
    CHECK_REFUSED("output 0 is f32[2, 3], but the result is f32[1, 3]",
                  test::run_into(sum, out, matrix<float>({1, 3}), matrix<float>({1, 1})));
    check_near(out, {0, 1, 2, 3, 4, 5});
}

TEST_CASE("null pointers are refused unless nothing is read through them") {
    using view = to::view<float, dyn, dyn>;
    matrix<float> x({1, 3});
    CHECK_REFUSED("argument 1 is a null pointer", to::run_into(to::host{}, sum, x, x, view(nullptr, {1, 3})));
    CHECK_REFUSED("output 0 is a null pointer", to::run_into(to::host{}, sum, view(nullptr, {1, 3}), x, x));
    CHECK_NOTHROW(to::run_into(to::host{}, sum, view(nullptr, {0, 3}), view(nullptr, {0, 3}), x));
    CHECK_REFUSED("the number of threads is -1", to::run_into(to::host{.threads = -1}, sum, x, x, x));
}

static_assert(std::is_base_of_v<std::runtime_error, to::error>);
static_assert(test::rejects<float>([](value x) { return x > 0 ? x : x; }, "`if` cannot branch on it"));
static_assert(test::rejects<matrix<float>>([](value x) { return x * static_cast<int>(x.extent(0)); },
                                           "known only at run time is used as a C++ number"));
static_assert(test::rejects<float*>(sum, "each argument must be a tensor"));
