// The simd type, and the traits that let one function body serve scalars and simd alike.
#pragma once

#include <tensorops/lanes/instructions.hpp>

#include <limits>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// The lane type that stands for an arithmetic type: std::int64_t for long long, double for long double.
template <class T>
using canonical_lane =
    std::conditional_t<std::is_same_v<T, bool> || std::is_same_v<T, float>, T,
                       std::conditional_t<std::is_floating_point_v<T>, double,
                                          std::conditional_t<std::is_signed_v<T>, signed_of_size<sizeof(T)>,
                                                             unsigned_of_size<sizeof(T)>>>>;

/// What a register lane holds. Narrow integers are kept extended, and true is all ones, so that lanes of
/// different types line up without shuffles.
template <class T>
using held_lane = std::conditional_t<(sizeof(T) < 4), std::int32_t, T>;

template <class T>
using registers_for =
    std::conditional_t<sizeof(T) == 8, register_pair<full_register<held_lane<T>>>, full_register<held_lane<T>>>;

#ifdef TENSOROPS_DEVICE_PASS
/// The conversions of both vendors saturate, and take NaN to 0.
template <class U>
TENSOROPS_HOST_DEVICE TENSOROPS_INLINE U truncate_on_device(float x) {
    std::conditional_t<std::is_signed_v<U>, std::int32_t, std::uint32_t> n;
#ifdef __CUDA_ARCH__
    // clang-format off
    if constexpr (std::is_same_v<U, std::int8_t>) asm("cvt.rzi.s8.f32 %0, %1;" : "=r"(n) : "f"(x));
    else if constexpr (std::is_same_v<U, std::uint8_t>) asm("cvt.rzi.u8.f32 %0, %1;" : "=r"(n) : "f"(x));
    else if constexpr (std::is_signed_v<U>) asm("cvt.rzi.s32.f32 %0, %1;" : "=r"(n) : "f"(x));
    else asm("cvt.rzi.u32.f32 %0, %1;" : "=r"(n) : "f"(x));
    // clang-format on
    if constexpr (std::is_same_v<U, std::int8_t> || std::is_same_v<U, std::uint8_t>) return static_cast<U>(n);
#else
    if constexpr (std::is_signed_v<U>)
        asm("v_cvt_i32_f32 %0, %1" : "=v"(n) : "v"(x));
    else
        asm("v_cvt_u32_f32 %0, %1" : "=v"(n) : "v"(x));
#endif
    constexpr decltype(n) lowest = std::numeric_limits<U>::min();
    constexpr decltype(n) highest = std::numeric_limits<U>::max();
    n = n > lowest ? n : lowest;
    return static_cast<U>(n < highest ? n : highest);
}
#endif

/// static_cast, except that floating point to integer saturates and takes NaN to 0.
template <class U, class T>
TENSOROPS_HOST_DEVICE TENSOROPS_INLINE constexpr U cast_scalar(T x) {
    if constexpr (std::is_floating_point_v<T> && std::is_integral_v<U> && !std::is_same_v<U, bool>) {
#ifdef TENSOROPS_DEVICE_PASS
        if constexpr (std::is_same_v<T, float> && sizeof(U) <= 4) {
            if (!__builtin_is_constant_evaluated()) return truncate_on_device<U>(x);
        }
#endif
        constexpr U lowest = std::numeric_limits<U>::min();
        constexpr U highest = std::numeric_limits<U>::max();
        if (x >= static_cast<T>(highest)) return highest;
        if (x > static_cast<T>(lowest)) return static_cast<U>(x);
        return x < 0 ? lowest : U{0};
    } else {
        return static_cast<U>(x);
    }
}

struct from_registers_tag {};

/// Not laid out like an array of T: lanes narrower than 32 bits are widened.
template <class T>
struct simd_state {
    registers_for<T> raw;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI

namespace tensorops {
inline namespace TENSOROPS_ABI {

/// Values of T that the host works on at once. Every T has the same number of lanes; simd<bool> is a mask.
template <class T>
struct simd {
    static_assert(std::is_same_v<T, detail::canonical_lane<T>>,
                  "simd holds bool, std::intN_t, std::uintN_t, float or double");

    using value_type = T;
    static constexpr int size = detail::simd_lanes;

    detail::simd_state<T> detail;

    simd() = default;

    /// Every lane is x, converted as by lane_cast.
    template <class S>
        requires std::is_arithmetic_v<S>
    TENSOROPS_INLINE simd(S x) {
        using held = detail::held_lane<T>;
        const held lane = +detail::cast_scalar<T>(x);
        // Subtracting zero keeps -0.0, which adding it would not.
        const auto all = (std::is_same_v<T, bool> ? -lane : lane) - detail::full_register<held>{};
        if constexpr (sizeof(T) == 8)
            detail.raw = {all, all};
        else
            detail.raw = all;
    }

    TENSOROPS_INLINE simd(detail::from_registers_tag /*tag*/, detail::registers_for<T> registers) : detail{registers} {}

    /// Reads one lane.
    TENSOROPS_INLINE T operator[](int lane) const {
        if constexpr (sizeof(T) == 8)
            return lane < size / 2 ? detail.raw.low[lane] : detail.raw.high[lane - size / 2];
        else
            return static_cast<T>(detail.raw[lane]);
    }
};

} // namespace TENSOROPS_ABI
} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class V>
struct lane_traits {
    static constexpr bool is_simd = false;
    using type = V;
    template <class U>
    using with = U;
};

template <class T>
struct lane_traits<simd<T>> {
    static constexpr bool is_simd = true;
    using type = T;
    template <class U>
    using with = simd<U>;
};

template <class V>
inline constexpr bool is_simd = lane_traits<std::remove_cv_t<V>>::is_simd;

} // namespace tensorops::detail::inline TENSOROPS_ABI

