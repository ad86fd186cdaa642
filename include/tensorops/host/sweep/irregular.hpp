// Reads an operand that is not a linear function of the loops: row by row where its runs are long, and otherwise as
// patches of many rows.
#pragma once

#include <tensorops/host/sweep/block_copy.hpp>
#include <tensorops/host/sweep/index_map.hpp>
#include <tensorops/host/sweep/patches.hpp>
#include <tensorops/host/tuning.hpp>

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
__attribute__((noinline)) segment locate_apart(const typename Stage::binding& b, const std::int64_t* index, std::int64_t columns) {
    return locate<Stage, Operand, Column>(b, index, columns, statements_of<Stage, Operand>{});
}

/// Reads elements that each have an index of their own. With no runs to find, the statements are plain integers.
template <class Stage, int Operand, int Column, class T>
__attribute__((noinline)) void gather_row(const typename Stage::binding& given, loop_index<Stage> index, std::int64_t count, T* __restrict out) {
    const typename Stage::binding b = given; // which the stores cannot be taken to change
    for (std::int64_t i = 0; i < count; ++i, ++index.at[Column]) {
        const segment s = locate<Stage, Operand, no_loop>(b, index.at, 1, statements_of<Stage, Operand>{});
        out[i] = s.choice < 0 ? T{} : chosen_elements<Stage, Operand>(b, s.choice, std::make_integer_sequence<int, Stage::operands::at[Operand].ports>{})[s.offset.value];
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
                copy_line(reinterpret_cast<bits_of<T>*>(out), reinterpret_cast<const bits_of<T>*>(from), s.offset.step, s.run);
        }
        c += s.run;
        index.at[Column] += s.run;
    }
    return buffer;
}

/// Whether an operand may be read as patches, and can be large enough to gain from that.
template <class Stage>
constexpr bool has_patches(const operand_data& operand) {
    std::int64_t elements = 1;
    for (int k = 0; k < Stage::rank; ++k) elements = saturating_multiply(elements, Stage::dims::at[k].max);
    bool suits = operand.is == operand_data::tag::load && operand.statements != 0 && operand.statements <= tuning::most_patched_statements && Stage::rank <= patch::most_loops && elements >= 4 * tuning::runs_worth_patches;
    for (int i = 0; i < operand.statements; ++i)
        suits = suits && Stage::statements::at[operand.first_statement + i].is != term::element;
    return suits;
}

/// A box of the loops, and a buffer to hold an operand's elements there.
template <class Stage, int Operand>
struct patch_reader {
    static constexpr operand_data operand = Stage::operands::at[Operand];
    using type = element_of<operand.type>;

    const typename Stage::binding& b;
    loop_index<Stage> start, counts, strides;
    type* to;

    /// About how many runs it would take row by row, going by the start of the middle row.
    template <int Column>
    std::int64_t runs() const {
        loop_index<Stage> index = start;
        std::int64_t elements = 1;
        for (int k = 0; k < Stage::rank; ++k) {
            if (k != Column) index.at[k] += counts.at[k] / 2;
            elements *= counts.at[k];
        }
        std::int64_t covered = 0;
        std::int64_t found = 0;
        for (; found < 4 && covered < counts.at[Column]; ++found) {
            index.at[Column] = start.at[Column] + covered;
            covered += locate_apart<Stage, Operand, Column>(b, index.at, counts.at[Column] - covered).run;
        }
        return elements / covered * found;
    }

    /// Fills the buffer, unless the patches turn out too many to be quicker than so many runs.
    bool read(std::int64_t runs) const {
        if constexpr (operand.statements == 0)
            return copy_whole(), true;
        else
            return cover(runs);
    }

private:
    void copy_whole() const {
        const type* from = elements_of<Stage, operand.first_port>(b) + b.values[operand.values];
        copy_axis axes[larger(Stage::rank, 2)];
        for (int k = 0; k < Stage::rank; ++k) {
            axes[k] = {counts.at[k], strides.at[k], b.values[operand.values + 1 + k]};
            from += start.at[k] * axes[k].from;
        }
        copy_block(reinterpret_cast<bits_of<type>*>(to), reinterpret_cast<const bits_of<type>*>(from), axes, Stage::rank);
    }

    bool cover(std::int64_t runs) const {
        patch whole{.rank = Stage::rank, .axes = {}, .start = {}};
        for (int k = 0; k < Stage::rank; ++k) {
            whole.axes[k] = {k, 1, counts.at[k]};
            whole.start[k] = start.at[k];
        }
        patch_finder::result found[operand.statements];
        return patch_finder(operand, Stage::statements::at, b.values, Stage::rank, found, runs / tuning::runs_per_patch)
            .cover(whole, copy, this);
    }

    static void copy(const void* erased, const patch& where, const affine& offset, std::int64_t choice) {
        static constexpr bits_of<type> zero = 0;
        const auto& self = *static_cast<const patch_reader*>(erased);
        type* first = self.to;
        for (int k = 0; k < Stage::rank; ++k) first += (where.start[k] - self.start.at[k]) * self.strides.at[k];
        copy_axis axes[patch::most_axes];
        for (int k = 0; k < where.rank; ++k) {
            const patch::axis along = where.axes[k];
            axes[k] = {along.count, wrapping_multiply_add(along.step, self.strides.at[along.loop], 0), choice < 0 ? 0 : offset.per[k]};
        }
        const type* from = chosen_elements<Stage, Operand>(self.b, choice, std::make_integer_sequence<int, operand.ports>{});
        copy_block(reinterpret_cast<bits_of<type>*>(first), choice < 0 ? &zero : reinterpret_cast<const bits_of<type>*>(from + offset.value), axes, where.rank);
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
