// Copies a block of elements that has any number of axes, each with a stride on both sides.
#pragma once

#include <tensorops/host/sweep/copy.hpp>
#include <tensorops/program/freeze.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

struct copy_axis {
    std::int64_t count, to, from; // strides are in elements
};

/// Puts the axes in the order of the destination, and merges those that run on. Returns how many are left: at least 1.
inline int simplify_axes(copy_axis* axes, int rank) {
    int kept = 0;
    for (int i = 0; i < rank; ++i) {
        const copy_axis next = axes[i];
        if (next.count == 1) continue;
        int k = kept++;
        for (; k > 0 && larger(axes[k - 1].to, -axes[k - 1].to) < larger(next.to, -next.to); --k) axes[k] = axes[k - 1];
        axes[k] = next;
    }
    if (kept == 0) axes[kept++] = {1, 1, 1};
    int last = 0;
    for (int i = 1; i < kept; ++i) {
        const copy_axis inner = axes[i];
        const bool merges = axes[last].to == inner.to * inner.count && axes[last].from == inner.from * inner.count;
        if (merges)
            axes[last] = {axes[last].count * inner.count, inner.to, inner.from};
        else
            axes[++last] = inner;
    }
    return last + 1;
}

/// Runs of `Unit` to 2 `Unit` bytes, each as two moves that may overlap. Strides are in bytes.
template <std::size_t Unit>
TENSOROPS_INLINE void copy_short_runs(char* to, const char* from, copy_axis runs, std::int64_t bytes) {
    const auto exactly = [&](std::int64_t i) {
        __builtin_memcpy(to + i * runs.to, from + i * runs.from, Unit);
        __builtin_memcpy(to + i * runs.to + bytes - Unit, from + i * runs.from + bytes - Unit, Unit);
    };
    std::int64_t i = 0;
    // Where runs follow one another, one longer move will do: the next overwrites what it spills.
    if (runs.to == bytes && larger(runs.from, -runs.from) >= bytes) {
        exactly(i++);
#pragma GCC unroll 4
        for (; i < runs.count - 1; ++i) __builtin_memcpy(to + i * bytes, from + i * runs.from, 2 * Unit);
    }
    for (; i < runs.count; ++i) exactly(i);
}

inline void copy_runs(char* to, const char* from, copy_axis runs, std::int64_t bytes) {
    if (bytes <= 4) return copy_short_runs<2>(to, from, runs, bytes);
    if (bytes <= 8) return copy_short_runs<4>(to, from, runs, bytes);
    if (bytes <= 16) return copy_short_runs<8>(to, from, runs, bytes);
    if (bytes <= 32) return copy_short_runs<16>(to, from, runs, bytes);
    if (bytes <= 64) return copy_short_runs<32>(to, from, runs, bytes);
    for (std::int64_t i = 0; i < runs.count; ++i)
        __builtin_memcpy(to + i * runs.to, from + i * runs.from, static_cast<std::size_t>(bytes));
}

/// Adds vector `Next` of a line to the elements that are picked from it, every `Step`-th. Before vector 1, those are
/// vector 0.
template <int Step, int Next, int Lanes>
struct pick_pattern {
    static constexpr int source(int lane) {
        const int at = lane * Step;
        return at / Lanes == Next ? Lanes + at % Lanes : Next == 1 ? at % Lanes : lane;
    }
};

/// Whether a line that is read at this step goes through vectors.
constexpr bool is_shuffled(std::int64_t step) { return step == -1 || (step >= 2 && step <= 4); }

/// Returns how many elements were done.
template <class Bits>
TENSOROPS_INLINE std::int64_t copy_shuffled(Bits* to, const Bits* from, std::int64_t step, std::int64_t count) {
    // Few instruction sets can move narrow elements between the halves of a wide register.
    using vector = raw_vector<Bits, (sizeof(Bits) < 4 ? 16 : 4 * simd_lanes) / sizeof(Bits)>;
    constexpr int lanes = raw_count<vector>;
    const auto read = [&](std::int64_t i) {
        vector x;
        __builtin_memcpy(&x, from + i, sizeof x);
        return x;
    };
    std::int64_t i = 0;
    for (; step == -1 && i + lanes <= count; i += lanes) {
        const vector x = shuffle<stepping_pattern<lanes - 1, -1>>(read(1 - lanes - i), vector{});
        __builtin_memcpy(to + i, &x, sizeof x);
    }
    for_each_index<3>([&]<int I>() __attribute__((always_inline)) {
        constexpr int each = I + 2;
        for (; step == each && i + lanes < count; i += lanes) {
            vector x = shuffle<pick_pattern<each, 1, lanes>>(read(each * i), read(each * i + lanes));
            if constexpr (each > 2) x = shuffle<pick_pattern<each, 2, lanes>>(x, read(each * i + 2 * lanes));
            if constexpr (each > 3) x = shuffle<pick_pattern<each, 3, lanes>>(x, read(each * i + 3 * lanes));
            __builtin_memcpy(to + i, &x, sizeof x);
        }
    });
    return i;
}

template <class Bits>
__attribute__((noinline)) void copy_line(Bits* to, const Bits* from, std::int64_t step, std::int64_t count) {
    asm volatile("" : : : "memory"); // as in `copy_bits`
    for (std::int64_t i = copy_shuffled(to, from, step, count); i < count; ++i) {
        Bits x = from[i * step];
        asm("" : "=r"(x) : "0"(x));
        to[i] = x;
    }
    asm volatile("" : : : "memory");
}

/// The last two axes of a block.
template <class Bits>
TENSOROPS_INLINE void copy_face(Bits* to, const Bits* from, copy_axis rows, copy_axis columns) {
    constexpr std::int64_t size = sizeof(Bits);
    if (columns.to == 1 && columns.from == 1 && columns.count > 1)
        return copy_runs(reinterpret_cast<char*>(to), reinterpret_cast<const char*>(from),
                         {rows.count, rows.to * size, rows.from * size}, columns.count * size);
    if (columns.to != 1 || !is_shuffled(columns.from) || columns.count < 16)
        return copy_bits<Bits>({to, rows.to, columns.to}, {from, rows.from, columns.from}, rows.count, columns.count,
                               false);
    for (std::int64_t r = 0; r < rows.count; ++r)
        copy_line(to + r * rows.to, from + r * rows.from, columns.from, columns.count);
}

/// `axes` has room for two, and is rearranged. No count is 0.
template <class Bits>
__attribute__((noinline)) void copy_block(Bits* to, const Bits* from, copy_axis* axes, int rank) {
    rank = simplify_axes(axes, rank);
    if (rank == 1) {
        axes[rank++] = axes[0];
        axes[0] = {1, 0, 0};
    }
    // The axis that the source runs along joins the one that the destination does, so that they can be transposed.
    for (int k = 0; k < rank - 2 && axes[rank - 1].from != 1 && axes[rank - 2].from != 1; ++k)
        if (axes[k].from == 1) std::swap(axes[k], axes[rank - 2]);
    std::int64_t faces = 1;
    for (int k = 0; k < rank - 2; ++k) faces *= axes[k].count;
    std::int64_t at[2 * max_rank]{};
    for (; faces != 0; --faces) {
        copy_face(to, from, axes[rank - 2], axes[rank - 1]);
        for (int k = rank - 3; k >= 0; --k) {
            const std::int64_t steps = ++at[k] < axes[k].count ? 1 : 1 - std::exchange(at[k], 0);
            to += steps * axes[k].to;
            from += steps * axes[k].from;
            if (steps == 1) break;
        }
    }
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
