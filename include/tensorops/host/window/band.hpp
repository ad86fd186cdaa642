// A block of a convolution's or a pool's input, padded and sorted by stride, so that each tap of neighbouring windows
// is one run of memory. No element is copied once for each window.
#pragma once

#include <tensorops/host/matmul/pack.hpp>
#include <tensorops/op/window.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// How many taps apart two lie whose distance is a multiple of the stride.
constexpr std::int64_t tap_period(std::int64_t stride, std::int64_t dilation) {
    std::int64_t divisor = stride;
    for (std::int64_t rest = dilation; rest != 0;) rest = std::exchange(divisor, rest) % rest;
    return stride / divisor;
}

/// `count` windows along an axis of a band. Tap `t` of them all is a run in plane `t % planes`.
struct band_axis : window_axis {
    std::int64_t count = 1;
    std::int64_t step = 0; // between the input's elements
    std::int64_t first_weight = 0, weight_step = 0;
    std::int64_t planes = 1, shift = 0, length = 1; // of each plane

    /// If it `expands`, each tap has a plane to itself.
    void lay_out(bool expands) {
        planes = larger<std::int64_t>(expands ? taps : smaller(tap_period(stride, dilation), taps), 1);
        shift = planes * dilation / stride;
        length = count + start_of(larger<std::int64_t>(taps - 1, 0));
    }
    std::int64_t start_of(std::int64_t tap) const { return tap / planes * shift; }
    /// How many elements of a plane lie before `end` of the input.
    std::int64_t before_end(std::int64_t plane, std::int64_t end) const {
        return smaller(divide_up(larger<std::int64_t>(end - place(0, plane), 0), stride), length);
    }
};

/// The first axis always expands, and has one window. The results lie as the first tap's elements do, `pitch` apart,
/// so a vector may run on from one row into the next.
struct band_layout {
    band_axis axes[spatial_axes];
    std::int64_t pitch = 0, plane_size = 0, channel_size = 0;
    bool is_padded = false;

    void finish(std::int64_t line) {
        const band_axis& x = axes[2];
        // The pads after one row serve before the next.
        std::int64_t shared = x.length - x.count;
        for (std::int64_t p = 0; p < x.planes; ++p)
            shared = smaller(shared, smaller(x.before_end(p, 0), x.length - x.before_end(p, x.extent)));
        pitch = x.length - shared;
        plane_size = axes[1].length * pitch + shared;
        channel_size =
            (divide_up(saturating_multiply(axes[0].planes * axes[1].planes, x.planes * plane_size), line) | 1) * line;
        for (const band_axis& a : axes)
            is_padded = is_padded || a.before > 0 || a.place(a.length - 1, a.planes - 1) >= a.extent;
    }
    std::int64_t taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }
    std::int64_t positions() const { return (axes[1].count - 1) * pitch + axes[2].count; }

    /// Lists where each tap of so many channels starts in the band, and where its weight lies.
    void list_taps(std::int64_t channels, std::int64_t channel_step, std::int64_t* starts,
                   std::int64_t* weights) const {
        const auto& [z, y, x] = axes;
        std::int64_t n = 0;
        for (std::int64_t i = 0; i < z.taps; ++i) {
            for (std::int64_t j = 0; j < y.taps; ++j) {
                for (std::int64_t k = 0; k < x.taps; ++k, ++n) {
                    starts[n] = ((i * y.planes + j % y.planes) * x.planes + k % x.planes) * plane_size +
                                y.start_of(j) * pitch + x.start_of(k);
                    weights[n] = z.first_weight + i * z.weight_step + y.first_weight + j * y.weight_step +
                                 x.first_weight + k * x.weight_step;
                }
            }
        }
        for (std::int64_t i = n; i < channels * n; ++i) {
            starts[i] = starts[i - n] + channel_size;
            weights[i] = weights[i - n] + channel_step;
        }
    }
};

/// With AVX2 it stays within each half of a register, and `middle_pairs_swapped` follows. That is quicker than a
/// shuffle of words across the halves.
template <int First>
struct every_other_lane {
    static constexpr int source(int lane) {
        return TENSOROPS_X86 == 256 ? lane / 2 % 2 * 8 + lane / 4 * 4 + lane % 2 * 2 + First : 2 * lane + First;
    }
};
struct middle_pairs_swapped {
    static constexpr int source(int pair) { return pair % 2 * 2 + pair / 2; }
};

