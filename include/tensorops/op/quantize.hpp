// Linear quantisation, with one scale for a tensor, for each index of an axis, or for each block along it.
#pragma once

#include <tensorops/op/compare.hpp>
#include <tensorops/op/convert.hpp>
#include <tensorops/op/repeat.hpp>
#include <tensorops/op/round.hpp>
#include <tensorops/op/squeeze.hpp>
#include <tensorops/op/transpose.hpp>

namespace tensorops {

struct quantize_options {
    /// The axis that a 1-D scale, or blocks, run along.
    std::int64_t axis = 1;
    /// How many elements along the axis share a scale. With 0, a scale of the input's rank broadcasts to it.
    std::int64_t block_size = 0;
};

namespace detail::inline TENSOROPS_ABI {

/// The inputs are the tensor, its scale and an optional zero point.
template <class Self>
struct quantization_op : quantize_options {
    static constexpr auto kind = tensorops::kind::composite;
    dtype type = dtype::u8;

    template <class Op, class F>
    static constexpr auto reflect(Op& self, F f) {
        return pack(f(self.axis, "axis"), f(self.block_size, "block_size"), f(self.type, "type"));
    }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, static_cast<const Self&>(*this)};
        const auto x = in[0];
        check.has(2, 3).require(block_size >= 0, "block_size is {}", block_size);
        const dtype quantised = Self::quantizes ? type : x.dtype();
        check.require(is_integer(quantised) || quantised > dtype::f64,
                      "the quantised type must be an integer type or an 8-bit float");
        if (in.size() == 3 && is_integer(quantised)) check.integer(2);
        for (int i = 1; i < in.size(); ++i) {
            if (is_per_tensor(in[i])) continue;
            if (block_size > 0) {
                const int along = check.rank(i, x.rank()).axis(axis, x.rank());
                for (int k = 0; k < x.rank(); ++k)
                    check.same(in[i][k], k == along ? (x[k] + (block_size - 1)) / block_size : x[k],
                               "extent {} should be {}, for input {} on axis {}", i, k);
            } else if (in[i].rank() == 1 && x.rank() > 1) {
                const auto n = x[check.axis(axis, x.rank())];
                check.require(in[i][0] == n || in[i][0] == 1, "input {} has {} elements, but axis {} has extent {}", i,
                              in[i][0], axis, n);
            } else {
                check.broadcasts_to(i, x);
            }
        }
        return x.with_dtype(type);
    }

protected:
    /// A scale or zero point as `wide`, lined up with `x`.
    template <class V>
    constexpr V spread(V given, const V& x, dtype wide) const {
        const int along = static_cast<int>(axis < 0 ? axis + x.rank() : axis);
        if (is_per_tensor(given.shape())) {
            if (given.rank() == 1) given = tensorops::squeeze(given, 0);
            return promoted_to(given, wide);
        }
        if (block_size > 0)
            given = tensorops::apply(repeat_in_blocks{along, block_size, x.extent(along)}, given);
        else if (given.rank() == 1 && x.rank() > 1)
            given = lined_up(given, x.rank() - along);
        return broadcast_like(promoted_to(given, wide), x);
    }

private:
    static constexpr bool is_per_tensor(const shape& s) { return s.rank() <= 1 && s[0].is(1); }
};

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {

struct quantize_linear : detail::quantization_op<quantize_linear> {
    static constexpr bool quantizes = true;
    static constexpr std::string_view name() { return "quantize_linear"; }
    template <class Values>
    constexpr value compute(const Values& in) const {
        const dtype wide = in[0].dtype() == dtype::f64 ? dtype::f64 : dtype::f32;
        auto steps = detail::promoted_to(in[0], wide) / spread(in[1], in[0], wide);
        if (is_integer(type)) steps = tensorops::round(steps);
        if (in.size() == 3) steps = steps + spread(in[2], in[0], wide);
        return tensorops::convert(steps, type);
    }
};

struct dequantize_linear : detail::quantization_op<dequantize_linear> {
    static constexpr bool quantizes = false;
    static constexpr std::string_view name() { return "dequantize_linear"; }
    template <class Values>
    constexpr value compute(const Values& in) const {
        auto steps = in[0];
        if (in.size() == 3) {
            // The difference is taken where it is exact.
            const dtype wide = is_floating(in[0].dtype())   ? dtype::f32
                               : size_of(in[0].dtype()) < 4 ? dtype::i32
                                                            : dtype::i64;
            steps = detail::promoted_to(steps, wide) - spread(in[2], in[0], wide);
        }
        if (in.size() == 3 && size_of(in[0].dtype()) == 8) {
            // That of 64-bit integers may wrap, but only where it is so large that f64 takes it without cancelling.
            const auto rounded = detail::promoted_to(in[0], dtype::f64) - spread(in[2], in[0], dtype::f64);
            steps = tensorops::where(tensorops::abs(rounded) < 0x1p62, steps, rounded);
        }
        return detail::promoted_to(steps, type) * spread(in[1], in[0], type);
    }
};

} // namespace op::inline TENSOROPS_ABI

namespace detail::inline TENSOROPS_ABI {
template <class T>
constexpr dtype dequantized_type(const value& scale) {
    if constexpr (!std::is_void_v<T>) return dtype_of<T>;
    return is_floating(scale.dtype()) && !scale.shape().detail.is_number ? scale.dtype() : dtype::f32;
}
} // namespace detail::inline TENSOROPS_ABI

/// round(x / scale), to even, saturated to `T`. An 8-bit float rounds to its own values.
template <element T = std::uint8_t>
constexpr value quantize_linear(const value& x, const value& scale, quantize_options options = {}) {
    return tensorops::apply(detail::deferred<op::quantize_linear, T>{{options, dtype_of<T>}}, x, scale);
}

/// round(x / scale) + zero_point, saturated to `T`, or else to the zero point's type. A plain `int` stands for u8.
template <class T = void, std::convertible_to<value> ZeroPoint>
constexpr value quantize_linear(const value& x, const value& scale, const ZeroPoint& zero_point,
                                quantize_options options = {}) {
    const value& given = zero_point;
    dtype type = given.dtype();
    if constexpr (element<ZeroPoint>) type = dtype_of<ZeroPoint>;
    if (given.shape().detail.is_number && size_of(type) > 2) type = dtype::u8;
    if constexpr (!std::is_void_v<T>) type = dtype_of<T>;
    return tensorops::apply(detail::deferred<op::quantize_linear, T>{{options, type}}, x, scale, given);
}

/// x * scale, as `T`, or else in the scale's type.
template <class T = void>
    requires(std::is_void_v<T> || is_floating(dtype_of<T>))
constexpr value dequantize_linear(const value& x, const value& scale, quantize_options options = {}) {
    return tensorops::apply(detail::deferred<op::dequantize_linear, T>{{options, detail::dequantized_type<T>(scale)}},
                            x, scale);
}

/// (x - zero_point) * scale, as `T`, or else in the scale's type.
template <class T = void, std::convertible_to<value> ZeroPoint>
    requires(std::is_void_v<T> || is_floating(dtype_of<T>))
constexpr value dequantize_linear(const value& x, const value& scale, const ZeroPoint& zero_point,
                                  quantize_options options = {}) {
    return tensorops::apply(detail::deferred<op::dequantize_linear, T>{{options, detail::dequantized_type<T>(scale)}},
                            x, scale, zero_point);
}

} // namespace tensorops
