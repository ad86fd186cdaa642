// Reductions. They keep their axes as 1, and an empty list of axes reduces nothing.
#pragma once

#include <tensorops/op/pointwise.hpp>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {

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

/// How many elements a reduction combines for each result.
template <a_value V>
constexpr extent count_along(const V& x, const axis_list& axes) {
    extent count = 1;
    for (const std::int64_t axis : axes) count = count * x.extent(axis);
    return count;
}

/// The value that every other is at least: -inf for floats.
template <class V>
constexpr V lowest_lanes() {
    using limits = std::numeric_limits<lane_type<V>>;
    return V(limits::has_infinity ? lane_type<V>(-limits::infinity()) : limits::lowest());
}

/// The value that every other is at most: inf for floats.
template <class V>
constexpr V highest_lanes() {
    using limits = std::numeric_limits<lane_type<V>>;
    return V(limits::has_infinity ? limits::infinity() : limits::max());
}

/// The type of a sum or product: that of its terms, except that bool is counted.
constexpr dtype counted(dtype input) { return input == dtype::boolean ? dtype::i64 : input; }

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

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {

struct reduce_sum : detail::summation_op<reduce_sum> {
    static constexpr bool is_plain_sum = true;
    static constexpr std::string_view name() { return "reduce_sum"; }
    static constexpr dtype result_type(dtype input) { return detail::counted(input); }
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

struct reduce_min : detail::reduction_op<reduce_min> {
    static constexpr std::string_view name() { return "reduce_min"; }
    template <class V>
    static constexpr V identity() {
        return detail::highest_lanes<V>();
    }
    template <class V>
    static constexpr V combine(V a, V b) {
        return tensorops::min(a, b);
    }
};

struct reduce_prod : detail::reduction_op<reduce_prod> {
    static constexpr std::string_view name() { return "reduce_prod"; }
    static constexpr dtype result_type(dtype input) { return detail::counted(input); }
    template <class V>
    static constexpr V identity() {
        return V(1);
    }
    template <class V>
    static constexpr V combine(V a, V b) {
        return detail::multiply(a, b);
    }
};

struct reduce_any : detail::summation_op<reduce_any> {
    static constexpr std::string_view name() { return "reduce_any"; }
    static constexpr dtype result_type(dtype /*input*/) { return dtype::boolean; }
};

struct reduce_all : detail::reduction_op<reduce_all> {
    static constexpr std::string_view name() { return "reduce_all"; }
    static constexpr dtype result_type(dtype /*input*/) { return dtype::boolean; }
    template <class V>
    static constexpr V identity() {
        return V(true);
    }
    template <class V>
    static constexpr V combine(V a, V b) {
        return detail::multiply(a, b);
    }
};

struct reduce_l1 : detail::summation_op<reduce_l1> {
    static constexpr std::string_view name() { return "reduce_l1"; }
    static constexpr dtype result_type(dtype input) { return detail::counted(input); }
    template <class V, class Index>
    static constexpr V lift(V x, Index /*index*/) {
        return tensorops::abs(x);
    }
};

struct reduce_sum_square : detail::summation_op<reduce_sum_square> {
    static constexpr std::string_view name() { return "reduce_sum_square"; }
    static constexpr dtype result_type(dtype input) { return detail::counted(input); }
    template <class V, class Index>
    static constexpr V lift(V x, Index /*index*/) {
        return detail::multiply(x, x);
    }
};

struct reduce_l2 : detail::summation_op<reduce_l2> {
    static constexpr std::string_view name() { return "reduce_l2"; }
    static constexpr dtype result_type(dtype input) { return is_floating(input) ? input : dtype::f32; }
    template <class V, class Index>
    static constexpr V lift(V x, Index /*index*/) {
        return detail::multiply(x, x);
    }
    template <class V>
    static constexpr V finish(V total, std::int64_t /*count*/) {
        return tensorops::sqrt(total);
    }
};

} // namespace op::inline TENSOROPS_ABI

/// Summing bool counts, as i64. Integers wrap.
template <detail::a_value V>
constexpr value reduce_sum(const V& x, const axis_or_list& axes) {
    return tensorops::apply(op::reduce_sum{{{axes}}}, x);
}

/// The mean of no floats is NaN, and that of integers is truncated.
template <detail::a_value V>
constexpr value reduce_mean(const V& x, const axis_or_list& axes) {
    return tensorops::apply(op::reduce_mean{{{axes}}}, x);
}

/// NaN wins, and the maximum of no floats is -inf.
template <detail::a_value V>
constexpr value reduce_max(const V& x, const axis_or_list& axes) {
    return tensorops::apply(op::reduce_max{{axes}}, x);
}

/// NaN wins, and the minimum of no floats is inf.
template <detail::a_value V>
constexpr value reduce_min(const V& x, const axis_or_list& axes) {
    return tensorops::apply(op::reduce_min{{axes}}, x);
}

/// Integers wrap, and the product of nothing is 1.
template <detail::a_value V>
constexpr value reduce_prod(const V& x, const axis_or_list& axes) {
    return tensorops::apply(op::reduce_prod{{axes}}, x);
}

/// Whether any element is not 0.
template <detail::a_value V>
constexpr value reduce_any(const V& x, const axis_or_list& axes) {
    return tensorops::apply(op::reduce_any{{{axes}}}, x);
}

/// Whether no element is 0.
template <detail::a_value V>
constexpr value reduce_all(const V& x, const axis_or_list& axes) {
    return tensorops::apply(op::reduce_all{{axes}}, x);
}

/// The sum of the magnitudes.
template <detail::a_value V>
constexpr value reduce_l1(const V& x, const axis_or_list& axes) {
    return tensorops::apply(op::reduce_l1{{{axes}}}, x);
}

/// The sum of the squares.
template <detail::a_value V>
constexpr value reduce_sum_square(const V& x, const axis_or_list& axes) {
    return tensorops::apply(op::reduce_sum_square{{{axes}}}, x);
}

/// The square root of the sum of the squares.
template <detail::a_value V>
constexpr value reduce_l2(const V& x, const axis_or_list& axes) {
    return tensorops::apply(op::reduce_l2{{{axes}}}, x);
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

constexpr value gradient(const op::reduce_sum& /*op*/, const auto& b) { return broadcast_like(b.cotangent, b.input); }
constexpr value gradient(const op::reduce_mean& op, const auto& b) {
    return broadcast_like(b.cotangent / count_along(b.input, op.axes), b.input);
}
constexpr value gradient(const op::reduce_l1& /*op*/, const auto& b) { return b.cotangent * sign(b.input); }
constexpr value gradient(const op::reduce_sum_square& /*op*/, const auto& b) { return b.cotangent * 2 * b.input; }
constexpr value gradient(const op::reduce_l2& /*op*/, const auto& b) {
    return where(b.result == 0, 0, b.cotangent / b.result) * b.input;
}
/// Equal extremes share it.
constexpr value gradient(const op::reduce_max& op, const auto& b) {
    const auto hits = convert_like(b.input == b.result, b.cotangent);
    return hits * (b.cotangent / reduce_sum(hits, op.axes));
}
constexpr value gradient(const op::reduce_min& op, const auto& b) { return gradient(op::reduce_max{{op.axes}}, b); }
/// The product of the others, with no division by 0. A lone zero among them stays a factor, for the second derivative.
constexpr value gradient(const op::reduce_prod& op, const auto& b) {
    const auto is_zero = b.input == 0;
    const auto rest = where(is_zero, 1, b.input);
    const auto among_others = [&](const auto& x) { return reduce_sum(x, op.axes) - x; };
    const auto zeros = among_others(convert_like(is_zero, b.input));
    const auto factor = where(zeros == 0, 1, where(zeros == 1, among_others(where(is_zero, b.input, 0)), 0));
    return b.cotangent * reduce_prod(rest, op.axes) / rest * factor;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
