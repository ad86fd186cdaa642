// The maximum or the mean of each window of each channel.
#pragma once

#include <tensorops/op/conv.hpp>
#include <tensorops/op/reduce.hpp>

namespace tensorops {

struct pool_options {
    /// A list that is left out is all ones, or for the pads all zeros. Those are the befores, then the afters.
    axis_list strides = {}, pads = {}, dilations = {};
    /// Whether a last window that overhangs the pads counts too.
    bool ceil_mode = false;
    /// Whether a mean counts the pads, as zeros.
    bool count_include_pad = false;
    tensorops::auto_pad auto_pad = tensorops::auto_pad::none;
};

namespace detail::inline TENSOROPS_ABI {

enum class pooled : std::uint8_t {
    maximum,
    mean,
    place, // of the first maximum, among the elements of its channel
    count, // that a mean divides by
};

template <pooled What>
struct pooling : window_op<pool_options> {
    static constexpr bool exact = What == pooled::maximum;
    axis_list kernel_shape = {};

    static constexpr std::string_view name() {
        return What == pooled::maximum ? "max_pool"
               : What == pooled::mean  ? "average_pool"
               : What == pooled::place ? "max_pool_place"
                                       : "average_pool_count";
    }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.kernel_shape, "kernel_shape"), f(self.strides, "strides"), f(self.pads, "pads"),
                    f(self.dilations, "dilations"), f(self.ceil_mode, "ceil_mode"),
                    f(self.count_include_pad, "count_include_pad"), f(self.auto_pad, "auto_pad"));
    }

    constexpr shape compute_shape(shapes in) const {
        const check_shapes check{in, *this};
        const shape x = in[0];
        check_options(check.has(1), x.rank());
        check.require(kernel_shape.size() == x.rank() - 2, "the kernel has {} axes, but the input has {} spatial ones",
                      kernel_shape.size(), x.rank() - 2);
        if (What == pooled::mean) check.floating(0);
        shape result(What == pooled::place ? dtype::i64 : x.dtype(), {x[0], x[1]});
        for (int k = 0; k < x.rank() - 2 && check.ok(); ++k)
            result.push_back(windows(check, x, k, kernel_shape[k], ceil_mode));
        return check.storable(result);
    }

    constexpr std::int64_t flops(shapes /*in*/, const shape& out) const {
        std::int64_t count = out.size();
        for (const std::int64_t each : kernel_shape) count *= each;
        return count;
    }

    template <class X>
    constexpr window_axis axis_of(const X& x, int k) const {
        return along(k, X::rank(), spatial_extent(x, k), item_or(kernel_shape, k + X::rank() - 2 - spatial_axes, 1));
    }

    template <class X>
    constexpr auto compute(const axis_list& at, const X& x) const {
        using T = computed_type<typename X::value_type>;
        const window_axis axes[] = {axis_of(x, 0), axis_of(x, 1), axis_of(x, 2)};
        std::int64_t first[spatial_axes]{};
        std::int64_t taps[spatial_axes]{};
        std::int64_t count = 1;
        for (int k = 0; k < spatial_axes; ++k) {
            const std::int64_t window = spatial_index<X::rank()>(at.begin(), k);
            first[k] = axes[k].place(window, axes[k].taps_before(window, 0));
            taps[k] = axes[k].counted_taps(window, false);
            count *= axes[k].counted_taps(window, count_include_pad);
        }
        if constexpr (What == pooled::count) return static_cast<T>(count);
        T total = What == pooled::mean ? T{0} : lowest_lanes<T>();
        std::int64_t best = -1;
        for (std::int64_t row = 0; row < taps[0] * taps[1]; ++row) {
            const std::int64_t z = first[0] + row / taps[1] * axes[0].dilation;
            const std::int64_t y = first[1] + row % taps[1] * axes[1].dilation;
            T sum = 0;
            for (std::int64_t t = 0, c = first[2]; t < taps[2]; ++t, c += axes[2].dilation) {
                const auto each =
                    static_cast<T>(x.data()[at[0] * x.stride(0) + at[1] * x.stride(1) + z * spatial_stride(x, 0) +
                                            y * spatial_stride(x, 1) + c * spatial_stride(x, 2)]);
                if (best < 0 || each > total || tensorops::is_nan(each))
                    best = (z * axes[1].extent + y) * axes[2].extent + c;
                if constexpr (What == pooled::mean)
                    sum = add(sum, each);
                else
                    total = tensorops::max(total, each);
            }
            if constexpr (What == pooled::mean) total = add(total, sum);
        }
        if constexpr (What == pooled::place)
            return best;
        else
            return What == pooled::mean ? divide(total, static_cast<T>(count)) : total;
    }
};

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {
using max_pool = detail::pooling<detail::pooled::maximum>;
using average_pool = detail::pooling<detail::pooled::mean>;
} // namespace op::inline TENSOROPS_ABI

/// As ONNX's MaxPool, for `x` of [batch, channels, spatial...]. NaN wins, and the pads take no part.
template <detail::a_value V>
constexpr value max_pool(const V& x, const axis_list& kernel_shape, const pool_options& options = {}) {
    return tensorops::apply(detail::deferred<op::max_pool, V>{{options}, kernel_shape}, x);
}

/// As ONNX's AveragePool.
template <detail::a_value V>
constexpr value average_pool(const V& x, const axis_list& kernel_shape, const pool_options& options = {}) {
    return tensorops::apply(detail::deferred<op::average_pool, V>{{options}, kernel_shape}, x);
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

/// The first maximum of a window takes it.
constexpr value gradient(const op::max_pool& op, const auto& b) {
    const auto by_channel = [&](const auto& x) { return flatten(x, 2); };
    const auto places = tensorops::apply(pooling<pooled::place>{{op}, op.kernel_shape}, b.input);
    const auto dims = b.input.shape().extents();
    const auto updates = by_channel(where(places < 0, 0, b.cotangent));
    return b.reshaped(scatter_elements(by_channel(b.zeros(dims)), by_channel(places), updates, 1, b.adding), dims);
}
/// Each channel is an image of its own, for a transposed convolution with ones.
constexpr value gradient(const op::average_pool& op, const auto& b) {
    const auto in = b.input.shape();
    const auto as_images = [](const auto& s) { return s.with_extent(0, s[0] * s[1]).with_extent(1, 1).extents(); };
    const auto counts = tensorops::apply(pooling<pooled::count>{{op}, op.kernel_shape},
                                         b.zeros(in.with_extent(0, 1).with_extent(1, 1).extents()));
    shape window(in.dtype(), {1, 1});
    for (const std::int64_t each : op.kernel_shape) window.push_back(each);
    const op::conv_transpose spread{{{op.strides, op.pads, op.dilations, 1, op.auto_pad}}};
    const auto shares = b.reshaped(b.cotangent / max(counts, 1), as_images(b.result.shape()));
    return b.reshaped(tensorops::apply(spread, shares, b.filled(window, 1), b.zeros(as_images(in))), in.extents());
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
