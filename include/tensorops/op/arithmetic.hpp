// Arithmetic on values. Integers wrap, and dividing one by 0 gives 0.
#pragma once

#include <tensorops/op/divide.hpp>

namespace tensorops {

namespace op::inline TENSOROPS_ABI {

struct add : detail::cheap_op<add, 2, detail::integer_rule::add> {
    static constexpr std::string_view name() { return "add"; }
    template <class V>
    static constexpr V compute(V a, V b) {
        return detail::add(a, b);
    }
};

struct sub : detail::cheap_op<sub, 2, detail::integer_rule::subtract> {
    static constexpr std::string_view name() { return "sub"; }
    template <class V>
    static constexpr V compute(V a, V b) {
        return detail::subtract(a, b);
    }
};

struct mul : detail::cheap_op<mul, 2, detail::integer_rule::multiply> {
    static constexpr std::string_view name() { return "mul"; }
    template <class V>
    static constexpr V compute(V a, V b) {
        return detail::multiply(a, b);
    }
};

struct neg : detail::cheap_op<neg, 1, detail::integer_rule::negate> {
    static constexpr std::string_view name() { return "neg"; }
    template <class V>
    static constexpr V compute(V x) {
        return detail::negate(x);
    }
};

struct fma : detail::cheap_op<fma, 3> {
    static constexpr int flops_per_element = 2;
    static constexpr std::string_view name() { return "fma"; }
    template <class V>
    static constexpr V compute(V a, V b, V c) {
        return tensorops::fma(a, b, c);
    }
};

struct max : detail::exact_op<max, detail::integer_rule::maximum> {
    static constexpr std::string_view name() { return "max"; }
    using exact_op::compute;
    template <class V>
    static constexpr V compute(V a, V b) {
        return tensorops::max(a, b);
    }
};

struct min : detail::exact_op<min, detail::integer_rule::minimum> {
    static constexpr std::string_view name() { return "min"; }
    using exact_op::compute;
    template <class V>
    static constexpr V compute(V a, V b) {
        return tensorops::min(a, b);
    }
};

struct abs : detail::cheap_op<abs, 1, detail::integer_rule::absolute> {
    static constexpr std::string_view name() { return "abs"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::abs(x);
    }
};

struct sign : detail::cheap_op<sign, 1> {
    static constexpr std::string_view name() { return "sign"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::sign(x);
    }
};

struct mod : detail::exact_op<mod, detail::integer_rule::modulo, false> {
    static constexpr std::string_view name() { return "mod"; }
    using exact_op::compute;
    template <class V>
    static constexpr V compute(V a, V b) {
        return tensorops::mod(a, b);
    }
};

struct fmod : detail::exact_op<fmod, detail::integer_rule::remainder, false> {
    static constexpr std::string_view name() { return "fmod"; }
    using exact_op::compute;
    template <class V>
    static constexpr V compute(V a, V b) {
        return tensorops::fmod(a, b);
    }
};

} // namespace op::inline TENSOROPS_ABI

template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value operator+(const A& a, const B& b) {
    return tensorops::apply(op::add{}, a, b);
}

template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value operator-(const A& a, const B& b) {
    return tensorops::apply(op::sub{}, a, b);
}

template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value operator*(const A& a, const B& b) {
    return tensorops::apply(op::mul{}, a, b);
}

template <detail::a_value V>
constexpr value operator-(const V& x) {
    return tensorops::apply(op::neg{}, x);
}

template <std::convertible_to<value> B>
constexpr value& operator+=(value& a, const B& b) {
    return a = a + b;
}

template <std::convertible_to<value> B>
constexpr value& operator-=(value& a, const B& b) {
    return a = a - b;
}

template <std::convertible_to<value> B>
constexpr value& operator*=(value& a, const B& b) {
    return a = a * b;
}

template <std::convertible_to<value> B>
constexpr value& operator/=(value& a, const B& b) {
    return a = a / b;
}

/// a * b + c, rounded once where the hardware can.
template <class A, class B, class C>
    requires detail::value_operands<A, B, C>
constexpr value fma(const A& a, const B& b, const C& c) {
    return tensorops::apply(op::fma{}, a, b, c);
}

/// NaN wins on either side.
template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value max(const A& a, const B& b) {
    return tensorops::apply(op::max{}, a, b);
}

/// NaN wins on either side.
template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value min(const A& a, const B& b) {
    return tensorops::apply(op::min{}, a, b);
}

// HIP declares a global max(T, T) and min(T, T), which would be a better match for two values than those above.
template <class V>
    requires detail::a_value<V>
constexpr value max(V a, V b) {
    return tensorops::apply(op::max{}, a, b);
}
template <class V>
    requires detail::a_value<V>
constexpr value min(V a, V b) {
    return tensorops::apply(op::min{}, a, b);
}

/// The most negative integer wraps to itself.
template <detail::a_value V>
constexpr value abs(const V& x) {
    return tensorops::apply(op::abs{}, x);
}

/// -1, 0 or 1, and NaN for NaN.
template <detail::a_value V>
constexpr value sign(const V& x) {
    return tensorops::apply(op::sign{}, x);
}

/// The remainder with the sign of `b`, as Python's %.
template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value mod(const A& a, const B& b) {
    return tensorops::apply(op::mod{}, a, b);
}

/// The remainder with the sign of `a`, as C's fmod and %.
template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value fmod(const A& a, const B& b) {
    return tensorops::apply(op::fmod{}, a, b);
}

/// `fmod`, which goes with the truncating `/`.
template <class A, class B>
    requires detail::value_operands<A, B>
constexpr value operator%(const A& a, const B& b) {
    return tensorops::fmod(a, b);
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

constexpr value gradient(const op::add& /*op*/, const auto& b) { return b.cotangent; }
constexpr value gradient(const op::sub& /*op*/, const auto& b) { return b.index == 0 ? b.cotangent : -b.cotangent; }
constexpr value gradient(const op::mul& /*op*/, const auto& b) { return b.cotangent * b.other(); }
constexpr value gradient(const op::neg& /*op*/, const auto& b) { return -b.cotangent; }
constexpr value gradient(const op::fma& /*op*/, const auto& b) {
    return b.index == 2 ? b.cotangent : b.cotangent * b.other();
}
constexpr value gradient(const op::abs& /*op*/, const auto& b) { return b.cotangent * sign(b.input); }
constexpr value gradient(const op::sign& /*op*/, const auto& /*b*/) { return 0; }
constexpr value gradient(const op::mod& /*op*/, const auto& b) {
    return b.index == 0 ? b.cotangent : b.cotangent * round((b.result - b.other()) / b.input);
}
constexpr value gradient(const op::fmod& /*op*/, const auto& b) { return gradient(op::mod{}, b); }
/// Equal inputs share it.
constexpr value gradient(const op::max& /*op*/, const auto& b) {
    return where(b.input < b.other(), 0, where(b.input == b.other(), b.cotangent * 0.5, b.cotangent));
}
constexpr value gradient(const op::min& /*op*/, const auto& b) {
    return where(b.input > b.other(), 0, where(b.input == b.other(), b.cotangent * 0.5, b.cotangent));
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
