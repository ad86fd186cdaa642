// The workloads in oneDNN, with post-ops where they apply, and with everything but execution done ahead of time.
#include "onednn.hpp"

#include "workloads.hpp"

#include <omp.h>

#include <unordered_map>
#include <utility>
#include <vector>

namespace bench {
namespace {

memory::data_type type_of(const problem& p) {
    switch (p.type) {
    case element::bf16: return memory::data_type::bf16;
    case element::f16: return memory::data_type::f16;
    default: return memory::data_type::f32;
    }
}

memory matrix(const problem& p, const void* data) { return wrap(data, {p.rows, p.columns}, type_of(p), tag::ab); }
memory per_column(const problem& p, const float* data) {
    return wrap(data, {p.columns}, memory::data_type::f32, tag::a);
}

sequence scaled_sum(const problem& p) {
    const auto out = matrix(p, p.output);
    std::unordered_map<int, memory> arguments{{DNNL_ARG_DST, out}};
    for (int i = 0; i < 4; ++i) arguments[DNNL_ARG_MULTIPLE_SRC + i] = matrix(p, p.inputs[i]);
    const std::vector sources(4, out.get_desc());
    return sequence().then(dnnl::sum({engine(), out.get_desc(), {p.scales.begin(), p.scales.end()}, sources}),
                           arguments);
}

sequence bias_gelu_residual(const problem& p) {
    const auto out = matrix(p, p.output);
    const auto layout = out.get_desc();
    const auto bias = wrap(p.bias, {1, p.columns}, memory::data_type::f32, tag::ab);
    dnnl::post_ops after;
    after.append_eltwise(algorithm::eltwise_gelu_erf, 0, 0);
    after.append_binary(algorithm::binary_add, layout);
    dnnl::primitive_attr attributes;
    attributes.set_post_ops(after);
    return sequence().then(dnnl::binary({engine(), algorithm::binary_add, layout, bias.get_desc(), layout, attributes}),
                           {{DNNL_ARG_SRC_0, matrix(p, p.inputs[0])},
                            {DNNL_ARG_SRC_1, bias},
                            {DNNL_ARG_ATTR_MULTIPLE_POST_OP(1) | DNNL_ARG_SRC_1, matrix(p, p.inputs[1])},
                            {DNNL_ARG_DST, out}});
}

sequence softmax(const problem& p) {
    const auto out = matrix(p, p.output);
    const auto layout = out.get_desc();
    return sequence().then(dnnl::softmax_forward({engine(), inference, algorithm::softmax_accurate, layout, layout, 1}),
                           {{DNNL_ARG_SRC, matrix(p, p.inputs[0])}, {DNNL_ARG_DST, out}});
}

dnnl::primitive normalization(const memory::desc& layout, normalization_flags flags) {
    return dnnl::layer_normalization_forward({engine(), inference, layout, layout, epsilon, flags});
}

// oneDNN fuses nothing in front of a normalisation, so the sum goes through the output.
sequence residual_layer_norm(const problem& p) {
    const auto out = matrix(p, p.output);
    const auto layout = out.get_desc();
    return sequence()
        .then(dnnl::binary({engine(), algorithm::binary_add, layout, layout, layout}),
              {{DNNL_ARG_SRC_0, matrix(p, p.inputs[0])}, {DNNL_ARG_SRC_1, matrix(p, p.inputs[1])}, {DNNL_ARG_DST, out}})
        .then(normalization(layout, normalization_flags::use_scale | normalization_flags::use_shift),
              {{DNNL_ARG_SRC, out},
               {DNNL_ARG_SCALE, per_column(p, p.scale)},
               {DNNL_ARG_SHIFT, per_column(p, p.bias)},
               {DNNL_ARG_DST, out}});
}

sequence rms_norm(const problem& p) {
    const auto out = matrix(p, p.output);
    return sequence().then(
        normalization(out.get_desc(), normalization_flags::use_scale | normalization_flags::rms_norm),
        {{DNNL_ARG_SRC, matrix(p, p.inputs[0])}, {DNNL_ARG_SCALE, per_column(p, p.scale)}, {DNNL_ARG_DST, out}});
}

sequence row_sums(const problem& p) {
    const auto in = matrix(p, p.inputs[0]);
    const auto out = wrap(p.output, {p.rows, 1}, type_of(p), tag::ab);
    return sequence().then(dnnl::reduction({engine(), algorithm::reduction_sum, in.get_desc(), out.get_desc(), 0, 0}),
                           {{DNNL_ARG_SRC, in}, {DNNL_ARG_DST, out}});
}

// A row of ones times the matrix: over a leading axis, the reduction primitive is only a scalar reference loop.
sequence column_sums(const problem& p) {
    const std::vector<float> f32_ones(p.rows, 1);
    auto source = wrap(f32_ones.data(), {1, p.rows}, memory::data_type::f32, tag::ab);
    memory ones({{1, p.rows}, type_of(p), tag::ab}, engine());
    sequence().then(dnnl::reorder(source, ones), {{DNNL_ARG_FROM, source}, {DNNL_ARG_TO, ones}})();

    const auto in = matrix(p, p.inputs[0]);
    const auto out = wrap(p.output, {1, p.columns}, type_of(p), tag::ab);
    return sequence().then(dnnl::matmul({engine(), ones.get_desc(), in.get_desc(), out.get_desc()}),
                           {{DNNL_ARG_SRC, ones}, {DNNL_ARG_WEIGHTS, in}, {DNNL_ARG_DST, out}});
}

sequence transpose(const problem& p) {
    const auto in = wrap(p.inputs[0], {p.batch, p.rows, p.columns}, type_of(p), tag::abc);
    const auto out = wrap(p.output, {p.batch, p.rows, p.columns}, type_of(p), tag::acb);
    return sequence().then(dnnl::reorder(in, out), {{DNNL_ARG_FROM, in}, {DNNL_ARG_TO, out}});
}

// On a CPU without the 16-bit types most primitives refuse them, and sum and reorder take seconds in scalar loops.
bool supports_type(const problem& p) {
    const memory::desc layout({16}, type_of(p), tag::a);
    constexpr bool allow_empty = true;
    return bool(dnnl::binary::primitive_desc(engine(), algorithm::binary_add, layout, layout, layout, {}, allow_empty));
}

runner prepare(const problem& p) {
    if (!supports_type(p)) return {};
    switch (p.work) {
    case workload::scaled_sum: return scaled_sum(p);
    case workload::bias_gelu_residual: return bias_gelu_residual(p);
    case workload::softmax: return softmax(p);
    case workload::residual_layer_norm: return residual_layer_norm(p);
    case workload::rms_norm: return rms_norm(p);
    case workload::row_sums: return row_sums(p);
    case workload::column_sums: return column_sums(p);
    case workload::transpose:
    case workload::nchw_to_nhwc: return transpose(p);
    case workload::matmul: return prepare_onednn_matmul(p);
    case workload::composed: return prepare_onednn_composed(p);
    case workload::embedding_bag: break;
    }
    return {};
}

} // namespace

runner prepare_onednn(const problem& p) {
    // oneDNN reads OpenMP's thread count when it makes a primitive, and again when it runs one.
    omp_set_num_threads(p.threads);
    try {
        auto run = prepare(p);
        if (!run) return {};
        return [run = std::move(run), threads = p.threads] {
            if (omp_get_max_threads() != threads) omp_set_num_threads(threads);
            run();
        };
    } catch (const dnnl::error& e) {
        if (e.status == dnnl_unimplemented) return {};
        throw;
    }
}

} // namespace bench
