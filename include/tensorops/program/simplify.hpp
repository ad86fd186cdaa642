// Keeps a graph simple as it grows: equal nodes merge, and small integer values are followed as symbols.
// Dead nodes need no pass, since scheduling starts from the results.
#pragma once

#include <tensorops/program/graph.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

constexpr bool same_attributes(const graph& g, const node& a, const node& b) {
    bool same = a.attributes.count == b.attributes.count;
    for (int i = 0; same && i < a.attributes.count; ++i)
        same = g.attributes.items[a.attributes.first + i].bits == g.attributes.items[b.attributes.first + i].bits;
    return same;
}

constexpr bool same_node(const graph& g, const node& a, const node& b) {
    if (a.extents != b.extents || a.type != b.type || a.is_number != b.is_number || a.inputs.count != b.inputs.count ||
        a.data.count != b.data.count || !same_key(a.op, b.op))
        return false;
    for (int i = 0; i < a.inputs.count; ++i)
        if (g.edges.items[a.inputs.first + i].node != g.edges.items[b.inputs.first + i].node) return false;
    if (a.attributes.count + b.attributes.count != 0 && !same_attributes(g, a, b)) return false;
    for (int i = 0; a.is == role::literal && i < a.data.count; ++i)
        if (g.words.items[a.data.first + i] != g.words.items[b.data.first + i]) return false;
    return true;
}

/// The head of the chain of nodes that could equal `n`: those with the same latest input, or for leaves the same hash.
constexpr chain_head& chain_of(graph& g, const node& n) {
    if (n.inputs.count == 0)
        return g
            .leaf_chains[n.is == role::literal && n.data.count != 0 ? mix(0, g.words.items[n.data.first]) >> 56 : 0];
    const node_id first = g.edges.items[n.inputs.first].node;
    const node_id last = g.edges.items[n.inputs.first + n.inputs.count - 1].node;
    return g.nodes.items[first < last ? last : first].latest_user;
}

/// The node that equals `n`, if there is one.
constexpr node_id find_node(graph& g, const node& n) {
    for (auto id = static_cast<node_id>(chain_of(g, n) - 1); id != no_node; id = g.nodes.items[id].next)
        if (same_node(g, g.nodes.items[id], n)) return id;
    return no_node;
}

/// Adds a node that has no equal.
constexpr node_id add_node(graph& g, node n) {
    chain_head& head = chain_of(g, n);
    n.next = static_cast<node_id>(head - 1);
    head = g.nodes.size + 1;
    return static_cast<node_id>(g.nodes.add(n));
}

/// Adds a literal whose words are the last `count` of the graph.
constexpr node_id add_literal(graph& g, dtype type, box_id extents, int count, bool is_number) {
    const node n{.op = key_of<builtin::literal>::key,
                 .is = role::literal,
                 .type = type,
                 .is_number = is_number,
                 .extents = extents,
                 .data = {g.words.size - count, count}};
    const node_id known = find_node(g, n);
    if (known == no_node) return add_node(g, n);
    g.words.size -= count;
    return known;
}

constexpr extent apply_rule(integer_rule rule, const extent& a, const extent& b, const extent& c) {
    switch (rule) {
    case integer_rule::add: return a + b;
    case integer_rule::subtract: return a - b;
    case integer_rule::multiply: return a * b;
    case integer_rule::divide: return b.bounds().contains(0) ? select(b, a / b, 0) : a / b;
    case integer_rule::remainder: return select(b, a % b, 0);
    case integer_rule::modulo: return select(b, a % b + b * (a % b != 0) * ((a < 0) != (b < 0)), 0);
    case integer_rule::negate: return -a;
    case integer_rule::absolute: return select(a < 0, -a, a);
    case integer_rule::minimum: return min(a, b);
    case integer_rule::maximum: return max(a, b);
    case integer_rule::equal: return a == b;
    case integer_rule::unequal: return a != b;
    case integer_rule::less: return a < b;
    case integer_rule::less_or_equal: return a <= b;
    case integer_rule::greater: return a > b;
    case integer_rule::greater_or_equal: return a >= b;
    case integer_rule::select: return select(a, b, c);
    default: return a;
    }
}

/// Follows one element of an integer value back to constants, extents and the elements of arguments.
class element_reader {
public:
    constexpr explicit element_reader(graph& g) : g_(g) {}

    /// False once anything that is only known in a stage has been met.
    bool known = true;

