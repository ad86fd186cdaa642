// The kernels of attention. A block takes a panel of the rows that share a key head, and a piece of the keys; where
// there are several pieces, a second launch merges them in order.
#pragma once

#include <tensorops/gpu/ops/job.hpp>
#include <tensorops/op/attention_tasks.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

template <class T>
struct attention_work {
    static constexpr int most_threads = block_threads;
    attention_tasks all;
    T scale;
    T* partials;

    /// A block's task.
    template <int Rank>
    struct task {
        std::int64_t at[Rank]{}; // its batch
        std::int64_t matrix, head, piece, first_row, last_row, first_key, last_key;
    };
    template <class Emitter>
    TENSOROPS_DEVICE task<Emitter::rank> task_of(const Emitter& out, std::int64_t number) const {
        task<Emitter::rank> t{};
        t.matrix = number / all.pieces / all.panels;
        t.head = all.locate(out, t.matrix, t.at);
        t.piece = number % all.pieces;
        // The longest of causal tasks start first.
        t.first_row = (all.panels - 1 - number / all.pieces % all.panels) * all.panel_rows;
        t.last_row = smaller(t.first_row + all.panel_rows, all.rows());
        t.first_key = t.piece * all.piece_keys;
        t.last_key = smaller(t.first_key + all.piece_keys, all.keys_seen_by(t.last_row - 1));
        return t;
    }

    /// The offset of a row of the queries or of the mask. A row past the panel stands for its last.
    template <int Rank, class View>
    TENSOROPS_DEVICE std::int64_t offset_of_row(const task<Rank>& t, const View& x, std::int64_t row) const {
        row = smaller(row, t.last_row - 1);
        return offset_of_head<Rank>(x, t.at, t.head * all.group + row % all.group) +
               row / all.group * stride_from_end(x, -2);
    }

    template <class... Mask>
    static TENSOROPS_DEVICE T masked(T score, bool is_seen, [[maybe_unused]] std::int64_t row_offset,
                                     [[maybe_unused]] std::int64_t key, const Mask&... mask) {
        if (!is_seen) return -lane_infinity<T>;
        ((score = with_bias(score, bias_of<T>(static_cast<computed_type<typename Mask::value_type>>(
                                       read_element(mask.data() + row_offset + key * stride_from_end(mask, -1)))))),
         ...);
        return score;
    }

    /// Hands on `Width` sums of a row, from `column`: as the result, or with several pieces as a partial one.
    template <class Emitter, int Width>
    TENSOROPS_DEVICE void finish(const Emitter& out, task<Emitter::rank> t, std::int64_t row, std::int64_t column,
                                 T highest, T weights, const T (&sums)[Width], bool is_whole) const {
        constexpr int rank = Emitter::rank;
        const auto count = static_cast<int>(smaller<std::int64_t>(all.values - column, Width));
        if (row >= t.last_row || count <= 0) return;
        if (!is_whole) {
            T* partial = partials + all.partial_at(t.matrix, t.piece, row);
            TENSOROPS_UNROLL
            for (int i = 0; i < Width; ++i)
                if (i < count) partial[column + i] = sums[i];
            if (column == 0) partial[all.values] = highest;
            if (column == 0) partial[all.values + 1] = weights;
            return;
        }
        const T factor = normaliser_of(weights);
        T results[Width];
        TENSOROPS_UNROLL
        for (int i = 0; i < Width; ++i) results[i] = factor == 0 ? T{0} : sums[i] * factor;
        if constexpr (rank > 2) t.at[rank - 3] = t.head * all.group + row % all.group;
        t.at[rank - 2] = row / all.group;
        t.at[rank - 1] = column;
        out.emit(t.at, results, count);
    }
};

/// Many rows. The threads are a square: 16 neighbours share `height` rows, and each of those has every 16th of the
/// keys, then 8 columns of the values. Wider values take further blocks.
template <class T>
struct attention_tiles : attention_work<T> {
    static constexpr int side = 16, height = 16 / sizeof(T), rows = side * height;
    static constexpr int own_keys = 4, keys = side * own_keys, own_values = 8, values = side * own_values;
    static constexpr int depth = 64 / sizeof(T); // the features, or the keys of the values, in shared memory at once

