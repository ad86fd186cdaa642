// The compiler's vector types, and the shuffles and conversions that move lanes between them.
#pragma once

#include <tensorops/core/config.hpp>

#include <cstdint>
#include <type_traits>
#include <utility>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// The lane count of every simd type: as many floats as fill a register.
inline constexpr int simd_lanes = TENSOROPS_LANES;

template <class T, int N>
struct raw_vector_of {
    // NOLINTNEXTLINE(modernize-use-using): g++ drops the attribute from a dependent alias
    typedef T type __attribute__((vector_size(N * sizeof(T))));
};

template <class T, int N>
using raw_vector = typename raw_vector_of<T, N>::type;

template <class T>
using full_register = raw_vector<T, 4 * simd_lanes / sizeof(T)>;

template <class R>
using raw_element = std::remove_cvref_t<decltype(std::declval<R&>()[0])>;

template <class R>
inline constexpr int raw_count = sizeof(R) / sizeof(raw_element<R>);

template <int Bytes>
using signed_of_size = std::conditional_t<
    Bytes == 1, std::int8_t,
    std::conditional_t<Bytes == 2, std::int16_t, std::conditional_t<Bytes == 4, std::int32_t, std::int64_t>>>;

template <int Bytes>
using unsigned_of_size = std::make_unsigned_t<signed_of_size<Bytes>>;

/// 64-bit lanes. One vector of twice the native width would live on the stack under g++.
template <class R>
struct register_pair {
    R low, high;
};

template <class R>
inline constexpr bool is_register_pair = false;
template <class R>
inline constexpr bool is_register_pair<register_pair<R>> = true;

/// The same bits as another type.
template <class To, class From>
TENSOROPS_INLINE To same_bits(From x) {
    if constexpr (is_register_pair<From>) {
        return {__builtin_bit_cast(decltype(To::low), x.low), __builtin_bit_cast(decltype(To::low), x.high)};
    } else {
        return __builtin_bit_cast(To, x);
    }
}

// Spelled out, because nvcc loses a pack expansion among __builtin_shufflevector's arguments.
#define TENSOROPS_SOURCES_2(i) Pattern::source(i), Pattern::source((i) + 1)
#define TENSOROPS_SOURCES_4(i) TENSOROPS_SOURCES_2(i), TENSOROPS_SOURCES_2((i) + 2)
#define TENSOROPS_SOURCES_8(i) TENSOROPS_SOURCES_4(i), TENSOROPS_SOURCES_4((i) + 4)
#define TENSOROPS_SOURCES_16(i) TENSOROPS_SOURCES_8(i), TENSOROPS_SOURCES_8((i) + 8)

/// Lane i of the N in the result is lane Pattern::source(i) of a followed by b.
template <class Pattern, int N, class R>
TENSOROPS_INLINE raw_vector<raw_element<R>, N> shuffle(R a, R b) {
    if constexpr (N == 2)
        return __builtin_shufflevector(a, b, TENSOROPS_SOURCES_2(0));
    else if constexpr (N == 4)
        return __builtin_shufflevector(a, b, TENSOROPS_SOURCES_4(0));
    else if constexpr (N == 8)
        return __builtin_shufflevector(a, b, TENSOROPS_SOURCES_8(0));
    else if constexpr (N == 16)
        return __builtin_shufflevector(a, b, TENSOROPS_SOURCES_16(0));
    else
        return __builtin_shufflevector(a, b, TENSOROPS_SOURCES_16(0), TENSOROPS_SOURCES_16(16));
}

#undef TENSOROPS_SOURCES_2
#undef TENSOROPS_SOURCES_4
#undef TENSOROPS_SOURCES_8
#undef TENSOROPS_SOURCES_16

template <class Pattern, class R>
TENSOROPS_INLINE R shuffle(R a, R b) {
    return shuffle<Pattern, raw_count<R>>(a, b);
}

template <int First, int Step>
struct stepping_pattern {
    static constexpr int source(int i) { return First + i * Step; }
};

template <class R>
TENSOROPS_INLINE auto low_half(R x) {
    return shuffle<stepping_pattern<0, 1>, raw_count<R> / 2>(x, x);
}

template <class R>
TENSOROPS_INLINE auto high_half(R x) {
    return shuffle<stepping_pattern<raw_count<R> / 2, 1>, raw_count<R> / 2>(x, x);
}

template <class R>
TENSOROPS_INLINE auto join_halves(R low, R high) {
    return shuffle<stepping_pattern<0, 1>, 2 * raw_count<R>>(low, high);
}

