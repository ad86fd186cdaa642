// Adds an op to the trace: runs its shape rule, and records what its kind defines.
#pragma once

#include <tensorops/program/backward.hpp>

#include <tuple>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {

/// One application of an op. All that does not depend on the op's type is here, so that it is compiled once.
class application {
    value place_;

public:
    graph& g;
    node n;
    shapes in{nullptr, 0};

    constexpr application(const op_info* op, const value* inputs, int count, const list<attribute>& attributes,
                          symbol_table* of_attributes)
        : place_(meeting_place(inputs, count, of_attributes)), g(*place_.detail.graph), n{op}, key_(op->hash) {
        n.inputs = g.inputs = {g.edges.size, count};
        // The edges are reserved first, because bringing in constants from another graph adds more.
        for (int i = 0; i < count; ++i) g.edges.add({});
        for (int i = 0; i < count; ++i) {
            const node_id id = inputs[i].detail.graph == &g ? inputs[i].detail.id : node_in(g, inputs[i]);
            g.edges.items[n.inputs.first + i] = {id, g.nodes.items[id].type};
            key_ = (key_ * 31 + static_cast<unsigned>(g.nodes.items[id].extents)) * 31 +
                   static_cast<unsigned>(g.nodes.items[id].type);
        }
        n.attributes = {g.attributes.size, attributes.size};
        for (int i = 0; i < attributes.size; ++i) {
            g.attributes.add(attributes.items[i]);
            key_ = mix(key_, attributes.items[i].bits);
        }
    }
    application(const application&) = delete;
    application& operator=(const application&) = delete;
    constexpr ~application() { delete[] shapes_; }

    /// If the op was applied before to inputs of the same shapes, takes over what its rules gave then. Large functions
    /// repeat themselves, and this is what keeps them within a compiler's limit on constant evaluation.
    constexpr bool follow_precedent() {
        const auto known = static_cast<node_id>(g.precedents[key_ * 0x9e3779b97f4a7c15U >> 56] - 1);
        if (known == no_node) return false;
        node earlier = g.nodes.items[known];
        if (earlier.inputs.count != n.inputs.count || !same_key(earlier.op, n.op) ||
            (n.attributes.count + earlier.attributes.count != 0 && !same_attributes(g, earlier, n)))
            return false;
        const edge* before = g.edges.items + earlier.inputs.first;
        edge* now = g.edges.items + n.inputs.first;
        for (int i = 0; i < n.inputs.count; ++i) {
            const node &a = g.nodes.items[before[i].node], &b = g.nodes.items[now[i].node];
            if (a.extents != b.extents || a.type != b.type || a.is_number != b.is_number) return false;
        }
        for (int i = 0; i < n.inputs.count; ++i) now[i].as = before[i].as;
        g.attributes.size = n.attributes.first;
        earlier.inputs = n.inputs;
        earlier.latest_user = 0;
        n = earlier;
        return true;
    }

    /// Makes `in`, for the op's rules.
    constexpr void gather_shapes() {
        shapes_ = new shape[n.inputs.count + 1];
        for (int i = 0; i < n.inputs.count; ++i) shapes_[i] = g.shape_of(g.edges.items[n.inputs.first + i].node);
        in = shapes(shapes_, n.inputs.count, &g, &read_input);
        n.rules.first = g.index_rules.size;
        g.saw_elements = false;
    }

    constexpr bool failed() const { return g.failure.size != 0; }
    /// What stands in for the result after a failure, so that the trace can run to its end and report it.
    constexpr value placeholder() { return {&g, n.inputs.count != 0 ? input(0).node : node_in(g, value{})}; }
    constexpr edge& input(int i) { return g.edges.items[n.inputs.first + i]; }

    constexpr void declare(role is, const shape& out) {
        n.is = is;
        n.type = out.detail.type;
        n.is_number = out.detail.is_number && out.detail.symbols.rank == 0;
        const box_id first = in.size() != 0 ? g.nodes.items[input(0).node].extents : scalar_box;
        n.extents = g.boxes.boxes.items[first] == out.detail.symbols ? first : g.boxes.intern(out.detail.symbols);
    }

