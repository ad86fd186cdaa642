// Writes a scheduled function as text, stage by stage.
#pragma once

#include <tensorops/program/constant.hpp>
#include <tensorops/program/formula.hpp>
#include <tensorops/program/print_condition.hpp>
#include <tensorops/program/schedule/data.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// What is known of one call: its extents, and what the executor does for each stage and each group.
struct call_notes {
    call_notes(const schedule_view& s, const std::int64_t* of_call)
        : facts(of_call), stages(s.order.size), groups(s.groups.size) {}

    const std::int64_t* facts;
    list<std::string> stages, groups;
};

/// Why a stage's result is stored. "It" is that result.
constexpr const char* reason_for(cut why) {
    switch (why) {
    case cut::none: return "it is a result";
    case cut::other_axes: return "its user reduces other axes";
    case cut::many_reductions: return "its user has too many reductions";
    case cut::kernel_op: return "a kernel op shares a stage with no other, and with no reduction";
    case cut::update: return "an update is a stage of its own";
    case cut::moved: return "it is moved after a reduction or a kernel op";
    case cut::broadcast: return "it is broadcast, and would be computed many times";
    case cut::read_whole: return "a kernel op or a lookup reads it whole";
    case cut::shared: return "it is used in several places";
    case cut::many_routes: return "it is one of many parts that are joined";
    case cut::hoisted: return "it is hoisted";
    case cut::apart: return "it ends what can run block by block";
    case cut::unfused: return "the function is unfused";
    }
    return "";
}

class plan_printer {
public:
    plan_printer(const graph_view& g, const schedule_view& s, const call_notes* notes = nullptr)
        : g_(g), s_(s), notes_(notes),
          values_(notes == nullptr ? list<std::int64_t>() : evaluate_all(s.expressions, notes->facts)),
          names_(g.nodes.size, -1) {
        write_leaves();
        for (const stage_id id : s.order) write_stage(s.stages[id]);
        text += builtin::returns::name();
        for (int i = 0; i < g.results.size; ++i) write_name(g.results[i], i == 0 ? "(" : ", ");
        text += ")\n";
    }

    std::string text;
    /// Where each node is written in `text`. Stages go by number, and what is outside them has -1.
    struct line {
        int stage = -1, node = 0;
        std::size_t first = 0, end = 0;
    };
    list<line> lines;

private:
    /// What only a detour computes is left out.
    list_view<edge> shown_inputs(const node& n) const {
        return g_.edges[n.op->stands_in ? range{n.inputs.first, 1} : n.inputs];
    }

    /// Arguments and literals, and the nodes that only decide shapes, which no stage computes.
    void write_leaves() {
        list<bool> live(g_.nodes.size, false);
        list<bool> staged(g_.nodes.size, false);
        for (const node_id id : g_.results) live[id] = true;
        for (const instance& i : s_.instances) staged[i.node] = true;
        for (int id = g_.nodes.size - 1; id >= 0; --id)
            for (const edge& e : shown_inputs(g_.nodes[id])) live[e.node] = live[e.node] || live[id];
        int count = 0;
        for (int id = 0; id < g_.nodes.size; ++id)
            if (live[id] || g_.nodes[id].is == role::param) names_[id] = count++;
        for (int id = 0; id < g_.nodes.size; ++id)
            if (names_[id] >= 0 && (g_.nodes[id].is <= role::literal || !staged[id])) write_node(id, -1, "");
    }

