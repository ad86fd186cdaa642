// The kernel for a stage without reductions, and the choice between its variants.
#pragma once

#include <tensorops/gpu/kernels/transpose.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// A block takes `count` runs of neighbouring packs, one pack of each for every thread.
template <class Stage, packing P, class Index>
struct pointwise_body {
    static constexpr int most_threads = block_threads;
    static constexpr int count = sweep_operands<keeping<Stage>, 0>::batch(P,
                                                                          P.are == fit::skewed   ? 12
                                                                          : P.are == fit::proven ? 48
                                                                                                 : 24,
                                                                          P.width == 1 ? 4 : 2);

    loop_span<0, Stage::rank, divider> packs;

    explicit pointwise_body(const typename Stage::binding& b) : packs(b.values, P) {}
    std::int64_t blocks() const { return divide_up<std::int64_t>(packs.items, count * block_threads); }
    void launch(const dispatch<Stage>& to, const typename Stage::binding& b) const {
        to.launch("pointwise", P, b, *this, blocks(), block_threads);
    }

    TENSOROPS_DEVICE void run(const launched<Stage>& c, std::int64_t block) const {
        const auto item = static_cast<Index>(static_cast<Index>(block) * (count * block_threads) + threadIdx.x);
        if (item < static_cast<Index>(packs.items))
            pack_sweep<launched<Stage>, keeping<Stage>, 0, P, count>::run_within(c, packs, item, Index{block_threads});
    }
};

/// Folds outer loops into the last one, where every operand of this call runs straight on. Dynamic extents might have
/// been broadcast, so lowering could not.
template <class Stage>
typename Stage::binding with_loops_merged(typename Stage::binding b) {
    constexpr int column = Stage::rank - 1;
    for (int k = column - 1; k >= 0; --k) {
        for (const operand_data& operand : Stage::operands::all()) {
            const std::int64_t* strides = b.values + operand.values + 1;
            if ((operand.irregular & (1U << k | 1U << column)) != 0 ||
                (b.values[k] != 1 && strides[k] != saturating_multiply(strides[column], b.values[column])))
                return b;
        }
        b.values[column] *= std::exchange(b.values[k], 1);
    }
    return b;
}

/// None of the stage's loops is empty.
template <class Stage>
void launch_pointwise(const dispatch<Stage>& to, const typename Stage::binding& given) {
    if (transpose_launcher<Stage>::try_launch(to, given)) return;
    const auto b = with_loops_merged<Stage>(given);
    constexpr int last = Stage::rank - 1;
    constexpr packing fitted = fitted_packs<Stage>(fitted_width<Stage>());
    constexpr packing skewed = skewed_packs<Stage>();
    if constexpr (fitted.width > 1) {
        if (strides_are_short<Stage>(b) && suits_packs<Stage, fitted>(b)) {
            const pointwise_body<Stage, fitted, std::int32_t> body(b);
            if (body.packs.items <= short_index_limit) return body.launch(to, b);
        }
    }
    // Static rows of whole packs are too seldom unaligned to compile this for.
    if constexpr (skewed.width > 1 &&
                  (fitted.width == 1 || fitted.are == fit::proven || !Stage::dims::at[last].is_static())) {
        constexpr operand_id lead = leading_operand<Stage>(last);
        if (b.values[last] >= shortest_skewed_row * skewed.width &&
            (lead == no_operand || b.values[Stage::operands::at[larger<int>(lead, 0)].values + 1 + last] == 1))
            return pointwise_body<Stage, skewed, std::int64_t>(b).launch(to, b);
    }
    pointwise_body<Stage, packing{last}, std::int64_t>(b).launch(to, b);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
