// Splits a graph into stages, in one walk from the results back to the arguments.
//
// Each node is asked for in contexts: a stage, and coordinates over that stage's loops. Pointwise nodes pass their
// context on, and movements rewrite it, which is how index maps end up at the loads. A node that may not be computed
// where it is asked for, or is not worth it, is stored instead: by the first stage that uses it if possible, and
// otherwise by a new one.
#pragma once

#include <tensorops/program/schedule/layouts.hpp>
#include <tensorops/program/schedule/legality.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

class walk {
public:
    constexpr explicit walk(draft& d) : d_(d), g_(d.g), state_(d.g.nodes.size) {}

    /// A buffer that must be written.
    constexpr void add_target(buffer_id b) {
        const node_id id = d_.buffers[b].node;
        node_state& state = state_[id];
        targets_.add(b);
        state.is_wanted = state.is_target = true;
        if (state.home == no_buffer && !is_leaf(id) && d_.buffers[b].type == d_.storage_type(id)) state.home = b;
    }
    /// A buffer that holds its node already.
    constexpr void add_given(buffer_id b) {
        state_[d_.buffers[b].node].home = b;
        state_[d_.buffers[b].node].is_given = true;
    }
    constexpr void hoist(node_id id) { state_[id].must_store = cut::hoisted; }

    /// Adds the stages that write the targets to the draft's order, with what passes between them in `between`.
    constexpr range run(schedule_options options, place between) {
        options_ = options;
        between_ = between;
        int id = 0;
        for (const buffer_id b : targets_) id = larger<int>(id, d_.buffers[b].node);
        for (; id >= 0; --id) {
            if (!state_.items[id].is_wanted) continue;
            visit(static_cast<node_id>(id));
            visited_.add(static_cast<node_id>(id));
        }
        const range added{d_.order.size, made_.size};
        for (int i = made_.size - 1; i >= 0; --i) d_.stages[made_[i]].number = d_.order.add(made_[i]);
        return added;
    }

    /// Forgets a run, in time that follows its size.
    constexpr void clear() {
        for (const node_id id : visited_) state_.items[id] = {};
        visited_.size = targets_.size = made_.size = 0;
    }
    constexpr void forget(node_id id) { state_[id] = {}; }

private:
    static constexpr int unread = 0; // past the last stage, whose number is -1

    struct node_state {
        instance_id first_instance = no_instance;
        bool is_wanted = false;
        bool is_target = false;
        bool is_given = false;
        bool is_written = false;
        cut must_store = cut::none;
        buffer_id home = no_buffer;      // where its users load it from
        int first_whole_reader = unread; // by number
        node_id next_result = no_node;   // a chain from a kernel op through those of its results that are wanted
    };

    constexpr legality may() const { return {d_, options_.assumes}; }
    constexpr bool is_leaf(node_id id) const {
        return g_.nodes.items[id].is <= role::literal || state_.items[id].is_given;
    }

    // Stand-ins

    constexpr const edge& stood_for(const node& n) const {
        return g_.edges[n.inputs.first + (n.op->may_differ && !options_.assumes ? 1 : 0)];
    }
    /// The condition on which a stand-in is what `stood_for` says.
    constexpr symbol stands_if(const node& n) {
        const box own = g_.boxes[n.extents];
        const box other = d_.extents_of(stood_for(n).node);
        symbol equal = 1;
        for (int k = 0; k < own.rank && n.op->may_differ; ++k)
            equal = d_.symbols.minimum(equal, d_.symbols.equal(own.at[k], other.at[k]));
        return equal;
    }
    constexpr void assume(stage_id stage, symbol condition) {
        symbol& assumption = d_.stages[stage].nest.assumption;
        assumption = d_.symbols.minimum(assumption, condition);
    }
    /// The node whose extents are the loops for `id`, so that what it stands for needs no broadcast.
    constexpr node_id looped_as(node_id id, stage_id assuming = no_stage) {
        for (; !is_leaf(id) && (g_.nodes[id].op->stands_in || g_.nodes[id].op->stays_apart);
             id = stood_for(g_.nodes[id]).node)
            if (assuming != no_stage) assume(assuming, stands_if(g_.nodes[id]));
        return id;
    }

