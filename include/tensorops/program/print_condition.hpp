// Writes what a stage assumes of a call's extents.
#pragma once

#include <tensorops/program/graph.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

struct condition_printer {
    const graph_view& g;
    list_view<expression> expressions;
    list_view<int> names; // by node
    std::string& text;

    /// Equalities that must all hold.
    void write_condition(symbol s) const {
        const expression x = at(s);
        if (x.is == term::minimum) {
            write_condition(x.a);
            text += " and ";
            return write_condition(x.b);
        }
        if (x.is != term::sum || x.b != 1 || x.c != -1 || at(x.a).is != term::unequal) return write(s, 0);
        // Symbols are numbered as they are made, so a broadcast comes after the extents in it.
        const symbol earlier = smaller(at(x.a).a, at(x.a).b);
        const symbol later = larger(at(x.a).a, at(x.a).b);
        if (at(later).is != term::broadcast) return write_pair("", earlier, " == ", later, "", 0);
        write(earlier, 0);
        text += " is not stretched";
    }

private:
    expression at(symbol s) const { return is_constant(s) ? expression{} : expressions[index_of(s)]; }

    /// What lies deep in an expression is left out, since its text could double at each level.
    void write(symbol s, int depth) const {
        if (is_constant(s)) return append_number(text, s);
        if (depth > 4) return void(text += "...");
        const expression x = at(s);
        switch (x.is) {
        case term::fact: return write_fact(static_cast<int>(x.a));
        case term::bracket:
            text += "(";
            write(x.a, depth);
            return void(text += ")");
        case term::sum:
            if (x.c != 1) append_number(text, x.c);
            return write_pair(x.c == 1 ? "" : " * ", x.a, " + ", x.b, "", depth);
        case term::product: return write_pair("", x.a, " * ", x.b, "", depth);
        case term::quotient: return write_pair("divide(", x.a, ", ", x.b, ")", depth);
        case term::minimum: return write_pair("min(", x.a, ", ", x.b, ")", depth);
        case term::maximum: return write_pair("max(", x.a, ", ", x.b, ")", depth);
        case term::less: return write_pair("(", x.a, " < ", x.b, ")", depth);
        case term::unequal: return write_pair("(", x.a, " != ", x.b, ")", depth);
        case term::broadcast: return write_pair("broadcast(", x.a, ", ", x.b, ")", depth);
        default:
            write_pair("(", x.a, " ? ", x.b, " : ", depth);
            write(x.c, depth + 1);
            text += ")";
        }
    }

    void write_pair(const char* before, symbol a, const char* between, symbol b, const char* after, int depth) const {
        text += before;
        write(a, depth + 1);
        text += between;
        write(b, depth + 1);
        text += after;
    }

    /// An extent of an argument, or one of its elements.
    void write_fact(int fact) const {
        for (int id = 0; id < g.nodes.size; ++id) {
            if (g.nodes[id].is != role::param) continue;
            const argument& a = g.arguments[g.nodes[id].data.first];
            if (fact < a.facts || fact >= a.end_of_facts()) continue;
            const bool is_extent = fact < a.first_stride();
            append_number(text += "%", names[id]);
            append_number(text += is_extent ? ".extent(" : "[", fact - (is_extent ? a.facts : a.first_element()));
            text += is_extent ? ")" : "]";
        }
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
