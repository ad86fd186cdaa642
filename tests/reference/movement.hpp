// The reference's ops that move elements without changing them.
#pragma once

#include <reference/pointwise.hpp>

namespace reference {

struct reshape_options {
    bool allow_zero = false;
};

/// No dim is inferred.
inline array reshape(const array& x, index dims, reshape_options options = {}) {
    for (std::size_t k = 0; k < dims.size(); ++k)
        if (dims[k] == 0 && !options.allow_zero) dims[k] = x.extent(static_cast<int>(k));
    require(product(dims) == product(x.extents), "the sizes differ");
    array result = x;
    result.extents = dims;
    result.is_number = false;
    return result;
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

inline array iota(const array& like, std::int64_t axis) {
    return {dtype::i64, like.extents,
            [&](const index& at) { return number{static_cast<double>(at[like.axis(axis)])}; }};
}

inline array extent_of(const array& x, std::int64_t axis) { return static_cast<int>(x.extent(axis)); }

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
    return slice(x, axis, std::llround(begin[{}].value), std::llround(end[{}].value), 1);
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

inline array gather(const array& x, const array& indices, std::int64_t axis) {
    const std::int64_t n = x.extent(axis);
    index positions;
    for (const number each : indices.elements) {
        const auto i = static_cast<std::int64_t>(each.value);
        if (i < -n || i >= n) throw std::out_of_range("gather");
        positions.push_back(i < 0 ? i + n : i);
    }
    array result = take(x, axis, positions);
    const auto place = result.extents.erase(result.extents.begin() + x.axis(axis));
    result.extents.insert(place, indices.extents.begin(), indices.extents.end());
    return result;
}

enum class padding : std::uint8_t { constant, edge, reflect, wrap };

inline array pad(const array& x, std::int64_t axis, int before, int after, padding mode, double constant) {
    const std::int64_t n = x.extent(axis);
    require(n > 0 || mode == padding::constant || before + after == 0, "there is nothing to pad with");
    index positions;
    for (std::int64_t i = -before; i < n + after; ++i) {
        std::int64_t from = i;
        while (from < 0 || from >= n) {
            if (mode == padding::constant) break;
            if (mode == padding::edge || n == 1)
                from = from < 0 ? 0 : n - 1;
            else if (mode == padding::reflect)
                from = from < 0 ? -from : 2 * (n - 1) - from;
            else
                from += from < 0 ? n : -n;
        }
        positions.push_back(from < 0 || from >= n ? -1 : from);
    }
    return take(x, axis, positions, {constant});
}

/// Keeps what is on or above diagonal `k` of the last two axes.
inline array trilu(const array& x, const array& k) {
    return {x.type, x.extents, [&](const index& at) {
                return static_cast<double>(at.back() - at[at.size() - 2]) >= k[{}].value ? x[at] : number{};
            }};
}

/// The updates replace their elements in order, or are added to them.
inline array scatter_elements(const array& x, const array& indices, const array& updates, std::int64_t axis,
                              bool adds) {
    const int k = x.axis(axis);
    array result = x;
    for_each_index(indices.extents, [&](const index& at) {
        std::int64_t flat = 0;
        for (int j = 0; j < x.rank(); ++j) {
            const std::int64_t position = j == k ? std::llround(indices[at].value) : at[j];
            flat = flat * x.extents[j] + (position < 0 ? position + x.extents[j] : position);
        }
        number& element = result.elements.at(flat);
        element = adds ? add(element, updates[at], x.type) : updates[at];
    });
    // Replacing works in memory of the tensor's own type, which lets a 16-bit cache be updated in place.
    if (!adds) return convert(result, x.type);
    return result;
}

} // namespace reference