/// static_cast on each lane.
template <class To, class R>
TENSOROPS_INLINE raw_vector<To, raw_count<R>> convert_register(R x) {
    using result_type = raw_vector<To, raw_count<R>>;
#if TENSOROPS_X86 >= 256 && !defined(__clang__)
    // g++ 12 splits each of these in two, or goes lane by lane.
    using from = raw_element<R>;
    result_type result;
    if constexpr (std::is_same_v<from, float> && std::is_same_v<To, double>) {
        asm("vcvtps2pd {%1, %0|%0, %1}" : "=v"(result) : "v"(x));
    } else if constexpr (std::is_same_v<from, std::int32_t> && std::is_same_v<To, double>) {
        asm("vcvtdq2pd {%1, %0|%0, %1}" : "=v"(result) : "v"(x));
    } else if constexpr (std::is_same_v<from, std::int32_t> && std::is_integral_v<To> && sizeof(To) == 8) {
        asm("vpmovsxdq {%1, %0|%0, %1}" : "=v"(result) : "v"(x));
    } else if constexpr (std::is_same_v<from, std::uint32_t> && std::is_integral_v<To> && sizeof(To) == 8) {
        asm("vpmovzxdq {%1, %0|%0, %1}" : "=v"(result) : "v"(x));
    } else {
        result = __builtin_convertvector(x, result_type);
    }
    return result;
#else
    return __builtin_convertvector(x, result_type);
#endif
}

/// static_cast on each lane of a register or a pair, to a type of 32 or 64 bits.
template <class To, class R>
TENSOROPS_INLINE auto convert_registers(R x) {
    using pair = register_pair<full_register<To>>;
    if constexpr (!is_register_pair<R> && sizeof(To) == 4) {
        return convert_register<To>(x);
    } else if constexpr (!is_register_pair<R>) {
        return pair{convert_register<To>(low_half(x)), convert_register<To>(high_half(x))};
    } else if constexpr (sizeof(To) == 8) {
        return pair{convert_register<To>(x.low), convert_register<To>(x.high)};
    } else if constexpr (std::is_integral_v<To> && std::is_integral_v<raw_element<decltype(x.low)>>) {
        using floats = full_register<float>;
        const auto low = same_bits<floats>(x.low);
        const auto high = same_bits<floats>(x.high);
        if constexpr (simd_lanes == 8) {
            // In one step, g++ would permute across the 16-byte blocks twice.
            const auto blocks =
                same_bits<full_register<double>>(__builtin_shufflevector(low, high, 0, 2, 8, 10, 4, 6, 12, 14));
            return same_bits<full_register<To>>(__builtin_shufflevector(blocks, blocks, 0, 2, 1, 3));
        } else {
            return same_bits<full_register<To>>(shuffle<stepping_pattern<0, 2>>(low, high));
        }
    } else {
        return join_halves(convert_register<To>(x.low), convert_register<To>(x.high));
    }
}

/// simd_lanes values of 8 or 16 bits as they lie in memory, at the start of a vector of at least 16 bytes.
template <class T>
using packed_register = raw_vector<T, (simd_lanes * sizeof(T) < 16 ? 16 / sizeof(T) : simd_lanes)>;

struct doubling_pattern {
    static constexpr int source(int i) { return i / 2; }
};

/// Extends packed values to 32 bits.
template <class T>
TENSOROPS_INLINE full_register<std::int32_t> unpack_register(packed_register<T> x) {
    using result_type = full_register<std::int32_t>;
#if TENSOROPS_X86 >= 256 && !defined(__clang__)
    result_type result;
    if constexpr (std::is_same_v<T, std::int8_t>) asm("vpmovsxbd {%1, %0|%0, %1}" : "=v"(result) : "v"(x));
    if constexpr (std::is_same_v<T, std::uint8_t>) asm("vpmovzxbd {%1, %0|%0, %1}" : "=v"(result) : "v"(x));
    if constexpr (std::is_same_v<T, std::int16_t>) asm("vpmovsxwd {%1, %0|%0, %1}" : "=v"(result) : "vm"(x));
    if constexpr (std::is_same_v<T, std::uint16_t>) asm("vpmovzxwd {%1, %0|%0, %1}" : "=v"(result) : "vm"(x));
    return result;
#elif TENSOROPS_LANES == 4
    using words = full_register<std::conditional_t<std::is_signed_v<T>, std::int32_t, std::uint32_t>>;
    if constexpr (sizeof(T) == 1) x = shuffle<doubling_pattern>(x, x);
    const auto halves = same_bits<full_register<std::uint16_t>>(x);
    return same_bits<result_type>(same_bits<words>(shuffle<doubling_pattern>(halves, halves)) >> (32 - 8 * sizeof(T)));
#else
    return __builtin_convertvector(shuffle<stepping_pattern<0, 1>, simd_lanes>(x, x), result_type);
#endif
}

