// Builds the generated function, and its trace alongside.
#include "function.hpp"

#include "shape_values.hpp"

#include <tensorops/program/trace.hpp>

#include <algorithm>
#include <cmath>

namespace importer {

namespace {

/// The most elements that a literal may have: as many as the library follows at compile time.
constexpr std::int64_t largest_literal = to::detail::max_contents;

/// The elements of a value, if all are numbers that a stage would give too: symbols saturate where it would wrap.
shared_array as_array(const std::optional<to::contents>& all, const term& x) {
    if (!all) return nullptr;
    array made{type_of(x), integers(rank_of(x), all->size()), {}};
    for (const to::extent& each : *all) {
        if (!each.is_static() || each.detail.symbol < (to::is_unsigned(made.type) ? 0 : INT32_MIN) ||
            each.detail.symbol > INT32_MAX)
            return nullptr;
        made.append(each.detail.symbol);
    }
    return std::make_shared<const array>(std::move(made));
}

/// A conversion to an 8-bit float saturates, so only a weight can hold its infinity.
bool suits_literal(const array& x) {
    for (std::int64_t i = 0; i < x.size() && x.type == to::dtype::f8_e5m2; ++i)
        if (std::isinf(x.at<float>(i))) return false;
    return x.size() <= largest_literal;
}

} // namespace

to::value function::add_argument(const tensor_type& type) {
    to::detail::argument described{type.element, to::detail::layout::dense, static_cast<int>(type.dims.size())};
    std::copy(type.dims.begin(), type.dims.end(), described.dims);
    return to::detail::add_parameter(graph_, described);
}

void function::add_inputs(const std::vector<port>& ports) {
    // Inputs have the first claim to their names.
    for (const port& each : ports)
        inputs.push_back({each.name, identifiers_.claim(each.name), {*each.type, {}}, {}, {}});
    std::map<std::string, length> shared;
    for (std::size_t i = 0; i < ports.size(); ++i) {
        parameter& input = inputs[i];
        for (const declared_dim& each : *ports[i].dims) input.type.dims.push_back(each.bounds);
        const term given{add_argument(input.type), input.identifier};
        lengths extents;
        for (const auto& [name, bounds] : *ports[i].dims) {
            if (bounds.is_static() || shared.contains(name)) {
                extents.push_back(bounds.is_static() ? fixed(bounds.min) : shared.at(name));
                continue;
            }
            const int axis = static_cast<int>(extents.size());
            // The code may rely on the bounds, so an extent outside them must fail the check that follows.
            std::string own = text_of(given.text, ".extent(", axis, ')');
            if (bounds != to::dyn) own = text_of("to::min(to::max(", own, ", ", bounds.min, "), ", bounds.max, ')');
            extents.push_back(
                {given.traced.extent(axis),
                 identifiers_.claim(is_placeholder(name) ? text_of(given.text, "_extent_", axis) : name)});
            preamble.push_back(text_of("const to::extent ", extents.back().text, " = ", own, ';'));
            dim_names_[extents.back().traced.detail.symbol] = extents.back().text;
            model_dims_[extents.back().traced.detail.symbol] = name;
            dims.push_back({extents.back().text, given.text, axis, bounds});
            if (!is_placeholder(name)) shared.emplace(name, extents.back());
        }
        const term checked = TO(with_extents, given, extents);
        preamble.push_back(text_of(given.text, " = ", checked.text, ';'));
        tensors_[input.name] = {checked.traced, given.text};
        input.traced = node_of(checked);
        if (ports[i].is_4bit) nibbles.insert(input.name);
        input.summary = summary_of(checked.traced);
    }
}

term function::add_weight(const std::string& name, const shared_array& data) {
    const tensor_type type{data->type, {data->dims.begin(), data->dims.end()}};
    term made{add_argument(type), identifiers_.claim(name)};
    evaluator_.add_weight(node_of(made), data);
    weights.push_back({name, made.text, type, summary_of(made.traced), data, node_of(made)});
    return made;
}

/// It is stored two to a byte. Rows of odd length run on from one another.
term function::unpacked_weight(const std::string& name, const array& data) {
    const bool has_rows = data.dims.back() % 2 == 0;
    array pairs{to::dtype::u8, has_rows ? data.dims : integers{data.size() + 1},
                std::string((data.size() + 1) / 2, '\0')};
    pairs.dims.back() /= 2;
    for (std::int64_t i = 0; i < data.size(); ++i)
        pairs.bytes[i / 2] = static_cast<char>(pairs.bytes[i / 2] | (data.bytes[i] & 15) << (i % 2 * 4));
    const term all = unpacked(add_weight(name, std::make_shared<const array>(std::move(pairs))), data.type);
    return let(name, has_rows ? all : TO(reshape, TO(slice, all, 0, 0, data.size()), fixed(data.dims)));
}

void function::add_constant(const std::string& name, const shared_array& data, bool learned) {
    constants_[name] = data;
    if (data->is_4bit) nibbles.insert(name);
    const bool is_literal = suits_literal(*data) && !(learned && to::is_floating(data->type) && data->size() > 1);
    tensors_[name] = is_literal      ? let(name, literal(*data))
                     : data->is_4bit ? unpacked_weight(name, *data)
                                     : add_weight(name, data);
}

tensor_type function::type_of_node(node_id id) {
    const to::shape s = graph_.shape_of(id);
    tensor_type type{s.dtype(), {}};
    for (const to::extent& each : s.extents()) type.dims.push_back(to::detail::loosened(each.bounds()));
    return type;
}

void function::add_output(const port& declared) {
    const term& x = at(declared.name);
    const tensor_type type = type_of_node(node_of(x));
    if (declared.type)
        require(*declared.type == type.element, "it is declared as ", to::name_of(*declared.type),
                ", but the graph gives ", to::name_of(type.element));
    outputs.push_back({declared.name, x.text, type, summary_of(x.traced), {}, node_of(x)});
}

shared_array function::small_constant(const term& x) {
    const to::shape s = x.traced.shape();
    // Narrow floats are computed in f32, so rounding one here would change the result.
    if (!s.size().is_static() || s.size().detail.symbol > largest_literal || s.dtype() != to::computed_as(s.dtype()))
        return nullptr;
    if (const origin from = evaluator_.origin_of(node_of(x)); from.is_constant)
        return is_packed || from.weight_bytes == 0 ? evaluator_(node_of(x)) : nullptr;
    return as_array(contents_of(x), x);
}

void function::define(const std::string& name, const term& x) {
    check_trace(x.traced);
    if (const shared_array known = small_constant(x)) return add_constant(name, known, false);
    if (is_packed && identifiers_in(x.text) == std::vector{x.text}) return void(tensors_[name] = x);
    const auto spelled = is_packed ? spelled_out(follow_contents(graph_, evaluator_, node_of(x))) : std::nullopt;
    tensors_[name] = let(name, spelled && !spelled->empty() ? as_term(*spelled, rank_of(x), type_of(x)) : x);
}

term function::let(const std::string& hint, const term& x) {
    check_trace(x.traced);
    const to::value traced(&graph_, node_of(x));
    lines.push_back({identifiers_.claim(hint), x.text, summary_of(traced), traced.detail.id});
    return {traced, lines.back().identifier};
}

std::set<std::string> function::inputs_behind(const std::string& name) const {
    std::set<std::string> reached{name};
    for (std::vector<std::string> pending{name}; !pending.empty();) {
        const auto found = operands.find(pending.back());
        pending.pop_back();
        if (found == operands.end()) continue;
        for (const std::string& each : found->second)
            if (reached.insert(each).second) pending.push_back(each);
    }
    std::set<std::string> behind;
    for (const parameter& each : inputs)
        if (reached.contains(each.name)) behind.insert(each.name);
    return behind;
}

std::optional<to::contents> function::contents_of(const term& x) {
    to::contents all;
    if (to::is_floating(type_of(x)) || !to::detail::read_contents(graph_, node_of(x), all)) return std::nullopt;
    return all;
}

std::set<std::string> function::dims_behind(const std::string& name) {
    std::set<std::string> found;
    std::set<std::int64_t> seen;
    integers pending;
    for (const to::extent& each : follow_contents(graph_, evaluator_, node_of(at(name))).value_or(to::contents{}))
        pending.push_back(each.detail.symbol);
    while (!pending.empty()) {
        const std::int64_t s = pending.back();
        pending.pop_back();
        if (to::detail::is_constant(s) || !seen.insert(s).second) continue;
        const to::detail::expression x = graph_.symbols[s];
        if (model_dims_.contains(s) && !model_dims_[s].empty()) found.insert(model_dims_[s]);
        pending.insert(pending.end(), {x.a, x.b, x.c});
    }
    return found;
}

shared_array function::constant(const std::string& name, bool needed) {
    if (constants_.contains(name)) return constants_[name];
    if (!needed) return nullptr;
    if (shared_array known = evaluator_(node_of(at(name)))) return known;
    return as_array(follow_contents(graph_, evaluator_, node_of(at(name))), at(name));
}

std::optional<length> function::named(const to::extent& x) const {
    if (x.is_static()) return fixed(x.detail.symbol);
    if (dim_names_.contains(x.detail.symbol)) return length{x, dim_names_.at(x.detail.symbol)};
    return std::nullopt;
}

std::optional<length> function::spelled_out(const to::extent& x) {
    if (auto known = named(x)) return known;
    if (extent_lines_.contains(x.detail.symbol)) return length{x, extent_lines_[x.detail.symbol]};
    using enum to::detail::term;
    const to::detail::expression e = graph_.symbols[x.detail.symbol];
    if (e.is == fact) return std::nullopt;
    const auto a = spelled_out(to::extent(&graph_, e.a));
    const auto b = spelled_out(to::extent(&graph_, e.b));
    const auto c = spelled_out(to::extent(&graph_, e.c));
    if (!a || !b || !c) return std::nullopt;
    const auto between = [&](const char* sign) { return text_of(a->text, sign, b->text); };
    std::string text = a->text;
    switch (e.is) {
    case sum: text += (e.c == 1 ? "" : text_of(" * ", c->text)) + (e.b == 0 ? "" : text_of(" + ", b->text)); break;
    case product: text = between(" * "); break;
    case quotient: text = between(" / "); break;
    case less: text = between(" < "); break;
    case unequal: text = between(" != "); break;
    case minimum: text = text_of("to::min(", between(", "), ')'); break;
    case maximum: text = text_of("to::max(", between(", "), ')'); break;
    case select: text = text_of("to::select(", between(", "), ", ", c->text, ')'); break;
    case broadcast: text = text_of("to::select(", a->text, " == 1, ", b->text, ", ", a->text, ')'); break;
    default: break;
    }
    lines.push_back({extent_lines_[x.detail.symbol] = identifiers_.claim("extent"), text, "an extent"});
    return length{x, lines.back().identifier};
}

std::optional<lengths> function::spelled_out(const std::optional<to::contents>& all) {
    if (!all) return std::nullopt;
    lengths spelled;
    for (const to::extent& each : *all) {
        const auto found = spelled_out(each);
        if (!found) return std::nullopt;
        spelled.push_back(*found);
    }
    return spelled;
}

std::optional<lengths> function::named_contents(const term& x) {
    const auto all = contents_of(x);
    if (!all) return spelled_out(follow_contents(graph_, evaluator_, node_of(x)));
    const auto is_named = [&](const to::extent& each) { return named(each).has_value(); };
    return is_packed || std::ranges::all_of(*all, is_named) ? spelled_out(all) : std::nullopt;
}

length function::extent_of(const term& x, std::int64_t axis) {
    require(-rank_of(x) <= axis && axis < rank_of(x), "axis ", axis, " does not exist at rank ", rank_of(x));
    const to::extent found = x.traced.extent(axis);
    return (is_packed ? spelled_out(found) : named(found))
        .value_or(length{found, text_of(x.operand(), ".extent(", axis, ')')});
}

void function::check() const {
    if (graph_.failure.size != 0) refuse(graph_.failure.view());
}

std::string function::summary_of(const to::value& x) const {
    std::vector<std::string> all;
    for (const to::extent& each : x.shape().extents()) all.push_back(named(each).value_or(length{each, "dyn"}).text);
    return text_of(to::name_of(x.dtype()), '[', joined(all), ']');
}

} // namespace importer
