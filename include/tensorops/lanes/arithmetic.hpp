// Arithmetic on scalars and simd of one type that is defined for every input and never contracted.
#pragma once

#include <tensorops/lanes/primitives.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// One floating-point operation with its own rounding.
template <lane_operation Operation, class T>
TENSOROPS_HOST_DEVICE TENSOROPS_INLINE constexpr T rounded_alone(T a, T b) {
#ifdef __clang__
#pragma clang fp contract(off)
#endif
#ifdef __CUDA_ARCH__
    if (!__builtin_is_constant_evaluated()) {
        constexpr bool single = std::is_same_v<T, float>;
        if constexpr (Operation == lane_operation::add)
            return single ? __fadd_rn(a, b) : static_cast<T>(__dadd_rn(a, b));
        if constexpr (Operation == lane_operation::subtract)
            return single ? __fsub_rn(a, b) : static_cast<T>(__dsub_rn(a, b));
        if constexpr (Operation == lane_operation::multiply)
            return single ? __fmul_rn(a, b) : static_cast<T>(__dmul_rn(a, b));
    }
#endif
    if constexpr (Operation == lane_operation::add) {
        return a + b;
    } else if constexpr (Operation == lane_operation::subtract) {
        return a - b;
    } else {
        const T result = Operation == lane_operation::multiply ? a * b : a / b;
#ifndef TENSOROPS_DEVICE_PASS
        if (!__builtin_is_constant_evaluated()) return opaque(result);
#endif
        return result;
    }
}

/// add, subtract or multiply. Integers work on unsigned values, where overflow is defined.
template <lane_operation Operation, class V>
TENSOROPS_INLINE constexpr V ring_operation(V a, V b) {
    using word = unsigned_of_size<sizeof(held_lane<lane_type<V>>)>;
    if constexpr (floating_lanes<V> && is_simd<V>) {
        return operate<Operation>(a, b);
    } else if constexpr (floating_lanes<V>) {
        return rounded_alone<Operation>(a, b);
    } else if constexpr (!is_simd<V>) {
        const auto x = static_cast<word>(+a);
        const auto y = static_cast<word>(+b);
        if constexpr (Operation == lane_operation::add)
            return static_cast<V>(x + y);
        else if constexpr (Operation == lane_operation::subtract)
            return static_cast<V>(x - y);
        else
            return static_cast<V>(static_cast<word>(x * y));
    } else if constexpr (!has_bool_lanes<V>) {
        return wrap_into<lane_type<V>>(operate<Operation>(reinterpret_lanes<word>(a), reinterpret_lanes<word>(b)));
    } else if constexpr (Operation == lane_operation::add) {
        return operate<lane_operation::bit_or>(a, b);
    } else if constexpr (Operation == lane_operation::subtract) {
        return operate<lane_operation::bit_xor>(a, b);
    } else {
        return operate<lane_operation::bit_and>(a, b);
    }
}

/// Integers wrap; on bool it is `or`.
template <lanes V>
TENSOROPS_INLINE constexpr V add(V a, V b) {
    return ring_operation<lane_operation::add>(a, b);
}

/// Integers wrap; on bool it is `xor`.
template <lanes V>
TENSOROPS_INLINE constexpr V subtract(V a, V b) {
    return ring_operation<lane_operation::subtract>(a, b);
}

/// Integers wrap; on bool it is `and`.
template <lanes V>
TENSOROPS_INLINE constexpr V multiply(V a, V b) {
    return ring_operation<lane_operation::multiply>(a, b);
}

/// Integers wrap; bool is unchanged.
template <lanes V>
TENSOROPS_INLINE constexpr V negate(V x) {
    if constexpr (!floating_lanes<V>)
        return subtract(V(0), x);
    else if constexpr (!is_simd<V>)
        return -x;
    else if constexpr (has_float_lanes<V>)
        return {from_registers_tag{}, -x.detail.raw};
    else
        return {from_registers_tag{}, {-x.detail.raw.low, -x.detail.raw.high}};
}

/// Whether the compiler can tell that every lane is the same positive number.
template <class Register, int... Lane>
TENSOROPS_INLINE bool is_known_divisor(Register x, std::integer_sequence<int, Lane...> /*lanes*/) {
    const bool is_divisor = ((x[Lane] == x[0]) & ... & (x[0] > 0));
    return __builtin_constant_p(is_divisor) && is_divisor;
}

