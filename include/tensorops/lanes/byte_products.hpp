// Sums of products of 8-bit integers, several to each 32-bit lane. None of them saturates.
#pragma once

#include <tensorops/lanes/memory.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

#if TENSOROPS_X86 >= 256 &&                                                                                            \
    ((defined(__AVX512VNNI__) && defined(__AVX512VL__)) || (defined(__AVXVNNI__) && TENSOROPS_X86 == 256))
#define TENSOROPS_VNNI 1
#endif

/// A lane holds four bytes where one instruction multiplies those, and otherwise two that are widened to 16 bits.
#if defined(TENSOROPS_VNNI) || (!TENSOROPS_X86 && (defined(__ARM_FEATURE_DOTPROD) || !defined(TENSOROPS_NEON)))
inline constexpr int bytes_per_lane = 4;
#else
inline constexpr int bytes_per_lane = 2;
#endif

/// The type that elements of `B` are multiplied as, by elements of `A`. Arm wants both of one sign, and x86 one of
/// each. Where it is not `B`, they are moved by 128.
template <class A, class B>
using byte_partner = std::conditional_t<bytes_per_lane == 2, B,
#ifdef TENSOROPS_NEON
                                        A>;
#else
                                        std::conditional_t<std::is_signed_v<A>, std::uint8_t, std::int8_t>>;
#endif

/// `bytes_per_lane` neighbours in each lane, as `As`.
template <class As, class S>
TENSOROPS_INLINE simd<std::int32_t> load_byte_lanes(const S* from) {
    constexpr int bytes = bytes_per_lane * simd_lanes * sizeof(S);
    const auto chunk = read_chunk<bytes>(reinterpret_cast<const char*>(from));
    using words = full_register<std::int32_t>;
    if constexpr (bytes_per_lane == 4)
        return {from_registers_tag{},
                same_bits<words>(chunk) ^ (std::is_signed_v<As> == std::is_signed_v<S> ? 0 : ~0x7f7f7f7f)};
    else if constexpr (bytes >= 16)
        return {from_registers_tag{},
                same_bits<words>(double_width<2 * bytes>(same_bits<raw_vector<S, (bytes < 16 ? 16 : bytes)>>(chunk)))};
    else
        return {from_registers_tag{}, same_bits<words>(double_width<16>(same_bits<raw_vector<S, 16>>(
                                          raw_vector<memory_chunk<8 * sizeof(S)>, 2>{chunk, 0})))};
}

/// For lanes of `A`, and of its `byte_partner`.
template <class A>
struct byte_terms {
    static TENSOROPS_INLINE simd<std::int32_t> add(simd<std::int32_t> a, simd<std::int32_t> b, simd<std::int32_t> sum) {
        const auto x = (bytes_per_lane == 4 && std::is_signed_v<A> ? b : a).detail.raw; // the unsigned one
        const auto y = (bytes_per_lane == 4 && std::is_signed_v<A> ? a : b).detail.raw;
        auto result = sum.detail.raw;
#if defined(TENSOROPS_VNNI) && defined(__AVX512VNNI__)
        asm("vpdpbusd {%2, %1, %0|%0, %1, %2}" : "=v"(result) : "v"(x), "v"(y), "0"(result));
#elif defined(TENSOROPS_VNNI)
        asm("%{vex%} vpdpbusd {%2, %1, %0|%0, %1, %2}" : "=x"(result) : "x"(x), "x"(y), "0"(result));
#elif TENSOROPS_X86 && defined(__AVX__)
        // In one piece, since a tile has no register to spare for g++'s copies.
        auto pairs = result;
        asm("vpmaddwd {%3, %2, %1|%1, %2, %3}\n\tvpaddd {%1, %0, %0|%0, %0, %1}"
            : "=v"(result), "=&v"(pairs)
            : "v"(x), "v"(y), "0"(result));
#elif TENSOROPS_X86
        asm("pmaddwd {%2, %0|%0, %2}" : "=x"(result) : "0"(x), "x"(y));
        result = detail::add(sum, {from_registers_tag{}, result}).detail.raw;
#elif defined(TENSOROPS_NEON) && defined(__ARM_FEATURE_DOTPROD)
        if constexpr (std::is_signed_v<A>)
            asm("sdot %0.4s, %1.16b, %2.16b" : "=w"(result) : "w"(x), "w"(y), "0"(result));
        else
            asm("udot %0.4s, %1.16b, %2.16b" : "=w"(result) : "w"(x), "w"(y), "0"(result));
#elif defined(TENSOROPS_NEON)
        auto low = result;
        auto high = result;
        asm("smull %0.4s, %1.4h, %2.4h" : "=w"(low) : "w"(x), "w"(y));
        asm("smull2 %0.4s, %1.8h, %2.8h" : "=w"(high) : "w"(x), "w"(y));
        asm("addp %0.4s, %1.4s, %2.4s" : "=w"(result) : "w"(low), "w"(high));
        result = detail::add(sum, {from_registers_tag{}, result}).detail.raw;
#else
        for (int bit = 0; bit < 32; bit += 8)
            result = detail::add(simd<std::int32_t>(from_registers_tag{}, result),
                                 {from_registers_tag{}, (x >> bit & 255) * (((y >> bit & 255) ^ 128) - 128)})
                         .detail.raw;
#endif
        return {from_registers_tag{}, result};
    }
};

/// Whether one instruction multiplies four pairs of bytes in a lane, if they are too small for it to saturate.
inline constexpr bool has_small_byte_terms = TENSOROPS_X86 >= 256 && bytes_per_lane == 2;

/// For lanes of four u8, and of four i8 from -64 to 64.
struct small_byte_terms {
    template <class V>
    static TENSOROPS_INLINE V add(V a, V b, V sum) {
        static constexpr auto ones = decltype(sum.detail.raw){} + 0x10001;
        auto pairs = sum.detail.raw;
        asm("vpmaddubsw {%3, %2, %1|%1, %2, %3}\n\tvpmaddwd {%4, %1, %1|%1, %1, %4}\n\tvpaddd {%1, %0, %0|%0, %0, %1}"
            : "+v"(sum.detail.raw), "=&v"(pairs)
            : "v"(a.detail.raw), "v"(b.detail.raw), "m"(ones));
        return sum;
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
