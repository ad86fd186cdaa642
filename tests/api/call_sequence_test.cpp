// Calls that share their memory.
#include <op/checks.hpp>
#include <tensorops/call_sequence.hpp>

namespace {
constexpr auto doubled_sums = [](value x) { return cumsum(x * 2, 0); };
} // namespace

TEST_CASE("a sequence runs its calls in turn, each time on what its inputs then hold") {
    auto x = vector_of<float>({1, 2, 3});
    auto y = vector_of<float>({0, 0, 0});
    to::call_sequence calls(to::host{});
    const auto first = calls.temporary<float, dyn>({3});
    calls.add(doubled_sums, first, calls.input(x.view()));
    const auto second = calls.temporary<float, dyn>({3});
    calls.add(doubled_sums, second, first);
    calls.release(first);
    CHECK(calls.temporary<float, dyn>({2}).data() == first.data());
    calls.add([](value a, value b) { return a + b; }, calls.output(y.view()), second, 0.5F);
    calls();
    check_near(y, {4.5, 16.5, 40.5});
    x(0) = 0;
    calls();
    check_near(y, {0.5, 8.5, 28.5});
}

TEST_CASE("a sequence refuses a wrong shape when the call is added, and an output that overlaps") {
    auto x = vector_of<float>({1, 2, 3});
    to::call_sequence calls(to::host{});
    CHECK_THROWS_AS(calls.add(doubled_sums, calls.temporary<float, dyn>({2}), x), to::invalid_argument);
    calls.input(x.view());
    CHECK_THROWS_WITH(calls.output(x.view()), doctest::Contains("overlaps"));
}
