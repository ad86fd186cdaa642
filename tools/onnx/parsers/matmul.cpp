// Matrix products.
#include "../parser.hpp"

namespace importer {
namespace {

const parser matmul({"MatMul"}, [](node_reader& n) -> terms { return {TO(matmul, n[0], n[1])}; });

const parser gemm({"Gemm"}, [](node_reader& n) -> terms {
    require(rank_of(n[1]) == 2, "B must have rank 2");
    require(rank_of(n[0]) == 2 || n.opset() >= 29, "A must have rank 2 before opset 29");
    if (n.opset() < 7) n.ignore("broadcast"); // it only permits what later opsets always do
    const auto operand = [&](int i, const char* flag) {
        const int rank = rank_of(n[i]);
        if (!n.flag(flag) || rank < 2) return n[i];
        return n.let("transposed", TO(transpose, n[i], chained(axes_between(0, rank - 2), {rank - 1, rank - 2})));
    };
    const auto scaled = [](const term& x, float factor) {
        return factor == 1 ? x : factor * (to::is_floating(type_of(x)) ? x : converted(x, to::dtype::f64));
    };
    const term ab = TO(matmul, operand(0, "transA"), operand(1, "transB"));
    term y = scaled(ab, n.real("alpha", 1));
    const float beta = n.real("beta", 1);
    if (n.has_input(2)) {
        // C may not enlarge the result, and with a beta of 0 not even its NaNs count.
        TO(broadcast_like, n[2], ab);
        if (beta != 0) y = y + scaled(n[2], beta);
    }
    return {converted(y, type_of(n[0]))};
});

} // namespace
} // namespace importer