/// Every other one of two vectors of elements, from number `First`.
template <int First, class T, class S>
TENSOROPS_INLINE simd<T> load_alternate(const S* from) {
    auto words = shuffle<every_other_lane<First>, simd_lanes>(load_as<T>(from).detail.raw,
                                                              load_as<T>(from + simd_lanes).detail.raw);
    if constexpr (TENSOROPS_X86 == 256) {
        const auto pairs = same_bits<raw_vector<std::uint64_t, simd_lanes * sizeof(T) / 8>>(words);
        words = same_bits<decltype(words)>(shuffle<middle_pairs_swapped, simd_lanes / 2>(pairs, pairs));
    }
    return {from_registers_tag{}, words};
}

/// Converts rows to contiguous ones, and writes nothing between those.
template <class T, class S>
__attribute__((noinline)) void copy_band_rows(T* to, std::int64_t pitch, plane<const S> from, std::int64_t rows,
                                              std::int64_t count) {
    const auto for_each_row = [&](auto copy) __attribute__((always_inline)) {
        for (std::int64_t r = 0; r < rows; ++r) copy(to + r * pitch, from.data + r * from.row_stride);
    };
    const std::int64_t last = count - simd_lanes;
    if (from.column_stride == 1 && last < 0)
        return for_each_row([&](T* out, const S* in) { store(out, load_as<T>(in, count), static_cast<int>(count)); });
    if (from.column_stride == 1)
        return for_each_row([&](T* out, const S* in) {
            for (std::int64_t c = 0; c < last; c += simd_lanes) store(out + c, load_as<T>(in + c));
            store(out + last, load_as<T>(in + last));
        });
    if constexpr (sizeof(T) == 4) {
        if (from.column_stride == 2 && last > 0)
            return for_each_row([&](T* out, const S* in) {
                for (std::int64_t c = 0; c < last; c += simd_lanes) store(out + c, load_alternate<0, T>(in + 2 * c));
                store(out + last, load_alternate<1, T>(in + 2 * last - 1));
            });
    }
    for_each_row([&](T* out, const S* in) {
        for (std::int64_t c = 0; c < count; ++c) {
            out[c] = static_cast<T>(+in[c * from.column_stride]);
            asm volatile(""); // Vectorising this would only cost compile time.
        }
    });
}

/// Copies the elements of so many channels, which start at `x + offset` and lie `channel_step` apart. It leaves the
/// pads.
template <class T, class S>
__attribute__((noinline)) void fill_band(T* band, const band_layout& layout, const S* x, std::int64_t offset,
                                         std::int64_t channels, std::int64_t channel_step) {
    const auto& [depth, down, across] = layout.axes;
    for (std::int64_t p = 0; p < depth.planes * down.planes * across.planes; ++p, band += layout.plane_size) {
        const std::int64_t z = depth.place(0, p / across.planes / down.planes);
        const std::int64_t j = p / across.planes % down.planes;
        const std::int64_t k = p % across.planes;
        const std::int64_t top = down.before_end(j, 0);
        const std::int64_t left = across.before_end(k, 0);
        const std::int64_t rows = down.before_end(j, down.extent) - top;
        const std::int64_t columns = across.before_end(k, across.extent) - left;
        if (z < 0 || z >= depth.extent || rows <= 0 || columns <= 0 || channels == 0) continue;
        T* const to = band + top * layout.pitch + left;
        const plane<const S> from{x + offset + z * depth.step + down.place(top, j) * down.step +
                                      across.place(left, k) * across.step,
                                  down.stride * down.step, across.stride * across.step};
        if constexpr (std::is_same_v<S, T>) {
            if (channel_step == 1 && channels >= simd_lanes) {
                for (std::int64_t r = 0; r < rows; ++r)
                    copy_plane<T>({to + r * layout.pitch, layout.channel_size, 1},
                                  {from.data + r * from.row_stride, 1, from.column_stride}, channels, columns);
                continue;
            }
        }
        const bool runs_on = layout.pitch == columns && from.row_stride == columns * from.column_stride;
        if (runs_on || rows == 1)
            copy_band_rows<T, S>(to, layout.channel_size, {from.data, channel_step, from.column_stride}, channels,
                                 rows * columns);
        else
            for (std::int64_t c = 0; c < channels; ++c)
                copy_band_rows<T, S>(to + c * layout.channel_size, layout.pitch,
                                     {from.data + c * channel_step, from.row_stride, from.column_stride}, rows,
                                     columns);
    }
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
