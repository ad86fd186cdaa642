// Activation functions.
#pragma once

#include <tensorops/op/compare.hpp>
#include <tensorops/op/convert.hpp>
#include <tensorops/op/elementary.hpp>
#include <tensorops/op/round.hpp>
#include <tensorops/op/transpose.hpp>

namespace tensorops {

struct gelu_options {
    /// Whether to use the formula with tanh instead of erf.
    bool approximate = false;
};

namespace op::inline TENSOROPS_ABI {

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

/// The inputs are the tensor and its slope.
struct prelu {
    static constexpr auto kind = tensorops::kind::composite;
    static constexpr std::string_view name() { return "prelu"; }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        return in[0].with_dtype(check_shapes{in, *this}.has(2).broadcasts_to(1, in[0]).promoted());
    }
    template <class Values>
    static constexpr value compute(const Values& in) {
        if (in[1].rank() == 0) return tensorops::where(in[0] < 0, in[0] * in[1], in[0]);
        return tensorops::where(in[0] < 0, in[0] * broadcast_like(in[1], in[0]), in[0]);
    }
};

} // namespace op::inline TENSOROPS_ABI

namespace detail::inline TENSOROPS_ABI {

// These are ops for the sake of their gradients, which their parts would get wrong at a kink or past an overflow.

struct exponential_unit {
    static constexpr auto kind = tensorops::kind::composite;
    double alpha = 1;
    bool is_smooth = false;

    static constexpr std::string_view name() { return "elu"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.alpha, "alpha"), f(self.is_smooth, "is_smooth"));
    }
    template <class Values>
    constexpr value compute(const Values& in) const {
        if (is_smooth) return tensorops::where(in[0] < 0, tensorops::expm1(in[0] / alpha) * alpha, in[0]);
        return tensorops::where(in[0] < 0, tensorops::expm1(in[0]) * alpha, in[0]);
    }
};

struct smooth_relu {
    static constexpr auto kind = tensorops::kind::composite;
    static constexpr std::string_view name() { return "softplus"; }
    template <class Values>
    static constexpr value compute(const Values& in) {
        return relu(in[0]) + tensorops::log1p(tensorops::exp(-tensorops::abs(in[0])));
    }
};

struct clipped_line {
    static constexpr auto kind = tensorops::kind::composite;
    static constexpr std::string_view name() { return "hard_sigmoid"; }
    template <class Values>
    static constexpr value compute(const Values& in) {
        return tensorops::clip(in[0], 0, 1);
    }
};

} // namespace detail::inline TENSOROPS_ABI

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

/// x / 2 * (1 + erf(x / sqrt(2))), or approximately x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 x^3))).
template <detail::a_value V>
constexpr value gelu(const V& x, gelu_options options = {}) {
    if (!options.approximate) return tensorops::apply(op::gelu{}, x);
    // (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel. The bound keeps -inf from giving NaN.
    constexpr double scale = 1.5957691216057308;
    const V real = max(detail::as_real(x), -100);
    return real * sigmoid(real * fma(real * real, scale * 0.044715, scale));
}

/// x * sigmoid(x), also known as swish.
template <detail::a_value V>
constexpr value silu(const V& x) {
    return x * sigmoid(x);
}

/// x * slope where x is negative, and x elsewhere. The slope broadcasts to `x`.
template <detail::a_value V>
constexpr value prelu(const V& x, const value& slope) {
    return tensorops::apply(op::prelu{}, x, slope);
}

/// x * alpha where x is negative, and x elsewhere.
template <detail::a_value V>
constexpr value leaky_relu(const V& x, double alpha = 0.01) {
    return prelu(x, alpha);
}

/// alpha * (exp(x) - 1) where x is negative, and x elsewhere.
template <detail::a_value V>
constexpr value elu(const V& x, double alpha = 1) {
    return tensorops::apply(detail::exponential_unit{alpha}, x);
}

/// alpha * (exp(x / alpha) - 1) where x is negative, and x elsewhere.
template <detail::a_value V>
constexpr value celu(const V& x, double alpha = 1) {
    return tensorops::apply(detail::exponential_unit{alpha, true}, x);
}

/// gamma * elu(x, alpha).
template <detail::a_value V>
constexpr value selu(const V& x, double alpha = 1.6732632423543772, double gamma = 1.0507009873554805) {
    return elu(x, alpha) * gamma;
}

/// log(1 + exp(x)), without overflow.
template <detail::a_value V>
constexpr value softplus(const V& x) {
    return tensorops::apply(detail::smooth_relu{}, detail::as_real(x));
}

/// x / (1 + |x|).
template <detail::a_value V>
constexpr value softsign(const V& x) {
    const V real = detail::as_real(x);
    return real / (abs(real) + 1);
}

/// alpha * x + beta, clipped to the range from 0 to 1.
template <detail::a_value V>
constexpr value hard_sigmoid(const V& x, double alpha = 0.2, double beta = 0.5) {
    return tensorops::apply(detail::clipped_line{}, x * alpha + beta);
}

/// x * hard_sigmoid(x, 1 / 6, 1 / 2).
template <detail::a_value V>
constexpr value hard_swish(const V& x) {
    return x * hard_sigmoid(x, 1.0 / 6, 0.5);
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

constexpr value gradient(const op::relu& /*op*/, const auto& b) { return where(b.input <= 0, 0, b.cotangent); }
constexpr value gradient(const op::sigmoid& /*op*/, const auto& b) { return b.cotangent * (b.result * (1 - b.result)); }
constexpr value gradient(const op::gelu& /*op*/, const auto& b) {
    const auto x = b.input;
    return b.cotangent * fma(x * 0.3989422804014327, exp(x * x * -0.5), fma(erf(x * 0.7071067811865476), 0.5, 0.5));
}
constexpr value gradient(const op::prelu& /*op*/, const auto& b) {
    if (b.index == 1) return where(b.other() > 0, 0, b.cotangent * b.other());
    return where(b.input > 0, b.cotangent, b.cotangent * broadcast_like(b.other(), b.input));
}
constexpr value gradient(const exponential_unit& op, const auto& b) {
    return b.cotangent * where(b.input > 0, 1, op.is_smooth ? exp(b.input / op.alpha) : exp(b.input) * op.alpha);
}
constexpr value gradient(const smooth_relu& /*op*/, const auto& b) { return b.cotangent * sigmoid(b.input); }
constexpr value gradient(const clipped_line& /*op*/, const auto& b) {
    return where(b.input > 0 && b.input < 1, b.cotangent, 0);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
