// Finds the divisions that are done by parts: those whose divisor comes from a reduction, and so serves a whole row.
// Lowering gives each such divisor a reciprocal in two parts, and each quotient is then two multiplications.
#pragma once

#include <tensorops/program/graph.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Whether a node is a reduction, or a few pointwise steps after one.
constexpr bool follows_reduction(const graph_view& g, node_id id, int depth = 3) {
    const node& n = g.nodes[id];
    bool follows = n.is == role::reduction;
    for (int i = 0; n.is == role::pointwise && depth != 0 && i < n.inputs.count; ++i)
        follows = follows || follows_reduction(g, g.edges[n.inputs.first + i].node, depth - 1);
    return follows;
}

/// Whether a division is in f32, by a result of a reduction that is spread back over the dividend's rows or columns.
constexpr bool divides_by_parts(const graph_view& g, const node& division) {
    const node_id divisor = g.edges[division.inputs.first + 1].node;
    const node &a = g.nodes[g.edges[division.inputs.first].node], &b = g.nodes[divisor];
    const box &wide = g.boxes[a.extents], &narrow = g.boxes[b.extents];
    if (computed_as(b.type) != dtype::f32 || a.type != b.type || wide.rank != narrow.rank) return false;
    bool is_spread = false;
    for (int k = 0; k < wide.rank; ++k) is_spread = is_spread || (narrow.at[k] == 1 && wide.at[k] != 1);
    return is_spread && follows_reduction(g, divisor);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
