// Attention for many queries. Each has a lane, so the softmax needs no sums across lanes, and keys and values are
// broadcast from where they lie: both products are made transposed.
#pragma once

#include <tensorops/host/attention/panel.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// out = a b + out * kept, or without `kept` only a b. `b`, `out` and `kept` have rows of `tile_columns`.
template <class T>
struct strip_product {
    plane<const T> a;
    const T* b;
    T* out;
    const T* kept;
    std::int64_t rows, depth;
};

template <int Rows, int Vectors, class T>
__attribute__((noinline)) void multiply_strip_rows(const strip_product<T>& p, std::int64_t& done) {
    constexpr int width = tile_columns<T>;
    std::int64_t row = done;
    for (; row + Rows <= p.rows; row += Rows) {
        register_tile<T, Rows, Vectors> tile;
        const T* a = p.a.data + row * p.a.row_stride;
#pragma GCC unroll 2
        for (std::int64_t k = 0; k < p.depth; ++k)
            tile.add_product(a + k * p.a.column_stride, p.a.row_stride, p.b + k * width);
        T* out = p.out + row * width;
        if (p.kept != nullptr) {
#pragma GCC unroll 32
            for (int i = 0; i < Rows * Vectors; ++i) {
                const int column = i % Vectors * simd_lanes;
                simd<T>& sum = tile.sums[i / Vectors][i % Vectors];
                sum = multiply_add(load(out + i / Vectors * width + column), load(p.kept + column), sum);
            }
        }
        tile.write(out, width, false);
    }
    done = row;
}

template <int Vectors, class T>
TENSOROPS_INLINE void multiply_strip_by(const strip_product<T>& p) {
    std::int64_t done = 0;
    multiply_strip_rows<tile_rows, Vectors>(p, done);
    if (done != p.rows) multiply_strip_rows<4, Vectors>(p, done);
    if (done != p.rows) multiply_strip_rows<1, Vectors>(p, done);
}

/// The first `columns` columns of a strip.
template <class T>
void multiply_strip_columns(strip_product<T> p, std::int64_t columns) {
    if (2 * columns > tile_columns<T>) return multiply_strip_by<tile_vectors<T>>(p);
    for (std::int64_t c = 0; c < columns; c += simd_lanes)
        multiply_strip_by<1, T>({p.a, p.b + c, p.out + c, p.kept == nullptr ? nullptr : p.kept + c, p.rows, p.depth});
}

/// Turns a strip's scores into weights, and moves its running maxima and sums on. `kept` gets what the earlier weights
/// are to be multiplied by.
template <class T>
__attribute__((noinline)) void weigh_columns(T* scores, std::int64_t keys, std::int64_t columns, T* highest, T* weights,
                                             T* kept) {
    constexpr int width = tile_columns<T>;
    for (std::int64_t c = 0; c < columns; c += simd_lanes) {
        simd<T> most[2] = {load(highest + c), load(scores + (keys - 1) * width + c)};
        for (std::int64_t key = 0; key + 1 < keys; key += 2)
            for (int i = 0; i < 2; ++i) most[i] = larger_lanes(load(scores + (key + i) * width + c), most[i]);
        most[0] = larger_lanes(most[1], most[0]);
        const simd<T> origin = origin_of_scores(most[0]);
        simd<T> sum = 0;
#pragma GCC unroll 2
        for (std::int64_t key = 0; key < keys; ++key) {
            const simd<T> weight = weight_of(load(scores + key * width + c) - origin);
            store(scores + key * width + c, weight);
            sum = sum + weight;
        }
        const simd<T> factor = weight_of(load(highest + c) - origin);
        store(kept + c, factor);
        store(weights + c, multiply_add(load(weights + c), factor, sum));
        store(highest + c, most[0]);
    }
}

template <class T>
class wide_attention {
    static constexpr int width = tile_columns<T>;
    static constexpr std::int64_t block = tuning::attended_keys;

public:
    wide_attention(const attention_tasks& all, scratch_cutter<T>& from, bool converts, bool has_mask)
        : columns_(round_up(all.panel_rows, width)), rows_(from.take(all.panel_rows * padded_pitch<T>(all.features))),
          queries_(from.take(columns_ * all.features)), sums_(from.take(columns_ * all.values)),
          highest_(from.take(columns_)), weights_(from.take(columns_)), scores_(from.take(block * width)),
          bias_(from.take(has_mask ? 2 * block * width : 0)),
          keys_(from.take(converts ? block * padded_pitch<T>(all.features) : 0)),
          values_(from.take(converts ? block * padded_pitch<T>(all.values) : 0)) {}

