// Splits a graph into stages, in one walk from the results back to the arguments.
//
// Each node is asked for in contexts: a stage, and coordinates over that stage's loops. Pointwise nodes pass their
// context on, and movements rewrite it, which is how index maps end up at the loads. A node that cannot be computed
// where it is asked for is stored instead: by the first stage that uses it if possible, and otherwise by a new one.
#pragma once

#include <tensorops/program/stage_loops.hpp>
#include <tensorops/program/workspace.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

class scheduler : stage_loops {
public:
    /// With `assume`, a dynamic extent and its broadcast with another may share a loop, under `assumption`.
    /// Without `fuse`, every node that does more than re-index one input is stored, by a stage of its own.
    constexpr scheduler(const graph_view& g, list_view<output> outputs, bool assume, bool fuse = true)
        : stage_loops(g, assume), state_(g.nodes.size), fuse_(fuse) {
        for (int i = 0; i < g.arguments.size; ++i) s_.reads.add({});
        for (int i = 0; i < g.nodes.size; ++i) s_.buffer_of.add(-1);
        for (int i = 0; i < outputs.size; ++i) {
            s_.outputs.add(outputs[i]);
            s_.writes.add({});
            node_state& result = state_[g.results[i]];
            result.is_result = true;
            if (result.home < 0 && !is_leaf(g.results[i]) && outputs[i].type == storage_type(g.results[i]))
                result.home = i;
        }
        for (int id = 0; !fuse && id < g.nodes.size; ++id) {
            const node& n = g.nodes[id];
            state_[id].must_store = n.is == role::movement ? n.data.count > 1 || n.rules.count != 0 : !n.is_number;
        }
        for (int id = g.nodes.size - 1; id >= 0; --id)
            if (state_.items[id].first_instance >= 0 || state_.items[id].is_result ||
                state_.items[id].last_reader != INT32_MAX)
                visit(id);

        s_.workspace_bytes = assign_workspace(symbols_, g_, s_.buffers);
        for (const box& b : boxes_.boxes) s_.boxes.add(b);
        for (int i = 0; i < symbols_.size(); ++i) s_.expressions.add(symbols_[symbol_at(i)]);
        s_.buckets = symbols_.buckets;
    }

    constexpr const schedule_lists<growing>& result() const { return s_; }

private:
    struct node_state {
        int first_instance = -1;
        bool is_result = false;
        bool must_store = false;
        int home = -1; // an output that later stages can read it back from
        int last_reader = INT32_MAX;
        int first_whole_reader = -1;
    };

    /// Past this many routes, computing each for every element would cost more than storing them.
    static constexpr int max_fused_routes = 4;

    constexpr bool is_leaf(int id) const { return g_.nodes.items[id].is <= role::literal; }
    constexpr dtype storage_type(int id) const {
        return traits_[id].exact ? g_.nodes[id].type : computed_as(g_.nodes[id].type);
    }

    constexpr void visit(int id) {
        const node& n = g_.nodes.items[id];
        const node_state state = state_.items[id];
        const bool plain = !state.is_result && !state.must_store;
        if (plain && n.is == role::pointwise && s_.instances.items[state.first_instance].next_of_node < 0)
            return compute(state.first_instance);
        if (plain && !is_leaf(id)) {
            const bool single = s_.instances[state.first_instance].next_of_node < 0;
            if (n.is == role::reduction || n.is == role::kernel) {
                if (single && !n.op->updates && claim(state.first_instance)) return compute(state.first_instance);
            } else if (single || traits_[id].weight <= light || (n.is == role::movement && n.data.count <= 1)) {
                for (int i = state.first_instance; i >= 0; i = s_.instances[i].next_of_node) compute(i);
                return;
            }
        }
        materialize(id);
    }

