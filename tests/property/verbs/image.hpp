// The generator's convolutions, pools and resizing.
#pragma once

#include <property/form.hpp>
#include <reference/image.hpp>

namespace property {

namespace fits {

/// Windows move along the last axis. The numbers are their size, stride and dilation; the pads always leave room.
constexpr bool window(draft& d) {
    if (d.x.rank < 3 || d.x.rank > 5) return false;
    for (int k = 0; k < 3; ++k) d.s.numbers[k] = d.roll.between(1, 3 - k / 2);
    d.work_per_element = 4 * d.x.at[1].actual;
    return true;
}

constexpr bool pooled_windows(draft& d) {
    if (!window(d)) return false;
    d.x.last().change([&](std::int64_t n) { return n / d.s.numbers[1] + 1; });
    return true;
}

constexpr bool spread_windows(draft& d) {
    if (!window(d)) return false;
    d.x.last().change([&](std::int64_t n) { return n * d.s.numbers[1] + (d.s.numbers[0] - 1) * d.s.numbers[2]; });
    return true;
}

constexpr bool resized(draft& d) {
    if (d.x.rank < 1) return false;
    d.s.numbers[0] = d.roll.between(1, 5);
    d.along().change([&](std::int64_t n) { return (n * d.s.numbers[0] + 1) / 2; });
    return true;
}

} // namespace fits

/// A list for `repeats` times the spatial axes, which holds `usual` but for the last of each.
template <class V>
constexpr auto for_last_axis(const operands<V>& o, std::int64_t usual, std::initializer_list<std::int64_t> repeats) {
    typename operands<V>::axis_list all;
    for (const std::int64_t last : repeats)
        for (int k = 2; k < o.x.rank(); ++k) all.push_back(k + 1 < o.x.rank() ? usual : last);
    return all;
}

template <class Options, class V>
constexpr Options window_options(const operands<V>& o, bool has_pads) {
    const int span = has_pads ? (o.numbers[0] - 1) * o.numbers[2] + 1 : 0;
    return {.strides = for_last_axis(o, 1, {o.numbers[1]}),
            .pads = for_last_axis(o, 0, {span / 2, span - span / 2}),
            .dilations = for_last_axis(o, 1, {o.numbers[2]})};
}

template <class V>
constexpr V window_weights(const operands<V>& o) {
    typename operands<V>::extent_list dims{o.x.extent(1), o.x.extent(1)};
    for (const std::int64_t each : for_last_axis(o, 1, {o.numbers[0]})) dims.push_back(each);
    return convert_like(o.pattern(dims, 4), o.x);
}

/// The library's type for a traced `O`, and otherwise the reference's.
template <class O, class Library, class Reference>
using options_for = std::conditional_t<std::remove_cvref_t<O>::is_traced, Library, Reference>;

inline constexpr verb image_verbs[] = {
    {"conv", fits::pooled_windows,
     [](const auto& o) {
         using options = options_for<decltype(o), tensorops::conv_options, reference::conv_options>;
         return conv(o.x, window_weights(o), window_options<options>(o, true));
     }},
    {"conv_transpose", fits::spread_windows,
     [](const auto& o) {
         using options = options_for<decltype(o), tensorops::conv_transpose_options, reference::conv_options>;
         auto chosen = window_options<options>(o, false);
         chosen.output_padding = for_last_axis(o, 0, {o.numbers[1] - 1});
         return conv_transpose(o.x, window_weights(o), chosen);
     }},
    {"max_pool", fits::pooled_windows,
     [](const auto& o) {
         using options = options_for<decltype(o), tensorops::pool_options, reference::pool_options>;
         return max_pool(o.x, for_last_axis(o, 1, {o.numbers[0]}), window_options<options>(o, true));
     }},
    {"average_pool", fits::pooled_windows,
     [](const auto& o) {
         using options = options_for<decltype(o), tensorops::pool_options, reference::pool_options>;
         auto chosen = window_options<options>(o, true);
         chosen.count_include_pad = o.flag(0);
         return average_pool(o.floating(o.x), for_last_axis(o, 1, {o.numbers[0]}), chosen);
     }},
    {"resize", fits::resized,
     [](const auto& o) {
         const auto dims = o.extents(0, o.axis, {(o.x.extent(o.axis) * o.numbers[0] + 1) / 2});
         const auto sizes = shape_of(broadcast(decltype(o.x)(0), dims));
         return resize(o.flag(0) ? o.floating(o.x) : o.x, sizes, {.mode = enumerator{o.flag(0) ? 1 : 0}});
     }},
};

} // namespace property
