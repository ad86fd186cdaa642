// Walks through runs of an input program's elements, a few side by side, in stretches of whole chunks.
#pragma once

#include <tensorops/host/matmul/chunk_lines.hpp>
#include <tensorops/host/sweep/index_map.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Runs of a program's elements: `count` of them, which start at element `first`, `stride` apart.
struct program_runs {
    const void* binding;
    std::int64_t first, stride, count, length;
};

/// With `Spread`, the runs are cut into as many parts as there are lines, and each line goes through one. Memory is
/// faster to read so, in a few long streams, where the runs are short and follow one another.
template <class Program, int Lines, bool Spread = false>
class chunk_reader {
    using binding = typename Program::binding;
    using index = program_index<Program>;
    static constexpr chunk_pattern<Program> pattern = chunks_of<Program>;
    static constexpr int per_chunk = pattern.size / pattern.inner; // of the loop that chunks step along
    static constexpr int cursors = Spread ? Lines : 1;

public:
    using lines_type = chunk_lines<Program, Lines>;
    static constexpr int size = pattern.size, vectors = size / simd_lanes;

    /// Whether a call's runs can be read so, as far as they are whole chunks.
    static bool suits(const program_runs& runs) {
        const binding& b = *static_cast<const binding*>(runs.binding);
        bool all = runs.length >= size;
        for_each_index<pattern.assumptions.size()>([&]<int I>() {
            constexpr chunk_assumption wanted = pattern.assumptions[I];
            all = all && wanted.range.contains(b.values[wanted.value]) && b.values[wanted.value] % wanted.multiple == 0;
        });
        if (!all) return false;
        const std::int64_t row = loop_product<Program, pattern.loop, Program::rank>(b);
        const std::int64_t start = runs.first % row;
        const bool is_aligned = start % size == 0;
        if (pattern.loop == 0)
            return !pattern.needs_alignment || (is_aligned && (runs.count == 1 || runs.stride % size == 0));
        if (runs.count != 1 && runs.stride % row != 0) return false;
        return start + runs.length <= row ? is_aligned || !pattern.needs_alignment : is_aligned && row % size == 0;
    }

    TENSOROPS_INLINE explicit chunk_reader(const program_runs& runs)
        : b_(*static_cast<const binding*>(runs.binding)), stride_(index::of(b_, runs.stride)), runs_left_(runs.count),
          part_(divide_up<std::int64_t>(runs.count, Lines)), chunks_(runs.length / size) {
#pragma GCC unroll 4
        for (int line = 0; line < cursors; ++line)
            next_[line] = index::of(b_, runs.first + smaller(line * part_, runs.count - 1) * runs.stride);
        index later = next_[0];
        later.at[pattern.loop] += per_chunk;
        index below = next_[0];
        if (runs.count > 1) below.advance(b_, stride_);
        const std::int64_t lines_ahead = Spread ? divide_up(tuning::prefetch_distance / 2, runs.length)
                                                : divide_up(tuning::prefetch_distance, Lines * runs.length) * Lines;
        lines_type::for_each_read([&]<int I>() __attribute__((always_inline)) {
            const std::int64_t own = offset_of<I>(next_[0]);
            if constexpr (pattern.operands[I].step == unknown_stride) steps_[I] = offset_of<I>(later) - own;
            const std::int64_t pitch = (offset_of<I>(below) - own) * size_of(Program::operands::at[I].type);
            ahead_[I] = pitch * lines_ahead;
        });
    }

