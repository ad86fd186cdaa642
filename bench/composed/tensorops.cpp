// The composed formulas in tensorops, each written as it reads.
#include "../workloads.hpp"

#include <tensorops/tensorops.hpp>

#include <memory>

namespace bench {

runner prepare_tensorops_composed(const problem& p) {
    namespace to = tensorops;
    using to::dyn, to::value;
    const auto bind = [&](auto... arguments) -> runner {
        const to::host executor{.threads = p.threads};
        using call = decltype(to::prepare(executor, arguments...));
        return [shared = std::make_shared<call>(to::prepare(executor, arguments...))] { (*shared)(); };
    };
    const auto input = [&](int i, std::int64_t rows, std::int64_t columns) {
        return to::view<const float, dyn, dyn>(static_cast<const float*>(p.inputs[i]), {rows, columns});
    };
    const auto heads = [&](int i, std::int64_t rows, std::int64_t columns) {
        return to::view<const float, dyn, dyn, dyn>(static_cast<const float*>(p.inputs[i]), {p.batch, rows, columns});
    };
    using vector = to::view<const float, dyn>;
    const to::view<float, dyn, dyn> out(static_cast<float*>(p.output), {p.rows, p.columns});
    const auto a = input(0, p.rows, p.depth);
    const auto b = input(1, p.depth, p.hidden);
    switch (p.composed) {
    case formula::costly_row:
        return bind([](value x, value v) { return x * sin(exp(tanh(v))); }, out, a, vector(p.bias, {p.columns}));
    case formula::classifier:
        return bind([](value x, value w, value bias) { return softmax(matmul(x, w) + bias); }, out, a, b,
                    vector(p.bias, {p.columns}));
    case formula::norm_then_product:
        return bind([](value x, value scale, value w) { return matmul(rms_norm(x, scale), w); }, out, a,
                    vector(p.scale, {p.depth}), b);
    case formula::mlp:
        return bind([](value x, value up, value down) { return matmul(gelu(matmul(x, up)), down); }, out, a, b,
                    input(2, p.hidden, p.columns));
    case formula::attention:
        return bind([](value q, value k,
                       value v) { return matmul(softmax(matmul(q, transpose(k, {0, 2, 1})) * attention_scale), v); },
                    to::view<float, dyn, dyn, dyn>(out.data(), {p.batch, p.rows, p.columns}), heads(0, p.rows, p.depth),
                    heads(1, p.hidden, p.depth), heads(2, p.hidden, p.columns));
    case formula::widened_weights:
        return bind(
            [](value x, value w, value scale) { return matmul(x, transpose(to::convert<float>(w) * scale)); }, out, a,
            to::view<const std::int8_t, dyn, dyn>(static_cast<const std::int8_t*>(p.inputs[1]), {p.columns, p.depth}),
            to::view<const float, dyn, 1>(p.scale, {p.columns, 1}));
    }
    return {};
}

} // namespace bench
