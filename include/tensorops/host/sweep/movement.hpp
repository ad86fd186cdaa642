// Runs a stage that only moves elements in short or scattered runs, as strided copies from its inputs to its output.
#pragma once

#include <tensorops/host/sweep/layout.hpp>
#include <tensorops/host/sweep/patch_reader.hpp>
#include <tensorops/host/threads.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class Stage>
constexpr bool only_moves() {
    if constexpr (Stage::steps::size == 2 && Stage::operands::size == 2) {
        const operand_data from = Stage::operands::at[0];
        const operand_data to = Stage::operands::at[1];
        const bool is_strided =
            from.is == operand_data::tag::load && reach_of(from, Stage::rank - 1) != reach_by::irregular &&
            (Stage::rank > 1 || reach_of(from, 0) == reach_by::loose) && Stage::rank <= patch::most_loops &&
            host_layout<Stage>::most_elements >= 4 * tuning::runs_worth_patches;
        return (is_strided || has_patches<Stage>(from)) && to.statements == 0 && from.type == to.type &&
               to.type != dtype::boolean;
    } else {
        return false;
    }
}

/// Makes the copies of several patches together, a band at a time, so that each finds its neighbours' lines in cache.
/// A band is some steps of one loop, and all of those inside it. Threads share the bands.
template <class Bits>
class banded_copies {
public:
    banded_copies(const host& executor, const std::int64_t* extents, int loops, int threads)
        : executor_(executor), extents_(extents), threads_(threads) {
        std::int64_t inner = 1;
        constexpr std::int64_t wanted = tuning::patched_band_bytes / sizeof(Bits);
        for (loop_ = loops - 1; loop_ > 0 && extents[loop_] <= wanted / inner; --loop_) inner *= extents[loop_];
        steps_ = wanted / inner;
        bands_ = along_ = divide_up(extents[loop_], steps_);
        for (int k = 0; k < loop_; ++k) bands_ *= extents[k];
    }

    __attribute__((noinline)) void add(const patch& where, const patch_copy<Bits>& copy) {
        entry& made = held_[count_++];
        made.copy = copy;
        for (int k = 0; k <= loop_; ++k) made.along[k] = {where.start[k], where.axes[k].step};
        if (count_ == capacity) flush();
    }

    __attribute__((noinline)) void flush() {
        share_out(executor_, threads_, bands_, [&](int /*share*/, std::int64_t first, std::int64_t last) {
            for (std::int64_t band = first; band < last; ++band) run_band(band);
        });
        count_ = 0;
    }

private:
    static constexpr int capacity = 32;
    struct entry {
        patch_copy<Bits> copy;
        struct {
            std::int64_t start, step;
        } along[patch::most_loops];
    };

    /// A step along a patch's outermost axis belongs to the band that it starts in.
    void run_band(std::int64_t band) const {
        std::int64_t first[patch::most_loops];
        first[loop_] = band % along_ * steps_;
        for (std::int64_t k = loop_ - 1, rest = band / along_; k >= 0; rest /= extents_[k--])
            first[k] = rest % extents_[k];
        for (const entry& each : list_view<entry>(held_, count_)) {
            patch_copy<Bits> part = each.copy;
            bool is_empty = false;
            for (int k = 0; k <= loop_; ++k) {
                copy_axis& axis = part.axes[k];
                const auto steps_before = [&](std::int64_t index) {
                    return smaller(divide_up(larger<std::int64_t>(index - each.along[k].start, 0), each.along[k].step),
                                   axis.count);
                };
                const std::int64_t skipped = steps_before(first[k]);
                axis.count = steps_before(first[k] + (k == loop_ ? steps_ : 1)) - skipped;
                if (is_empty = axis.count == 0; is_empty) break;
                part.to += skipped * axis.to;
                part.from += skipped * axis.from;
            }
            if (!is_empty) part.run();
        }
    }

    const host& executor_;
    const std::int64_t* extents_;
    int threads_, loop_ = 0, count_ = 0;
    std::int64_t steps_ = 0, along_ = 0, bands_ = 0;
    entry held_[capacity];
};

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
        if (all.strides.at[last] != 1 || !(is_short || is_shuffled(step))) return false;
    }

    banded_copies<typename reader::bits> copies(executor, all.counts.at, Stage::rank,
                                                threads_for(executor.threads, elements * size / 16));
    if (!all.for_each_patch(runs, [&](const patch& where, const auto& copy) { copies.add(where, copy); })) return false;
    copies.flush();
    return true;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
