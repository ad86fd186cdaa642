// Copies between strided memory and the dense buffers that sweeps work on.
#pragma once

#include <tensorops/core/list.hpp>
#include <tensorops/lanes/lanes.hpp>

#include <utility>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Elements at two strides, counted in elements.
template <class T>
struct plane {
    T* data;
    std::int64_t row_stride;
    std::int64_t column_stride;
};

/// Only an element's size matters to a copy, so there is one for each size.
template <class T>
using bits_of = unsigned_of_size<sizeof(T)>;

template <int D = 1, class V>
TENSOROPS_INLINE void transpose_registers(V (&rows)[simd_lanes]) {
    if constexpr (D < simd_lanes) {
#pragma GCC unroll 16
        for (int i = 0; i < simd_lanes; ++i)
            if ((i & D) == 0) exchange<D>(rows[i], rows[i + D]);
        transpose_registers<2 * D>(rows);
    }
}

/// Any address may be prefetched, so it is an integer: pointers must stay within their arrays. A locality of
/// 2 asks for L2 instead of L1.
template <int Locality = 3>
TENSOROPS_INLINE void prefetch_line(std::uintptr_t address) {
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, Locality); // NOLINT(performance-no-int-to-ptr)
}

/// A vector of words at any address, over elements of any type. g++ would split a memcpy into halves, which stalls the
/// load that follows. It ignores `may_alias` on a type that is declared inside a template.
using any_words __attribute__((vector_size(4 * simd_lanes), aligned(1), may_alias)) = std::uint32_t;

template <class Word>
TENSOROPS_INLINE simd<Word> load_bytes(const void* from) {
    const any_words* words = static_cast<const any_words*>(from); // NOLINT(modernize-use-auto): it drops attributes
    if constexpr (sizeof(Word) == 4)
        return {from_registers_tag{}, (full_register<Word>)words[0]};
    else
        return {from_registers_tag{}, {(full_register<Word>)words[0], (full_register<Word>)words[1]}};
}
template <class Word>
TENSOROPS_INLINE void store_bytes(void* to, simd<Word> x) {
    any_words* words = static_cast<any_words*>(to); // NOLINT(modernize-use-auto)
    if constexpr (sizeof(Word) == 4) {
        words[0] = same_bits<full_register<std::uint32_t>>(x.detail.raw);
    } else {
        words[0] = same_bits<full_register<std::uint32_t>>(x.detail.raw.low);
        words[1] = same_bits<full_register<std::uint32_t>>(x.detail.raw.high);
    }
}

/// Transposes square blocks of whole registers. Narrow elements travel packed in 32-bit lanes.
template <class Bits>
struct block_transpose {
    using word = std::conditional_t<sizeof(Bits) == 8, std::uint64_t, std::uint32_t>;
    static constexpr int packed = sizeof(Bits) >= 4 ? 1 : 4 / sizeof(Bits);
    static constexpr int side = simd_lanes * packed;

    /// Line k of `to` gets element k of each line of `from`.
    static TENSOROPS_INLINE void run(Bits* to, std::int64_t to_stride, const Bits* from, std::int64_t from_stride) {
        constexpr int bits = 8 * sizeof(Bits);
#pragma GCC unroll 4
        for (int phase = 0; phase < packed; ++phase) {
            simd<word> lines[simd_lanes];
#pragma GCC unroll 16
            for (int i = 0; i < simd_lanes; ++i) {
                lines[i] = 0;
#pragma GCC unroll 4
                for (int k = 0; k < packed; ++k) {
                    simd<word> x = load_bytes<word>(from + (i * packed + k) * from_stride);
                    if constexpr (packed > 1) x.detail.raw = (x.detail.raw >> (phase * bits) & Bits(-1)) << (k * bits);
                    lines[i] = packed == 1 ? x : lines[i] | x;
                }
            }
            transpose_registers(lines);
#pragma GCC unroll 16
            for (int i = 0; i < simd_lanes; ++i) store_bytes(to + (i * packed + phase) * to_stride, lines[i]);
        }
    }
};

/// Adds plane `Next` to vector `J` of the rows that `Planes` planes interleave to. Before plane 1, that vector is plane
/// 0.
template <int Planes, int J, int Next>
struct weave_pattern {
    static constexpr int source(int lane) {
        const int at = J * simd_lanes + lane;
        return at % Planes == Next ? simd_lanes + at / Planes : Next == 1 ? at / Planes : lane;
    }
};

template <int Planes, int J, int Next, class Register>
TENSOROPS_INLINE Register weave(Register partial, const Register* planes) {
    if constexpr (Next == Planes)
        return partial;
    else
        return weave<Planes, J, Next + 1>(shuffle<weave_pattern<Planes, J, Next>, simd_lanes>(partial, planes[Next]),
                                          planes);
}