    template <class Emitter, class Q, class K, class V, class... Mask>
    TENSOROPS_DEVICE void run(const Emitter& out, std::int64_t block, const Q& q, const K& k, const V& v,
                              const Mask&... mask) const {
        const attention_tasks& all = this->all;
        const std::int64_t across = divide_up<std::int64_t>(all.values, values);
        const auto t = this->task_of(out, block / across);
        const std::int64_t first_value = block % across * values;
        const int x = static_cast<int>(threadIdx.x) % side;
        const int y = static_cast<int>(threadIdx.x) / side;
        const std::int64_t own_row = t.first_row + y * height;
        __shared__ T weights_of[keys][rows + 1];

        std::int64_t queries[height];
        std::int64_t masks[height];
        std::int64_t seen[height];
        T highest[height];
        T weights[height]{};
        T sums[height][own_values]{};
        TENSOROPS_UNROLL
        for (int r = 0; r < height; ++r) {
            queries[r] = this->offset_of_row(t, q, own_row + r);
            masks[r] = (this->offset_of_row(t, mask, own_row + r) + ... + 0);
            seen[r] = own_row + r < t.last_row ? smaller(all.keys_seen_by(own_row + r), t.last_key) : 0;
            highest[r] = -lane_infinity<T>;
        }
        for (std::int64_t key = t.first_key; key < t.last_key; key += keys) {
            T scores[height][own_keys]{};
            score(scores, q, queries, k, offset_of_head<Emitter::rank>(k, t.at, t.head), key, t.last_key);
            TENSOROPS_UNROLL
            for (int r = 0; r < height; ++r) {
                T most = highest[r];
                TENSOROPS_UNROLL
                for (int i = 0; i < own_keys; ++i) {
                    const std::int64_t own = key + i * side + x;
                    scores[r][i] = this->masked(scores[r][i], own < seen[r], masks[r], own, mask...);
                    most = larger_lanes(scores[r][i], most);
                }
                most = lane_group<side>::reduce(most, [](T a, T b) { return larger_lanes(a, b); });
                const T kept = tensorops::exp(highest[r] - origin_of_scores(most));
                highest[r] = most;
                weights[r] *= kept;
                TENSOROPS_UNROLL
                for (T& sum : sums[r]) sum *= kept;
                TENSOROPS_UNROLL
                for (int i = 0; i < own_keys; ++i)
                    weights[r] += weights_of[i * side + x][y * height + r] =
                        tensorops::exp(scores[r][i] - origin_of_scores(most));
            }
            add_values(sums, weights_of, v, offset_of_head<Emitter::rank>(v, t.at, t.head), key, t.last_key,
                       first_value);
        }
        TENSOROPS_UNROLL
        for (T& each : weights) each = lane_group<side>::reduce(each, [](T a, T b) { return a + b; });
        TENSOROPS_UNROLL
        for (int r = 0; r < height; ++r)
            this->finish(out, t, own_row + r, first_value + x * own_values, highest[r], weights[r], sums[r],
                         all.pieces == 1);
    }

private:
    template <class Q, class K>
    TENSOROPS_DEVICE void score(T (&scores)[height][own_keys], const Q& q, const std::int64_t (&queries)[height],
                                const K& k, std::int64_t head, std::int64_t key, std::int64_t last_key) const {
        __shared__ T of_queries[depth][rows + 1];
        __shared__ T of_keys[depth][keys + 1];
        const int x = static_cast<int>(threadIdx.x) % side;
        const int y = static_cast<int>(threadIdx.x) / side;
        for (std::int64_t first = 0; first < this->all.features; first += depth) {
            const bool exists = first + x < this->all.features;
            __syncthreads();
            TENSOROPS_UNROLL
            for (int r = 0; r < height && x < depth; ++r)
                of_queries[x][y * height + r] =
                    exists ? static_cast<T>(q.data()[queries[r] + (first + x) * q.stride(-1)]) * this->scale : T{0};
            TENSOROPS_UNROLL
            for (int i = y; i < keys && x < depth; i += side)
                of_keys[x][i] =
                    exists && key + i < last_key
                        ? static_cast<T>(k.data()[head + (key + i) * k.stride(-2) + (first + x) * k.stride(-1)])
                        : T{0};
            __syncthreads();
            TENSOROPS_UNROLL
            for (int d = 0; d < depth; ++d) {
                TENSOROPS_UNROLL
                for (int i = 0; i < height * own_keys; ++i) {
                    T& sum = scores[i / own_keys][i % own_keys];
                    sum = multiply_add(of_queries[d][y * height + i / own_keys], of_keys[d][i % own_keys * side + x],
                                       sum);
                }
            }
        }
    }