    constexpr symbol read(node_id id, const box& at) {
        const node n = g_.nodes[id];
        // The budget bounds both the depth of the recursion and its time on heavily shared graphs.
        if (is_floating(n.type) || ++depth_ > 48 || ++visits_ > 4096) known = false;
        const symbol result = !known                    ? 0
                              : n.is == role::pointwise ? read_pointwise(n, at)
                              : n.is == role::movement  ? read_movement(n, at)
                                                        : read_leaf(n, at);
        --depth_;
        return result;
    }

private:
    constexpr symbol read_leaf(const node& n, const box& at) {
        const box extents = g_.boxes[n.extents];
        std::int64_t flat = 0;
        for (int k = 0; k < at.rank && known; ++k) {
            known = is_constant(at.at[k]) && is_constant(extents.at[k]) && at.at[k] >= 0 && at.at[k] < extents.at[k];
            if (known) flat = flat * extents.at[k] + at.at[k];
        }
        if (known && n.is == role::literal) {
            const std::int64_t word = g_.words[n.data.first + static_cast<int>(flat)];
            return n.type == dtype::u64 && word < 0 ? INT64_MAX : saturated(word);
        }
        known = known && n.is == role::param && g_.arguments[n.data.first].element_count() != 0;
        if (!known) return 0;
        argument& a = g_.arguments[n.data.first];
        a.decides_shape = true;
        const symbol fact = g_.symbols.fact(a.first_element() + static_cast<int>(flat), {lowest_constant, INT64_MAX});
        return n.type == dtype::u64 ? g_.symbols.select(g_.symbols.less(fact, 0), INT64_MAX, fact) : fact;
    }

    constexpr symbol read_pointwise(const node& n, const box& at) {
        known = n.op->on_integers != integer_rule::none;
        extent operands[3];
        for (int i = 0; i < n.inputs.count && known; ++i) {
            const node_id input = g_.edges[n.inputs.first + i].node;
            box from = g_.boxes[g_.nodes[input].extents];
            for (int k = 0; k < from.rank; ++k)
                from.at[k] = g_.symbols.multiply(at.at[at.rank - from.rank + k], g_.symbols.unequal(from.at[k], 1));
            operands[i] = {&g_, read(input, from)};
            if (const dtype as = g_.edges[n.inputs.first + i].as; as != g_.nodes[input].type)
                operands[i] = wrapped(operands[i], as);
        }
        const extent result = apply_rule(n.op->on_integers, operands[0], operands[1], operands[2]);
        return wrapped(result, n.type).detail.symbol;
    }

    constexpr symbol read_movement(const node& n, const box& at) {
        auto look_up = [&](int input, const box& where) { return read(g_.edges[n.inputs.first + input].node, where); };
        symbol result = 0;
        symbol open = 1;
        for (int i = 0; i < n.data.count && open != 0; ++i) {
            const route r = g_.routes[n.data.first + i];
            const symbol taken = g_.symbols.minimum(open, g_.symbols.substitute(r.when, at, look_up));
            if (taken == 0) continue;
            const box from = g_.symbols.compose(g_.boxes[r.from], at, look_up);
            result = g_.symbols.select(
                taken, r.input == no_input ? g_.symbols.substitute(r.number, at, look_up) : look_up(r.input, from),
                result);
            open = g_.symbols.subtract(open, taken);
        }
        return result;
    }

    /// Narrow types wrap as they would in a stage. 32-bit shape arithmetic that overflows is taken at full width.
    constexpr extent wrapped(const extent& x, dtype type) {
        if (type == dtype::boolean) return x != 0;
        const std::int64_t span = size_of(type) < 4 ? std::int64_t{1} << 8 * size_of(type) : 0;
        const std::int64_t low = is_unsigned(type) ? 0 : -span / 2;
        return span == 0 ? x : ((x - low) % span + span) % span + low;
    }

    graph& g_;
    int depth_ = 0;
    int visits_ = 0;
};

/// The elements of a value of rank 0 or 1, if they are known before any stage runs.
constexpr bool read_contents(graph& g, node_id id, contents& all) {
    const box extents = g.boxes[g.nodes[id].extents];
    const symbol count = extents.rank == 0 ? 1 : extents.at[0];
    if (extents.rank > 1 || !is_constant(count) || count > max_contents) return false;
    for (std::int64_t i = 0; i < count; ++i) {
        element_reader reader(g);
        all.push_back({&g, reader.read(id, {extents.rank, {i}})});
        if (!reader.known) return false;
    }
    return true;
}

/// `id`, or the literal that it equals if it is a small integer function of constants alone.
constexpr node_id fold(graph& g, node_id id) {
    const node n = g.nodes[id];
    if (is_floating(n.type)) return id;
    for (const edge& e : list_view<edge>(g.edges)[n.inputs])
        if (g.nodes[e.node].is != role::literal) return id;
    contents all;
    if (!read_contents(g, id, all)) return id;
    // Symbols saturate where stages wrap, so only values that are far from both are folded.
    for (const edge& e : list_view<edge>(g.edges)[n.inputs])
        for (const std::int64_t word : list_view<std::int64_t>(g.words)[g.nodes[e.node].data])
            if (word < INT32_MIN || word > INT32_MAX || (word < 0 && is_unsigned(e.as))) return id;
    for (const extent& each : all)
        if (!each.is_static() || each.detail.symbol < (is_unsigned(n.type) ? 0 : INT32_MIN) ||
            each.detail.symbol > INT32_MAX)
            return id;
    for (const extent& each : all) g.words.add(each.detail.symbol);
    return add_literal(g, n.type, n.extents, all.size(), n.is_number);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
