// Causal attention that never stores its scores. The kernel makes the two products, and one call does all that lies
// between them, on accumulators in the layout of the device's matrix instruction.
#include "compare.hpp"

#include <tensorops/gpu.hpp>

namespace to = tensorops;
using to::value;

constexpr int features = 32;
constexpr int queries = 16; // of one wave
constexpr int keys = 32;    // of one step
constexpr int threads = 64;
constexpr float scale = 0.17677669F; // 1 / sqrt(features)

using rows_in = to::view<const float, to::dyn, features>;

constexpr auto step = [](value scores, value out, value most, value total, value first_query, value first_key) {
    const value is_seen = iota(scores, 1) + first_key <= iota(scores, 0) + first_query;
    const value masked = where(is_seen, scores * scale, -INFINITY);
    const value new_most = max(most, reduce_max(masked, {1}));
    const value weights = exp(masked - new_most);
    const value shrink = exp(most - new_most);
    return std::tuple{weights, out * shrink, new_most, total * shrink + reduce_sum(weights, {1})};
};

/// Adds a b' to `sums`, in plain loops. A matrix instruction would add to `sums.in_tile(down, across, k)`.
template <class Sums, class A, class B>
__device__ void add_product(Sums& sums, A a, B b, int depth) {
    for (int k = 0; k < depth; ++k) {
#pragma unroll
        for (int item = 0; item < Sums::own_rows * Sums::own_columns; ++item) {
            const int i = item / Sums::own_columns;
            const int j = item % Sums::own_columns;
            sums(i, j) += a(sums.row(i), k) * b(sums.column(j), k);
        }
    }
}

/// The number of rows is a multiple of `keys`.
__global__ void attention(to::view<float, to::dyn, features> y, rows_in q, rows_in k, rows_in v) {
    using layout = std::conditional_t<to::wave::size() == 64, to::mfma_16x16, to::mma_16x8>;
    __shared__ float shared[threads / 32][queries * keys];
    const int wave = threadIdx.x / to::wave::size();
    const to::view<float, queries, keys> weights(shared[wave]);

    const int last_query = (blockIdx.x + 1) * keys;
    for (int first_query = last_query - keys + wave * queries; first_query < last_query;
         first_query += threads / to::wave::size() * queries) {
        to::fragment_2d<float, layout, queries, features> out;
        to::fragment_2d<float, layout, queries, 1> most;
        to::fragment_2d<float, layout, queries, 1> total;
        for (int i = 0; i < most.own_rows; ++i) most(i, 0) = -INFINITY;

        for (int first_key = 0; first_key < first_query + queries; first_key += keys) {
            to::fragment_2d<float, layout, queries, keys> scores;
            add_product(
                scores, [&](int i, int f) { return q(first_query + i, f); },
                [&](int j, int f) { return k(first_key + j, f); }, features);
            to::run_into(to::wave{}, step, std::tie(weights, out, most, total), scores, out, most, total, first_query,
                         first_key);
            add_product(out, weights, [&](int f, int j) { return v(first_key + j, f); }, keys);
        }
        const to::view<float, queries, features> own_rows(&y(first_query, 0));
        to::run_into(to::wave{}, [](value sums, value by) { return sums / by; }, own_rows, out, total);
    }
}

int main() {
    if (to::gpu_count() == 0) {
        std::cout << "No GPU was found, so there is nothing to run.\n";
        return 0;
    }

    constexpr int length = 96;
    to::tensor<float, to::dyn, features> q({length, features});
    to::tensor<float, to::dyn, features> k({length, features});
    to::tensor<float, to::dyn, features> v({length, features});
    fill(q, 0);
    fill(k, 1);
    fill(v, 2);

    const auto device_q = to::to_device(q);
    const auto device_k = to::to_device(k);
    const auto device_v = to::to_device(v);
    to::device_tensor<float, to::dyn, features> y(q.extents());
    attention<<<length / keys, threads>>>(y.view(), device_q.view(), device_k.view(), device_v.view());

    constexpr auto spelled_out = [](value query, value key, value values) {
        const value scores = matmul(query, transpose(key)) * scale;
        return matmul(softmax(where(iota(scores, 1) <= iota(scores, 0), scores, -INFINITY), -1), values);
    };
    return compare(to::to_host(y), to::run(to::host{}, spelled_out, q, k, v));
}