    constexpr void visit(node_id id) {
        const node& n = g_.nodes.items[id];
        node_state& state = state_.items[id];
        if (state.is_written) return;
        if (n.op->has_results) return visit_results(id);
        if (n.op->selects_result && !state.is_given) {
            node_state& source = state_[d_.input_of(n, 0)];
            source.is_wanted = true;
            state.next_result = std::exchange(source.next_result, id);
            return;
        }
        if (!options_.fuses && (n.is == role::movement ? n.data.count > 1 || n.rules.count != 0 : !n.is_number))
            state.must_store = cut::unfused;
        if (n.op->stays_apart && options_.groups) state.must_store = cut::apart;
        if (state.is_target || state.is_given || state.must_store != cut::none || n.is <= role::literal)
            return store(id);
        const instance_id first = state.first_instance;
        const bool single = d_.instances.items[first].next_of_node == no_instance;
        if (n.is == role::pointwise && single) return compute(first);
        if (n.is == role::reduction || n.is == role::kernel) {
            const fit f = single ? may().computing(id, d_.instances[first].context) : fit{cut::shared};
            if (f) return compute(take(first, f));
            state.must_store = f.refusal;
            if (f.refusal == cut::other_axes) d_.keeps_order = 0;
        } else if (single || d_.traits[id].is_light() || (n.is == role::movement && n.data.count <= 1) ||
                   n.op->stands_in) {
            for (instance_id i = first; i != no_instance; i = d_.instances[i].next_of_node) compute(i);
            return;
        }
        store(id);
    }

    /// A kernel op runs once for all its results: in the first stage to use any, or else in a new one. That stage
    /// stores those that others need.
    constexpr void visit_results(node_id id) {
        context_id where = no_context;
        int first_user = unread;
        int first_whole_reader = unread;
        bool joins = options_.fuses;
        bool is_result = false;
        for (node_id r = state_[id].next_result; r != no_node; r = state_[r].next_result) {
            first_whole_reader = smaller(first_whole_reader, state_[r].first_whole_reader);
            is_result = is_result || state_[r].is_target;
            for (instance_id i = state_[r].first_instance; i != no_instance; i = d_.instances[i].next_of_node) {
                const int number = d_.stages[d_.stage_of(i)].number;
                if (number < first_user) joins = options_.fuses;
                if (number == first_user && d_.instances[i].context != where) joins = false;
                if (number < first_user) where = d_.instances[i].context;
                first_user = smaller(first_user, number);
            }
        }
        fit f{cut::shared};
        if (joins && first_user < first_whole_reader) f = may().storing(id, where, true);
        const instance_id made = f ? take(request(id, where), f) : start_stage(id);
        where = d_.instances[made].context;
        if (!f) {
            d_.stages[d_.stage_of(made)].ends = first_user == unread && is_result ? cut::none : f.refusal;
            take(made, may().computing(id, where));
        }
        for (node_id r = state_[id].next_result; r != no_node; r = state_[r].next_result)
            store(r, request(r, where, true));
        compute(made);
    }

    constexpr instance_id take(instance_id i, const fit& f) {
        d_.stages[d_.stage_of(i)].nest = f.nest;
        return i;
    }

    // Storing

    /// Has a node's users load it, and writes the targets that it is. Its `writer` is found, unless it is given.
    constexpr void store(node_id id, instance_id writer = no_instance) {
        const bool is_made = !is_leaf(id);
        // An update is made in one buffer, so any other target is a copy, in a stage that runs after it.
        const bool copies = !is_made || g_.nodes[id].op->updates;
        instance_id copy = no_instance;
        for (int t = 0; copies && state_[id].is_target && t < targets_.size; ++t) {
            if (d_.buffers[targets_[t]].node != id || targets_[t] == state_[id].home) continue;
            if (copy == no_instance) copy = is_made ? start_stage(id) : find_writer(id);
            add_store(copy, targets_[t]);
        }
        if (is_made && writer == no_instance) writer = copies ? start_stage(id) : find_writer(id);
        for (instance_id i = state_[id].first_instance; i != no_instance; i = d_.instances[i].next_of_node) {
            if (i == writer) continue;
            d_.instances[i].loaded = home_of(id);
            enlist(i);
            add_read(d_.stage_of(i), {.buffer = state_[id].home, .context = d_.instances[i].context});
        }
        state_[id].is_written = true;
        if (!is_made) return;
        for (int t = 0; !copies && state_[id].is_target && t < targets_.size; ++t)
            if (d_.buffers[targets_[t]].node == id && targets_[t] != state_[id].home) add_store(writer, targets_[t]);
        if (state_[id].home != no_buffer) add_store(writer, state_[id].home);
        compute(writer);
    }

