// Normalisations for inference of a tensor whose axes are the batch, the channels, then any others.
#pragma once

#include <tensorops/op/normalize.hpp>
#include <tensorops/op/repeat.hpp>
#include <tensorops/op/squeeze.hpp>

namespace tensorops {

struct channel_norm_options {
    double epsilon = 1e-5;
};

namespace detail::inline TENSOROPS_ABI {

/// The inputs are the tensor, then vectors with an element for each channel: the scale, the bias, and any others.
template <class Self, int Inputs>
struct channel_norm_op : channel_norm_options {
    static constexpr auto kind = tensorops::kind::composite;

    template <class Op, class F>
    static constexpr auto reflect(Op& self, F f) {
        return pack(f(self.epsilon, "epsilon"));
    }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, static_cast<const Self&>(*this)};
        check.has(Inputs).require(in[0].rank() >= 2, "the input must have rank 2 or more, not {}", in[0].rank());
        for (int i = 1; i < in.size(); ++i)
            check.rank(i, 1).same(in[i][0], in[0][1], "{} elements do not match {} channels, for input {}", i);
        return as_floating(in[0]);
    }

protected:
    template <class Values>
    static constexpr auto per_channel(const Values& in, int input) {
        const auto vector = with_extents_of(in[input], shape(dtype::f32, {in[0].extent(1)}));
        return lined_up(promoted_to(vector, as_floating(in[0].shape()).dtype()), in[0].rank() - 1);
    }
    static constexpr axis_list axes_past_channels(int rank) {
        axis_list all;
        for (int k = 2; k < rank; ++k) all.push_back(k);
        return all;
    }
    template <class Values, class V>
    constexpr V normalized(const Values& in, const V& centred, const V& variance) const {
        const V factor = tensorops::rsqrt(variance + epsilon) * per_channel(in, 1);
        return tensorops::fma(centred, factor, per_channel(in, 2));
    }
};

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {

struct batch_norm : detail::channel_norm_op<batch_norm, 5> {
    static constexpr std::string_view name() { return "batch_norm"; }
    template <class Values>
    constexpr value compute(const Values& in) const {
        return normalized(in, detail::as_real(in[0]) - per_channel(in, 3), per_channel(in, 4));
    }
};

struct instance_norm : detail::channel_norm_op<instance_norm, 3> {
    static constexpr std::string_view name() { return "instance_norm"; }
    template <class Values>
    constexpr value compute(const Values& in) const {
        const auto x = detail::as_real(in[0]);
        const detail::moments channel(x, axes_past_channels(x.rank()));
        return normalized(in, x - channel.rough - channel.correction, channel.variance);
    }
};

struct group_norm : detail::channel_norm_op<group_norm, 3> {
    extent num_groups = 1;

    static constexpr std::string_view name() { return "group_norm"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.num_groups, "num_groups"), f(self.epsilon, "epsilon"));
    }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const shape result = channel_norm_op::compute_shape(in);
        check_shapes{in, *this}.require(num_groups > 0 && in[0][1] % num_groups == 0,
                                        "{} groups do not divide {} channels", num_groups, in[0][1]);
        return result;
    }
    /// Only the statistics go back to the input's shape, so nothing of its size passes between stages.
    template <class Values>
    constexpr value compute(const Values& in) const {
        const auto x = detail::as_real(in[0]);
        const auto members = x.extent(1) / num_groups;
        auto rest = members;
        for (int k = 2; k < x.rank(); ++k) rest = rest * x.extent(k);
        const auto groups = tensorops::reshape(x, {x.extent(0), num_groups, rest}, {.allow_zero = true});
        const detail::moments group(groups, {2});
        auto by_channel = [&](const auto& by_group) {
            const auto repeated = tensorops::apply(detail::repeat_in_blocks{1, members, x.extent(1)}, by_group);
            return detail::lined_up(tensorops::squeeze(repeated, 2), x.rank());
        };
        return normalized(in, x - by_channel(group.rough) - by_channel(group.correction), by_channel(group.variance));
    }
};

} // namespace op::inline TENSOROPS_ABI

/// (x - mean) / sqrt(variance + epsilon) * scale + bias, with the given statistics of each channel.
template <detail::a_value V>
constexpr value batch_norm(const V& x, const value& scale, const value& bias, const value& mean, const value& variance,
                           channel_norm_options options = {}) {
    return tensorops::apply(op::batch_norm{{options}}, x, scale, bias, mean, variance);
}

/// The same with the mean and variance of each channel of each sample.
template <detail::a_value V>
constexpr value instance_norm(const V& x, const value& scale, const value& bias, channel_norm_options options = {}) {
    return tensorops::apply(op::instance_norm{{options}}, x, scale, bias);
}

/// The same with the mean and variance of each group of channels of each sample. The scale and bias are per channel.
template <detail::a_value V>
constexpr value group_norm(const V& x, const value& scale, const value& bias, const extent& num_groups,
                           channel_norm_options options = {}) {
    return tensorops::apply(op::group_norm{{options}, num_groups}, x, scale, bias);
}

} // namespace tensorops
