// Exponentials, logarithms, roots and their kin, on values.
#pragma once

#include <tensorops/op/numbers.hpp>

namespace tensorops {

namespace op::inline TENSOROPS_ABI {

struct exp : detail::floating_op<exp> {
    static constexpr std::string_view name() { return "exp"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::exp(x);
    }
};

struct log : detail::floating_op<log> {
    static constexpr std::string_view name() { return "log"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::log(x);
    }
};

struct sqrt : detail::floating_op<sqrt> {
    static constexpr std::string_view name() { return "sqrt"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::sqrt(x);
    }
};

struct rsqrt : detail::floating_op<rsqrt> {
    static constexpr std::string_view name() { return "rsqrt"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::rsqrt(x);
    }
};

struct tanh : detail::floating_op<tanh> {
    static constexpr std::string_view name() { return "tanh"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::tanh(x);
    }
};

struct erf : detail::floating_op<erf> {
    static constexpr std::string_view name() { return "erf"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::erf(x);
    }
};

struct expm1 : detail::floating_op<expm1> {
    static constexpr std::string_view name() { return "expm1"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::expm1(x);
    }
};

struct log1p : detail::floating_op<log1p> {
    static constexpr std::string_view name() { return "log1p"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::log1p(x);
    }
};

struct reciprocal : detail::floating_op<reciprocal> {
    static constexpr std::string_view name() { return "reciprocal"; }
    template <class V>
    static constexpr V compute(V x) {
        return detail::divide(V(1), x);
    }
};

struct pow : detail::exact_op<pow, detail::integer_rule::none, false> {
    static constexpr int signed_as_input = 1;
    static constexpr std::string_view name() { return "pow"; }
    using exact_op::compute;
    template <class V>
    static constexpr V compute(V a, V b) {
        return tensorops::pow(a, b);
    }
};

} // namespace op::inline TENSOROPS_ABI

template <detail::a_value V>
constexpr value exp(const V& x) {
    return tensorops::apply(op::exp{}, x);
}

/// The natural logarithm.
template <detail::a_value V>
constexpr value log(const V& x) {
    return tensorops::apply(op::log{}, x);
}

template <detail::a_value V>
constexpr value sqrt(const V& x) {
    return tensorops::apply(op::sqrt{}, x);
}

/// 1 / sqrt(x).
template <detail::a_value V>
constexpr value rsqrt(const V& x) {
    return tensorops::apply(op::rsqrt{}, x);
}

template <detail::a_value V>
constexpr value tanh(const V& x) {
    return tensorops::apply(op::tanh{}, x);
}

template <detail::a_value V>
constexpr value erf(const V& x) {
    return tensorops::apply(op::erf{}, x);
}

/// exp(x) - 1, accurate near 0.
template <detail::a_value V>
constexpr value expm1(const V& x) {
    return tensorops::apply(op::expm1{}, x);
}

/// log(1 + x), accurate near 0.
template <detail::a_value V>
constexpr value log1p(const V& x) {
    return tensorops::apply(op::log1p{}, x);
}

/// 1 / x, in floating point.
template <detail::a_value V>
constexpr value reciprocal(const V& x) {
    return tensorops::apply(op::reciprocal{}, x);
}

/// `a` to the power `b`. On integers it wraps, and a negative power truncates as division does.
template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value pow(const A& a, const B& b) {
    return tensorops::apply(op::pow{}, a, b);
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

constexpr value gradient(const op::exp& /*op*/, const auto& b) { return b.cotangent * b.result; }
constexpr value gradient(const op::log& /*op*/, const auto& b) { return b.cotangent / b.input; }
constexpr value gradient(const op::sqrt& /*op*/, const auto& b) { return b.cotangent / (2 * b.result); }
constexpr value gradient(const op::rsqrt& /*op*/, const auto& b) {
    return b.cotangent * b.result * -0.5 * (b.result * b.result);
}
constexpr value gradient(const op::tanh& /*op*/, const auto& b) { return b.cotangent * (1 - b.result * b.result); }
constexpr value gradient(const op::erf& /*op*/, const auto& b) {
    return b.cotangent * 1.1283791670955126 * exp(-(b.input * b.input));
}
constexpr value gradient(const op::expm1& /*op*/, const auto& b) { return b.cotangent * exp(b.input); }
constexpr value gradient(const op::log1p& /*op*/, const auto& b) { return b.cotangent / (b.input + 1); }
constexpr value gradient(const op::reciprocal& /*op*/, const auto& b) { return -b.cotangent * b.result * b.result; }
constexpr value gradient(const op::pow& /*op*/, const auto& b) {
    const auto base = b.inputs[0];
    const auto power = b.inputs[1];
    if (b.index == 0) return b.cotangent * power * pow(base, power - (power != 0));
    return b.cotangent * where(base == 0 && power >= 0, 0, b.result * log(base));
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
