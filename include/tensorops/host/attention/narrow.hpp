// Attention for a few queries, as in decoding. It is bound by reading the cache, so that is read once, where it is, and
// each product fetches what the next will read.
#pragma once

#include <tensorops/host/attention/panel.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Walks through the cache lines of some rows, in order.
struct row_fetcher {
    std::uintptr_t row;
    std::int64_t pitch, length, byte = 0;

    template <class S>
    row_fetcher(plane<const S> x, std::int64_t first_row, std::int64_t columns)
        : row(reinterpret_cast<std::uintptr_t>(x.data) +
              static_cast<std::uintptr_t>(first_row) * static_cast<std::uintptr_t>(x.row_stride) * sizeof(S)),
          pitch(wrapping_multiply_add(x.row_stride, sizeof(S), 0)), length(columns * std::int64_t{sizeof(S)}) {}

    template <int Bytes>
    TENSOROPS_INLINE void fetch() {
        for (int i = 0; i < Bytes; i += tuning::cache_line)
            prefetch_line<2>(row + static_cast<std::uintptr_t>(byte + i));
        byte += Bytes;
        if (byte < length) return;
        byte = 0;
        row += static_cast<std::uintptr_t>(pitch);
    }
};

/// The scores of `Rows` queries for `keys` keys, and up to 3 more.
template <int Rows, class T, class K>
__attribute__((noinline)) void score_keys(plane<const T> q, plane<const K> k, std::int64_t keys, std::int64_t features,
                                          T* scores, std::int64_t pitch, row_fetcher& fetcher) {
    const std::int64_t whole = features / simd_lanes * simd_lanes;
    row_fetcher ahead = fetcher;
    for (std::int64_t key = 0; key < keys; key += 4) {
        const K* lines[4];
        for (int i = 0; i < 4; ++i) lines[i] = k.data + smaller(key + i, keys - 1) * k.row_stride;
        register_tile<T, Rows, 4> tile;
        const auto step = [&](std::int64_t d, std::int64_t count) __attribute__((always_inline)) {
            simd<T> x[Rows];
            for (int r = 0; r < Rows; ++r) x[r] = loaded_once(load(q.data + r * q.row_stride + d));
#pragma GCC unroll 4
            for (int i = 0; i < 4; ++i) {
                const simd<T> y = loaded_once(load_as<T>(lines[i] + d, count));
                for (int r = 0; r < Rows; ++r) tile.sums[r][i] = multiply_add(x[r], y, tile.sums[r][i]);
            }
        };
        for (std::int64_t d = 0; d < whole; d += simd_lanes) {
            ahead.fetch<2 * simd_lanes * sizeof(K)>();
            if constexpr (Rows == 1) ahead.fetch<2 * simd_lanes * sizeof(K)>();
            step(d, simd_lanes);
        }
        if (whole != features) step(whole, features - whole);
        for (int r = 0; r < Rows; ++r) store(scores + r * pitch + key, sum_lanes(tile.sums[r]));
    }
    fetcher = ahead;
}

/// Adds the weighted values of `keys` keys to the sums of `Rows` queries, which are first multiplied by `kept`.
template <int Rows, class T, class V>
__attribute__((noinline)) void add_values(plane<const T> weights, plane<const V> v, std::int64_t keys,
                                          std::int64_t values, const T* kept, plane<T> sums, row_fetcher& fetcher) {
    row_fetcher ahead = fetcher;
    const auto add_columns = [&]<int Vectors>(std::int64_t c, int columns) __attribute__((always_inline)) {
        register_tile<T, Rows, Vectors> tile;
        for (std::int64_t key = 0; key < keys; ++key) {
            ahead.fetch<Vectors * simd_lanes * sizeof(V) * Rows / 2>();
            tile.add_product(weights.data + key, weights.row_stride, v.data + key * v.row_stride + c, columns);
        }
#pragma GCC unroll 16
        for (int i = 0; i < Rows * Vectors; ++i) {
            T* sum = sums.data + i / Vectors * sums.row_stride + c + i % Vectors * simd_lanes;
            store(sum, multiply_add(load(sum), simd<T>(kept[i / Vectors]), tile.sums[i / Vectors][i % Vectors]));
        }
    };
    constexpr int vectors = sizeof(T) == 8 ? 2 : 4;
    std::int64_t c = 0;
    for (; c + vectors * simd_lanes <= values; c += vectors * simd_lanes)
        add_columns.template operator()<vectors>(c, vectors * simd_lanes);
    for (; c < values; c += simd_lanes) add_columns.template operator()<1>(c, static_cast<int>(values - c));
    fetcher = ahead;
}

