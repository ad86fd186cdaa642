// Reverse-mode differentiation: one walk from a traced function's results back to its arguments, which adds the nodes
// of the gradients to the same graph. Those that no result needs are never scheduled.
#pragma once

#include <tensorops/gradient/rules.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Make it, declare the variables, trace the function on them, seed its results, and run it.
template <a_value V>
class reverse_pass {
public:
    constexpr explicit reverse_pass(graph& g) : g_(g), first_composition_(g.compositions.size) { ++g.differentiating; }

    /// What the function is to be traced on in place of `x`. It is a node of its own if the function could come by
    /// that of `x` in another way.
    constexpr V variable(const V& x, bool is_wanted, bool is_reachable) {
        node_id id = node_in(g_, x);
        const node& n = g_.nodes[id];
        if (!is_floating(n.type) || (!is_wanted && n.is == role::literal)) return {&g_, id};
        is_reachable = is_reachable || (n.is != role::param && !n.op->unpacks);
        for (const variable_node& each : variables_) is_reachable = is_reachable || each.id == id;
        if (is_reachable) id = add_distinct(g_, id);
        variables_.add({id, is_wanted});
        first_ = smaller<int>(first_, id);
        return {&g_, id};
    }

    /// The cotangent has the result's extents.
    constexpr void seed(const V& result, const V& cotangent) {
        seeds_.add({node_in(g_, result), node_in(g_, cotangent)});
        last_ = larger<int>(last_, seeds_[seeds_.size - 1].target);
    }

    constexpr void run() {
        --g_.differentiating;
        if (!goes_on()) return;
        find_active();
        for (const contribution& each : seeds_) add(each.target, {&g_, each.gradient});
        for (int id = last_; id >= first_ && goes_on(); --id)
            if (state(id).is_active && !state(id).is_variable) visit(static_cast<node_id>(id));
        // The sums come last, so that the stages which find the rows' statistics run before them.
        for (const variable_node& each : variables_)
            if (goes_on() && state(each.id).cotangent != no_node) cotangent_of(each.id);
        add_waiting(no_node);
    }

    constexpr V gradient_of(const V& variable) {
        if (!goes_on()) return variable;
        return cotangent_of(variable.detail.id);
    }

private:
    struct variable_node {
        node_id id = no_node;
        bool is_wanted = false;
    };
    struct contribution {
        node_id target = no_node, gradient = no_node;
    };
    struct node_state {
        /// It may be wider than the node where only a call can tell that the node is broadcast.
        node_id cotangent = no_node;
        int composition = -1;
        bool is_variable = false;
        bool is_active = false; // it depends on a wanted variable
    };

    constexpr bool goes_on() const { return g_.failure.size == 0 && g_.nodes.size <= g_.most_nodes; }
    constexpr node_state& state(int id) { return states_.items[id - first_]; }
    constexpr bool is_active(node_id id) {
        return id >= first_ && id <= last_ && state(id).is_active &&
               (is_floating(g_.nodes.items[id].type) || g_.nodes.items[id].op->has_results);
    }
    constexpr bool has_rule(const op_info* op) const {
        return op->has_gradient || rules::built_in<V>.is_taken[rules::built_in<V>.place_of(op)];
    }

    constexpr bool reads_active(const node& n, int input) {
        bool reads = n.is != role::movement;
        for (int i = 0; i < n.data.count && !reads; ++i) reads = g_.routes[n.data.first + i].input == input;
        return reads && is_active(g_.edges.items[n.inputs.first + input].node);
    }

    constexpr void find_active() {
        for (const variable_node& each : variables_) last_ = larger<int>(last_, each.id);
        for (int id = first_; id <= last_; ++id) states_.add({});
        for (const variable_node& each : variables_) {
            state(each.id).is_variable = true;
            state(each.id).is_active = each.is_wanted;
        }
        // An outer composite is noted after those inside it, and so takes their place.
        for (int c = first_composition_; c < g_.compositions.size; ++c) {
            const range results = g_.compositions[c].results;
            if (!has_rule(g_.compositions[c].applied.op)) continue;
            for (int id = larger(results.first, first_); id < results.first + results.count && id <= last_; ++id)
                state(id).composition = c;
        }
        for (int id = first_; id <= last_; ++id) {
            node_state& s = state(id);
            const node& own = g_.nodes.items[id];
            const node& n = s.composition < 0 ? own : g_.compositions[s.composition].applied;
            const bool leads_results = n.op->has_results || (s.composition >= 0 && n.op->has_gradient);
            if (s.is_variable || (!is_floating(own.type) && !leads_results)) continue;
            for (int i = 0; i < n.inputs.count && !s.is_active; ++i) s.is_active = reads_active(n, i);
        }
    }

    constexpr void visit(node_id id) {
        const int c = state(id).composition;
        const node n = c < 0 ? g_.nodes[id] : g_.compositions[c].applied;
        range results = c < 0 ? range{id, 1} : g_.compositions[c].results;
        if (n.op->selects_result || results.first != id) return;
        if (n.op->has_results) {
            results = {id + 1, 0};
            while (id + 1 + results.count < g_.nodes.size && g_.nodes[id + 1 + results.count].op->selects_result)
                ++results.count;
        }
        bool is_reached = false;
        for (int r = results.first; r < results.first + results.count && r <= last_; ++r) {
            if (waiting_.size != 0) add_waiting(static_cast<node_id>(r));
            is_reached = is_reached || state(r).cotangent != no_node;
        }
        if (!is_reached) return;
        if (n.is == role::movement || has_rule(n.op)) return follow_rule(n, results);
        g_.failure << n.op->name
                   << ": it has no gradient rule; define to::value gradient(const Op&, const to::backward&) beside "
                      "it, or use stop_gradient";
    }

