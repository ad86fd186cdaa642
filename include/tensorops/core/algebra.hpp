// Interns integer expressions as polynomials over atoms, so that equal extents and offsets get equal symbols.
#pragma once

#include <tensorops/core/symbol.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Heads of the hash chains through a list of expressions.
struct expression_buckets {
    chain_head last[256]{};
};

/// A table of expressions. It can extend a frozen one without copying it. Every operation folds constants without
/// touching the table.
///
/// Only arithmetic on two constants saturates. Where multiplying out would overflow a coefficient, the operands stay
/// whole, in brackets, so every symbol is exactly the integer that it was made as.
class algebra {
public:
    constexpr algebra() = default;
    constexpr algebra(list_view<expression> frozen, const expression_buckets& heads) : base(frozen), buckets(heads) {}

    list_view<expression> base;
    list<expression> added;
    expression_buckets buckets;

    constexpr int size() const { return base.size + added.size; }
    constexpr expression operator[](symbol s) const { return at(s); }
    constexpr dim bounds(symbol s) const { return is_constant(s) ? dim{s} : dim{at(s).min, at(s).max}; }
    constexpr unsigned axes(symbol s) const { return is_constant(s) ? 0 : at(s).axes; }
    constexpr bool is(symbol s, term kind) const { return !is_constant(s) && at(s).is == kind; }

    constexpr symbol fact(int index, dim range) {
        return intern({.is = term::fact, .a = index, .min = range.min, .max = range.max});
    }
    constexpr symbol axis(int number, symbol extent) {
        if (extent == 1) return 0;
        // An axis that may be empty keeps its symbol, so that its loop is not lost.
        return intern({.is = term::axis,
                       .a = number,
                       .b = extent,
                       .max = larger<std::int64_t>(bounds(extent).max, 2) - 1,
                       .axes = 1U << number});
    }

    constexpr symbol add(symbol p, symbol q) {
        if (p == 0 || q == 0) return p == 0 ? q : p;
        if (is_constant(p) && is_constant(q)) return saturating_add(p, q);
        overflowed_ = false;
        const symbol expanded = sum_of(p, q);
        return overflowed_ ? sum_of(bracket(p), bracket(q)) : expanded;
    }
    constexpr symbol subtract(symbol p, symbol q) { return p == q ? 0 : add(p, multiply(q, -1)); }

    constexpr symbol multiply(symbol p, symbol q) {
        if (p == 0 || q == 0) return 0;
        if (p == 1 || q == 1) return p == 1 ? q : p;
        if (is_constant(p) && is_constant(q)) return saturating_multiply(p, q);
        overflowed_ = false;
        const symbol expanded = product_of(p, q);
        return overflowed_ ? product_of(bracket(p), bracket(q)) : expanded;
    }

    /// `p` as one atom.
    constexpr symbol bracket(symbol p) { return is(p, term::sum) ? atom(term::bracket, p, 0, 0, bounds(p)) : p; }

    /// Cancels what divides exactly, so the result is unspecified where a symbolic `q` turns out to be 0.
    constexpr symbol divide(symbol p, symbol q) {
        if (q == 1 || p == 0) return p;
        if (q == 0 || (is_constant(p) && is_constant(q))) return saturated(evaluate_term(term::quotient, p, q, 0));
        if (p == q) return 1;
        const expression divisor = is_constant(q) ? expression{term::sum, 1, 0, q} : leading(q);
        symbol exact = 0;
        symbol rest = p;
        for (symbol s = p; divisor.b == 0 && s != 0;) {
            const expression x = is_constant(s) ? expression{term::sum, 1, 0, s} : leading(s);
            if (const symbol factor = x.c % divisor.c == 0 ? cancel(x.a, divisor.a) : 0; factor != 0) {
                exact = add(exact, multiply(factor, x.c / divisor.c));
                rest = subtract(rest, multiply(x.a, x.c));
            }
            s = x.b;
        }
        if (rest == 0) return exact;
        if (bounds(exact).min < 0 || bounds(rest).min < 0 || bounds(q).min < 0) return quotient(p, q);
        return less(rest, q) == 1 ? exact : add(exact, quotient(rest, q));
    }
    /// Written with the quotient, so that splitting an index and joining it again cancels.
    constexpr symbol remainder(symbol p, symbol q) { return subtract(p, multiply(divide(p, q), q)); }

