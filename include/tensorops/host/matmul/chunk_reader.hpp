// Makes an input program's elements in registers, a vector at a time, by its chunk pattern.
#pragma once

#include <tensorops/execute/input_program.hpp>
#include <tensorops/host/matmul/chunk_pattern.hpp>
#include <tensorops/host/matmul/tile.hpp>
#include <tensorops/host/sweep/index_map.hpp>
#include <tensorops/op/arithmetic.hpp>
#include <tensorops/op/convert.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Runs of a program's elements: `count` of them, which start at element `first`, `stride` apart.
struct program_runs {
    const void* binding;
    std::int64_t first, stride, count, length;
};

/// The operands that a program's result is only multiplied by, as bits, and for how many vectors they stay the same.
struct chunk_factors {
    std::uint64_t operands = 0;
    int vectors = 1;
};

template <class Program>
constexpr chunk_factors find_chunk_factors() {
    const chunk_pattern<Program>& pattern = chunks_of<Program>;
    const auto input = [](int step, int k) { return Program::inputs::at[Program::steps::at[step].first_input + k]; };
    const auto passes_factors = []<class... Bound>(types<Bound...>) {
        return std::array<bool, sizeof...(Bound) + 1>{(
            std::is_same_v<typename Bound::type, op::mul> || std::is_same_v<typename Bound::type, op::convert<float>> ||
            std::is_same_v<typename Bound::type, conversion<float, false>>)...};
    }(typename Program::ops{});
    int uses[Program::steps::size]{};
    for (const step_id each : Program::inputs::all()) ++uses[each];
    bool is_quantised = false;
    for (const operand_data& x : Program::operands::all())
        is_quantised =
            is_quantised || (x.is == operand_data::tag::load && (is_integer(x.type) || size_of(x.type) == 1));

    chunk_factors found{.vectors = pattern.size / simd_lanes};
    list<int> open;
    if (is_quantised) open.add(input(Program::steps::size - 1, 0));
    for (int i = 0; i < open.size; ++i) {
        const step_data step = Program::steps::at[open[i]];
        if (uses[open[i]] != 1 || step.type != dtype::f32) continue;
        if (step.does == action::apply && passes_factors[step.with])
            for (int k = 0; k < step.inputs; ++k) open.add(input(open[i], k));
        if (step.does != action::load || step.with >= 64 || pattern.operands[step.with].by != chunk_access::same)
            continue;
        const chunk_operand& operand = pattern.operands[step.with];
        const auto stays_for = [&](int vectors) {
            for (int lane = 0; lane < pattern.size; lane += simd_lanes)
                if (!operand.exists[lane] ||
                    operand.offset[lane] != operand.offset[lane - lane % (vectors * simd_lanes)])
                    return false;
            return found.vectors % vectors == 0;
        };
        int vectors = found.vectors;
        while (vectors > 1 && !stays_for(vectors)) --vectors;
        if (vectors > 1) found = {found.operands | std::uint64_t{1} << step.with, vectors};
    }
    return found;
}

/// Reads `Lines` runs side by side.
template <class Program, int Lines>
class chunk_reader {
    using binding = typename Program::binding;
    using index = program_index<Program>;
    static constexpr const chunk_pattern<Program>& pattern = chunks_of<Program>;
    static constexpr int operands = Program::operands::size;
    static constexpr int per_chunk = pattern.size / pattern.inner; // of the loop that chunks step along

public:
    static constexpr int size = pattern.size, vectors = size / simd_lanes;
    static constexpr chunk_factors factors = find_chunk_factors<Program>();
    using type = computed_type<typename element_machine<Program>::type>;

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
        : b_(*static_cast<const binding*>(runs.binding)), next_(index::of(b_, runs.first)),
          stride_(index::of(b_, runs.stride)), runs_left_(runs.count), chunks_(runs.length / size) {
        index later = next_;
        later.at[pattern.loop] += per_chunk;
        index below = next_;
        if (runs.count > 1) below.advance(b_, stride_);
        for_each_read([&]<int I>() __attribute__((always_inline)) {
            const std::int64_t own = offset_of<I>(next_);
            if constexpr (pattern.operands[I].step == unknown_stride) steps_[I] = offset_of<I>(later) - own;
            if constexpr (is_streamed<I>) {
                const std::int64_t pitch = (offset_of<I>(below) - own) * size_of(Program::operands::at[I].type);
                ahead_[I] = pitch * (larger(pitch, -pitch) * Lines < tuning::prefetch_distance ? 2 * Lines : Lines);
            }
        });
    }

