// Runs the parsers over a model, and gathers their refusals.
#include "translate.hpp"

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

void specialize(model& m, const specialization& fixed) {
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

/// Exporters name optional outputs that nothing reads. Those need no support.
void drop_unread_outputs(model& m) {
    std::set<std::string> read;
    for (const node& n : m.nodes) read.insert(n.inputs.begin(), n.inputs.end());
    for (const port& each : m.outputs) read.insert(each.name);
    for (node& n : m.nodes)
        for (std::size_t i = 1; i < n.outputs.size(); ++i)
            if (!read.contains(n.outputs[i])) n.outputs[i].clear();
}

const parser& parser_for(const node& n) {
    const bool is_aten = n.operation == "ATen" && n.domain == "org.pytorch.aten";
    require((n.domain.empty() || is_aten) && parsers().contains(n.operation), "the operator is not supported");
    require(is_aten || n.opset > 0, "the model does not say which opset it uses");
    require(n.opset <= newest_opset, "the newest opset that is supported is ", newest_opset);
    return *parsers().at(n.operation);
}

void translate_node(const node& n, function& f) {
    const parser& chosen = parser_for(n);
    node_reader reader(n, f);
    if (chosen.screen != nullptr) chosen.screen(reader);
    // An input without a value comes from something that has already been reported.
    if (std::ranges::all_of(n.inputs, [&](const std::string& name) { return name.empty() || f.has(name); }))
        reader.finish(chosen.parse(reader));
}

} // namespace

void translate(model m, const specialization& fixed, function& f) {
    sort_nodes(m);
    drop_unread_outputs(m);
    specialize(m, fixed);
    std::vector<std::string> faults = m.unsupported;
    auto attempt = [&](const std::string& where, auto step) {
        try {
            step();
        } catch (const std::runtime_error& why) {
            faults.push_back(text_of(where, ": ", why.what()));
            f.forget_failure();
        }
    };

    std::vector<port> inputs;
    for (const port& each : m.inputs) {
        if (m.initializers.contains(each.name) || !each.type) continue;
        attempt(text_of("input ", quote(each.name)), [&] {
            require(each.dims.has_value(), "it has no shape, and its rank must be known");
            inputs.push_back(each);
        });
    }
    f.add_inputs(inputs);
    // Initializers are added as they are first used, so that the weights come in the order of the code.
    auto add_initializer = [&](const std::string& name) {
        if (!f.has(name) && m.initializers.contains(name) && m.initializers[name] != nullptr)
            f.add_constant(name, m.initializers[name], !fixed.constants.contains(name));
    };
    for (const node& n : m.nodes) {
        std::ranges::for_each(n.inputs, add_initializer);
        attempt(describe(n), [&] { translate_node(n, f); });
    }
    for (const port& each : m.outputs) {
        add_initializer(each.name);
        if (f.has(each.name)) attempt(text_of("output ", quote(each.name)), [&] { f.add_output(each); });
    }
    require(faults.empty(), "nothing was written, because of ", faults.size(), " problem(s):\n  ",
            joined(faults, "\n  "));
}

} // namespace importer
