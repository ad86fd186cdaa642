// Lengthening or cropping axes at both ends.
#pragma once

#include <tensorops/op/integer_list.hpp>

namespace tensorops {

/// What the new elements hold: a constant, the nearest element, the mirror image about it, or the other end.
enum class pad_mode : std::uint8_t { constant, edge, reflect, wrap };

constexpr const char* name_of(pad_mode mode) {
    constexpr const char* names[] = {"constant", "edge", "reflect", "wrap"};
    return names[static_cast<int>(mode)];
}

struct pad_options {
    pad_mode mode = pad_mode::constant;
    /// The axes that the pads are for. None means all, in order.
    axis_list axes = {};
};

namespace op::inline TENSOROPS_ABI {

/// The inputs are the tensor, its constant if it has one, then its pads.
struct pad : pad_options {
    static constexpr auto kind = tensorops::kind::movement;
    bool has_constant = false;

    static constexpr std::string_view name() { return "pad"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.mode, "mode"), f(self.axes, "axes"), f(self.has_constant, "has_constant"));
    }

    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, *this};
        if (has_constant) check.require(in[1].size() == 1, "the constant must be one number");
        shape result(in[0].dtype(), in[0].extents());
        for_each_padded_axis(in, [&](int k, const auto& before, const auto& after) {
            const auto n = in[0][k];
            const auto kept = n + tensorops::min(before, 0) + tensorops::min(after, 0);
            check.require(kept >= 0, "pads {} and {} crop more than extent {} of axis {}", before, after, n, k);
            if (mode != pad_mode::constant)
                check.require(kept > 0 || tensorops::max(before, after) <= 0,
                              "axis {} has no elements left to pad with, which only the mode constant allows", k);
            result = result.with_extent(k, tensorops::max(n + before + after, 0));
        });
        return check.storable(result);
    }

    template <class Shapes>
    constexpr source compute(const position& at, Shapes in) const {
        position from = at;
        extent inside = 1;
        for_each_padded_axis(in, [&](int k, const auto& before, const auto& after) {
            from[k] = at[k] - before;
            if (mode == pad_mode::constant) {
                if (before.bounds().max > 0) inside = inside && at[k] >= before;
                if (after.bounds().max > 0) inside = inside && at[k] < in[0][k] + before;
                return;
            }
            // Cropping comes first, so nothing that it removes is repeated.
            const auto cropped = -tensorops::min(before, 0);
            const auto kept = tensorops::max(in[0][k] - cropped + tensorops::min(after, 0), 1);
            from[k] = cropped + folded(at[k], tensorops::max(before, 0), after, kept);
        });
        source parts;
        parts.read_if(inside, 0, from);
        position origin;
        while (origin.size() < in[1].rank()) origin.push_back(0);
        if (has_constant) parts.read(1, origin);
        return parts;
    }

private:
    template <class F>
    constexpr void for_each_padded_axis(shapes in, F f) const {
        const check_shapes check{in, *this};
        const contents pads = detail::listed_integers(*this, in, has_constant ? 2 : 1);
        const int count = axes.empty() ? in[0].rank() : axes.size();
        check.axes(axes, in[0].rank());
        check.require(pads.size() == 2 * count, "{} axes need {} pads, but {} are given", count, 2 * count,
                      pads.size());
        for (int i = 0; i < count && check.ok(); ++i)
            if (!pads[i].is(0) || !pads[count + i].is(0))
                f(axes.empty() ? i : check.axis(axes[i], in[0].rank()), pads[i], pads[count + i]);
    }

    /// Which of `n` elements stands at `at`. Dividends are kept from going negative.
    template <class Extent>
    constexpr Extent folded(const Extent& at, const Extent& before, const Extent& after, const Extent& n) const {
        if (mode == pad_mode::edge) return tensorops::min(tensorops::max(at - before, 0), n - 1);
        if (mode == pad_mode::wrap) return (at + (n - before % n)) % n;
        const Extent period = tensorops::max(2 * (n - 1), 1);
        const Extent distance = tensorops::max(at - before, before - at);
        const Extent phase = (tensorops::max(before, after) < n).is(1) ? distance : distance % period;
        return tensorops::min(phase, period - phase);
    }
};

} // namespace op::inline TENSOROPS_ABI

/// As ONNX's Pad: `pads` holds the count before each axis, then the count after each, and a negative count crops.
template <detail::a_value V>
constexpr value pad(const V& x, const integer_list& pads, const pad_options& options = {}) {
    return detail::apply_joined(op::pad{options}, {x}, pads);
}

/// The same, with a constant other than 0.
template <std::convertible_to<value> Constant>
constexpr value pad(const value& x, const integer_list& pads, const Constant& constant,
                    const pad_options& options = {}) {
    return detail::apply_joined(op::pad{options, true}, {x, constant}, pads);
}

} // namespace tensorops
