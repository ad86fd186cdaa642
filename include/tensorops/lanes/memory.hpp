// Loads and stores of simd values: whole, partial and non-temporal, for every storage type.
#pragma once

#include <tensorops/lanes/narrow.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// The lane type that elements stored as S load as.
template <class S>
using loaded_lane = std::conditional_t<narrow_float<S>, float, canonical_lane<S>>;

/// The 8 or 16 bit integer type that encodes a narrow S.
template <class S>
using encoding_of = std::conditional_t<std::is_signed_v<S>, signed_of_size<sizeof(S)>, unsigned_of_size<sizeof(S)>>;

/// `Bytes` bytes as one value: a vector from 16 on, else an integer.
template <int Bytes>
using memory_chunk = std::conditional_t<(Bytes >= 16), raw_vector<std::uint64_t, (Bytes >= 16 ? Bytes / 8 : 2)>,
                                        unsigned_of_size<Bytes>>;

// Unlike memcpy, these two tell g++ that a store leaves pointers and counts in memory alone. The alignment
// attribute survives only in a typedef that is used directly.
// NOLINTBEGIN(modernize-use-using)
template <class S>
TENSOROPS_INLINE full_register<canonical_lane<S>> read_register(const S* from) {
    typedef S unaligned __attribute__((vector_size(4 * simd_lanes), aligned(4)));
    return (full_register<canonical_lane<S>>)*reinterpret_cast<const unaligned*>(from);
}

template <class S, class R>
TENSOROPS_INLINE void write_register(S* to, R x) {
    typedef S unaligned __attribute__((vector_size(4 * simd_lanes), aligned(4)));
    *reinterpret_cast<unaligned*>(to) = same_bits<full_register<S>>(x);
}
// NOLINTEND(modernize-use-using)

template <int Bytes>
TENSOROPS_INLINE memory_chunk<Bytes> read_chunk(const char* from) {
    memory_chunk<Bytes> result;
    __builtin_memcpy(&result, from, Bytes);
    return result;
}

/// Reads `size` < Bytes bytes, a multiple of Unit, and fills up with zeros.
template <int Bytes, int Unit>
TENSOROPS_INLINE memory_chunk<Bytes> read_chunk_start(const char* from, int size) {
    using chunk = memory_chunk<Bytes>;
    constexpr int middle = Bytes / 2;
    if constexpr (Bytes <= Unit) {
        return chunk{};
#if TENSOROPS_X86 == 512
    } else if constexpr (Bytes >= 16) {
        chunk result;
        const std::uint64_t mask = (std::uint64_t{1} << size) - 1;
        asm volatile("vmovdqu8 {(%1), %0%{%2%}%{z%}|%0%{%2%}%{z%}, [%1]}"
                     : "=v"(result)
                     : "r"(from), "Yk"(mask)
                     : "memory");
        return result;
#elif TENSOROPS_X86 == 256
    } else if constexpr (Bytes == 32) {
        const auto* floats = reinterpret_cast<const full_register<float>*>(from);
        return same_bits<chunk>(__builtin_ia32_maskloadps256(floats, first_lanes(size >> 2).detail.raw));
#endif
    } else {
        const bool past_middle = (size & middle) != 0;
        const auto rest = read_chunk_start<middle, Unit>(from + (size & middle), size & (middle - 1));
        const auto low = past_middle ? read_chunk<middle>(from) : rest;
        const auto high = past_middle ? rest : memory_chunk<middle>{};
        if constexpr (Bytes > 16)
            return join_halves(low, high);
        else if constexpr (Bytes == 16)
            return chunk{low, high};
        else
            return static_cast<chunk>(low | static_cast<chunk>(high) << (8 * middle));
    }
}

/// Writes the first `size` < Bytes bytes, a multiple of Unit. It goes by halves because AVX2's masked
/// stores are microcoded on AMD.
template <int Bytes, int Unit>
TENSOROPS_INLINE void write_chunk_start([[maybe_unused]] char* to, [[maybe_unused]] memory_chunk<Bytes> x,
                                        [[maybe_unused]] int size) {
    constexpr int middle = Bytes / 2;
    if constexpr (TENSOROPS_X86 == 512 && Bytes >= 16) {
#if TENSOROPS_X86 == 512
        const std::uint64_t mask = (std::uint64_t{1} << size) - 1;
        asm volatile("vmovdqu8 {%1, (%0)%{%2%}|[%0]%{%2%}, %1}" : : "r"(to), "v"(x), "Yk"(mask) : "memory");
#endif
    } else if constexpr (Bytes > Unit) {
        memory_chunk<middle> part;
        if constexpr (Bytes > 16)
            part = low_half(x);
        else if constexpr (Bytes == 16)
            part = x[0];
        else
            part = static_cast<memory_chunk<middle>>(x);
        if ((size & middle) != 0) {
            __builtin_memcpy(to, &part, middle);
            to += middle;
            if constexpr (Bytes > 16)
                part = high_half(x);
            else if constexpr (Bytes == 16)
                part = x[1];
            else
                part = static_cast<memory_chunk<middle>>(x >> (8 * middle));
        }
        write_chunk_start<middle, Unit>(to, part, size & (middle - 1));
    }
}

