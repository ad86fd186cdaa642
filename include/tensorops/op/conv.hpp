// Convolution and its transpose, over 1 to 3 spatial axes that follow the batch and the channels.
#pragma once

#include <tensorops/op/arithmetic.hpp>
#include <tensorops/op/convert.hpp>
#include <tensorops/op/matmul.hpp>
#include <tensorops/op/squeeze.hpp>
#include <tensorops/op/window.hpp>

namespace tensorops {

struct conv_options {
    /// A list that is left out is all ones, or for the pads all zeros. Those are the befores, then the afters.
    axis_list strides = {}, pads = {}, dilations = {};
    /// How many equal parts the channels of the input and of the result fall into. Each part sees only its own.
    std::int64_t group = 1;
    tensorops::auto_pad auto_pad = tensorops::auto_pad::none;
};

struct conv_transpose_options {
    /// Those of the convolution that is transposed. So the pads crop the result.
    axis_list strides = {}, pads = {}, dilations = {};
    std::int64_t group = 1;
    /// Further elements at the end of each axis.
    axis_list output_padding = {};
};

namespace detail::inline TENSOROPS_ABI {

/// The terms of one element of a convolution. Its depth counts a group's channels, and within each the taps.
template <bool Transposed, class X, class W>
struct window_terms {
    using type = product_type<X, W>;
    const X& x;
    const W& w;
    window_axis axes[spatial_axes];
    std::int64_t channels, features; // of a group

    constexpr std::int64_t taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }

    /// Adds to `offset` where along an axis of `x` a tap of a result reads, and says whether that exists.
    TENSOROPS_INLINE constexpr bool reach(int axis, std::int64_t result, std::int64_t tap, std::int64_t& offset) const {
        const window_axis& a = axes[axis];
        const std::int64_t place = Transposed ? result - a.place(0, tap) : a.place(result, tap);
        const std::int64_t index = Transposed ? place / a.stride : place;
        if (place < 0 || index >= spatial_extent(x, axis) || (Transposed && index * a.stride != place)) return false;
        offset += index * spatial_stride(x, axis);
        return true;
    }
    TENSOROPS_INLINE constexpr std::int64_t first_input(std::int64_t image, std::int64_t feature) const {
        return image * x.stride(0) + feature / features * channels * x.stride(1);
    }
    TENSOROPS_INLINE constexpr std::int64_t first_weight(std::int64_t feature) const {
        return Transposed ? feature / features * channels * w.stride(0) + feature % features * w.stride(1)
                          : feature * w.stride(0);
    }
    constexpr std::int64_t feature_stride() const { return w.stride(Transposed ? 1 : 0); }
    TENSOROPS_INLINE constexpr std::int64_t weight(std::int64_t channel, std::int64_t z, std::int64_t y,
                                                   std::int64_t c) const {
        return channel * w.stride(Transposed ? 0 : 1) + z * spatial_stride(w, 0) + y * spatial_stride(w, 1) +
               c * spatial_stride(w, 2);
    }

    constexpr type sum(const std::int64_t* at) const {
        type total = 0;
        for (std::int64_t tap = 0; tap < taps(); ++tap) {
            const std::int64_t z = tap / axes[2].taps / axes[1].taps;
            const std::int64_t y = tap / axes[2].taps % axes[1].taps;
            const std::int64_t c = tap % axes[2].taps;
            std::int64_t from = first_input(at[0], at[1]);
            if (!reach(0, spatial_index<X::rank()>(at, 0), z, from) ||
                !reach(1, spatial_index<X::rank()>(at, 1), y, from) ||
                !reach(2, spatial_index<X::rank()>(at, 2), c, from))
                continue;
            const std::int64_t first = first_weight(at[1]) + weight(0, z, y, c);
            type part = 0;
            for (std::int64_t i = 0; i < channels; ++i)
                part = multiply_add(static_cast<type>(+x.data()[from + i * x.stride(1)]),
                                    static_cast<type>(+w.data()[first + weight(i, 0, 0, 0)]), part);
            total = add(total, part);
        }
        return total;
    }
};

/// The inputs are the tensor and the weights. A transposed one may have a third, whose extents its result takes.
template <bool Transposed>
struct convolution : window_op<conv_options> {
    axis_list output_padding = {};

