// One thread's tasks of a convolution or a pool: it fills bands, runs strips over them, and hands on the results.
#pragma once

#include <tensorops/host/window/plan.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Finished results: `rows` by `columns` in each of some features, from a position of the image, the feature and the
/// three spatial axes.
template <class T>
struct window_results {
    std::int64_t at[2 + spatial_axes];
    std::int64_t features, rows, columns;
    const T* elements;
    std::int64_t feature_pitch, row_pitch;
};

/// It hides the stage, so that everything before it is compiled once for each set of element types.
template <class T>
struct window_sink {
    void (*finish)(const void* job, const window_results<T>&) = nullptr;
    const void* job = nullptr;
    /// Where the results will be stored, and the bytes along each axis, so that those lines can be fetched ahead.
    const void* stored = nullptr;
    std::int64_t steps[2 + spatial_axes]{};
};

template <window_terms_are Terms, class T, class X, class W>
class window_tasks {
public:
    window_tasks(const window_problem& p, const window_plan& plan, T* memory) : p_(p), plan_(plan), from_{memory} {
        const std::int64_t held = plan.groups * plan.features;
        const std::int64_t words = saturating_multiply(plan.taps, sizeof(std::int64_t) / sizeof(T));
        starts_ = reinterpret_cast<std::int64_t*>(from_.take(words));
        weight_places_ = reinterpret_cast<std::int64_t*>(from_.take(words));
        band_ = from_.take(plan.band_size);
        weights_ = from_.take(tile_rows * padded_pitch<T>(tuning::window_terms));
        sums_ = from_.take((plan.channels < p.channels ? held : tile_rows) * plan.sums_size);
        results_ = from_.take((p.is_transposed ? held : tile_rows) * plan.results_size);
        counts_ = from_.take(Terms == window_terms_are::summed ? plan.sums_size : 0);
    }

    std::int64_t elements() const { return from_.used; }

    __attribute__((noinline)) void run(const X* x, const W* w, std::int64_t first, std::int64_t last,
                                       window_sink<T> sink) {
        x_ = x;
        w_ = w;
        sink_ = sink;
        for (std::int64_t task = first; task < last; ++task) {
            const std::int64_t of_block = task / plan_.feature_tasks / plan_.group_tasks;
            const bool is_new = task == first || task % (plan_.feature_tasks * plan_.group_tasks) == 0;
            if (is_new) locate(of_block);
            group_ = task / plan_.feature_tasks % plan_.group_tasks * plan_.groups;
            feature_ = task % plan_.feature_tasks * plan_.features;
            groups_ = smaller(plan_.groups, p_.groups - group_);
            features_ = smaller(plan_.features, p_.features - feature_);
            const std::int64_t across = smaller(p_.phases(2), count_[2]);
            const std::int64_t phases = smaller(p_.phases(1), count_[1]) * across;
            for (std::int64_t phase = 0; phase < phases; ++phase) {
                if (is_new || phases != 1) start_phase(phase / across, phase % across);
                run_phase(!is_new && phases == 1 && feature_ != 0 && plan_.channels >= p_.channels);
            }
            if (p_.is_transposed) hand_on(0, groups_ * features_, results_, plan_.results_size, count_[2]);
        }
    }

private:
    void locate(std::int64_t block) {
        for (int k = spatial_axes - 1; k >= 0; block /= plan_.blocks[k--]) {
            first_[k] = block % plan_.blocks[k] * plan_.block[k];
            count_[k] = smaller(plan_.block[k], p_.axes[k].count - first_[k]);
        }
        image_ = block;
    }

