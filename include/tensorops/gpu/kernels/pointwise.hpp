// The kernel for a stage without reductions, and the choice between its variants.
#pragma once

#include <tensorops/gpu/kernels/transpose.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// A block takes `count` runs of neighbouring packs, one pack of each for every thread.
template <class Stage, int Width, class Index>
struct pointwise_body {
    static constexpr int most_threads = block_threads;
    static constexpr int column = Stage::rank - 1;
    static constexpr packing packed{column, Width};
    static constexpr int count = sweep_operands<keeping<Stage>, 0>::batch(packed, 24, Width == 1 ? 4 : 2);
    static constexpr bool has_tails = Width > 1 && !(Stage::rank == 1 && Stage::dims::at[column].is_static() &&
                                                     Stage::dims::at[column].min % Width == 0);

    loop_span<0, Stage::rank, divider> packs;
    loop_span<0, Stage::rank, divider> tails; // the elements after each row's last whole pack
    std::int64_t first_of_tail;

    explicit pointwise_body(const typename Stage::binding& b)
        : packs(b.values, packed), first_of_tail(b.values[column] / Width * Width) {
        std::int64_t extents[Stage::rank];
        for (int k = 0; k < Stage::rank; ++k) extents[k] = k == column ? b.values[k] % Width : b.values[k];
        tails = {extents, {}};
    }
    std::int64_t blocks() const {
        return larger(divide_up<std::int64_t>(packs.items, count * block_threads),
                      divide_up<std::int64_t>(tails.items, block_threads));
    }

    TENSOROPS_DEVICE void run(const launched<Stage>& c, std::int64_t block) const {
        no_state state;
        const auto item = static_cast<Index>(static_cast<Index>(block) * (count * block_threads) + threadIdx.x);
        pack_sweep<launched<Stage>, keeping<Stage>, 0, packed, count>::run(
            c, packs, point<Index, Stage::rank>{{}, true}, item, Index{block_threads}, state);
        if constexpr (has_tails) {
            if (block * block_threads >= tails.items) return;
            auto p = tails.locate(point<std::int64_t, Stage::rank>{{}, true}, block * block_threads + threadIdx.x);
            p.at[column] += first_of_tail;
            pack_sweep<launched<Stage>, keeping<Stage>, 0, packing{column}, 1>::run(
                c, loop_span<0, 0, plain_divider>{}, p, std::int64_t{0}, std::int64_t{0}, state);
        }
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
    constexpr int width = pack_width<Stage>(Stage::rank - 1);
    if constexpr (width > 1) {
        using body_type = pointwise_body<Stage, width, std::int32_t>;
        if (b.values[Stage::rank - 1] >= width && all_packs_fit<Stage, body_type::packed>(b) &&
            strides_are_short<Stage>(b)) {
            const body_type body(b);
            if (body.blocks() * body_type::count * block_threads <= short_index_limit)
                return to.launch("pointwise", width, b, body, body.blocks(), block_threads);
        }
    }
    const pointwise_body<Stage, 1, std::int64_t> body(b);
    to.launch("pointwise", 1, b, body, body.blocks(), block_threads);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
