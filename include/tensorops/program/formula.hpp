// Symbols as straight-line integer code that is part of a type, so that a call evaluates them with no table.
#pragma once

#include <tensorops/core/algebra.hpp>
#include <tensorops/core/message.hpp>
#include <tensorops/program/freeze.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// A constant, or the result of an earlier statement.
struct reference {
    bool is_statement = false;
    std::int64_t value = 0;
};

struct statement {
    term is = term::fact;
    reference a{}, b{}, c{};
};

/// What a sum or product does when it overflows. See `evaluate_term`.
enum class overflow : std::uint8_t { saturates, wraps };

/// Emits the statements that some symbols need, each once.
class formula_writer {
public:
    /// The first `traced` expressions come from shape rules, and the rest from composing index maps.
    constexpr formula_writer(const algebra& symbols, list<statement>& statements, int traced = INT32_MAX)
        : symbols_(symbols), statements_(statements), first_(statements.size), traced_(traced) {}

    /// `rewrite(s, expression)` may replace an expression before it is emitted.
    template <class Rewrite>
    constexpr reference write(symbol s, overflow mode, Rewrite& rewrite) {
        if (is_constant(s)) return {false, s};
        const expression given = symbols_[s];
        // An atom is one number wherever it stands: a slice's clamped bound must agree with the extent that it gave.
        if (given.is != term::sum && given.is != term::product && given.is != term::bracket)
            mode = index_of(s) < traced_ && given.axes == 0 ? overflow::saturates : overflow::wraps;
        chain_head& head = chains_[index_of(s) % 64];
        for (int i = head - 1; i >= 0; i = written_.items[i].next)
            if (written_.items[i].s == s && written_.items[i].mode == mode) return {true, i};
        expression x = rewrite(s, given);
        if (x.is == term::bracket) return write(x.a, mode, rewrite);
        if (mode == overflow::wraps && x.is == term::sum) x.is = term::wrapping_sum;
        if (mode == overflow::wraps && x.is == term::product) x.is = term::wrapping_product;
        const statement made{x.is, write(x.a, mode, rewrite), write(x.b, mode, rewrite), write(x.c, mode, rewrite)};
        head = written_.add({s, mode, head - 1}) + 1;
        return {true, statements_.add(made) - first_};
    }
    constexpr reference write(symbol s, overflow mode = overflow::saturates) {
        auto unchanged = [](symbol /*s*/, const expression& x) { return x; };
        return write(s, mode, unchanged);
    }

private:
    struct entry {
        symbol s = 0;
        overflow mode = overflow::saturates;
        int next = -1;
    };
    const algebra& symbols_;
    list<statement>& statements_;
    int first_;
    int traced_;
    list<entry> written_;
    chain_head chains_[64]{};
};

template <reference R, class Integer>
TENSOROPS_INLINE constexpr Integer read([[maybe_unused]] const Integer* statements) {
    if constexpr (R.is_statement)
        return statements[R.value];
    else
        return Integer(R.value);
}

template <statement S>
TENSOROPS_INLINE constexpr std::int64_t evaluate_statement([[maybe_unused]] const std::int64_t* statements,
                                                           [[maybe_unused]] const std::int64_t* facts,
                                                           [[maybe_unused]] const std::int64_t* block) {
    if constexpr (S.is == term::fact)
        return facts[S.a.value];
    else if constexpr (S.is == term::block)
        return block == nullptr ? 0 : block[S.a.value];
    else
        return evaluate_term(S.is, read<S.a>(statements), read<S.b>(statements), read<S.c>(statements));
}

template <class Statements, class Results>
struct formula;

/// Integers computed from a call's facts.
template <statement... Statements, reference... Results>
struct formula<table<statement, Statements...>, table<reference, Results...>> {
    static constexpr int size = sizeof...(Results);

    static TENSOROPS_INLINE constexpr void evaluate([[maybe_unused]] const std::int64_t* facts,
                                                    [[maybe_unused]] std::int64_t* results,
                                                    [[maybe_unused]] const std::int64_t* block = nullptr) {
        [[maybe_unused]] std::int64_t v[sizeof...(Statements) + 1];
        v[0] = 0; // Enough to keep g++ from warning, where zeroing all would call memset.
        [[maybe_unused]] int n = 0;
        [[maybe_unused]] const std::int64_t statements[] = {
            0, (v[n++] = evaluate_statement<Statements>(v, facts, block))...};
        [[maybe_unused]] const std::int64_t copies[] = {0, (*results++ = read<Results>(v))...};
    }
};

template <template <class, int> class List>
struct formula_lists {
    List<statement, 16> statements;
    List<reference, 16> results;

    constexpr int needs() const { return larger(statements.size, results.size); }
};

/// The formula for the symbols that `Source::collect(add)` lists, out of `Source::expressions()`.
template <class Source>
struct formula_pass {
    static constexpr int first_capacity = 64;
    template <int Capacity>
    static constexpr formula_lists<frozen<Capacity>::template list> run() {
        const algebra symbols(Source::expressions(), {});
        formula_lists<growing> made;
        formula_writer writer(symbols, made.statements);
        Source::collect([&](symbol s) { made.results.add(writer.write(s)); });
        return {made.statements, made.results};
    }
};

template <class Holder, class Data = std::remove_cvref_t<decltype(Holder::value)>>
using formula_in = formula<table_of<statement, Holder, &Data::statements>, table_of<reference, Holder, &Data::results>>;

template <class Source>
using formula_for = formula_in<frozen_result<formula_pass<Source>>>;

/// The values of all the expressions that do not depend on a loop. For messages and printing.
TENSOROPS_COLD inline list<std::int64_t> evaluate_all(list_view<expression> expressions, const std::int64_t* facts,
                                                      const std::int64_t* block = nullptr) {
    list<std::int64_t> v(expressions.size);
    auto get = [&](symbol s) { return is_constant(s) ? s : v[index_of(s)]; };
    for (int i = 0; i < expressions.size; ++i) {
        const expression& x = expressions[i];
        v[i] = x.is == term::fact                        ? facts[x.a]
               : x.is == term::block && block != nullptr ? block[x.a]
                                                         : evaluate_term(x.is, get(x.a), get(x.b), get(x.c));
    }
    return v;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
