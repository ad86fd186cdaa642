// The reference's attention, sorting and 4-bit integers.
#pragma once

#include <reference/composite.hpp>

#include <algorithm>
#include <numeric>
#include <tuple>

namespace reference {

struct attention_options {
    bool causal = false;
};

/// As many queries as keys, and one key head or one for each.
inline array attention(const array& q, const array& k, const array& v, attention_options options) {
    const dtype type = promote(promote(q.type, k.type), v.type);
    index order(k.rank());
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[k.rank() - 2], order[k.rank() - 1]);
    const dtype wide = computed_as(type);
    const array scale = rsqrt(as(array(std::max<std::int64_t>(q.extent(-1), 1)), wide));
    array scores = matmul(as(q, wide) * scale, transpose(as(k, wide), order));
    if (options.causal) scores = where(iota(scores, -1) <= iota(scores, -2), scores, -INFINITY);
    return as(matmul(softmax(scores, -1), as(v, wide)), type);
}

struct sort_options {
    bool descending = false;
};
struct top_k_options {
    bool largest = true;
};

/// No element in order is further off than the least certain of its line. An index is known where no neighbour is near.
inline std::tuple<array, array> sort(const array& x, std::int64_t axis, sort_options options) {
    const int along = x.axis(axis);
    std::tuple<array, array> sorted{x, convert(x, dtype::i64)};
    std::get<0>(sorted).is_number = false;
    index starts = x.extents;
    starts[along] = std::min<std::int64_t>(starts[along], 1);
    for_each_index(starts, [&](index at) {
        std::vector<std::pair<number, std::int64_t>> line;
        double error = 0;
        for (at[along] = 0; at[along] < x.extents[along]; ++at[along]) {
            line.emplace_back(x[at], at[along]);
            error = std::max(error, x[at].error);
        }
        const auto below = [](number a, number b) {
            return precise(a) < precise(b) || (!std::isnan(a.value) && std::isnan(b.value));
        };
        std::sort(line.begin(), line.end(), [&](const auto& a, const auto& b) {
            return below(a.first, b.first)   ? !options.descending
                   : below(b.first, a.first) ? options.descending
                                             : a.second < b.second;
        });
        for (std::size_t i = 0; i < line.size(); ++i) {
            const auto is_apart = [&](std::size_t other) {
                return other >= line.size() || std::abs(line[other].first.value - line[i].first.value) > 2 * error;
            };
            at[along] = static_cast<std::int64_t>(i);
            number element = line[i].first;
            element.error = error;
            std::get<0>(sorted).elements[x.place_of(at)] = error == INFINITY ? unknown : element;
            std::get<1>(sorted).elements[x.place_of(at)] =
                error == 0 || (error < INFINITY && is_apart(i - 1) && is_apart(i + 1)) ? number_of(line[i].second)
                                                                                       : unknown;
        }
    });
    return sorted;
}

inline std::tuple<array, array> top_k(const array& x, std::int64_t k, std::int64_t axis, top_k_options options) {
    require(0 <= k && k <= x.extent(axis), "k is out of range");
    const auto [values, indices] = sort(x, axis, {.descending = options.largest});
    return {slice(values, axis, 0, k, 1), slice(indices, axis, 0, k, 1)};
}

template <class T>
array unpack_4bit(const array& bytes) {
    index extents = bytes.extents;
    extents.back() *= 2;
    return {tensorops::dtype_of<T>, extents, [&](index at) {
                const bool is_high = std::exchange(at.back(), at.back() / 2) % 2 == 1;
                if (!is_exact(bytes[at])) return unknown;
                const whole half = is_high ? whole_of(bytes[at]) / 16 : whole_of(bytes[at]) % 16;
                return number_of(std::is_signed_v<T> && half > 7 ? half - 16 : half);
            }};
}

} // namespace reference