namespace tensorops {
inline namespace TENSOROPS_ABI {

/// T, for both T and simd<T>.
template <class V>
using lane_type = typename detail::lane_traits<std::remove_cvref_t<V>>::type;

/// U if V is a scalar, simd<U> if it is a simd.
template <class U, class V>
using lanes_like = typename detail::lane_traits<std::remove_cvref_t<V>>::template with<U>;

/// What an op computes on: a number or a simd.
template <class V>
concept lanes = std::is_arithmetic_v<V> || detail::is_simd<V>;

/// Lanes of float or double.
template <class V>
concept floating_lanes = std::is_floating_point_v<lane_type<V>>;

} // namespace TENSOROPS_ABI
} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class V>
inline constexpr bool has_bool_lanes = std::is_same_v<lane_type<V>, bool>;

template <class V>
inline constexpr bool has_float_lanes = std::is_same_v<lane_type<V>, float>;

template <class T>
inline constexpr int lane_category = std::is_floating_point_v<T> ? 2 : static_cast<int>(!std::is_same_v<T, bool>);

/// The types of an operation on an A and a B.
template <lanes A, lanes B>
struct mixed_lanes {
    using shape = std::conditional_t<is_simd<A>, A, B>;
    using other = std::conditional_t<is_simd<A>, B, A>;
    using promoted = canonical_lane<std::common_type_t<lane_type<A>, lane_type<B>>>;
    static constexpr bool keeps_type =
        is_simd<A> != is_simd<B> && lane_category<lane_type<other>> <= lane_category<lane_type<shape>>;

    /// As in C++, but a scalar does not widen a simd of its own category.
    using result = std::conditional_t<keeps_type, shape, lanes_like<promoted, shape>>;
    /// For operations that would notice an integer scalar being wrapped into a narrower simd.
    using exact = std::conditional_t<floating_lanes<result>, result, lanes_like<promoted, shape>>;
};

template <lanes A>
struct mixed_lanes<A, A> {
    using result = A;
    using exact = A;
};

template <class A, class B>
using common_lanes = typename mixed_lanes<A, B>::result;

template <class A, class B>
using exact_lanes = typename mixed_lanes<A, B>::exact;

/// The signed integer lanes as wide as V's.
template <class V>
using word_lanes = lanes_like<signed_of_size<sizeof(lane_type<V>)>, V>;

/// The same bits as lanes of U.
template <class U, class V>
TENSOROPS_INLINE constexpr lanes_like<U, V> reinterpret_lanes(V x) {
    if constexpr (is_simd<V>)
        return {from_registers_tag{}, same_bits<registers_for<U>>(x.detail.raw)};
    else
        return __builtin_bit_cast(U, x);
}

template <class V>
TENSOROPS_INLINE constexpr word_lanes<V> to_words(V x) {
    return reinterpret_lanes<lane_type<word_lanes<V>>>(x);
}

/// Whether any lane is true.
template <class M>
    requires has_bool_lanes<M>
TENSOROPS_INLINE constexpr bool any(M mask) {
    if constexpr (is_simd<M>)
        return any_sign_in_register(mask.detail.raw);
    else
        return mask;
}

/// Swaps the odd D-lane blocks of a with the even ones of b: one step of a register transpose.
template <int D, class T>
TENSOROPS_INLINE void exchange(simd<T>& a, simd<T>& b) {
    static_assert(D > 0 && D < simd_lanes && (D & (D - 1)) == 0, "D is a power of two below the lane count");
    exchange_registers<D>(a.detail.raw, b.detail.raw);
}

template <class T, int... I>
TENSOROPS_INLINE simd<T> number_lanes(std::integer_sequence<int, I...> /*lanes*/) {
    using one = full_register<held_lane<T>>;
    if constexpr (sizeof(T) == 8)
        return {from_registers_tag{}, {one{I...}, one{(I + sizeof...(I))...}}};
    else
        return {from_registers_tag{}, one{I...}};
}

/// 0, 1, 2, ...
template <class T>
    requires(!std::is_same_v<T, bool>)
TENSOROPS_INLINE simd<T> lane_index() {
    constexpr int count = raw_count<full_register<held_lane<T>>>;
    return number_lanes<T>(std::make_integer_sequence<int, count>{});
}

/// True in the first `count` lanes.
template <class T = bool>
TENSOROPS_INLINE simd<T> first_lanes(int count) {
    return {from_registers_tag{}, lane_index<held_lane<T>>().detail.raw < count};
}

/// Calls a scalar function on each lane: the last resort.
template <class Function, class T, class... More>
simd<T> lane_by_lane(Function function, simd<T> x, More... more) {
    constexpr int middle = simd_lanes / 2;
    simd<T> result = x;
    for (int i = 0; i < simd_lanes; ++i) {
        const T lane = function(x[i], more[i]...);
        if constexpr (sizeof(T) < 8)
            result.detail.raw[i] = lane;
        else if (i < middle)
            result.detail.raw.low[i] = lane;
        else
            result.detail.raw.high[i - middle] = lane;
    }
    return result;
}

template <class Function, class T, class... More>
    requires std::is_arithmetic_v<T>
TENSOROPS_INLINE constexpr T lane_by_lane(Function function, T x, More... more) {
    return function(x, more...);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
