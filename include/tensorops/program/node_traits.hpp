// What the scheduler wants to know about each node before it walks back from the results.
#pragma once

#include <tensorops/program/graph.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

struct node_traits {
    bool after_reduction = false; // reached from one by work that could share its stage
    bool after_kernel = false;
    bool keeps_order = false; // a movement that only adds, drops or broadcasts axes of extent 1
    bool exact = false;       // needs no wider type between stages
    int weight = 0;           // of recomputing it from the arguments
};

/// A node up to this weight is recomputed wherever it is needed, instead of stored.
inline constexpr int light = 8;

constexpr bool keeps_order(const graph_view& g, const node& n) {
    if (n.data.count != 1 || g.routes[n.data.first].when != 1 || g.routes[n.data.first].input == no_input) return false;
    const route r = g.routes[n.data.first];
    const box from = g.boxes[r.from];
    const box extents = g.boxes[g.nodes[g.edges[n.inputs.first + r.input].node].extents];
    symbol previous = -1;
    for (int k = 0; k < from.rank; ++k) {
        if (extents.at[k] == 1) continue;
        if (is_constant(from.at[k])) return false;
        const expression x = g.expressions[index_of(from.at[k])];
        if (x.is != term::axis || x.a <= previous || x.b != extents.at[k]) return false;
        previous = x.a;
    }
    return true;
}

constexpr list<node_traits> find_traits(const graph_view& g) {
    list<node_traits> all(g.nodes.size);
    for (int id = 0; id < g.nodes.size; ++id) {
        const node& n = g.nodes.items[id];
        node_traits& t = all.items[id];
        if (n.is == role::pointwise) {
            for (int i = 0; i < n.inputs.count; ++i) {
                const node_traits& in = all.items[g.edges.items[n.inputs.first + i].node];
                t.after_reduction |= in.after_reduction;
                t.after_kernel |= in.after_kernel;
                t.weight += in.weight;
            }
            t.exact = n.op->exact;
            t.weight = t.weight < light && (n.op->cheap || n.extents == scalar_box) ? t.weight + 1 : light + 1;
        } else if (n.is == role::movement) {
            t = {.keeps_order = keeps_order(g, n), .exact = true, .weight = n.data.count > 1 ? 1 : 0};
            for (const route& r : g.routes[n.data]) {
                if (r.input == no_input) continue;
                const node_id input = g.edges[n.inputs.first + r.input].node;
                const node_traits in = all[input];
                if (t.keeps_order) {
                    t.after_reduction = in.after_reduction;
                    t.after_kernel = in.after_kernel;
                }
                t.exact = t.exact && in.exact && g.nodes[input].type == n.type;
                t.weight = smaller(t.weight + in.weight, light + 1);
            }
        } else if (n.is == role::param || n.is == role::literal) {
            t.exact = true;
            t.weight = n.extents == scalar_box ? 0 : 1;
        } else {
            t = {.after_reduction = n.is == role::reduction,
                 .after_kernel = n.is == role::kernel && !n.op->updates,
                 .exact = n.op->exact,
                 .weight = light + 1};
        }
    }
    return all;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
