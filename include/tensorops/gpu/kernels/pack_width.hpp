// Decides how wide a stage's packs can be, and whether a call's buffers suit them.
#pragma once

#include <tensorops/gpu/kernels/index_map.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// The elements in a 16-byte pack along a loop. Where types differ by a factor of two, the wider moves 32 bytes.
template <class Stage>
constexpr int pack_width(int loop) {
    constexpr unsigned reduced = ((1U << Stage::loops.reduced) - 1) << Stage::loops.kept;
    int narrowest = 8;
    int widest = 0;
    int bytes = 0;
    for (const operand_data& operand : Stage::operands::all()) {
        if (!is_in_memory(operand) || !moves_along(operand, loop)) continue;
        if (operand.is == operand_data::tag::store && !is_regular(operand)) return 1;
        bytes += size_of(operand.type);
        if (reduced != 0 && (operand.moves & reduced) == 0) continue;
        narrowest = smaller(narrowest, size_of(operand.type));
        widest = larger(widest, size_of(operand.type));
    }
    int width = widest == 0 ? 1 : 16 / (widest == 2 * narrowest ? narrowest : widest);
    // All of a sweep's operands are in registers at once.
    while (width > 1 && (width * bytes > 512 || width > Stage::dims::at[loop].max)) width /= 2;
    return width;
}

/// The same, narrowed to what divides a static extent.
template <class Stage>
constexpr int whole_pack_width(int loop) {
    int width = pack_width<Stage>(loop);
    while (Stage::dims::at[loop].is_static() && Stage::dims::at[loop].min % width != 0) width /= 2;
    return width;
}

/// Whether each pack of an operand is aligned and contiguous, or is one element repeated. Others than the regular ones
/// are checked pack by pack.
template <class Stage, int Operand, packing P>
TENSOROPS_HOST_DEVICE TENSOROPS_INLINE bool packs_fit([[maybe_unused]] const typename Stage::binding& b) {
    constexpr operand_data operand = Stage::operands::at[Operand];
    if constexpr (P.width == 1 || !is_regular(operand) || !moves_along(operand, P.along)) {
        return P.width == 1 || is_regular(operand) || operand.is != operand_data::tag::store;
    } else {
        using pack_type = pack<element_of<operand.type>, P.width>;
        constexpr auto size = static_cast<std::uint64_t>(size_of(operand.type));
        constexpr bool is_unit = is_unit_along(operand, P.along);
        const std::int64_t* strides = b.values + operand.values + 1;
        if (!is_unit && strides[P.along] != 1) return strides[P.along] == 0 && operand.is == operand_data::tag::load;
        auto offsets = static_cast<std::uint64_t>(b.values[operand.values]);
        TENSOROPS_UNROLL
        for (int k = 0; k < Stage::rank; ++k)
            if (k != P.along && b.values[k] > 1) offsets |= static_cast<std::uint64_t>(strides[k]);
        return offsets * size % pack_type::alignment == 0 &&
               pack_type::is_aligned(elements_of<Stage, operand.first_port>(b));
    }
}

template <class Stage, packing P, int... Operand>
TENSOROPS_HOST_DEVICE TENSOROPS_INLINE bool all_packs_fit(const typename Stage::binding& b,
                                                          std::integer_sequence<int, Operand...> /*operands*/) {
    bool all = true;
    [[maybe_unused]] const bool in_order[] = {(all &= packs_fit<Stage, Operand, P>(b))...};
    return all;
}
template <class Stage, packing P>
TENSOROPS_HOST_DEVICE TENSOROPS_INLINE bool all_packs_fit(const typename Stage::binding& b) {
    return all_packs_fit<Stage, P>(b, std::make_integer_sequence<int, Stage::operands::size>{});
}

/// The operand whose memory skewed packs are aligned to: a store if there is one, since those cannot be cached, and
/// then whichever moves with the most loops.
template <class Stage>
constexpr operand_id leading_operand(int loop) {
    operand_id best = no_operand;
    int best_score = 0;
    for (int i = 0; i < Stage::operands::size; ++i) {
        const operand_data operand = Stage::operands::at[i];
        const int score = std::popcount(operand.moves) + (operand.is == operand_data::tag::store ? 32 : 0);
        if (is_regular(operand) && moves_along(operand, loop) && score > best_score) {
            best = static_cast<operand_id>(i);
            best_score = score;
        }
    }
    return best;
}

/// Rows shorter than this many packs would be mostly overhang if they were skewed.
inline constexpr int shortest_skewed_row = 4;

/// The packs along the last loop for a call that has been shown to fit them.
template <class Stage>
constexpr packing fitted_packs(int width) {
    return {Stage::rank - 1, width, Stage::statements::size != 0 && width > 1 ? fit::proven : fit::aligned};
}

/// The widest packs along the last loop that suit any call.
template <class Stage>
constexpr packing skewed_packs() {
    constexpr int last = Stage::rank - 1;
    constexpr int width = pack_width<Stage>(last);
    if (width == 1 || Stage::dims::at[last].max < shortest_skewed_row * width) return {last};
    return {last, width, fit::skewed};
}

/// The width of fitted packs. It is 1 where a static extent would leave them so narrow that skewed ones are better.
template <class Stage>
constexpr int fitted_width() {
    constexpr int whole = whole_pack_width<Stage>(Stage::rank - 1);
    return 2 * whole < skewed_packs<Stage>().width ? 1 : whole;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
