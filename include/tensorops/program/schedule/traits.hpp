// What the scheduler wants to know about each node before it walks back from the results.
#pragma once

#include <tensorops/program/schedule/cost.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

struct node_traits {
    node_id reduction = no_node;  // the latest that it is reached from by work that could share its stage
    node_id results_of = no_node; // likewise the latest kernel op that has several results
    bool after_kernel = false;    // likewise reached from any kernel op
    bool keeps_order = false;     // a movement that only adds, drops or broadcasts axes of extent 1
    bool exact = false;           // needs no wider type between stages
    bool is_used = false;
    int weight = 0;        // the loads and ops that make it from the arguments
    bool is_cheap = true;  // all those ops are
    bool is_linear = true; // strides describe all those loads

    constexpr bool after_reduction() const { return reduction != no_node; }
    constexpr bool is_light() const { return is_cheap && weight <= cost::light; }
};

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

/// Whether each coordinate that a movement reads at is one of its own, or a constant.
constexpr bool only_permutes(const graph_view& g, const node& n) {
    if (n.data.count != 1 || n.rules.count != 0) return false;
    const box& from = g.boxes[g.routes[n.data.first].from];
    for (int k = 0; k < from.rank; ++k)
        if (!is_constant(from.at[k]) && g.expressions[index_of(from.at[k])].is != term::axis) return false;
    return true;
}

constexpr list<node_traits> find_traits(const graph_view& g) {
    constexpr int too_heavy = cost::max_program_nodes + 1;
    list<node_traits> all(g.nodes.size);
    for (int id = 0; id < g.nodes.size; ++id) {
        const node& n = g.nodes.items[id];
        node_traits& t = all.items[id];
        if (n.op->stands_in || n.op->stays_apart) {
            node_traits& in = all[g.edges[n.inputs.first].node];
            in.is_used = true;
            t = {.reduction = in.reduction,
                 .results_of = in.results_of,
                 .after_kernel = in.after_kernel,
                 .exact = in.exact && !n.op->may_differ,
                 .weight = too_heavy};
            continue;
        }
        if (n.is == role::pointwise) {
            t.exact = n.op->exact;
            t.is_cheap = n.op->cheap || n.extents == scalar_box;
            t.weight = 1;
            for (int i = 0; i < n.inputs.count; ++i) {
                node_traits& in = all.items[g.edges.items[n.inputs.first + i].node];
                in.is_used = true;
                if (in.reduction > t.reduction) t.reduction = in.reduction;
                if (in.results_of > t.results_of) t.results_of = in.results_of;
                t.after_kernel |= in.after_kernel;
                t.weight += in.weight;
                t.is_cheap &= in.is_cheap;
                t.is_linear &= in.is_linear;
            }
            if (t.weight > too_heavy) t.weight = too_heavy;
            continue;
        }
        for (const edge& e : g.edges[n.inputs]) all[e.node].is_used = true;
        if (n.is == role::movement) {
            t = {.keeps_order = keeps_order(g, n),
                 .exact = true,
                 .weight = n.data.count > 1 ? 1 : 0,
                 .is_linear = only_permutes(g, n)};
            for (const route& r : g.routes[n.data]) {
                if (r.input == no_input) continue;
                const node_id input = g.edges[n.inputs.first + r.input].node;
                const node_traits in = all[input];
                if (t.keeps_order) {
                    t.reduction = in.reduction;
                    t.after_kernel = in.after_kernel;
                }
                t.exact = t.exact && in.exact && g.nodes[input].type == n.type;
                t.weight = smaller(t.weight + in.weight, too_heavy);
                t.is_cheap &= in.is_cheap;
                t.is_linear &= in.is_linear;
            }
        } else if (n.is == role::param || n.is == role::literal) {
            t.exact = true;
            t.weight = n.extents == scalar_box ? 0 : 1;
        } else {
            t = {.reduction = n.is == role::reduction ? static_cast<node_id>(id) : no_node,
                 .results_of = n.op->has_results ? static_cast<node_id>(id) : no_node,
                 .after_kernel = n.is == role::kernel && !n.op->updates,
                 .exact = n.op->exact,
                 .weight = too_heavy};
        }
    }
    return all;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
