// The array of nodes that a function is traced into.
#pragma once

#include <tensorops/program/builtin.hpp>
#include <tensorops/program/source.hpp>
#include <tensorops/program/type_key.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// The most inputs that one op may have.
inline constexpr int max_inputs = 1024;

// Handles. As unscoped enums they index a list at no cost in constant evaluation, and nothing else converts to one.
enum node_id : int { no_node = -1 };
enum box_id : int { no_box = -1, scalar_box = 0 };

/// A node's input, and the type that it is converted to on the way.
struct edge {
    node_id node = no_node;
    dtype as = dtype::f32;
};

/// One alternative of a movement, over the axes of the movement's own output.
struct route {
    symbol when = 1;
    int input = no_input;
    box_id from = scalar_box; // coordinates
    symbol number = 0;
};

enum class role : std::uint8_t { param, literal, pointwise, reduction, movement, kernel };

struct node {
    const op_info* op = nullptr;
    role is = role::pointwise;
    dtype type = dtype::f32;
    bool is_number = false;
    box_id extents = scalar_box;
    range inputs{};
    range attributes{};
    range data{};               // a literal's words, a movement's routes, or in `first` a param's order
    range rules{};              // for its index inputs
    unsigned axes = 0;          // that a reduction reduces
    node_id next = no_node;     // the previous node of its chain
    chain_head latest_user = 0; // of the chain that its users are in
};

enum class layout : std::uint8_t { dense, strided, number, outline, packed };

/// An input or output of a call, as its type describes it.
struct argument {
    dtype type = dtype::f32;
    layout is = layout::dense;
    int rank = 0;
    dim dims[max_rank]{};
    int facts = 0; // where its extents start in the call's facts; its strides follow, then any elements
    bool decides_shape = false;
    const char* label = "";

    constexpr int first_stride() const { return facts + rank; }
    /// In place of strides, a packed argument says whether it is transposed.
    constexpr int first_element() const {
        return facts + rank + (is == layout::strided ? rank : is == layout::packed ? 1 : 0);
    }
    /// How many elements it has if it could decide a shape, and otherwise 0.
    constexpr int element_count() const {
        std::int64_t count = is_integer(type) && is < layout::outline ? 1 : 0;
        for (int k = 0; k < rank; ++k) count = dims[k].is_static() ? saturating_multiply(count, dims[k].min) : 0;
        return count <= max_contents ? static_cast<int>(count) : 0;
    }
    constexpr int end_of_facts() const { return first_element() + element_count(); }
};

/// An element of an argument as one of a call's facts. A u64 past the range of i64 gives minus how far past it is.
template <class T>
constexpr std::int64_t fact_of(T element) {
    const auto number = static_cast<std::int64_t>(element);
    return saturated(std::is_unsigned_v<T> && number < 0 ? -(number & INT64_MAX) - 1 : number);
}

/// Interns boxes, so that equal ones have equal numbers.
struct box_table {
    list<box> boxes;
    list<int> earlier;
    chain_head last[64]{};

    constexpr box_table() { intern({}); }
    constexpr box_id intern(const box& b) {
        std::uint64_t sum = 0;
        for (int k = 0; k < b.rank; ++k) sum = (sum + static_cast<std::uint64_t>(b.at[k]) + 1) * 0x9e3779b97f4a7c15U;
        chain_head& head = last[sum >> 58];
        for (int i = head - 1; i >= 0; i = earlier.items[i])
            if (boxes.items[i] == b) return static_cast<box_id>(i);
        earlier.add(head - 1);
        head = boxes.add(b) + 1;
        return static_cast<box_id>(head - 1);
    }
    constexpr box operator[](int i) const { return boxes.items[i]; }
};

/// A composite op that was traced, whose gradient rule may take the place of those of its parts.
struct composition {
    node applied;
    range results; // nodes
};

/// A trace in progress. One without parameters holds constants that have not met a parameter yet.
struct graph : rule_log {
    list<node> nodes;
    list<edge> edges;
    list<attribute> attributes;
    list<std::int64_t> words;
    list<route> routes;
    list<argument> arguments;
    list<node_id> results;
    box_table boxes;
    chain_head leaf_chains[256]{}; // see `chain_of`
    chain_head precedents[256]{};  // see `application::follow_precedent`
    bool saw_elements = false;     // the op being applied has looked at more than shapes
    bool has_parameters = false;
    int most_nodes = INT32_MAX;     // past this, ops are skipped: see `exceeds_budget`
    int differentiating = 0;        // the functions being traced for their gradients
    list<composition> compositions; // made meanwhile
    int references = 0;             // values that keep a graph of constants alive

    constexpr shape shape_of(node_id id) {
        return {nodes.items[id].type, boxes.boxes.items[nodes.items[id].extents], this, nodes.items[id].is_number};
    }
};

/// A finished trace, as the later passes read it.
struct graph_view {
    list_view<node> nodes;
    list_view<edge> edges;
    list_view<attribute> attributes;
    list_view<std::int64_t> words;
    list_view<route> routes;
    list_view<argument> arguments;
    list_view<node_id> results;
    list_view<box> boxes;
    list_view<guard> guards;
    list_view<index_rule> index_rules;
    list_view<expression> expressions;
    const expression_buckets* buckets;
};

template <class Graph>
constexpr graph_view view_of(const Graph& g, list_view<box> boxes, list_view<expression> expressions,
                             const expression_buckets& buckets) {
    return {.nodes = g.nodes,
            .edges = g.edges,
            .attributes = g.attributes,
            .words = g.words,
            .routes = g.routes,
            .arguments = g.arguments,
            .results = g.results,
            .boxes = boxes,
            .guards = g.guards,
            .index_rules = g.index_rules,
            .expressions = expressions,
            .buckets = &buckets};
}

/// A trace as the value of a constexpr variable. Where it did not fit, `needs()` is the capacity to try again with.
template <int Capacity>
struct frozen_graph {
    frozen_list<node, Capacity> nodes;
    frozen_list<edge, 2 * Capacity> edges;
    frozen_list<attribute, Capacity> attributes;
    frozen_list<std::int64_t, 2 * Capacity> words;
    frozen_list<route, Capacity> routes;
    frozen_list<argument, Capacity / 4> arguments;
    frozen_list<node_id, Capacity> results;
    frozen_list<box, Capacity / 2> boxes;
    frozen_list<guard, Capacity / 2> guards;
    frozen_list<index_rule, Capacity / 4> index_rules;
    frozen_list<expression, 2 * Capacity> expressions;
    expression_buckets buckets;
    message failure;

    constexpr explicit frozen_graph(const graph& g)
        : nodes(g.nodes), edges(g.edges), attributes(g.attributes), words(g.words), routes(g.routes),
          arguments(g.arguments), results(g.results), boxes(g.boxes.boxes), guards(g.guards),
          index_rules(g.index_rules), expressions(g.symbols.added), buckets(g.symbols.buckets), failure(g.failure) {}

    constexpr int needs() const {
        return largest({nodes.size, edges.size / 2 + 1, attributes.size, words.size / 2 + 1, routes.size,
                        4 * arguments.size, results.size, 2 * boxes.size, 2 * guards.size, 4 * index_rules.size,
                        expressions.size / 2 + 1});
    }
    constexpr graph_view view() const { return view_of(*this, boxes, expressions, buckets); }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
