// Reductions. They keep their axes as 1, and an empty list of axes reduces nothing.
#pragma once

#include <tensorops/op/pointwise.hpp>

namespace tensorops {

namespace detail {

template <class Self>
struct reduction_op {
    static constexpr auto kind = tensorops::kind::reduction;
    axis_list axes;

    template <class Op, class F>
    static constexpr auto reflect(Op& self, F f) {
        return pack(f(self.axes, "axes"));
    }
    constexpr shape compute_shape(shapes in) const {
        return check_shapes{in, static_cast<const Self&>(*this)}.has(1).reduce(axes).with_dtype(
            Self::result_type(in[0].dtype()));
    }
    static constexpr dtype result_type(dtype input) { return input; }
};

/// The value that every other is at least: -inf for floats.
template <class V>
constexpr V lowest_lanes() {
    using limits = std::numeric_limits<lane_type<V>>;
    return V(limits::has_infinity ? lane_type<V>(-limits::infinity()) : limits::lowest());
}

template <class Self>
struct summation_op : reduction_op<Self> {
    template <class V>
    static constexpr V identity() {
        return V(0);
    }
    template <class V>
    static constexpr V combine(V a, V b) {
        return add(a, b);
    }
};

} // namespace detail

namespace op {

struct reduce_sum : detail::summation_op<reduce_sum> {
    static constexpr std::string_view name() { return "reduce_sum"; }
    static constexpr dtype result_type(dtype input) { return input == dtype::boolean ? dtype::i64 : input; }
};

struct reduce_mean : detail::summation_op<reduce_mean> {
    static constexpr std::string_view name() { return "reduce_mean"; }
    static constexpr dtype result_type(dtype input) { return input == dtype::boolean ? dtype::f32 : input; }
    /// Integers are summed at full width, since their mean fits where their sum may not.
    static constexpr dtype operand_type(shapes in, int /*input*/) {
        const dtype type = result_type(in[0].dtype());
        return is_floating(type) ? type : is_unsigned(type) ? dtype::u64 : dtype::i64;
    }
    template <class V>
    static constexpr V finish(V total, std::int64_t count) {
        return detail::divide(total, V(static_cast<lane_type<V>>(count)));
    }
};

struct reduce_max : detail::reduction_op<reduce_max> {
    static constexpr std::string_view name() { return "reduce_max"; }
    template <class V>
    static constexpr V identity() {
        return detail::lowest_lanes<V>();
    }
    template <class V>
    static constexpr V combine(V a, V b) {
        return tensorops::max(a, b);
    }
};

} // namespace op

/// Summing bool counts, as i64. Integers wrap.
template <detail::a_value V>
constexpr value reduce_sum(const V& x, const axis_list& axes) {
    return tensorops::apply(op::reduce_sum{{{axes}}}, x);
}

/// The mean of no floats is NaN, and that of integers is truncated.
template <detail::a_value V>
constexpr value reduce_mean(const V& x, const axis_list& axes) {
    return tensorops::apply(op::reduce_mean{{{axes}}}, x);
}

/// NaN wins, and the maximum of no floats is -inf.
template <detail::a_value V>
constexpr value reduce_max(const V& x, const axis_list& axes) {
    return tensorops::apply(op::reduce_max{{axes}}, x);
}

} // namespace tensorops
