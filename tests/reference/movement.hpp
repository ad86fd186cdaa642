// The reference's ops that move elements without changing them.
#pragma once

#include <reference/pointwise.hpp>

namespace reference {

/// Every dim means itself, and none is inferred.
inline array reshape(const array& x, const index& dims) {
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

inline array slice(const array& x, std::int64_t axis, std::int64_t begin, std::int64_t end, std::int64_t step = 1) {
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

inline array concat(const array& a, const array& b, std::int64_t axis) {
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
        require(-n <= i && i < n, "an index is out of range");
        positions.push_back(i < 0 ? i + n : i);
    }
    array result = take(x, axis, positions);
    const auto place = result.extents.erase(result.extents.begin() + x.axis(axis));
    result.extents.insert(place, indices.extents.begin(), indices.extents.end());
    return result;
}

} // namespace reference
