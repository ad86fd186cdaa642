// Runs a stage that only moves elements in short or scattered runs, as strided copies from its inputs to its output.
#pragma once

#include <tensorops/host/sweep/irregular.hpp>
#include <tensorops/host/sweep/layout.hpp>
#include <tensorops/host/threads.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class Stage>
constexpr bool only_moves() {
    if constexpr (Stage::steps::size == 2 && Stage::operands::size == 2) {
        const operand_data from = Stage::operands::at[0];
        const operand_data to = Stage::operands::at[1];
        const bool is_strided = from.is == operand_data::tag::load && reach_of(from, Stage::rank - 1) != reach_by::irregular &&
                                (Stage::rank > 1 || reach_of(from, 0) == reach_by::loose) && host_layout<Stage>::most_elements >= 4 * tuning::runs_worth_patches;
        return (is_strided || has_patches<Stage>(from)) && to.statements == 0 && from.type == to.type && to.type != dtype::boolean;
    } else {
        return false;
    }
}

/// Says whether it ran the stage. If not, it may have written some of the output.
template <class Stage>
bool move_patches(const host& executor, const typename Stage::binding& b, std::int64_t elements) {
    using reader = patch_reader<Stage, 0>;
    constexpr std::int64_t size = sizeof(typename reader::type);
    const auto out = operand_view<Stage, 1>(b);
    reader all{b, {}, {}, {}, out.data()};
    for (int k = 0; k < Stage::rank; ++k) {
        all.counts.at[k] = out.extent(k);
        all.strides.at[k] = out.stride(k);
    }
    constexpr int last = Stage::rank - 1;
    std::int64_t runs = 0;
    if constexpr (reader::operand.statements != 0) {
        runs = all.template runs<last>();
        if (runs < tuning::runs_worth_patches || elements / runs * size >= tuning::longest_patched_run) return false;
    } else {
        // Tiles are better at transposing and at long rows, which they can stream.
        const std::int64_t step = b.values[reader::operand.values + 1 + last];
        const bool is_short = step == 1 && all.counts.at[last] * size <= tuning::cache_line;
        if (all.strides.at[last] != 1 || !(is_short || step == -1 || step == 2)) return false;
    }

    // A band is some steps of one loop, and all of those inside it.
    const int threads = threads_for(executor.threads, elements * size / 16);
    const std::int64_t wanted = smaller(tuning::patched_band_bytes / size, divide_up<std::int64_t>(elements, threads));
    int loop = 0;
    std::int64_t inner = elements / all.counts.at[0];
    for (; inner > wanted; inner /= all.counts.at[loop]) ++loop;
    const std::int64_t along = divide_up(all.counts.at[loop], wanted / inner);
    const std::int64_t steps = divide_up(all.counts.at[loop], along);
    const std::int64_t bands = elements / inner / all.counts.at[loop] * along;
    bool is_done = true;
    share_out(threads, bands, [&](int /*share*/, std::int64_t first, std::int64_t last) {
        for (std::int64_t i = first; i < last; ++i) {
            reader band = all;
            band.start.at[loop] = i % along * steps;
            band.counts.at[loop] = smaller(steps, all.counts.at[loop] - band.start.at[loop]);
            for (std::int64_t k = loop - 1, rest = i / along; k >= 0; rest /= all.counts.at[k--]) {
                band.start.at[k] = rest % all.counts.at[k];
                band.counts.at[k] = 1;
            }
            for (int k = 0; k <= loop; ++k) band.to += band.start.at[k] * all.strides.at[k];
            if (!band.read(runs / bands)) return __atomic_store_n(&is_done, false, __ATOMIC_RELAXED);
        }
    });
    return is_done;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
