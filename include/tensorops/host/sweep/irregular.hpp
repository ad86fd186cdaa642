// Reads a row of an operand that is not a linear function of the loops, run by run.
#pragma once

#include <tensorops/host/sweep/block_copy.hpp>
#include <tensorops/host/sweep/index_map.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// An index along each of a stage's loops.
template <class Stage>
struct loop_index {
    std::int64_t at[Stage::rank]{};

    /// Sets loops `First` up to `Last` from a position counted through them in row-major order.
    template <int First, int Last>
    TENSOROPS_INLINE void unflatten([[maybe_unused]] const typename Stage::binding& b,
                                    [[maybe_unused]] std::int64_t flat) {
        for (int k = Last - 1; k > First; --k) {
            at[k] = flat % b.values[k];
            flat /= b.values[k];
        }
        if constexpr (First < Last) at[First] = flat;
    }
};

template <class Stage, int Operand, int... Port>
TENSOROPS_INLINE auto chosen_elements(const typename Stage::binding& b, std::int64_t choice,
                                      std::integer_sequence<int, Port...> /*ports*/) {
    constexpr operand_data operand = Stage::operands::at[Operand];
    using T = element_of<operand.type>;
    const T* found = nullptr;
    [[maybe_unused]] const int each[] = {
        0, (choice == Port ? found = elements_of<Stage, operand.first_port + Port>(b), 0 : 0)...};
    return found;
}

template <class Stage, int Operand, int Column>
__attribute__((noinline)) segment locate_apart(const typename Stage::binding& b, const std::int64_t* index,
                                               std::int64_t columns) {
    return locate<Stage, Operand, Column>(b, index, columns, statements_of<Stage, Operand>{});
}

/// Reads elements that each have an index of their own. With no runs to find, the statements are plain integers.
template <class Stage, int Operand, int Column, class T>
__attribute__((noinline)) void gather_row(const typename Stage::binding& given, loop_index<Stage> index,
                                          std::int64_t count, T* __restrict out) {
    const typename Stage::binding b = given; // which the stores cannot be taken to change
    for (std::int64_t i = 0; i < count; ++i, ++index.at[Column]) {
        const segment s = locate<Stage, Operand, no_loop>(b, index.at, 1, statements_of<Stage, Operand>{});
        out[i] = s.choice < 0
                     ? T{}
                     : chosen_elements<Stage, Operand>(
                           b, s.choice,
                           std::make_integer_sequence<int, Stage::operands::at[Operand].ports>{})[s.offset.value];
    }
}

/// Whether an operand looks up an index that changes from one column to the next, by a plain stride.
template <class Stage>
constexpr bool looks_up_each(const operand_data& operand, int column) {
    list<bool> steps(operand.statements);
    const auto of = [&](reference r) { return r.is_statement && steps[static_cast<int>(r.value)]; };
    bool any = false;
    for (int i = 0; i < operand.statements; ++i) {
        const statement s = Stage::statements::at[operand.first_statement + i];
        const bool is_ring = s.is == term::wrapping_sum || s.is == term::wrapping_product;
        steps[i] = s.is == term::axis ? s.a.value == column : is_ring && (of(s.a) || of(s.b));
        any = any || (s.is == term::element && of(s.b));
    }
    return any && operand.is == operand_data::tag::load && operand.type != dtype::boolean;
}

/// One row of an irregular operand: in place if it is one contiguous run, and otherwise assembled in `buffer`.
template <class Stage, int Operand, int Column, class T>
TENSOROPS_INLINE const T* irregular_row(const typename Stage::binding& b, loop_index<Stage> index, std::int64_t columns,
                                        T* buffer) {
    constexpr operand_data operand = Stage::operands::at[Operand];
    for (std::int64_t c = 0; c < columns;) {
        const segment s = locate<Stage, Operand, Column>(b, index.at, columns - c, statements_of<Stage, Operand>{});
        T* out = buffer + c;
        if constexpr (operand.is == operand_data::tag::number) {
            // The buffer has a vector to spare, and a later segment or row overwrites what this one spills.
            simd<T> x = lane_index<T>() * static_cast<T>(s.offset.step) + static_cast<T>(s.offset.value);
            const simd<T> step = simd<T>(static_cast<T>(s.offset.step)) * T{simd_lanes};
            for (std::int64_t i = 0; i < s.run; i += simd_lanes, x += step) store(out + i, x);
        } else if (s.choice < 0) {
            __builtin_memset(static_cast<void*>(out), 0, static_cast<std::size_t>(s.run) * sizeof(T));
        } else {
            const T* from =
                chosen_elements<Stage, Operand>(b, s.choice, std::make_integer_sequence<int, operand.ports>{}) +
                s.offset.value;
            if (s.run == columns && (s.offset.step == 1 || columns == 1)) return from;
            if constexpr (looks_up_each<Stage>(operand, Column)) {
                if (s.run == 1) {
                    gather_row<Stage, Operand, Column>(b, index, columns - c, out);
                    return buffer;
                }
            }
            if (s.run == 1)
                *out = *from;
            else if (s.offset.step == 1)
                __builtin_memcpy(static_cast<void*>(out), from, static_cast<std::size_t>(s.run) * sizeof(T));
            else
                copy_line(reinterpret_cast<bits_of<T>*>(out), reinterpret_cast<const bits_of<T>*>(from), s.offset.step,
                          s.run);
        }
        c += s.run;
        index.at[Column] += s.run;
    }
    return buffer;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