    /// Takes the next runs, and calls `f(first chunk, chunks)` on each stretch of them that lies in one row of the
    /// program. Past the last run, that one is read again.
    template <class F>
    TENSOROPS_INLINE void take_lines(F f) {
        index at[Lines];
#pragma GCC unroll 4
        for (index& each : at) {
            each = next_;
            if (--runs_left_ > 0) next_.advance(b_, stride_);
        }
        for (std::int64_t done = 0;;) {
            std::int64_t count = chunks_ - done;
            if constexpr (pattern.loop != 0)
                count = smaller(count, (loop_extent<Program, pattern.loop>(b_) - at[0].at[pattern.loop]) / per_chunk);
#pragma GCC unroll 4
            for (int line = 0; line < Lines; ++line) aim(line, at[line]);
            f(done, count);
            if ((done += count) == chunks_) return;
            index rest;
            rest.at[pattern.loop] = count * per_chunk;
            for (index& each : at) each.advance(b_, rest);
        }
    }

    /// A vector of a chunk of the stretch. With `Factored`, it is yet to be multiplied by `factor`.
    template <bool Factored = false>
    TENSOROPS_INLINE simd<type> read(int line, std::int64_t chunk, int vector) const {
        using code = sweep<swept<Program, sweep_policy{}>, 0>;
        typename code::template registers<simd<float>, 1> registers;
        machine<Factored> m{{}, *this, line, chunk, vector, {}};
        code::template level<each_column>::template run<1>(registers, m);
        return m.result;
    }
    TENSOROPS_INLINE simd<float> factor(int line, std::int64_t chunk, int vector) const {
        simd<float> all = 1.0F;
        for_each_read([&]<int I>() __attribute__((always_inline)) {
            if constexpr (is_factor<I>) all = all * operand<I, float>(line, chunk, vector);
        });
        return all;
    }

    /// Starts on the same chunk of a later line.
    template <int Locality>
    TENSOROPS_INLINE void fetch_ahead(int line, std::int64_t chunk) const {
        for_each_read([&]<int I>() __attribute__((always_inline)) {
            if constexpr (is_streamed<I>) {
                constexpr std::int64_t step =
                    pattern.operands[I].step == unknown_stride ? size : pattern.operands[I].step;
                for (std::int64_t byte = 0; byte < step * size_of(Program::operands::at[I].type);
                     byte += tuning::cache_line)
                    prefetch<Locality>(address<I>(line, chunk), ahead_[I] + byte);
            }
        });
    }

private:
    template <int I>
    using element = element_of<Program::operands::at[I].type>;
    template <int I>
    static constexpr bool is_factor = I < 64 && (factors.operands >> I % 64 & 1) != 0;
    template <int I>
    static constexpr bool is_streamed =
        Program::operands::at[I].is == operand_data::tag::load &&
        (pattern.operands[I].by == chunk_access::run || pattern.operands[I].by == chunk_access::loose);

    template <class F>
    static TENSOROPS_INLINE void for_each_read(F f) {
        for_each_index<operands>([&]<int I>() __attribute__((always_inline)) {
            if constexpr (Program::operands::at[I].is != operand_data::tag::store) f.template operator()<I>();
        });
    }

    template <int I>
    TENSOROPS_INLINE std::int64_t offset_of(const index& at) const {
        return locate<Program, I, no_loop>(b_, at.at, 1, statements_of<Program, I>{}).offset.value;
    }

    TENSOROPS_INLINE void aim(int line, const index& at) {
        for_each_read([&]<int I>() __attribute__((always_inline)) {
            constexpr operand_data data = Program::operands::at[I];
            starts_[line][I] = static_cast<std::uintptr_t>(offset_of<I>(at));
            if constexpr (data.is == operand_data::tag::load) {
                starts_[line][I] = reinterpret_cast<std::uintptr_t>(elements_of<Program, data.first_port>(b_)) +
                                   starts_[line][I] * sizeof(element<I>);
            }
            if constexpr (pattern.operands[I].by == chunk_access::loose) {
                if (steps_[I] != 0) return;
                auto* copies = reinterpret_cast<bits_of<element<I>>*>(static_cast<staging<I>&>(staged_).elements[line]);
                bits_of<element<I>> bits;
                __builtin_memcpy(&bits, address<I>(line, 0), sizeof bits);
                for (int i = 0; i < size; ++i) __builtin_memcpy(copies + i, &bits, sizeof bits);
                starts_[line][I] = reinterpret_cast<std::uintptr_t>(copies);
            }
        });
    }