    constexpr symbol less(symbol p, symbol q) {
        if (bounds(p).max < bounds(q).min || (is(p, term::axis) && at(p).b == q)) return 1;
        if (p == q || bounds(p).min >= bounds(q).max) return 0;
        return atom(term::less, p, q, 0, {0, 1});
    }
    constexpr symbol unequal(symbol p, symbol q) {
        if (p == q) return 0;
        if (bounds(p).max < bounds(q).min || bounds(q).max < bounds(p).min) return 1;
        if (q == 0 && bounds(p) == dim{0, 1}) return p;
        return atom(term::unequal, smaller(p, q), larger(p, q), 0, {0, 1});
    }
    constexpr symbol equal(symbol p, symbol q) { return subtract(1, unequal(p, q)); }

    constexpr symbol minimum(symbol p, symbol q) {
        const dim x = bounds(p);
        const dim y = bounds(q);
        if (p == q || x.max <= y.min || y.max <= x.min) return x.max <= y.min ? p : q;
        return atom(term::minimum, smaller(p, q), larger(p, q), 0, {smaller(x.min, y.min), smaller(x.max, y.max)});
    }
    constexpr symbol maximum(symbol p, symbol q) {
        const dim x = bounds(p);
        const dim y = bounds(q);
        if (p == q || x.max <= y.min || y.max <= x.min) return x.max <= y.min ? q : p;
        return atom(term::maximum, smaller(p, q), larger(p, q), 0, {larger(x.min, y.min), larger(x.max, y.max)});
    }
    constexpr symbol select(symbol condition, symbol p, symbol q) {
        if (is_constant(condition) || p == q) return condition != 0 ? p : q;
        return atom(term::select, condition, p, q, hull(p, q));
    }

    /// The extent that `p` and `q` broadcast to, given that they do. Chains are sorted sets, so order does not matter.
    constexpr symbol broadcast(symbol p, symbol q) {
        if (p == q || q == 1 || (is_constant(p) && p != 1)) return p;
        if (p == 1 || is_constant(q)) return q;
        if (!bounds(p).contains(1)) return p;
        if (!bounds(q).contains(1)) return q;
        const expression x = chain(p, term::broadcast);
        const expression y = chain(q, term::broadcast);
        if (x.a < y.a) return broadcast(q, p);
        const symbol rest = broadcast(x.b, x.a == y.a ? y.b : q);
        return rest == 1 ? x.a : atom(term::broadcast, x.a, rest, 0, hull(x.a, rest));
    }

    constexpr symbol size(const box& extents) {
        symbol total = 1;
        for (int i = 0; i < extents.rank; ++i) total = multiply(total, extents.at[i]);
        return total;
    }

    constexpr symbol atom(term kind, symbol a, symbol b, symbol c, dim range, unsigned more_axes = 0) {
        return intern({.is = kind,
                       .a = a,
                       .b = b,
                       .c = c,
                       .min = range.min,
                       .max = range.max,
                       .axes = axes(a) | axes(b) | axes(c) | more_axes});
    }

    /// The expression `x` with new operands, simplified.
    constexpr symbol rebuild(const expression& x, symbol a, symbol b, symbol c) {
        switch (x.is) {
        case term::sum: return add(multiply(a, c), b);
        case term::product: return multiply(a, b);
        case term::bracket: return bracket(a);
        case term::quotient: return divide(a, b);
        case term::minimum: return minimum(a, b);
        case term::maximum: return maximum(a, b);
        case term::less: return less(a, b);
        case term::unequal: return unequal(a, b);
        case term::select: return select(a, b, c);
        case term::broadcast: return broadcast(a, b);
        default: return atom(x.is, a, b, c, {x.min, x.max}, x.axes & reads_memory);
        }
    }

    /// `s` with each axis k replaced by `coordinates.at[k]`, and each lookup by `look_up(input, its coordinates)`.
    template <class LookUp>
    constexpr symbol substitute(symbol s, const box& coordinates, LookUp& look_up) {
        if (axes(s) == 0) return s;
        const expression x = at(s);
        if (x.is == term::axis) return coordinates.at[x.a];
        if (x.is == term::lookup) {
            box where;
            for (symbol p = x.b; p != 0; p = at(p).b)
                where.at[where.rank++] = substitute(at(p).a, coordinates, look_up);
            return look_up(static_cast<int>(x.a), where);
        }
        const symbol a = substitute(x.a, coordinates, look_up);
        const symbol b = substitute(x.b, coordinates, look_up);
        return rebuild(x, a, b, substitute(x.c, coordinates, look_up));
    }

