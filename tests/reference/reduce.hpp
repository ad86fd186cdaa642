// The reference's reductions, scans and products.
#pragma once

#include <reference/pointwise.hpp>

namespace reference {

using numbers = std::vector<number>;

/// A sum in any order that is blocked or pairwise.
inline number sum(const numbers& terms, dtype type) {
    long double total = 0;
    double error = 0;
    double magnitude = 0;
    bool whole = true;
    for (const number term : terms) {
        total += term.value;
        error += term.error;
        if (std::isfinite(term.value)) magnitude += std::abs(term.value);
        whole = whole && std::trunc(term.value * 16) == term.value * 16;
    }
    if (!is_floating(type) ? magnitude >= 0x1p53 : magnitude > 1e37) return unknown;
    // Small multiples of a sixteenth add up exactly, which lets a test see one element missing from a long sum.
    if (is_floating(type) && !(whole && magnitude < 0x1p20) && std::isfinite(total))
        error += std::min(static_cast<double>(terms.size()), 48.0) * spacing(magnitude, computed_as(type));
    return result_of(type, {static_cast<double>(total), error});
}

/// Applies `f` to the elements along `axes`, which become 1.
inline array reduce(const array& x, const index& axes, dtype type, const std::function<number(const numbers&)>& f) {
    index kept = x.extents;
    index reduced(x.rank(), 1);
    for (const std::int64_t axis : axes) reduced[x.axis(axis)] = x.extent(axis), kept[x.axis(axis)] = 1;
    return {type, kept, [&](const index& at) {
                numbers terms;
                index from = at;
                for_each_index(reduced, [&](const index& step) {
                    for (int k = 0; k < x.rank(); ++k) from[k] = at[k] + step[k];
                    terms.push_back(operand(x, from, is_floating(type) ? type : x.type));
                });
                return std::all_of(terms.begin(), terms.end(), is_known) ? f(terms) : unknown;
            }};
}

inline array reduce_sum(const array& x, const index& axes) {
    const dtype type = x.type == dtype::boolean ? dtype::i64 : x.type;
    return reduce(x, axes, type, [&](const numbers& terms) { return sum(terms, type); });
}

inline array reduce_mean(const array& x, const index& axes) {
    const dtype type = x.type == dtype::boolean ? dtype::f32 : x.type;
    return reduce(x, axes, type, [&](const numbers& terms) {
        const number total = sum(terms, is_floating(type) ? type : dtype::i64);
        return is_known(total) ? divide(total, {static_cast<double>(terms.size())}, type) : unknown;
    });
}

inline array reduce_max(const array& x, const index& axes) {
    return reduce(x, axes, x.type, [&](const numbers& terms) {
        number best{is_floating(x.type) ? -INFINITY : range_of(x.type).first};
        for (const number term : terms) best = larger(best, term);
        return is_floating(x.type) ? best : result_of(x.type, best);
    });
}

inline array reduce_min(const array& x, const index& axes) {
    return reduce(x, axes, x.type, [&](const numbers& terms) {
        number best{is_floating(x.type) ? INFINITY : range_of(x.type).second};
        for (const number term : terms) best = smaller(best, term);
        return is_floating(x.type) ? best : result_of(x.type, best);
    });
}

/// The first NaN, or else the first maximum.
inline array argmax(const array& x, std::int64_t axis) {
    require(x.extent(axis) > 0, "an empty axis has no maximum");
    return reduce(x, {axis}, dtype::i64, [](const numbers& terms) {
        std::size_t best = 0;
        for (std::size_t i = 1; i < terms.size() && !std::isnan(terms[best].value); ++i)
            if (!(terms[i].value <= terms[best].value)) best = i;
        for (std::size_t i = 0; i < terms.size(); ++i) {
            const double doubt = terms[i].error + terms[best].error;
            if (i != best && doubt > 0 && terms[best].value - terms[i].value <= doubt) return unknown;
        }
        return number{static_cast<double>(best)};
    });
}

inline array cumsum(const array& x, std::int64_t axis) {
    const dtype type = x.type == dtype::boolean ? dtype::i64 : x.type;
    const int k = x.axis(axis);
    return {type, x.extents, [&](const index& at) {
                numbers terms;
                for (index from = at; from[k] >= 0; --from[k]) terms.push_back(x[from]);
                return sum(terms, type);
            }};
}

inline array softmax(const array& given, std::int64_t axis) {
    const array x = is_floating(given.type) ? given : convert(given, dtype::f32);
    const array e = exp(x - reduce_max(x, {axis}));
    return e / reduce_sum(e, {axis});
}

/// NumPy's matmul: the leading axes broadcast, and a vector gains an axis that the result then loses.
inline array matmul(const array& a, const array& b) {
    require(a.rank() > 0 && b.rank() > 0, "matmul needs an axis");
    array left = a;
    array right = b;
    if (a.rank() == 1) left.extents.insert(left.extents.begin(), 1);
    if (b.rank() == 1) right.extents.push_back(1);
    require(left.extent(-1) == right.extent(-2), "the inner extents differ");
    index extents = broadcast_extents({left.extents.begin(), left.extents.end() - 2},
                                      {right.extents.begin(), right.extents.end() - 2});
    extents.insert(extents.end(), {left.extent(-2), right.extent(-1)});

    const bool bytes = is_integer(a.type) && is_integer(b.type) && size_of(a.type) + size_of(b.type) == 2;
    const dtype type = bytes ? dtype::i32 : common_type(a.type, b.type);
    array result(type, extents, [&](const index& at) {
        numbers terms;
        index in_left = at;
        index in_right = at;
        for (std::int64_t k = 0; k < left.extent(-1); ++k) {
            in_left.back() = in_right[at.size() - 2] = k;
            terms.push_back(multiply(operand(left, in_left, type), operand(right, in_right, type), type));
        }
        return sum(terms, type);
    });
    if (a.rank() == 1) result.extents.erase(result.extents.end() - 2);
    if (b.rank() == 1) result.extents.pop_back();
    return result;
}

} // namespace reference