    /// Takes the next runs, and calls `f(lines, first chunk, chunks)` on each stretch of them that lies in one row of
    /// the program. Past the last run, that one is read again.
    template <class F>
    TENSOROPS_INLINE void take_lines(F f) {
        index at[Lines];
#pragma GCC unroll 4
        for (int line = 0; line < Lines; ++line) {
            at[line] = next_[line % cursors];
            if (Spread ? runs_left_ - line * part_ > 1 : runs_left_ - line > 1)
                next_[line % cursors].advance(b_, stride_);
        }
        runs_left_ -= Spread ? 1 : Lines;
        for (std::int64_t done = 0;;) {
            std::int64_t count = chunks_ - done;
            if constexpr (pattern.loop != 0)
                count = smaller(count, (loop_extent<Program, pattern.loop>(b_) - at[0].at[pattern.loop]) / per_chunk);
            lines_type lines;
            lines_type::for_each_read([&]<int I>() __attribute__((always_inline)) {
                lines.steps[I] = steps_[I];
                lines.ahead[I] = ahead_[I];
#pragma GCC unroll 4
                for (int line = 0; line < Lines; ++line) lines.starts[line][I] = start_of<I>(line, at[line]);
            });
            lines.fetch_scales(count);
            f(lines, done, count);
            done += count;
            if (done == chunks_) return;
            index rest;
            rest.at[pattern.loop] = count * per_chunk;
#pragma GCC unroll 4
            for (index& each : at) each.advance(b_, rest);
        }
    }

private:
    template <int I>
    TENSOROPS_INLINE std::int64_t offset_of(const index& at) const {
        return locate<Program, I, no_loop>(b_, at.at, 1, statements_of<Program, I>{}).offset.value;
    }

    template <int I>
    TENSOROPS_INLINE std::uintptr_t start_of([[maybe_unused]] int line, const index& at) {
        constexpr operand_data operand = Program::operands::at[I];
        const std::int64_t offset = offset_of<I>(at);
        if constexpr (operand.is == operand_data::tag::number) {
            return static_cast<std::uintptr_t>(offset);
        } else {
            const auto* elements = elements_of<Program, operand.first_port>(b_);
            if constexpr (pattern.operands[I].by == chunk_access::loose) {
                if (steps_[I] == 0) {
                    auto& copies = static_cast<staging<I>&>(staged_).elements[line];
                    bits_of<element_of<operand.type>> bits;
                    __builtin_memcpy(&bits, elements + offset, sizeof bits);
                    for (auto& each : copies) __builtin_memcpy(static_cast<void*>(&each), &bits, sizeof bits);
                    return reinterpret_cast<std::uintptr_t>(copies);
                }
            }
            return reinterpret_cast<std::uintptr_t>(elements) + static_cast<std::uintptr_t>(offset) * sizeof *elements;
        }
    }

    template <int I, bool = pattern.operands[I].by == chunk_access::loose>
    struct staging {};
    template <int I>
    struct staging<I, true> {
        alignas(64) element_of<Program::operands::at[I].type> elements[Lines][size];
    };
    template <class Numbers>
    struct all_staging;
    template <int... I>
    struct all_staging<std::integer_sequence<int, I...>> : staging<I>... {};

    const binding& b_;
    index next_[cursors], stride_;
    std::int64_t runs_left_, part_, chunks_;
    std::int64_t steps_[lines_type::operands]{}, ahead_[lines_type::operands]{};
    all_staging<std::make_integer_sequence<int, lines_type::operands>> staged_;
};

/// Writes the whole chunks of some runs, which are `pitch` apart in `to`.
template <class Program, class S>
__attribute__((noinline)) void write_chunks(const program_runs& runs, S* to, std::int64_t pitch) {
    using reader_type = chunk_reader<Program, 1>;
    using lanes_type = simd<typename reader_type::lines_type::type>;
    constexpr int ways = chunks_of<Program>.ways;
    reader_type reader(runs);
    for (std::int64_t run = 0; run < runs.count; ++run) {
        reader.take_lines(
            [&](const auto& lines, std::int64_t first, std::int64_t count) __attribute__((always_inline)) {
                for (std::int64_t chunk = 0; chunk < count; ++chunk) {
                    lines.template fetch_ahead<2>(0, chunk);
#pragma GCC unroll 8
                    for (int vector = 0; vector < reader_type::vectors; vector += ways) {
                        S* out = to + run * pitch + (first + chunk) * reader_type::size + vector * simd_lanes;
                        [&]<int... Way>(std::integer_sequence<int, Way...>) __attribute__((always_inline)) {
                            const decltype(lanes_type::detail.raw) dealt[] = {
                                lines.read(0, chunk, vector + Way).detail.raw...};
                            (store(out + Way * simd_lanes,
                                   lanes_type(from_registers_tag{}, weave<ways, Way, 1>(dealt[0], dealt))),
                             ...);
                        }(std::make_integer_sequence<int, ways>{});
                    }
                }
            });
    }
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
