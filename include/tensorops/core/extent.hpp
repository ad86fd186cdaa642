// The integer that shape rules and index maps compute with: a constant, or a symbol of the function being traced.
#pragma once

#include <tensorops/core/algebra.hpp>
#include <tensorops/core/message.hpp>

#include <concepts>

namespace tensorops {

namespace detail {

/// What extents need from the trace that they belong to.
struct symbol_table {
    algebra symbols;
    message failure; // the first thing found to be wrong
};

// No default initialisers: with them, g++ 12 crashes on reading an unset element of an array of extents.
struct extent_state {
    symbol_table* table; // null for a constant
    detail::symbol symbol;
};

} // namespace detail

/// An integer that may be known only at run time. Arithmetic and comparisons give further extents (a comparison gives
/// 0 or 1). It converts to a C++ integer only where it is known at compile time.
class extent {
public:
    TENSOROPS_PER_BUILD constexpr extent() = default;
    template <std::integral I>
    TENSOROPS_PER_BUILD constexpr extent(I number)
        : detail{nullptr, std::is_unsigned_v<I> && static_cast<std::int64_t>(number) < 0
                              ? INT64_MAX
                              : detail::saturated(static_cast<std::int64_t>(number))} {}
    TENSOROPS_PER_BUILD constexpr extent(detail::symbol_table* owner, detail::symbol s)
        : detail{detail::is_constant(s) ? nullptr : owner, s} {}

    TENSOROPS_PER_BUILD constexpr bool is_static() const { return detail::is_constant(detail.symbol); }
    /// True when it is known at compile time to be the same as `other`.
    TENSOROPS_PER_BUILD constexpr bool is(const extent& other) const { return detail.symbol == other.detail.symbol; }
    TENSOROPS_PER_BUILD constexpr dim bounds() const {
        return is_static() ? dim{detail.symbol} : detail.table->symbols.bounds(detail.symbol);
    }

    TENSOROPS_PER_BUILD constexpr operator std::int64_t() const {
        if (is_static()) return detail.symbol;
        if (detail.table->failure.size == 0)
            detail.table->failure
                << "an extent that is known only at run time is used as a C++ number; use extent_of(x, axis)";
        return 1;
    }

    detail::extent_state detail{};
};

namespace detail::inline TENSOROPS_ABI {

template <class T>
concept extent_like = std::same_as<T, extent> || std::integral<T>;

template <class A, class B>
concept extent_operands = extent_like<A> && extent_like<B> && !(std::integral<A> && std::integral<B>);

constexpr extent combine(term kind, const extent& a, const extent& b, const extent& c = {}) {
    symbol_table* table = a.detail.table != nullptr   ? a.detail.table
                          : b.detail.table != nullptr ? b.detail.table
                                                      : c.detail.table;
    if (table == nullptr) return evaluate_term(kind, a.detail.symbol, b.detail.symbol, c.detail.symbol);
    return {table, table->symbols.rebuild({kind}, a.detail.symbol, b.detail.symbol, c.detail.symbol)};
}

} // namespace detail::inline TENSOROPS_ABI

inline namespace TENSOROPS_ABI {

// These are templates so that they beat the built-in operators, which an extent reaches by converting.
// clang-format off
template <class A, class B> requires detail::extent_operands<A, B>
constexpr extent operator+(A a, B b) { return detail::combine(detail::term::sum, a, b, 1); }
template <class A, class B> requires detail::extent_operands<A, B>
constexpr extent operator-(A a, B b) { return detail::combine(detail::term::sum, b, a, -1); }
template <class A, class B> requires detail::extent_operands<A, B>
constexpr extent operator*(A a, B b) { return detail::combine(detail::term::product, a, b); }
template <class A, class B> requires detail::extent_operands<A, B>
constexpr extent operator/(A a, B b) { return detail::combine(detail::term::quotient, a, b); }
template <class A, class B> requires detail::extent_operands<A, B>
constexpr extent operator%(A a, B b) { return a - a / b * b; }
template <class A, class B> requires detail::extent_operands<A, B>
constexpr extent operator<(A a, B b) { return detail::combine(detail::term::less, a, b); }
template <class A, class B> requires detail::extent_operands<A, B>
constexpr extent operator>(A a, B b) { return b < a; }
template <class A, class B> requires detail::extent_operands<A, B>
constexpr extent operator<=(A a, B b) { return 1 - (b < a); }
template <class A, class B> requires detail::extent_operands<A, B>
constexpr extent operator>=(A a, B b) { return 1 - (a < b); }
template <class A, class B> requires detail::extent_operands<A, B>
constexpr extent operator!=(A a, B b) { return detail::combine(detail::term::unequal, a, b); }
template <class A, class B> requires detail::extent_operands<A, B>
constexpr extent operator==(A a, B b) { return 1 - detail::combine(detail::term::unequal, a, b); }
template <class A, class B> requires detail::extent_operands<A, B>
constexpr extent min(A a, B b) { return detail::combine(detail::term::minimum, a, b); }
template <class A, class B> requires detail::extent_operands<A, B>
constexpr extent max(A a, B b) { return detail::combine(detail::term::maximum, a, b); }
template <std::same_as<extent> A>
constexpr extent operator-(A a) { return 0 - a; }
template <std::same_as<extent> A>
constexpr extent operator!(A a) { return a == 0; }
template <std::same_as<extent> A>
constexpr extent operator&&(A a, A b) { return min(a != 0, b != 0); }
template <std::same_as<extent> A>
constexpr extent operator||(A a, A b) { return max(a != 0, b != 0); }
template <std::same_as<extent> A, detail::extent_like B, detail::extent_like C>
constexpr extent select(A condition, B b, C c) { return detail::combine(detail::term::select, condition != 0, b, c); }
// clang-format on

} // namespace TENSOROPS_ABI

/// Coordinates or extents, one per axis.
using position = small_list<extent>;

} // namespace tensorops
