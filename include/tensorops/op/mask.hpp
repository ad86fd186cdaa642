// Choosing elements by their position: one_hot and trilu.
#pragma once

#include <tensorops/op/arithmetic.hpp>
#include <tensorops/op/compare.hpp>
#include <tensorops/op/convert.hpp>
#include <tensorops/op/gather.hpp>
#include <tensorops/op/squeeze.hpp>
#include <tensorops/op/transpose.hpp>

namespace tensorops {

struct trilu_options {
    /// Whether the part on and above the diagonal is kept, instead of that on and below it.
    bool upper = true;
};

namespace op::inline TENSOROPS_ABI {

/// The inputs are the indices, the depth, and optionally the off and on values. Without those it gives bool.
struct one_hot : detail::along_axis {
    static constexpr auto kind = tensorops::kind::composite;
    static constexpr std::string_view name() { return "one_hot"; }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, *this};
        const int added = check.has(2, 3).axis(axis, in[0].rank() + 1);
        const auto depth = check.require(in[1].size() == 1, "the depth must be one number").contents(1)[0];
        check.require(depth >= 0, "the depth is {}", depth);
        if (in.size() == 3) check.rank(2, 1).require(in[2][0] == 2, "the values must be two: off, then on");
        shape result(in.size() == 3 ? in[2].dtype() : dtype::boolean);
        for (int k = 0; k <= in[0].rank(); ++k)
            result.push_back(k == added ? tensorops::max(depth, 0) : in[0][k < added ? k : k - 1]);
        return check.storable(result);
    }
    template <class Values, class Shape>
    constexpr value compute(const Values& in, const Shape& result) const {
        auto index = tensorops::unsqueeze(tensorops::convert(in[0], dtype::i64), axis);
        if (!is_unsigned(in[0].dtype())) index = tensorops::where(index < 0, index + result[axis], index);
        const auto hot = index == tensorops::iota(tensorops::broadcast(0, result.extents()), axis);
        if (in.size() == 2) return hot;
        return tensorops::where(hot, tensorops::gather(in[2], 1), tensorops::gather(in[2], 0));
    }
};

/// The inputs are the tensor and the diagonal.
struct trilu : trilu_options {
    static constexpr auto kind = tensorops::kind::composite;
    static constexpr std::string_view name() { return "trilu"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.upper, "upper"));
    }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, *this};
        check.has(2).require(in[0].rank() >= 2, "the input must have rank 2 or more, not {}", in[0].rank());
        check.integer(1).require(in[1].rank() <= 1, "k must be one number");
        check.require(in[1].size() == 1, "k must be one number");
        return in[0];
    }
    template <class Values>
    constexpr value compute(const Values& in) const {
        auto k = in[1];
        if (k.rank() == 1) k = tensorops::squeeze(k, 0);
        const auto diagonal = tensorops::iota(in[0], -1) - tensorops::iota(in[0], -2);
        if (upper) return tensorops::where(diagonal >= k, in[0], false);
        return tensorops::where(diagonal <= k, in[0], false);
    }
};

} // namespace op::inline TENSOROPS_ABI

/// As ONNX's OneHot: a new axis of extent `depth` that holds `off_on[1]` at each index, and `off_on[0]` elsewhere.
/// A negative index counts from the end, and one out of range marks nothing.
template <detail::a_value V>
constexpr value one_hot(const value& indices, const value& depth, const V& off_on, std::int64_t axis = -1) {
    return tensorops::apply(op::one_hot{{axis}}, indices, depth, off_on);
}

/// The same with 0 and 1 of type `T`.
template <element T = float>
constexpr value one_hot(const value& indices, const value& depth, std::int64_t axis = -1) {
    return convert<T>(tensorops::apply(detail::deferred<op::one_hot, T>{{axis}}, indices, depth));
}

/// Zeros each matrix on one side of diagonal `k`, which counts upward from the main one and may be any integer value.
template <detail::a_value V, std::convertible_to<value> K>
constexpr value trilu(const V& x, const K& k, trilu_options options = {}) {
    return tensorops::apply(op::trilu{options}, x, k);
}

/// The same at the main diagonal.
template <detail::a_value V>
constexpr value trilu(const V& x, trilu_options options = {}) {
    return trilu(x, 0, options);
}

} // namespace tensorops
