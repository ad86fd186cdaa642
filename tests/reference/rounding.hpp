// What each element type does to an exact value, and which type an operation's result has.
#pragma once

#include <reference/array.hpp>

#include <algorithm>

namespace reference {

/// Significand bits, the smallest subnormal, and the largest finite value.
struct float_format {
    int digits;
    double smallest, largest;
};

constexpr float_format format_of(dtype type) {
    if (type == dtype::f16) return {11, 0x1p-24, 65504};
    if (type == dtype::bf16) return {8, 0x1p-133, 0x1.FEp127};
    if (type == dtype::f32) return {24, 0x1p-149, 0x1.FFFFFEp127};
    return {53, 0x1p-1074, 0x1.FFFFFFFFFFFFFp1023};
}

/// The gap between the floats around `x`.
inline double spacing(double x, dtype type) {
    const float_format format = format_of(type);
    return x == 0 ? format.smallest : std::max(std::ldexp(1.0, std::ilogb(x) + 1 - format.digits), format.smallest);
}

/// The values of bool or of an integer type.
struct integer_range {
    whole least, greatest;

    constexpr bool holds(whole n) const { return least <= n && n <= greatest; }
};

constexpr integer_range range_of(dtype type) {
    if (type == dtype::boolean) return {0, 1};
    const whole count = whole{1} << 8 * size_of(type);
    return is_unsigned(type) ? integer_range{0, count - 1} : integer_range{-count / 2, count / 2 - 1};
}

/// `n` as an integer type, which keeps its low bits, or as bool.
inline number wrapped(whole n, dtype type) {
    if (type == dtype::boolean) return number_of(n != 0);
    const auto [least, greatest] = range_of(type);
    const whole low_bits = n & (greatest - least);
    return number_of(low_bits > greatest ? low_bits + 2 * least : low_bits);
}

/// `x` as a result of a floating type, computed to within `ulps`.
inline number result_of(dtype type, number x, double ulps = 0.5) {
    if (!is_known(x)) return unknown;
    if (!std::isfinite(x.value)) return is_exact(x) ? x : unknown;
    const dtype computed = computed_as(type);
    const double reach = std::abs(x.value) + x.error;
    if (reach > format_of(computed).largest / 2) return unknown;
    // A result of few digits is one that no correctly rounded step can have changed.
    const bool fits = is_exact(x) && ulps <= 0.5 && std::fmod(x.value, spacing(x.value, dtype::f32)) == 0;
    return {x.value, fits ? 0 : x.error + (ulps + 1) * spacing(reach, computed)};
}

/// `x`, a value of type `source`, converted to `type`.
inline number converted(number x, dtype source, dtype type) {
    if (!is_known(x)) return unknown;
    if (type == dtype::boolean) return is_exact(x) || std::abs(x.value) > x.error ? number_of(x.value != 0) : unknown;
    if (is_integer(type)) {
        if (!is_floating(source)) return wrapped(whole_of(x), type);
        if (std::isnan(x.value)) return {};
        const auto saturated = [range = range_of(type)](double real) {
            return std::clamp(static_cast<whole>(std::clamp(real, -0x1p65, 0x1p65)), range.least, range.greatest);
        };
        const whole low = saturated(x.value - x.error);
        return low == saturated(x.value + x.error) ? number_of(low) : unknown;
    }
    if (!std::isfinite(x.value) || type == dtype::f64) return {x.value, x.error};
    if (!is_exact(x)) {
        const double reach = std::abs(x.value) + x.error;
        return reach > format_of(type).largest ? unknown : number{x.value, x.error + spacing(reach, type)};
    }
    const double step = spacing(x.value, type);
    const double rounded =
        step * (x.rest == 0 ? std::nearbyint(x.value / step) : static_cast<double>(std::nearbyint(precise(x) / step)));
    return {std::abs(rounded) > format_of(type).largest ? rounded * INFINITY : rounded};
}

/// PyTorch's promotion of two tensor types.
inline dtype common_type(dtype a, dtype b) {
    if (a == b || b == dtype::boolean) return a;
    if (a == dtype::boolean) return b;
    if (is_floating(a) != is_floating(b)) return is_floating(a) ? a : b;
    if (is_floating(a)) return a == dtype::f64 || b == dtype::f64 ? dtype::f64 : dtype::f32;
    for (const dtype type : {dtype::u8, dtype::i8, dtype::u16, dtype::i16, dtype::u32, dtype::i32, dtype::u64})
        if (range_of(type).holds(std::min(range_of(a).least, range_of(b).least)) &&
            range_of(type).holds(std::max(range_of(a).greatest, range_of(b).greatest)))
            return type;
    return dtype::i64;
}

/// PyTorch's promotion: tensors with axes decide, then those without, then numbers, each only for a higher category.
inline dtype promoted(const std::vector<const array*>& all) {
    const auto category = [](dtype type) { return is_floating(type) ? 2 : is_integer(type) ? 1 : 0; };
    dtype result = dtype::boolean;
    bool has_tensor = false;
    for (const int standing : {2, 1, 0}) {
        dtype group = dtype::boolean;
        for (const array* x : all) {
            if ((x->is_number ? 0 : x->rank() == 0 ? 1 : 2) != standing) continue;
            group = common_type(group, x->type);
            has_tensor |= standing != 0;
        }
        if (standing == 0 && has_tensor && is_floating(group)) group = dtype::f32;
        if (standing == 0 && is_integer(group) && group != dtype::u64) group = dtype::i64;
        if (category(group) > category(result)) result = group;
    }
    return result;
}

/// The type that a function of real numbers gives.
inline dtype real_type(dtype type) { return is_floating(type) ? type : dtype::f32; }

} // namespace reference
