// The composed formulas in oneDNN: primitives with post-ops, and buffers between them that are allocated ahead.
#include "../onednn.hpp"

#include "../workloads.hpp"

namespace bench {
namespace {

constexpr auto f32 = memory::data_type::f32;

memory planes(const problem& p, const void* data, std::int64_t rows, std::int64_t columns, bool transposed = false,
              memory::data_type type = f32) {
    return p.batch == 1 ? wrap(data, {rows, columns}, type, transposed ? tag::ba : tag::ab)
                        : wrap(data, {p.batch, rows, columns}, type, transposed ? tag::acb : tag::abc);
}

memory like(const memory& other) { return {other.get_desc(), engine()}; }

dnnl::primitive_attr followed_by(algorithm function, float factor = 0) {
    dnnl::post_ops after;
    after.append_eltwise(function, factor, 0);
    dnnl::primitive_attr attributes;
    attributes.set_post_ops(after);
    return attributes;
}

void add_product(sequence& all, const memory& a, const memory& b, const memory& out,
                 const dnnl::primitive_attr& attributes = {}) {
    all.then(dnnl::matmul({engine(), a.get_desc(), b.get_desc(), out.get_desc(), attributes}),
             {{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_DST, out}});
}

void add_softmax(sequence& all, const memory& x) {
    const memory::desc layout = x.get_desc();
    all.then(dnnl::softmax_forward(
                 {engine(), inference, algorithm::softmax_accurate, layout, layout, layout.get_ndims() - 1}),
             {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, x}});
}

} // namespace

runner prepare_onednn_composed(const problem& p) {
    const memory a = planes(p, p.inputs[0], p.rows, p.depth);
    const memory b = planes(p, p.inputs[1], p.depth, p.hidden, p.composed == formula::attention);
    const memory c = planes(p, p.inputs[2], p.hidden, p.columns);
    const memory out = planes(p, p.output, p.rows, p.columns);
    sequence all;
    switch (p.composed) {
    case formula::costly_row: return {}; // it has no sine
    case formula::classifier: {
        const memory bias = planes(p, p.bias, 1, p.columns);
        all.then(dnnl::matmul({engine(), a.get_desc(), b.get_desc(), bias.get_desc(), out.get_desc()}),
                 {{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_BIAS, bias}, {DNNL_ARG_DST, out}});
        add_softmax(all, out);
        break;
    }
    case formula::norm_then_product: {
        const memory normed = like(a);
        all.then(dnnl::layer_normalization_forward({engine(), inference, a.get_desc(), a.get_desc(), epsilon,
                                                    normalization_flags::rms_norm | normalization_flags::use_scale}),
                 {{DNNL_ARG_SRC, a}, {DNNL_ARG_SCALE, wrap(p.scale, {p.depth}, f32, tag::a)}, {DNNL_ARG_DST, normed}});
        add_product(all, normed, b, out);
        break;
    }
    case formula::mlp:
    case formula::attention: {
        const bool attends = p.composed == formula::attention;
        const memory hidden = like(planes(p, nullptr, p.rows, p.hidden));
        add_product(all, a, b, hidden,
                    attends ? followed_by(algorithm::eltwise_linear, attention_scale)
                            : followed_by(algorithm::eltwise_gelu_erf));
        if (attends) add_softmax(all, hidden);
        add_product(all, hidden, c, out);
        break;
    }
    case formula::widened_weights: {
        const memory bytes = planes(p, p.inputs[1], p.depth, p.columns, true, memory::data_type::s8);
        const memory scales = wrap(p.scale, {p.columns}, f32, tag::a);
        dnnl::primitive_attr attributes;
        attributes.set_scales_mask(DNNL_ARG_WEIGHTS, 1 << 1);
        attributes.set_fpmath_mode(dnnl::fpmath_mode::strict, true);
        const dnnl::matmul::primitive_desc chosen(engine(), a.get_desc(), bytes.get_desc(), out.get_desc(), attributes,
                                                  true);
        // Where it has only its reference loops for this, its users would not call it.
        if (!chosen || std::string_view(chosen.impl_info_str()).starts_with("ref")) return {};
        all.then(dnnl::matmul(chosen), {{DNNL_ARG_SRC, a},
                                        {DNNL_ARG_WEIGHTS, bytes},
                                        {DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS, scales},
                                        {DNNL_ARG_DST, out}});
        break;
    }
    }
    return all;
}

} // namespace bench
