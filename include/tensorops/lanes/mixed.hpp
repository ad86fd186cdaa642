// Operations on two lanes of different types that no one type holds both of: 64-bit integers that differ in sign, or
// such an integer and a double.
#pragma once

#include <tensorops/lanes/basic.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class V>
TENSOROPS_INLINE constexpr lanes_like<bool, V> is_negative([[maybe_unused]] V x) {
    if constexpr (std::is_signed_v<lane_type<V>>)
        return x < V(0);
    else
        return false;
}

template <class V>
TENSOROPS_INLINE constexpr lanes_like<std::uint64_t, V> negated_if(lanes_like<bool, V> condition, V x) {
    const auto bits = lane_cast<std::uint64_t>(x);
    return choose(condition, negate(bits), bits);
}

/// Two lanes of one type that compare as `a` and `b` do.
template <class V>
struct stand_ins {
    V a, b;
};

template <class A, class B>
TENSOROPS_INLINE constexpr auto comparable(A a, B b) {
    if constexpr (floating_lanes<A>) {
        const auto swapped = comparable(b, a);
        return decltype(swapped){swapped.b, swapped.a};
    } else if constexpr (floating_lanes<B>) {
        // Rounding keeps order, so only where `a` rounds to `b` must integers decide. Then `b` is whole, and is either
        // in the range of `a` or just past it.
        constexpr double past = std::is_signed_v<lane_type<A>> ? 0x1p63 : 0x1p64;
        const B rounded = lane_cast<double>(a);
        const A whole = lane_cast<lane_type<A>>(b);
        const B order = choose(a < whole || b == B(past), B(-1), lane_cast<double>(a > whole));
        return stand_ins<B>{choose(rounded == b, order, rounded), choose(rounded == b, B(0), b)};
    } else {
        using bits = lanes_like<std::uint64_t, A>;
        const auto differ = is_negative(a) || is_negative(b);
        return stand_ins<bits>{choose(differ, lane_cast<std::uint64_t>(is_negative(b)), lane_cast<std::uint64_t>(a)),
                               choose(differ, lane_cast<std::uint64_t>(is_negative(a)), lane_cast<std::uint64_t>(b))};
    }
}

/// The low 64 bits of the truncated quotient and of its remainder. A divisor of 0 gives zeros.
template <class V>
struct division {
    V quotient, remainder;
};

template <class A, class B>
TENSOROPS_INLINE constexpr auto divide_mixed(A a, B b) {
    const auto dividend = negated_if(is_negative(a), a);
    const auto divisor = negated_if(is_negative(b), b);
    return division<lanes_like<std::uint64_t, A>>{
        negated_if(is_negative(a) != is_negative(b), divide(dividend, divisor)),
        negated_if(is_negative(a), integer_remainder(dividend, divisor))};
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
