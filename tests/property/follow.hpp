// Carries out a recipe, in the same words on the library's values and on the reference's arrays.
#pragma once

#include <property/recipe.hpp>
#include <reference/reference.hpp>
#include <tensorops/op/ops.hpp>

namespace property {

template <class V>
constexpr V take_step(const step& s, const V* all) {
    using reference::concat, tensorops::concat; // A braced list has no namespace to look in.
    constexpr bool traced = std::is_same_v<V, tensorops::value>;
    const V& x = all[s.a];
    const V& y = all[s.b];
    const int* n = s.numbers;
    std::conditional_t<traced, tensorops::axis_list, reference::index> axes;
    for (int k = 0; k < x.rank(); ++k) {
        if (s.does == verb::transpose)
            axes.push_back(n[k]);
        else if ((n[0] >> k & 1) != 0)
            axes.push_back(k % 2 == 0 ? k : k - x.rank());
    }
    std::conditional_t<traced, tensorops::position, reference::index> dims;
    for (int k = 0; k <= x.rank(); ++k) {
        const bool here = k == s.axis;
        if (here && s.does == verb::add_axis) dims.push_back(1);
        if (k == x.rank() || (here && (s.does == verb::drop_axis || s.does == verb::merge_axes))) continue;
        dims.push_back(x.extent(s.does == verb::swap_extents && (here || k == 0) ? s.axis - k : k));
        if (k + 1 == s.axis && s.does == verb::merge_axes) dims[k] = dims[k] * x.extent(s.axis);
        if (here && s.does == verb::repeat) dims[k] = y.extent(n[0]);
    }

    switch (s.does) {
    case verb::negate: return -x;
    case verb::relu: return relu(x);
    case verb::scale: return x * 0.5 + all[number_input];
    case verb::tanh: return tanh(x);
    case verb::convert: return convert(x, static_cast<dtype>(n[0]));
    case verb::add: return x + y;
    case verb::subtract: return x - y;
    case verb::multiply: return x * y;
    case verb::maximum: return max(x, y);
    case verb::choose: return where(x > 1, y, x * 2);
    case verb::centre: return x - reduce_max(x, axes);
    case verb::softmax: return softmax(x, s.axis);
    case verb::sum: return reduce_sum(x, axes);
    case verb::mean: return reduce_mean(x, axes);
    case verb::largest: return reduce_max(x, axes);
    case verb::count: return reduce_sum(x < 1, axes);
    case verb::transpose: return transpose(x, axes);
    case verb::repeat: return broadcast(x, dims);
    case verb::slice: return slice(x, s.axis, n[1] > 0 ? n[0] : -1 - n[0], n[1] > 0 ? INT32_MAX : INT32_MIN, n[1]);
    case verb::slice_to_argument: return slice(x, s.axis, V(0), all[number_input]);
    case verb::concat: return concat({x, y}, s.axis);
    case verb::gather: return gather(x, all[index_input], s.axis);
    case verb::iota: return x + iota(x, s.axis) / 3 * 0.25 - extent_of(x, 0);
    case verb::matmul:
        axes = {};
        for (int k = 0; k < y.rank(); ++k) axes.push_back(k + 2 < y.rank() ? k : 2 * y.rank() - 3 - k);
        return matmul(x, transpose(y, axes));
    case verb::argmax: return argmax(x, s.axis) * 0.5;
    case verb::triangle: return trilu(x, all[number_input]);
    case verb::tile:
        if constexpr (traced) {
            return tile(x, where(iota(shape_of(x), 0) == s.axis, 2, 1));
        } else {
            return concat({x, x}, s.axis);
        }
    case verb::pad:
        if constexpr (traced) {
            if (n[2] == 0) return pad(x, {n[0], n[1]}, n[0], {.axes = {s.axis}});
            return pad(x, {n[0], n[1]}, {.mode = static_cast<tensorops::pad_mode>(n[2]), .axes = {s.axis}});
        } else {
            return pad(x, s.axis, n[0], n[1], static_cast<reference::padding>(n[2]), n[0]);
        }
    case verb::cumsum: return cumsum(x, s.axis);
    case verb::scatter: {
        const V updates = gather(x, all[index_input], s.axis) + iota(gather(x, all[index_input], s.axis), s.axis);
        for (int k = 0; k < x.rank(); ++k) dims[k] = all[index_input].extent(0) * (k == s.axis) + (k != s.axis);
        const V column = reshape(all[index_input], dims, {.allow_zero = true});
        for (int k = 0; k < x.rank(); ++k) dims[k] = updates.extent(k);
        if constexpr (traced)
            return scatter_elements(x, broadcast(column, dims), convert_like(updates, x), s.axis,
                                    {n[0] == 0 ? tensorops::scatter::none : tensorops::scatter::add});
        else
            return scatter_elements(x, broadcast(column, dims), convert(updates, x.type), s.axis, n[0] != 0);
    }
    default: return reshape(x, dims, {.allow_zero = true});
    }
}

/// Fills `all`, which starts with the inputs, with the value of each step.
template <class V>
constexpr void follow(const recipe& r, V* all) {
    for (int i = 0; i < r.step_count; ++i) all[input_count + i] = take_step(r.steps[i], all);
}

} // namespace property