    constexpr void follow_rule(const node& n, range results) {
        const int place = rules::built_in<V>.place_of(n.op);
        const rules::rule built_in = rules::built_in<V>.rules[place];
        list<V> all(n.inputs.count + 2 * results.count);
        V* const made = all.items + n.inputs.count;
        V* const cotangents = made + results.count;
        for (int i = 0; i < n.inputs.count; ++i) all.items[i] = {&g_, g_.edges.items[n.inputs.first + i].node};
        for (int r = 0; r < results.count; ++r) {
            const auto id = static_cast<node_id>(results.first + r);
            made[r] = {&g_, id};
            if (built_in.is_pointwise)
                cotangents[r] = {&g_, state(id).cotangent};
            else
                cotangents[r] = cotangent_of(id);
        }
        if (n.is == role::kernel) add_waiting(no_node);
        list<V> kept;
        backward b{{all.items, n.inputs.count},
                   0,
                   {},
                   made[0],
                   cotangents[0],
                   {made, results.count},
                   {cotangents, results.count},
                   {&g_, n, &kept}};
        for (; b.index != n.inputs.count && goes_on(); ++b.index) {
            if (!reads_active(n, b.index)) continue;
            b.input = all.items[b.index];
            if (n.op->has_gradient)
                add_checked(*n.op, b, n.op->gradient(b));
            else if (rules::built_in<V>.is_taken[place])
                add(b.input.detail.id, built_in.call(b));
            else
                add(b.input.detail.id, route_reversal<V>(b).gradient());
        }
    }

    /// What a user's rule gave.
    constexpr void add_checked(const op_info& op, const backward& b, const V& gradient) {
        if (gradient.detail.id == no_node && gradient.detail.word == 0) return;
        const V given(&g_, node_in(g_, gradient));
        const shape wide = given.shape();
        const shape own = b.input.shape();
        const shape both[] = {own, wide};
        g_.inputs = {g_.edges.add({b.input.detail.id}), 2};
        g_.edges.add(edge{given.detail.id});
        const check_shapes check(shapes(both, 2, &g_), op.name);
        check.require(wide.rank() >= own.rank(), "its rule gives a gradient of too low a rank for input {}", b.index);
        for (int k = -own.rank(); k < 0; ++k)
            check.require(own[k] == wide[k] || own[k] == 1,
                          "its rule gives extent {} instead of {} for the gradient of input {}", wide[k], own[k],
                          b.index);
        add(b.input.detail.id, given);
    }

    /// Sums over the leading axes wait, so that they follow the stage that makes the gradient of those rows.
    constexpr void add(node_id target, const V& gradient) {
        if (gradient.detail.id == no_node || !is_active(target) || !goes_on()) return;
        if (g_.nodes.items[gradient.detail.id].extents == g_.nodes.items[target].extents)
            return accumulate(target, gradient);
        const shape wide = gradient.shape();
        const shape own = g_.shape_of(target);
        int first = 0;
        while (first < wide.rank() && wide[first].is(1)) ++first;
        if (first < wide.rank() && own[first - wide.rank()].is(1) && !own[-1].is(1))
            waiting_.add({target, gradient.detail.id});
        else
            accumulate(target, summed_for(gradient, own));
    }

    /// Those of one node, or else all.
    constexpr void add_waiting(node_id only) {
        int left = 0;
        for (int i = 0; i < waiting_.size && goes_on(); ++i) {
            const contribution each = waiting_[i];
            if (only != no_node && each.target != only) {
                waiting_[left++] = each;
                continue;
            }
            const shape own = g_.shape_of(each.target);
            const V terms = promoted_to(V(&g_, each.gradient), computed_as(g_.nodes[each.gradient].type));
            accumulate(each.target, tensorops::apply(kept_apart{}, settled(summed_for(terms, own), own)));
        }
        waiting_.size = left;
    }

    constexpr void accumulate(node_id target, V gradient) {
        const dtype type = g_.nodes.items[target].type;
        if (g_.nodes.items[gradient.detail.id].type != type) gradient = promoted_to(gradient, type);
        if (const node_id earlier = state(target).cotangent; earlier != no_node) {
            if (g_.nodes.items[earlier].extents == g_.nodes.items[gradient.detail.id].extents) {
                gradient = V(&g_, earlier) + gradient;
            } else {
                gradient = settled(gradient, g_.shape_of(target));
                gradient = cotangent_of(target) + gradient;
            }
        }
        state(target).cotangent = gradient.detail.id;
    }

    /// With the node's own extents.
    constexpr V cotangent_of(node_id id) {
        if (id > last_ || state(id).cotangent == no_node) return filled_with<V>(g_, g_.shape_of(id), 0);
        node_id& cotangent = state(id).cotangent;
        if (g_.nodes.items[cotangent].extents != g_.nodes.items[id].extents)
            cotangent = settled(V(&g_, cotangent), g_.shape_of(id)).detail.id;
        return {&g_, cotangent};
    }

    graph& g_;
    int first_composition_;
    int first_ = INT32_MAX, last_ = -1; // the nodes that `states_` covers
    list<variable_node> variables_;
    list<contribution> seeds_, waiting_;
    list<node_state> states_;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
