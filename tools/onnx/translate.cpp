// Runs the parsers over a model, and gathers their refusals.
#include "translate.hpp"

#include "fuse.hpp"
#include "parser.hpp"

#include <algorithm>

namespace importer {

namespace {

/// Sets the bounds of every input's dim of this name, and says whether there is one.
bool bound_dim(model& m, const std::string& name, to::dim bounds) {
    bool found = false;
    for (port& input : m.inputs)
        for (std::size_t k = 0; input.dims && k < input.dims->size(); ++k)
            if ((*input.dims)[k].name == name) {
                (*input.dims)[k].bounds = bounds;
                found = true;
            }
    return found;
}

void fix_input(model& m, const std::string& name, const shared_array& data) {
    const std::string option = text_of("--constant ", quote(name), ": ");
    const auto input = std::ranges::find(m.inputs, name, &port::name);
    require(input != m.inputs.end(), option, "the model has no input of that name");
    if (input->type)
        require(*input->type == data->type, option, "the input is ", to::name_of(*input->type), ", but the file holds ",
                to::name_of(data->type));
    if (input->dims) {
        require(input->dims->size() == data->dims.size(), option, "the input has rank ", input->dims->size(),
                ", but the file has rank ", data->dims.size());
        for (std::size_t k = 0; k < data->dims.size(); ++k) {
            const declared_dim& declared = (*input->dims)[k];
            require(declared.bounds.contains(data->dims[k]), option, "the file's extent ", data->dims[k], " on axis ",
                    k, " does not fit the input");
            if (!is_placeholder(declared.name)) bound_dim(m, declared.name, data->dims[k]);
        }
    }
    m.initializers[name] = data;
}

const parser& parser_for(const node& n) {
    const bool is_aten = n.operation == "ATen" && n.domain == "org.pytorch.aten";
    const std::string name = n.domain.empty() || is_aten ? n.operation : text_of(n.domain, '.', n.operation);
    require(parsers().contains(name), "the operator is not supported");
    require(is_aten || n.opset > 0, "the model does not say which opset it uses");
    require(n.opset <= newest_opset, "the newest opset that is supported is ", newest_opset);
    return *parsers().at(name);
}

} // namespace

void specialize(model& m, const specialization& fixed) {
    sort_nodes(m);
    for (const auto& [name, bounds] : fixed.dims) {
        if (bound_dim(m, name, bounds)) continue;
        std::set<std::string> names;
        for (const port& input : m.inputs)
            for (const declared_dim& each : input.dims.value_or(std::vector<declared_dim>{}))
                if (!each.name.empty()) names.insert(quote(each.name));
        refuse("--dim ", quote(name), ": no input has a dim of that name; the model has ",
               names.empty() ? "none" : joined({names.begin(), names.end()}));
    }
    for (const auto& [name, data] : fixed.constants) fix_input(m, name, data);
}

template <class Step>
void translator::attempt(const std::string& where, Step step) try {
    step();
} catch (const std::runtime_error& why) {
    faults_.push_back(text_of(where, ": ", why.what()));
    made.forget_failure();
}

translator::translator(const model& m, const specialization& fixed, function& f)
    : made(f), model_(m), fixed_(fixed), faults_(m.unsupported) {
    index(m);
    std::vector<port> inputs;
    for (const port& each : m.inputs) {
        if (m.initializers.contains(each.name) || !each.type) continue;
        attempt(text_of("input ", quote(each.name)), [&] {
            require(each.dims.has_value(), "it has no shape, and its rank must be known");
            inputs.push_back(each);
        });
    }
    f.add_inputs(inputs);
    translate(m.nodes);
    for (const port& each : m.outputs) {
        use(each.name);
        if (f.has(each.name)) attempt(text_of("output ", quote(each.name)), [&] { f.add_output(each); });
    }
    require(faults_.empty(), "nothing was written, because of ", faults_.size(), " problem(s):\n  ",
            joined(faults_, "\n  "));
}

void translator::index(const model& graph) {
    for (const port& each : graph.outputs) readers_[each.name].emplace_back();
    for (const node& n : graph.nodes) {
        for (const std::string& name : n.outputs) producers_[name] = &n;
        for (const std::string& name : n.inputs) readers_[name].push_back(n.operation);
        for (const auto& each : n.attributes)
            if (const auto* inner = std::get_if<shared_graph>(&each.second)) index(**inner);
    }
}

const node* translator::producer(const std::string& name) const {
    return !name.empty() && producers_.contains(name) ? producers_.at(name) : nullptr;
}

std::vector<std::string> translator::readers(const std::string& name) const {
    std::vector<std::string> all = readers_.contains(name) ? readers_.at(name) : std::vector<std::string>{};
    std::erase_if(all, [](const std::string& each) { return each == "Shape" || each == "Size"; });
    return all;
}

void translator::use(const std::string& name) {
    const auto found = model_.initializers.find(name);
    if (!made.has(name) && found != model_.initializers.end() && found->second != nullptr)
        made.add_constant(name, found->second, !fixed_.constants.contains(name));
}

void translator::parse(const node& n) try {
    const parser& chosen = parser_for(n);
    node_reader reader(n, *this);
    if (chosen.screen != nullptr) chosen.screen(reader);
    // An input without a value comes from something that has already been reported.
    if (std::ranges::all_of(n.inputs, [&](const std::string& name) { return name.empty() || made.has(name); }))
        reader.finish(chosen.parse(reader));
} catch (const refusal& why) {
    const auto comes_from_extents = [&](const std::string& name) {
        return made.has(name) && producer(name) != nullptr && to::is_integer(type_of(made.at(name))) &&
               made.constant(name) == nullptr && made.inputs_behind(name).empty();
    };
    if (std::string_view(why.what()).find("decides a shape") == std::string_view::npos ||
        std::ranges::none_of(n.inputs, comes_from_extents))
        throw;
    refuse("a shape is computed from the inputs' extents in a way that cannot be followed; fix those with --dim");
}

void translator::translate(const std::vector<node>& nodes) {
    for (node n : nodes) {
        // Exporters name optional outputs that nothing reads. Those need no support.
        for (std::size_t i = 1; i < n.outputs.size(); ++i)
            if (!readers_.contains(n.outputs[i])) n.outputs[i].clear();
        for (const std::string& name : n.inputs) use(name);
        attempt(describe(n), [&] {
            if (!made.is_packed || !fuse(*this, n)) parse(n);
        });
    }
}

} // namespace importer
