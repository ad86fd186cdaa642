// Writes a plan in Graphviz's language, with a cluster for each stage.
#pragma once

#include <tensorops/execute/plan.hpp>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {

class graphviz_writer {
public:
    graphviz_writer(const graph_view& g, const schedule_view& s) : g_(g), s_(s), printed_(g, s) {
        write_nodes(-1, "  ");
        for (int number = 0; number < s.order.size; ++number) {
            append_number(text += "  subgraph cluster_", number);
            append_number(text += " {\n    label=\"stage ", number);
            text += "\";\n";
            write_nodes(number, "    ");
            text += "  }\n";
        }
        text.append("  result [label=\"").append(builtin::returns::name()).append("\"];\n");
        for (int i = 0; i < printed_.lines.size; ++i) {
            const plan_printer::line user = printed_.lines[i];
            for (const edge& e : g.edges[g.nodes[user.node].inputs]) {
                append_number(text += "  n", source_of(e.node, user.stage));
                append_number(text += " -> n", i);
                text += ";\n";
            }
        }
        for (const int id : g.results) {
            append_number(text += "  n", source_of(id, -1));
            text += " -> result;\n";
        }
        text += "}\n";
    }

    std::string text = "digraph plan {\n  node [shape=box];\n";

private:
    void write_nodes(int stage, const char* indent) {
        for (int i = 0; i < printed_.lines.size; ++i) {
            const plan_printer::line line = printed_.lines[i];
            if (line.stage != stage) continue;
            append_number(text.append(indent).append("n"), i);
            text += " [label=\"";
            for (const char c : std::string_view(printed_.text).substr(line.first, line.end - line.first))
                text.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
            text += "\"];\n";
        }
    }

    /// A node that is recomputed has a line in several stages. A user takes its own stage's, or else the stored one.
    int source_of(int id, int stage) const {
        int writer = -1;
        for (const buffer& b : s_.buffers)
            if (b.node == id && b.writer != no_stage && b.is != place::program) writer = s_.stages[b.writer].number;
        int found = -1;
        for (int i = 0; i < printed_.lines.size; ++i) {
            const plan_printer::line line = printed_.lines[i];
            if (line.node == id && line.stage == stage) return i;
            if (line.node == id && (found < 0 || line.stage == writer)) found = i;
        }
        return found;
    }

    graph_view g_;
    schedule_view s_;
    plan_printer printed_;
};

} // namespace detail::inline TENSOROPS_ABI

/// A plan as text for `dot`: a box for each op, an arrow for each use, and a cluster for each stage.
template <class Scheduled>
TENSOROPS_PER_BUILD std::string graphviz(function_plan<Scheduled> /*plan*/) {
    return detail::graphviz_writer(Scheduled::traced::graph, Scheduled::schedule).text;
}

} // namespace tensorops
