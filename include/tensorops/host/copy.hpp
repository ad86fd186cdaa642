// Copies between strided memory and the dense buffers that sweeps work on.
#pragma once

#include <tensorops/lanes/lanes.hpp>

namespace tensorops::detail {
inline namespace TENSOROPS_ABI {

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

/// Copies a block whose rows are contiguous in `from` to one whose columns are in `to`.
template <class Bits>
TENSOROPS_INLINE void transpose_block(Bits* to, std::int64_t to_stride, const Bits* from, std::int64_t from_stride) {
    simd<Bits> rows[simd_lanes];
#pragma GCC unroll 16
    for (int i = 0; i < simd_lanes; ++i) rows[i] = load(from + i * from_stride);
    transpose_registers(rows);
#pragma GCC unroll 16
    for (int i = 0; i < simd_lanes; ++i) store(to + i * to_stride, rows[i]);
}

template <class Bits>
__attribute__((noinline)) void copy_bits(plane<Bits> to, plane<const Bits> from, std::int64_t rows,
                                         std::int64_t columns) {
    // The caller's elements have another type, which the compiler must not use to reorder their accesses with these.
    asm volatile("" : : : "memory");
    if (to.row_stride == 1 && from.column_stride == 1 && rows > 1) {
        to = {to.data, to.column_stride, 1}, from = {from.data, 1, from.row_stride};
        const std::int64_t former = rows;
        rows = columns, columns = former;
    }
    const bool transposes =
        from.row_stride == 1 && to.column_stride == 1 && rows >= simd_lanes && columns >= simd_lanes;
    // A last block that would be partial overlaps the one before it.
    for (std::int64_t c = 0; transposes && c < columns; c += simd_lanes) {
        const std::int64_t column = c + simd_lanes > columns ? columns - simd_lanes : c;
        for (std::int64_t r = 0; r < rows; r += simd_lanes) {
            const std::int64_t row = r + simd_lanes > rows ? rows - simd_lanes : r;
            transpose_block(to.data + row * to.row_stride + column, to.row_stride,
                            from.data + column * from.column_stride + row, from.column_stride);
        }
    }
    for (std::int64_t r = 0; !transposes && r < rows; ++r) {
        Bits* out = to.data + r * to.row_stride;
        const Bits* in = from.data + r * from.row_stride;
        std::int64_t c = 0;
        if (from.column_stride == 0 && to.column_stride == 1)
            for (const simd<Bits> same = *in; c + simd_lanes <= columns; c += simd_lanes) store(out + c, same);
        for (; c < columns; ++c) {
            out[c * to.column_stride] = in[c * from.column_stride];
            asm volatile(""); // Vectorising this for strides of 1 would only cost compile time.
        }
    }
    asm volatile("" : : : "memory");
}

template <class T>
TENSOROPS_INLINE void copy_plane(plane<T> to, plane<const T> from, std::int64_t rows, std::int64_t columns) {
    copy_bits<bits_of<T>>({reinterpret_cast<bits_of<T>*>(to.data), to.row_stride, to.column_stride},
                          {reinterpret_cast<const bits_of<T>*>(from.data), from.row_stride, from.column_stride}, rows,
                          columns);
}

} // namespace TENSOROPS_ABI
} // namespace tensorops::detail