    constexpr buffer_id home_of(node_id id) {
        if (state_[id].home != no_buffer) return state_[id].home;
        const node& n = g_.nodes[id];
        buffer made{.is = between_, .node = id, .type = d_.storage_type(id)};
        if (n.is <= role::literal) {
            made.is = n.is == role::param ? place::argument : place::literal;
            made.index = n.data.first;
        }
        if (n.is == role::param && g_.arguments[made.index].is == layout::strided)
            made.strides = d_.strides_among_facts(g_.arguments[made.index].first_stride(), d_.extents_of(id).rank);
        return state_[id].home = static_cast<buffer_id>(d_.buffers.add(made));
    }

    /// The instance that will be stored: in an existing stage where one suits, and otherwise in a new one.
    constexpr instance_id find_writer(node_id id) {
        // Only the first stage to use it can store it, and only if that has one instance of it.
        instance_id first = no_instance;
        int first_user = unread;
        for (instance_id i = state_[id].first_instance; i != no_instance; i = d_.instances[i].next_of_node) {
            const stage_plan& stage = d_.stages[d_.stage_of(i)];
            const int number = stage.number;
            if (number <= first_user) first = number == first_user || stage.owner != no_stage ? no_instance : i;
            first_user = smaller(first_user, number);
        }
        const int first_reader = smaller(first_user, state_[id].first_whole_reader);
        cut why = state_[id].must_store != cut::none || first_reader == unread ? state_[id].must_store : cut::shared;
        if (options_.fuses && why != cut::hoisted && why != cut::apart) {
            if (!is_leaf(id) && first != no_instance && first_user < state_[id].first_whole_reader) {
                const fit f = may().storing(id, d_.instances[first].context, state_[id].is_target);
                if (f) return take(first, f);
                if (why == cut::shared) why = f.refusal;
            }
            instance_id joined = is_leaf(id) || first_reader == unread ? join_other_result(id) : no_instance;
            if (joined == no_instance && made_.size != 0 && -made_.size < first_reader)
                joined = join_like_reduction(id);
            if (joined != no_instance) return joined;
        }
        const instance_id root = start_stage(id);
        d_.stages[d_.stage_of(root)].ends = is_leaf(id) ? cut::none : why;
        return take(root, may().computing(id, d_.instances[root].context));
    }

    constexpr instance_id try_joining(node_id id, stage_id stage) {
        const node_id root = d_.stages[stage].root;
        if (g_.nodes[root].op->stays_apart && (options_.groups || !g_.nodes[id].op->stays_apart)) return no_instance;
        const node_traits& t = d_.traits[id];
        const bool suits = t.after_kernel ? d_.traits[root].results_of == t.results_of : !d_.traits[root].after_kernel;
        for (int k = 0; k < 2 && suits; ++k) {
            const context_id where = d_.stages[stage].contexts[k];
            if (where == no_context || !may().spans(where, looped_as(id))) continue;
            if (const fit f = may().storing(id, d_.narrowed(where, id), true)) return take(request(id, where), f);
        }
        return no_instance;
    }

    /// A result that nothing else uses can share the loops of another result.
    constexpr instance_id join_other_result(node_id id) {
        if (d_.traits[id].after_kernel && d_.traits[id].results_of == no_node) return no_instance;
        for (int i = 0; i < smaller(made_.size, 16); ++i)
            if (const instance_id joined = try_joining(id, made_[i]); joined != no_instance) return joined;
        const node_id wider = d_.traits[id].after_kernel ? no_node : wider_result(id);
        if (wider == no_node) return no_instance;
        store(wider);
        d_.keeps_order = 0;
        return try_joining(id, d_.stage_of(state_[wider].first_instance));
    }

    /// A result still to be visited, which spreads the same reduction back over its rows. Nothing uses it, so its stage
    /// can be started out of turn.
    constexpr node_id wider_result(node_id id) const {
        const node_id reduction = d_.traits[id].reduction;
        if (reduction == no_node || is_leaf(id) || g_.nodes[id].extents != g_.nodes[reduction].extents) return no_node;
        const box_id rows = g_.nodes[d_.input_of(g_.nodes[reduction], 0)].extents;
        for (const buffer_id b : targets_) {
            const node_id other = d_.buffers[b].node;
            const node_traits& t = d_.traits[other];
            if (other < id && !t.is_used && !t.after_kernel && t.reduction == reduction && !state_[other].is_written &&
                g_.nodes[other].is == role::pointwise && covers(g_.nodes[other].extents, rows))
                return other;
        }
        return no_node;
    }
    constexpr bool covers(box_id wide, box_id narrow) const {
        const box &a = g_.boxes[wide], &b = g_.boxes[narrow];
        bool all = a.rank == b.rank;
        for (int k = 0; all && k < a.rank; ++k) all = (a.at[k] == 1) == (b.at[k] == 1);
        return all;
    }