    /// The output position that a movement's `compute` is given.
    constexpr position own_position() {
        position at;
        const box extents = g.boxes[n.extents];
        for (int k = 0; k < extents.rank; ++k) at.push_back({&g, g.symbols.axis(k, extents.at[k])});
        return at;
    }

    constexpr void add_routes(const source& from, const check_shapes& check) {
        n.data.first = g.routes.size;
        for (const alternative& each : from.detail.alternatives) {
            route r{.when = (each.when != 0).detail.symbol, .input = each.input, .number = each.number.detail.symbol};
            if (each.input >= 0) {
                check.require(each.input < in.size() && each.from.size() == in[each.input].rank(),
                              "its compute reads input {} at a position of rank {}", each.input, each.from.size());
                if (in[each.input].size().is(0)) continue;
                r.from = g.boxes.intern(shape(dtype::i64, each.from).detail.symbols);
            } else if (word_of(each.fill) != 0) {
                r.input = add_input(each.fill);
            }
            if (r.when != 0) g.routes.add(r);
            if (r.when == 1) break;
        }
        n.data.count = g.routes.size - n.data.first;
        for (int i = 0; i < n.inputs.count; ++i) input(i).as = n.type;
    }

    /// Decides at compile time the rules whose indices are literals, and keeps the others for the executor.
    constexpr void settle_rules(const check_shapes& check) {
        int kept = n.rules.first;
        g.saw_elements = true;
        for (int i = n.rules.first; i < g.index_rules.size; ++i) {
            const index_rule rule = g.index_rules[i];
            const node indices = g.nodes[input(rule.input).node];
            if (indices.is != role::literal || rule.is != index_rule::tag::indices) {
                g.index_rules[kept++] = rule;
                continue;
            }
            const int step = rule.component < 0 ? 1 : static_cast<int>(in[rule.input][-1]);
            dim seen{INT64_MAX, INT64_MIN};
            for (int k = larger(rule.component, 0); k < indices.data.count; k += step) {
                const std::int64_t word = g.words[indices.data.first + k];
                const std::int64_t index = indices.type == dtype::u64 && word < 0 ? INT64_MAX : word;
                seen = {smaller(seen.min, index), larger(seen.max, index)};
            }
            const extent low(&g, rule.low);
            const extent high(&g, rule.high);
            for (const std::int64_t index : {seen.min, seen.max})
                if (indices.data.count != 0)
                    check.require(low <= index && index <= high, "index {} is outside {} to {}", index, low, high);
        }
        g.index_rules.size = kept;
        n.rules.count = kept - n.rules.first;
    }

    /// Adds the node, unless it has an equal. With `is_new`, its rules have just run, and can be a precedent if they
    /// looked only at shapes.
    constexpr value result(bool is_new) {
        node_id id = find_node(g, n);
        if (id == no_node) id = add_node(g, n);
        if (is_new && !g.saw_elements && n.inputs.count == in.size())
            g.precedents[key_ * 0x9e3779b97f4a7c15U >> 56] = id + 1;
        return {&g, n.type >= dtype::f16 ? id : fold(g, id)};
    }

    /// What a composite gives. A user's rule for it need not agree with its parts', so it gets a node of its own.
    constexpr value composed(const value& made) {
        if (g.differentiating == 0 || failed()) return made;
        node_id id = node_in(g, made);
        if (n.op->has_gradient) id = add_distinct(g, id);
        g.compositions.add({n, {id, 1}});
        return {&g, id};
    }

private:
    static constexpr bool read_input(rule_log& log, int input, contents& all) {
        auto& owner = static_cast<graph&>(log);
        owner.saw_elements = true;
        return read_contents(owner, owner.edges[owner.inputs.first + input].node, all);
    }

    /// A fill value becomes a further input.
    constexpr int add_input(const value& v) {
        const node_id id = node_in(g, v);
        const int first = g.edges.size;
        for (int i = 0; i < n.inputs.count; ++i) g.edges.add(input(i));
        g.edges.add({id});
        n.inputs = {first, n.inputs.count + 1};
        return n.inputs.count - 1;
    }

