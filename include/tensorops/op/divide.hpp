// Division, and its quicker form for a divisor that a whole row shares.
#pragma once

#include <tensorops/op/numbers.hpp>

namespace tensorops {

namespace op::inline TENSOROPS_ABI {

struct div : detail::exact_op<div, detail::integer_rule::divide, false> {
    static constexpr std::string_view name() { return "div"; }
    using exact_op::compute;
    template <class V>
    static constexpr V compute(V a, V b) {
        return detail::divide(a, b);
    }
};

} // namespace op::inline TENSOROPS_ABI

namespace detail::inline TENSOROPS_ABI {

// a / b as a * high + a * low, where the two parts hold 1 / b to 44 bits. Exact quotients stay exact, and about one in
// a million others is rounded the other way. Multiplying by 1 / b alone would make 49 / 49 less than 1.

/// Just short of 1 / b, so that the low part has its sign too, and infinities and zeros come through.
struct reciprocal_high : floating_op<reciprocal_high> {
    static constexpr std::string_view name() { return "reciprocal_high"; }
    template <class V>
    static constexpr V compute(V b) {
        return multiply(divide(V(1), b), V(1 - 0x1p-23F));
    }
};

/// The rest of 1 / b, or NaN where b is too near the ends of the range for it to be held.
struct reciprocal_low : floating_op<reciprocal_low, 2> {
    static constexpr std::string_view name() { return "reciprocal_low"; }
    template <class V>
    static constexpr V compute(V b, V high) {
        const V size = tensorops::abs(b);
        return tensorops::select(size > V(0x1p-60F) && size < V(0x1p60F),
                                 multiply(tensorops::fma(negate(high), b, V(1)), high), V(lane_nan<V>));
    }
};

struct divide_by_parts : floating_op<divide_by_parts, 4> {
    static constexpr std::string_view name() { return "div"; }
    template <class V>
    static constexpr V compute(V a, V b, V high, V low) {
#ifndef TENSOROPS_DEVICE_PASS
        if constexpr (!host_has_fma) return divide(a, b);
#endif
        const V quick = tensorops::fma(a, high, multiply(a, low));
        if (!any(tensorops::is_nan(low))) [[likely]]
            return quick;
        return tensorops::select(tensorops::is_nan(low), divide(a, b), quick);
    }
};

/// The quotient of two values, which `divides_by_parts` may choose.
struct value_div : exact_op<value_div, integer_rule::divide, false> {
    static constexpr const op_info* division_parts[] = {key_of<reciprocal_high>::key, key_of<reciprocal_low>::key,
                                                        key_of<divide_by_parts>::key};
    static constexpr std::string_view name() { return "div"; }
    using exact_op::compute;
    template <class V>
    static constexpr V compute(V a, V b) {
        return divide(a, b);
    }
};

} // namespace detail::inline TENSOROPS_ABI

/// On integers, truncates.
template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value operator/(const A& a, const B& b) {
    using division = std::conditional_t<detail::a_value<A> && detail::a_value<B>, detail::value_div, op::div>;
    return tensorops::apply(division{}, a, b);
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

constexpr value gradient(const op::div& /*op*/, const auto& b) {
    return b.index == 0 ? b.cotangent / b.other() : -(b.cotangent / b.input) * b.result;
}
constexpr value gradient(const value_div& /*op*/, const auto& b) { return gradient(op::div{}, b); }

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
