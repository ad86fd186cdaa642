// matmul, bias and ReLU in tensorops.
#include "../workloads.hpp"

#include <tensorops/tensorops.hpp>

#include <memory>

namespace bench {
namespace {

namespace to = tensorops;
using to::dyn;
using to::value;

constexpr auto layer = [](value a, value b, value bias) { return to::relu(to::matmul(a, b) + bias); };

} // namespace

runner prepare_tensorops_matmul(const problem& p) {
    const auto bind = [&](const auto&... arguments) -> runner {
        const to::host executor{.threads = p.threads};
        using call = decltype(to::prepare(executor, layer, arguments...));
        return [shared = std::make_shared<call>(to::prepare(executor, layer, arguments...))] { (*shared)(); };
    };
    const auto* a = static_cast<const float*>(p.inputs[0]);
    const auto* b = static_cast<const float*>(p.inputs[1]);
    auto* out = static_cast<float*>(p.output);
    if (p.is_static) {
        constexpr int n = static_extent;
        return bind(to::view<float, n, n>(out), to::view<const float, n, n>(a), to::view<const float, n, n>(b),
                    to::view<const float, n>(p.bias));
    }
    if (p.is_packed) {
        const to::strided_view<const float, dyn, dyn> plain(b, {p.depth, p.columns},
                                                            {p.transposed ? 1 : p.columns, p.transposed ? p.depth : 1});
        const auto packed = std::make_shared<to::packed_tensor<float, dyn, dyn>>(to::prepack(to::host{}, plain));
        return [packed, run = bind(to::view<float, dyn, dyn>(out, {p.rows, p.columns}),
                                   to::view<const float, dyn, dyn>(a, {p.rows, p.depth}), *packed,
                                   to::view<const float, dyn>(p.bias, {p.columns}))] { run(); };
    }
    return bind(to::view<float, dyn, dyn, dyn>(out, {p.batch, p.rows, p.columns}),
                to::view<const float, dyn, dyn, dyn>(a, {p.batch, p.rows, p.depth}),
                to::strided_view<const float, dyn, dyn, dyn>(
                    b, {p.batch, p.depth, p.columns},
                    {p.depth * p.columns, p.transposed ? 1 : p.columns, p.transposed ? p.depth : 1}),
                to::view<const float, dyn>(p.bias, {p.columns}));
}

} // namespace bench