    std::uint64_t key_;
    shape* shapes_ = nullptr;
};

} // namespace detail::inline TENSOROPS_ABI

/// Applies an op, built in or a user's, to a list of values.
template <class Op>
    requires(!detail::has_results<Op>)
constexpr value apply(const Op& op, values inputs) {
    static_assert(operation<Op>, "tensorops: an op needs a static `kind` and a static `name()`");
    using detail::role;
    detail::list<detail::attribute> attributes;
    detail::symbol_table* const symbolic = detail::flatten(op, attributes);
    detail::application call(detail::key_of<Op>::key, inputs.begin(), inputs.size(), attributes, symbolic);
    if (call.g.failure.size != 0) return call.placeholder();
    if (Op::kind != kind::composite && call.follow_precedent()) return call.result(false);
    call.gather_shapes();

    const check_shapes check{call.in, op};
    if constexpr (Op::kind == kind::builtin) check.require(false, detail::builtin_refusal);
    if (inputs.size() > detail::max_inputs) check.has(0, detail::max_inputs);
    shape out;
    if constexpr (Op::kind != kind::composite || requires { op.compute_shape(call.in); })
        out = op.compute_shape(call.in);
    if (out.detail.too_many_axes) check.require(false, "the result would have more than {} axes", max_rank);
    if (Op::kind != kind::composite && Op::kind != kind::movement && symbolic != nullptr)
        check.require(false, "its attributes reach the kernel, so they must be known at compile time");
    if (call.failed()) return call.placeholder();

    if constexpr (Op::kind == kind::composite) {
        if constexpr (requires { op.compute(inputs, out); })
            return call.composed(op.compute(inputs, out));
        else
            return call.composed(op.compute(inputs));
    } else {
        constexpr role is = Op::kind == kind::pointwise   ? role::pointwise
                            : Op::kind == kind::reduction ? role::reduction
                            : Op::kind == kind::movement  ? role::movement
                                                          : role::kernel;
        call.declare(is, out);

        if constexpr (is == role::movement) {
            if constexpr (requires { op.compute(position{}, call.in, out); })
                call.add_routes(op.compute(call.own_position(), call.in, out), check);
            else
                call.add_routes(op.compute(call.own_position(), call.in), check);
        } else if constexpr (requires { op.operand_type(call.in, 0); }) {
            for (int i = 0; i < inputs.size(); ++i) call.input(i).as = op.operand_type(call.in, i);
        } else if constexpr (is != role::kernel) {
            const dtype common =
                is == role::pointwise && out.detail.type == dtype::boolean ? check.promoted() : out.detail.type;
            for (int i = 0; i < inputs.size(); ++i) call.input(i).as = common;
        }
        if constexpr (is == role::reduction) {
            const unsigned listed = check.axes(op.axes, call.in[0].rank());
            for (int k = 0; k < out.rank(); ++k)
                if ((listed >> k & 1) != 0 && !call.in[0][k].is(1)) call.n.axes |= 1U << k;
            // With one element to each result, it fuses as pointwise work.
            if (call.n.axes == 0) call.n.is = role::pointwise;
        }
        if (call.g.index_rules.size != call.n.rules.first) call.settle_rules(check);
        if (call.failed()) return call.placeholder();
        return call.result(true);
    }
}

namespace detail::inline TENSOROPS_ABI {

/// One of the results of a kernel op that has several.
struct nth_result {
    static constexpr auto kind = tensorops::kind::pointwise;
    static constexpr bool selects_result = true;
    static constexpr bool cheap = true;
    static constexpr int flops_per_element = 0;
    int number = 0;
    dtype type = dtype::f32;

    static constexpr std::string_view name() { return "result"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.number, "number"), f(self.type, "type"));
    }
    constexpr shape compute_shape(shapes in) const { return in[0].with_dtype(type); }
};

} // namespace detail::inline TENSOROPS_ABI