    /// Writes each row's partial result. The rows of `out` have room for whole vectors.
    template <class Panel>
    __attribute__((noinline)) void run(const Panel& p, plane<T> out) const {
        const attention_tasks& all = p.all;
        const std::int64_t pitch = padded_pitch<T>(all.features);
        p.scale_queries(rows_, pitch);
        __builtin_memset(queries_, 0, static_cast<std::size_t>(columns_ * all.features) * sizeof(T));
        pack_panels(queries_, all.features * width, plane<const T>{rows_, 1, pitch}, all.features, p.rows);
        __builtin_memset(sums_, 0, static_cast<std::size_t>(columns_ * all.values) * sizeof(T));
        for (std::int64_t c = 0; c < columns_; c += simd_lanes) {
            store(highest_ + c, simd<T>(-lane_infinity<T>));
            store(weights_ + c, simd<T>(0));
        }
        for (std::int64_t key = p.first_key; key < p.last_key; key += block) {
            const std::int64_t count = smaller(block, p.last_key - key);
            const plane<const T> k = readable(keys_, shifted(p.k, key, 0), count, all.features);
            const plane<const T> v = readable(values_, shifted(p.v, key, 0), count, all.values);
            for (std::int64_t c = 0; c < p.rows; c += width) attend(p, c, k, v, key, count);
        }
        for (std::int64_t c = 0; c < p.rows; c += width)
            pack_rows(out.data + c * out.row_stride, out.row_stride, plane<const T>{sums_ + c * all.values, 1, width},
                      smaller<std::int64_t>(width, p.rows - c), all.values);
        for (std::int64_t r = 0; r < p.rows; ++r) {
            out.data[r * out.row_stride + all.values] = highest_[r];
            out.data[r * out.row_stride + all.values + 1] = weights_[r];
        }
    }

private:
    /// Rows that lie far apart would crowd a few sets of the cache, but copying them costs more than that does.
    template <class S>
    static plane<const T> readable([[maybe_unused]] T* buffer, plane<const S> from, [[maybe_unused]] std::int64_t rows,
                                   [[maybe_unused]] std::int64_t columns) {
        if constexpr (std::is_same_v<S, T>)
            return from;
        else
            return contiguous_rows(buffer, from, rows, columns);
    }

    /// One strip of queries, from column `c`, and one block of keys.
    template <class Panel>
    void attend(const Panel& p, std::int64_t c, plane<const T> k, plane<const T> v, std::int64_t key,
                std::int64_t count) const {
        const attention_tasks& all = p.all;
        const std::int64_t columns = smaller<std::int64_t>(width, p.rows - c);
        count = smaller(count, all.keys_seen_by(p.first_row + c + columns - 1) - key);
        if (count <= 0) return;
        if constexpr (Panel::has_mask) {
            T* const by_row = bias_ + block * width;
            bool is_seen = false;
            for (std::int64_t r = 0; r < columns; ++r) is_seen |= p.read_bias(by_row + r * block, c + r, key, count);
            if (!is_seen) return;
            pack_rows(bias_, width, plane<const T>{by_row, 1, block}, count, columns);
        }
        multiply_strip_columns<T>({k, queries_ + c * all.features, scores_, nullptr, count, all.features}, columns);
        for (std::int64_t first = 0; Panel::has_mask && first < columns; first += simd_lanes)
            for (std::int64_t i = first; i < count * width; i += width)
                store(scores_ + i, with_bias(load(scores_ + i), load(bias_ + i)));
        // A key is hidden from the rows before the first that sees it.
        for (std::int64_t i = larger<std::int64_t>(all.keys_seen_by(p.first_row + c) - key, 0); i < count; ++i) {
            const std::int64_t hidden = (key + i - all.keys + all.queries) * all.group - p.first_row - c;
            for (std::int64_t r = 0; r < hidden; r += simd_lanes)
                store(scores_ + i * width + r, choose(first_lanes(static_cast<int>(hidden - r)),
                                                      simd<T>(-lane_infinity<T>), load(scores_ + i * width + r)));
        }
        alignas(64) T kept[width]{};
        weigh_columns(scores_, count, columns, highest_ + c, weights_ + c, kept);
        multiply_strip_columns<T>({transposed(v), scores_, sums_ + c * all.values, kept, all.values, count}, columns);
    }

    std::int64_t columns_;
    T *rows_, *queries_, *sums_, *highest_, *weights_, *scores_, *bias_, *keys_, *values_;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
