// Seeded index maps, as statements, and their values by plain evaluation.
#pragma once

#include <tensorops/program/stage.hpp>

#include <random>
#include <vector>

namespace test {

/// A map over two loops. Its values are their extents, the operand's start and strides, and then parameters.
struct random_map {
    using int64_t = std::int64_t;
    using reference = tensorops::detail::reference;
    using statement = tensorops::detail::statement;
    using term = tensorops::detail::term;

    std::mt19937 random;
    int lanes = 2 << pick(4);
    std::vector<int64_t> values{1 + pick(3), int64_t{lanes} * (1 + pick(6)), number(), number(), 1};
    std::vector<statement> statements{{term::axis, {false, 0}}, {term::axis, {false, 1}}};

    explicit random_map(unsigned seed) : random(seed) {
        for (int count = 1 + pick(5); count > 0; --count) add_statement();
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
    reference earlier() { return {true, std::max<int64_t>(static_cast<int64_t>(statements.size()) - 1 - pick(4), 1)}; }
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
};

} // namespace test
