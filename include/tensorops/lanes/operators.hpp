// The C++ operators on simd. Either side may be a scalar or a simd of another type.
#pragma once

#include <tensorops/lanes/arithmetic.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class A, class B>
concept simd_operands = (is_simd<A> || is_simd<B>) && lanes<A> && lanes<B>;

template <class A, class B>
concept integer_simd_operands = simd_operands<A, B> && !floating_lanes<A> && !floating_lanes<B>;

/// As in C++, arithmetic on two bools gives an int.
template <class A, class B>
using arithmetic_lanes = std::conditional_t<has_bool_lanes<common_lanes<A, B>>, simd<std::int32_t>, common_lanes<A, B>>;

template <lane_operation Operation, class A, class B>
TENSOROPS_INLINE simd<bool> compare_mixed(A a, B b) {
    return compare<Operation>(as_lanes<exact_lanes<A, B>>(a), as_lanes<exact_lanes<A, B>>(b));
}

/// A count of any integer type as a V, such that one out of range stays out of range.
template <class V, class B>
TENSOROPS_INLINE V as_shift_count(B count) {
    if constexpr (sizeof(lane_type<B>) <= sizeof(lane_type<V>))
        return as_lanes<V>(count);
    else
        return as_lanes<V>(choose(is_shift_count(count), count, B(lane_bits<V>)));
}

/// A shift has the type of its left side, as in C++.
template <class A>
using shifted_lanes = simd<std::conditional_t<has_bool_lanes<A>, std::int32_t, canonical_lane<lane_type<A>>>>;

} // namespace tensorops::detail::inline TENSOROPS_ABI

