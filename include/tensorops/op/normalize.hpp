// Softmax and the normalisations, as compositions of reductions and arithmetic.
#pragma once

#include <tensorops/op/arithmetic.hpp>
#include <tensorops/op/convert.hpp>
#include <tensorops/op/elementary.hpp>
#include <tensorops/op/extents.hpp>
#include <tensorops/op/moments.hpp>
#include <tensorops/op/transpose.hpp>

namespace tensorops {

struct norm_options {
    /// The first of the axes that are normalised together. They run from it to the last.
    std::int64_t axis = -1;
    double epsilon = 1e-5;
};

namespace detail::inline TENSOROPS_ABI {

/// A normalisation of input 0 over its last axes, whose other inputs broadcast to it.
template <class Self, int MostInputs>
struct norm_op : norm_options {
    static constexpr auto kind = tensorops::kind::composite;

    template <class Op, class F>
    static constexpr auto reflect(Op& self, F f) {
        return pack(f(self.axis, "axis"), f(self.epsilon, "epsilon"));
    }
    constexpr shape compute_shape(shapes in) const {
        const check_shapes check{in, static_cast<const Self&>(*this)};
        check.has(2, MostInputs).axis(axis, in[0].rank());
        for (int i = 1; i < in.size(); ++i) check.broadcasts_to(i, in[0]);
        return as_floating(in[0]);
    }
    constexpr axis_list axes(int rank) const {
        axis_list all;
        for (std::int64_t k = axis < 0 ? axis : axis - rank; k < 0; ++k) all.push_back(k);
        return all;
    }
};

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {

struct softmax : detail::along_axis {
    static constexpr auto kind = tensorops::kind::composite;
    static constexpr std::string_view name() { return "softmax"; }
    constexpr shape compute_shape(shapes in) const {
        check_shapes{in, *this}.has(1).axis(axis, in[0].rank());
        return as_floating(in[0]);
    }
    template <class Values>
    constexpr value compute(const Values& in, const shape& result) const {
        const auto x = detail::promoted_to(in[0], result.dtype());
        const auto e = tensorops::exp(x - tensorops::reduce_max(x, {axis}));
        return e / tensorops::reduce_sum(e, {axis});
    }
};

struct log_softmax : detail::along_axis {
    static constexpr auto kind = tensorops::kind::composite;
    static constexpr std::string_view name() { return "log_softmax"; }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        check_shapes{in, *this}.has(1).axis(axis, in[0].rank());
        return as_floating(in[0]);
    }
    template <class Values>
    constexpr value compute(const Values& in, const shape& result) const {
        const auto x = detail::promoted_to(in[0], result.dtype());
        const auto shifted = x - tensorops::reduce_max(x, {axis});
        return shifted - tensorops::log(tensorops::reduce_sum(tensorops::exp(shifted), {axis}));
    }
};

/// The inputs are the tensor, its scale and an optional bias.
struct layer_norm : detail::norm_op<layer_norm, 3> {
    static constexpr std::string_view name() { return "layer_norm"; }
    template <class Values>
    constexpr value compute(const Values& in, const shape& result) const {
        const auto x = detail::promoted_to(in[0], result.dtype());
        const detail::moments row(x, axes(x.rank()));
        const auto standard = row.scaled_distance(x, tensorops::rsqrt(row.variance + epsilon));
        const auto scale = broadcast_like(in[1], x);
        if (in.size() == 2) return detail::promoted_to(standard * scale, result.dtype());
        return detail::promoted_to(tensorops::fma(standard, scale, broadcast_like(in[2], x)), result.dtype());
    }
};

/// The inputs are the tensor and its scale.
struct rms_norm : detail::norm_op<rms_norm, 2> {
    static constexpr std::string_view name() { return "rms_norm"; }
    template <class Values>
    constexpr value compute(const Values& in, const shape& result) const {
        const auto x = detail::promoted_to(in[0], result.dtype());
        const auto mean_square = tensorops::reduce_mean(x * x, axes(x.rank()));
        return detail::promoted_to(x * tensorops::rsqrt(mean_square + epsilon) * broadcast_like(in[1], x),
                                   result.dtype());
    }
};

} // namespace op::inline TENSOROPS_ABI

/// exp(x) over its sum along `axis`, computed from x minus its maximum.
template <detail::a_value V>
constexpr value softmax(const V& x, std::int64_t axis = -1) {
    return tensorops::apply(op::softmax{{axis}}, x);
}

/// The logarithm of `softmax`, which stays finite where that underflows.
template <detail::a_value V>
constexpr value log_softmax(const V& x, std::int64_t axis = -1) {
    return tensorops::apply(op::log_softmax{{axis}}, x);
}

/// (x - mean) / sqrt(variance + epsilon) * scale + bias.
template <detail::a_value V, std::convertible_to<value> Bias>
constexpr value layer_norm(const V& x, const value& scale, const Bias& bias, norm_options options = {}) {
    return tensorops::apply(op::layer_norm{{options}}, x, scale, bias);
}

/// The same with no bias.
template <detail::a_value V>
constexpr value layer_norm(const V& x, const value& scale, norm_options options = {}) {
    return tensorops::apply(op::layer_norm{{options}}, x, scale);
}

/// x / sqrt(mean of its squares + epsilon) * scale.
template <detail::a_value V>
constexpr value rms_norm(const V& x, const value& scale, norm_options options = {}) {
    return tensorops::apply(op::rms_norm{{options}}, x, scale);
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

constexpr value gradient(const op::softmax& op, const auto& b) {
    return b.result * (b.cotangent - reduce_sum(b.cotangent * b.result, {op.axis}));
}
constexpr value gradient(const op::log_softmax& op, const auto& b) {
    return b.cotangent - softmax(b.input, op.axis) * reduce_sum(b.cotangent, {op.axis});
}

// The terms of a scale's gradient share only the rows' statistics with the rest, so nothing else is stored for them.

constexpr value gradient(const op::layer_norm& op, const auto& b) {
    if (b.index == 2) return b.cotangent;
    const auto x = as_real(b.inputs[0]);
    const axis_list axes = op.axes(x.rank());
    const moments row(x, axes);
    const auto factor = rsqrt(row.variance + op.epsilon);
    if (b.index == 1) return b.cotangent * row.scaled_distance(b.distinct(x), factor);
    const auto standard = row.scaled_distance(x, factor);
    const auto scaled = b.cotangent * broadcast_like(b.inputs[1], x);
    return (scaled - fma(standard, reduce_mean(scaled * standard, axes), reduce_mean(scaled, axes))) * factor;
}
constexpr value gradient(const op::rms_norm& op, const auto& b) {
    const auto x = as_real(b.inputs[0]);
    const axis_list axes = op.axes(x.rank());
    const auto factor = rsqrt(reduce_mean(x * x, axes) + op.epsilon);
    if (b.index == 1) return b.cotangent * x * factor;
    const auto scaled = b.cotangent * broadcast_like(b.inputs[1], x);
    return fma(x, -(reduce_mean(scaled * x, axes) * factor * factor), scaled) * factor;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