    template <class V>
    TENSOROPS_DEVICE void add_values(T (&sums)[height][own_values], const T (&weights_of)[keys][rows + 1], const V& v,
                                     std::int64_t head, std::int64_t key, std::int64_t last_key,
                                     std::int64_t first_value) const {
        // A thread's columns are spread out, so that neighbours read different banks.
        __shared__ T of_values[depth][own_values][side + 1];
        const int thread = static_cast<int>(threadIdx.x);
        for (int first = 0; first < keys && key + first < last_key; first += depth) {
            __syncthreads();
            TENSOROPS_UNROLL
            for (int i = thread / values; i < depth; i += block_threads / values) {
                const int column = thread % values;
                of_values[i][column % own_values][column / own_values] =
                    key + first + i < last_key && first_value + column < this->all.values
                        ? static_cast<T>(
                              v.data()[head + (key + first + i) * v.stride(-2) + (first_value + column) * v.stride(-1)])
                        : T{0};
            }
            __syncthreads();
            TENSOROPS_UNROLL
            for (int i = 0; i < depth; ++i) {
                TENSOROPS_UNROLL
                for (int j = 0; j < height * own_values; ++j) {
                    T& sum = sums[j / own_values][j % own_values];
                    sum = multiply_add(weights_of[first + i][thread / side * height + j / own_values],
                                       of_values[i][j % own_values][thread % side], sum);
                }
            }
        }
        __syncthreads();
    }
};

template <class T>
struct summing {
    static TENSOROPS_INLINE constexpr T combine(T a, T b) { return a + b; }
};

/// A few rows, as in decoding. A team of neighbouring threads reads a key and its value in packs, straight into
/// registers. Each team has `height` of the rows and some of the keys, and the teams are merged at the end.
template <class T>
struct attention_streams : attention_work<T> {
    static constexpr int width = 8, height = 16 / sizeof(T), most_lanes = 32, most_rows = 4 * height;
    int lanes, bands; // of a team, and the teams that cover the rows: powers of two

    template <class Emitter, class Q, class K, class V, class... Mask>
    TENSOROPS_DEVICE void run(const Emitter& out, std::int64_t block, const Q& q, const K& k, const V& v,
                              const Mask&... mask) const {
        const attention_tasks& all = this->all;
        const auto t = this->task_of(out, block);
        const int thread = static_cast<int>(threadIdx.x);
        const row_team<most_lanes, most_lanes> team{thread % lanes, lanes};
        const int column = team.rank * width;
        const int slots = block_threads / lanes / bands;
        const std::int64_t own_row = t.first_row + thread / lanes % bands * height;

        T queries[height][width];
        std::int64_t masks[height];
        std::int64_t seen[height];
        T highest[height];
        T weights[height]{};
        T sums[height][width]{};
        TENSOROPS_UNROLL
        for (int r = 0; r < height; ++r) {
            const std::int64_t row = this->offset_of_row(t, q, own_row + r);
            TENSOROPS_UNROLL
            for (int i = 0; i < width; ++i)
                queries[r][i] = column < all.features
                                    ? static_cast<T>(q.data()[row + (column + i) * q.stride(-1)]) * this->scale
                                    : T{0};
            masks[r] = (this->offset_of_row(t, mask, own_row + r) + ... + 0);
            seen[r] = smaller(all.keys_seen_by(own_row + r), t.last_key);
            highest[r] = -lane_infinity<T>;
        }
        const std::int64_t of_keys = offset_of_head<Emitter::rank>(k, t.at, t.head) + column;
        const std::int64_t of_values = offset_of_head<Emitter::rank>(v, t.at, t.head) + column;
        for (std::int64_t first = t.first_key; first < t.last_key; first += slots) {
            const std::int64_t key = first + thread / lanes / bands;
            pack<typename K::value_type, width> features{};
            pack<typename V::value_type, width> values{};
            if (key < t.last_key && column < all.features) features.load(k.data() + of_keys + key * k.stride(-2));
            if (key < t.last_key && column < all.values) values.load(v.data() + of_values + key * v.stride(-2));
            TENSOROPS_UNROLL
            for (int r = 0; r < height; ++r) {
                T score = 0;
                TENSOROPS_UNROLL
                for (int i = 0; i < width; ++i)
                    score = multiply_add(queries[r][i], static_cast<T>(features.get(i)), score);
                score = this->masked(team.template reduce<summing<T>>(score), key < seen[r], masks[r], key, mask...);
                if (score > highest[r]) {
                    const T kept = tensorops::exp(highest[r] - score);
                    highest[r] = score;
                    weights[r] *= kept;
                    TENSOROPS_UNROLL
                    for (T& sum : sums[r]) sum *= kept;
                }
                const T weight = tensorops::exp(score - origin_of_scores(highest[r]));
                weights[r] += weight;
                TENSOROPS_UNROLL
                for (int i = 0; i < width; ++i)
                    sums[r][i] = multiply_add(weight, static_cast<T>(values.get(i)), sums[r][i]);
            }
        }
        TENSOROPS_UNROLL
        for (int r = 0; r < height; ++r) {
            merge_teams(highest[r], weights[r], sums[r]);
            if (thread < lanes * bands)
                this->finish(out, t, own_row + r, column, highest[r], weights[r], sums[r], all.pieces == 1);
        }
    }

private:
    /// The first team of each band gets the totals of all that band's.
    TENSOROPS_DEVICE void merge_teams(T& highest, T& weights, T (&sums)[width]) const {
        __shared__ T held[width + 2][block_threads];
        const int thread = static_cast<int>(threadIdx.x);
        const int step = lanes * bands;
        __syncthreads();
        held[width][thread] = highest;
        held[width + 1][thread] = std::exchange(weights, 0);
        TENSOROPS_UNROLL
        for (int i = 0; i < width; ++i) held[i][thread] = std::exchange(sums[i], 0);
        __syncthreads();
        if (thread >= step) return;
        for (int other = thread; other < block_threads; other += step)
            highest = larger_lanes(held[width][other], highest);
        for (int other = thread; other < block_threads; other += step) {
            const T kept = tensorops::exp(held[width][other] - origin_of_scores(highest));
            weights = multiply_add(held[width + 1][other], kept, weights);
            TENSOROPS_UNROLL
            for (int i = 0; i < width; ++i) sums[i] = multiply_add(held[i][other], kept, sums[i]);
        }
    }
};

