// The proof that lets a kernel skip its checks, on random index maps, against evaluating every lane.
#include <tensorops/gpu/kernels/lane_proof.hpp>

#include <doctest/doctest.h>

#include <random>
#include <vector>

namespace {

using namespace tensorops::detail;
using device::lane_pattern;
using std::int64_t;
using tensorops::detail::reference;

/// A map over two loops. Its values are their extents, the operand's start and strides, and then parameters.
struct random_map {
    std::mt19937 random;
    int lanes = 2 << pick(4);
    std::vector<int64_t> values{1 + pick(3), int64_t{lanes} * (1 + pick(6)), number(), number(), 1};
    std::vector<statement> statements{{term::axis, {false, 0}}, {term::axis, {false, 1}}};
    std::vector<lane_pattern> patterns;

    explicit random_map(unsigned seed) : random(seed) {
        for (int count = 1 + pick(5); count > 0; --count) add_statement();
        patterns.resize(statements.size());
        const device::pattern_finder finder{statements.data(), patterns.data(), 1, lanes};
        for (std::size_t i = 0; i < statements.size(); ++i) patterns[i] = finder.find(statements[i]);
    }

    int pick(int below) { return static_cast<int>(random() % below); }
    int64_t number() {
        const int64_t choices[] = {
            1, -1, 2, pick(9) - 4, int64_t{lanes} * (pick(7) - 2), lanes, int64_t{1} << (28 + pick(5))};
        return choices[pick(7)];
    }
    reference add(const statement& s) {
        statements.push_back(s);
        return {true, static_cast<int64_t>(statements.size()) - 1};
    }
    reference earlier() { return {true, larger<int64_t>(static_cast<int64_t>(statements.size()) - 1 - pick(4), 1)}; }
    reference fixed() {
        if (pick(2) == 0) return {false, number()};
        values.push_back(number());
        return add({term::parameter, {false, static_cast<int64_t>(values.size()) - 1}});
    }

    void add_statement() {
        const reference a = earlier();
        const reference b = pick(3) == 0 ? earlier() : pick(8) == 0 ? reference{true, 0} : fixed();
        const term terms[] = {term::wrapping_sum, term::wrapping_product, term::quotient, term::quotient, term::less,
                              term::less,         term::unequal,          term::minimum,  term::maximum,  term::select};
        const term is = terms[pick(10)];
        const bool swaps = is != term::quotient && b.is_statement && pick(2) == 0;
        const reference c = is == term::wrapping_sum ? reference{false, number()}
                            : is == term::select     ? earlier()
                                                     : reference{};
        const reference made = add({is, swaps ? b : a, swaps ? a : b, c});
        if (is != term::quotient || pick(2) == 0) return;
        // A remainder.
        if (b.is_statement)
            add({term::wrapping_sum, add({term::wrapping_product, made, b}), a, {false, -1}});
        else
            add({term::wrapping_sum, made, a, {false, -b.value}});
    }

    std::vector<int64_t> evaluate(int64_t row, int64_t column) const {
        std::vector<int64_t> found;
        const auto get = [&](reference r) { return r.is_statement ? found[r.value] : r.value; };
        for (const statement& s : statements)
            found.push_back(s.is == term::axis        ? (s.a.value == 0 ? row : column)
                            : s.is == term::parameter ? values[s.a.value]
                                                      : evaluate_term(s.is, get(s.a), get(s.b), get(s.c)));
        return found;
    }

    /// What a kernel relies on, in the pack that starts at `column`.
    bool is_as_proven(int64_t row, int64_t column, int alignment) const {
        const std::vector<int64_t> first = evaluate(row, column);
        bool all = (values[2] + row * values[3] + column + first.back()) % alignment == 0;
        for (int lane = 0; lane < lanes; ++lane) {
            const std::vector<int64_t> own = evaluate(row, column + lane);
            for (std::size_t i = 0; i < own.size(); ++i) {
                all = all && own[i] == static_cast<std::int32_t>(own[i]);
                if (patterns[i].is == lane_pattern::tag::fixed) all = all && own[i] == first[i] + patterns[i].at[lane];
                if (statements[i].is == term::quotient && patterns[i].is_natural)
                    all = all && own[statements[i].a.value] >= 0;
            }
        }
        return all;
    }
};

} // namespace

TEST_CASE("what is proven of an index map holds in every lane of every pack") {
    int proven = 0;
    int refused = 0;
    for (unsigned seed = 0; seed < 12000; ++seed) {
        random_map map(seed);
        const auto count = static_cast<int>(map.statements.size());
        const operand_data operand{.values = 2, .moves = 3, .statements = count, .offset = {true, count - 1}};
        const int alignment = 1 << map.pick(3);
        std::vector<device::known_integer> known(count);
        if (!device::lane_proof(map.statements.data(), map.patterns.data(), known.data(), map.values.data(), 2,
                                map.lanes)
                 .holds(operand, alignment, 0)) {
            ++refused;
            continue;
        }
        ++proven;
        bool holds = true;
        for (int64_t row = 0; row < map.values[0]; ++row)
            for (int64_t column = 0; column < map.values[1]; column += map.lanes)
                holds = holds && map.is_as_proven(row, column, alignment);
        REQUIRE_MESSAGE(holds, "seed ", seed);
    }
    CHECK(proven > 1000);
    CHECK(refused > 1000);
}
