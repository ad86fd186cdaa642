// Taking a part along an axis, and joining parts.
#pragma once

#include <tensorops/core/view.hpp>
#include <tensorops/op/extents.hpp>
#include <tensorops/op/integer_list.hpp>

namespace tensorops {

namespace op::inline TENSOROPS_ABI {

/// The inputs are the tensor, then its begin, end and step.
struct slice : detail::along_axis {
    static constexpr auto kind = tensorops::kind::movement;
    static constexpr std::string_view name() { return "slice"; }

    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, *this};
        const int k = check.has(4).axis(axis, in[0].rank());
        for (int i = 1; i < 4; ++i) check.require(in[i].size() == 1, "input {} must be one number", i);
        return check.ok() ? in[0].with_extent(k, part(in).count) : in[0];
    }
    template <class Shapes>
    constexpr source compute(const position& at, Shapes in) const {
        const steps along = part(in);
        position from = at;
        from[axis_in(in[0])] = along.first + at[axis_in(in[0])] * along.step;
        return source{}.read(0, from);
    }

private:
    struct steps {
        extent first, step, count;
    };
    template <class Shapes>
    constexpr steps part(Shapes in) const {
        const check_shapes check{in, *this};
        const auto n = in[0][axis];
        const extent given = check.contents(3)[0];
        check.require(given != 0, "the step is 0");
        const extent forward = given > 0;
        auto clamped = [&](const extent& bound, const extent& lowest) {
            return tensorops::min(tensorops::max(select(bound < 0, bound + n, bound), lowest), n - 1 + forward);
        };
        const extent first = clamped(check.contents(1)[0], 0);
        const extent last = clamped(check.contents(2)[0], forward - 1);
        const extent length = tensorops::max(select(forward, last - first, first - last), 0);
        // A step past the whole axis takes one element, like any other such step, but must not overflow a stride.
        const bool is_small = given.is_static() && given.detail.symbol < INT32_MAX && given.detail.symbol > INT32_MIN;
        const extent step = is_small ? given : tensorops::min(tensorops::max(given, -n - 1), n + 1);
        const extent size = tensorops::max(tensorops::max(step, -step), 1);
        return {first, step, (length + size - 1) / size};
    }
};

/// One part of a split. The inputs are the tensor, then the sizes of all parts unless they are equal.
struct split {
    static constexpr auto kind = tensorops::kind::movement;
    std::int64_t axis = 0;
    int parts = 1;
    int part = 0;

    static constexpr std::string_view name() { return "split"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.axis, "axis"), f(self.parts, "parts"), f(self.part, "part"));
    }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, *this};
        const int along = check.axis(axis, in[0].rank());
        if (in.size() == 1) return in[0].with_extent(along, tensorops::max(start(in, part + 1) - start(in, part), 0));
        const auto sizes = detail::listed_integers(*this, in, 1);
        check.require(sizes.size() == parts, "{} sizes are given for {} parts", sizes.size(), parts);
        if (!check.ok()) return in[0];
        check.require(sizes[part] >= 0 && sizes[part] <= in[0][along], "part {} cannot have size {}", part,
                      sizes[part]);
        check.same(start(in, parts), in[0][along], "the sizes add up to {}, but the extent is {} on axis {}", along);
        return in[0].with_extent(along, tensorops::max(sizes[part], 0));
    }
    template <class Shapes>
    constexpr source compute(position at, Shapes in) const {
        auto& index = at[static_cast<int>(axis < 0 ? axis + at.size() : axis)];
        index = index + start(in, part);
        return source{}.read(0, at);
    }

private:
    template <class Shapes>
    constexpr extent start(Shapes in, int number) const {
        const auto n = in[0][axis];
        if (in.size() == 1) return number == parts ? n : tensorops::min((n + (parts - 1)) / parts * number, n);
        const auto sizes = detail::listed_integers(*this, in, 1);
        extent sum = 0;
        for (int i = 0; i < number; ++i) sum = sum + sizes[i];
        return sum;
    }
};

struct concat : detail::along_axis {
    static constexpr auto kind = tensorops::kind::movement;
    static constexpr std::string_view name() { return "concat"; }

    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, *this};
        const int joined = check.has(1, detail::max_inputs).axis(axis, in[0].rank());
        shape result = in[0].with_dtype(check.promoted());
        for (int i = 1; i < in.size(); ++i) {
            check.rank(i, result.rank());
            for (int k = 0; k < result.rank(); ++k)
                result = result.with_extent(
                    k, k == joined ? result[k] + in[i][k]
                                   : check.same(result[k], in[i][k],
                                                "extent {} differs from extent {} of input {} on axis {}", i, k));
        }
        check.countable(result[joined]);
        return result;
    }
    template <class Shapes>
    constexpr source compute(const position& at, Shapes in) const {
        const int joined = axis_in(in[0]);
        source parts;
        extent start = 0;
        for (int i = 0; i < in.size(); ++i) {
            position from = at;
            from[joined] = at[joined] - start;
            start = start + in[i][joined];
            parts.read_if(at[joined] < start, i, from);
        }
        return parts;
    }
};

} // namespace op::inline TENSOROPS_ABI

namespace detail::inline TENSOROPS_ABI {

template <std::size_t Parts>
constexpr std::array<value, Parts> split_by(const value& x, values sizes, std::int64_t axis) {
    static_assert(Parts > 0, "tensorops: split needs at least one part");
    std::array<value, Parts> all;
    for (std::size_t i = 0; i < Parts; ++i)
        all[i] = apply_joined(deferred<op::split, decltype(all)>{axis, Parts, static_cast<int>(i)}, {x}, sizes);
    return all;
}

} // namespace detail::inline TENSOROPS_ABI

/// As ONNX's Slice along one axis: negative bounds count from the end, and all are clamped. Each may be a constant, an
/// extent or an integer argument.
template <detail::a_value V>
constexpr value slice(const V& x, std::int64_t axis, const value& begin, const value& end, const value& step = 1) {
    return tensorops::apply(op::slice{{axis}}, x, begin, end, step);
}

/// Cuts `x` into parts of the given sizes, which a 1-D integer value holds.
template <std::size_t Parts, detail::a_value Sizes>
constexpr auto split(const value& x, const Sizes& sizes, std::int64_t axis) {
    return detail::split_by<Parts>(x, {sizes}, axis);
}

/// The same with a braced list of constants, extents and integer arguments.
template <std::size_t Parts>
constexpr auto split(const value& x, const value (&sizes)[Parts], std::int64_t axis) {
    return detail::split_by<Parts>(x, {sizes, Parts}, axis);
}

/// Cuts `x` into equal parts. Where they do not divide the axis, the last ones are smaller.
template <std::size_t Parts>
constexpr auto split(const value& x, std::int64_t axis = 0) {
    return detail::split_by<Parts>(x, {nullptr, 0}, axis);
}

/// Joins values that agree on every other axis.
template <std::integral Axis>
constexpr value concat(values parts, Axis axis) {
    return tensorops::apply(detail::deferred<op::concat, Axis>{{static_cast<std::int64_t>(axis)}}, parts);
}

} // namespace tensorops
