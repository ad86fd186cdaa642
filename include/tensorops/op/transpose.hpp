// Movements that only restride: permuting and reversing axes, and broadcasting.
#pragma once

#include <tensorops/op/squeeze.hpp>

namespace tensorops {

namespace op::inline TENSOROPS_ABI {

struct transpose {
    static constexpr auto kind = tensorops::kind::movement;
    axis_list permutation;

    static constexpr std::string_view name() { return "transpose"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.permutation, "permutation"));
    }
    constexpr shape compute_shape(shapes in) const {
        const check_shapes check{in, *this};
        check.has(1).require(permutation.size() == in[0].rank(), "the permutation has {} axes, but the input has {}",
                             permutation.size(), in[0].rank());
        check.axes(permutation, in[0].rank());
        shape result(in[0].dtype());
        for (const std::int64_t axis : permutation) result.push_back(in[0][axis]);
        return result;
    }
    constexpr source compute(const position& at, shapes /*in*/) const {
        position from = at;
        for (int k = 0; k < at.size(); ++k) from[static_cast<int>(permutation[k] + at.size()) % at.size()] = at[k];
        return source{}.read(0, from);
    }
};

struct reverse : detail::over_axes {
    static constexpr std::string_view name() { return "reverse"; }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        check_shapes{in, *this}.has(1).axes(axes, in[0].rank());
        return in[0];
    }
    template <class Position>
    constexpr source compute(Position at, shapes in) const {
        for (int k = 0; k < at.size(); ++k)
            if (lists(k, at.size())) at[k] = in[0][k] - at[k] - 1;
        return source{}.read(0, at);
    }
};

struct broadcast : detail::with_dims {
    static constexpr std::string_view name() { return "broadcast"; }
    constexpr shape compute_shape(shapes in) const {
        const check_shapes check{in, *this};
        const shape result = check.storable(shape(in[0].dtype(), detail::given_dims(check.has(1, 2), in, 1, dims)));
        check.broadcasts_to(0, result);
        return result;
    }
    static constexpr source compute(const position& at, shapes in, const shape& result) {
        return source{}.read(0, broadcast_position(at, in[0], result));
    }
};

} // namespace op::inline TENSOROPS_ABI

/// Axis k of the result is axis `permutation[k]` of `x`.
template <detail::a_value V>
constexpr value transpose(const V& x, const axis_list& permutation) {
    return tensorops::apply(op::transpose{permutation}, x);
}

/// Reverses the axes.
template <detail::a_value V>
constexpr value transpose(const V& x) {
    axis_list reversed;
    for (int k = x.rank() - 1; k >= 0; --k) reversed.push_back(k);
    return transpose(x, reversed);
}

/// Reverses the order of the elements along each of `axes`.
template <detail::a_value V>
constexpr value reverse(const V& x, const axis_or_list& axes) {
    return tensorops::apply(op::reverse{{axes}}, x);
}

/// `x` repeated to exactly these extents, as NumPy's broadcast_to.
template <std::convertible_to<value> V>
constexpr value broadcast(const V& x, const position& dims) {
    return tensorops::apply(op::broadcast{{dims}}, x);
}

/// The same, with the extents in a 1-D integer value.
template <detail::a_value Dims>
constexpr value broadcast(const value& x, const Dims& dims) {
    return tensorops::apply(op::broadcast{}, x, dims);
}

/// `x` repeated to the extents of `like`.
template <detail::a_value V>
constexpr value broadcast_like(const value& x, const V& like) {
    if (x.shape().detail.symbols == like.shape().detail.symbols) return x;
    return broadcast(x, like.shape().extents());
}

} // namespace tensorops
