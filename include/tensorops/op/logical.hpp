// Operations on truth values and on bits.
#pragma once

#include <tensorops/op/compare.hpp>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {

template <class Self, integer_rule Rule>
struct logical_op : cheap_op<Self, 2, Rule> {
    constexpr shape compute_shape(shapes in) const {
        const check_shapes check{in, static_cast<const Self&>(*this)};
        return check.has(2).require(check.promoted() == dtype::boolean, "the inputs must be bool").broadcast();
    }
};

template <class Self, int Inputs, class Base = cheap_op<Self, Inputs>>
struct bitwise_op : Base {
    constexpr shape compute_shape(shapes in) const {
        const check_shapes check{in, static_cast<const Self&>(*this)};
        return check.has(Inputs).require(!is_floating(check.promoted()), "it takes integers or bool").broadcast();
    }
};

template <class V>
constexpr value truth(const V& operand) {
    const value& x = operand;
    if (x.dtype() == dtype::boolean) return x;
    return tensorops::apply(op::unequal{}, operand, false);
}

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {

struct logical_and : detail::logical_op<logical_and, detail::integer_rule::minimum> {
    static constexpr std::string_view name() { return "logical_and"; }
    template <class V>
    static constexpr V compute(V a, V b) {
        return detail::multiply(a, b);
    }
};

struct logical_or : detail::logical_op<logical_or, detail::integer_rule::maximum> {
    static constexpr std::string_view name() { return "logical_or"; }
    template <class V>
    static constexpr V compute(V a, V b) {
        return detail::add(a, b);
    }
};

struct logical_xor : detail::logical_op<logical_xor, detail::integer_rule::unequal> {
    static constexpr std::string_view name() { return "logical_xor"; }
    template <class V>
    static constexpr V compute(V a, V b) {
        return a != b;
    }
};

struct bitwise_and : detail::bitwise_op<bitwise_and, 2> {
    static constexpr std::string_view name() { return "bitwise_and"; }
    template <class V>
    static constexpr V compute(V a, V b) {
        return V(a & b);
    }
};

struct bitwise_or : detail::bitwise_op<bitwise_or, 2> {
    static constexpr std::string_view name() { return "bitwise_or"; }
    template <class V>
    static constexpr V compute(V a, V b) {
        return V(a | b);
    }
};

struct bitwise_xor : detail::bitwise_op<bitwise_xor, 2> {
    static constexpr std::string_view name() { return "bitwise_xor"; }
    template <class V>
    static constexpr V compute(V a, V b) {
        return V(a ^ b);
    }
};

struct bitwise_not : detail::bitwise_op<bitwise_not, 1> {
    static constexpr std::string_view name() { return "bitwise_not"; }
    template <class V>
    static constexpr V compute(V x) {
        return V(x ^ V(static_cast<lane_type<V>>(-1)));
    }
};

struct shift_left : detail::bitwise_op<shift_left, 2, detail::exact_op<shift_left, detail::integer_rule::none>> {
    static constexpr std::string_view name() { return "shift_left"; }
    using bitwise_op::compute;
    template <class V>
    static constexpr V compute(V a, V b) {
        return detail::shift_left(a, b);
    }
};

struct shift_right : detail::bitwise_op<shift_right, 2, detail::exact_op<shift_right, detail::integer_rule::none>> {
    static constexpr std::string_view name() { return "shift_right"; }
    using bitwise_op::compute;
    template <class V>
    static constexpr V compute(V a, V b) {
        return detail::shift_right(a, b);
    }
};

} // namespace op::inline TENSOROPS_ABI

/// The logical functions take anything but 0 as true, and give bool.
template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value logical_and(const A& a, const B& b) {
    return tensorops::apply(op::logical_and{}, detail::truth(a), detail::truth(b));
}

template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value logical_or(const A& a, const B& b) {
    return tensorops::apply(op::logical_or{}, detail::truth(a), detail::truth(b));
}

template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value logical_xor(const A& a, const B& b) {
    return tensorops::apply(op::logical_xor{}, detail::truth(a), detail::truth(b));
}

template <detail::a_value V>
constexpr value logical_not(const V& x) {
    return x == false;
}

/// The bitwise functions take integers and bool.
template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value bitwise_and(const A& a, const B& b) {
    return tensorops::apply(op::bitwise_and{}, a, b);
}

template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value bitwise_or(const A& a, const B& b) {
    return tensorops::apply(op::bitwise_or{}, a, b);
}

template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value bitwise_xor(const A& a, const B& b) {
    return tensorops::apply(op::bitwise_xor{}, a, b);
}

template <detail::a_value V>
constexpr value bitwise_not(const V& x) {
    return tensorops::apply(op::bitwise_not{}, x);
}

template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value operator&&(const A& a, const B& b) {
    return logical_and(a, b);
}

template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value operator||(const A& a, const B& b) {
    return logical_or(a, b);
}

template <detail::a_value V>
constexpr value operator!(const V& x) {
    return logical_not(x);
}

template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value operator&(const A& a, const B& b) {
    return bitwise_and(a, b);
}

template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value operator|(const A& a, const B& b) {
    return bitwise_or(a, b);
}

template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value operator^(const A& a, const B& b) {
    return bitwise_xor(a, b);
}

template <detail::a_value V>
constexpr value operator~(const V& x) {
    return bitwise_not(x);
}

/// A negative count, or one of the full width or more, shifts everything out.
template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value operator<<(const A& a, const B& b) {
    return tensorops::apply(op::shift_left{}, a, b);
}

/// Signed integers keep their sign.
template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value operator>>(const A& a, const B& b) {
    return tensorops::apply(op::shift_right{}, a, b);
}

} // namespace tensorops