    /// The coordinates that a movement reads at, `from`, where it is itself read at `coordinates`. Each movement in a
    /// chain multiplies the terms of the one before, so a long coordinate that strides cannot describe is put in
    /// brackets.
    template <class LookUp>
    constexpr box compose(box from, const box& coordinates, LookUp& look_up) {
        for (int k = 0; k < from.rank; ++k) {
            from.at[k] = substitute(from.at[k], coordinates, look_up);
            int terms = 0;
            bool is_linear = true;
            for (symbol p = from.at[k]; !is_constant(p); p = leading(p).b, ++terms)
                is_linear = is_linear && is_linear_term(leading(p).a);
            if (terms > most_terms && (!is_linear || axes(from.at[k]) == 0)) from.at[k] = bracket(from.at[k]);
        }
        return from;
    }

    /// A polynomial as its first term and the rest: a * c + b.
    constexpr expression leading(symbol p) const {
        return at(p).is == term::sum ? at(p) : expression{term::sum, p, 0, 1};
    }

    /// The product `m` without the factors of `divisor`, or 0 if it lacks one.
    constexpr symbol cancel(symbol m, symbol divisor) {
        if (divisor == 1 || m == 1) return divisor == 1 ? m : 0;
        const expression x = chain(m, term::product);
        const expression y = chain(divisor, term::product);
        if (x.a <= y.a) return x.a == y.a ? cancel(x.b, y.b) : 0;
        const symbol rest = cancel(x.b, divisor);
        return rest == 0 ? 0 : join(x.a, rest);
    }

private:
    /// Enough for the parts of an index that was split over every axis, so that joining them again still cancels.
    static constexpr int most_terms = 2 * max_rank + 2;
    bool overflowed_ = false;

    static constexpr bool is_limit(std::int64_t n) { return n == INT64_MAX || n == lowest_constant; }
    constexpr std::int64_t noting_overflow(std::int64_t coefficient) {
        if (is_limit(coefficient)) overflowed_ = true;
        return coefficient;
    }

    constexpr symbol sum_of(symbol p, symbol q) {
        if (p == 0 || q == 0) return p == 0 ? q : p;
        if (is_constant(p) && is_constant(q)) return noting_overflow(saturating_add(p, q));
        if (is_constant(p) || (!is_constant(q) && leading(p).a < leading(q).a)) return sum_of(q, p);
        const expression x = leading(p);
        if (is_constant(q) || leading(q).a != x.a) return link(x.a, x.c, sum_of(x.b, q));
        const expression y = leading(q);
        return link(x.a, noting_overflow(saturating_add(x.c, y.c)), sum_of(x.b, y.b));
    }
    constexpr symbol product_of(symbol p, symbol q) {
        if (p == 0 || q == 0) return 0;
        if (p == 1 || q == 1) return p == 1 ? q : p;
        if (is_constant(p)) return is_constant(q) ? noting_overflow(saturating_multiply(p, q)) : product_of(q, p);
        const expression x = leading(p);
        if (is_constant(q)) return link(x.a, noting_overflow(saturating_multiply(x.c, q)), product_of(x.b, q));
        const expression y = leading(q);
        const symbol first = link(join(x.a, y.a), noting_overflow(saturating_multiply(x.c, y.c)), 0);
        return sum_of(sum_of(first, product_of(link(x.a, x.c, 0), y.b)), product_of(x.b, q));
    }

    /// Whether the only factors of a product that depend on the loops are their indices.
    constexpr bool is_linear_term(symbol m) const {
        for (; axes(m) != 0; m = chain(m, term::product).b)
            if (const symbol factor = chain(m, term::product).a; axes(factor) != 0 && !is(factor, term::axis))
                return false;
        return true;
    }