    /// Gives a node a buffer that its users load, and writes the outputs that it is.
    constexpr void materialize(int id) {
        const node n = g_.nodes[id];
        const bool updates = n.op->updates;
        // An update is made in one buffer, so any other output is a copy, in a stage that must be made first.
        const bool copied = is_leaf(id) || updates;
        int copy = -1;
        for (int o = 0; copied && state_[id].is_result && o < s_.outputs.size; ++o) {
            if (g_.results[o] != id || o == state_[id].home) continue;
            if (copy < 0) copy = updates ? start_stage(id) : find_writer(id);
            add_store(copy, output_buffer(o));
        }
        const int writer = is_leaf(id) ? -1 : updates ? start_stage(id) : find_writer(id);
        for (int i = state_[id].first_instance; i >= 0; i = s_.instances[i].next_of_node) {
            if (i == writer) continue;
            s_.instances[i].loaded = true;
            enlist(i);
            const context& c = s_.contexts[s_.instances[i].context];
            note_read(id, c.stage, c.coordinates);
        }

        if (is_leaf(id)) {
            s_.buffer_of[id] =
                s_.buffers.add({n.is == role::param ? place::argument : place::literal, n.data.first, id, n.type});
            return;
        }
        for (int o = 0; state_[id].is_result && o < s_.outputs.size; ++o) {
            if (g_.results[o] != id || (updates && o != state_[id].home)) continue;
            const int b = output_buffer(o);
            add_store(writer, b);
            if (o == state_[id].home) s_.buffer_of[id] = b;
        }
        if (s_.buffer_of[id] < 0 && state_[id].last_reader != INT32_MAX) {
            s_.buffer_of[id] = s_.buffers.add({place::workspace, 0, id, storage_type(id), -1, state_[id].last_reader});
            add_store(writer, s_.buffer_of[id]);
        }
        compute(writer);
    }

    /// The instance that will be stored: in an existing stage where one suits, and otherwise in a new one.
    constexpr int find_writer(int id) {
        int first = -1; // the instance in the stage that runs first, or -2 where that stage has several
        int first_stage = -1;
        for (int i = state_[id].first_instance; i >= 0; i = s_.instances[i].next_of_node) {
            const int stage = s_.contexts[s_.instances[i].context].stage;
            if (stage >= first_stage) first = stage == first_stage ? -2 : i;
            first_stage = larger(first_stage, stage);
        }
        if (fuse_ && !is_leaf(id) && first >= 0 && state_[id].first_whole_reader < first_stage &&
            can_store(id, s_.instances[first].context, state_[id].is_result) && claim(first))
            return first;

        // A result that nothing else uses can share the loops of another result.
        const bool unused = fuse_ && (is_leaf(id) || (first == -1 && state_[id].first_whole_reader < 0));
        for (int stage = 0; unused && !traits_[id].after_kernel && stage < smaller(s_.stages.size, 16); ++stage) {
            const int root = s_.stages[stage].root;
            for (int k = 0; k < 2 && !traits_[root].after_kernel && !g_.nodes[root].op->updates; ++k) {
                const int where = s_.stages[stage].contexts[k];
                if (where < 0 || !spans(s_.contexts[where], extents_of(id)) ||
                    !can_store(id, narrowed(where, id), state_[id].is_result))
                    continue;
                const int known = state_[id].first_instance;
                const int joined = request(id, where);
                if (claim(joined)) return joined;
                state_[id].first_instance = known;
            }
        }
        // Reductions of one value over the same axes share a stage, and so read it once.
        const int last = s_.stages.size - 1;
        if (fuse_ && last > larger(first_stage, state_[id].first_whole_reader) &&
            reduce_alike(id, s_.stages[last].root)) {
            const int known = state_[id].first_instance;
            const int joined = request(id, s_.stages[last].contexts[0]);
            if (claim(joined)) return joined;
            state_[id].first_instance = known;
        }
        const int root = start_stage(id);
        claim(root);
        return root;
    }

    constexpr bool reduce_alike(int a, int b) const {
        const node &x = g_.nodes[a], &y = g_.nodes[b];
        return x.is == role::reduction && y.is == role::reduction && x.axes == y.axes &&
               input_of(x, 0) == input_of(y, 0);
    }

    constexpr int start_stage(int id) {
        stage_plan stage;
        const box extents = extents_of(id);
        box coordinates{extents.rank};
        for (int k = 0; k < extents.rank; ++k) {
            coordinates.at[k] = symbols_.axis(k, stage.extents[k] = extents.at[k]);
            if (extents.at[k] != 1) stage.loops |= 1U << k;
        }
        stage.root = id;
        stage.contexts[0] = context_of(s_.stages.size, coordinates, extents, 1);
        s_.stages.add(stage);
        return request(id, stage.contexts[0]);
    }

