// The workloads in tensorops, as a user would write them: plain composition, on views with dynamic extents.
#include "element_types.hpp"
#include "workloads.hpp"

#include <tensorops/tensorops.hpp>

#include <cmath>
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

constexpr auto softmax = [](value x) {
    auto e = to::exp(x - to::reduce_max(x, {-1}));
    return e / to::reduce_sum(e, {-1});
};

constexpr auto residual_layer_norm = [](value x, value residual, value scale, value bias) {
    auto sum = x + residual;
    auto centred = sum - to::reduce_mean(sum, {-1});
    return centred * to::rsqrt(to::reduce_mean(centred * centred, {-1}) + epsilon) * scale + bias;
};

constexpr auto rms_norm = [](value x, value scale) {
    return x * to::rsqrt(to::reduce_mean(x * x, {-1}) + epsilon) * scale;
};

constexpr auto row_sums = [](value x) { return to::reduce_sum(x, {1}); };
constexpr auto column_sums = [](value x) { return to::reduce_sum(x, {0}); };
constexpr auto transpose = [](value x) { return to::transpose(x, {1, 0}); };
constexpr auto nchw_to_nhwc = [](value x) { return to::transpose(x, {0, 2, 3, 1}); };

constexpr auto embedding_bag = [](value table, value indices, value offsets) {
    return to::embedding_bag(table, indices, offsets, {.mode = to::bag::sum, .include_last_offset = true});
};

template <class T>
runner prepare(const problem& p) {
    const auto bind = [&](auto function, auto... arguments) -> runner {
        const to::host executor{.threads = p.threads};
        // Shared, because a prepared call owns its workspace and std::function wants to copy it.
        using call = decltype(to::prepare(executor, function, arguments...));
        return [shared = std::make_shared<call>(to::prepare(executor, function, arguments...))] { (*shared)(); };
    };
    const auto input = [&](int i) { return static_cast<const T*>(p.inputs[i]); };
    const auto in = [&](int i) { return to::view<const T, dyn, dyn>(input(i), {p.rows, p.columns}); };
    auto* output = static_cast<T*>(p.output);
    const auto out = [&](std::int64_t rows, std::int64_t columns) {
        return to::view<T, dyn, dyn>(output, {rows, columns});
    };
    const to::view<const float, dyn> scale(p.scale, {p.columns});
    const to::view<const float, dyn> bias(p.bias, {p.columns});

    switch (p.work) {
    case workload::scaled_sum:
        return bind(scaled_sum, out(p.rows, p.columns), p.scales[0], p.scales[1], p.scales[2], p.scales[3], in(0),
                    in(1), in(2), in(3));
    case workload::bias_gelu_residual: return bind(bias_gelu_residual, out(p.rows, p.columns), in(0), bias, in(1));
    case workload::softmax: return bind(softmax, out(p.rows, p.columns), in(0));
    case workload::residual_layer_norm:
        return bind(residual_layer_norm, out(p.rows, p.columns), in(0), in(1), scale, bias);
    case workload::rms_norm: return bind(rms_norm, out(p.rows, p.columns), in(0), scale);
    case workload::row_sums: return bind(row_sums, out(p.rows, 1), in(0));
    case workload::column_sums: return bind(column_sums, out(1, p.columns), in(0));
    case workload::transpose: return bind(transpose, out(p.columns, p.rows), in(0));
    case workload::nchw_to_nhwc: {
        const std::int64_t side = std::lround(std::sqrt(p.columns)); // the suite's images are square
        return bind(nchw_to_nhwc, to::view<T, dyn, dyn, dyn, dyn>(output, {p.batch, side, side, p.rows}),
                    to::view<const T, dyn, dyn, dyn, dyn>(input(0), {p.batch, p.rows, side, side}));
    }
    case workload::matmul: return prepare_tensorops_matmul(p);
    case workload::embedding_bag:
        return bind(embedding_bag, out(p.bags, p.columns), in(0),
                    to::view<const std::int64_t, dyn>(p.indices, {p.offsets[p.bags]}),
                    to::view<const std::int64_t, dyn>(p.offsets, {p.bags + 1}));
    }
    return {};
}

} // namespace

runner prepare_tensorops(const problem& p) {
    return with_type(p.type, [&]<class T>(T) { return prepare<T>(p); });
}

} // namespace bench