    static constexpr std::string_view name() { return Transposed ? "conv_transpose" : "conv"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.strides, "strides"), f(self.pads, "pads"), f(self.dilations, "dilations"),
                    f(self.group, "group"), f(self.auto_pad, "auto_pad"), f(self.output_padding, "output_padding"));
    }

    constexpr shape compute_shape(shapes in) const {
        const check_shapes check{in, *this};
        const shape x = in[0];
        const shape w = in[1];
        const int rank = x.rank();
        check_options(check.has(2, Transposed ? 3 : 2), rank);
        check_window_list(check, output_padding, rank - 2, 0, "output_padding has {} numbers, for {} spatial axes",
                          "an output_padding is {}, but must be from {} to 2^31 - 1");
        check.rank(1, rank).require(group > 0 && group <= INT32_MAX, "group is {}", group);
        if (!check.ok()) return x;
        check.require(w[0] % group == 0, "{} groups do not divide the first extent of the weights, {}", group, w[0]);
        check.same(x[1], Transposed ? w[0] : w[1] * group, "the input has {} channels, but the weights are for {}");
        shape result(product_dtype(x.dtype(), w.dtype()), {x[0], Transposed ? w[1] * group : w[0]});
        if (in.size() == 3) return in[2].with_dtype(result.dtype());
        for (int k = 0; k < rank - 2; ++k) {
            if constexpr (Transposed) {
                const extent length = (x[k + 2] - 1) * item_or(strides, k, 1) + span_of(check, k, w[k + 2]) +
                                      item_or(output_padding, k, 0) - item_or(pads, k, 0) -
                                      item_or(pads, k + rank - 2, 0);
                check.require(length >= 0, "the pads crop more than all of spatial axis {}", k);
                result.push_back(tensorops::max(length, 0));
            } else {
                result.push_back(windows(check, x, k, w[k + 2]));
            }
        }
        return check.storable(result);
    }

    static constexpr std::int64_t flops(shapes in, const shape& out) {
        return 2 * (Transposed ? in[0] : out).size() * (in[1].size() / in[1][0]);
    }

    template <class X, class W, class... Like>
    constexpr window_terms<Transposed, X, W> terms(const X& x, const W& w, const Like&... like) const {
        // Only `auto_pad` needs the extent that the windows move over, and with it a transpose has the third input.
        const auto axis = [&](int k) {
            return along(k, X::rank(), (spatial_extent(x, k), ..., spatial_extent(like, k)), spatial_extent(w, k));
        };
        return {x, w, {axis(0), axis(1), axis(2)}, x.extent(1) / group, Transposed ? w.extent(1) : w.extent(0) / group};
    }

    template <class... Inputs>
    constexpr auto compute(const axis_list& at, const Inputs&... inputs) const {
        return terms(inputs...).sum(at.begin());
    }
};

/// Adds its second input to each channel of the first, which is the result of an `Op`.
template <class Op>
struct channel_bias {
    static constexpr auto kind = tensorops::kind::composite;
    static constexpr std::string_view name() { return Op::name(); }
    constexpr shape compute_shape(shapes in) const {
        check_shapes{in, *this}
            .require(in[1].rank() == 1, "the bias must have rank 1, not {}", in[1].rank())
            .same(in[1][0], in[0][1], "the bias has {} elements, but the result has {} channels");
        return in[0];
    }
    template <class Values>
    static constexpr value compute(const Values& in) {
        return in[0] + lined_up(with_extents_of(in[1], shape(dtype::f32, {in[0].extent(1)})), in[0].rank() - 1);
    }
};

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {
using conv = detail::convolution<false>;
using conv_transpose = detail::convolution<true>;
} // namespace op::inline TENSOROPS_ABI

/// As ONNX's Conv: `x` is [batch, channels, spatial...], and `w` is [features, channels / group, kernel...].
/// Two 8-bit integer inputs give i32.
template <detail::a_value V>
constexpr value conv(const V& x, const value& w, const conv_options& options = {}) {
    return tensorops::apply(detail::deferred<op::conv, V>{{options}}, x, w);
}

/// The same with a bias for each feature.
template <detail::a_value V>
constexpr value conv(const value& x, const value& w, const V& bias, const conv_options& options = {}) {
    return tensorops::apply(detail::channel_bias<detail::deferred<op::conv, V>>{}, conv<V>(x, w, options), bias);
}

/// As ONNX's ConvTranspose: `w` is [channels, features / group, kernel...].
template <detail::a_value V>
constexpr value conv_transpose(const V& x, const value& w, const conv_transpose_options& options = {}) {
    const conv_options forward{options.strides, options.pads, options.dilations, options.group};
    return tensorops::apply(detail::deferred<op::conv_transpose, V>{{forward}, options.output_padding}, x, w);
}

