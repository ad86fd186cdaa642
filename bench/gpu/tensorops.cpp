// The workloads in tensorops on the GPU, as a user would write them, on views with dynamic extents.
#include "../element_types.hpp"
#include "../workloads.hpp"

#include <tensorops/gpu.hpp>

#include <memory>

namespace bench {
namespace {

namespace to = tensorops;
using to::dyn;
using to::value;

constexpr auto scaled_sum = [](value s0, value s1, value s2, value s3, value a, value b, value c, value d) {
    return to::scaled_sum({s0, s1, s2, s3}, {a, b, c, d});
};
constexpr auto bias_gelu_residual = [](value x, value bias, value residual) { return to::gelu(x + bias) + residual; };
constexpr auto softmax = [](value x) { return to::softmax(x, -1); };
constexpr auto residual_layer_norm = [](value x, value residual, value scale, value bias) {
    return to::layer_norm(x + residual, scale, bias, {.epsilon = epsilon});
};
constexpr auto rms_norm = [](value x, value scale) { return to::rms_norm(x, scale, {.epsilon = epsilon}); };
constexpr auto row_sums = [](value x) { return to::reduce_sum(x, {1}); };
constexpr auto column_sums = [](value x) { return to::reduce_sum(x, {0}); };
constexpr auto transpose = [](value x) { return to::transpose(x, {1, 0}); };
constexpr auto embedding_bag = [](value table, value indices, value offsets) {
    return to::embedding_bag(table, indices, offsets, {.include_last_offset = true});
};

template <class F, class... Arguments>
runner prepared(F f, Arguments... arguments) {
    // Shared, because a prepared call owns its workspace and std::function wants to copy it.
    using call = decltype(to::prepare(to::gpu{}, f, arguments...));
    return [shared = std::make_shared<call>(to::prepare(to::gpu{}, f, arguments...))] { (*shared)(); };
}

template <class T>
runner prepare(const problem& p) {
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
        return prepared(scaled_sum, out(p.rows, p.columns), p.scales[0], p.scales[1], p.scales[2], p.scales[3], in(0),
                        in(1), in(2), in(3));
    case workload::bias_gelu_residual: return prepared(bias_gelu_residual, out(p.rows, p.columns), in(0), bias, in(1));
    case workload::softmax: return prepared(softmax, out(p.rows, p.columns), in(0));
    case workload::residual_layer_norm:
        return prepared(residual_layer_norm, out(p.rows, p.columns), in(0), in(1), scale, bias);
    case workload::rms_norm: return prepared(rms_norm, out(p.rows, p.columns), in(0), scale);
    case workload::row_sums: return prepared(row_sums, out(p.rows, 1), in(0));
    case workload::column_sums: return prepared(column_sums, out(1, p.columns), in(0));
    case workload::transpose: return prepared(transpose, out(p.columns, p.rows), in(0));
    case workload::embedding_bag:
        // The bags name each row of the table once.
        return prepared(embedding_bag, out(p.bags, p.columns), in(0),
                        to::view<const std::int64_t, dyn>(p.indices, {p.rows}),
                        to::view<const std::int64_t, dyn>(p.offsets, {p.bags + 1}));
    default: return {};
    }
}

} // namespace

runner prepare_tensorops(const problem& p) {
    if (p.type == element::f32) return prepare<float>(p);
    if (p.type == element::bf16) return prepare<to::bfloat16>(p);
    return {};
}

} // namespace bench
