// Movements that read elements again: tile and expand.
#pragma once

#include <tensorops/op/integer_list.hpp>

namespace tensorops {

namespace op::inline TENSOROPS_ABI {

/// The inputs are the tensor, then its repeats.
struct tile {
    static constexpr auto kind = tensorops::kind::movement;
    static constexpr std::string_view name() { return "tile"; }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, *this};
        const auto repeats = detail::listed_integers(*this, in, 1);
        check.require(repeats.size() == in[0].rank(), "{} repeats are given for {} axes", repeats.size(), in[0].rank());
        shape result(in[0].dtype());
        for (int k = 0; k < in[0].rank(); ++k) {
            check.require(repeats[k] >= 0, "axis {} is repeated {} times", k, repeats[k]);
            result.push_back(in[0][k] * tensorops::max(repeats[k], 0));
        }
        return check.storable(result);
    }
    template <class Position>
    static constexpr source compute(const Position& at, shapes in) {
        Position from;
        for (int k = 0; k < at.size(); ++k) from.push_back(at[k] % in[0][k]);
        return source{}.read(0, from);
    }
};

/// The inputs are the tensor, then the dims that it is broadcast with.
struct expand {
    static constexpr auto kind = tensorops::kind::movement;
    static constexpr std::string_view name() { return "expand"; }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, *this};
        shape wanted;
        for (const auto& each : detail::listed_integers(*this, in, 1)) {
            check.require(each >= 0, "extent {} of axis {} is negative", each, wanted.rank());
            wanted.push_back(tensorops::max(each, 0));
        }
        return wanted.detail.too_many_axes ? wanted : check.storable(check.broadcast(in[0], wanted));
    }
    template <class Position>
    static constexpr source compute(const Position& at, shapes in, const shape& result) {
        return source{}.read(0, broadcast_position(at, in[0], result));
    }
};

} // namespace op::inline TENSOROPS_ABI

namespace detail::inline TENSOROPS_ABI {

/// Gives each element along an axis `size` places in turn, for `length` places in all.
struct repeat_in_blocks {
    static constexpr auto kind = tensorops::kind::movement;
    int axis = 0;
    extent size;
    extent length;

    static constexpr std::string_view name() { return "repeat_in_blocks"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.axis, "axis"), f(self.size, "size"), f(self.length, "length"));
    }
    constexpr shape compute_shape(shapes in) const { return in[0].with_extent(axis, length); }
    template <class Position>
    constexpr source compute(Position at, shapes /*in*/) const {
        at[axis] = at[axis] / size;
        return source{}.read(0, at);
    }
};

} // namespace detail::inline TENSOROPS_ABI

/// Copies of `x` side by side: `repeats` holds how many, for each axis.
template <detail::a_value V>
constexpr value tile(const V& x, const integer_list& repeats) {
    return detail::apply_joined(op::tile{}, {x}, repeats);
}

/// `x` broadcast with `dims`. Unlike in `broadcast`, a dim of 1 keeps the extent of `x`.
template <std::convertible_to<value> V>
constexpr value expand(const V& x, const integer_list& dims) {
    return detail::apply_joined(op::expand{}, {x}, dims);
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

/// Sums `count` slices along an axis into each of `length`, where slice `i` of sum `j` is number `which(i, j)`.
constexpr value summed_slices(const auto& b, const auto& x, int axis, const extent& count, const extent& length,
                              auto which) {
    position dims = x.shape().with_extent(axis, length).extents();
    position with_count;
    for (int k = 0; k < dims.size(); ++k) {
        if (k == axis) with_count.push_back(count);
        with_count.push_back(dims[k]);
    }
    const auto parts = b.remap(x, with_count, [&](const auto& at, auto& from) {
        for (int k = 0; k < dims.size(); ++k)
            from.push_back(k == axis ? which(at[k], at[k + 1]) : at[k < axis ? k : k + 1]);
        return (count * length).is(x.extent(axis)) ? extent(1) : from[axis] < x.extent(axis);
    });
    return squeeze(reduce_sum(parts, {axis}), axis);
}

constexpr value gradient(const op::tile& /*op*/, const auto& b) {
    auto sums = b.cotangent;
    for (int k = 0; k < sums.rank(); ++k) {
        const auto n = b.input.extent(k);
        if (!n.is(sums.extent(k)))
            sums = summed_slices(b, sums, k, sums.extent(k) / n, n, [&](auto i, auto j) { return i * n + j; });
    }
    return sums;
}
constexpr value gradient(const repeat_in_blocks& op, const auto& b) {
    return summed_slices(b, b.cotangent, op.axis, op.size, b.input.extent(op.axis),
                         [&](auto i, auto j) { return j * op.size + i; });
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
