// Numbers at and past the limits of each element type.
#pragma once

#include <property/dice.hpp>
#include <reference/rounding.hpp>

#include <limits>

namespace property {

using tensorops::dtype;

inline constexpr int type_count = static_cast<int>(dtype::f64) + 1;

constexpr dtype any_type(dice& roll) { return static_cast<dtype>(roll.below(type_count)); }
constexpr dtype any_integer_type(dice& roll) {
    return static_cast<dtype>(roll.between(static_cast<int>(dtype::u8), static_cast<int>(dtype::i64)));
}

/// Calls `f` with a zero of the C++ type that `type` names.
template <class F>
constexpr auto with_type(dtype type, const F& f) {
    switch (type) {
    case dtype::boolean: return f(bool{});
    case dtype::u8: return f(std::uint8_t{});
    case dtype::i8: return f(std::int8_t{});
    case dtype::u16: return f(std::uint16_t{});
    case dtype::i16: return f(std::int16_t{});
    case dtype::u32: return f(std::uint32_t{});
    case dtype::i32: return f(std::int32_t{});
    case dtype::u64: return f(std::uint64_t{});
    case dtype::i64: return f(std::int64_t{});
    case dtype::f16: return f(tensorops::half{});
    case dtype::bf16: return f(tensorops::bfloat16{});
    case dtype::f32: return f(float{});
    default: break;
    }
    return f(double{});
}

/// The `T` that is nearest to `x`, or an infinity.
template <class T>
constexpr T saturated(long double x) {
    constexpr dtype type = tensorops::dtype_of<T>;
    if constexpr (std::is_integral_v<T>) {
        if (x != x) return 0;
        using limits = std::numeric_limits<T>;
        return static_cast<T>(
            std::clamp(x, static_cast<long double>(limits::min()), static_cast<long double>(limits::max())));
    } else {
        if (x == x && x > reference::format_of(type).largest) x = INFINITY;
        if (x == x && x < -reference::format_of(type).largest) x = -INFINITY;
        return static_cast<T>(static_cast<double>(x));
    }
}

/// A number where `type` ends, or wraps, or stops holding every integer.
constexpr long double near_limit(dice& roll, dtype type) {
    const long double sign = roll.one_in(2) ? 1 : -1;
    if (roll.one_in(16)) return roll.among<long double>({NAN, INFINITY, -INFINITY});
    if (is_floating(type)) {
        const reference::float_format format = reference::format_of(type);
        const auto whole_numbers = static_cast<long double>(std::uint64_t{1} << format.digits);
        const long double largest = format.largest;
        return sign * roll.among<long double>({largest, largest, 2 * largest, format.smallest, format.smallest / 4.0L,
                                               whole_numbers, whole_numbers - 1, whole_numbers + 1, 0});
    }
    const auto least = static_cast<long double>(reference::range_of(type).least);
    const auto greatest = static_cast<long double>(reference::range_of(type).greatest);
    const long double limit =
        roll.among<long double>({least, least, greatest, greatest, greatest, sign * (greatest - least + 1), 0});
    return limit + roll.among<long double>({0, 0, 0, sign, sign, sign, 2 * sign, sign / 2});
}

/// Mostly a number that is near a limit of `type`. Otherwise a small one, or one near another type's limit.
constexpr long double hard_number(dice& roll, dtype type) {
    if (roll.one_in(4)) return roll.between(-8, 8) / 2.0L;
    return near_limit(roll, roll.one_in(5) ? any_type(roll) : type);
}

/// The type of a C++ number. The wide ones, which can pass other types' limits, are the most likely.
constexpr dtype any_number_type(dice& roll) {
    return roll.one_in(3) ? any_type(roll) : roll.among({dtype::i32, dtype::i64, dtype::i64, dtype::u64, dtype::f64});
}

} // namespace property
