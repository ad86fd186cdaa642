// What a movement op computes: for an output position, where the element comes from.
#pragma once

#include <tensorops/core/check_shapes.hpp>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {
/// The input of an alternative that gives a number, or a fill.
inline constexpr int no_input = -1;

struct alternative {
    extent when;
    int input = no_input;
    position from;
    extent number;
    double fill = 0;
};

struct source_state {
    list<alternative> alternatives;
};
} // namespace detail::inline TENSOROPS_ABI

/// An ordered list of alternatives; the first whose condition holds gives the element, and 0 stands where none does.
/// A movement's `compute` runs once, in the trace, on a symbolic position.
class source {
public:
    /// The element of an input, where `condition` holds.
    constexpr source& read_if(const extent& condition, int input, const position& from) {
        detail.alternatives.add({.when = condition, .input = input, .from = from, .number = 0});
        return *this;
    }
    constexpr source& read(int input, const position& from) { return read_if(1, input, from); }
    /// An integer computed from the position and from extents, where `condition` holds.
    constexpr source& number_if(const extent& condition, const extent& number) {
        detail.alternatives.add({.when = condition, .from = {}, .number = number});
        return *this;
    }
    constexpr source& number(const extent& number) { return number_if(1, number); }
    /// A constant.
    constexpr source& fill(double number) {
        detail.alternatives.add({.when = 1, .from = {}, .number = 0, .fill = number});
        return *this;
    }

    constexpr source() = default;
    constexpr source(const source& other) {
        for (const detail::alternative& each : other.detail.alternatives) detail.alternatives.add(each);
    }
    constexpr source(source&&) = default;
    source& operator=(const source&) = delete;
    source& operator=(source&&) = delete;
    constexpr ~source() = default;

    detail::source_state detail;
};

/// The element at `where` of an integer input, for use in an index map. It is unchecked: declare its range with
/// `check_shapes::indices`, and read through it only under a condition that it is in range.
constexpr extent look_up(shapes in, int input, const position& where) {
    detail::algebra& symbols = in.detail.log->symbols;
    detail::symbol coordinates = 0;
    for (int k = where.size() - 1; k >= 0; --k)
        coordinates = symbols.atom(detail::term::pair, where[k].detail.symbol, coordinates, 0, dyn);
    return {in.detail.log, symbols.atom(detail::term::lookup, input, coordinates, 0,
                                        {detail::lowest_constant, INT64_MAX}, detail::reads_memory)};
}

/// Where a broadcast operand of shape `s` is read for the output position `at`, aligned at the last axis.
constexpr position broadcast_position(const position& at, const shape& s, const shape& output) {
    position from;
    for (int k = -s.rank(); k < 0; ++k)
        from.push_back(s[k].is(output[k]) ? at[at.size() + k] : at[at.size() + k] * (s[k] != 1));
    return from;
}

} // namespace tensorops