    /// Reductions of one value over the same axes share a stage, and so read it once.
    constexpr instance_id join_like_reduction(node_id id) {
        const stage_plan& latest = d_.stages[made_[made_.size - 1]];
        const node &n = g_.nodes[id], &root = g_.nodes[latest.root];
        if (n.is != role::reduction || root.is != role::reduction || n.axes != root.axes || is_leaf(id) ||
            d_.input_of(n, 0) != d_.input_of(root, 0))
            return no_instance;
        const fit f = may().computing(id, latest.contexts[0]);
        return f ? take(request(id, latest.contexts[0]), f) : no_instance;
    }

    /// The instance of a node that is the root of a new stage, or of an input program of `owner`.
    constexpr instance_id start_stage(node_id id, stage_id owner = no_stage) {
        const auto made = static_cast<stage_id>(d_.stages.size);
        const box extents = d_.extents_of(looped_as(id));
        stage_plan stage{.nest = {.updates = g_.nodes[id].op->updates && !is_leaf(id)},
                         .number = owner != no_stage ? d_.stages[owner].number : -1 - made_.add(made),
                         .owner = owner,
                         .root = id};
        if (stage.nest.updates && state_[id].first_instance != no_instance) stage.ends = cut::update;
        for (int k = 0; k < extents.rank; ++k) {
            stage.nest.extents[k] = extents.at[k];
            if (extents.at[k] != 1) stage.nest.loops |= 1U << k;
        }
        stage.contexts[0] = d_.context_of(made, axes_of(d_.symbols, extents), extents, 1);
        d_.stages.add(stage);
        looped_as(id, made);
        return request(id, stage.contexts[0], true);
    }

    constexpr void add_store(instance_id i, buffer_id b) {
        stage_plan& stage = d_.stages[d_.buffers[b].writer = d_.stage_of(i)];
        stage.first_store = static_cast<store_id>(d_.stores.add({i, b, stage.first_store}));
    }

    constexpr void add_read(stage_id reader, planned_read read) {
        if (d_.stages[reader].owner != no_stage) return add_read(d_.stages[reader].owner, {.buffer = read.buffer});
        read.next = d_.stages[reader].first_read;
        d_.stages[reader].first_read = static_cast<read_id>(d_.buffer_reads.add(read));
    }

    // Computing

    /// The instance of a node in a context. `fits` says that the context is already that of a node of its extents.
    constexpr instance_id request(node_id id, context_id where, bool fits = false) {
        if (!fits) where = d_.narrowed(where, id);
        node_state& state = state_.items[id];
        for (instance_id i = state.first_instance; i != no_instance; i = d_.instances.items[i].next_of_node)
            if (d_.instances.items[i].context == where) return i;
        state.is_wanted = true;
        return state.first_instance =
                   static_cast<instance_id>(d_.instances.add({id, where, no_buffer, {}, state.first_instance}));
    }

    /// Makes an instance part of its stage, and asks for its inputs.
    constexpr void compute(instance_id i) {
        const node_id id = d_.instances.items[i].node;
        const node& n = g_.nodes.items[id];
        const int first = d_.links.size;
        context_id where = d_.instances.items[i].context;
        const stage_id stage = d_.contexts.items[where].stage;
        enlist(i);
        for (int k = 0; k < n.rules.count && n.is != role::kernel; ++k) {
            // An input program's indices are checked by its owner.
            const stage_id owner = d_.stages[stage].owner;
            whole(id, g_.index_rules[n.rules.first + k].input, owner != no_stage ? owner : stage);
        }
        if (n.is == role::movement) {
            follow_routes(i);
        } else if (n.op->stands_in) {
            assume(stage, stands_if(n));
            link_to(stood_for(n), where, n.extents);
        } else {
            if (n.is == role::reduction) d_.stages[stage].contexts[1] = where = d_.reduced_context(n, where);
            const int fused = n.is != role::kernel ? n.inputs.count : n.op->updates ? 1 : 0;
            for (int k = 0; k < fused; ++k)
                link_to(g_.edges.items[n.inputs.first + k], where, n.is == role::reduction ? no_box : n.extents);
            if (n.is == role::kernel) d_.stages[stage].kernel = i;
            for (int k = fused; k < n.inputs.count; ++k) whole(id, k, stage);
        }
        d_.instances.items[i].links = {first, d_.links.size - first};
    }

