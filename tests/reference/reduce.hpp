// The reference's reductions, scans and products.
#pragma once

#include <reference/pointwise.hpp>

namespace reference {

using numbers = std::vector<number>;

/// A sum in any order that is blocked or pairwise.
inline number sum(const numbers& terms, dtype type) {
    if (!is_floating(type)) {
        number total;
        for (const number term : terms) total = add(total, term, type);
        return total;
    }
    long double total = 0;
    double error = 0;
    double magnitude = 0;
    bool is_coarse = true;
    for (const number term : terms) {
        total += term.value;
        error += term.error;
        if (std::isfinite(term.value)) magnitude += std::abs(term.value);
        is_coarse = is_coarse && std::trunc(term.value * 16) == term.value * 16;
    }
    if (magnitude > 1e37) return unknown;
    // Small multiples of a sixteenth add up exactly, which lets a test see one element missing from a long sum.
    if (!(is_coarse && magnitude < 0x1p20) && std::isfinite(total))
        error += std::min(static_cast<double>(terms.size()), 48.0) * spacing(magnitude, computed_as(type));
    return result_of(type, {static_cast<double>(total), error});
}

/// The type of a sum or a product, in which bool is counted.
inline dtype counted(dtype type) { return type == dtype::boolean ? dtype::i64 : type; }

/// Applies `f` to the elements along `axes`, which become 1.
inline array reduce(const array& x, const index& axes, dtype type, callback<number(const numbers&)> f) {
    index kept = x.extents;
    index reduced(x.rank(), 1);
    for (const std::int64_t axis : axes) {
        reduced[x.axis(axis)] = x.extent(axis);
        kept[x.axis(axis)] = 1;
    }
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
    const dtype type = counted(x.type);
    return reduce(x, axes, type, [&](const numbers& terms) { return sum(terms, type); });
}

inline array reduce_mean(const array& x, const index& axes) {
    const dtype type = x.type == dtype::boolean ? dtype::f32 : x.type;
    const dtype wide = is_floating(type) ? type : is_unsigned(type) ? dtype::u64 : dtype::i64;
    return reduce(x, axes, type, [&](const numbers& terms) {
        const number total = sum(terms, wide);
        return is_known(total) ? divide(total, number_of(terms.size()), type) : unknown;
    });
}

inline array reduce_max(const array& x, const index& axes) {
    return reduce(x, axes, x.type, [&](const numbers& terms) {
        number best = is_floating(x.type) ? number{-INFINITY} : number_of(range_of(x.type).least);
        for (const number term : terms) best = larger(best, term);
        return best;
    });
}

inline array reduce_min(const array& x, const index& axes) {
    return reduce(x, axes, x.type, [&](const numbers& terms) {
        number best = is_floating(x.type) ? number{INFINITY} : number_of(range_of(x.type).greatest);
        for (const number term : terms) best = smaller(best, term);
        return best;
    });
}

struct arg_options {
    bool select_last_index = false;
};

/// The first NaN, or else the first maximum of the elements times `sign`.
inline array arg_extreme(const array& x, std::int64_t axis, arg_options options, int sign) {
    require(x.extent(axis) > 0, "an empty axis has no maximum");
    return reduce(x, {axis}, dtype::i64, [&](numbers terms) {
        if (options.select_last_index) std::reverse(terms.begin(), terms.end());
        std::size_t best = 0;
        for (std::size_t i = 1; i < terms.size() && !std::isnan(terms[best].value); ++i)
            if (!(sign * precise(terms[i]) <= sign * precise(terms[best]))) best = i;
        for (std::size_t i = 0; i < terms.size(); ++i) {
            const double doubt = terms[i].error + terms[best].error;
            if (i != best && doubt > 0 && std::abs(terms[best].value - terms[i].value) <= doubt) return unknown;
        }
        return number_of(options.select_last_index ? terms.size() - 1 - best : best);
    });
}

inline array argmax(const array& x, std::int64_t axis, arg_options options = {}) {
    return arg_extreme(x, axis, options, 1);
}
inline array argmin(const array& x, std::int64_t axis, arg_options options = {}) {
    return arg_extreme(x, axis, options, -1);
}

struct cumsum_options {
    bool exclusive = false;
    bool reverse = false;
};

inline array cumsum(const array& x, std::int64_t axis, cumsum_options options = {}) {
    const int k = x.axis(axis);
    const int back = options.reverse ? 1 : -1;
    return {counted(x.type), x.extents, [&](index from) {
                numbers terms;
                if (options.exclusive) from[k] += back;
                for (; from[k] >= 0 && from[k] < x.extents[k]; from[k] += back) terms.push_back(x[from]);
                return sum(terms, counted(x.type));
            }};
}

inline array softmax(const array& given, std::int64_t axis) {
    const array x = as_real(given);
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