/// Applies a kernel op that has several results, and gives them as a `std::tuple`.
template <detail::has_results Op, class... Inputs>
constexpr auto apply(const Op& op, const Inputs&... inputs) {
    static_assert(Op::kind == kind::kernel, "tensorops: only a kernel op may have several results");
    using all_shapes = decltype(op.compute_shape(shapes(nullptr, 0)));
    detail::list<detail::attribute> attributes;
    detail::symbol_table* const symbolic = detail::flatten(op, attributes);
    const auto record = [&](values in) {
        detail::application call(detail::key_of<Op>::key, in.begin(), in.size(), attributes, symbolic);
        all_shapes out{};
        call.gather_shapes();
        const check_shapes check{call.in, op};
        if (!call.failed()) out = op.compute_shape(call.in);
        check.require(symbolic == nullptr, "its attributes reach the kernel, so they must be known at compile time")
            .require(!out[0].detail.too_many_axes, "the result would have more than {} axes", max_rank);
        for (const shape& each : out)
            check.require(each.detail.symbols == out[0].detail.symbols, "its results must have the same extents");
        call.declare(detail::role::kernel, out[0]);
        call.settle_rules(check);
        value all = call.placeholder();
        if (!call.failed()) all = call.result(false);
        return [&]<int... I>(std::integer_sequence<int, I...> /*results*/) {
            return std::tuple{tensorops::apply(std::conditional_t<(I >= 0), detail::nth_result, Op>{I, out[I].dtype()},
                                               values(&all, 1))...};
        }(std::make_integer_sequence<int, std::tuple_size_v<all_shapes>>{});
    };
    if constexpr ((std::convertible_to<Inputs, value> && ...))
        return record({inputs...});
    else
        return record(inputs...);
}

/// Applies an op, built in or a user's, to values or numbers.
template <class Op, std::convertible_to<value>... Inputs>
    requires(!detail::has_results<Op>)
constexpr value apply(const Op& op, const Inputs&... inputs) {
    if constexpr (sizeof...(Inputs) == 0) {
        return tensorops::apply(op, values(nullptr, 0));
    } else {
        const value all[] = {inputs...};
        const detail::graph* const g = all[0].detail.graph;
        if (g != nullptr && g->nodes.size > g->most_nodes) return all[0];
        return tensorops::apply(op, values(all, sizeof...(Inputs)));
    }
}

namespace detail::inline TENSOROPS_ABI {

/// An extent as a rank-0 value.
struct extent_value {
    static constexpr auto kind = tensorops::kind::movement;
    extent number;

    static constexpr std::string_view name() { return "extent"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.number, "number"));
    }
    constexpr shape compute_shape(shapes /*in*/) const { return {dtype::i64, {}, nullptr, true}; }
    constexpr source compute(const position& /*at*/, shapes /*in*/) const { return source{}.number(number); }
};

constexpr value value_of(const extent& number) {
    if (number.is_static()) return number.detail.symbol;
    return tensorops::apply(extent_value{number});
}

} // namespace detail::inline TENSOROPS_ABI

/// A tensor constant, in row-major order.
template <element T>
constexpr value literal(const position& dims, std::initializer_list<T> elements) {
    const value place = detail::meeting_place(nullptr, 0);
    detail::graph& g = *place.detail.graph;
    const builtin::literal op{{{}, dtype_of<T>, dims}};
    const check_shapes check{shapes(nullptr, 0, &g), op};
    const shape s = op.compute_shape({nullptr, 0, &g});
    check.require(s.detail.table == nullptr, "its extents must be known at compile time")
        .require(!s.detail.too_many_axes, "it has more than {} axes", max_rank);
    if (check.ok()) check.storable(s);
    if (check.ok())
        check.require(s.size() == elements.size(), "its extents need {} elements, but {} are given", s.size(),
                      elements.size());
    if (!check.ok()) return {&g, detail::node_in(g, value{})};
    for (const T& each : elements) g.words.add(detail::word_of(each));
    return {&g, detail::add_literal(g, s.dtype(), g.boxes.intern(s.detail.symbols), static_cast<int>(elements.size()),
                                    false)};
}

} // namespace tensorops