/// A thread merges the pieces of one element.
template <class T>
struct attention_merge : attention_work<T> {
    template <class Emitter, class... Inputs>
    TENSOROPS_DEVICE void run(const Emitter& out, std::int64_t block, const Inputs&... /*inputs*/) const {
        const attention_tasks& all = this->all;
        const std::int64_t element = block * block_threads + threadIdx.x;
        const std::int64_t matrix = element / all.values / all.rows();
        if (matrix >= all.matrices) return;
        const std::int64_t row = element / all.values % all.rows();
        const std::int64_t column = element % all.values;
        const T* partial = this->partials + all.partial_at(matrix, 0, row);
        const std::int64_t step = all.partial_at(0, 1, 0);
        T highest = -lane_infinity<T>;
        for (std::int64_t i = 0; i < all.pieces; ++i) highest = larger_lanes(partial[i * step + all.values], highest);
        T weights = 0;
        T sum[1]{};
        for (std::int64_t i = 0; i < all.pieces; ++i) {
            const T kept = tensorops::exp(partial[i * step + all.values] - origin_of_scores(highest));
            weights = multiply_add(partial[i * step + all.values + 1], kept, weights);
            sum[0] = multiply_add(partial[i * step + column], kept, sum[0]);
        }
        // A matrix's first task has its last rows.
        this->finish(out, this->task_of(out, matrix * all.panels * all.pieces), row, column, highest, weights, sum,
                     true);
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device

namespace tensorops::detail::inline TENSOROPS_ABI {

template <>
struct tuned_op<gpu, op::attention> {
    template <class Stage>
    static constexpr bool needs_scratch = true;

    template <class Bound, class Job, class Q, class K, class... Rest>
    static std::int64_t scratch_bytes(const Job& job, const gpu& /*executor*/, const Q& q, const K& k,
                                      const Rest&... /*rest*/) {
        return tasks_of<Bound>(job, q, k).partial_elements() * std::int64_t{sizeof(typename Job::type)};
    }

    template <class Bound, class Job, class Q, class K, class V, class... Mask>
    static void run(const Job& job, const Q& q, const K& k, const V& v, const Mask&... /*mask*/) {
        using T = attention_type<Q, K, V>;
        using streams = device::attention_streams<T>;
        using tiles = device::attention_tiles<T>;
        constexpr op::attention op = Bound::get();
        const attention_tasks all = tasks_of<Bound>(job, q, k);
        const device::attention_work<T> work{all, op.scale_for<T>(all.features), static_cast<T*>(job.scratch)};
        const std::int64_t widest = larger(all.features, all.values);
        if (all.rows() <= streams::most_rows && widest <= streams::width * streams::most_lanes &&
            device::has_whole_packs<streams::width>(k) && device::has_whole_packs<streams::width>(v)) {
            const auto cover = [](std::int64_t count, std::int64_t each) {
                return static_cast<int>(std::bit_ceil(static_cast<unsigned>(divide_up(count, each))));
            };
            job.launch("attention, a key per team", streams::width,
                       streams{work, cover(widest, streams::width), cover(all.rows(), streams::height)}, all.count());
        } else {
            job.launch("attention in tiles", 1, tiles{work},
                       all.count() * divide_up<std::int64_t>(all.values, tiles::values));
        }
        if (all.pieces != 1)
            job.launch("merge pieces", 1, device::attention_merge<T>{work},
                       divide_up<std::int64_t>(job.size(), device::block_threads));
    }

private:
    template <class Bound, class Job, class Q, class K>
    static attention_tasks tasks_of(const Job& job, const Q& q, const K& k) {
        constexpr std::int64_t blocks = 2 * device::filling_threads / device::block_threads;
        attention_tasks all(job, q, k, Bound::get().causal);
        all.divide(device::attention_tiles<typename Job::type>::rows, 128, blocks, 16 * blocks);
        return all;
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
