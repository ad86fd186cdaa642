// Rounding to whole numbers, and clipping to a range.
#pragma once

#include <tensorops/op/arithmetic.hpp>

namespace tensorops {

namespace detail {

/// An integer of rank 0 brought into the range of `type`, where it would otherwise wrap on meeting a tensor of that
/// type.
template <a_value V>
constexpr value saturated_to(const V& bound, dtype type) {
    if (!is_integer(type) || !is_integer(bound.dtype()) || bound.dtype() == type || bound.rank() != 0) return bound;
    auto range = [](dtype of) {
        const std::int64_t most = INT64_MAX >> larger(64 - 8 * size_of(of) - (is_unsigned(of) ? 1 : 0), 0);
        return dim{is_unsigned(of) ? 0 : -most - 1, most};
    };
    V result = bound;
    if (range(bound.dtype()).min < range(type).min) result = tensorops::max(result, range(type).min);
    if (range(bound.dtype()).max < range(type).max || size_of(bound.dtype()) < size_of(type)) return result;
    return tensorops::min(result, range(type).max);
}

} // namespace detail

namespace op {

struct round : detail::cheap_op<round, 1> {
    static constexpr std::string_view name() { return "round"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::round(x);
    }
};

struct floor : detail::cheap_op<floor, 1> {
    static constexpr std::string_view name() { return "floor"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::floor(x);
    }
};

struct ceil : detail::cheap_op<ceil, 1> {
    static constexpr std::string_view name() { return "ceil"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::ceil(x);
    }
};

struct trunc : detail::cheap_op<trunc, 1> {
    static constexpr std::string_view name() { return "trunc"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::trunc(x);
    }
};

/// The inputs are the tensor, then its lower and upper bound.
struct clip {
    static constexpr auto kind = tensorops::kind::composite;
    static constexpr std::string_view name() { return "clip"; }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        return check_shapes{in, *this}.has(3).broadcast();
    }
    template <class Values>
    static constexpr value compute(const Values& in, const shape& result) {
        return tensorops::min(tensorops::max(in[0], detail::saturated_to(in[1], result.dtype())),
                              detail::saturated_to(in[2], result.dtype()));
    }
};

} // namespace op

/// To the nearest integer, and halves to the even one.
template <detail::a_value V>
constexpr value round(const V& x) {
    return tensorops::apply(op::round{}, x);
}

/// Rounds down. Integers are unchanged, here and in `ceil`, `trunc` and `round`.
template <detail::a_value V>
constexpr value floor(const V& x) {
    return tensorops::apply(op::floor{}, x);
}

/// Rounds up.
template <detail::a_value V>
constexpr value ceil(const V& x) {
    return tensorops::apply(op::ceil{}, x);
}

/// Rounds toward zero.
template <detail::a_value V>
constexpr value trunc(const V& x) {
    return tensorops::apply(op::trunc{}, x);
}

/// min(max(x, low), high).
template <detail::a_value V>
constexpr value clip(const V& x, const value& low, const value& high) {
    return tensorops::apply(op::clip{}, x, low, high);
}

} // namespace tensorops
