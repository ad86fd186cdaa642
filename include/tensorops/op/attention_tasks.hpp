// How an executor divides attention into tasks, and how the pieces of a long cache come together again.
#pragma once

#include <tensorops/op/attention.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// The queries of all the heads that share a key head are rows of one matrix, position by position. A task is a panel
/// of those rows, and a piece of the keys. The division depends on the extents alone, and so the results do too.
struct attention_tasks {
    std::int64_t matrices; // key heads, in all the batches
    std::int64_t key_heads, group;
    std::int64_t queries, keys, features, values;
    bool causal;
    std::int64_t panel_rows = 0, panels = 0; // of each matrix
    std::int64_t piece_keys = 0, pieces = 1;

    template <class Job, class Q, class K>
    attention_tasks(const Job& job, const Q& q, const K& k, bool is_causal)
        : key_heads(extent_from_end(k, -3)), group(extent_from_end(q, -3) / key_heads), queries(q.extent(-2)),
          keys(k.extent(-2)), features(q.extent(-1)), values(job.extent(Job::rank - 1)), causal(is_causal) {
        matrices = job.size() / values / rows();
    }

    constexpr std::int64_t rows() const { return queries * group; }
    constexpr std::int64_t count() const { return matrices * panels * pieces; }

    /// Pieces have a multiple of `least_keys`. They are made until there are `tasks`, or `partial_rows` to merge.
    constexpr void divide(std::int64_t most_rows, std::int64_t least_keys, std::int64_t tasks,
                          std::int64_t partial_rows) {
        panel_rows = smaller(most_rows, rows());
        panels = divide_up(rows(), panel_rows);
        const std::int64_t wanted = smaller(tasks / (matrices * panels), partial_rows / (matrices * rows()));
        piece_keys =
            larger<std::int64_t>(divide_up(keys, larger<std::int64_t>(wanted, 1) * least_keys), 1) * least_keys;
        pieces = larger<std::int64_t>(divide_up(keys, piece_keys), 1);
    }

    /// How many keys a row may see.
    constexpr std::int64_t keys_seen_by(std::int64_t row) const {
        return causal ? keys - (queries - 1 - row / group) : keys;
    }

    /// Sets the batch axes of a position in the result, and returns the key head.
    template <class Extents, int Rank>
    constexpr std::int64_t locate(const Extents& result, std::int64_t matrix, std::int64_t (&at)[Rank]) const {
        std::int64_t batch = matrix / key_heads;
        for (int k = Rank - 4; k >= 0; --k) {
            at[k] = batch % result.extent(k);
            batch /= result.extent(k);
        }
        return matrix % key_heads;
    }

    /// A piece leaves, for each row, its sums of weighted values, then its highest score and its sum of weights.
    constexpr std::int64_t partial_size() const { return values + 2; }
    constexpr std::int64_t partial_elements() const {
        return pieces == 1 ? 0 : matrices * pieces * rows() * partial_size();
    }
    constexpr std::int64_t partial_at(std::int64_t matrix, std::int64_t piece, std::int64_t row) const {
        return ((matrix * pieces + piece) * rows() + row) * partial_size();
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
