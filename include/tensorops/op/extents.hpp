// Values made from positions and extents, which read no elements.
#pragma once

#include <tensorops/op/pointwise.hpp>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {

/// An op whose one attribute is an axis.
struct along_axis {
    std::int64_t axis = 0;

    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.axis, "axis"));
    }
    /// The axis counted from 0, once it is known to exist.
    constexpr int axis_in(const shape& s) const { return static_cast<int>(axis < 0 ? axis + s.rank() : axis); }
};

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {

struct shape_of {
    static constexpr auto kind = tensorops::kind::movement;
    static constexpr std::string_view name() { return "shape_of"; }
    constexpr shape compute_shape(shapes in) const {
        check_shapes{in, *this}.has(1);
        return shape(dtype::i64, {in[0].rank()});
    }
    static constexpr source compute(const position& at, shapes in) {
        source extents;
        for (int k = 0; k < in[0].rank(); ++k) extents.number_if(at[0] <= k, in[0][k]);
        return extents;
    }
};

struct iota : detail::along_axis {
    static constexpr auto kind = tensorops::kind::movement;
    static constexpr std::string_view name() { return "iota"; }
    constexpr shape compute_shape(shapes in) const {
        check_shapes{in, *this}.has(1).axis(axis, in[0].rank());
        return in[0].with_dtype(dtype::i64);
    }
    constexpr source compute(const position& at, shapes in) const { return source{}.number(at[axis_in(in[0])]); }
};

} // namespace op::inline TENSOROPS_ABI

/// The extents of `x`, as a 1-D i64 value.
template <detail::a_value V>
constexpr value shape_of(const V& x) {
    return tensorops::apply(op::shape_of{}, x);
}

/// One extent of `x`, as a number.
template <detail::a_value V>
constexpr value extent_of(const V& x, std::int64_t axis) {
    return x.extent(axis);
}

/// An i64 value with the extents of `like`, whose elements are their index along `axis`.
template <detail::a_value V>
constexpr value iota(const V& like, std::int64_t axis) {
    return tensorops::apply(op::iota{{axis}}, like);
}

} // namespace tensorops
