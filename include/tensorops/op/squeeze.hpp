// Adding, dropping and merging axes.
#pragma once

#include <tensorops/op/reshape.hpp>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {

/// A movement whose one attribute is a set of axes.
struct over_axes {
    static constexpr auto kind = tensorops::kind::movement;
    axis_list axes;

    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.axes, "axes"));
    }
    constexpr bool lists(int axis, int rank) const {
        for (const std::int64_t each : axes)
            if (each == axis || each == axis - rank) return true;
        return false;
    }
};

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {

struct squeeze : detail::over_axes {
    bool every_one = false; // drops each axis of extent 1, instead of those listed

    static constexpr std::string_view name() { return "squeeze"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.axes, "axes"), f(self.every_one, "every_one"));
    }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, *this};
        const auto x = in[0];
        check.has(1).axes(axes, x.rank());
        shape result(x.dtype());
        for (int k = 0; k < x.rank(); ++k) {
            if (drops(x, k))
                check.require(x[k] == 1, "axis {} has extent {}, not 1", k, x[k]);
            else
                result.push_back(x[k]);
            check.require(!every_one || x[k].is_static() || !x[k].bounds().contains(1),
                          "axis {} may or may not have extent 1, so list the axes to drop", k);
        }
        return result;
    }
    template <class Shapes>
    constexpr source compute(const position& at, Shapes in) const {
        position from;
        for (int k = 0, next = 0; k < in[0].rank(); ++k) from.push_back(drops(in[0], k) ? extent(0) : at[next++]);
        return source{}.read(0, from);
    }

private:
    constexpr bool drops(const shape& x, int axis) const { return every_one ? x[axis].is(1) : lists(axis, x.rank()); }
};

struct unsqueeze : detail::over_axes {
    static constexpr std::string_view name() { return "unsqueeze"; }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const int rank = in[0].rank() + axes.size();
        check_shapes{in, *this}.has(1).axes(axes, rank);
        shape result(in[0].dtype());
        for (int k = 0, next = 0; k < rank; ++k) result.push_back(lists(k, rank) ? extent(1) : in[0][next++]);
        return result;
    }
    template <class Position>
    constexpr source compute(const Position& at, shapes /*in*/) const {
        Position from;
        for (int k = 0; k < at.size(); ++k)
            if (!lists(k, at.size())) from.push_back(at[k]);
        return source{}.read(0, from);
    }
};

struct flatten : reshape {
    std::int64_t axis = 1;

    static constexpr std::string_view name() { return "flatten"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.axis, "axis"));
    }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const auto x = in[0];
        const int first = axis == x.rank() ? x.rank() : check_shapes{in, *this}.has(1).axis(axis, x.rank());
        check_shapes{in, *this}.countable(x.size());
        position sizes{1, 1};
        for (int k = 0; k < x.rank(); ++k) sizes[k < first ? 0 : 1] = sizes[k < first ? 0 : 1] * x[k];
        return shape(x.dtype(), sizes);
    }
};

} // namespace op::inline TENSOROPS_ABI

/// Drops the listed axes, which must have extent 1.
template <detail::a_value V>
constexpr value squeeze(const V& x, const axis_or_list& axes) {
    return tensorops::apply(op::squeeze{{axes}}, x);
}

/// Drops every axis of extent 1. The type must say which those are.
template <detail::a_value V>
constexpr value squeeze(const V& x) {
    return tensorops::apply(op::squeeze{{}, true}, x);
}

/// Inserts axes of extent 1. They are counted in the result.
template <detail::a_value V>
constexpr value unsqueeze(const V& x, const axis_or_list& axes) {
    return tensorops::apply(op::unsqueeze{{axes}}, x);
}

/// A matrix whose rows are the axes before `axis`, and whose columns are the rest.
template <detail::a_value V>
constexpr value flatten(const V& x, std::int64_t axis = 1) {
    return tensorops::apply(op::flatten{{}, axis}, x);
}

namespace detail::inline TENSOROPS_ABI {

/// `x` with axes of extent 1 appended, so that it lines up with the leading axes of a value of rank `rank`.
template <a_value V>
constexpr value lined_up(const V& x, int rank) {
    axis_list added;
    for (int k = x.rank(); k < rank; ++k) added.push_back(k);
    if (added.empty()) return x;
    return tensorops::unsqueeze(x, added);
}

} // namespace detail::inline TENSOROPS_ABI
} // namespace tensorops
