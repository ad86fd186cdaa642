// Makes an input program's elements in registers, a vector at a time, by its chunk pattern.
#pragma once

#include <tensorops/execute/input_program.hpp>
#include <tensorops/host/matmul/chunk_pattern.hpp>
#include <tensorops/host/matmul/tile.hpp>
#include <tensorops/op/arithmetic.hpp>
#include <tensorops/op/convert.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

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

/// Where each operand is, for a stretch of chunks in each of `Lines` runs.
template <class Program, int Lines>
struct chunk_lines {
    static constexpr chunk_pattern<Program> pattern = chunks_of<Program>;
    static constexpr int operands = Program::operands::size;
    static constexpr int size = pattern.size, vectors = size / simd_lanes;
    static constexpr chunk_factors factors = find_chunk_factors<Program>();
    using type = computed_type<typename element_machine<Program>::type>;

    std::int64_t steps[operands], ahead[operands];
    std::uintptr_t starts[Lines][operands]; // an address, or a number itself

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

    /// Makes the next chunk the stretch's first. Left to itself, g++ keeps an address for each vector of each line.
    TENSOROPS_INLINE void move_on() {
        for_each_read([&]<int I>() __attribute__((always_inline)) {
            constexpr bool is_load = Program::operands::at[I].is == operand_data::tag::load;
#pragma GCC unroll 4
            for (int line = 0; line < Lines; ++line) {
                starts[line][I] += moved<I>(1) * (is_load ? sizeof(element<I>) : 1);
                asm("" : "=r"(starts[line][I]) : "0"(starts[line][I]));
            }
        });
    }

    /// Starts on what a stretch of later lines reads of the operands that `fetch_ahead` leaves out.
    TENSOROPS_INLINE void fetch_scales([[maybe_unused]] std::int64_t chunks) const {
        for_each_read([&]<int I>() __attribute__((always_inline)) {
            if constexpr (Program::operands::at[I].is == operand_data::tag::load && !is_streamed<I> &&
                          pattern.operands[I].step > 0) {
                const std::int64_t bytes = chunks * pattern.operands[I].step * size_of(Program::operands::at[I].type);
                for (std::int64_t byte = 0; byte < bytes; byte += tuning::cache_line) {
#pragma GCC unroll 4
                    for (int line = 0; line < Lines; ++line) prefetch<2>(address<I>(line, 0), ahead[I] + byte);
                }
            }
        });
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
                    prefetch<Locality>(address<I>(line, chunk), ahead[I] + byte);
            }
        });
    }

private:
    template <int I>
    TENSOROPS_INLINE std::uintptr_t moved(std::int64_t chunk) const {
        constexpr std::int64_t step = pattern.operands[I].step;
        return static_cast<std::uintptr_t>(chunk * (step == unknown_stride ? steps[I] : step));
    }
    template <int I>
    TENSOROPS_INLINE const element<I>* address(int line, std::int64_t chunk, std::int64_t offset = 0) const {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): where an operand does not exist, it may start outside its buffer
        return reinterpret_cast<const element<I>*>(
            starts[line][I] + (moved<I>(chunk) + static_cast<std::uintptr_t>(offset)) * sizeof(element<I>));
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
                static_cast<T>(is_constant ? static_cast<std::uintptr_t>(first) : starts[line][I] + moved<I>(chunk));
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
        const chunk_lines& lines;
        int line;
        std::int64_t chunk;
        int vector;
        simd<type> result;

        template <int I, int, class V>
        TENSOROPS_INLINE void load(V* out) const {
            if constexpr (Factored && is_factor<I>)
                *out = 1.0F;
            else
                *out = lines.template operand<I, lane_type<V>>(line, chunk, vector);
        }
        template <int, class V>
        TENSOROPS_INLINE void store(const V (&x)[1]) {
            result = lane_cast<type>(x[0]);
        }
    };
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