    void write_stage(const stage_plan& stage) {
        if (stage.group != no_group && s_.groups[stage.group].stages.first == stage.number) write_group(stage.group);
        append_number(text += "stage ", stage.number);
        if (notes_ != nullptr) text.append(" (").append(notes_->stages[stage.number]).append(")");
        text += ":\n";
        if (stage.nest.assumption != 1) {
            text += "  assumes ";
            condition_printer{g_, s_.expressions, names_, text}.write_condition(stage.nest.assumption);
            text += "\n";
        }
        for (store_id i = stage.first_store; i != no_store; i = s_.stores[i].next) {
            const buffer b = s_.buffers[s_.stores[i].buffer];
            if (b.is == place::output) continue;
            append_number(text += "  allocate[slot=", b.index);
            write_shape(b.type, b.node, "] -> ");
            write_name(b.node, ", for ");
            text += b.is == place::block ? ", a block at a time\n" : "\n";
        }
        for (whole_id w = stage.first_whole_input; w != no_whole; w = s_.whole_inputs[w].next) {
            const buffer b = s_.buffers[s_.whole_inputs[w].buffer];
            if (b.is != place::program) continue;
            write_name(s_.whole_inputs[w].user, "  input program of ");
            text += ":\n";
            write_nodes(s_.stages[b.writer], "    ");
        }
        write_nodes(stage, "  ");
        for (const node_id id : s_.hoisted[stage.hoisted]) {
            write_name(id, "  hoists ");
            text += stage.hoisting_pays == 1 ? "\n" : ", if it is used often enough\n";
        }
        if (stage.number + 1 == s_.order.size) return;
        write_name(stage.root, "  ends at ");
        text.append(": ").append(reason_for(stage.ends)).append("\n");
    }

    void write_group(group_id id) {
        const group_plan& group = s_.groups[id];
        append_number(text += "group of stages ", group.stages.first);
        append_number(text += " to ", group.stages.first + group.stages.count - 1);
        for (int k = 0; k < s_.boxes[group.extents].rank; ++k) {
            text += k == 0 ? ", over " : " x ";
            write_symbol(s_.boxes[group.extents].at[k]);
        }
        if (notes_ == nullptr)
            text += " rows, on the host\n";
        else
            text.append(" rows (").append(notes_->groups[id]).append(")\n");
    }

    void write_nodes(const stage_plan& stage, const char* indent) {
        node_id previous = no_node;
        for (instance_id i = stage.first_instance; i != no_instance; i = s_.instances[i].next_in_stage) {
            if (s_.instances[i].loaded != no_buffer || s_.instances[i].node == previous) continue;
            write_node(previous = s_.instances[i].node, stage.number, indent);
        }
    }

    void write_node(int id, int stage, const char* indent) {
        const node n = g_.nodes[id];
        const std::size_t first = text.append(indent).size();
        write_name(id, "");
        append_op(text += " = ", n.op->name, g_.attributes[n.attributes], [&](symbol s) { write_symbol(s); });
        if (n.is == role::param) {
            const std::string_view label = g_.arguments[n.data.first].label;
            if (label.empty())
                append_number(text += ":", n.data.first);
            else
                text.append(":").append(label);
        } else if (n.is == role::literal) {
            write_elements(n);
        } else {
            text += "(";
            for (int i = 0; i < shown_inputs(n).size; ++i) write_name(shown_inputs(n)[i].node, i == 0 ? "" : ", ");
            text += ")";
        }
        write_shape(n.type, id, " -> ");
        lines.add({stage, id, first, text.size()});
        text += "\n";
    }

    void write_elements(const node& n) {
        constexpr int shown = 8;
        text += "{";
        for (int i = 0; i < smaller(n.data.count, shown); ++i) {
            const std::int64_t word = g_.words[n.data.first + i];
            text += i == 0 ? "" : ", ";
            if (n.type == dtype::f64)
                append_number(text, from_word<double>(word));
            else if (is_floating(n.type))
                append_number(text, from_word<float>(word));
            else if (n.type == dtype::u64)
                append_number(text, from_word<std::uint64_t>(word));
            else
                append_number(text, word);
        }
        text += n.data.count > shown ? ", ...}" : "}";
    }

    void write_name(int id, const char* before) { append_number(text.append(before).append("%"), names_[id]); }

    dim bounds(symbol s) const {
        if (is_constant(s)) return s;
        return values_.size != 0 ? dim{values_[index_of(s)]}
                                 : loosened({s_.expressions[index_of(s)].min, s_.expressions[index_of(s)].max});
    }
    void write_symbol(symbol s) {
        message out;
        write(out, bounds(s));
        text += out.view();
    }
    void write_shape(dtype type, int id, const char* before) {
        message out;
        write(out << before, type, g_.boxes[g_.nodes[id].extents], [&](symbol s) { return bounds(s); });
        text += out.view();
    }

    graph_view g_;
    schedule_view s_;
    const call_notes* notes_;
    list<std::int64_t> values_;
    list<int> names_;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