/// How many bytes of elements S one register stands for.
template <class S>
inline constexpr int chunk_bytes = simd_lanes * (sizeof(S) < 4 ? sizeof(S) : 4);

/// One register's worth of stored elements as lanes.
template <class S>
TENSOROPS_INLINE auto decode_chunk(memory_chunk<chunk_bytes<S>> chunk) {
    if constexpr (sizeof(S) >= 4) {
        return same_bits<full_register<loaded_lane<S>>>(chunk);
    } else {
        using packed = packed_register<encoding_of<S>>;
        packed encodings;
        if constexpr (chunk_bytes<S> >= 16)
            encodings = same_bits<packed>(chunk);
        else
            encodings = same_bits<packed>(raw_vector<decltype(chunk), 16 / chunk_bytes<S>>{chunk, 0});
        if constexpr (narrow_float<S>)
            return decode_narrow<S>(encodings).detail.raw;
        else if constexpr (std::is_same_v<S, bool>)
            return unpack_register<encoding_of<S>>(encodings) > 0;
        else
            return unpack_register<encoding_of<S>>(encodings);
    }
}

/// Lanes of any type as stored elements: one chunk, or a pair for 64-bit elements.
template <class S, class T>
TENSOROPS_INLINE auto encode_chunks(simd<T> x) {
    using chunk = memory_chunk<chunk_bytes<S>>;
    if constexpr (sizeof(S) >= 4) {
        return same_bits<std::conditional_t<sizeof(S) == 8, register_pair<chunk>, chunk>>(
            lane_cast<loaded_lane<S>>(x).detail.raw);
    } else {
        packed_register<encoding_of<S>> encodings;
        if constexpr (narrow_float<S>)
            encodings = encode_narrow<S>(to_sticky_floats(x));
        else if constexpr (std::is_same_v<S, bool>)
            encodings = pack_register<encoding_of<S>>(lane_cast<bool>(x).detail.raw & 1);
        else
            encodings = pack_register<encoding_of<S>>(lane_cast<loaded_lane<S>>(x).detail.raw);
        if constexpr (chunk_bytes<S> >= 16)
            return same_bits<chunk>(encodings);
        else
            return chunk{same_bits<raw_vector<chunk, 16 / chunk_bytes<S>>>(encodings)[0]};
    }
}

/// Loads simd_lanes elements, at any alignment. Narrow floats give floats; any non-zero byte is true.
template <class S>
TENSOROPS_INLINE simd<loaded_lane<S>> load(const S* from) {
#if TENSOROPS_X86 == 256
    // One shuffle, where widening and shifting would be two.
    if constexpr (std::is_same_v<S, bfloat16>) {
        const full_register<std::uint32_t> places{0x01008080, 0x03028080, 0x05048080, 0x07068080,
                                                  0x09088080, 0x0b0a8080, 0x0d0c8080, 0x0f0e8080};
        full_register<float> x;
        asm("vbroadcasti128 {%1, %0|%0, %1}" : "=x"(x) : "m"(*reinterpret_cast<const char(*)[16]>(from)));
        asm("vpshufb {%2, %1, %0|%0, %1, %2}" : "=x"(x) : "x"(x), "x"(places));
        return {from_registers_tag{}, x};
    }
#ifndef __clang__
    // On Zen, widening from a register takes twice as long.
    if constexpr (sizeof(S) == 1 && std::is_integral_v<S> && !std::is_same_v<S, bool>) {
        const auto& bytes = *reinterpret_cast<const char(*)[8]>(from);
        full_register<std::int32_t> x;
        if constexpr (std::is_signed_v<S>)
            asm("vpmovsxbd {%1, %0|%0, %q1}" : "=x"(x) : "m"(bytes));
        else
            asm("vpmovzxbd {%1, %0|%0, %q1}" : "=x"(x) : "m"(bytes));
        return {from_registers_tag{}, x};
    }
#endif
#endif
    if constexpr (sizeof(S) == 4)
        return {from_registers_tag{}, read_register(from)};
    else if constexpr (sizeof(S) == 8)
        return {from_registers_tag{}, {read_register(from), read_register(from + simd_lanes / 2)}};
    else
        return {from_registers_tag{}, decode_chunk<S>(read_chunk<chunk_bytes<S>>(reinterpret_cast<const char*>(from)))};
}