    template <int I>
    TENSOROPS_INLINE std::uintptr_t moved(std::int64_t chunk) const {
        constexpr std::int64_t step = pattern.operands[I].step;
        return static_cast<std::uintptr_t>(chunk * (step == unknown_stride ? steps_[I] : step));
    }
    template <int I>
    TENSOROPS_INLINE const element<I>* address(int line, std::int64_t chunk, std::int64_t offset = 0) const {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): where an operand does not exist, it may start outside its buffer
        return reinterpret_cast<const element<I>*>(
            starts_[line][I] + (moved<I>(chunk) + static_cast<std::uintptr_t>(offset)) * sizeof(element<I>));
    }

    /// Only what the loops index is kept in the binary.
    template <int I>
    static constexpr auto offsets = [] {
        std::array<std::int32_t, size> all{};
        for (int i = 0; i < size; ++i)
            all[i] = pattern.operands[I].exists[i] ? pattern.operands[I].offset[i] : INT32_MIN;
        return all;
    }();

    template <int I, class T>
    TENSOROPS_INLINE simd<T> operand(int line, std::int64_t chunk, int vector) const {
        constexpr chunk_access by = pattern.operands[I].by;
        const std::int32_t* places = offsets<I>.data() + vector * simd_lanes;
        if constexpr (Program::operands::at[I].is == operand_data::tag::number) {
            constexpr bool is_constant = pattern.operands[I].is_constant;
            constexpr std::int64_t first = pattern.operands[I].first;
            const auto base =
                static_cast<T>(is_constant ? static_cast<std::uintptr_t>(first) : starts_[line][I] + moved<I>(chunk));
            if constexpr (by == chunk_access::same) return add(base, static_cast<T>(places[0]));
            return load_as<T>(places) + base;
        } else {
            const auto one = [&](std::int32_t place) __attribute__((always_inline)) {
                element<I> x{};
                if constexpr (std::is_same_v<element<I>, bool>) {
                    if (place != INT32_MIN) x = read_element(address<I>(line, chunk, place));
                } else if (place != INT32_MIN) {
                    __builtin_memcpy(&x, address<I>(line, chunk, place), sizeof x);
                }
                return static_cast<T>(x);
            };
            if constexpr (by == chunk_access::same) {
                return one(places[0]);
            } else if constexpr (by == chunk_access::lanes) {
                simd<T> all = T{0};
#pragma GCC unroll 16
                for (int lane = 0; lane < simd_lanes; ++lane)
                    all = choose(lane_index<std::int32_t>() == lane, simd<T>(one(places[lane])), all);
                return all;
            } else {
                return places[0] == INT32_MIN ? T{0} : load_as<T>(address<I>(line, chunk, places[0]));
            }
        }
    }

    template <bool Factored>
    struct machine : machine_base {
        const chunk_reader& reader;
        int line;
        std::int64_t chunk;
        int vector;
        simd<type> result;

        template <int I, int, class V>
        TENSOROPS_INLINE void load(V* out) const {
            if constexpr (Factored && is_factor<I>)
                *out = 1.0F;
            else
                *out = reader.template operand<I, lane_type<V>>(line, chunk, vector);
        }
        template <int, class V>
        TENSOROPS_INLINE void store(const V (&x)[1]) {
            result = lane_cast<type>(x[0]);
        }
    };

    template <int I, bool = pattern.operands[I].by == chunk_access::loose>
    struct staging {};
    template <int I>
    struct staging<I, true> {
        alignas(64) element<I> elements[Lines][size];
    };
    template <class Numbers>
    struct all_staging;
    template <int... I>
    struct all_staging<std::integer_sequence<int, I...>> : staging<I>... {};

    const binding& b_;
    index next_, stride_;
    std::int64_t runs_left_, chunks_;
    std::int64_t steps_[operands]{}, ahead_[operands]{};
    std::uintptr_t starts_[Lines][operands]; // an address, or a number itself
    all_staging<std::make_integer_sequence<int, operands>> staged_;
};

/// Writes the whole chunks of some runs, which are `pitch` apart in `to`.
template <class Program, class S>
__attribute__((noinline)) void write_chunks(const program_runs& runs, S* to, std::int64_t pitch) {
    using reader_type = chunk_reader<Program, 1>;
    using lanes_type = simd<typename reader_type::type>;
    constexpr int ways = chunks_of<Program>.ways;
    reader_type reader(runs);
    for (std::int64_t run = 0; run < runs.count; ++run) {
        reader.take_lines([&](std::int64_t first, std::int64_t count) __attribute__((always_inline)) {
            for (std::int64_t chunk = 0; chunk < count; ++chunk) {
                reader.template fetch_ahead<2>(0, chunk);
#pragma GCC unroll 8
                for (int vector = 0; vector < reader_type::vectors; vector += ways) {
                    S* out = to + run * pitch + (first + chunk) * reader_type::size + vector * simd_lanes;
                    [&]<int... Way>(std::integer_sequence<int, Way...>) __attribute__((always_inline)) {
                        const decltype(lanes_type::detail.raw) dealt[] = {
                            reader.read(0, chunk, vector + Way).detail.raw...};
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
