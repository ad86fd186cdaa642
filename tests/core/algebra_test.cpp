// Symbolic extents, against the same arithmetic on plain integers.
#include <property/dice.hpp>
#include <tensorops/program/formula.hpp>

#include <doctest/doctest.h>
#include <tensorops/core/extent.hpp>

#include <vector>

namespace to = tensorops;

namespace {

/// A symbol, and what it must come to.
struct twin {
    to::extent symbol;
    std::int64_t number;
};

twin combined(property::dice& roll, twin a, twin b, twin c) {
    const std::int64_t x = a.number;
    const std::int64_t y = b.number;
    switch (roll.below(14)) {
    case 0:
    case 1: return {a.symbol + b.symbol, x + y};
    case 2: return {a.symbol - b.symbol, x - y};
    case 3:
    case 4: return {a.symbol * b.symbol, x * y};
    case 5:
    case 6: return y == 0 ? a : twin{a.symbol / b.symbol, x / y};
    case 7: return y == 0 ? a : twin{a.symbol % b.symbol, x % y};
    case 8: return {min(a.symbol, b.symbol), std::min(x, y)};
    case 9: return {max(a.symbol, b.symbol), std::max(x, y)};
    case 10: return {a.symbol < b.symbol, x < y};
    case 11: return {a.symbol == b.symbol, x == y};
    case 12: return {select(a.symbol, b.symbol, c.symbol), x != 0 ? y : c.number};
    default:
        if (x < 0 || y < 0 || (x != y && x != 1 && y != 1)) return a;
        return {to::detail::combine(to::detail::term::broadcast, a.symbol, b.symbol), x == 1 ? y : x};
    }
}

/// The number of the first expression whose value or bounds are wrong, or -1.
int first_wrong(std::uint64_t seed) {
    property::dice roll(seed);
    to::detail::symbol_table table;
    std::vector<std::int64_t> facts;
    std::vector<twin> all;
    for (int i = 0; i < 4; ++i) {
        const auto bounds = roll.among<to::dim>({to::dyn, to::dyn, {0, 1}, {1, 6}, {-5, 5}, {-1000, INT64_MAX}});
        facts.push_back(roll.between(std::max<std::int64_t>(bounds.min, -6), std::min<std::int64_t>(bounds.max, 6)));
        all.push_back({{&table, table.symbols.fact(i, bounds)}, facts.back()});
        const int constant = roll.between(-2, 6);
        all.push_back({constant, constant});
    }
    const auto any = [&] { return all[roll.below(static_cast<std::int64_t>(all.size()))]; };
    for (int i = 0; i < 24; ++i) {
        const twin operands[] = {any(), any(), any()};
        const twin made = combined(roll, operands[0], operands[1], operands[2]);
        if (std::abs(made.number) < 1000) all.push_back(made);
    }
    const auto values = to::detail::evaluate_all(table.symbols.added, facts.data());
    for (int i = 0; i < static_cast<int>(all.size()); ++i) {
        const to::extent& e = all[i].symbol;
        if ((e.is_static() ? e.detail.symbol : values[to::detail::index_of(e.detail.symbol)]) != all[i].number ||
            !e.bounds().contains(all[i].number))
            return i;
    }
    return -1;
}

} // namespace

TEST_CASE("simplified expressions keep their values and stay within their bounds") {
    std::uint64_t seed = 0;
    while (seed < 20000 && first_wrong(seed) < 0) ++seed;
    CHECK_MESSAGE(seed == 20000, "expression ", first_wrong(seed));
}

TEST_CASE("equal polynomials are one symbol, and an index that is split and joined is itself") {
    to::detail::symbol_table table;
    const to::extent m(&table, table.symbols.fact(0, to::dyn));
    const to::extent n(&table, table.symbols.fact(1, to::dyn));
    const to::extent i(&table, table.symbols.axis(0, m.detail.symbol));
    const to::extent j(&table, table.symbols.axis(1, n.detail.symbol));
    CHECK(((m + 1) * (n + 2)).is(n * m + 2 * m + n + 2));
    CHECK((m * n * 4 / (2 * n)).is(2 * m));
    CHECK(((i * n + j) / n).is(i));
    CHECK(((i * n + j) % n).is(j));
    CHECK((i / 3 * 3 + i % 3).is(i));
    CHECK_FALSE((m / 2 * 2).is(m));
}

TEST_CASE("sizes saturate instead of wrapping") {
    const to::extent large = std::int64_t{1} << 40;
    CHECK((large * large).is(INT64_MAX));
    CHECK((large * large + 1).is(INT64_MAX));
    CHECK((large * -large).is_static());
    CHECK(to::extent(UINT64_MAX).is(INT64_MAX));
}

TEST_CASE("the unset extents of a list read as 0 in a constant expression") {
    constexpr auto unset = [] {
        const to::position some{2};
        const to::extent all[3]{};
        const to::small_list<to::position, 2> nested;
        return static_cast<std::int64_t>(some[1] + all[1] + nested[1][1]);
    }();
    CHECK(unset == 0);
}