    constexpr const expression& at(symbol s) const {
        return s - INT64_MIN < base.size ? base.items[s - INT64_MIN] : added.items[s - INT64_MIN - base.size];
    }
    constexpr expression chain(symbol s, term kind) const { return at(s).is == kind ? at(s) : expression{kind, s, 1}; }
    constexpr dim hull(symbol p, symbol q) const {
        return {smaller(bounds(p).min, bounds(q).min), larger(bounds(p).max, bounds(q).max)};
    }
    // A bound at either limit stands for no bound.
    static constexpr std::int64_t bound_product(std::int64_t a, std::int64_t b) {
        if (a == lowest_constant || b == lowest_constant)
            return a == 0 || b == 0 ? 0 : (a < 0) == (b < 0) ? INT64_MAX : lowest_constant;
        return saturating_multiply(a, b);
    }
    static constexpr dim product_bounds(dim x, dim y) {
        if (x.min >= 0 && y.min >= 0) return {saturating_multiply(x.min, y.min), saturating_multiply(x.max, y.max)};
        const std::int64_t a = bound_product(x.min, y.min);
        const std::int64_t b = bound_product(x.min, y.max);
        const std::int64_t c = bound_product(x.max, y.min);
        const std::int64_t d = bound_product(x.max, y.max);
        return {smaller(smaller(a, b), smaller(c, d)), larger(larger(a, b), larger(c, d))};
    }
    static constexpr dim sum_bounds(dim x, dim y) {
        return {x.min == lowest_constant || y.min == lowest_constant ? lowest_constant : saturating_add(x.min, y.min),
                x.max == INT64_MAX || y.max == INT64_MAX ? INT64_MAX : saturating_add(x.max, y.max)};
    }

    constexpr symbol link(symbol m, std::int64_t coefficient, symbol rest) {
        if (coefficient == 0 || (coefficient == 1 && rest == 0)) return coefficient == 0 ? rest : m;
        if (const symbol known = find(term::sum, m, rest, coefficient); known != 0) return known;
        return atom(term::sum, m, rest, coefficient, sum_bounds(product_bounds(bounds(m), coefficient), bounds(rest)));
    }
    constexpr symbol join(symbol m, symbol n) {
        if (m == 1 || n == 1) return m == 1 ? n : m;
        const expression x = chain(m, term::product);
        const expression y = chain(n, term::product);
        if (x.a < y.a) return join(n, m);
        if (x.a == y.a && bounds(x.a) == dim{0, 1}) return join(x.b, n);
        const symbol rest = join(x.b, n);
        if (const symbol known = find(term::product, x.a, rest, 0); known != 0) return known;
        return atom(term::product, x.a, rest, 0, product_bounds(bounds(x.a), bounds(rest)));
    }
    constexpr symbol quotient(symbol p, symbol q) {
        const dim x = bounds(p);
        const dim y = bounds(q);
        if (x.min < 0 || y.min < 0) return atom(term::quotient, p, q, 0, {lowest_constant, INT64_MAX});
        return atom(
            term::quotient, p, q, 0,
            {y.min == 0 ? 0 : x.min / y.max, x.max == INT64_MAX ? x.max : x.max / larger<std::int64_t>(y.min, 1)});
    }

    static constexpr int bucket(term kind, symbol a, symbol b, symbol c) {
        using word = std::uint64_t;
        return static_cast<int>((word(a) * 31 + word(b) * 1021 + word(c) * 8191 + word(kind)) * 0x9e3779b97f4a7c15U >>
                                56);
    }
    constexpr symbol find(term kind, symbol a, symbol b, symbol c) const {
        for (int i = buckets.last[bucket(kind, a, b, c)] - 1; i >= 0;) {
            const expression& x = i < base.size ? base.items[i] : added.items[i - base.size];
            if (x.a == a && x.b == b && x.c == c && x.is == kind) return symbol_at(i);
            i = x.next;
        }
        return 0;
    }
    constexpr symbol intern(expression x) {
        if (x.min == x.max) {
            if (x.is == term::fact || !is_limit(x.min)) return x.min;
            x.min == INT64_MAX ? --x.min : ++x.max;
        }
        if (const symbol known = find(x.is, x.a, x.b, x.c); known != 0) return known;
        chain_head& head = buckets.last[bucket(x.is, x.a, x.b, x.c)];
        x.next = head - 1;
        head = base.size + added.add(x) + 1;
        return symbol_at(head - 1);
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
