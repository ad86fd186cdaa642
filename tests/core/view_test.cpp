// Views and owners: their extents, indexing, conversions and refusals.
#include <op/checks.hpp>

#include <sstream>

static_assert(std::is_trivially_copyable_v<to::view<float, dyn, 3>>);
static_assert(std::is_trivially_copyable_v<to::strided_view<const to::half, dyn, to::dim{1, 4}>>);
static_assert(!std::is_copy_constructible_v<matrix<float>> && std::is_nothrow_move_constructible_v<matrix<float>>);
static_assert(std::is_convertible_v<matrix<float>&, to::view<const float, dyn, 3>>);
static_assert(std::is_convertible_v<to::view<float, 2, 3>, to::strided_view<const float, dyn, dyn>>);
static_assert(!std::is_convertible_v<const matrix<float>&, to::view<float, dyn, dyn>>);
static_assert(!std::is_convertible_v<to::view<float, 2, 3>, to::view<float, 2, 4>>);
static_assert(!std::is_convertible_v<to::view<float, 2, 3>, to::view<double, 2, 3>>);
static_assert(!std::is_convertible_v<to::strided_view<float, 2, 3>, to::view<float, 2, 3>>);
// `x[i] = y[i]` would only repoint a temporary.
static_assert(!std::is_assignable_v<to::view<float, 3>, to::view<float, 3>>);

TEST_CASE("an owner is aligned zeros, and a clone has elements of its own") {
    to::tensor<float, dyn, 5> x({3, 5});
    CHECK(reinterpret_cast<std::uintptr_t>(x.data()) % 64 == 0);
    check_near(x, std::vector<double>(15));
    x(2, 1) = 7;
    const auto copy = x.clone();
    x(2, 1) = 8;
    CHECK(copy.data()[11] == 7);
    CHECK(copy.shape() == x.shape());
}

TEST_CASE("moving an owner keeps its address, and leaves nothing that a call could read") {
    test::vector<float> x({4});
    const float* address = x.data();
    test::vector<float> moved = std::move(x);
    CHECK(moved.data() == address);

    test::vector<float> small({1});
    small = std::move(moved);
    CHECK(small.data() == address);
    CHECK(small.size() == 4);
    CHECK(moved.data() == nullptr); // NOLINT(bugprone-use-after-move)
}

TEST_CASE("owners come in rank 0, rank 1, rank 8 and empty") {
    CHECK(to::tensor<double>({})() == 0);
    CHECK(test::vector<bool>({std::size_t{3}}).size() == 3);
    CHECK(to::tensor<std::int8_t, 2, 1, 2, 1, 2, 1, 2, dyn>({2, 1, 2, 1, 2, 1, 2, 3}).size() == 48);
    CHECK(matrix<float>({0, 7}).clone().extent(-1) == 7);
}

TEST_CASE("extents that the type forbids, negative ones and overflowing ones are refused") {
    float element = 0;
    CHECK_REFUSED("extent 4 was given for axis 1, but its type says 3", to::tensor<float, dyn, 3>({2, 4}));
    CHECK_REFUSED("its type says 1 to 4", to::view<float, to::dim{1, 4}>(&element, {5}));
    CHECK_REFUSED("extent -1 of axis 0 is negative", matrix<float>({-1, 2}));
    CHECK_REFUSED("overflow", matrix<float>({int64_t{1} << 31, int64_t{1} << 31}));
    CHECK_REFUSED("overflow", test::strided_matrix<float>(&element, {INT64_MAX, 2}, {0, 0}));
    CHECK_REFUSED("axis 2 does not exist at rank 2", matrix<float>({1, 1}).extent(2));
    matrix<float> x({2, 4});
    CHECK_REFUSED("extent 4 was given for axis 1", to::view<float, dyn, 3>(x));
}

TEST_CASE("indexing, rows and subviews agree on where an element is") {
    auto x = test::counting<cube<int>>({2, 3, 4});
    CHECK(x(1, 2, 3) == 23);
    CHECK(x[1][2](3) == 23);
    CHECK(x[1].shape() == to::shape(to::dtype::i32, {3, 4}));

    const auto middle = x.subview(-1, 1, 3);
    CHECK(middle.shape() == to::shape(to::dtype::i32, {2, 3, 2}));
    CHECK(middle(1, 2, 1) == 22);
    CHECK(middle.subview(1, 2, 3)[1](0, 0) == 21);
    CHECK(x.subview(0, 2, 2).size() == 0);
    CHECK_REFUSED("2 to 5 is not within extent 4 of axis 2", x.subview(2, 2, 5));
    CHECK_REFUSED("2 to 1 is not within", x.subview(2, 2, 1));
}

TEST_CASE("strides may be zero and negative") {
    const int elements[] = {0, 1, 2};
    const test::strided_matrix<const int> x(elements + 2, {5, 3}, {0, -1});
    CHECK(x(4, 0) == 2);
    CHECK(x[3](2) == 0);
    CHECK(x.subview(1, 1, 3)(2, 0) == 1);
}

TEST_CASE("a shape prints its type and extents") {
    std::ostringstream text;
    text << matrix<to::bfloat16>({2, 0}).shape() << to::tensor<bool>{}.shape();
    CHECK(text.str() == "bf16[2, 0]bool[]");
}