    /// Makes an instance part of its stage, and asks for its inputs.
    constexpr void compute(int i) {
        const node& n = g_.nodes.items[s_.instances.items[i].node];
        const int first = s_.links.size;
        int where = s_.instances.items[i].context;
        enlist(i);
        for (int k = 0; k < n.rules.count && n.is != role::kernel; ++k)
            whole(s_.instances[i].node, g_.index_rules[n.rules.first + k].input, s_.contexts[where].stage);
        if (n.is == role::movement) {
            follow_routes(i);
        } else {
            if (n.is == role::reduction) where = reduced_context(n, s_.contexts[where]);
            const int fused = n.is != role::kernel ? n.inputs.count : n.op->updates ? 1 : 0;
            for (int k = 0; k < fused; ++k)
                link_to(g_.edges.items[n.inputs.first + k], where, n.is == role::reduction ? -1 : n.extents);
            if (n.is == role::kernel) s_.stages[s_.contexts[where].stage].kernel = i;
            for (int k = fused; k < n.inputs.count; ++k) whole(s_.instances[i].node, k, s_.contexts[where].stage);
        }
        s_.instances.items[i].links = {first, s_.links.size - first};
    }

    constexpr void enlist(int i) {
        stage_plan& stage = s_.stages.items[s_.contexts.items[s_.instances.items[i].context].stage];
        s_.instances.items[i].next_in_stage = stage.first_instance;
        stage.first_instance = i;
        s_.instances.items[i].number_in_stage = stage.instances++;
    }

    constexpr void link_to(const edge& e, int where, int user_extents, symbol taken = 1) {
        const node& input = g_.nodes.items[e.node];
        const bool scalar = input.is == role::literal && input.data.count == 1;
        s_.links.add({scalar ? -1 : request(e.node, where, input.extents == user_extents), e.node, e.as, taken});
    }

    constexpr void follow_routes(int i) {
        const int id = s_.instances[i].node;
        const node n = g_.nodes[id];
        const context c = s_.contexts[s_.instances[i].context];
        const box at = own_coordinates(symbols_, boxes_[c.coordinates], boxes_[c.ranges], g_.boxes[n.extents]);
        auto look_up = [&](int input, const box& where) {
            const int w = whole(id, input, c.stage);
            return symbols_.atom(term::element, w, dot(symbols_, where, boxes_[s_.whole_inputs[w].strides]), c.valid,
                                 {lowest_constant, INT64_MAX}, reads_memory);
        };
        symbol open = 1;
        for (const route& r : g_.routes[n.data]) {
            const symbol when = symbols_.substitute(r.when, at, look_up);
            const symbol taken = symbols_.minimum(open, when);
            open = symbols_.minimum(open, symbols_.subtract(1, when));
            if (taken == 0 || (r.input < 0 && r.number == 0)) continue;
            if (r.input < 0) {
                s_.links.add({-1, -1, n.type, taken, symbols_.substitute(r.number, at, look_up)});
                continue;
            }
            const int input = input_of(n, r.input);
            const box from = symbols_.compose(g_.boxes[r.from], at, look_up);
            const node_traits t = traits_[input];
            const bool is_view = is_leaf(input) || (g_.nodes[input].is == role::movement && t.weight <= 1);
            if ((!traits_[id].keeps_order && (t.after_reduction || t.after_kernel)) ||
                (n.data.count > max_fused_routes && !is_view))
                state_[input].must_store = true;
            link_to(g_.edges[n.inputs.first + r.input],
                    context_of(c.stage, from, extents_of(input), symbols_.minimum(c.valid, taken)), -1, taken);
        }
    }