/// Integers truncate, give 0 for a zero divisor, and wrap for min / -1.
template <lanes V>
TENSOROPS_INLINE constexpr V divide(V a, V b) {
    using lane = lane_type<V>;
    if constexpr (floating_lanes<V> && is_simd<V>) {
        return operate<lane_operation::divide>(a, b);
    } else if constexpr (floating_lanes<V>) {
        return rounded_alone<lane_operation::divide>(a, b);
    } else if constexpr (has_bool_lanes<V>) {
        return multiply(a, b);
    } else if constexpr (!is_simd<V>) {
        if (std::is_signed_v<V> && b == static_cast<V>(-1)) return negate(a);
        return b == 0 ? V{0} : static_cast<V>(a / b);
    } else if constexpr (sizeof(lane) == 8) {
        return lane_by_lane([](lane x, lane y) { return divide(x, y); }, a, b);
    } else {
        // The compiler divides by a constant with a multiplication.
        if (is_known_divisor(b.detail.raw, std::make_integer_sequence<int, simd_lanes>{}))
            return {from_registers_tag{}, a.detail.raw / b.detail.raw[0]};
        // A quotient of these integers is never close enough to a whole number to be rounded up to it.
        using real = std::conditional_t<sizeof(lane) == 4, double, float>;
        const simd<bool> by_zero = compare<lane_operation::equal>(b, V(0));
        const simd<bool> by_minus_one =
            std::is_signed_v<lane> ? compare<lane_operation::equal>(b, V(-1)) : simd<bool>(false);
        const V divisor = choose(add(by_zero, by_minus_one), V(1), b);
        const V quotient = cast_in_range<lane>(divide(cast_in_range<real>(a), cast_in_range<real>(divisor)));
        return choose(by_zero, V(0), choose(by_minus_one, negate(a), quotient));
    }
}

/// The integer remainder, with the sign of a; 0 for a zero divisor.
template <lanes V>
TENSOROPS_INLINE constexpr V integer_remainder(V a, V b) {
    return choose(lane_cast<bool>(b), subtract(a, multiply(divide(a, b), b)), V(0));
}

template <class V>
inline constexpr int lane_bits = has_bool_lanes<V> ? 1 : 8 * sizeof(lane_type<V>);

/// Whether a count is in [0, bits).
template <class V>
TENSOROPS_INLINE constexpr lanes_like<bool, V> is_shift_count(V count) {
    if constexpr (is_simd<V>)
        return compare<lane_operation::equal>(operate<lane_operation::bit_and>(count, V(-lane_bits<V>)), V(0));
    else
        return static_cast<std::uint64_t>(+count) < lane_bits<V>;
}

/// Shifts by a count known to be in range.
template <int Count, class V>
TENSOROPS_INLINE constexpr V shift_left_by(V x) {
    using word = unsigned_of_size<sizeof(lane_type<V>)>;
    if constexpr (is_simd<V>)
        return reinterpret_lanes<lane_type<V>>(
            operate<lane_operation::shift_left>(reinterpret_lanes<word>(x), simd<word>(Count)));
    else
        return static_cast<V>(static_cast<word>(x) << Count);
}

template <int Count, class V>
TENSOROPS_INLINE constexpr V shift_right_by(V x) {
    if constexpr (is_simd<V>)
        return operate<lane_operation::shift_right>(x, V(Count));
    else
        return x >> Count;
}

/// A negative or over-wide count shifts everything out, which leaves 0.
template <lanes V>
TENSOROPS_INLINE constexpr V shift_left(V x, V count) {
    using word = unsigned_of_size<sizeof(held_lane<lane_type<V>>)>;
    if constexpr (has_bool_lanes<V>) {
        return choose(count, V(false), x);
    } else if constexpr (is_simd<V>) {
        const auto safe = reinterpret_lanes<word>(operate<lane_operation::bit_and>(count, V(lane_bits<V> - 1)));
        const V shifted =
            wrap_into<lane_type<V>>(operate<lane_operation::shift_left>(reinterpret_lanes<word>(x), safe));
        return choose(is_shift_count(count), shifted, V(0));
    } else {
        return is_shift_count(count) ? static_cast<V>(static_cast<word>(+x) << count) : V{0};
    }
}

/// Arithmetic on signed lanes. A negative or over-wide count shifts everything out, which leaves 0 or -1.
template <lanes V>
TENSOROPS_INLINE constexpr V shift_right(V x, V count) {
    if constexpr (has_bool_lanes<V>) {
        return choose(count, V(false), x);
    } else {
        const auto in_range = is_shift_count(count);
        const V safe = choose(in_range, count, V(lane_bits<V> - 1));
        if constexpr (is_simd<V>)
            x = operate<lane_operation::shift_right>(x, safe);
        else
            x = static_cast<V>(x >> safe);
        return std::is_signed_v<lane_type<V>> ? x : choose(in_range, x, V(0));
    }
}

/// `fma` for operands that already agree in type.
template <class V>
TENSOROPS_INLINE constexpr V multiply_add(V a, V b, V c) {
    if constexpr (!floating_lanes<V>) {
        return add(multiply(a, b), c);
    } else if constexpr (is_simd<V>) {
        return {from_registers_tag{}, fma_registers(a.detail.raw, b.detail.raw, c.detail.raw)};
    } else {
        if (__builtin_is_constant_evaluated()) return static_cast<V>(static_cast<double>(a) * b + c);
#ifndef TENSOROPS_DEVICE_PASS
        if constexpr (!host_has_fma) return add(multiply(a, b), c);
#endif
        if constexpr (has_float_lanes<V>)
            return __builtin_fmaf(a, b, c);
        else
            return __builtin_fma(a, b, c);
    }
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
