// The handle that a traced function computes with.
#pragma once

#include <tensorops/program/constant.hpp>
#include <tensorops/program/simplify.hpp>

namespace tensorops {

class value;

namespace detail::inline TENSOROPS_ABI {
constexpr value value_of(const extent& number);
/// Not constexpr, so that the compiler shows its name where there is no trace to hold a message.
inline void a_value_cannot_decide_a_branch_use_where() {}

/// Out of line, or g++ warns that it might delete a graph that no value owns.
__attribute__((noinline)) constexpr void release(graph* shared) {
    if (--shared->references == 0) delete shared;
}

struct value_state {
    detail::graph* graph = nullptr;
    node_id id = no_node; // for a C++ number that has not met a graph
    std::int64_t word = 0;
    dtype type = dtype::i64;
    // Constants that have not met a parameter share a graph of their own. g++ 12 destroys a temporary arm of `?:` twice
    // in constant expressions, so library code chooses between values with `if`.
    bool owns = false;
};
} // namespace detail::inline TENSOROPS_ABI

/// A tensor inside a function: a handle to a node of the trace, or a C++ number that has not met one yet.
class value {
public:
    /// The number 0.
    constexpr value() = default;
    template <element T>
    constexpr value(T number)
        : detail{.word = detail::word_of(number),
                 .type = is_integer(dtype_of<T>) && dtype_of<T> != dtype::u64 ? dtype::i64 : dtype_of<T>} {
        if (detail.type == dtype::u64 && detail.word >= 0) detail.type = dtype::i64;
    }
    /// A number that may be known only at run time.
    template <std::same_as<tensorops::extent> Extent>
    constexpr value(const Extent& number) : value(detail::value_of(number)) {}
    constexpr value(detail::graph* owner, detail::node_id node)
        : detail{.graph = owner, .id = node, .owns = !owner->has_parameters} {
        if (detail.owns) ++detail.graph->references;
    }

    constexpr value(const value& other) : detail(other.detail) {
        if (detail.owns) ++detail.graph->references;
    }
    constexpr value& operator=(const value& other) {
        if (this == &other) return *this;
        if (other.detail.owns) ++other.detail.graph->references;
        detail::graph* const released = detail.owns ? detail.graph : nullptr;
        detail = other.detail;
        if (released != nullptr) detail::release(released);
        return *this;
    }
    constexpr ~value() {
        if (detail.owns) detail::release(detail.graph);
    }

    constexpr tensorops::shape shape() const {
        return detail.id != detail::no_node ? detail.graph->shape_of(detail.id)
                                            : tensorops::shape(detail.type, {}, nullptr, true);
    }
    constexpr int rank() const { return shape().rank(); }
    constexpr tensorops::dtype dtype() const { return shape().dtype(); }
    /// A negative axis counts from the end. The result converts to a C++ integer where it is static.
    constexpr tensorops::extent extent(std::int64_t axis) const {
        if (detail.id != detail::no_node && (axis < -rank() || axis >= rank()) && detail.graph->failure.size == 0)
            detail.graph->failure << "extent: axis " << axis << " does not exist at rank " << rank();
        return shape().extent(axis);
    }

    /// Only to say that `if` cannot branch on a value.
    template <std::same_as<bool> Bool>
    constexpr explicit operator Bool() const {
        if (detail.id == detail::no_node || !detail.graph->has_parameters)
            detail::a_value_cannot_decide_a_branch_use_where();
        else if (detail.graph->failure.size == 0)
            detail.graph->failure
                << "a value is known only at run time, so `if` cannot branch on it; use where(c, a, b)";
        return false;
    }

    detail::value_state detail;
};

/// The inputs of a composite op, or any other list of values. It refers to them, so it must not outlive the call.
class values {
public:
    constexpr values(const value* first, int count) : first_(first), count_(count) {}
    constexpr values(const std::initializer_list<value>& all) : values(all.begin(), static_cast<int>(all.size())) {}
    template <class Range>
        requires std::convertible_to<decltype(std::declval<const Range&>().data()), const value*>
    constexpr values(const Range& all) : values(all.data(), static_cast<int>(all.size())) {}

