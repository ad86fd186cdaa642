// Exponentials, logarithms, roots and their kin, on values.
#pragma once

#include <tensorops/op/pointwise.hpp>

namespace tensorops {

namespace op {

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

} // namespace op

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

} // namespace tensorops
