// matmul, bias and ReLU as one oneDNN primitive, on the same plain buffers as the other contenders, or with `b` in the
// layout that it prefers.
#include "../workloads.hpp"

#include <dnnl.hpp>

#include <array>

namespace bench {

runner prepare_onednn_matmul(const problem& p) {
    using dnnl::memory;
    static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
    const auto wrap = [&](const void* data, std::int64_t batch, std::int64_t rows, std::int64_t columns,
                          bool transposed = false) {
        using enum memory::format_tag;
        const auto layout = p.batch == 1
                                ? memory::desc({rows, columns}, memory::data_type::f32, transposed ? ba : ab)
                                : memory::desc({batch, rows, columns}, memory::data_type::f32, transposed ? acb : abc);
        return memory(layout, engine, const_cast<void*>(data));
    };
    const auto a = wrap(p.inputs[0], p.batch, p.rows, p.depth);
    auto b = wrap(p.inputs[1], p.batch, p.depth, p.columns, p.transposed);
    const auto bias = wrap(p.bias, 1, 1, p.columns);
    const auto out = wrap(p.output, p.batch, p.rows, p.columns);

    dnnl::post_ops after;
    after.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
    dnnl::primitive_attr attributes;
    attributes.set_post_ops(after);
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    const memory::desc preferred(b.get_desc().get_dims(), memory::data_type::f32, memory::format_tag::any);
    const dnnl::matmul::primitive_desc chosen(engine, a.get_desc(), p.is_packed ? preferred : b.get_desc(),
                                              bias.get_desc(), out.get_desc(), attributes);
    if (p.is_packed) {
        memory packed(chosen.weights_desc(), engine);
        dnnl::stream stream(engine);
        dnnl::reorder(b, packed).execute(stream, b, packed);
        stream.wait();
        b = packed;
    }
    return [=, primitive = dnnl::matmul(chosen), scratch = memory(chosen.scratchpad_desc(), engine),
            stream = dnnl::stream(engine)]() mutable {
        // The C call, because the C++ one builds a vector of arguments each time.
        const std::array<dnnl_exec_arg_t, 5> arguments{{{DNNL_ARG_SRC, a.get()},
                                                        {DNNL_ARG_WEIGHTS, b.get()},
                                                        {DNNL_ARG_BIAS, bias.get()},
                                                        {DNNL_ARG_DST, out.get()},
                                                        {DNNL_ARG_SCRATCHPAD, scratch.get()}}};
        dnnl::error::wrap_c_api(dnnl_primitive_execute(primitive.get(), stream.get(), 5, arguments.data()),
                                "could not execute matmul");
        stream.wait();
    };
}

} // namespace bench
