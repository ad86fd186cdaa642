// What a gradient rule is given.
#pragma once

#include <tensorops/program/value.hpp>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {
struct backward_state {
    detail::graph* graph;
    node applied;
    list<value>* kept; // from one input's gradient to the next
};
} // namespace detail::inline TENSOROPS_ABI

inline namespace TENSOROPS_ABI {

/// One application of an op, and the input whose gradient is wanted. A rule is a function
/// `constexpr to::value gradient(const Op&, const to::backward&)` in the op's namespace. It gives the number 0, or a
/// value that has the input's extents or is a broadcast of them, and is then summed.
struct backward {
    values inputs;
    int index;
    value input; // `inputs[index]`
    /// For an op with several results, these two are the first of the lists below.
    value result, cotangent;
    values results, cotangents;

    detail::backward_state detail;
};

} // namespace TENSOROPS_ABI

namespace detail::inline TENSOROPS_ABI {

template <class Op>
constexpr Op op_of(const backward& b) {
    Op op{};
    if constexpr (reflected<Op>) {
        list<std::int64_t> bits;
        for (const attribute& each : list_view<attribute>(b.detail.graph->attributes)[b.detail.applied.attributes])
            bits.add(each.bits);
        restorer{bits.items, b.detail.graph}.read(op);
    }
    return op;
}

template <class Op>
constexpr value call_gradient(const backward& b) {
    return gradient(op_of<Op>(b), b);
}

struct distinct_copy {
    static constexpr auto kind = tensorops::kind::movement;
    static constexpr std::string_view name() { return "identity"; }
};

/// A node with the elements of another, which no other node is merged with. So its uses can be told apart.
constexpr node_id add_distinct(graph& g, node_id id) {
    const node& of = g.nodes[id];
    box own = g.boxes[of.extents];
    for (int k = 0; k < own.rank; ++k) own.at[k] = g.symbols.axis(k, own.at[k]);
    return static_cast<node_id>(g.nodes.add({.op = key_of<distinct_copy>::key,
                                             .is = role::movement,
                                             .type = of.type,
                                             .is_number = of.is_number,
                                             .extents = of.extents,
                                             .inputs = {g.edges.add({id, of.type}), 1},
                                             .data = {g.routes.add({.input = 0, .from = g.boxes.intern(own)}), 1}}));
}

} // namespace detail::inline TENSOROPS_ABI
} // namespace tensorops
