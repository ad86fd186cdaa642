// Neighbouring elements as they lie in memory, moved 16 bytes at a time.
#pragma once

#include <tensorops/execute/stage_access.hpp>
#include <tensorops/gpu/runtime/runtime.hpp>
#include <tensorops/lanes/lanes.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

using half_word __attribute__((may_alias)) = std::uint16_t;
using one_word __attribute__((may_alias)) = std::uint32_t;

/// The alignment that a pack of so many bytes needs.
constexpr int pack_alignment(int bytes) { return smaller(bytes, 16); }

/// `Width` elements, held as whole words. Nothing waits for a load until an element is taken out.
template <class T, int Width>
struct pack {
    static constexpr int bytes = Width * static_cast<int>(sizeof(T));
    static constexpr int alignment = pack_alignment(bytes);
    static constexpr int word_count = divide_up(bytes, 4);

    std::uint32_t words[word_count];

    TENSOROPS_INLINE constexpr T get(int i) const {
        if constexpr (sizeof(T) == 8) {
            return __builtin_bit_cast(T, std::uint64_t{words[2 * i + 1]} << 32 | words[2 * i]);
        } else {
            const auto code = static_cast<encoding>(words[i / per_word] >> (i % per_word * bits));
            if constexpr (std::is_same_v<T, bool>)
                return code != 0;
            else
                return __builtin_bit_cast(T, code);
        }
    }
    /// Elements are set in order.
    TENSOROPS_INLINE constexpr void set(int i, T x) {
        const auto code = __builtin_bit_cast(encoding, x);
        if constexpr (sizeof(T) == 8) {
            words[2 * i] = static_cast<std::uint32_t>(code);
            words[2 * i + 1] = static_cast<std::uint32_t>(code >> 32);
        } else if (i % per_word == 0)
            words[i / per_word] = code;
        else
            words[i / per_word] |= std::uint32_t{code} << (i % per_word * bits);
    }
    /// Sets an element from a value of the type that it is computed in. A float waits in its word for its neighbour,
    /// since one instruction may round both.
    template <class V>
    TENSOROPS_DEVICE void set_from(int i, V x) {
        if constexpr (!narrow_float<T> || sizeof(T) != 2 || Width == 1 || !std::is_same_v<V, float>)
            set(i, stored_as<T>(x));
        else if (i % 2 == 0)
            words[i / 2] = __builtin_bit_cast(std::uint32_t, x);
        else
            words[i / 2] = round_pair<T>(__builtin_bit_cast(float, words[i / 2]), x);
    }
    TENSOROPS_INLINE constexpr void fill(T x) {
        TENSOROPS_UNROLL
        for (int i = 0; i < Width; ++i) set(i, x);
    }

    static TENSOROPS_HOST_DEVICE TENSOROPS_INLINE bool is_aligned(const T* address) {
        return reinterpret_cast<std::uintptr_t>(address) % alignment == 0;
    }

    TENSOROPS_DEVICE void load(const T* from) {
        if constexpr (Width == 1) {
            set(0, read_element(from));
        } else if constexpr (bytes == 2) {
            words[0] = *reinterpret_cast<const half_word*>(from);
        } else if constexpr (bytes == 4) {
            words[0] = *reinterpret_cast<const one_word*>(from);
        } else if constexpr (bytes == 8) {
            unpack(*reinterpret_cast<const two_words*>(from), words);
        } else {
            TENSOROPS_UNROLL
            for (int i = 0; i < word_count; i += 4) unpack(reinterpret_cast<const four_words*>(from)[i / 4], words + i);
        }
    }
    /// `IsGlobal` promises that `to` is not in shared memory.
    template <bool IsGlobal = false>
    TENSOROPS_DEVICE void store(T* to) const {
        if constexpr (Width == 1) {
            *to = get(0);
        } else if constexpr (bytes == 2) {
            *reinterpret_cast<half_word*>(to) = static_cast<std::uint16_t>(words[0]);
        } else if constexpr (bytes == 4) {
            *reinterpret_cast<one_word*>(to) = words[0];
        } else if constexpr (bytes == 8) {
            *reinterpret_cast<two_words*>(to) = two_words{words[0], words[1]};
        } else {
            TENSOROPS_UNROLL
            for (int i = 0; i < word_count; i += 4)
                store_words<IsGlobal>(reinterpret_cast<four_words*>(to) + i / 4, words + i);
        }
    }

private:
    using encoding = unsigned_of_size<sizeof(T)>;
    static constexpr int bits = 8 * sizeof(T);
    static constexpr int per_word = larger(32 / bits, 1);
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
