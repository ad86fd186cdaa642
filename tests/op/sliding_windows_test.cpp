// Overlapping windows along an axis.
#include <op/checks.hpp>

namespace {

constexpr auto spaced_pairs = [](value x) { return sliding_windows(x, -1, 2, 3, 2); };

} // namespace

TEST_CASE("sliding_windows gives every whole window, and refuses an axis that holds none") {
    const auto windows = test::run(spaced_pairs, test::counting<matrix<float>>({2, 8}));
    CHECK(windows.shape() == to::shape(to::dtype::f32, {2, 2, 2}));
    check_near(windows, {0, 2, 3, 5, 8, 10, 11, 13});
    CHECK_REFUSED("a window spans 3 elements, but the axis has 2", test::run(spaced_pairs, matrix<float>({2, 2})));
    static_assert(test::rejects<matrix<float>>([](value x) { return sliding_windows(x, 0, 2, 0); }, "positive"));
}
