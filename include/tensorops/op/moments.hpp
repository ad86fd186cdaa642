// The mean and variance that normalisations share.
#pragma once

#include <tensorops/op/arithmetic.hpp>
#include <tensorops/op/reduce.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// A mean that need not be rounded well, and so costs no division for each row.
template <class Self>
struct quick_mean : summation_op<Self> {
    template <class V>
    static constexpr V finish(V total, std::int64_t count) {
        using lane = lane_type<V>;
        return multiply(total, V(divide(lane{1}, static_cast<lane>(count))));
    }
};

struct rough_mean : quick_mean<rough_mean> {
    static constexpr std::string_view name() { return "rough_mean"; }
};

struct mean_square : quick_mean<mean_square> {
    static constexpr bool fuses_step = true;
    static constexpr std::string_view name() { return "mean_square"; }
    template <class V, class Index>
    static constexpr V lift(V x, Index /*index*/) {
        return multiply(x, x);
    }
    template <class V>
    static constexpr V step(V total, V x) {
        return multiply_add(x, x, total);
    }
};

/// The variance, from the mean of the squares and the mean.
struct centred_square : cheap_op<centred_square, 2> {
    static constexpr std::string_view name() { return "variance"; }
    template <class V>
    static constexpr V compute(V square, V mean) {
        // The cap keeps squares that have overflowed from cancelling to NaN.
        constexpr lane_type<V> cap = std::numeric_limits<lane_type<V>>::max();
        return larger_lanes(V(0), subtract(square, smaller_lanes(V(cap), multiply(mean, mean))));
    }
};

/// A mean that is only summed is a few units in the last place from the elements of a flat row, and dividing by the
/// row's deviation would magnify that to anything up to 1. So the phase that finds the variance corrects it too: the
/// mean is `rough + correction`.
template <a_value V>
struct moments {
    V rough, correction, variance;

    constexpr moments(const V& x, const axis_list& axes) : rough(tensorops::apply(rough_mean{{{{axes}}}}, x)) {
        const V distance = x - rough;
        correction = tensorops::reduce_mean(distance, axes);
        variance = tensorops::apply(centred_square{}, tensorops::apply(mean_square{{{{axes}}}}, distance), correction);
    }

    /// (x - mean) * factor, in two instructions for each element.
    constexpr V scaled_distance(const V& x, const V& factor) const {
        const V mean = rough + correction;
        const V excess = mean - rough - correction; // 0 for a flat row
        return tensorops::fma(x - mean, factor, excess * factor);
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

/// The correction makes up for any change in it.
constexpr value gradient(const rough_mean& /*op*/, const auto& /*b*/) { return 0; }
constexpr value gradient(const mean_square& op, const auto& b) {
    return b.cotangent * 2 / count_along(b.input, op.axes) * b.input;
}
constexpr value gradient(const centred_square& /*op*/, const auto& b) {
    return b.index == 0 ? b.cotangent : b.cotangent * -2 * b.input;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
