// A function far larger than a hand-written one must compile within the compilers' default limits.
#include <support/tensors.hpp>
#include <tensorops/tensorops.hpp>

namespace {

/// 2,000 nodes, each used by the two after it: as a tree it would have 2^1000 leaves.
template <class V>
constexpr V recurrence(V a, V b) {
    for (int i = 0; i < 1000; ++i) {
        const V next = (a + b) * 0.5F;
        b = a;
        a = next;
    }
    return a;
}

TEST_CASE("a function of 2,000 nodes with heavy sharing is one stage, and gives what plain floats do") {
    constexpr auto f = [](value a, value b) { return recurrence(a, b); };
    const auto a = test::random<to::tensor<float, 37>>({37}, 1);
    const auto b = test::random<to::tensor<float, 37>>({37}, 2);
    static_assert(to::plan<decltype(a), decltype(b)>(f).stage_count() == 1);

    std::vector<double> wanted(37);
    for (int i = 0; i < 37; ++i) wanted[i] = recurrence(a(i), b(i));
    test::check_near(to::run(to::host{}, f, a, b), wanted);
}

} // namespace