    constexpr int size() const { return count_; }
    constexpr const value& operator[](int i) const { return first_[i]; }
    constexpr const value* begin() const { return first_; }
    constexpr const value* end() const { return first_ + count_; }

private:
    const value* first_;
    int count_;
};

namespace detail::inline TENSOROPS_ABI {

/// Copies what `id` needs from a graph of constants, and returns its number in `g`.
constexpr node_id import_node(graph& g, graph& from, node_id id) {
    if (from.failure.size != 0 && g.failure.size == 0) g.failure = from.failure;
    list<bool> needed(id + 1, false);
    needed[id] = true;
    for (int i = id; i >= 0; --i)
        for (int k = 0; needed[i] && k < from.nodes[i].inputs.count; ++k)
            needed[from.edges[from.nodes[i].inputs.first + k].node] = true;
    list<node_id> moved(id + 1, no_node);

    // A route's symbols are over axes with constant extents, and are interned afresh.
    auto move_symbol = [&](auto& self, symbol s) -> symbol {
        if (is_constant(s)) return s;
        const expression x = from.symbols[s];
        if (x.is == term::axis) return g.symbols.axis(static_cast<int>(x.a), x.b);
        const symbol a = self(self, x.a);
        const symbol b = self(self, x.b);
        return g.symbols.rebuild(x, a, b, self(self, x.c));
    };
    auto append = [](auto& to, const auto& items, range& part, auto change) {
        const int first = to.size;
        for (int k = 0; k < part.count; ++k) to.add(change(items[part.first + k]));
        part.first = first;
    };
    auto unchanged = [](const auto& item) { return item; };
    for (int i = 0; i <= id; ++i) {
        if (!needed[i]) continue;
        node n = from.nodes[i];
        n.latest_user = 0;
        n.extents = g.boxes.intern(from.boxes[n.extents]);
        append(g.edges, from.edges, n.inputs, [&](edge e) { return edge{moved[e.node], e.as}; });
        append(g.attributes, from.attributes, n.attributes, unchanged);
        append(g.index_rules, from.index_rules, n.rules, unchanged);
        if (n.is == role::literal) append(g.words, from.words, n.data, unchanged);
        if (n.is == role::movement)
            append(g.routes, from.routes, n.data, [&](route r) {
                box where = from.boxes[r.from];
                for (int k = 0; k < where.rank; ++k) where.at[k] = move_symbol(move_symbol, where.at[k]);
                return route{move_symbol(move_symbol, r.when), r.input, g.boxes.intern(where),
                             move_symbol(move_symbol, r.number)};
            });
        const node_id known = find_node(g, n);
        moved[i] = known != no_node ? known : add_node(g, n);
    }
    return moved[id];
}

/// The node of `g` that `v` stands for.
constexpr node_id node_in(graph& g, const value& v) {
    if (v.detail.id != no_node)
        return v.detail.graph == &g ? v.detail.id : import_node(g, *v.detail.graph, v.detail.id);
    g.words.add(v.detail.word);
    return add_literal(g, v.detail.type, scalar_box, 1, true);
}

/// A value that keeps alive the graph where `in` should meet: the function's own if any of them is in it.
constexpr value meeting_place(const value* in, int count, symbol_table* of_attributes = nullptr) {
    // nvcc cannot cast a null pointer to a derived class in a constant expression.
    graph* found = of_attributes == nullptr ? nullptr : static_cast<graph*>(of_attributes);
    for (int i = 0; i < count; ++i)
        if (in[i].detail.id != no_node && (found == nullptr || !in[i].detail.owns)) found = in[i].detail.graph;
    return {found != nullptr ? found : new graph, node_id{}};
}

} // namespace detail::inline TENSOROPS_ABI

/// Labels an argument, so that plans print it as `@param:label`. `label` must be a string literal.
constexpr value named(const value& x, const char* label) {
    if (x.detail.id == detail::no_node) return x;
    detail::graph& g = *x.detail.graph;
    // A packed argument arrives as the node after its own.
    const detail::node& n = g.nodes[x.detail.id - (g.nodes[x.detail.id].op->unpacks ? 1 : 0)];
    if (n.is == detail::role::param) g.arguments[n.data.first].label = label;
    return x;
}

} // namespace tensorops
