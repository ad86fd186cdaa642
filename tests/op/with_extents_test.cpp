// Stating extents, and what the trace works out about them by itself.
#include <op/checks.hpp>

namespace {

constexpr auto plus_alike = [](value a, value b) { return a + with_extents(b, {a.extent(0), 2}); };
constexpr auto plus_positions = [](value x, value table) { return x + slice(table, 0, 0, x.extent(0)); };
constexpr auto keeps_its_length = [](value x, value table) {
    const value y = plus_positions(x, table);
    return y.extent(0).is(x.extent(0)) ? y : x;
};

using pairs = to::tensor<float, dyn, 2>;
using three_positions = to::tensor<float, 3>;

} // namespace

TEST_CASE("with_extents checks extents that would otherwise broadcast") {
    static_assert(test::stages<pairs, matrix<float>>(plus_alike) == 1);
    static_assert(test::rejects<pairs, to::tensor<float, dyn, 1>>(plus_alike, "axis 1 has extent 1, but must have 2"));
    static_assert(test::rejects<pairs, three_positions>(plus_alike, "must have rank 2"));
    const auto a = test::counting<pairs>({2, 2});
    check_near(test::run(plus_alike, a, test::counting<matrix<float>>({2, 2})), {0, 2, 4, 6});
    CHECK_REFUSED("with_extents: axis 0 has extent 1, but must have 2",
                  test::run(plus_alike, a, matrix<float>({1, 2})));
}

TEST_CASE("a table sliced to a length broadcasts to that very length, and one too short is refused") {
    const auto table = filled<three_positions>({3}, {10, 20, 30});
    check_near(test::run(keeps_its_length, vector_of<float>({1}), table), {11});
    check_near(test::run(keeps_its_length, vector_of<float>({1, 2, 3}), table), {11, 22, 33});
    CHECK_REFUSED("cannot broadcast extent 4 with extent 3",
                  test::run(keeps_its_length, vector_of<float>({1, 2, 3, 4}), table));
}
