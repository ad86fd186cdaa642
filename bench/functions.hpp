// The workloads in tensorops, as a user would write them: plain composition, on views with dynamic extents.
#pragma once

#include "workloads.hpp"

#include <tensorops/tensorops.hpp>

#include <memory>

namespace bench::functions {

namespace to = tensorops;
using to::dyn;
using to::value;

inline constexpr auto scaled_sum = [](value s0, value s1, value s2, value s3, value a, value b, value c, value d) {
    return to::scaled_sum({s0, s1, s2, s3}, {a, b, c, d});
};

inline constexpr auto bias_gelu_residual = [](value x, value bias, value residual) {
    return to::gelu(x + bias) + residual;
};

inline constexpr auto softmax = [](value x) {
    auto e = to::exp(x - to::reduce_max(x, {-1}));
    return e / to::reduce_sum(e, {-1});
};

inline constexpr auto residual_layer_norm = [](value x, value residual, value scale, value bias) {
    auto sum = x + residual;
    auto centred = sum - to::reduce_mean(sum, {-1});
    return centred * to::rsqrt(to::reduce_mean(centred * centred, {-1}) + epsilon) * scale + bias;
};

inline constexpr auto rms_norm = [](value x, value scale) {
    return x * to::rsqrt(to::reduce_mean(x * x, {-1}) + epsilon) * scale;
};

inline constexpr auto row_sums = [](value x) { return to::reduce_sum(x, {1}); };
inline constexpr auto column_sums = [](value x) { return to::reduce_sum(x, {0}); };
inline constexpr auto transpose = [](value x) { return to::transpose(x, {1, 0}); };

inline constexpr auto embedding_bag = [](value table, value indices, value offsets) {
    return to::embedding_bag(table, indices, offsets, {.mode = to::bag::sum, .include_last_offset = true});
};

template <class Executor, class F, class... Arguments>
runner prepared(const Executor& executor, F f, Arguments... arguments) {
    // Shared, because a prepared call owns its workspace and std::function wants to copy it.
    using call = decltype(to::prepare(executor, f, arguments...));
    return [shared = std::make_shared<call>(to::prepare(executor, f, arguments...))] { (*shared)(); };
}

/// The workloads on matrices of `T`, which both the host and the GPU are timed on.
template <class T, class Executor>
runner prepare_on(const Executor& executor, const problem& p) {
    const auto in = [&](int i) {
        return to::view<const T, dyn, dyn>(static_cast<const T*>(p.inputs[i]), {p.rows, p.columns});
    };
    const auto out = [&](std::int64_t rows, std::int64_t columns) {
        return to::view<T, dyn, dyn>(static_cast<T*>(p.output), {rows, columns});
    };
    const to::view<const float, dyn> scale(p.scale, {p.columns});
    const to::view<const float, dyn> bias(p.bias, {p.columns});

    switch (p.work) {
    case workload::scaled_sum:
        return prepared(executor, scaled_sum, out(p.rows, p.columns), p.scales[0], p.scales[1], p.scales[2],
                        p.scales[3], in(0), in(1), in(2), in(3));
    case workload::bias_gelu_residual:
        return prepared(executor, bias_gelu_residual, out(p.rows, p.columns), in(0), bias, in(1));
    case workload::softmax: return prepared(executor, softmax, out(p.rows, p.columns), in(0));
    case workload::residual_layer_norm:
        return prepared(executor, residual_layer_norm, out(p.rows, p.columns), in(0), in(1), scale, bias);
    case workload::rms_norm: return prepared(executor, rms_norm, out(p.rows, p.columns), in(0), scale);
    case workload::row_sums: return prepared(executor, row_sums, out(p.rows, 1), in(0));
    case workload::column_sums: return prepared(executor, column_sums, out(1, p.columns), in(0));
    case workload::transpose: return prepared(executor, transpose, out(p.columns, p.rows), in(0));
    case workload::embedding_bag:
        return prepared(executor, embedding_bag, out(p.bags, p.columns), in(0),
                        to::view<const std::int64_t, dyn>(p.indices, {p.index_count}),
                        to::view<const std::int64_t, dyn>(p.offsets, {p.bags + 1}));
    default: return {};
    }
}

} // namespace bench::functions
