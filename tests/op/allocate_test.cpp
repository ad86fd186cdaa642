// allocate, and the builtins that frame a program.
#include <op/checks.hpp>

#include <sstream>

namespace {

using two_dims = to::tensor<std::int64_t, 2>;

constexpr auto allocations = [](value dims) {
    return std::tuple{to::allocate<float>({2, 3}), to::allocate<to::half>({to::dim{1, 4}, 2}),
                      to::allocate<std::int8_t>({to::dim{0, 4}, to::dim{2, 5}}, dims), to::allocate<bool>(dims)};
};
constexpr auto unbounded = [](value dims) { return to::allocate<float>(dims); };

constexpr auto framed = [](value x, value y) {
    const value table = to::literal<float>({2, 2}, {1, 2, 3, 4});
    const value two = 2.0;
    const value product = named(x, "x") * table;
    return std::tuple{product + two * two, transpose(reduce_sum(product, {0})) + y, table};
};

} // namespace

TEST_CASE("allocate gives zeros of the declared type, for a static, bounded or given shape") {
    const auto [fixed, largest, bounded, free] = test::run(allocations, test::dims(3, 4));
    static_assert(std::is_same_v<decltype(fixed), const to::tensor<float, 2, 3>>);
    static_assert(std::is_same_v<decltype(largest), const to::tensor<to::half, 4, 2>>);
    static_assert(std::is_same_v<decltype(bounded), const to::tensor<std::int8_t, to::dim{0, 4}, to::dim{2, 5}>>);
    static_assert(std::is_same_v<decltype(free), const matrix<bool>>);
    check_near(fixed, std::vector<double>(6));
    check_near(largest, std::vector<double>(8));
    check_near(bounded, std::vector<double>(12));
    check_near(free, std::vector<double>(12));
    CHECK(std::get<2>(test::run(allocations, test::dims(0, 2))).size() == 0);
}

TEST_CASE("allocate overwrites what its output held") {
    auto out = filled<matrix<float>>({1, 3}, {1, 2, 3});
    test::run_into(unbounded, out, test::dims(1, 3));
    check_near(out, {0, 0, 0});
}

TEST_CASE("allocate refuses dims that are out of bounds, negative or overflowing") {
    CHECK_REFUSED("allocate: extent 5 of axis 0 is outside 0 to 4", test::shapes(allocations, test::dims(5, 2)));
    CHECK_REFUSED("allocate: extent 1 of axis 1 is outside 2 to 5", test::shapes(allocations, test::dims(1, 1)));
    CHECK_REFUSED("allocate: extent -1 of axis 1 is negative", test::shapes(unbounded, test::dims(2, -1)));
    CHECK_REFUSED("allocate: the extents overflow", test::shapes(unbounded, test::dims(1LL << 32, 1LL << 32)));
    CHECK(test::shapes(unbounded, test::dims(1LL << 32, 7)) == "f32[4294967296, 7]");
}

static_assert(test::rejects<to::tensor<float, 2>>(unbounded, "allocate: the dims must be integers"));
static_assert(test::rejects<to::tensor<int, 1, 2>>(unbounded, "allocate: the dims must have rank 1, not 2"));
static_assert(test::rejects<to::tensor<int, 9>>(unbounded, "allocate: more than 8 dims"));
static_assert(test::rejects<test::vector<int>>(unbounded, "of static length"));
static_assert(test::rejects<to::tensor<int, 3>>(allocations, "allocate: the shape has rank 2, but 3 dims are given"));
static_assert(test::rejects<two_dims>([](value) { return to::allocate<float>({2, -3}); }, "is negative"));

TEST_CASE("literals, parameters and several results work together") {
    const auto [shifted, sums, table] =
        test::run(framed, filled<to::tensor<float, 2, 2>>({2, 2}, {1, 1, 2, 2}), vector_of<float>({0, 10}));
    check_near(shifted, {5, 6, 10, 12});
    check_near(sums, {7, 17, 10, 20});
    check_near(table, {1, 2, 3, 4});
}

TEST_CASE("a plan prints its builtins, and its workspace as allocates") {
    std::ostringstream text;
    text << to::plan<to::tensor<float, 2, 2>, to::outline<float, dyn>>(framed);
    for (const char* part : {"@param:x", "@literal", "@outline", "@return", "allocate"})
        CHECK_MESSAGE(text.str().find(part) != std::string::npos, text.str());
}

TEST_CASE("outlines give shapes with no buffers") {
    CHECK(test::shapes(framed, to::outline<float, 2, 2>{}, to::outline<float, dyn>({1'000'000'000'000})) ==
          "f32[2, 2] f32[2, 1000000000000] f32[2, 2]");
}

TEST_CASE("builtins are reflected like any op, and refuse to compute") {
    to::builtin::param first;
    to::builtin::param second;
    second.order = 1;
    CHECK((first != second));
    CHECK(to::hash(first) != to::hash(second));
    CHECK(to::to_string(to::builtin::returns{}) == "@return");
    CHECK_REFUSED("@param: it is a builtin", first.compute());
    CHECK_REFUSED("@literal: it is a builtin", to::builtin::literal{}.compute());
    CHECK_REFUSED("@outline: it is a builtin", to::builtin::outline{}.compute());
    CHECK_REFUSED("@return: it is a builtin", to::builtin::returns{}.compute(1.0F));
}
