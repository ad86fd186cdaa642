// The reference's ops that move elements without changing them.
#pragma once

#include <reference/pointwise.hpp>

namespace reference {

struct reshape_options {
    bool allow_zero = false;
};

inline array reshape(const array& x, index dims, reshape_options options = {}) {
    for (std::size_t k = 0; k < dims.size(); ++k)
        if (dims[k] == 0 && !options.allow_zero) dims[k] = x.extent(static_cast<int>(k));
    if (const auto open = std::find(dims.begin(), dims.end(), -1); open != dims.end()) {
        if (product(dims) == 0) throw unspecified("the extent to infer could be anything");
        *open = product(x.extents) / -product(dims);
    }
    require(product(dims) == product(x.extents), "the sizes differ");
    array result = x;
    result.extents = dims;
    result.is_number = false;
    return result;
}

inline array contiguous(const array& x) { return x; }

inline array with_extents(const array& x, const index& dims) {
    require(x.extents == dims, "the extents differ");
    return x;
}

inline array flatten(const array& x, std::int64_t axis) {
    const auto cut = (axis < 0 ? x.extents.end() : x.extents.begin()) + axis;
    return reshape(x, {product({x.extents.begin(), cut}), product({cut, x.extents.end()})}, {.allow_zero = true});
}

inline array squeeze(array x, std::int64_t axis) {
    require(x.extent(axis) == 1, "only an extent of 1 can be dropped");
    x.extents.erase(x.extents.begin() + x.axis(axis));
    return x;
}

inline array unsqueeze(array x, std::int64_t axis) {
    x.extents.insert(x.extents.begin() + (axis < 0 ? axis + x.rank() + 1 : axis), 1);
    return x;
}

inline array transpose(const array& x, const index& permutation) {
    index extents;
    for (const std::int64_t axis : permutation) extents.push_back(x.extent(axis));
    return {x.type, extents, [&](const index& at) {
                index from = at;
                for (int k = 0; k < x.rank(); ++k) from[x.axis(permutation[k])] = at[k];
                return x[from];
            }};
}

inline array broadcast(const array& x, const index& dims) {
    require(broadcast_extents(x.extents, dims) == dims, "the value does not broadcast to the dims");
    return {x.type, dims, [&](const index& at) { return x[at]; }};
}

inline array broadcast_like(const array& x, const array& like) { return broadcast(x, like.extents); }

/// The elements of an integer array.
inline index integers_of(const array& x) {
    index all;
    for (const number each : x.elements) all.push_back(static_cast<std::int64_t>(whole_of(each)));
    return all;
}

inline array expand(const array& x, const array& sizes) {
    return broadcast(x, broadcast_extents(x.extents, integers_of(sizes)));
}

inline array tile(const array& x, const array& repeats) {
    index extents = integers_of(repeats);
    for (int k = 0; k < x.rank(); ++k) extents[k] *= x.extents[k];
    return {x.type, extents, [&](index at) {
                for (int k = 0; k < x.rank(); ++k) at[k] %= x.extents[k];
                return x[at];
            }};
}

inline array iota(const array& like, std::int64_t axis) {
    return {dtype::i64, like.extents, [&](const index& at) { return number_of(at[like.axis(axis)]); }};
}

inline array extent_of(const array& x, std::int64_t axis) { return x.extent(axis); }

inline array shape_of(const array& x) {
    return {dtype::i64, {x.rank()}, [&](const index& at) { return number_of(x.extents[at[0]]); }};
}

template <class T>
array allocate(const array& dims) {
    return {tensorops::dtype_of<T>, integers_of(dims), [](const index& /*at*/) { return number{}; }};
}

template <class T>
array literal(const index& dims, std::initializer_list<T> elements) {
    const T* next = elements.begin();
    return {tensorops::dtype_of<T>, dims, [&](const index& /*at*/) { return number_of(*next++); }};
}

/// The listed positions along one axis. Position -1 is `fill`.
inline array take(const array& x, std::int64_t axis, const index& positions, number fill = {}) {
    const int k = x.axis(axis);
    index extents = x.extents;
    extents[k] = static_cast<std::int64_t>(positions.size());
    return {x.type, extents, [&](index at) {
                at[k] = positions[at[k]];
                return at[k] == -1 ? fill : x[at];
            }};
}

inline array slice(const array& x, std::int64_t axis, std::int64_t begin, std::int64_t end, std::int64_t step) {
    const std::int64_t n = x.extent(axis);
    if (begin < 0) begin += n;
    if (end < 0) end += n;
    index positions;
    if (step > 0)
        for (std::int64_t i = std::max<std::int64_t>(begin, 0); i < std::min(end, n); i += step) positions.push_back(i);
    else
        for (std::int64_t i = std::min(std::max<std::int64_t>(begin, 0), n - 1); i > end && i >= 0; i += step)
            positions.push_back(i);
    return take(x, axis, positions);
}

inline array slice(const array& x, std::int64_t axis, const array& begin, const array& end) {
    const auto held = [](const array& bound) { return std::min<whole>(whole_of(bound[{}]), INT64_MAX); };
    return slice(x, axis, static_cast<std::int64_t>(held(begin)), static_cast<std::int64_t>(held(end)), 1);
}

inline array reverse(array x, const index& axes) {
    for (const std::int64_t axis : axes) x = slice(x, axis, -1, INT64_MIN, -1);
    return x;
}

/// Equal parts, of which the last ones may be smaller.
template <int Parts>
std::vector<array> split(const array& x, std::int64_t axis) {
    const std::int64_t size = (x.extent(axis) + Parts - 1) / Parts;
    std::vector<array> parts(Parts);
    for (int i = 0; i < Parts; ++i) parts[i] = slice(x, axis, i * size, (i + 1) * size, 1);
    return parts;
}

inline array sliding_windows(const array& x, std::int64_t axis, int size, int stride, int dilation) {
    const int span = (size - 1) * dilation + 1;
    require(span <= x.extent(axis), "the window is longer than the axis");
    index positions;
    for (std::int64_t first = 0; first + span <= x.extent(axis); first += stride)
        for (int i = 0; i < size; ++i) positions.push_back(first + i * dilation);
    array result = take(x, axis, positions);
    result.extents[x.axis(axis)] /= size;
    result.extents.insert(result.extents.begin() + x.axis(axis) + 1, size);
    return result;
}

inline array concat(const std::pair<array, array>& parts, std::int64_t axis) {
    const array& a = parts.first;
    const array& b = parts.second;
    const int k = a.axis(axis);
    const dtype type = promoted({&a, &b});
    require(a.rank() == b.rank(), "the ranks differ");
    index extents = a.extents;
    extents[k] = b.extents[k];
    require(extents == b.extents, "the other extents differ");
    extents[k] += a.extents[k];
    return {type, extents, [&](index at) {
                if (at[k] < a.extents[k]) return operand(a, at, type);
                at[k] -= a.extents[k];
                return operand(b, at, type);
            }};
}

enum class pad_mode : std::uint8_t { constant, edge, reflect, wrap };

struct pad_options {
    pad_mode mode = pad_mode::constant;
    index axes; // exactly one
};

/// A negative count crops, and that comes first.
inline array pad(const array& given, std::pair<int, int> counts, const array& constant, const pad_options& options) {
    const std::int64_t axis = options.axes.at(0);
    const std::int64_t start = std::max(-counts.first, 0);
    const std::int64_t n = given.extent(axis) - start - std::max(-counts.second, 0);
    const int before = std::max(counts.first, 0);
    const int after = std::max(counts.second, 0);
    require(n >= 0, "more is cropped than there is");
    require(n > 0 || options.mode == pad_mode::constant || before + after == 0, "there is nothing to pad with");
    index positions;
    for (std::int64_t i = -before; i < n + after; ++i) {
        std::int64_t from = i;
        while (options.mode != pad_mode::constant && (from < 0 || from >= n)) {
            if (options.mode == pad_mode::edge || n == 1)
                from = from < 0 ? 0 : n - 1;
            else if (options.mode == pad_mode::reflect)
                from = from < 0 ? -from : 2 * (n - 1) - from;
            else
                from += from < 0 ? n : -n;
        }
        positions.push_back(from < 0 || from >= n ? -1 : start + from);
    }
    return take(given, axis, positions, operand(constant, {}, given.type));
}

struct trilu_options {
    bool upper = true;
};

inline array trilu(const array& x, const array& k, trilu_options options = {}) {
    return {x.type, x.extents, [&](const index& at) {
                const whole above = at.back() - at[at.size() - 2] - whole_of(k[{}]);
                return (options.upper ? above >= 0 : above <= 0) ? x[at] : number{};
            }};
}

} // namespace reference
