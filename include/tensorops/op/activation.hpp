// Activation functions.
#pragma once

#include <tensorops/op/pointwise.hpp>

namespace tensorops {

namespace op {

struct relu : detail::cheap_op<relu, 1> {
    static constexpr std::string_view name() { return "relu"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::max(x, V(0));
    }
};

struct sigmoid : detail::floating_op<sigmoid> {
    static constexpr std::string_view name() { return "sigmoid"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::sigmoid(x);
    }
};

struct gelu : detail::floating_op<gelu> {
    static constexpr std::string_view name() { return "gelu"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::gelu(x);
    }
};

} // namespace op

/// max(x, 0).
template <detail::a_value V>
constexpr value relu(const V& x) {
    return tensorops::apply(op::relu{}, x);
}

/// 1 / (1 + exp(-x)).
template <detail::a_value V>
constexpr value sigmoid(const V& x) {
    return tensorops::apply(op::sigmoid{}, x);
}

/// x / 2 * (1 + erf(x / sqrt(2))).
template <detail::a_value V>
constexpr value gelu(const V& x) {
    return tensorops::apply(op::gelu{}, x);
}

} // namespace tensorops
