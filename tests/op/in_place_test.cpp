// An output may be the very view that is an input, whatever the function does with it.
#include <op/checks.hpp>

TEST_CASE("an input that is read out of step with its replacement is copied first") {
    constexpr auto mirror = [](value x) { return transpose(x, {1, 0}) + x * 10; };
    using square = to::strided_view<float, dyn, dyn>;
    auto x = filled<matrix<float>>({2, 2}, {1, 2, 3, 4});
    const square forward(x);
    test::run_into(mirror, forward, forward);
    check_near(x, {11, 23, 32, 44});

    x = filled<matrix<float>>({2, 2}, {1, 2, 3, 4});
    const square backward(&x(1, 1), {2, 2}, {-2, -1});
    test::run_into(mirror, backward, backward);
    check_near(x, {11, 23, 32, 44});

    auto wide = filled<matrix<float>>({2, 3}, {1, 2, 3, 4, 5, 6});
    CHECK_REFUSED("output 0 overlaps argument 0", test::run_into(mirror, wide.subview(1, 1, 3), wide.subview(1, 0, 2)));
    check_near(wide, {1, 2, 3, 4, 5, 6});
}

// The lambda is local on purpose: nvcc cannot name one, so it must not reach any kernel's type.
TEST_CASE("an output may overlap an input that only an earlier stage reads") {
    constexpr auto total = [](value x) { return reduce_sum(reduce_max(x, {1}), {0}); };
    auto x = filled<to::tensor<float, 2, 2>>({2, 2}, {1, 2, 3, 4});
    test::run_into(total, to::view<float, 1, 1>(&x(0, 1)), x);
    check_near(x, {1, 6, 3, 4});
}
