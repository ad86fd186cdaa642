// Reads an irregular operand as patches of many rows, where its runs are too short to take one by one.
#pragma once

#include <tensorops/host/sweep/irregular.hpp>
#include <tensorops/host/sweep/patches.hpp>
#include <tensorops/host/tuning.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Whether an operand may be read as patches, and can be large enough to gain from that.
template <class Stage>
constexpr bool has_patches(const operand_data& operand) {
    std::int64_t elements = 1;
    for (int k = 0; k < Stage::rank; ++k) elements = saturating_multiply(elements, Stage::dims::at[k].max);
    bool suits = operand.is == operand_data::tag::load && operand.statements != 0 &&
                 operand.statements <= tuning::most_patched_statements && Stage::rank <= patch::most_loops &&
                 elements >= 4 * tuning::runs_worth_patches;
    for (int i = 0; i < operand.statements; ++i)
        suits = suits && Stage::statements::at[operand.first_statement + i].is != term::element;
    return suits;
}

/// A patch as a copy. The first axes are the outermost along each loop.
template <class Bits>
struct patch_copy {
    Bits* to;
    const Bits* from;
    int rank;
    copy_axis axes[patch::most_axes];

    void run() { copy_block(to, from, axes, rank); }
};

/// A box of the loops, and a buffer to hold an operand's elements there.
template <class Stage, int Operand>
struct patch_reader {
    static constexpr operand_data operand = Stage::operands::at[Operand];
    using type = element_of<operand.type>;
    using bits = bits_of<type>;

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

    patch whole() const {
        patch all{.rank = Stage::rank, .axes = {}, .start = {}};
        for (int k = 0; k < Stage::rank; ++k) {
            all.axes[k] = {k, 1, counts.at[k]};
            all.start[k] = start.at[k];
        }
        return all;
    }

    /// Calls `take(patch, copy)` on patches that fill the buffer, unless they turn out too many to be quicker than so
    /// many runs. Says whether it did.
    template <class Take>
    bool for_each_patch(std::int64_t runs, const Take& take) const {
        const auto visit = [&](const patch& where, const affine& offset, std::int64_t choice) {
            take(where, copy_of(where, offset, choice));
        };
        if constexpr (operand.statements == 0) {
            affine offset{b.values[operand.values], {}};
            for (int k = 0; k < Stage::rank; ++k) offset.per[k] = b.values[operand.values + 1 + k];
            visit(whole(), offset, 0);
            return true;
        } else {
            patch_finder::result found[operand.statements];
            return patch_finder(operand, Stage::statements::at, b.values, Stage::rank, found,
                                runs / tuning::runs_per_patch)
                .cover(
                    whole(),
                    [](const void* erased, const patch& where, const affine& offset, std::int64_t choice) {
                        (*static_cast<decltype(&visit)>(erased))(where, offset, choice);
                    },
                    &visit);
        }
    }

private:
    patch_copy<bits> copy_of(const patch& where, const affine& offset, std::int64_t choice) const {
        static constexpr bits zero = 0;
        patch_copy<bits> made{.to = reinterpret_cast<bits*>(to), .from = &zero, .rank = where.rank, .axes = {}};
        if (choice >= 0)
            made.from = reinterpret_cast<const bits*>(
                chosen_elements<Stage, Operand>(b, choice, std::make_integer_sequence<int, operand.ports>{}) +
                offset.value);
        for (int k = 0; k < Stage::rank; ++k) made.to += (where.start[k] - start.at[k]) * strides.at[k];
        for (int k = 0; k < where.rank; ++k) {
            const patch::axis along = where.axes[k];
            made.axes[k] = {along.count, wrapping_multiply_add(along.step, strides.at[along.loop], 0),
                            choice < 0 ? 0 : offset.per[k]};
        }
        return made;
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