    /// Makes an input available to a stage as a pointer and strides: through its movements if they are linear, and
    /// otherwise by storing it.
    constexpr int whole(int user, int input, int stage) {
        for (int w = s_.stages[stage].first_whole_input; w >= 0; w = s_.whole_inputs[w].next)
            if (s_.whole_inputs[w].user == user && s_.whole_inputs[w].input == input) return w;
        const int id = input_of(g_.nodes[user], input);
        const box extents = extents_of(id);
        box own{extents.rank};
        for (int k = 0; k < own.rank; ++k) own.at[k] = symbols_.axis(k, extents.at[k]);
        box at = own;
        int base = id;
        auto no_look_up = [](int /*input*/, const box& /*where*/) { return symbol{0}; };
        for (node n = g_.nodes[base]; n.is == role::movement && n.data.count == 1 && n.rules.count == 0;
             n = g_.nodes[base]) {
            const route r = g_.routes[n.data.first];
            const box from = g_.boxes[r.from];
            bool follows = r.when == 1 && r.input >= 0 && g_.nodes[input_of(n, r.input)].type == n.type;
            for (int k = 0; k < from.rank; ++k) follows = follows && (symbols_.axes(from.at[k]) & reads_memory) == 0;
            if (!follows) break;
            at = symbols_.compose(from, at, no_look_up);
            base = input_of(n, r.input);
        }
        linear_offset offset = linearize(symbols_, dot(symbols_, at, strides_of_node(base)));
        if (offset.rest != 0) offset = linearize(symbols_, dot(symbols_, own, strides_of_node(base = id)));
        box strides{extents.rank};
        for (int k = 0; k < strides.rank; ++k) strides.at[k] = offset.strides[k];

        state_[base].must_store = true;
        state_[base].first_whole_reader = larger(state_[base].first_whole_reader, stage);
        note_read(base, stage, -1);
        int& first = s_.stages[stage].first_whole_input;
        return first = s_.whole_inputs.add(
                   {base, g_.nodes[id].extents, boxes_.intern(strides), offset.base, user, input, first});
    }

    constexpr box strides_of_node(int id) {
        const node n = g_.nodes[id];
        const int home = state_[id].home;
        const bool strided_argument = n.is == role::param && g_.arguments[n.data.first].is == layout::strided;
        return strides_of(symbols_, g_.boxes[n.extents],
                          strided_argument                           ? g_.arguments[n.data.first].first_stride()
                          : home >= 0 && s_.outputs[home].is_strided ? s_.outputs[home].first_stride
                                                                     : -1);
    }

    constexpr void note_read(int id, int stage, int where) {
        state_[id].last_reader = smaller(state_[id].last_reader, stage);
        if (g_.nodes[id].is != role::param) return;
        access& last = s_.reads[g_.nodes[id].data.first];
        if (stage <= last.stage) last = {stage, stage < last.stage || where == last.coordinates ? where : -1};
    }

    constexpr int output_buffer(int o) { return s_.buffers.add({place::output, o, g_.results[o], s_.outputs[o].type}); }

    constexpr void add_store(int i, int b) {
        const int where = s_.instances[i].context;
        const int stage = s_.buffers[b].writer = s_.contexts[where].stage;
        s_.stages[stage].first_store = s_.stores.add({i, b, s_.stages[stage].first_store});
        if (s_.buffers[b].is == place::output) s_.writes[s_.buffers[b].index] = {stage, s_.contexts[where].coordinates};
    }

    /// The instance of a node in a context. `fits` says that the context is already that of a node of its extents.
    constexpr int request(int id, int where, bool fits = false) {
        if (!fits) where = narrowed(where, id);
        int& first = state_.items[id].first_instance;
        for (int i = first; i >= 0; i = s_.instances.items[i].next_of_node)
            if (s_.instances.items[i].context == where) return i;
        return first = s_.instances.add({id, where, false, {}, first});
    }

    list<node_state> state_;
    bool fuse_;
};

/// The schedule of a traced function for outputs of given types.
template <class Traced, class Outputs, bool Assume>
struct scheduled_function {
    struct pass {
        static constexpr int first_capacity = 2 * frozen_result<typename Traced::pass>::capacity;
        template <int Capacity>
        static constexpr auto run() {
            return scheduler(Traced::graph, Outputs::all(), Assume, Traced::fuses)
                .result()
                .template as<frozen<Capacity>::template list>();
        }
    };
    using traced = Traced;
    static constexpr schedule_view schedule = frozen_result<pass>::value.template as<viewed>();
    static constexpr int stage_count = schedule.stages.size;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
