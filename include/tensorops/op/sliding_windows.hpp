// Overlapping windows along an axis, from which convolution and pooling are composed.
#pragma once

#include <tensorops/op/pointwise.hpp>

namespace tensorops {

namespace op::inline TENSOROPS_ABI {

struct sliding_windows {
    static constexpr auto kind = tensorops::kind::movement;
    std::int64_t axis = 0, size = 1, stride = 1, dilation = 1;

    static constexpr std::string_view name() { return "sliding_windows"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.axis, "axis"), f(self.size, "size"), f(self.stride, "stride"), f(self.dilation, "dilation"));
    }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, *this};
        const int along = check.has(1).axis(axis, in[0].rank());
        check.require(size > 0 && stride > 0 && dilation > 0, "the size, stride and dilation must be positive");
        const extent span = (extent(size) - 1) * dilation + 1;
        check.require(span <= in[0][along], "a window spans {} elements, but the axis has {}", span, in[0][along]);
        shape result(in[0].dtype());
        for (int k = 0; k < in[0].rank(); ++k) {
            result.push_back(k == along ? tensorops::max(in[0][k] - span, 0) / stride + 1 : in[0][k]);
            if (k == along) result.push_back(size);
        }
        return result;
    }
    template <class Shapes = shapes>
    constexpr source compute(const position& at, Shapes in) const {
        const std::int64_t along = axis < 0 ? axis + in[0].rank() : axis;
        position from;
        for (int k = 0; k < in[0].rank(); ++k)
            from.push_back(k < along ? at[k] : k == along ? at[k] * stride + at[k + 1] * dilation : at[k + 1]);
        return source{}.read(0, from);
    }
};

} // namespace op::inline TENSOROPS_ABI

/// Replaces `axis` with two: which window, and the `size` elements in it. Windows start `stride` apart, and their
/// elements lie `dilation` apart. It moves no data.
template <detail::a_value V>
constexpr value sliding_windows(const V& x, std::int64_t axis, std::int64_t size, std::int64_t stride = 1,
                                std::int64_t dilation = 1) {
    return tensorops::apply(op::sliding_windows{axis, size, stride, dilation}, x);
}

} // namespace tensorops