/// A few planes, such as the channels of an image, become short rows. Returns how many rows were done.
template <int Planes, class Bits, int... J>
TENSOROPS_INLINE std::int64_t interleave(Bits* to, plane<const Bits> from, std::int64_t rows,
                                         std::integer_sequence<int, J...> /*planes*/) {
    std::int64_t r = 0;
    for (; r + simd_lanes <= rows; r += simd_lanes) {
        const registers_for<Bits> planes[] = {load(from.data + J * from.column_stride + r).detail.raw...};

        (store(to + r * Planes + J * simd_lanes,
               simd<Bits>(from_registers_tag{}, weave<Planes, J, 1>(planes[0], planes))),
         ...);
    }
    return r;
}

template <int Planes = 2, class Bits>
TENSOROPS_INLINE std::int64_t interleave(Bits* to, plane<const Bits> from, std::int64_t rows, std::int64_t columns) {
    if constexpr (Planes > 4 || sizeof(Bits) == 8)
        return 0;
    else
        return columns == Planes ? interleave<Planes>(to, from, rows, std::make_integer_sequence<int, Planes>{})
                                 : interleave<Planes + 1>(to, from, rows, columns);
}

template <class Bits>
TENSOROPS_INLINE void flip(plane<Bits>& to, plane<const Bits>& from, std::int64_t& rows, std::int64_t& columns) {
    to = {to.data, to.column_stride, to.row_stride};
    from = {from.data, from.column_stride, from.row_stride};
    std::swap(rows, columns);
}

template <class Bits>
__attribute__((noinline)) void copy_lines(plane<Bits> to, plane<const Bits> from, std::int64_t rows,
                                          std::int64_t columns) {
    // The caller's elements have another type, which the compiler must not use to reorder their accesses with these.
    asm volatile("" : : : "memory");
    if (columns < 16 && rows > columns) flip(to, from, rows, columns);
    for (std::int64_t r = 0; r < rows; ++r) {
        Bits* out = to.data + r * to.row_stride;
        const Bits* in = from.data + r * from.row_stride;
        std::int64_t c = 0;
        if (from.column_stride == 0 && to.column_stride == 1)
            for (const simd<Bits> same = *in; c + simd_lanes <= columns; c += simd_lanes) store(out + c, same);
#pragma GCC unroll 4
        for (; c < columns; ++c) {
            Bits x = in[c * from.column_stride];
            asm("" : "=r"(x) : "0"(x)); // Vectorising this for strides of 1 would only cost compile time.
            out[c * to.column_stride] = x;
        }
    }
    asm volatile("" : : : "memory");
}

/// With `prefetches`, a transposing copy also fetches the tile below its source.
template <class Bits>
__attribute__((noinline)) void copy_bits(plane<Bits> to, plane<const Bits> from, std::int64_t rows,
                                         std::int64_t columns, bool prefetches) {
    asm volatile("" : : : "memory");
    if (to.row_stride == 1 && from.column_stride == 1 && rows > 1) flip(to, from, rows, columns);
    constexpr std::int64_t side = block_transpose<Bits>::side;
    if (from.row_stride == 1 && to.column_stride == 1 && rows >= side && columns >= side) {
        // A last block that would be partial overlaps the one before it.
        for (std::int64_t c = 0; c < columns; c += side) {
            const std::int64_t column = smaller(c, columns - side);
            const Bits* in = from.data + column * from.column_stride;
            for (std::int64_t r = 0; r < rows; r += side) {
                const std::int64_t row = smaller(r, rows - side);
                if (prefetches && r * sizeof(Bits) % 64 == 0)
                    for (int i = 0; i < side; ++i)
                        prefetch_line(reinterpret_cast<std::uintptr_t>(in + i * from.column_stride) +
                                      (rows + r) * sizeof(Bits));
                block_transpose<Bits>::run(to.data + row * to.row_stride + column, to.row_stride, in + row,
                                           from.column_stride);
            }
        }
        rows = 0;
    } else if (from.row_stride == 1 && to.column_stride == 1 && to.row_stride == columns) {
        const std::int64_t done = interleave(to.data, from, rows, columns);
        to.data += done * columns;
        from.data += done;
        rows -= done;
    }
    copy_lines(to, from, rows, columns);
}

/// Without `MayTranspose`, the code for that is not compiled.
template <class T, bool MayTranspose = true>
TENSOROPS_INLINE void copy_plane(plane<T> to, plane<const T> from, std::int64_t rows, std::int64_t columns,
                                 [[maybe_unused]] bool prefetches = false) {
    using bits = bits_of<T>;
    const plane<bits> out{reinterpret_cast<bits*>(to.data), to.row_stride, to.column_stride};
    const plane<const bits> in{reinterpret_cast<const bits*>(from.data), from.row_stride, from.column_stride};
    if constexpr (MayTranspose)
        copy_bits(out, in, rows, columns, prefetches);
    else
        copy_lines(out, in, rows, columns);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
