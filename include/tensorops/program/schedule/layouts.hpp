// Movements that strides can stand for, so that no stage has to copy.
#pragma once

#include <tensorops/program/schedule/draft.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// The one input of a movement that only re-indexes it, or else `no_node`. A packed argument is not seen through.
constexpr node_id viewed_node(const draft& d, node_id id) {
    const node& n = d.g.nodes[id];
    if (n.is != role::movement || n.data.count != 1 || n.rules.count != 0 || n.op->unpacks) return no_node;
    const route& r = d.g.routes[n.data.first];
    if (r.when != 1 || r.input == no_input || d.g.nodes[d.input_of(n, r.input)].type != n.type) return no_node;
    const box& from = d.g.boxes[r.from];
    for (int k = 0; k < from.rank; ++k)
        if ((d.symbols.axes(from.at[k]) & reads_memory) != 0) return no_node;
    return d.input_of(n, r.input);
}

constexpr box axes_of(algebra& symbols, const box& extents) {
    box axes{extents.rank};
    for (int k = 0; k < axes.rank; ++k) axes.at[k] = symbols.axis(k, extents.at[k]);
    return axes;
}

/// The stride of the last axis whose extent is not 1.
constexpr symbol innermost_stride(const box& extents, const box& strides) {
    for (int k = extents.rank - 1; k >= 0; --k)
        if (extents.at[k] != 1) return strides.at[k];
    return 1;
}

struct laid_out {
    node_id node = no_node;
    box strides{};
};

/// For transposes and reshapes of what a reduction or a kernel op has made: strides with which that can be stored, so
/// that the moved value lies at the given ones. Rows must stay rows, since scattered stores cost more than a copy.
constexpr laid_out stored_in_place_of(draft& d, node_id id, box strides) {
    if (d.g.nodes[id].is != role::movement) return {};
    const symbol innermost = innermost_stride(d.extents_of(id), strides);
    bool moves = false;
    for (node_id input = viewed_node(d, id); input != no_node; input = viewed_node(d, id = input)) {
        const node& n = d.g.nodes[id];
        const box extents = d.extents_of(id);
        const box input_extents = d.extents_of(input);
        moves = moves || !d.traits[id].keeps_order;
        if (n.op->reshapes && !d.traits[id].keeps_order) {
            const box dense = row_major_strides(d.symbols, extents);
            for (int k = 0; k < extents.rank; ++k)
                if (extents.at[k] != 1 && strides.at[k] != dense.at[k]) return {};
            strides = row_major_strides(d.symbols, input_extents);
            continue;
        }
        const box from = d.g.boxes[d.g.routes[n.data.first].from];
        box moved{from.rank};
        unsigned used = 0;
        for (int k = 0; k < from.rank; ++k) {
            if (input_extents.at[k] == 1) continue;
            if (!d.symbols.is(from.at[k], term::axis)) return {};
            const expression axis = d.symbols[from.at[k]];
            if (axis.b != input_extents.at[k] || (used >> axis.a & 1) != 0) return {};
            used |= 1U << axis.a;
            moved.at[k] = strides.at[axis.a];
        }
        for (int k = 0; k < extents.rank; ++k)
            if (extents.at[k] != 1 && (used >> k & 1) == 0) return {};
        strides = moved;
    }
    const bool ends_stage = d.traits[id].after_reduction() || d.traits[id].after_kernel;
    if (!moves || !ends_stage || innermost_stride(d.extents_of(id), strides) != innermost) return {};
    return {id, strides};
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
