// Activation functions.
#include "../parser.hpp"

namespace importer {
namespace {

/// Before opset 7 a slope is shared, or starts at the channel axis. Later it is broadcast from the last axis.
term prelu_slope(node_reader& n) {
    const term& slope = n[1];
    const int rank = rank_of(n[0]);
    if (n.opset() >= 7 || rank_of(slope) >= rank - 1 || slope.traced.shape().size().is(1)) return slope;
    require(rank_of(slope) == 1, "before opset 7, a slope of rank ", rank_of(slope), " has no meaning at rank ", rank);
    return along(n, slope, 1, rank);
}

const parser plain_activation({"HardSwish", "Mish", "PRelu", "Relu", "Sigmoid", "Softplus", "Softsign"},
                              [](node_reader& n) -> terms {
                                  const term& x = n[0];
                                  if (n.is("HardSwish")) return {TO(hard_swish, x)};
                                  if (n.is("Mish")) return {x * TO(tanh, TO(softplus, x))};
                                  if (n.is("PRelu")) return {TO(prelu, x, prelu_slope(n))};
                                  if (n.is("Relu")) return {TO(relu, x)};
                                  if (n.is("Sigmoid")) return {TO(sigmoid, x)};
                                  return {n.is("Softplus") ? TO(softplus, x) : TO(softsign, x)};
                              });

const parser exponential_unit({"Celu", "Elu", "Selu"}, [](node_reader& n) -> terms {
    if (n.is("Celu")) return {TO(celu, n[0], n.real("alpha", 1))};
    if (n.is("Elu")) return {TO(elu, n[0], n.real("alpha", 1))};
    if (n.opset() < 6) return {TO(selu, n[0], n.real("alpha", 1.6732F), n.real("gamma", 1.0507F))};
    return {TO(selu, n[0], n.real("alpha", 1.67326319F), n.real("gamma", 1.05070102F))};
});

const parser piecewise_linear({"HardSigmoid", "LeakyRelu", "Shrink", "ThresholdedRelu"}, [](node_reader& n) -> terms {
    const term& x = n[0];
    if (n.is("HardSigmoid")) return {TO(hard_sigmoid, x, n.real("alpha", 0.2F), n.real("beta", 0.5F))};
    if (n.is("LeakyRelu")) return {TO(leaky_relu, x, n.real("alpha", 0.01F))};
    if (n.is("ThresholdedRelu")) return {TO(where, x > n.real("alpha", 1), x, 0)};
    const float bias = n.real("bias", 0);
    const float limit = n.real("lambd", 0.5F);
    return {converted(TO(where, x < -limit, x + bias, TO(where, x > limit, x - bias, 0)), type_of(x))};
});

const parser gelu({"GeGLU", "Gelu"}, [](node_reader& n) -> terms {
    const term gate = n.choice("approximate", {"none", "tanh"}) == "none"
                          ? TO(gelu, n[0])
                          : TO(gelu, n[0], options<to::gelu_options>({true}, {{"approximate", "true"}}));
    return {n.is("Gelu") ? gate : gate * n[1]};
});

const parser swish({"SwiGLU", "Swish"}, [](node_reader& n) -> terms {
    const float alpha = n.real("alpha", 1);
    const term gate = alpha == 1 ? TO(silu, n[0]) : n[0] * TO(sigmoid, alpha * n[0]);
    return {n.is("Swish") ? gate : gate * n[1]};
});

} // namespace
} // namespace importer
