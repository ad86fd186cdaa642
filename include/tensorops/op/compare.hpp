// Comparisons, and choosing by their result.
#pragma once

#include <tensorops/op/numbers.hpp>

namespace tensorops {

/// Which infinities `is_inf` looks for.
struct is_inf_options {
    bool detect_negative = true;
    bool detect_positive = true;
};

namespace op::inline TENSOROPS_ABI {

struct equal : detail::exact_op<equal, detail::integer_rule::equal> {
    static constexpr std::string_view name() { return "equal"; }
    using exact_op::compute;
    template <class V>
    static constexpr auto compute(V a, V b) {
        return a == b;
    }
};

struct unequal : detail::exact_op<unequal, detail::integer_rule::unequal> {
    static constexpr std::string_view name() { return "unequal"; }
    using exact_op::compute;
    template <class V>
    static constexpr auto compute(V a, V b) {
        return a != b;
    }
};

struct less : detail::exact_op<less, detail::integer_rule::less> {
    static constexpr std::string_view name() { return "less"; }
    using exact_op::compute;
    template <class V>
    static constexpr auto compute(V a, V b) {
        return a < b;
    }
};

struct less_or_equal : detail::exact_op<less_or_equal, detail::integer_rule::less_or_equal> {
    static constexpr std::string_view name() { return "less_or_equal"; }
    using exact_op::compute;
    template <class V>
    static constexpr auto compute(V a, V b) {
        return a <= b;
    }
};

struct greater : detail::exact_op<greater, detail::integer_rule::greater> {
    static constexpr std::string_view name() { return "greater"; }
    using exact_op::compute;
    template <class V>
    static constexpr auto compute(V a, V b) {
        return a > b;
    }
};

struct greater_or_equal : detail::exact_op<greater_or_equal, detail::integer_rule::greater_or_equal> {
    static constexpr std::string_view name() { return "greater_or_equal"; }
    using exact_op::compute;
    template <class V>
    static constexpr auto compute(V a, V b) {
        return a >= b;
    }
};

struct where : detail::cheap_op<where, 3, detail::integer_rule::select> {
    static constexpr std::string_view name() { return "where"; }
    constexpr shape compute_shape(shapes in) const {
        const check_shapes check{in, *this};
        check.has(3).require(in[0].dtype() == dtype::boolean, "the condition must be bool");
        return check.broadcast().with_dtype(check.promoted(1));
    }
    constexpr dtype operand_type(shapes in, int input) const {
        return input == 0 ? dtype::boolean : check_shapes{in, *this}.promoted(1);
    }
    template <class Mask, class V>
    static constexpr V compute(Mask condition, V yes, V no) {
        return tensorops::select(condition, yes, no);
    }
};

struct is_nan : detail::cheap_op<is_nan, 1, detail::integer_rule::none, detail::gives::boolean> {
    static constexpr std::string_view name() { return "is_nan"; }
    template <class V>
    static constexpr auto compute(V x) {
        return tensorops::is_nan(x);
    }
};

struct is_inf : detail::cheap_op<is_inf, 1, detail::integer_rule::none, detail::gives::boolean> {
    static constexpr std::string_view name() { return "is_inf"; }
    template <class V>
    static constexpr auto compute(V x) {
        return tensorops::is_inf(x);
    }
};

} // namespace op::inline TENSOROPS_ABI

template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value operator==(const A& a, const B& b) {
    return tensorops::apply(op::equal{}, a, b);
}

template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value operator!=(const A& a, const B& b) {
    return tensorops::apply(op::unequal{}, a, b);
}

template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value operator<(const A& a, const B& b) {
    return tensorops::apply(op::less{}, a, b);
}

template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value operator<=(const A& a, const B& b) {
    return tensorops::apply(op::less_or_equal{}, a, b);
}

template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value operator>(const A& a, const B& b) {
    return tensorops::apply(op::greater{}, a, b);
}

template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value operator>=(const A& a, const B& b) {
    return tensorops::apply(op::greater_or_equal{}, a, b);
}

/// `yes` where `condition` holds, and `no` elsewhere.
template <class C, class A, class B>
    requires detail::value_operands<C, A, B>
constexpr value where(const C& condition, const A& yes, const B& no) {
    return tensorops::apply(op::where{}, condition, yes, no);
}

/// Never true of an integer.
template <detail::a_value V>
constexpr value is_nan(const V& x) {
    return tensorops::apply(op::is_nan{}, x);
}

/// Never true of an integer.
template <detail::a_value V>
constexpr value is_inf(const V& x, is_inf_options options = {}) {
    V found = tensorops::apply(op::is_inf{}, x);
    if (!options.detect_negative) found = where(x < 0, false, found);
    if (!options.detect_positive) found = where(x > 0, false, found);
    return found;
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

constexpr value gradient(const op::where& /*op*/, const auto& b) {
    return b.index == 1 ? where(b.inputs[0], b.cotangent, 0) : where(b.inputs[0], 0, b.cotangent);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
