// How windows move over the spatial axes of a tensor, for convolution and pooling.
#pragma once

#include <tensorops/op/pointwise.hpp>

namespace tensorops {

/// Pads that give ceil(extent / stride) windows. The odd one goes at the end (upper), or at the start (lower).
enum class auto_pad : std::uint8_t { none, same_upper, same_lower };

constexpr const char* name_of(auto_pad mode) {
    return mode == auto_pad::none ? "none" : mode == auto_pad::same_upper ? "same_upper" : "same_lower";
}

namespace detail::inline TENSOROPS_ABI {

/// Executors always see three spatial axes, of which the first may have one element.
inline constexpr int spatial_axes = 3;

/// Tap `t` of window `i` lies at `i * stride + t * dilation - before` of the `extent` elements.
struct window_axis {
    std::int64_t extent = 1, taps = 1, stride = 1, dilation = 1, before = 0, after = 0;

    constexpr std::int64_t place(std::int64_t window, std::int64_t tap) const {
        return window * stride + tap * dilation - before;
    }
    /// How many taps of a window lie before `end`.
    constexpr std::int64_t taps_before(std::int64_t window, std::int64_t end) const {
        return smaller(divide_up(larger<std::int64_t>(end - place(window, 0), 0), dilation), taps);
    }
    constexpr std::int64_t counted_taps(std::int64_t window, bool counts_pads) const {
        return counts_pads ? taps_before(window, extent + after) : taps_before(window, extent) - taps_before(window, 0);
    }
};

/// A spatial axis of a view or a position, whose first two axes are not spatial.
template <class View>
TENSOROPS_INLINE constexpr std::int64_t spatial_extent(const View& x, int axis) {
    return axis + View::rank() < 2 + spatial_axes ? 1 : x.extent(axis - spatial_axes);
}
template <class View>
TENSOROPS_INLINE constexpr std::int64_t spatial_stride(const View& x, int axis) {
    return axis + View::rank() < 2 + spatial_axes ? 0 : x.stride(axis - spatial_axes);
}
template <int Rank>
TENSOROPS_INLINE constexpr std::int64_t spatial_index(const std::int64_t* at, int axis) {
    return axis + Rank < 2 + spatial_axes ? 0 : at[larger(axis + Rank - spatial_axes, 0)];
}

constexpr std::int64_t item_or(const axis_list& all, int i, std::int64_t otherwise) {
    return i < 0 || i >= all.size() ? otherwise : all[i];
}

/// Checks a list of `count` numbers, which may be left out.
template <class Check>
constexpr void check_window_list(const Check& check, const axis_list& all, int count, std::int64_t lowest,
                                 const char* wrong_count, const char* wrong_number) {
    check.require(all.empty() || all.size() == count, wrong_count, all.size(), count);
    for (const std::int64_t each : all) check.require(each >= lowest && each <= INT32_MAX, wrong_number, each, lowest);
}

/// An op whose `Options` have strides, pads, dilations and `auto_pad`.
template <class Options>
struct window_op : Options {
    static constexpr auto kind = tensorops::kind::kernel;
    using Options::strides, Options::pads, Options::dilations;

    /// Axis `axis` of the three, for a tensor of rank `rank`.
    constexpr window_axis along(int axis, int rank, std::int64_t extent, std::int64_t taps) const {
        const int k = axis + rank - 2 - spatial_axes;
        if (k < 0) return {};
        window_axis made{.extent = extent,
                         .taps = taps,
                         .stride = item_or(strides, k, 1),
                         .dilation = item_or(dilations, k, 1),
                         .before = item_or(pads, k, 0),
                         .after = item_or(pads, k + rank - 2, 0)};
        if (this->auto_pad == tensorops::auto_pad::none) return made;
        const std::int64_t total =
            larger<std::int64_t>(made.place(divide_up(extent, made.stride) - 1, taps - 1) + 1 - extent, 0);
        made.before = (total + (this->auto_pad == tensorops::auto_pad::same_lower ? 1 : 0)) / 2;
        made.after = total - made.before;
        return made;
    }

protected:
    constexpr void check_options(const check_shapes& check, int rank) const {
        check.require(rank >= 3 && rank <= 2 + spatial_axes,
                      "the input must have a batch, channels and 1 to 3 spatial axes, but has rank {}", rank);
        check_window_list(check, strides, rank - 2, 1, "{} strides are given, for {} spatial axes",
                          "a stride is {}, but must be from {} to 2^31 - 1");
        check_window_list(check, dilations, rank - 2, 1, "{} dilations are given, for {} spatial axes",
                          "a dilation is {}, but must be from {} to 2^31 - 1");
        check_window_list(check, pads, 2 * (rank - 2), 0, "{} pads are given, but it takes {}: befores, then afters",
                          "a pad is {}, but must be from {} to 2^31 - 1");
        check.require(pads.empty() || this->auto_pad == tensorops::auto_pad::none,
                      "it takes pads or auto_pad, not both");
    }

    constexpr extent span_of(const check_shapes& check, int k, const extent& taps) const {
        check.require(taps >= 1 && taps <= INT32_MAX, "the kernel has extent {} on spatial axis {}", taps, k);
        return (taps - 1) * item_or(dilations, k, 1) + 1;
    }

    /// How many windows there are along spatial axis `k` of `x`.
    constexpr extent windows(const check_shapes& check, const shape& x, int k, const extent& taps,
                             bool rounds_up = false) const {
        const extent span = span_of(check, k, taps);
        const std::int64_t stride = item_or(strides, k, 1);
        if (this->auto_pad != tensorops::auto_pad::none) return (x[k + 2] + (stride - 1)) / stride;
        const extent start = x[k + 2] + item_or(pads, k, 0);
        const extent padded = start + item_or(pads, k + x.rank() - 2, 0);
        check.require(span <= padded + (rounds_up ? stride - 1 : 0),
                      "a window spans {} elements, but spatial axis {} has {} with its pads", span, k, padded);
        const extent room = tensorops::max(padded - span, 0);
        if (!rounds_up) return room / stride + 1;
        // A window that only rounding adds must start before the pads at the end.
        return tensorops::min((room + (2 * stride - 1)) / stride, (start + (stride - 1)) / stride);
    }
};

} // namespace detail::inline TENSOROPS_ABI
} // namespace tensorops
