// Finds what is constant, and evaluates it node by node. A movement is evaluated from its routes, whatever its op.
#include "evaluate.hpp"

#include <tensorops/program/schedule/offsets.hpp>

#include <set>

namespace importer {

namespace {

using to::detail::role;
using to::detail::symbol;
using symbol_kind = to::detail::term;

constexpr std::int64_t most_evaluated_elements = std::int64_t{1} << 30;

/// Adds the inputs that a symbol looks up, and says whether it is free of what only a call knows.
bool is_closed(const to::detail::algebra& symbols, symbol s, std::set<int>& inputs) {
    if (to::detail::is_constant(s)) return true;
    const to::detail::expression x = symbols[s];
    if (x.is == symbol_kind::lookup) inputs.insert(static_cast<int>(x.a));
    return x.is != symbol_kind::fact && is_closed(symbols, x.a, inputs) && is_closed(symbols, x.b, inputs) &&
           is_closed(symbols, x.c, inputs);
}

std::int64_t value_at(const evaluation& e, symbol s, const integers& at) {
    if (to::detail::is_constant(s)) return s;
    const to::detail::expression x = e.g.symbols[s];
    if (x.is == symbol_kind::axis) return at[x.a];
    if (x.is != symbol_kind::lookup)
        return to::detail::evaluate_term(x.is, value_at(e, x.a, at), value_at(e, x.b, at), value_at(e, x.c, at));
    integers where;
    for (symbol rest = x.b; !to::detail::is_constant(rest); rest = e.g.symbols[rest].b)
        where.push_back(value_at(e, e.g.symbols[rest].a, at));
    const array& indices = *e.in[x.a];
    const std::int64_t offset = offset_in(indices.dims, where);
    require(offset >= 0 && offset < indices.size(), "an index is read out of range");
    return indices.at<std::int64_t>(offset);
}

void append_element(array& made, const array& from, std::int64_t i) {
    const int size = to::size_of(from.type);
    if (from.type == made.type)
        made.bytes.append(from.bytes, i * size, size);
    else if (to::is_floating(from.type))
        made.append(from.at<double>(i));
    else
        made.append(from.at<std::int64_t>(i));
}

array evaluate_movement(const evaluation& e) {
    const auto routes = to::detail::list_view<to::detail::route>(e.g.routes)[e.n.data];
    std::vector<to::detail::linear_offset> offsets;
    for (const to::detail::route& r : routes) {
        const to::detail::box extents =
            e.g.boxes[r.input < 0 ? 0 : e.g.nodes[e.g.edges[e.n.inputs.first + r.input].node].extents];
        offsets.push_back(
            linearize(e.g.symbols, dot(e.g.symbols, e.g.boxes[r.from], row_major_strides(e.g.symbols, extents))));
    }
    array made{e.type, e.dims, {}};
    for_each_position(e.dims, [&](const integers& at) {
        int i = 0;
        while (i < routes.size && value_at(e, routes[i].when, at) == 0) ++i;
        if (i == routes.size || routes[i].input < 0)
            return made.append(i == routes.size ? 0 : value_at(e, routes[i].number, at));
        std::int64_t offset = offsets[i].base + value_at(e, offsets[i].rest, at);
        for (std::size_t k = 0; k < at.size(); ++k) offset += at[k] * offsets[i].strides[k];
        append_element(made, *e.in[routes[i].input], offset);
    });
    return made;
}

void check_indices(const evaluation& e) {
    for (int i = 0; i < e.n.rules.count; ++i) {
        const to::detail::index_rule rule = e.g.index_rules[e.n.rules.first + i];
        require(e.in[rule.input] != nullptr && e.in[rule.input]->type != to::dtype::u64, "it is left to the call");
        const array& indices = *e.in[rule.input];
        for (std::int64_t k = std::max(rule.component, 0); k < indices.size();
             k += rule.component < 0 ? 1 : indices.dims.back())
            require(indices.at<std::int64_t>(k) >= rule.low && indices.at<std::int64_t>(k) <= rule.high,
                    "an index is out of range");
    }
}

array evaluate_node(const evaluation& e) {
    require(element_count(e.dims) <= most_evaluated_elements, "it is too large");
    check_indices(e);
    if (e.n.is == role::movement) return evaluate_movement(e);
    if (e.n.is == role::kernel) return evaluate_kernel(e);
    if (e.n.is != role::literal) {
        const bool reduces = e.n.op->name.starts_with("reduce_") || e.n.op->name.starts_with("arg") ||
                             e.n.op->name.find("mean") != std::string_view::npos;
        return reduces ? evaluate_reduction(e) : evaluate_pointwise(e);
    }
    array made{e.type, e.dims, {}};
    for (const std::int64_t word : to::detail::list_view<std::int64_t>(e.g.words)[e.n.data])
        if (to::is_floating(made.type))
            made.append(to::detail::from_word<double>(word));
        else
            made.append(word);
    return made;
}

} // namespace

std::vector<node_id> evaluator::inputs_read(node_id id, bool& reads_extents) const {
    const to::detail::node& n = g_.nodes[id];
    std::set<int> numbers;
    for (int i = 0; i < n.inputs.count && n.is != role::movement; ++i) numbers.insert(i);
    for (int i = 0; i < n.data.count && n.is == role::movement; ++i) {
        const to::detail::route r = g_.routes[n.data.first + i];
        if (r.input >= 0) numbers.insert(r.input);
        const to::detail::box from = g_.boxes[r.from];
        for (const symbol s : from.at) reads_extents = reads_extents || !is_closed(g_.symbols, s, numbers);
        reads_extents =
            reads_extents || !is_closed(g_.symbols, r.when, numbers) || !is_closed(g_.symbols, r.number, numbers);
    }
    std::vector<node_id> all(n.inputs.count, to::detail::no_node);
    for (const int i : numbers) all[i] = g_.edges[n.inputs.first + i].node;
    return all;
}

origin evaluator::origin_of(node_id id) {
    while (std::ssize(origins_) <= id) {
        const auto next = static_cast<node_id>(origins_.size());
        bool is_dynamic = g_.nodes[next].is == role::param && !weights_.contains(next);
        for (const to::extent& each : g_.shape_of(next).extents()) is_dynamic = is_dynamic || !each.is_static();
        origin found{.weight_bytes = weights_.contains(next) ? std::ssize(weights_[next]->bytes) : 0};
        for (const node_id input : inputs_read(next, is_dynamic)) {
            if (input == to::detail::no_node) continue;
            found.is_constant = found.is_constant && origins_[input].is_constant;
            found.weight_bytes = std::max(found.weight_bytes, origins_[input].weight_bytes);
        }
        found.is_constant = found.is_constant && !is_dynamic;
        origins_.push_back(found);
    }
    return origins_[id];
}

shared_array evaluator::operator()(node_id id) try {
    if (!origin_of(id).is_constant) return nullptr;
    std::map<node_id, std::vector<node_id>> needed; // with their inputs
    bool unused = false;
    for (std::vector<node_id> pending{id}; !pending.empty();) {
        const node_id next = pending.back();
        pending.pop_back();
        if (next != to::detail::no_node && !needed.contains(next))
            for (const node_id input : needed[next] = inputs_read(next, unused)) pending.push_back(input);
    }
    std::map<node_id, shared_array> done;
    for (const auto& [each, inputs] : needed) {
        const to::detail::node n = g_.nodes[each];
        // As in a stage, a narrow float is rounded only where it is converted to, or stored.
        const bool is_rounded = each == id || n.op->exact || n.is == role::literal;
        evaluation e{g_, n, {}, {}, is_rounded ? n.type : to::computed_as(n.type)};
        for (const node_id input : inputs) e.in.push_back(done[input]);
        for (const std::int64_t extent : g_.shape_of(each).extents()) e.dims.push_back(extent);
        done[each] = n.is == role::param ? weights_.at(each) : std::make_shared<const array>(evaluate_node(e));
    }
    return done[id];
} catch (const refusal&) {
    return nullptr;
}

} // namespace importer
