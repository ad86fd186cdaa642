// The generator's reductions, and the normalisations and the loss that are made of them.
#pragma once

#include <property/form.hpp>
#include <reference/statistics.hpp>

namespace property {

namespace fits {

constexpr bool some_axes(draft& d) {
    if (d.x.rank < 1) return false;
    d.s.axes = d.roll.one_in(3) ? d.roll.below(1 << d.x.rank) : 1 << d.s.axis;
    return true;
}

constexpr bool reduction(draft& d) {
    if (d.x.rank < 1) return false;
    some_axes(d);
    for (int k = 0; k < d.x.rank; ++k)
        if ((d.s.axes >> k & 1) != 0) d.x.at[k] = {};
    return true;
}

constexpr bool one_axis_reduced(draft& d) {
    if (d.x.rank < 1) return false;
    d.along() = {};
    return true;
}

constexpr bool twice_the_channels(draft& d) {
    if (d.x.rank < 2) return false;
    d.x.at[1] = d.x.at[1] * length{2, 2};
    return true;
}

constexpr bool loss(draft& d) {
    if (d.x.rank < 2) return false;
    d.s.numbers[0] = d.roll.below(3);
    d.x.erase(1);
    if (d.s.numbers[0] != static_cast<int>(reference::loss::none)) d.x = {};
    return true;
}

} // namespace fits

inline constexpr verb reduction_verbs[] = {
    {"reduce_sum", fits::reduction, [](const auto& o) { return reduce_sum(o.x, o.listed_axes()); }},
    {"reduce_mean", fits::reduction, [](const auto& o) { return reduce_mean(o.x, o.listed_axes()); }},
    {"reduce_max", fits::reduction, [](const auto& o) { return reduce_max(o.x, o.listed_axes()); }},
    {"reduce_min", fits::reduction, [](const auto& o) { return reduce_min(o.x, o.listed_axes()); }},
    {"reduce_prod", fits::reduction, [](const auto& o) { return reduce_prod(o.x, o.listed_axes()); }},
    {"reduce_any", fits::reduction, [](const auto& o) { return reduce_any(o.x, o.listed_axes()); }},
    {"reduce_all", fits::reduction, [](const auto& o) { return reduce_all(o.x, o.listed_axes()); }},
    {"reduce_l1", fits::reduction, [](const auto& o) { return reduce_l1(o.x, o.listed_axes()); }},
    {"reduce_l2", fits::reduction, [](const auto& o) { return reduce_l2(o.x, o.listed_axes()); }},
    {"reduce_sum_square", fits::reduction, [](const auto& o) { return reduce_sum_square(o.x, o.listed_axes()); }},
    {"reduce_log_sum_exp", fits::reduction, [](const auto& o) { return reduce_log_sum_exp(o.x, o.listed_axes()); }},
    {"reduce_variance", fits::reduction,
     [](const auto& o) { return reduce_variance(o.x, o.listed_axes(), {.correction = o.choice(0, 3)}); }},
    {"reduce_max spread back", fits::some_axes, [](const auto& o) { return o.x - reduce_max(o.x, o.listed_axes()); }},
    {"reduce_sum spread back", fits::some_axes, [](const auto& o) { return o.x / reduce_sum(o.x, o.listed_axes()); }},
    {"argmax", fits::one_axis_reduced, [](const auto& o) { return argmax(o.x, o.any_axis(), {o.flag(0)}); }},
    {"argmin", fits::one_axis_reduced, [](const auto& o) { return argmin(o.x, o.any_axis(), {o.flag(0)}); }},
    {"softmax", fits::an_axis, [](const auto& o) { return softmax(o.x, o.any_axis()); }},
    {"log_softmax", fits::an_axis, [](const auto& o) { return log_softmax(o.x, o.any_axis()); }},
};

inline constexpr verb normalization_verbs[] = {
    {"layer_norm", fits::an_axis_and_smaller,
     [](const auto& o) {
         if (o.flag(0)) return layer_norm(o.x, o.y, {.axis = o.any_axis()});
         return layer_norm(o.x, o.factors(o.extents(o.axis)), o.y, {.axis = o.any_axis(), .epsilon = 0.125});
     }},
    {"rms_norm", fits::an_axis_and_smaller, [](const auto& o) { return rms_norm(o.x, o.y, {.axis = o.any_axis()}); }},
    {"batch_norm", fits::two_axes,
     [](const auto& o) {
         const auto channels = [&](int shift) { return o.factors({o.x.extent(1)}, shift); };
         return batch_norm(o.x, channels(0), channels(1), channels(2), channels(3), {.epsilon = 0.125});
     }},
    {"instance_norm", fits::two_axes,
     [](const auto& o) { return instance_norm(o.x, o.factors({o.x.extent(1)}), o.factors({o.x.extent(1)}, 1)); }},
    {"group_norm", fits::twice_the_channels,
     [](const auto& o) {
         using reference::concat, tensorops::concat; // A braced list has no namespace to look in.
         const auto x = concat({o.x, o.x * o.x}, 1);
         return group_norm(x, o.factors({x.extent(1)}), o.factors({x.extent(1)}, 1), 1 + o.choice(0, 2));
     }},
    {"cross_entropy", fits::loss,
     [](const auto& o) {
         const auto labels = o.pattern(o.extents(0, 1), o.x.extent(1));
         const enumerator reduction{o.numbers[0]};
         if (o.flag(8)) return cross_entropy(o.floating(o.x), labels, {.reduction = reduction});
         return cross_entropy(o.floating(o.x), labels, o.factors({o.x.extent(1)}),
                              {.reduction = reduction, .ignore_index = o.choice(9, 3)});
     }},
};

} // namespace property
