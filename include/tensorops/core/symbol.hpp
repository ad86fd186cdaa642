// Integers that may be unknown until run time: their encoding, and what each kind of expression means.
#pragma once

#include <tensorops/core/list.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// A constant, or the number of an interned expression. The lowest 2^24 values are the expressions.
using symbol = std::int64_t;

inline constexpr std::int64_t lowest_constant = INT64_MIN + (1 << 24);
constexpr bool is_constant(symbol s) { return s >= lowest_constant; }
constexpr symbol symbol_at(int index) { return INT64_MIN + index; }
constexpr int index_of(symbol s) { return static_cast<int>(s - INT64_MIN); }
constexpr symbol saturated(std::int64_t n) { return n < lowest_constant ? lowest_constant : n; }

enum class term : std::uint8_t {
    fact,             // entry a of the call's facts: an extent, a stride or an element of an argument
    axis,             // the index along loop axis a, whose extent is b
    sum,              // a * c + b, where a is a product or an atom and c is a constant
    product,          // a * b, where a is an atom
    bracket,          // a, which the algebra treats as an atom
    wrapping_sum,     // as `sum`, but modulo 2^64; only in statements
    wrapping_product, // likewise
    quotient,         // a / b, truncated; 0 where b is 0
    minimum,          // the smaller of a and b
    maximum,          // the larger of a and b
    less,             // a < b
    unequal,          // a != b
    select,           // a ? b : c
    broadcast,        // a == 1 ? b : a
    pair,             // a link in a list of symbols: a, then the list b
    lookup,           // the element of input a at the list of coordinates b; only in an op's own index map
    element,          // the element of view a at offset b, or 0 where c is 0
    parameter,        // entry a of the values that the host computed for a stage
    block,            // entry a of the block of a group that is being run
};

/// One interned expression.
struct expression {
    term is = term::fact;
    symbol a = 0, b = 0, c = 0;
    std::int64_t min = 0, max = 0;
    unsigned axes = 0; // the loop axes that it depends on, and `reads_memory`
    int next = -1;     // the previous expression with the same hash
};

inline constexpr unsigned reads_memory = 1U << 31;

constexpr std::int64_t saturating_add(std::int64_t a, std::int64_t b) {
    if (b > 0 ? a > INT64_MAX - b : a < lowest_constant - b) return b > 0 ? INT64_MAX : lowest_constant;
    return a + b;
}

constexpr std::int64_t saturating_multiply(std::int64_t a, std::int64_t b) {
    constexpr std::uint64_t half_range = 1U << 31;
    const bool small =
        ((static_cast<std::uint64_t>(a) + half_range) | (static_cast<std::uint64_t>(b) + half_range)) >> 32 == 0;
    if (small) return a * b;
    __extension__ const __int128 exact = static_cast<__int128>(a) * b;
    return exact > INT64_MAX ? INT64_MAX : exact < lowest_constant ? lowest_constant : static_cast<std::int64_t>(exact);
}

constexpr std::int64_t wrapping_multiply_add(std::int64_t a, std::int64_t b, std::int64_t c) {
    using word = std::uint64_t;
    return static_cast<std::int64_t>(word(a) * word(b) + word(c));
}

/// The value of an arithmetic term.
///
/// Sizes saturate, so that one that overflows fails its guard. Offsets wrap: the terms of a composed index map can be
/// far larger than the offset that they add up to, and modulo 2^64 they still add up to it.
constexpr std::int64_t evaluate_term(term is, std::int64_t a, std::int64_t b, std::int64_t c) {
    switch (is) {
    case term::sum: return saturating_add(saturating_multiply(a, c), b);
    case term::product: return saturating_multiply(a, b);
    case term::bracket: return a;
    case term::wrapping_sum: return wrapping_multiply_add(a, c, b);
    case term::wrapping_product: return wrapping_multiply_add(a, b, 0);
    case term::quotient: return b == 0 || b == -1 ? wrapping_multiply_add(a, b, 0) : a / b;
    case term::minimum: return smaller(a, b);
    case term::maximum: return larger(a, b);
    case term::less: return a < b ? 1 : 0;
    case term::unequal: return a != b ? 1 : 0;
    case term::select: return a != 0 ? b : c;
    case term::broadcast: return a == 1 ? b : a;
    default: return 0;
    }
}

} // namespace tensorops::detail::inline TENSOROPS_ABI

namespace tensorops::detail {

/// Extents or coordinates, one symbol per axis.
struct box {
    int rank = 0;
    symbol at[max_rank]{};

    TENSOROPS_PER_BUILD friend constexpr bool operator==(const box& x, const box& y) {
        return x.rank == y.rank && x.at[0] == y.at[0] && x.at[1] == y.at[1] && x.at[2] == y.at[2] &&
               x.at[3] == y.at[3] && x.at[4] == y.at[4] && x.at[5] == y.at[5] && x.at[6] == y.at[6] &&
               x.at[7] == y.at[7];
    }
};

} // namespace tensorops::detail