/// The same with a bias for each feature.
template <detail::a_value V>
constexpr value conv_transpose(const value& x, const value& w, const V& bias,
                               const conv_transpose_options& options = {}) {
    return tensorops::apply(detail::channel_bias<detail::deferred<op::conv_transpose, V>>{},
                            conv_transpose<V>(x, w, options), bias);
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

/// The gradient of the weights `w` of a convolution of `image`, from that of its result.
///
/// The image is padded and sorted by stride, and the cotangent is padded to the same extents. With each channel of
/// both as one row, a tap is then only an offset along the rows. So this is a batch of products of views.
constexpr value weight_gradient(const conv_options& op, const auto& b, const auto& image, const auto& given,
                                const shape& w) {
    const int axes = w.rank() - 2;
    // Along an axis, a tap lies `shift * unit` places into plane `phase` of the sorted image.
    struct sorted_axis {
        extent stride, dilation, unit, before, phases, shifts, length;
    } along[spatial_axes]{};
    position planes{w[1] * op.group};
    position lengths{given.extent(0)};
    position taps{op.group};
    for (int k = 0; k < axes; ++k) {
        sorted_axis& a = along[k];
        a.stride = item_or(op.strides, k, 1);
        a.dilation = item_or(op.dilations, k, 1);
        a.unit = a.stride.is(1) ? a.dilation : extent(1);
        const auto reach = max(b.input.extent(k + 2) - 1, 0) * a.dilation;
        const auto pads = max((given.extent(k + 2) - 1) * a.stride + reach + 1 - image.extent(k + 2), 0);
        a.before = op.auto_pad == auto_pad::none ? extent(item_or(op.pads, k, 0))
                                                 : (pads + (op.auto_pad == auto_pad::same_lower)) / 2;
        a.phases = min(reach + 1, a.stride);
        a.shifts = reach / (a.stride * a.unit) + 1;
        a.length = given.extent(k + 2) + (a.shifts - 1) * a.unit;
        planes.push_back(a.phases);
        lengths.push_back(a.length);
        taps.push_back(a.shifts);
    }
    const auto joined = [](position first, const position& rest) {
        for (const extent& each : rest) first.push_back(each);
        return first;
    };
    const auto sorted = b.apart(b.remap(image, joined(planes, lengths), [&](const auto& at, auto& from) {
        from = {at[axes + 1], at[0]};
        extent inside = 1;
        for (int k = 0; k < axes; ++k) {
            from.push_back(at[axes + 2 + k] * along[k].stride + at[1 + k] - along[k].before);
            inside = inside && from[k + 2] >= 0 && from[k + 2] < image.extent(k + 2);
        }
        return inside;
    }));
    const auto padded = b.apart(b.remap(given, joined({w[0]}, lengths), [&](const auto& at, auto& from) {
        from = at;
        from[0] = at[1];
        from[1] = at[0];
        extent inside = 1;
        for (int k = 2; k < at.size(); ++k) inside = inside && at[k] < given.extent(k);
        return inside;
    }));

    const extent row = shape(dtype::f32, lengths).size();
    const extent features = w[0] / op.group;
    const extent channels = shape(dtype::f32, planes).with_extent(0, w[1]).size();
    const auto offset = [&](auto shift) {
        extent flat = 0;
        for (int k = 0; k < axes; ++k) flat = flat * along[k].length + shift(k) * along[k].unit;
        return flat;
    };
    const extent depth = max(row - offset([&](int k) { return along[k].shifts - 1; }), 0);
    const auto left = b.remap(b.reshaped(padded, {padded.shape().size()}), joined(taps, {features, depth}),
                              [&](const auto& at, auto& from) {
                                  from = {(at[0] * features + at[axes + 1]) * row + at[axes + 2]};
                                  return 1;
                              });
    const auto right = b.remap(
        b.reshaped(sorted, {sorted.shape().size()}), joined(taps, {depth, channels}), [&](const auto& at, auto& from) {
            from = {(at[0] * channels + at[axes + 2]) * row + at[axes + 1] + offset([&](int k) { return at[k + 1]; })};
            return 1;
        });
    return b.remap(matmul(left, right), w.extents(), [&](const auto& at, auto& from) {
        from = {at[0] / features};
        extent plane = at[1];
        for (int k = 0; k < axes; ++k) {
            const extent place = at[k + 2] * along[k].dilation;
            from.push_back(place / (along[k].stride * along[k].unit));
            plane = plane * along[k].phases + place % along[k].stride;
        }
        from.push_back(at[0] % features);
        from.push_back(plane);
        return 1;
    });
}

constexpr value gradient(const op::conv& op, const auto& b) {
    if (b.index == 1) return weight_gradient(op, b, b.other(), b.cotangent, b.input.shape());
    return tensorops::apply(op::conv_transpose{{op}}, b.cotangent, b.other(), b.zeros(b.input.shape().extents()));
}
constexpr value gradient(const op::conv_transpose& op, const auto& b) {
    if (b.index == 2) return 0;
    if (b.index == 1) return weight_gradient(op, b, b.cotangent, b.other(), b.input.shape());
    const auto windows = conv(b.cotangent, b.other(), op);
    if (b.inputs.size() == 2 && op.output_padding.empty()) return b.refit(windows, b.input.shape());
    return b.remap(windows, b.input.shape().extents(), [&](const auto& at, auto& from) {
        from = at;
        extent inside = 1;
        for (int k = 2; k < at.size(); ++k) inside = inside && at[k] < windows.extent(k);
        return inside;
    });
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
