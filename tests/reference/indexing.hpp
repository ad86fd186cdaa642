// The reference's ops that read or write at positions that another array holds.
#pragma once

#include <reference/movement.hpp>
#include <reference/reduce.hpp>

#include <optional>

namespace reference {

/// An index into `n` places. The library need not see one out of range if no result uses it.
inline std::int64_t position_of(number given, std::int64_t n, bool counts_from_end = true) {
    const whole i = whole_of(given);
    if (i < (counts_from_end ? -n : 0) || i >= n) throw unspecified("an index is out of range");
    return static_cast<std::int64_t>(i < 0 ? i + n : i);
}

inline array gather(const array& x, const array& indices, std::int64_t axis) {
    index positions;
    for (const number each : indices.elements) positions.push_back(position_of(each, x.extent(axis)));
    array result = take(x, axis, positions);
    const auto place = result.extents.erase(result.extents.begin() + x.axis(axis));
    result.extents.insert(place, indices.extents.begin(), indices.extents.end());
    return result;
}

/// An array of positions in another's `elements`.
struct selection {
    index extents;
    index places;
};

/// Each position of `indices`, with the index there in place of its coordinate along `axis`.
inline selection select_elements(const array& x, const array& indices, std::int64_t axis) {
    const int along = x.axis(axis);
    for (int k = 0; k < x.rank(); ++k) require(k == along || indices.extent(k) <= x.extent(k), "too many indices");
    selection chosen{indices.extents, {}};
    for_each_index(indices.extents, [&](index at) {
        at[along] = position_of(indices[at], x.extents[along]);
        chosen.places.push_back(x.place_of(at));
    });
    return chosen;
}

/// The slices whose leading coordinates, after `batch_dims` shared ones, lie along the last axis of `indices`.
inline selection select_slices(const array& x, const array& indices, int batch_dims) {
    const int listed = indices.rank() - 1;
    const std::int64_t depth = indices.extent(-1);
    for_each_index(indices.extents,
                   [&](const index& at) { position_of(indices[at], x.extent(batch_dims + at.back())); });
    selection chosen{{indices.extents.begin(), indices.extents.end() - 1}, {}};
    chosen.extents.insert(chosen.extents.end(), x.extents.begin() + batch_dims + depth, x.extents.end());
    for_each_index(chosen.extents, [&](const index& at) {
        index from(at.begin(), at.begin() + batch_dims);
        index of_index(at.begin(), at.begin() + listed);
        for (of_index.push_back(0); of_index.back() < depth; ++of_index.back())
            from.push_back(position_of(indices[of_index], x.extents[from.size()]));
        from.insert(from.end(), at.begin() + listed, at.end());
        chosen.places.push_back(x.place_of(from));
    });
    return chosen;
}

inline array gathered(const array& x, const selection& chosen) {
    std::size_t next = 0;
    return {x.type, chosen.extents, [&](const index& /*at*/) { return x.elements.at(chosen.places[next++]); }};
}

inline array gather_elements(const array& x, const array& indices, std::int64_t axis) {
    return gathered(x, select_elements(x, indices, axis));
}
inline array gather_nd(const array& x, const array& indices, int batch_dims) {
    return gathered(x, select_slices(x, indices, batch_dims));
}

enum class scatter : std::uint8_t { none, add, mul, max, min };

struct scatter_options {
    scatter reduction = scatter::none;
};

/// The updates meet their elements in order.
inline array scattered(array x, const selection& chosen, const array& updates, scatter reduction) {
    require(updates.extents == chosen.extents, "the updates have other extents");
    const binary_function replace = [](number /*old*/, number update, dtype /*type*/) { return update; };
    const binary_function merge = std::array{replace, add, multiply, larger, smaller}.at(static_cast<int>(reduction));
    const array given = as(updates, x.type);
    for (std::size_t i = 0; i < chosen.places.size(); ++i) {
        number& element = x.elements.at(chosen.places[i]);
        element = merge(element, given.elements[i], x.type);
    }
    // The others work in memory of the tensor's own type, which lets a 16-bit cache be updated in place.
    return reduction == scatter::add || reduction == scatter::mul ? x : convert(x, x.type);
}

inline array scatter_elements(const array& x, const array& indices, const array& updates, std::int64_t axis,
                              scatter_options options) {
    return scattered(x, select_elements(x, indices, axis), updates, options.reduction);
}
inline array scatter_nd(const array& x, const array& indices, const array& updates, scatter_options options) {
    return scattered(x, select_slices(x, indices, 0), updates, options.reduction);
}

enum class bag : std::uint8_t { sum, mean, max };

struct bag_options {
    bag mode = bag::sum;
    bool include_last_offset = false;
    std::optional<std::int64_t> padding_index = std::nullopt;
};

/// Bag number i has the indices from `starts[i]` up to `starts[i + 1]`, in row-major order.
inline array bags(const array& table, const array& indices, const index& starts, const array* weights,
                  const bag_options& options) {
    const std::int64_t rows = table.extent(0);
    std::int64_t padding = -1;
    if (options.padding_index) {
        require(-rows <= *options.padding_index && *options.padding_index < rows, "the padding is not a row");
        padding = position_of(number_of(*options.padding_index), rows);
    }
    for (const number each : indices.elements) position_of(each, rows, false);
    const array factors = weights != nullptr ? as(*weights, table.type) : array{};
    return {table.type, {static_cast<std::int64_t>(starts.size()) - 1, table.extent(1)}, [&](const index& at) {
                numbers terms;
                number most{-INFINITY};
                for (std::int64_t i = starts[at[0]]; i < starts[at[0] + 1]; ++i) {
                    const std::int64_t row = position_of(indices.elements.at(i), rows);
                    if (row == padding) continue;
                    const number x = table[{row, at[1]}];
                    terms.push_back(weights != nullptr ? multiply(x, factors.elements.at(i), table.type) : x);
                    most = larger(most, x);
                }
                if (terms.empty()) return number{};
                if (options.mode == bag::max) return most;
                const number total = sum(terms, table.type);
                return options.mode == bag::sum ? total : divide(total, number_of(terms.size()), table.type);
            }};
}

/// The inputs are the table, the indices, the offsets if the indices are 1-D, and optional weights.
inline array embedding_bag_of(const arrays& in, const bag_options& options) {
    const array& indices = *in[1];
    const bool is_ragged = indices.rank() == 1;
    index starts = is_ragged ? integers_of(*in[2]) : index{};
    for (std::int64_t i = 0; !is_ragged && i < indices.extent(0); ++i) starts.push_back(i * indices.extent(1));
    if (!is_ragged || !options.include_last_offset) starts.push_back(product(indices.extents));
    return bags(*in[0], indices, starts, is_floating(in.back()->type) ? in.back() : nullptr, options);
}

inline array embedding_bag(const array& table, const array& indices, const bag_options& options) {
    return embedding_bag_of({&table, &indices}, options);
}
inline array embedding_bag(const array& table, const array& indices, const array& offsets, const bag_options& options) {
    return embedding_bag_of({&table, &indices, &offsets}, options);
}
inline array embedding_bag(const array& table, const array& indices, const array& offsets, const array& weights,
                           const bag_options& options) {
    return embedding_bag_of({&table, &indices, &offsets, &weights}, options);
}

/// An index out of range marks nothing.
inline array one_hot(const array& given, std::int64_t depth, const array& off_on, std::int64_t axis) {
    const array indices = unsqueeze(is_floating(given.type) ? convert(given, dtype::i64) : given, axis);
    index extents = indices.extents;
    extents[indices.axis(axis)] = depth;
    return {off_on.type, extents, [&](const index& at) {
                const whole distance = at[indices.axis(axis)] - whole_of(indices[at]);
                return is_known(indices[at]) ? off_on.elements[distance == 0 || distance == depth ? 1 : 0] : unknown;
            }};
}

template <class T>
array one_hot(const array& indices, std::int64_t depth, std::int64_t axis) {
    return one_hot(indices, depth, literal<T>({2}, {0, 1}), axis);
}

} // namespace reference