    __attribute__((noinline)) void start_phase(std::int64_t row, std::int64_t column) {
        phase_ = row * count_[2] + column;
        layout_ = plan_.layout_of({{p_.part(0, first_[0], 1), p_.part(1, first_[1] + row, count_[1] - row),
                                    p_.part(2, first_[2] + column, count_[2] - column)}});
        layout_.list_taps(plan_.channels, p_.channel_weights, starts_, weight_places_);
        weights_run_on_ = true;
        for (std::int64_t i = 0; i < smaller<std::int64_t>(plan_.channels, 2) * layout_.taps(); ++i)
            weights_run_on_ = weights_run_on_ && weight_places_[i] == i;
        // Lanes that are never stored read the gaps too, and must not meet what is slow to compute with.
        const std::int64_t used =
            layout_.axes[0].planes * layout_.axes[1].planes * layout_.axes[2].planes * layout_.plane_size;
        for (std::int64_t c = 0; c < plan_.groups * plan_.channels; ++c)
            for (std::int64_t i = layout_.is_padded ? 0 : used / simd_lanes * simd_lanes;
                 i < layout_.channel_size + window_overrun; i += simd_lanes)
                store(band_ + c * layout_.channel_size + i, simd<T>(window_pad<Terms, T>));
        if constexpr (Terms == window_terms_are::summed) {
            const auto& [z, y, x] = layout_.axes;
            for (std::int64_t i = 0; i < layout_.positions() + simd_lanes; ++i)
                counts_[i] = static_cast<T>(z.counted_taps(0, p_.counts_pads) *
                                            y.counted_taps(i / layout_.pitch, p_.counts_pads) *
                                            x.counted_taps(i % layout_.pitch, p_.counts_pads));
        }
    }

    void run_phase(bool is_filled) {
        for (std::int64_t channel = 0; channel == 0 || channel < p_.channels; channel += plan_.channels) {
            const std::int64_t channels = smaller(plan_.channels, p_.channels - channel);
            if (!is_filled)
                fill_band(band_, layout_, x_,
                          image_ * p_.image_step + (group_ * p_.channels + channel) * p_.channel_step,
                          groups_ * channels, p_.channel_step);
            for (std::int64_t g = 0; g < groups_; ++g) {
                for (std::int64_t f = 0, rows = 0; f < features_; f += rows) {
                    rows = strip_features(features_ - f);
                    T* const sums = sums_ + (plan_.channels < p_.channels ? (g * features_ + f) * plan_.sums_size : 0);
                    run_strip(band_ + g * channels * layout_.channel_size, channels * layout_.taps(),
                              (group_ + g) * p_.group_weights + (feature_ + f) * p_.feature_weights +
                                  channel * p_.channel_weights,
                              rows, sums, channel != 0, destination_of(g * features_ + f));
                    if (channel + channels == p_.channels) finish_strip(g * features_ + f, rows, sums);
                }
            }
        }
    }

    /// Positions follow the stored elements closely enough where a block has whole rows, or one.
    destination destination_of(std::int64_t feature) const {
        const std::int64_t* steps = sink_.steps;
        if (p_.is_transposed || (count_[1] > 1 && count_[2] != p_.axes[2].count)) return {};
        return {.data = sink_.stored,
                .offset = image_ * steps[0] + (group_ * p_.features + feature_ + feature) * steps[1] +
                          first_[0] * steps[2] + first_[1] * steps[3] + first_[2] * steps[4],
                .row_bytes = steps[1],
                .column_bytes = steps[4]};
    }

    void run_strip(const T* band, std::int64_t taps, std::int64_t first_weight, std::int64_t rows, T* sums, bool adds,
                   const destination& soon) {
        const std::int64_t most = taps <= tuning::window_terms ? tuning::window_terms
                                                               : divide_up(taps, divide_up(taps, tuning::window_terms));
        for (std::int64_t k = 0; k == 0 || k < taps; k += most) {
            window_strip<T> s{.band = band,
                              .starts = starts_ + k,
                              .taps = smaller(most, taps - k),
                              .weights = {weights_, padded_pitch<T>(tuning::window_terms), 1},
                              .sums = {sums, plan_.sums_size, 1},
                              .adds = adds || k != 0,
                              .soon = k + most >= taps ? soon : destination{}};
            if constexpr (Terms == window_terms_are::weighted) {
                if (weights_run_on_ && s.taps != 0)
                    s.weights =
                        contiguous_rows<T, W>(weights_, {w_ + first_weight + k, p_.feature_weights, 1}, rows, s.taps);
                else
                    for (std::int64_t r = 0; r < rows; ++r)
                        for (std::int64_t i = 0; i < s.taps; ++i)
                            weights_[r * s.weights.row_stride + i] =
                                static_cast<T>(+w_[first_weight + r * p_.feature_weights + weight_places_[k + i]]);
            }
            run_window_strip<Terms>(s, rows, layout_.positions());
        }
    }

