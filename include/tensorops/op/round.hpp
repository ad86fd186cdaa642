// Rounding to whole numbers, and clipping to a range.
#pragma once

#include <tensorops/op/arithmetic.hpp>
#include <tensorops/op/convert.hpp>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {

/// An integer of rank 0 brought into the range of `type`, where it would otherwise wrap on meeting a tensor of that
/// type.
template <a_value V>
constexpr value saturated_to(const V& bound, dtype type) {
    if (!is_integer(type) || !is_integer(bound.dtype()) || bound.dtype() == type || bound.rank() != 0) return bound;
    const interval given = range_of(bound.dtype());
    const interval held = range_of(type);
    V result = bound;
    if (given.low < held.low) result = tensorops::max(result, static_cast<std::int64_t>(held.low));
    if (given.high > held.high) result = tensorops::min(result, static_cast<std::int64_t>(held.high));
    return result;
}

/// Refuses, in `clip`'s own name, the numbers that its `min` and `max` would.
constexpr void check_clip_bounds(const check_shapes& check, shapes in, dtype type) {
    if (in.detail.log == nullptr || !in[2].detail.is_number) return;
    const interval held = range_of(type);
    number_input high(in, 2);
    const extent reaches = high.lies_in({.low = held.low});
    if (high.is_known && !reaches.is(1)) check.require(reaches, number_refusal, high.get());
    if (!in[1].detail.is_number) return;
    number_input low(in, 1);
    extent stays = low.lies_in({.high = held.high});
    if (!stays.is(1)) stays = stays || high.lies_in({.high = held.high});
    if (low.is_known && high.is_known && !stays.is(1)) check.require(stays, number_refusal, low.get());
}

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {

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
        const check_shapes check{in, *this};
        const shape result = check.has(3).broadcast();
        if (check.ok() && is_integer(result.dtype())) detail::check_clip_bounds(check, in, result.dtype());
        return result;
    }
    template <class Values>
    static constexpr value compute(const Values& in, const shape& result) {
        const dtype type = result.dtype();
        auto high = in[2];
        if (!high.shape().detail.is_number) high = detail::saturated_to(high, type);
        // A number above the type's range does no harm where `high` brings it back.
        auto capped = [&](const auto& v) {
            if (is_integer(type) && v.shape().detail.is_number && high.shape().detail.is_number)
                return tensorops::min(v, high);
            if (v.shape().detail.is_number) return detail::saturated_to(v, type);
            // `high` may widen the result, and the other two must meet in that type.
            return detail::promoted_to(detail::saturated_to(v, type), type);
        };
        return tensorops::min(tensorops::max(capped(in[0]), capped(in[1])), high);
    }
};

} // namespace op::inline TENSOROPS_ABI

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

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

constexpr value gradient(const op::round& /*op*/, const auto& /*b*/) { return 0; }
constexpr value gradient(const op::floor& /*op*/, const auto& /*b*/) { return 0; }
constexpr value gradient(const op::ceil& /*op*/, const auto& /*b*/) { return 0; }
constexpr value gradient(const op::trunc& /*op*/, const auto& /*b*/) { return 0; }
/// An element that is on a bound counts as inside.
constexpr value gradient(const op::clip& /*op*/, const auto& b) {
    const auto x = b.inputs[0];
    const auto low = b.inputs[1];
    const auto high = b.inputs[2];
    if (b.index == 0) return where(x >= low && x <= high, b.cotangent, 0);
    return where(b.index == 1 ? x < low && low <= high : x > high || high < low, b.cotangent, 0);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
