// The generator's ops that move elements, or make them from positions.
#pragma once

#include <property/verbs/reduce.hpp>

namespace property {

namespace fits {

constexpr bool permutation(draft& d) {
    if (d.x.rank < 2) return false;
    for (int k = 0; k < d.x.rank; ++k) {
        const int other = d.roll.below(k + 1);
        d.s.numbers[k] = k;
        std::swap(d.s.numbers[k], d.s.numbers[other]);
        std::swap(d.x.at[k], d.x.at[other]);
    }
    return true;
}

template <int Extent>
constexpr bool new_axis(draft& d) {
    d.s.axis = d.roll.below(d.x.rank + 1);
    d.x.insert(d.s.axis, {Extent, Extent});
    return true;
}

constexpr bool dropped_axis(draft& d) {
    if (d.x.rank < 1 || d.along().generic != 1) return false;
    d.x.erase(d.s.axis);
    return true;
}

constexpr bool merged_axes(draft& d) {
    if (d.x.rank < 2 || d.s.axis == 0) return false;
    d.along() = d.along() * d.x.at[d.s.axis - 1];
    d.x.erase(d.s.axis - 1);
    return true;
}

constexpr bool swapped_extents(draft& d) {
    if (d.x.rank < 2) return false;
    std::swap(d.along(), d.x.at[0]);
    return d.s.axis != 0;
}

constexpr bool matrix(draft& d) {
    if (d.x.rank < 1) return false;
    form flat{.rank = 2};
    for (int k = 0; k < d.x.rank; ++k) flat.at[k < d.s.axis ? 0 : 1] = flat.at[k < d.s.axis ? 0 : 1] * d.x.at[k];
    d.x = flat;
    return true;
}

constexpr bool stretched_axis(draft& d) {
    if (d.x.rank < 1 || d.take_other().rank == 0 || d.along().generic != 1) return false;
    d.s.numbers[0] = d.roll.below(d.other.rank);
    d.along() = d.other.at[d.s.numbers[0]];
    return true;
}

constexpr bool expanded(draft& d) {
    if (d.x.rank < 1) return false;
    return d.take_other().rank > 0 && d.x.broadcast(d.other);
}

constexpr bool doubled_axis(draft& d) {
    if (d.x.rank < 1) return false;
    d.along() = d.along() * length{2, 2};
    return true;
}

/// The other end is the far one, so that the extent stays related to the input's.
constexpr bool slice(draft& d) {
    if (d.x.rank < 1) return false;
    const int skipped = d.s.numbers[0] = d.roll.below(3);
    const int step = d.s.numbers[1] = d.roll.among({1, 1, 1, 2, 3, -1, -2});
    const int stride = step < 0 ? -step : step;
    d.along().change([&](std::int64_t n) {
        return (std::max<std::int64_t>(n - skipped, step < 0 && n > 0 ? 1 : 0) + stride - 1) / stride;
    });
    return d.along().generic != 0;
}

constexpr bool unrelated_extent(draft& d) {
    if (d.x.rank < 1) return false;
    d.along().generic += 4;
    return true;
}

constexpr bool half(draft& d) {
    if (d.x.rank < 1) return false;
    d.along().change([&](std::int64_t n) { return (n + (d.s.flag(0) ? 0 : 1)) / 2; });
    return d.along().generic != 0;
}

constexpr bool windows(draft& d) {
    if (d.x.rank < 1) return false;
    const int size = d.s.numbers[0] = d.roll.between(1, 3);
    const int stride = d.s.numbers[1] = d.roll.between(1, 3);
    const int dilation = d.s.numbers[2] = d.roll.between(1, 2);
    const int span = (size - 1) * dilation + 1;
    if (d.along().generic < span) return false;
    d.along().change([&](std::int64_t n) { return std::max<std::int64_t>(n - span, 0) / stride + 1; });
    d.x.insert(d.s.axis + 1, {size, size});
    return true;
}

constexpr bool joined(draft& d) {
    if (d.x.rank < 1) return false;
    const form& y = d.take_other();
    for (int k = 0; k < d.x.rank; ++k)
        if (d.x.rank != y.rank || (k != d.s.axis && d.x.at[k].generic != y.at[k].generic)) return false;
    d.along() = {d.along().generic + y.at[d.s.axis].generic, d.along().actual + y.at[d.s.axis].actual};
    return true;
}

constexpr bool padded(draft& d) {
    if (d.x.rank < 1) return false;
    const int before = d.s.numbers[0] = d.roll.among({-1, 0, 1, 1, 2, 2});
    const int after = d.s.numbers[1] = d.roll.among({-1, 0, 1, 1, 2, 2});
    d.s.numbers[2] = d.roll.among({0, 0, 0, 1, 2, 3});
    d.take_number();
    d.along().change([&](std::int64_t n) { return std::max<std::int64_t>(n + before + after, 0); });
    return d.along().generic != 0;
}

} // namespace fits

inline constexpr verb movement_verbs[] = {
    {"transpose", fits::permutation, [](const auto& o) { return transpose(o.x, o.listed_numbers(o.x.rank())); }},
    {"reverse", fits::some_axes, [](const auto& o) { return reverse(o.x, o.listed_axes()); }},
    {"unsqueeze", fits::new_axis<1>, [](const auto& o) { return unsqueeze(o.x, o.axis); }},
    {"squeeze", fits::dropped_axis, [](const auto& o) { return squeeze(o.x, o.any_axis()); }},
    {"flatten", fits::matrix, [](const auto& o) { return flatten(o.x, o.any_axis()); }},
    {"reshape to merge axes", fits::merged_axes,
     [](const auto& o) {
         auto dims = o.extents(0, o.axis);
         dims[o.axis - 1] = dims[o.axis - 1] * o.x.extent(o.axis);
         if (!o.flag(0)) dims[o.axis - 1] = -1;
         return reshape(o.x, dims, {.allow_zero = true});
     }},
    {"reshape to swap extents", fits::swapped_extents,
     [](const auto& o) {
         auto dims = o.extents(0, o.axis, {o.x.extent(0)});
         dims[0] = o.x.extent(o.axis);
         return reshape(o.x, dims, {.allow_zero = true});
     }},
    {"contiguous", fits::any, [](const auto& o) { return contiguous(o.x); }},
    {"with_extents", fits::smaller, [](const auto& o) { return with_extents(o.x + o.y, o.extents()); }},
    {"broadcast", fits::stretched_axis,
     [](const auto& o) { return broadcast(o.x, o.extents(0, o.axis, {o.y.extent(o.numbers[0])})); }},
    {"broadcast_like", fits::smaller, [](const auto& o) { return broadcast_like(o.y, o.x); }},
    {"expand", fits::expanded, [](const auto& o) { return expand(o.x, shape_of(o.y)); }},
    {"tile", fits::doubled_axis,
     [](const auto& o) { return tile(o.x, where(iota(shape_of(o.x), 0) == o.axis, 2, 1)); }},
    {"slice", fits::slice,
     [](const auto& o) {
         if (o.numbers[1] > 0) return slice(o.x, o.any_axis(), o.numbers[0], INT64_MAX, o.numbers[1]);
         return slice(o.x, o.any_axis(), -1 - o.numbers[0], INT64_MIN, o.numbers[1]);
     }},
    {"slice up to an argument", fits::unrelated_extent,
     [](const auto& o) {
         const bool takes_any = is_integer(type_of(o.number)) && o.flag(0);
         return slice(o.x, o.axis, std::remove_cvref_t<decltype(o.x)>(0), takes_any ? o.number : o.size);
     }},
    {"split", fits::half, [](const auto& o) { return split<2>(o.x, o.any_axis())[o.choice(0, 2)]; }},
    {"sliding_windows", fits::windows,
     [](const auto& o) { return sliding_windows(o.x, o.any_axis(), o.numbers[0], o.numbers[1], o.numbers[2]); }},
    {"concat", fits::joined,
     [](const auto& o) {
         using reference::concat, tensorops::concat; // A braced list has no namespace to look in.
         return concat({o.x, o.y}, o.any_axis());
     }},
    {"pad", fits::padded,
     [](const auto& o) {
         return pad(o.x, {o.numbers[0], o.numbers[1]}, o.y, {.mode = enumerator{o.numbers[2]}, .axes = {o.axis}});
     }},
    {"trilu", fits::two_axes,
     [](const auto& o) { return trilu(o.x, is_integer(type_of(o.number)) ? o.number : o.size, {.upper = o.flag(0)}); }},
    {"iota", fits::an_axis, [](const auto& o) { return o.x + iota(o.x, o.any_axis()) / 3; }},
    {"extent_of", fits::an_axis, [](const auto& o) { return o.x - extent_of(o.x, o.any_axis()); }},
    {"shape_of", fits::an_axis, [](const auto& o) { return o.x * squeeze(reduce_sum(shape_of(o.x), {0}), 0); }},
    {"allocate", fits::an_axis, [](const auto& o) { return allocate<std::int16_t>(shape_of(o.x)) - o.x; }},
};

} // namespace property
