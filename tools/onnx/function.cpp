// Builds the generated function, and its trace alongside.
#include "function.hpp"

#include <tensorops/program/trace.hpp>

namespace importer {

namespace {

/// The most elements that a literal may have: as many as the library follows at compile time.
constexpr std::int64_t largest_literal = to::detail::max_contents;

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
        lengths dims;
        for (const auto& [name, bounds] : *ports[i].dims) {
            if (bounds.is_static() || shared.contains(name)) {
                dims.push_back(bounds.is_static() ? fixed(bounds.min) : shared.at(name));
                continue;
            }
            const int axis = static_cast<int>(dims.size());
            // The code may rely on the bounds, so an extent outside them must fail the check that follows.
            std::string own = text_of(given.text, ".extent(", axis, ')');
            if (bounds != to::dyn) own = text_of("to::min(to::max(", own, ", ", bounds.min, "), ", bounds.max, ')');
            dims.push_back({given.traced.extent(axis),
                            identifiers_.claim(is_placeholder(name) ? text_of(given.text, "_extent_", axis) : name)});
            preamble.push_back(text_of("const to::extent ", dims.back().text, " = ", own, ';'));
            dim_names_[dims.back().traced.detail.symbol] = dims.back().text;
            if (!is_placeholder(name)) shared.emplace(name, dims.back());
        }
        const term checked = TO(with_extents, given, dims);
        preamble.push_back(text_of(given.text, " = ", checked.text, ';'));
        tensors_[input.name] = {checked.traced, given.text};
        input.summary = summary_of(checked.traced);
    }
}

void function::add_constant(const std::string& name, const shared_array& data, bool learned) {
    constants_[name] = data;
    if (data->size() <= (learned && to::is_floating(data->type) ? 1 : largest_literal))
        return define(name, literal(*data));
    const tensor_type type{data->type, {data->dims.begin(), data->dims.end()}};
    const term& made = tensors_[name] = {add_argument(type), identifiers_.claim(name)};
    weight_names_.insert(name);
    weights.push_back({name, made.text, type, summary_of(made.traced), data});
}

void function::add_output(const port& declared) {
    const term& x = at(declared.name);
    const to::shape s = x.traced.shape();
    tensor_type type{s.dtype(), {}};
    for (const to::extent& each : s.extents()) type.dims.push_back(to::detail::loosened(each.bounds()));
    if (declared.type)
        require(*declared.type == type.element, "it is declared as ", to::name_of(*declared.type),
                ", but the graph gives ", to::name_of(type.element));
    outputs.push_back({declared.name, x.text, type, summary_of(x.traced), {}});
}

void function::define(const std::string& name, const term& x) { tensors_[name] = let(name, x); }

term function::let(const std::string& hint, const term& x) {
    check_trace(x.traced);
    const to::value traced(&graph_, to::detail::node_in(graph_, x.traced));
    lines.push_back({identifiers_.claim(hint), x.text, summary_of(traced)});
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
    if (to::is_floating(type_of(x)) || !to::detail::read_contents(graph_, to::detail::node_in(graph_, x.traced), all))
        return std::nullopt;
    return all;
}

shared_array function::constant(const std::string& name) {
    if (constants_.contains(name)) return constants_[name];
    const auto all = contents_of(at(name));
    if (!all) return nullptr;
    array made{type_of(at(name)), integers(rank_of(at(name)), all->size()), {}};
    for (const to::extent& each : *all) {
        // Symbols saturate where a stage would wrap.
        if (!each.is_static() || each.detail.symbol < INT32_MIN || each.detail.symbol > INT32_MAX) return nullptr;
        made.append(each.detail.symbol);
    }
    return constants_[name] = std::make_shared<const array>(std::move(made));
}

std::optional<length> function::named(const to::extent& x) const {
    if (x.is_static()) return fixed(x.detail.symbol);
    if (dim_names_.contains(x.detail.symbol)) return length{x, dim_names_.at(x.detail.symbol)};
    return std::nullopt;
}

std::optional<lengths> function::named_contents(const term& x) {
    const auto all = contents_of(x);
    if (!all) return std::nullopt;
    lengths dims;
    for (const to::extent& each : *all) {
        const auto found = named(each);
        if (!found) return std::nullopt;
        dims.push_back(*found);
    }
    return dims;
}

length function::extent_of(const term& x, std::int64_t axis) const {
    require(-rank_of(x) <= axis && axis < rank_of(x), "axis ", axis, " does not exist at rank ", rank_of(x));
    const to::extent found = x.traced.extent(axis);
    return named(found).value_or(length{found, text_of(x.operand(), ".extent(", axis, ')')});
}

void function::check() const {
    if (graph_.failure.size != 0) refuse(graph_.failure.view());
}

std::string function::summary_of(const to::value& x) const {
    std::vector<std::string> dims;
    for (const to::extent& each : x.shape().extents()) dims.push_back(named(each).value_or(length{each, "dyn"}).text);
    return text_of(to::name_of(x.dtype()), '[', joined(dims), ']');
}

} // namespace importer
