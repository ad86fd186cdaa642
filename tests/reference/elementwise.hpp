// How the reference's elementwise ops broadcast, promote and convert their operands.
#pragma once

#include <reference/rounding.hpp>

#include <array>

namespace reference {

using arrays = std::vector<const array*>;

inline index broadcast_extents(index a, index b) {
    if (a.size() < b.size()) a.swap(b);
    b.insert(b.begin(), a.size() - b.size(), 1);
    for (std::size_t k = 0; k < a.size(); ++k) {
        require(a[k] == b[k] || a[k] == 1 || b[k] == 1, "the extents do not broadcast");
        if (a[k] == 1) a[k] = b[k];
    }
    return a;
}

inline array convert(const array& x, dtype type) {
    return {type, x.extents, [&](const index& at) { return converted(x[at], x.type, type); }};
}
inline array convert_like(const array& x, const array& like) { return convert(x, like.type); }

/// `x` as an operand of an op that works in `type`, where 16-bit floats are not rounded.
inline number operand(const array& x, const index& at, dtype type) {
    return computed_as(x.type) == computed_as(type) ? x[at] : converted(x[at], x.type, computed_as(type));
}

/// All of `x` as such an operand.
inline array as(const array& x, dtype type) {
    return {type, x.extents, [&](const index& at) { return operand(x, at, type); }};
}
inline array as_real(const array& x) { return as(x, real_type(x.type)); }

/// Applies `f` to the elements of up to three arrays, unconverted. The result is unknown where one of them is.
inline array elementwise(const arrays& in, dtype type, callback<number(number*)> f) {
    index extents;
    for (const array* each : in) extents = broadcast_extents(extents, each->extents);
    array result(type, extents, [&](const index& at) {
        number elements[3];
        for (std::size_t i = 0; i < in.size(); ++i) {
            elements[i] = (*in[i])[at];
            if (!is_known(elements[i])) return unknown;
        }
        return f(elements);
    });
    result.is_number = std::all_of(in.begin(), in.end(), [](const array* each) { return each->is_number; });
    return result;
}

/// The same with the elements converted to the promoted type, which `f` is told.
inline array promoting(const arrays& in, callback<number(const number*, dtype)> f) {
    const dtype type = promoted(in);
    return elementwise(in, type, [&](number* elements) {
        for (std::size_t i = 0; i < in.size(); ++i) {
            if (computed_as(in[i]->type) == computed_as(type)) continue;
            elements[i] = converted(elements[i], in[i]->type, computed_as(type));
            if (!is_known(elements[i])) return unknown;
        }
        return f(elements, type);
    });
}

/// An op on two elements. On integers it wraps its result into the type.
using binary_function = number (*)(number, number, dtype);

inline array binary(const array& a, const array& b, binary_function f) {
    return promoting({&a, &b}, [&](const number* x, dtype type) { return f(x[0], x[1], type); });
}

/// An op on up to three integers of unlimited width.
using whole_function = whole (*)(const whole*);

/// Whether an operand is a C++ number that the promoted integer type cannot hold.
inline bool meets_outsider(const arrays& in) {
    const dtype type = promoted(in);
    return !is_floating(type) && std::any_of(in.begin(), in.end(), [&](const array* x) {
        return x->is_number && !range_of(type).holds(whole_of(x->elements[0]));
    });
}

/// Whether `f` fits the type whatever the tensors hold. Its extremes lie near 0 or the ends of their ranges.
inline bool always_fits(const arrays& in, whole_function f, std::array<whole, 3> operands = {}, std::size_t next = 0) {
    const integer_range range = range_of(promoted(in));
    if (next == in.size()) return range.holds(f(operands.data()));
    const auto fits_with = [&](whole n) {
        operands[next] = n;
        return always_fits(in, f, operands, next + 1);
    };
    if (in[next]->is_number) return fits_with(whole_of(in[next]->elements[0]));
    for (const whole centre : {range.least, whole{0}, range.greatest})
        for (whole n = centre - 3; n <= centre + 3; ++n)
            if (range.holds(n) && !fits_with(n)) return false;
    return true;
}

/// Applies `f` to integers. Tensors are promoted, but C++ numbers are taken whole.
inline array on_integers(const arrays& in, callback<number(const whole*, dtype)> f) {
    const dtype type = promoted(in);
    return elementwise(in, type, [&](const number* elements) {
        whole operands[3]{};
        for (std::size_t i = 0; i < in.size(); ++i)
            operands[i] = whole_of(in[i]->is_number ? elements[i] : converted(elements[i], in[i]->type, type));
        return f(operands, type);
    });
}

/// The rule for an op that meets an outsider: the result is exact, and one that does not fit is refused.
inline array exact_or_refused(const arrays& in, whole_function f) {
    array result = on_integers(in, [&](const whole* n, dtype type) {
        require(range_of(type).holds(f(n)), "a result does not fit its type");
        return number_of(f(n));
    });
    result.may_be_refused = !always_fits(in, f);
    return result;
}

} // namespace reference
