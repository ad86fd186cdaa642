// The generator's gathers, scatters and bags.
#pragma once

#include <property/verbs/movement.hpp>

namespace property {

namespace fits {

constexpr bool gather(draft& d) {
    if (d.x.rank < 1) return false;
    d.index_into(d.along());
    d.x.erase(d.s.axis);
    for (int k = 0; k < d.indices.rank; ++k) d.x.insert(d.s.axis + k, d.indices.at[k]);
    return true;
}

constexpr bool three_along_axis(draft& d) {
    if (d.x.rank < 1) return false;
    d.along() = {3, 3};
    return true;
}

/// Three slices, at two coordinates each, for each entry of the `numbers[0]` batch axes.
constexpr bool three_slices(draft& d) {
    if (d.x.rank < 2) return false;
    const int batch = d.s.numbers[0] = d.roll.below(d.x.rank - 1);
    d.x.erase(batch);
    d.x.at[batch] = {3, 3};
    return true;
}

/// The index input is a list of places along an axis.
template <bool OfFirstAxis>
constexpr bool scatter(draft& d) {
    if (d.x.rank < 1) return false;
    if (OfFirstAxis) d.s.axis = 0;
    d.index_into(d.along());
    d.work_per_element = d.indices.at[0].actual / std::max<std::int64_t>(d.along().actual, 1) + 1;
    return d.indices.rank == 1;
}

/// A matrix as the table, and indices of rank `Rank`.
template <int Rank>
constexpr bool bags(draft& d) {
    if (d.x.rank < 2) return false;
    d.index_into(d.x.at[0]);
    d.bounds.may_count_from_end = false;
    d.work_per_element = d.indices.at[Rank - 1].actual;
    const int count = d.s.flag(8) ? 3 : 4;
    d.x.at[0] = Rank == 2 ? d.indices.at[0] : length{count, count};
    return d.x.rank == 2 && d.indices.rank == Rank;
}

} // namespace fits

/// Pairs of coordinates into the axes `first` and `first + 1` of `x`, as the last axis after `dims`.
template <class V>
constexpr V coordinates(const operands<V>& o, typename operands<V>::extent_list dims, int first) {
    using reference::concat, tensorops::concat; // A braced list has no namespace to look in.
    dims.push_back(1);
    return concat({o.positions(dims, o.x.extent(first)), o.positions(dims, o.x.extent(first + 1))}, -1);
}

constexpr bool converts_updates(const step& s) { return s.choice(11, 4) == 0; }

/// Updates that differ from what they meet and from each other, sometimes in another type.
template <class V>
constexpr V updates_from(const operands<V>& o, const V& old, int axis) {
    return convert(old - iota(old, axis) + 1, converts_updates(o) ? o.some_type() : type_of(o.x));
}

constexpr std::optional<std::int64_t> padding_of(const step& s) {
    if (s.flag(9)) return std::nullopt;
    return s.choice(10, 2) - 1;
}

inline constexpr verb indexing_verbs[] = {
    {"gather", fits::gather, [](const auto& o) { return gather(o.x, o.indices, o.any_axis()); }},
    {"gather_elements", fits::three_along_axis,
     [](const auto& o) {
         return gather_elements(o.x, o.positions(o.extents(0, o.axis, {3}), o.x.extent(o.axis)), o.any_axis());
     }},
    {"gather_nd", fits::three_slices,
     [](const auto& o) {
         const int batch = o.numbers[0];
         decltype(o.extents()) dims;
         for (int k = 0; k < batch; ++k) dims.push_back(o.x.extent(k));
         dims.push_back(3);
         return gather_nd(o.x, coordinates(o, dims, batch), batch);
     }},
    {"scatter_elements", fits::scatter<false>,
     [](const auto& o) {
         auto column = o.indices;
         for (int k = o.axis + 1; k < o.x.rank(); ++k) column = unsqueeze(column, -1);
         const auto updates = updates_from(o, gather(o.x, o.indices, o.axis), o.axis);
         return scatter_elements(o.x, broadcast_like(column, updates), updates, o.any_axis(),
                                 {.reduction = enumerator{o.choice(10, 5)}});
     }},
    {"scatter_elements at computed indices", fits::an_axis,
     [](const auto& o) {
         return scatter_elements(o.x, o.positions(o.extents(), o.x.extent(o.axis)), updates_from(o, o.x, o.axis),
                                 o.any_axis(), {.reduction = enumerator{o.choice(10, 5)}});
     }},
    {"scatter_nd", fits::scatter<true>,
     [](const auto& o) {
         return scatter_nd(o.x, unsqueeze(o.indices, 1), updates_from(o, gather(o.x, o.indices, 0), 0),
                           {.reduction = enumerator{o.choice(10, 5)}});
     }},
    {"scatter_nd at computed pairs", fits::two_axes,
     [](const auto& o) {
         const auto places = coordinates(o, {2, 3}, 0);
         return scatter_nd(o.x, places, updates_from(o, gather_nd(o.x, places, 0), 1),
                           {.reduction = enumerator{o.choice(10, 5)}});
     }},
    {"embedding_bag of rows", fits::bags<2>,
     [](const auto& o) {
         const int mode = o.choice(11, 4);
         if (mode < 3)
             return embedding_bag(o.floating(o.x), o.indices,
                                  {.mode = enumerator{mode}, .padding_index = padding_of(o)});
         const auto weights = o.factors({o.indices.extent(0), o.indices.extent(1)});
         return embedding_bag(o.floating(o.x), o.indices, weights, {.padding_index = padding_of(o)});
     }},
    {"embedding_bag at offsets", fits::bags<1>,
     [](const auto& o) {
         const auto count = extent_of(o.indices, 0);
         const auto offsets = min(iota(o.pattern({4}, 1), 0) * (count / 2), count);
         const int mode = o.choice(11, 4);
         if (mode < 3)
             return embedding_bag(
                 o.floating(o.x), o.indices, offsets,
                 {.mode = enumerator{mode}, .include_last_offset = o.flag(8), .padding_index = padding_of(o)});
         return embedding_bag(o.floating(o.x), o.indices, offsets, o.factors({o.indices.extent(0)}),
                              {.include_last_offset = o.flag(8), .padding_index = padding_of(o)});
     }},
    {"one_hot", fits::new_axis<3>, [](const auto& o) { return one_hot<float>(o.x, 3, o.axis); }},
    {"literal as the values of one_hot", fits::new_axis<3>,
     [](const auto& o) {
         if constexpr (std::remove_cvref_t<decltype(o)>::is_traced)
             return one_hot(o.x, 3, tensorops::literal<std::uint64_t>({2}, {5, UINT64_MAX}), o.axis);
         else
             return one_hot(o.x, 3, reference::literal<std::uint64_t>({2}, {5, UINT64_MAX}), o.axis);
     }},
};

} // namespace property
