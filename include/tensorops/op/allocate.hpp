// A value of zeros, of a shape that is static, bounded or given at run time.
#pragma once

#include <tensorops/op/reshape.hpp>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {

/// One entry of `allocate`'s braced list: a number, a `dim`, or another value's extent.
struct declared_extent {
    extent lowest;
    extent highest;

    template <extent_like E>
    constexpr declared_extent(E only) : lowest(only), highest(only) {}
    constexpr declared_extent(dim bounds) : lowest(bounds.min), highest(bounds.max) {}
    constexpr declared_extent(std::int64_t min, std::int64_t max) : lowest(min), highest(max) {}
};

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {

struct allocate {
    static constexpr auto kind = tensorops::kind::movement;
    dtype type = dtype::f32;
    bool has_shape = true; // otherwise the dims input alone gives the rank and the extents
    position min;
    position max;

    static constexpr std::string_view name() { return "allocate"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.type, "type"), f(self.has_shape, "has_shape"), f(self.min, "min"), f(self.max, "max"));
    }

    constexpr shape compute_shape(shapes in) const {
        const check_shapes check{in, *this};
        position dims = detail::given_dims(check.has(has_shape ? 0 : 1, 1), in, 0, max);
        if (has_shape)
            check.require(dims.size() == max.size(), "the shape has rank {}, but {} dims are given", max.size(),
                          dims.size());
        for (int k = 0; k < dims.size() && check.ok(); ++k) {
            check.require(dims[k] >= 0, "extent {} of axis {} is negative", dims[k], k);
            if (has_shape)
                check.require(min[k] <= dims[k] && dims[k] <= max[k], "extent {} of axis {} is outside {} to {}",
                              dims[k], k, min[k], max[k]);
            // Clamping changes nothing that passed, and tells the result's type its bounds.
            dims[k] = tensorops::max(dims[k], has_shape ? tensorops::max(min[k], 0) : extent(0));
            if (has_shape) dims[k] = tensorops::min(dims[k], max[k]);
        }
        return check.storable(shape(type, dims));
    }
    static constexpr source compute(const position& /*at*/, shapes /*in*/) { return {}; }
};

} // namespace op::inline TENSOROPS_ABI

namespace detail::inline TENSOROPS_ABI {
template <class T>
constexpr deferred<op::allocate, T> allocation(std::initializer_list<declared_extent> extents) {
    op::allocate made{dtype_of<T>, true, {}, {}};
    for (const declared_extent& each : extents) {
        made.min.push_back(each.lowest);
        made.max.push_back(each.highest);
    }
    return made;
}
} // namespace detail::inline TENSOROPS_ABI

/// Zeros of the given extents. One that is a bounded `dim` takes its maximum.
template <element T>
constexpr value allocate(std::initializer_list<detail::declared_extent> extents) {
    return tensorops::apply(detail::allocation<T>(extents));
}

/// Zeros whose extents are the elements of `dims`, a 1-D integer value, which must lie within `bounds`.
template <element T>
constexpr value allocate(std::initializer_list<detail::declared_extent> bounds, const value& dims) {
    return tensorops::apply(detail::allocation<T>(bounds), dims);
}

/// Zeros whose extents are the elements of `dims`, a 1-D integer value.
template <element T, detail::a_value Dims>
constexpr value allocate(const Dims& dims) {
    return tensorops::apply(op::allocate{dtype_of<T>, false, {}, {}}, dims);
}

} // namespace tensorops
