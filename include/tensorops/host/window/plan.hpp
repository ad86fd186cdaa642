// Cuts a convolution or a pool into tasks, and sizes their memory. All of it depends on the extents alone.
#pragma once

#include <tensorops/host/threads.hpp>
#include <tensorops/host/window/band.hpp>
#include <tensorops/host/window/tiles.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

struct window_problem {
    /// The `count` of each is the result's extent.
    band_axis axes[spatial_axes];
    std::int64_t images, groups, channels, features; // the last two of a group
    bool is_transposed = false;
    bool counts_pads = false;
    std::int64_t image_step = 0, channel_step = 0;                            // in the input
    std::int64_t group_weights = 0, feature_weights = 0, channel_weights = 0; // the steps in the weights

    /// The results of a transposed one fall into phases, `stride` apart. Each is a plain convolution with some taps.
    std::int64_t phases(int axis) const { return is_transposed ? axes[axis].stride : 1; }

    /// The windows for `count` results along an axis, from `first`, or for those of them that are in its phase.
    band_axis part(int axis, std::int64_t first, std::int64_t count) const {
        band_axis a = axes[axis];
        a.count = divide_up(count, phases(axis));
        if (!is_transposed) {
            a.before -= first * a.stride;
            return a;
        }
        const window_axis whole = a;
        const std::int64_t period = tap_period(a.stride, a.dilation);
        std::int64_t last = whole.taps - 1;
        while (last >= 0 && last >= whole.taps - period && (first - whole.place(0, last)) % whole.stride != 0) --last;
        a.taps = last < 0 || last < whole.taps - period ? 0 : last / period + 1;
        a.before = (whole.place(0, last) - first) / whole.stride;
        a.dilation = period * whole.dilation / whole.stride;
        a.stride = 1;
        a.first_weight = last * a.weight_step;
        a.weight_step *= -period;
        return a;
    }
};

/// A task is a block of results, in some features of one group or in all the features of some groups.
struct window_plan {
    std::int64_t block[spatial_axes]{1, 1, 1}, blocks[spatial_axes]{};
    bool expands[spatial_axes]{true, false, false};
    std::int64_t channels, features, groups; // that are worked on at once
    std::int64_t feature_tasks, group_tasks;
    // In elements. Those of the sums and the results are for one feature.
    std::int64_t band_size, taps, sums_size, results_size;
    std::int64_t line;

    window_plan(const window_problem& p, std::int64_t element_size) : line(tuning::cache_line / element_size) {
        const bool is_thin = p.features <= tuning::thin_features;
        const std::int64_t room = tuning::band_bytes / element_size;
        const std::int64_t phases = saturating_multiply(p.phases(1), p.phases(2));
        std::int64_t positions = larger<std::int64_t>(
            smaller(tuning::window_block(is_thin), tuning::interleaved_results / tile_rows / phases), 1);
        band_layout largest = cut(p, positions);
        while (positions >= 2 * tuning::least_window_block &&
               largest.channel_size > room / larger<std::int64_t>(p.channels, 1))
            largest = cut(p, positions = positions * 3 / 4);

        const std::int64_t fitting = larger<std::int64_t>(room / largest.channel_size, 1);
        channels = even_cut(p.channels, fitting);
        results_size = block[1] * block[2] + simd_lanes;
        features = even_cut(p.features,
                            p.is_transposed
                                ? smaller(larger<std::int64_t>(tuning::interleaved_results / results_size, tile_rows),
                                          tuning::window_features)
                                : tuning::window_features,
                            tile_rows);
        // Channels that are neighbours in memory are copied a vector at a time.
        const std::int64_t wanted =
            larger(tuning::window_block(true) / largest.channel_size, p.channel_step == 1 ? line : 1);
        groups = is_thin ? even_cut(p.groups, smaller(wanted, fitting) / larger<std::int64_t>(p.channels, 1)) : 1;
        feature_tasks = divide_up(p.features, features);
        group_tasks = divide_up(p.groups, groups);
        band_size = saturating_add(saturating_multiply(groups * channels, largest.channel_size), window_overrun);
        taps = saturating_multiply(channels, largest.taps());
        sums_size = (divide_up(largest.axes[1].count * largest.axes[2].length + window_overrun, line) | 1) * line;
    }

    std::int64_t tasks(const window_problem& p) const {
        return p.images * blocks[0] * blocks[1] * blocks[2] * group_tasks * feature_tasks;
    }

    int threads(const window_problem& p, int available) const {
        const std::int64_t terms = taps / channels * p.channels / tuning::terms_per_element + 1;
        const std::int64_t work = saturating_multiply(tasks(p) * groups * features * block[1] * block[2], terms);
        return static_cast<int>(smaller<std::int64_t>(threads_for(available, work), tasks(p)));
    }

    band_layout layout_of(band_layout given) const {
        for (int k = 0; k < spatial_axes; ++k) given.axes[k].lay_out(expands[k]);
        given.finish(line);
        return given;
    }

private:
    /// The size of equal parts of `all`, which are at most `most` but for being a multiple of `unit`.
    static std::int64_t even_cut(std::int64_t all, std::int64_t most, std::int64_t unit = 1) {
        if (all <= most || all == 0) return larger<std::int64_t>(all, 1);
        return round_up(divide_up(all, divide_up(all, larger<std::int64_t>(most, 1))), unit);
    }

    /// Chooses blocks of about so many windows, and gives a layout that none of theirs exceeds.
    band_layout cut(const window_problem& p, std::int64_t positions) {
        const std::int64_t height = divide_up(p.axes[1].count, p.phases(1));
        const std::int64_t width = divide_up(p.axes[2].count, p.phases(2));
        const bool is_flat = height == 1 || p.axes[1].taps == 1;
        const std::int64_t columns = even_cut(
            width, is_flat ? positions : larger<std::int64_t>(positions / 8, smaller<std::int64_t>(positions, 128)),
            simd_lanes);
        const std::int64_t counts[] = {1, even_cut(height, positions / columns), columns};
        band_layout largest;
        for (int k = 0; k < spatial_axes; ++k) {
            block[k] = k == 0 ? 1 : smaller(counts[k] * p.phases(k), p.axes[k].count);
            blocks[k] = divide_up(p.axes[k].count, block[k]);
            band_axis& a = largest.axes[k] = p.part(k, 0, block[k]);
            if (p.is_transposed) a.taps = divide_up(p.axes[k].taps, tap_period(p.axes[k].stride, p.axes[k].dilation));
            a.before = 0;
            a.lay_out(false);
            // What lies between two rows of windows is multiplied too, so there must not be much of it.
            expands[k] = k == 0 || a.taps * a.count <= saturating_multiply(a.planes, a.length) ||
                         (k == 2 && counts[1] > 1 && a.length - a.count > a.count / 3);
        }
        return layout_of(largest);
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