namespace tensorops {
inline namespace TENSOROPS_ABI {

template <class A, detail::simd_operands<A> B>
TENSOROPS_INLINE detail::arithmetic_lanes<A, B> operator+(A a, B b) {
    using type = detail::arithmetic_lanes<A, B>;
    return detail::ring_operation<detail::lane_operation::add>(detail::as_lanes<type>(a), detail::as_lanes<type>(b));
}

template <class A, detail::simd_operands<A> B>
TENSOROPS_INLINE detail::arithmetic_lanes<A, B> operator-(A a, B b) {
    using type = detail::arithmetic_lanes<A, B>;
    return detail::ring_operation<detail::lane_operation::subtract>(detail::as_lanes<type>(a),
                                                                    detail::as_lanes<type>(b));
}

template <class A, detail::simd_operands<A> B>
TENSOROPS_INLINE detail::arithmetic_lanes<A, B> operator*(A a, B b) {
    using type = detail::arithmetic_lanes<A, B>;
    return detail::ring_operation<detail::lane_operation::multiply>(detail::as_lanes<type>(a),
                                                                    detail::as_lanes<type>(b));
}

template <class A, detail::simd_operands<A> B>
TENSOROPS_INLINE detail::arithmetic_lanes<A, B> operator/(A a, B b) {
    using type = detail::exact_lanes<A, B>;
    return detail::as_lanes<detail::arithmetic_lanes<A, B>>(
        detail::divide(detail::as_lanes<type>(a), detail::as_lanes<type>(b)));
}

template <class A, detail::integer_simd_operands<A> B>
TENSOROPS_INLINE detail::arithmetic_lanes<A, B> operator%(A a, B b) {
    using type = detail::exact_lanes<A, B>;
    return detail::as_lanes<detail::arithmetic_lanes<A, B>>(
        detail::integer_remainder(detail::as_lanes<type>(a), detail::as_lanes<type>(b)));
}

template <class A, detail::integer_simd_operands<A> B>
TENSOROPS_INLINE detail::common_lanes<A, B> operator&(A a, B b) {
    using type = detail::common_lanes<A, B>;
    return detail::operate<detail::lane_operation::bit_and>(detail::as_lanes<type>(a), detail::as_lanes<type>(b));
}

template <class A, detail::integer_simd_operands<A> B>
TENSOROPS_INLINE detail::common_lanes<A, B> operator|(A a, B b) {
    using type = detail::common_lanes<A, B>;
    return detail::operate<detail::lane_operation::bit_or>(detail::as_lanes<type>(a), detail::as_lanes<type>(b));
}

template <class A, detail::integer_simd_operands<A> B>
TENSOROPS_INLINE detail::common_lanes<A, B> operator^(A a, B b) {
    using type = detail::common_lanes<A, B>;
    return detail::operate<detail::lane_operation::bit_xor>(detail::as_lanes<type>(a), detail::as_lanes<type>(b));
}

template <class A, detail::integer_simd_operands<A> B>
TENSOROPS_INLINE detail::shifted_lanes<A> operator<<(A a, B b) {
    using type = detail::shifted_lanes<A>;
    return detail::shift_left(detail::as_lanes<type>(a), detail::as_shift_count<type>(b));
}

template <class A, detail::integer_simd_operands<A> B>
TENSOROPS_INLINE detail::shifted_lanes<A> operator>>(A a, B b) {
    using type = detail::shifted_lanes<A>;
    return detail::shift_right(detail::as_lanes<type>(a), detail::as_shift_count<type>(b));
}

template <class A, detail::simd_operands<A> B>
TENSOROPS_INLINE simd<bool> operator==(A a, B b) {
    return detail::compare_mixed<detail::lane_operation::equal>(a, b);
}

template <class A, detail::simd_operands<A> B>
TENSOROPS_INLINE simd<bool> operator!=(A a, B b) {
    return detail::compare_mixed<detail::lane_operation::not_equal>(a, b);
}

template <class A, detail::simd_operands<A> B>
TENSOROPS_INLINE simd<bool> operator<(A a, B b) {
    return detail::compare_mixed<detail::lane_operation::less>(a, b);
}

template <class A, detail::simd_operands<A> B>
TENSOROPS_INLINE simd<bool> operator<=(A a, B b) {
    return detail::compare_mixed<detail::lane_operation::less_equal>(a, b);
}

template <class A, detail::simd_operands<A> B>
TENSOROPS_INLINE simd<bool> operator>(A a, B b) {
    return detail::compare_mixed<detail::lane_operation::less>(b, a);
}

template <class A, detail::simd_operands<A> B>
TENSOROPS_INLINE simd<bool> operator>=(A a, B b) {
    return detail::compare_mixed<detail::lane_operation::less_equal>(b, a);
}

/// Both sides are always evaluated.
template <class A, detail::simd_operands<A> B>
TENSOROPS_INLINE simd<bool> operator&&(A a, B b) {
    return detail::as_lanes<simd<bool>>(a) & detail::as_lanes<simd<bool>>(b);
}

/// Both sides are always evaluated.
template <class A, detail::simd_operands<A> B>
TENSOROPS_INLINE simd<bool> operator||(A a, B b) {
    return detail::as_lanes<simd<bool>>(a) | detail::as_lanes<simd<bool>>(b);
}

template <class T>
TENSOROPS_INLINE simd<T> operator+(simd<T> x) {
    return x;
}

template <class T>
TENSOROPS_INLINE detail::arithmetic_lanes<simd<T>, simd<T>> operator-(simd<T> x) {
    return detail::negate(detail::as_lanes<detail::arithmetic_lanes<simd<T>, simd<T>>>(x));
}

template <class T>
TENSOROPS_INLINE simd<T> operator~(simd<T> x) {
    return x ^ simd<T>(-1);
}

template <class T>
TENSOROPS_INLINE simd<bool> operator!(simd<T> x) {
    return ~lane_cast<bool>(x);
}

// The compound forms convert the result back to T, as they do on scalars.

template <class T, lanes B>
TENSOROPS_INLINE simd<T>& operator+=(simd<T>& a, B b) {
    return a = lane_cast<T>(a + b);
}

template <class T, lanes B>
TENSOROPS_INLINE simd<T>& operator-=(simd<T>& a, B b) {
    return a = lane_cast<T>(a - b);
}

template <class T, lanes B>
TENSOROPS_INLINE simd<T>& operator*=(simd<T>& a, B b) {
    return a = lane_cast<T>(a * b);
}

template <class T, lanes B>
TENSOROPS_INLINE simd<T>& operator/=(simd<T>& a, B b) {
    return a = lane_cast<T>(a / b);
}

template <class T, lanes B>
TENSOROPS_INLINE simd<T>& operator%=(simd<T>& a, B b) {
    return a = lane_cast<T>(a % b);
}

template <class T, lanes B>
TENSOROPS_INLINE simd<T>& operator&=(simd<T>& a, B b) {
    return a = lane_cast<T>(a & b);
}

template <class T, lanes B>
TENSOROPS_INLINE simd<T>& operator|=(simd<T>& a, B b) {
    return a = lane_cast<T>(a | b);
}

template <class T, lanes B>
TENSOROPS_INLINE simd<T>& operator^=(simd<T>& a, B b) {
    return a = lane_cast<T>(a ^ b);
}

template <class T, lanes B>
TENSOROPS_INLINE simd<T>& operator<<=(simd<T>& a, B b) {
    return a = lane_cast<T>(a << b);
}

template <class T, lanes B>
TENSOROPS_INLINE simd<T>& operator>>=(simd<T>& a, B b) {
    return a = lane_cast<T>(a >> b);
}

} // namespace TENSOROPS_ABI
} // namespace tensorops