    constexpr void enlist(instance_id i) {
        instance& added = d_.instances.items[i];
        stage_plan& stage = d_.stages.items[d_.contexts.items[added.context].stage];
        added.next_in_stage = stage.first_instance;
        added.number_in_stage = stage.instances++;
        stage.first_instance = i;
    }

    constexpr void link_to(const edge& e, context_id where, box_id user_extents, symbol taken = 1) {
        const node& input = g_.nodes.items[e.node];
        const bool scalar = input.is == role::literal && input.data.count == 1;
        d_.links.add(
            {scalar ? no_instance : request(e.node, where, input.extents == user_extents), e.node, e.as, taken});
    }

    constexpr void follow_routes(instance_id i) {
        algebra& symbols = d_.symbols;
        const node_id id = d_.instances[i].node;
        const node n = g_.nodes[id];
        const context c = d_.contexts[d_.instances[i].context];
        const box at = own_coordinates(symbols, d_.all_boxes[c.coordinates], d_.all_boxes[c.ranges], d_.extents_of(id));
        auto look_up = [&](int input, const box& where) {
            const whole_id w = whole(id, input, c.stage);
            return symbols.atom(term::element, w, dot(symbols, where, d_.all_boxes[d_.whole_inputs[w].strides]),
                                c.valid, {lowest_constant, INT64_MAX}, reads_memory);
        };
        symbol open = 1;
        for (const route& r : g_.routes[n.data]) {
            const symbol when = symbols.substitute(r.when, at, look_up);
            const symbol taken = symbols.minimum(open, when);
            open = symbols.minimum(open, symbols.subtract(1, when));
            if (taken == 0 || (r.input == no_input && r.number == 0)) continue;
            if (r.input == no_input) {
                d_.links.add({.as = n.type, .taken = taken, .number = symbols.substitute(r.number, at, look_up)});
                continue;
            }
            const node_id input = d_.input_of(n, r.input);
            const box from = symbols.compose(g_.boxes[r.from], at, look_up);
            const node_traits t = d_.traits[input];
            const bool is_view =
                is_leaf(input) || (g_.nodes[input].is == role::movement && t.is_cheap && t.weight <= 1);
            if (!d_.traits[id].keeps_order && (t.after_reduction() || t.after_kernel)) require_store(input, cut::moved);
            if (n.data.count > cost::max_fused_routes && !is_view) require_store(input, cut::many_routes);
            link_to(g_.edges[n.inputs.first + r.input],
                    d_.context_of(c.stage, from, d_.extents_of(input), symbols.minimum(c.valid, taken)), no_box, taken);
        }
    }

    constexpr void require_store(node_id id, cut why) {
        if (state_[id].must_store == cut::none) state_[id].must_store = why;
    }

    // Whole inputs

    /// Makes an input available to a stage as strides into a buffer: through its movements if they are linear, and
    /// otherwise by storing it.
    constexpr whole_id whole(node_id user, int input, stage_id stage) {
        for (whole_id w = d_.stages[stage].first_whole_input; w != no_whole; w = d_.whole_inputs[w].next)
            if (d_.whole_inputs[w].user == user && d_.whole_inputs[w].input == input) return w;
        const node_id id = d_.input_of(g_.nodes[user], input);
        const box extents = d_.extents_of(id);
        const view_of_node seen = look_through(id);
        assume(stage, seen.assumption);
        box strides{extents.rank};
        for (int k = 0; k < strides.rank; ++k) strides.at[k] = seen.offset.strides[k];

        const bool is_computed = suits_program(stage, user, input, seen.base, extents, strides);
        const buffer_id b = is_computed ? start_program(seen.base, stage) : home_of(seen.base);
        const auto made = static_cast<whole_id>(d_.whole_inputs.add({.buffer = b,
                                                                     .extents = g_.nodes[id].extents,
                                                                     .strides = d_.all_boxes.intern(strides),
                                                                     .offset = seen.offset.base,
                                                                     .user = user,
                                                                     .input = input,
                                                                     .next = d_.stages[stage].first_whole_input}));
        d_.stages[stage].first_whole_input = made;
        if (is_computed) return made;
        if (seen.strides != no_box) d_.buffers[b].strides = seen.strides;
        node_state& state = state_[seen.base];
        require_store(seen.base, cut::read_whole);
        state.is_wanted = true;
        state.first_whole_reader = smaller(state.first_whole_reader, d_.stages[stage].number);
        add_read(stage, {.buffer = b, .whole = made});
        return made;
    }

