// One task of attention on the host: some rows of queries, and the keys and values that they attend to.
#pragma once

#include <tensorops/host/matmul/thin.hpp>
#include <tensorops/op/attention_tasks.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// The rows of a matrix of queries, or of their mask: the heads of a group in turn, for each position.
template <class S>
struct grouped_rows {
    const S* data;
    std::int64_t head_stride, position_stride, column_stride;

    plane<const S> row(std::int64_t number, std::int64_t group) const {
        return {data + number % group * head_stride + number / group * position_stride, 0, column_stride};
    }
};

/// In place of a mask.
struct unmasked {};

/// It hides the stage, so that the loops are compiled once for each set of element types.
template <class T, class Q, class K, class V, class M>
struct attention_panel {
    const attention_tasks& all;
    T scale;
    grouped_rows<Q> q;
    plane<const K> k;
    plane<const V> v;
    grouped_rows<M> mask;
    std::int64_t first_row, rows, first_key, last_key;

    static constexpr bool has_mask = !std::is_same_v<M, unmasked>;

    /// Writes the scaled queries as rows, `pitch` apart, whose last vectors are filled up with zeros.
    void scale_queries(T* to, std::int64_t pitch) const {
        for (std::int64_t r = 0; r < rows; ++r, to += pitch) {
            pack_rows(to, 0, q.row(first_row + r, all.group), 1, all.features);
            for (std::int64_t d = 0; d < all.features; d += simd_lanes) store(to + d, load(to + d) * scale);
        }
    }

    /// Writes what the mask adds to some scores of a row, in whole vectors, and says whether it leaves any key seen.
    bool read_bias(T* to, std::int64_t row, std::int64_t key, std::int64_t count) const {
        const plane<const M> from = shifted(mask.row(first_row + row, all.group), 0, key);
        if (from.column_stride != 1) {
            pack_rows(to, 0, from, 1, count);
            for (std::int64_t i = 0; std::is_same_v<M, bool> && i < count; i += simd_lanes)
                store(to + i, bias_of<T>(load(to + i) != 0));
        }
        simd<bool> seen = false;
        for (std::int64_t i = 0; i < count; i += simd_lanes) {
            const int lanes = static_cast<int>(smaller<std::int64_t>(count - i, simd_lanes));
            if (from.column_stride == 1)
                store(to + i, bias_of<T>(lanes == simd_lanes ? load(from.data + i) : load(from.data + i, lanes)));
            seen = seen || (load(to + i) != -lane_infinity<T> && first_lanes(lanes));
        }
        return any(seen);
    }
};

/// exp(x) for x <= 0, without a branch. It is 0 where the result would be subnormal.
template <class V>
TENSOROPS_INLINE V weight_of(V x) {
    const auto parts = reduce_for_exp<exponent_bias<V>>(larger_lanes(by_precision<V>(-88, -709), x));
    return multiply(reduced_exp(parts.rest), reinterpret_lanes<lane_type<V>>(parts.exponent_field()));
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