/// Extends the first of some bytes to 16 bits each, as many as fill `Bytes`.
template <int Bytes, class R>
TENSOROPS_INLINE raw_vector<std::int16_t, Bytes / 2> double_width(R x) {
    using result_type = raw_vector<std::int16_t, Bytes / 2>;
#if TENSOROPS_X86 >= 256 && !defined(__clang__)
    result_type result;
    if constexpr (Bytes == 16 && std::is_signed_v<raw_element<R>>)
        asm("vpmovsxbw {%1, %0|%0, %1}" : "=v"(result) : "v"(x));
    else if constexpr (std::is_signed_v<raw_element<R>>)
        asm("vpmovsxbw {%1, %0|%0, %1}" : "=v"(result) : "vm"(x));
    else
        asm("vpmovzxbw {%1, %0|%0, %1}" : "=v"(result) : "vm"(x));
    return result;
#else
    return __builtin_convertvector(shuffle<stepping_pattern<0, 1>, Bytes / 2>(x, x), result_type);
#endif
}

/// Gathers `Size` bytes of each 32-bit lane at the start of its own 16-byte block.
template <int Size, int Skip>
struct block_packing_pattern {
    static constexpr int source(int i) { return i / 16 * 16 + i / Size % 4 * 4 + Skip + i % Size; }
};

/// Keeps 8 or 16 bits of each lane, after its lowest `Skip` bytes.
template <class T, int Skip = 0>
TENSOROPS_INLINE packed_register<T> pack_register(full_register<std::int32_t> x) {
    if constexpr (simd_lanes == 16) {
        x >>= 8 * Skip;
        packed_register<T> result;
#if TENSOROPS_X86 == 512
        if constexpr (sizeof(T) == 1) asm("vpmovdb {%1, %0|%0, %1}" : "=v"(result) : "v"(x));
        if constexpr (sizeof(T) == 2) asm("vpmovdw {%1, %0|%0, %1}" : "=v"(result) : "v"(x));
#else
        result = convert_register<T>(x);
#endif
        return result;
    } else if constexpr (simd_lanes == 8) {
        const auto bytes = same_bits<full_register<std::uint8_t>>(x);
        auto blocks = same_bits<full_register<unsigned_of_size<4 * sizeof(T)>>>(
            shuffle<block_packing_pattern<sizeof(T), Skip>>(bytes, bytes));
#if defined(__clang__) && __clang_major__ >= 16 && TENSOROPS_X86
        // clang 19 crashes when it merges this shuffle with those of a load just before it.
        if constexpr (sizeof(T) == 1) asm("" : "+x"(blocks));
#endif
        if constexpr (sizeof(T) == 1) {
            return same_bits<packed_register<T>>(
                __builtin_shufflevector(low_half(blocks), high_half(blocks), 0, 4, 1, 5));
        } else {
            return same_bits<packed_register<T>>(low_half(__builtin_shufflevector(blocks, blocks, 0, 2, 1, 3)));
        }
    } else {
        const auto halves = same_bits<full_register<std::uint16_t>>(x);
        const auto result = same_bits<packed_register<T>>(shuffle<stepping_pattern<Skip / 2, 2>>(halves, halves));
        if constexpr (sizeof(T) == 1) return shuffle<stepping_pattern<0, 2>>(result, result);
        return result;
    }
}

/// The first (Side 0) or second (Side 1) result of `exchange` on vectors of N lanes.
template <int D, int N, int Side>
struct exchange_pattern {
    static constexpr int source(int i) { return (i & D) != 0 ? N + i - D + Side * D : i + Side * D; }
};

template <int Side>
struct neighbour_pattern {
    static constexpr int source(int i) { return i / 2 * 2 + Side; }
};

template <int N>
struct alternating_pattern {
    static constexpr int source(int i) { return i + i % 2 * N; }
};

template <int D, class R>
TENSOROPS_INLINE void exchange_registers(R& a, R& b) {
    if constexpr (!is_register_pair<R>) {
        // x86 has its two-source shuffles on floating-point registers only.
        using floats = full_register<std::conditional_t<sizeof(raw_element<R>) == 4, float, double>>;
        constexpr int count = raw_count<R>;
        const auto x = same_bits<floats>(a);
        const auto y = same_bits<floats>(b);
        if constexpr (TENSOROPS_X86 == 256 && D == 1 && count == 8) {
            a = same_bits<R>(shuffle<alternating_pattern<count>>(x, shuffle<neighbour_pattern<0>>(y, y)));
            b = same_bits<R>(shuffle<alternating_pattern<count>>(shuffle<neighbour_pattern<1>>(x, x), y));
        } else {
            a = same_bits<R>(shuffle<exchange_pattern<D, count, 0>>(x, y));
            b = same_bits<R>(shuffle<exchange_pattern<D, count, 1>>(x, y));
        }
    } else if constexpr (2 * D == simd_lanes) {
        const auto moved = a.high;
        a.high = b.low;
        b.low = moved;
    } else {
        exchange_registers<D>(a.low, b.low);
        exchange_registers<D>(a.high, b.high);
    }
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