    struct view_of_node {
        node_id base = no_node;
        linear_offset offset{};
        box_id strides = no_box; // that the base must be stored with, if those are still open
        symbol assumption = 1;
    };

    constexpr view_of_node look_through(node_id id) {
        algebra& symbols = d_.symbols;
        const box own = axes_of(symbols, d_.extents_of(id));
        box at = own;
        node_id base = id;
        auto no_look_up = [](int /*input*/, const box& /*where*/) { return symbol{0}; };
        symbol assumption = 1;
        // Where only reshapes remain, and the coordinates there.
        node_id reshaped = base;
        box reshaped_at = at;
        while (!is_leaf(base) && (g_.nodes[base].op->stands_in || viewed_node(d_, base) != no_node)) {
            const node& n = g_.nodes[base];
            if (n.op->stands_in)
                assumption = symbols.minimum(assumption, stands_if(n));
            else
                at = symbols.compose(g_.boxes[g_.routes[n.data.first].from], at, no_look_up);
            base = n.op->stands_in ? stood_for(n).node : viewed_node(d_, base);
            if (n.op->reshapes || n.op->stands_in) continue;
            reshaped = base;
            reshaped_at = at;
        }
        if (const linear_offset offset = linearize(symbols, dot(symbols, at, strides_of(base))); offset.rest == 0)
            return {.base = base, .offset = offset, .assumption = assumption};
        if (reshaped != base && strides_of(base) == row_major_strides(symbols, d_.extents_of(base))) {
            const box dense = row_major_strides(symbols, d_.extents_of(reshaped));
            if (const linear_offset offset = linearize(symbols, dot(symbols, reshaped_at, dense)); offset.rest == 0)
                return {.base = base, .offset = offset, .assumption = assumption};
        }
        if (options_.fuses && state_[base].home == no_buffer) {
            const box dense = row_major_strides(symbols, d_.extents_of(id));
            if (const laid_out stored = stored_in_place_of(d_, id, dense); stored.node == base)
                return {base, linearize(symbols, dot(symbols, own, dense)), d_.all_boxes.intern(stored.strides)};
        }
        return {id, linearize(symbols, dot(symbols, own, strides_of(id)))};
    }

    constexpr box strides_of(node_id id) {
        return is_leaf(id) || state_[id].home != no_buffer ? d_.strides_of(home_of(id))
                                                           : row_major_strides(d_.symbols, d_.extents_of(id));
    }

    /// Whether a kernel op's input, which is `base` at some strides, is better made as it is read.
    constexpr bool suits_program(stage_id stage, node_id user, int input, node_id base, const box& extents,
                                 const box& strides) const {
        const node& n = g_.nodes[user];
        const node_traits& t = d_.traits[base];
        const bool is_cheap = t.is_cheap && t.is_linear;
        const unsigned takes = is_cheap ? n.op->cheap_programs : n.op->any_programs;
        if (input >= 32 || (takes >> input & 1) == 0 || !options_.fuses || t.weight > cost::max_program_nodes)
            return false;
        if (!is_cheap && cost::is_thin(d_.symbols, extents)) return false;
        for (whole_id w = d_.stages[stage].first_whole_input; w != no_whole && !t.is_cheap; w = d_.whole_inputs[w].next)
            if (const whole_input& other = d_.whole_inputs[w];
                other.user == user &&
                cost::is_uneven_batch(d_.symbols, g_.boxes[other.extents], d_.all_boxes[other.strides], extents))
                return false;
        if (is_leaf(base) || state_[base].is_target || state_[base].must_store != cut::none) return false;
        for (const index_rule& rule : g_.index_rules[n.rules])
            if (rule.input == input) return false;
        // Programs make runs of elements, so the rows or the columns must be such runs.
        return innermost_stride(extents, strides) == 1 || (strides.rank > 1 && strides.at[strides.rank - 2] == 1);
    }

    constexpr buffer_id start_program(node_id id, stage_id owner) {
        const auto b =
            static_cast<buffer_id>(d_.buffers.add({.is = place::program, .node = id, .type = d_.storage_type(id)}));
        add_store(start_stage(id, owner), b);
        d_.keeps_order = 0;
        return b;
    }

    draft& d_;
    graph_view g_;
    schedule_options options_;
    place between_ = place::workspace;
    list<node_state> state_;
    list<buffer_id> targets_;
    list<stage_id> made_; // from the last to run
    list<node_id> visited_;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