/// Loads 0 < count < simd_lanes elements and touches no others. The other lanes are 0.
template <class S>
TENSOROPS_INLINE simd<loaded_lane<S>> load(const S* from, int count) {
    constexpr int bytes = chunk_bytes<S>;
    const auto* start = reinterpret_cast<const char*>(from);
    const int size = count * static_cast<int>(sizeof(S));
    if constexpr (sizeof(S) < 8) {
        return {from_registers_tag{}, decode_chunk<S>(read_chunk_start<bytes, sizeof(S)>(start, size))};
    } else {
        const auto rest =
            decode_chunk<S>(read_chunk_start<bytes, sizeof(S)>(start + (size & bytes), size & (bytes - 1)));
        if (size < bytes) return {from_registers_tag{}, {rest, full_register<loaded_lane<S>>{}}};
        return {from_registers_tag{}, {decode_chunk<S>(read_chunk<bytes>(start)), rest}};
    }
}

/// Stores simd_lanes elements, at any alignment, converted as by lane_cast or round_to.
template <class S, class T>
TENSOROPS_INLINE void store(S* to, simd<T> x) {
    if constexpr (sizeof(S) == 4) {
        write_register(to, lane_cast<loaded_lane<S>>(x).detail.raw);
    } else if constexpr (sizeof(S) == 8) {
        const auto pair = lane_cast<loaded_lane<S>>(x).detail.raw;
        write_register(to, pair.low);
        write_register(to + simd_lanes / 2, pair.high);
    } else {
        const auto chunk = encode_chunks<S>(x);
        __builtin_memcpy(static_cast<void*>(to), &chunk, sizeof(chunk));
    }
}

/// Stores the first 0 < count < simd_lanes lanes and touches no other element.
template <class S, class T>
TENSOROPS_INLINE void store(S* to, simd<T> x, int count) {
    constexpr int bytes = chunk_bytes<S>;
    auto* start = reinterpret_cast<char*>(to);
    const int size = count * static_cast<int>(sizeof(S));
    const auto chunks = encode_chunks<S>(x);
    if constexpr (sizeof(S) < 8) {
        write_chunk_start<bytes, sizeof(S)>(start, chunks, size);
    } else {
        const memory_chunk<bytes> low = chunks.low;
        if (size >= bytes) __builtin_memcpy(start, &low, bytes);
        write_chunk_start<bytes, sizeof(S)>(start + (size & bytes), size >= bytes ? chunks.high : low,
                                            size & (bytes - 1));
    }
}

#if TENSOROPS_X86
template <class S, class Chunk>
TENSOROPS_INLINE void stream_chunk(S* to, Chunk x) {
    // Builtins, because g++ passes the operands of an asm that stands in a branch through the stack.
#ifdef __clang__
    __builtin_nontemporal_store(x, reinterpret_cast<Chunk*>(to));
#else
    [[maybe_unused]] auto* floats = reinterpret_cast<float*>(to);
    if constexpr (sizeof(Chunk) < 16) {
        asm("movnti {%1, %0|%0, %1}" : "=m"(*reinterpret_cast<S(*)[sizeof(Chunk) / sizeof(S)]>(to)) : "r"(x));
#if TENSOROPS_X86 >= 256
    } else if constexpr (sizeof(Chunk) == 32) {
        __builtin_ia32_movntps256(floats, same_bits<raw_vector<float, sizeof(Chunk) / 4>>(x));
#endif
#if TENSOROPS_X86 == 512
    } else if constexpr (sizeof(Chunk) == 64) {
        __builtin_ia32_movntps512(floats, same_bits<raw_vector<float, sizeof(Chunk) / 4>>(x));
#endif
    } else {
        __builtin_ia32_movntps(floats, same_bits<raw_vector<float, sizeof(Chunk) / 4>>(x));
    }
#endif
}
#endif

/// `store` past the caches, to an address aligned to simd_lanes * sizeof(S). Finish with stream_fence.
template <class S, class T>
TENSOROPS_INLINE void stream(S* to, simd<T> x) {
#if TENSOROPS_X86
    const auto chunks = encode_chunks<S>(x);
    if constexpr (sizeof(S) < 8) {
        stream_chunk(to, chunks);
    } else {
        stream_chunk(to, chunks.low);
        stream_chunk(to + simd_lanes / 2, chunks.high);
    }
#else
    store(to, x);
#endif
}

/// Orders this thread's earlier streamed stores before its later stores.
TENSOROPS_INLINE void stream_fence() {
#if TENSOROPS_X86
    asm volatile("sfence" : : : "memory");
#endif
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