    /// `feature` counts from the task's first.
    void finish_strip(std::int64_t feature, std::int64_t features, T* sums) {
        const std::int64_t rows = layout_.axes[1].count;
        const std::int64_t columns = layout_.axes[2].count;
        const std::int64_t pitch = layout_.pitch;
        if constexpr (Terms == window_terms_are::summed)
            for (std::int64_t i = 0; i < layout_.positions(); i += simd_lanes)
                store(sums + i, divide(load(sums + i), load(counts_ + i)));
        if (!p_.is_transposed && (pitch == columns || rows == 1 || columns >= tuning::closed_up_row))
            return hand_on(feature, features, sums, plan_.sums_size, pitch);
        const std::int64_t row_step = p_.phases(1) * count_[2];
        const std::int64_t step = p_.phases(2);
        for (std::int64_t f = 0; f < features; ++f) {
            T* to = results_ + (p_.is_transposed ? feature + f : f) * plan_.results_size + phase_;
            const T* from = sums + f * plan_.sums_size;
            for (std::int64_t r = 0; r < rows; ++r, to += row_step, from += pitch) {
                if (step == 1 && p_.phases(1) == 1)
                    for (std::int64_t c = 0; c < columns; c += simd_lanes) store(to + c, load(from + c));
                else
                    for (std::int64_t c = 0; c < columns; ++c) to[c * step] = from[c];
                if (r + 1 == rows) break;
            }
        }
        if (!p_.is_transposed) hand_on(feature, features, results_, plan_.results_size, columns);
    }

    void hand_on(std::int64_t feature, std::int64_t features, const T* elements, std::int64_t feature_pitch,
                 std::int64_t row_pitch) const {
        sink_.finish(sink_.job,
                     {.at = {image_, group_ * p_.features + feature_ + feature, first_[0], first_[1], first_[2]},
                      .features = features,
                      .rows = count_[1],
                      .columns = count_[2],
                      .elements = elements,
                      .feature_pitch = feature_pitch,
                      .row_pitch = row_pitch});
    }

    const window_problem& p_;
    const window_plan& plan_;
    scratch_cutter<T> from_;
    std::int64_t *starts_, *weight_places_;
    T *band_, *weights_, *sums_, *results_, *counts_;
    const X* x_ = nullptr;
    const W* w_ = nullptr;
    window_sink<T> sink_;

    // The task at hand.
    std::int64_t image_ = 0, first_[spatial_axes]{}, count_[spatial_axes]{};
    std::int64_t group_ = 0, groups_ = 0, feature_ = 0, features_ = 0;
    band_layout layout_;
    std::int64_t phase_ = 0; // where its first result lies in the block
    bool weights_run_on_ = false;
};

template <window_terms_are Terms, class T>
__attribute__((noinline)) std::int64_t window_scratch_bytes(const window_problem& p, int threads) {
    const window_plan plan(p, sizeof(T));
    return saturating_multiply(window_tasks<Terms, T, T, T>(p, plan, nullptr).elements(),
                               plan.threads(p, threads) * std::int64_t{sizeof(T)});
}

template <window_terms_are Terms, class T, class X, class W>
__attribute__((noinline)) void run_windows(const window_problem& p, const host& executor, T* scratch, const X* x,
                                           const W* w, window_sink<T> sink) {
    const window_plan plan(p, sizeof(T));
    const std::int64_t each = window_tasks<Terms, T, X, W>(p, plan, nullptr).elements();
    share_out(executor, plan.threads(p, executor.threads), plan.tasks(p),
              [&](int share, std::int64_t first, std::int64_t last) {
                  window_tasks<Terms, T, X, W>(p, plan, scratch + share * each).run(x, w, first, last, sink);
              });
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
