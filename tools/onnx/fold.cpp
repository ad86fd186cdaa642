// Which constants are worth storing.
#include "fold.hpp"

#include "parts.hpp"

namespace importer {

namespace {

/// So a quantised weight stays narrow, and a broadcast is not written out.
bool is_worth_storing(function& f, const line& each) {
    const origin from = f.constants().origin_of(each.traced);
    if (!from.is_constant) return false;
    const to::shape s = f.trace().shape_of(each.traced);
    const std::int64_t bytes = to::detail::saturating_multiply(s.size().detail.symbol, to::size_of(s.dtype()));
    const bool is_computed = from.weight_bytes == 0 && f.trace().nodes[each.traced].is != to::detail::role::movement;
    return bytes <= from.weight_bytes * 3 / 2 + (is_computed ? 16 << 20 : 16 << 10);
}

/// A number that is learned or calibrated differs from layer to layer. As a weight, it lets the layers be one function.
bool is_calibrated(function& f, const line& each, int equal_lines) {
    const to::dtype type = f.trace().nodes[each.traced].type;
    return type == to::dtype::u8 || type == to::dtype::i8 || (to::is_floating(type) && equal_lines == 1);
}

} // namespace

void fold_constants(function& f) {
    const bool has_parts = std::ssize(f.lines) > most_lines_in_part;
    std::map<node_id, int> equal_lines;
    for (const line& each : f.lines) ++equal_lines[each.traced];
    std::set<std::string> used;
    for (const parameter& each : f.outputs) used.insert(each.identifier);
    std::vector<line> kept;
    for (auto each = f.lines.rbegin(); each != f.lines.rend(); ++each) {
        if (!used.contains(each->identifier)) continue;
        const bool is_value = each->traced != to::detail::no_node;
        const bool is_literal = is_value && f.trace().nodes[each->traced].is == to::detail::role::literal;
        const bool stores = is_literal ? has_parts && is_calibrated(f, *each, equal_lines[each->traced])
                                       : is_value && is_worth_storing(f, *each);
        if (const shared_array data = stores ? f.constants()(each->traced) : nullptr) {
            f.weights.push_back(
                {each->identifier, each->identifier, f.type_of_node(each->traced), each->summary, data, each->traced});
            continue;
        }
        for (const std::string& name : identifiers_in(each->expression)) used.insert(name);
        kept.push_back(*each);
    }
    f.lines.assign(kept.rbegin(), kept.rend());
    std::erase_if(f.weights, [&](const parameter& each) { return !used.contains(each.identifier); });
}

void choose_packing(function& f) {
    const to::detail::graph& g = f.trace();
    std::vector<bool> is_live(g.nodes.size), is_weight = is_live, is_multiplied = is_live, has_other_use = is_live;
    for (const parameter& each : f.weights) is_weight[each.traced] = true;
    for (const parameter& each : f.outputs) is_live[each.traced] = has_other_use[each.traced] = true;
    for (int id = g.nodes.size - 1; id >= 0; --id) {
        const to::detail::node& n = g.nodes[id];
        for (int i = 0; is_live[id] && !is_weight[id] && i < n.inputs.count; ++i) {
            const node_id input = g.edges[n.inputs.first + i].node;
            is_live[input] = true;
            (i == 1 && n.op == to::detail::key_of<to::op::matmul>::key ? is_multiplied : has_other_use)[input] = true;
        }
    }
    for (parameter& each : f.weights)
        each.is_packed = is_multiplied[each.traced] && !has_other_use[each.traced] && each.type.dims.size() >= 2;
}

} // namespace importer
