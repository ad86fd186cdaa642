// Writes a scheduled function as text, stage by stage.
#pragma once

#include <tensorops/program/constant.hpp>
#include <tensorops/program/formula.hpp>
#include <tensorops/program/schedule_data.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

class plan_printer {
public:
    /// With `facts`, extents are the real ones of a call. `notes` are by stage, in the order that they run.
    plan_printer(const graph_view& g, const schedule_view& s, const std::int64_t* facts, const std::string* notes)
        : g_(g), s_(s), values_(facts == nullptr ? list<std::int64_t>() : evaluate_all(s.expressions, facts)),
          names_(g.nodes.size, -1) {
        write_leaves();
        for (int number = 0; number < s.stages.size; ++number) {
            append_number(text += "stage ", number);
            text += notes == nullptr ? ":\n" : " (" + notes[number] + "):\n";
            write_stage(s.stages.size - 1 - number);
        }
        text += builtin::returns::name();
        for (int i = 0; i < g.results.size; ++i) write_name(g.results[i], i == 0 ? "(" : ", ");
        text += ")\n";
    }

    std::string text;
    /// Where each node is written in `text`. Those outside any stage have stage -1.
    struct line {
        int stage = -1, node = 0;
        std::size_t first = 0, end = 0;
    };
    list<line> lines;

private:
    /// Arguments and literals, and the nodes that only decide shapes, which no stage computes.
    void write_leaves() {
        list<bool> live(g_.nodes.size, false);
        list<bool> staged(g_.nodes.size, false);
        for (const node_id id : g_.results) live[id] = true;
        for (const instance& i : s_.instances) staged[i.node] = true;
        for (int id = g_.nodes.size - 1; id >= 0; --id)
            for (const edge& e : g_.edges[g_.nodes[id].inputs]) live[e.node] = live[e.node] || live[id];
        int count = 0;
        for (int id = 0; id < g_.nodes.size; ++id)
            if (live[id] || g_.nodes[id].is == role::param) names_[id] = count++;
        for (int id = 0; id < g_.nodes.size; ++id)
            if (names_[id] >= 0 && (g_.nodes[id].is <= role::literal || !staged[id])) write_node(id, -1);
    }

    void write_stage(int stage) {
        for (int i = s_.stages[stage].first_store; i >= 0; i = s_.stores[i].next) {
            const buffer b = s_.buffers[s_.stores[i].buffer];
            if (b.is != place::workspace) continue;
            append_number(text += "  allocate[slot=", b.index);
            write_shape(b.type, b.node, "] -> ");
            write_name(b.node, ", for ");
            text += "\n";
        }
        int previous = -1;
        for (int i = s_.stages[stage].first_instance; i >= 0; i = s_.instances[i].next_in_stage) {
            if (s_.instances[i].loaded || s_.instances[i].node == previous) continue;
            write_node(previous = s_.instances[i].node, stage);
        }
    }

    void write_node(int id, int stage) {
        const node n = g_.nodes[id];
        const std::size_t first = text.append(stage < 0 ? "" : "  ").size();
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
            for (int i = 0; i < n.inputs.count; ++i) write_name(g_.edges[n.inputs.first + i].node, i == 0 ? "" : ", ");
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
    list<std::int64_t> values_;
    list<int> names_;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
