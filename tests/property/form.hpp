// What the writer of a program knows of each value's extents, and what an op is shown to decide whether it fits.
#pragma once

#include <property/step.hpp>

namespace property {

/// An extent, tracked twice: at lengths that make unrelated extents differ, which guides the choices, and as it is.
struct length {
    std::int64_t generic = 1, actual = 1;

    template <class F>
    constexpr void change(F f) {
        *this = {.generic = f(generic), .actual = f(actual)};
    }
    constexpr length operator*(length other) const { return {generic * other.generic, actual * other.actual}; }
};

struct form {
    int rank = 0;
    length at[17]{};

    constexpr length& last() { return at[rank - 1]; }
    constexpr void insert(int axis, length each) {
        for (int k = rank++; k > axis; --k) at[k] = at[k - 1];
        at[axis] = each;
    }
    constexpr void erase(int axis) {
        for (--rank; axis < rank; ++axis) at[axis] = at[axis + 1];
    }
    /// Broadcasts with `other`, but for its `skipped` last axes. False if they need not agree.
    constexpr bool broadcast(const form& other, int skipped = 0) {
        while (rank < other.rank) insert(0, {});
        for (int k = 0; k < other.rank - skipped; ++k) {
            length& mine = at[k + rank - other.rank];
            if (mine.generic == 1) mine = other.at[k];
            if (other.at[k].generic != 1 && other.at[k].generic != mine.generic) return false;
        }
        return true;
    }
    constexpr double size(std::int64_t length::* which) const {
        double total = 1;
        for (int k = 0; k < rank; ++k) total *= static_cast<double>(std::max<std::int64_t>(at[k].*which, 1));
        return total;
    }
};

/// What the elements of the index input must satisfy.
struct index_bounds {
    std::int64_t count = 1000;
    bool may_count_from_end = true;
};

/// A step that is being written. No choice may depend on an `actual` length, since one program runs at many.
struct draft {
    dice& roll;
    step s;
    form x; // becomes the result's
    const form& other;
    const form& indices;
    index_bounds bounds;
    int other_number = 0;
    std::int64_t work_per_element = 1;

    constexpr length& along() { return x.at[s.axis]; }
    /// Makes another value the step's second operand.
    constexpr const form& take_other() {
        s.second = other_number;
        return other;
    }
    /// Makes a C++ number the step's second operand.
    constexpr void take_number() { s.second = roll.one_in(2) ? number_input : literal_operand; }
    constexpr void index_into(length extent) { bounds.count = std::min(bounds.count, extent.actual); }
};

/// Fills in a step and gives its result's form, or says that the op does not suit these values.
using fit = bool (*)(draft&);

/// A row of the generator's tables: a use of a public op, in words that mean the same to the library and the reference.
struct verb {
    /// The op's name, and then any words that tell its rows apart.
    std::string_view name;
    fit fits;
    tensorops::value (*traced)(const operands<tensorops::value>&);
    reference::array (*exact)(const operands<reference::array>&);

    template <class F>
    constexpr verb(std::string_view op, fit rule, F use) : name(op), fits(rule), traced(use), exact(use) {}
};

/// The fits that many ops share.
namespace fits {

constexpr bool any(draft& /*d*/) { return true; }
constexpr bool an_axis(draft& d) { return d.x.rank >= 1; }
constexpr bool two_axes(draft& d) { return d.x.rank >= 2; }

/// Two values that broadcast, or a value and a number.
constexpr bool pair(draft& d) {
    d.s.is_swapped = d.roll.one_in(3);
    if (!d.roll.one_in(3)) return d.x.broadcast(d.take_other());
    d.take_number();
    return true;
}

/// A second value that broadcasts to the first.
constexpr bool smaller(draft& d) {
    const form before = d.x;
    return d.x.broadcast(d.take_other()) && d.x.rank == before.rank &&
           d.x.size(&length::generic) == before.size(&length::generic);
}
constexpr bool an_axis_and_smaller(draft& d) { return an_axis(d) && smaller(d); }

} // namespace fits
} // namespace property
