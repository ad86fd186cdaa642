// What each element type does to an exact value, and which type an operation's result has.
#pragma once

#include <reference/array.hpp>

#include <algorithm>

namespace reference {

inline bool is_exact(number x) { return x.error == 0; }
inline bool is_known(number x) { return x.error < INFINITY; }

/// Significand bits, the exponent of the smallest subnormal, and the largest finite value.
struct float_format {
    int digits;
    int lowest_exponent;
    double largest;
};

inline float_format format_of(dtype type) {
    if (type == dtype::f16) return {11, -24, 65504};
    if (type == dtype::bf16) return {8, -133, 0x1.FEp127};
    if (type == dtype::f32) return {24, -149, 0x1.FFFFFEp127};
    return {53, -1074, 0x1.FFFFFFFFFFFFFp1023};
}

/// The gap between the floats around `x`.
inline double spacing(double x, dtype type) {
    const float_format format = format_of(type);
    return std::ldexp(1.0, std::max(x == 0 ? -2000 : std::ilogb(x) + 1 - format.digits, format.lowest_exponent));
}

/// The least and the greatest value of an integer type.
inline std::pair<double, double> range_of(dtype type) {
    if (type == dtype::boolean) return {0, 1};
    const double count = std::ldexp(1.0, 8 * size_of(type));
    return is_unsigned(type) ? std::pair{0.0, count - 1} : std::pair{-count / 2, count / 2 - 1};
}

/// `x` as a result of `type`, computed to within `ulps`. Integers wrap, and those that f64 cannot hold are unknown.
inline number result_of(dtype type, number x, double ulps = 0.5) {
    if (!is_known(x)) return unknown;
    if (type == dtype::boolean) return is_exact(x) ? number{x.value != 0 ? 1.0 : 0.0} : unknown;
    if (is_integer(type)) {
        const auto [least, greatest] = range_of(type);
        const double count = greatest - least + 1;
        if (!is_exact(x) || std::abs(x.value) >= 0x1p53) return unknown;
        if (size_of(type) == 8) return x.value < least ? unknown : x;
        return {x.value - count * std::floor((x.value - least) / count)};
    }
    if (!std::isfinite(x.value)) return is_exact(x) ? x : unknown;
    const dtype computed = computed_as(type);
    const double reach = std::abs(x.value) + x.error;
    if (reach > format_of(computed).largest / 2) return unknown;
    // A result of few digits is one that no correctly rounded step can have changed.
    const bool fits = is_exact(x) && ulps <= 0.5 && std::fmod(x.value, spacing(x.value, dtype::f32)) == 0;
    return {x.value, fits && computed == dtype::f32 ? 0 : x.error + (ulps + 1) * spacing(reach, computed)};
}

/// `x`, a value of type `source`, converted to `type`.
inline number converted(number x, dtype source, dtype type) {
    if (!is_known(x)) return unknown;
    if (type == dtype::boolean) return std::abs(x.value) > x.error ? number{1} : result_of(type, x);
    if (is_integer(type)) {
        if (!is_floating(source)) return result_of(type, x);
        if (std::isnan(x.value)) return {};
        const auto [least, greatest] = range_of(type);
        const double low = std::clamp(std::trunc(x.value - x.error), least, greatest);
        return low == std::clamp(std::trunc(x.value + x.error), least, greatest) ? result_of(type, {low}) : unknown;
    }
    if (!std::isfinite(x.value) || type == dtype::f64) return x;
    if (!is_exact(x)) {
        const double reach = std::abs(x.value) + x.error;
        return reach > format_of(type).largest ? unknown : number{x.value, x.error + spacing(reach, type)};
    }
    const double rounded = std::nearbyint(x.value / spacing(x.value, type)) * spacing(x.value, type);
    return {std::abs(rounded) > format_of(type).largest ? rounded * INFINITY : rounded};
}

/// PyTorch's promotion of two tensor types.
inline dtype common_type(dtype a, dtype b) {
    if (a == b || b == dtype::boolean) return a;
    if (a == dtype::boolean) return b;
    if (is_floating(a) != is_floating(b)) return is_floating(a) ? a : b;
    if (is_floating(a)) return a == dtype::f64 || b == dtype::f64 ? dtype::f64 : dtype::f32;
    for (const dtype type : {dtype::u8, dtype::i8, dtype::u16, dtype::i16, dtype::u32, dtype::i32, dtype::u64})
        if (range_of(type).first <= std::min(range_of(a).first, range_of(b).first) &&
            range_of(type).second >= std::max(range_of(a).second, range_of(b).second))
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
        for (const array* x : all)
            if ((x->is_number ? 0 : x->rank() == 0 ? 1 : 2) == standing)
                group = common_type(group, x->type), has_tensor |= standing != 0;
        if (standing == 0 && has_tensor && is_floating(group)) group = dtype::f32;
        if (category(group) > category(result)) result = group;
    }
    return result;
}

} // namespace reference