/// As `weigh_columns`, for the scores of one query. Those from `keys` on are hidden, and the factor is returned.
template <class T>
__attribute__((noinline)) T weigh_row(T* scores, std::int64_t keys, std::int64_t count, T& highest, T& weights) {
    simd<T> most = highest;
    for (std::int64_t i = 0; i < count; i += simd_lanes) {
        const simd<T> score =
            choose(first_lanes(static_cast<int>(keys - i)), load(scores + i), simd<T>(-lane_infinity<T>));
        store(scores + i, score);
        most = larger_lanes(score, most);
    }
    const T before = highest;
    for (int lane = 0; lane < simd_lanes; ++lane) highest = larger_lanes(most[lane], highest);
    const T origin = origin_of_scores(highest);
    simd<T> sum = 0;
    for (std::int64_t i = 0; i < count; i += simd_lanes) {
        const simd<T> weight = weight_of(load(scores + i) - origin);
        store(scores + i, weight);
        sum = sum + weight;
    }
    const T kept = weight_of(simd<T>(before - origin))[0];
    T total = 0;
    for (int lane = 0; lane < simd_lanes; ++lane) total += sum[lane];
    weights = multiply_add(weights, kept, total);
    return kept;
}

/// It needs keys and values with contiguous rows.
template <class T>
class narrow_attention {
    static constexpr std::int64_t block = tuning::streamed_keys;
    static constexpr std::int64_t pitch = block + simd_lanes;

public:
    narrow_attention(const attention_tasks& all, scratch_cutter<T>& from)
        : queries_(from.take(all.panel_rows * padded_pitch<T>(all.features))),
          scores_(from.take(all.panel_rows * pitch)), bias_(from.take(all.panel_rows * pitch)) {}

    /// As `wide_attention::run`.
    template <class Panel>
    __attribute__((noinline)) void run(const Panel& p, plane<T> out) const {
        const attention_tasks& all = p.all;
        const plane<const T> q{queries_, padded_pitch<T>(all.features), 1};
        p.scale_queries(queries_, q.row_stride);
        __builtin_memset(out.data, 0, static_cast<std::size_t>(p.rows * out.row_stride) * sizeof(T));
        T highest[tuning::narrow_attending_rows];
        T weights[tuning::narrow_attending_rows]{};
        T kept[tuning::narrow_attending_rows];
        for (T& each : highest) each = -lane_infinity<T>;
        for (std::int64_t key = p.first_key; key < p.last_key; key += block) {
            const std::int64_t count = smaller(block, p.last_key - key);
            if constexpr (Panel::has_mask) {
                bool is_seen = false;
                for (std::int64_t r = 0; r < p.rows; ++r) is_seen |= p.read_bias(bias_ + r * pitch, r, key, count);
                if (!is_seen) continue;
            }
            row_fetcher values(p.v, key, all.values);
            for (std::int64_t r = 0; r < p.rows; r += 2)
                (r + 1 < p.rows ? score_keys<2, T, element<decltype(p.k)>>
                                : score_keys<1, T, element<decltype(p.k)>>)(shifted(q, r, 0), shifted(p.k, key, 0),
                                                                            count, all.features, scores_ + r * pitch,
                                                                            pitch, values);
            for (std::int64_t r = 0; r < p.rows; ++r) {
                for (std::int64_t i = r * pitch; Panel::has_mask && i < r * pitch + count; i += simd_lanes)
                    store(scores_ + i, with_bias(load(scores_ + i), load(bias_ + i)));
                const std::int64_t seen = smaller(all.keys_seen_by(p.first_row + r) - key, count);
                kept[r] = weigh_row(scores_ + r * pitch, larger<std::int64_t>(seen, 0), count, highest[r], weights[r]);
            }
            row_fetcher keys(p.k, key + block, all.features);
            for (std::int64_t r = 0; r < p.rows; r += 2)
                (r + 1 < p.rows
                     ? add_values<2, T, element<decltype(p.v)>>
                     : add_values<1, T, element<decltype(p.v)>>)({scores_ + r * pitch, pitch, 1}, shifted(p.v, key, 0),
                                                                 count, all.values, kept + r,
                                                                 {out.data + r * out.row_stride, out.row_stride, 1},
                                                                 keys);
        }
        for (std::int64_t r = 0; r < p.rows; ++r) {
            out.data[r * out.row_stride + all.values] = highest[r];
            out.data[r * out.row_stride + all.values + 1] = weights[r];
        }
    }

private:
    template <class Plane>
    using element = std::remove_cvref_t<decltype(*Plane::data)>;

    T *queries_, *scores_, *bias_;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
