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

/// Whether a node is a reduction, or a few pointwise steps after one.
constexpr bool follows_reduction(const graph& g, node_id id, int depth = 3) {
    const node& n = g.nodes.items[id];
    bool follows = n.is == role::reduction;
    for (int i = 0; n.is == role::pointwise && depth != 0 && i < n.inputs.count; ++i)
        follows = follows || follows_reduction(g, g.edges.items[n.inputs.first + i].node, depth - 1);
    return follows;
}

/// Whether `b` is an f32 result of a reduction that is spread back over the rows or columns of `a`.
constexpr bool is_shared_divisor(const value& a, const value& b) {
    if (b.detail.id == no_node || computed_as(b.dtype()) != dtype::f32 || a.dtype() != b.dtype() ||
        a.rank() != b.rank())
        return false;
    bool spread = false;
    for (int k = 0; k < a.rank(); ++k) spread = spread || (b.extent(k).is(1) && !a.extent(k).is(1));
    return spread && follows_reduction(*b.detail.graph, b.detail.id);
}

} // namespace detail::inline TENSOROPS_ABI

/// On integers, truncates.
template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value operator/(const A& a, const B& b) {
    if constexpr (detail::a_value<A> && detail::a_value<B>) {
        if (detail::is_shared_divisor(a, b)) {
            const value high = tensorops::apply(detail::reciprocal_high{}, b);
            return tensorops::apply(detail::divide_by_parts{}, a, b, high,
                                    tensorops::apply(detail::reciprocal_low{}, b, high));
        }
    }
    return tensorops::apply(op::div{}, a, b);
}

} // namespace tensorops
