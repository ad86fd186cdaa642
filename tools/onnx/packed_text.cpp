// The text of packed.hpp. Names of its own start with an underscore, as none from a model does.
#include "parts.hpp"
#include "text.hpp"

#include <algorithm>
#include <deque>

namespace importer {

namespace {

void write_packed_weights(std::ostream& out, const parameters& weights, const std::map<std::string, std::string>& files,
                          bool has_parts) {
    out << "/// The weights, folded and packed.\nstruct weights {\n";
    for (const parameter& each : weights)
        out << "    to::" << (each.is_packed ? "packed_" : "") << "tensor<" << template_arguments(each.type) << "> "
            << each.identifier << ";\n";
    if (!has_parts) write_pass_to(out, weights);
    out << R"(};

/// Loads the weights from the same folder as model.hpp does.
inline weights load_weights([[maybe_unused]] const std::filesystem::path& folder) {
    return {
)";
    for (const parameter& each : weights)
        out << "        _load" << (each.is_packed ? "_packed<" : "<") << template_arguments(each.type) << ">(folder, \""
            << files.at(each.identifier) << "\"),\n";
    out << "    };\n}\n";
}

constexpr const char* loaders = R"(template <class T, to::dim... E>
[[gnu::noinline]] to::tensor<T, E...> _load(const std::filesystem::path& folder, const char* name) {
    return to::load_npy<T, E...>(folder / name);
}
template <class T, to::dim... E>
[[gnu::noinline]] to::packed_tensor<T, E...> _load_packed(const std::filesystem::path& folder, const char* name) {
    return to::prepack(to::host{}, _load<T, E...>(folder, name));
}
)";

/// The parts as functions, and the entry points that call them in turn.
class parts_writer {
public:
    parts_writer(function& f, std::vector<part> parts) : f_(f), parts_(std::move(parts)) {
        for (const parameter& each : f.inputs) nodes_[each.identifier] = each.traced;
        for (const parameter& each : f.weights) weights_.insert(each.identifier);
        for (const line& each : f.lines) nodes_[each.identifier] = each.traced;
        std::set<std::string> checked;
        for (const part& p : parts_) checked.insert(p.arguments.begin(), p.arguments.end());
        for (const parameter& each : f.inputs)
            if (!checked.contains(each.identifier)) parts_[0].arguments.push_back(each.identifier);
        for (const part& p : parts_)
            for (const std::string& name : p.results) places_[name] = name;
        // An output that no line of its own makes is copied by a further part.
        part copies;
        for (std::size_t i = 0; i < f.outputs.size(); ++i) {
            const std::string& name = f.outputs[i].identifier;
            if (places_.contains(name) && places_[name] == name) {
                places_[name] = text_of("_output_", i);
                continue;
            }
            if (std::ranges::count(copies.arguments, name) == 0) copies.arguments.push_back(name);
            copies.results.push_back(name);
            copied_outputs_.push_back(text_of("_output_", i));
        }
        if (!copies.results.empty()) parts_.push_back(copies);
        // Lines may be added for extents from here on, so the parts hold copies.
        for (part& p : parts_)
            for (const line*& each : p.lines) each = &held_.emplace_back(*each);
    }

    void write(std::ostream& out) {
        std::ostringstream calls;
        std::map<std::string, std::size_t> numbers;
        for (const part& p : parts_) {
            std::vector<std::string> arguments;
            const std::string text = function_text(p, arguments);
            const auto [found, is_new] = numbers.emplace(shape_of(text), numbers.size());
            if (is_new) out << "struct _part_" << found->second << " {\n" << text << "};\n\n";
            write_call(calls, p, found->second, arguments);
        }
        write_entry_points(out, calls.str());
    }

private:
    lengths extents_of(node_id id) {
        lengths all;
        for (const to::extent& each : f_.trace().shape_of(id).extents()) all.push_back(f_.spelled_out(each).value());
        return all;
    }
    std::string sizes_of(node_id id) {
        std::vector<std::string> all;
        for (const length& each : extents_of(id))
            all.push_back(each.traced.is_static() ? each.text : text_of("std::int64_t(", each.text, ')'));
        return text_of('{', joined(all), '}');
    }

    /// The lines of the extents that some code uses, and those that they use. It adds the dims to `used`.
    std::string extent_lines(const std::string& code, std::set<std::string>& used, const char* indent) const {
        for (const std::string& name : identifiers_in(code)) used.insert(name);
        std::string text;
        for (auto each = f_.lines.rbegin(); each != f_.lines.rend(); ++each) {
            if (each->traced != to::detail::no_node || !used.contains(each->identifier)) continue;
            for (const std::string& name : identifiers_in(each->expression)) used.insert(name);
            text.insert(0, text_of(indent, "const auto ", each->identifier, " = ", each->expression, ";\n"));
        }
        return text;
    }

    /// Each dim that it uses arrives as the extent of an outline.
    std::string function_text(const part& p, std::vector<std::string>& arguments) {
        std::ostringstream body;
        std::vector<std::string> names;
        for (const std::string& name : p.arguments) {
            if (weights_.contains(name)) continue;
            body << "        " << name << " = to::with_extents(" << name << ", "
                 << as_code(extents_of(nodes_.at(name))).text << ");\n";
        }
        for (const line* each : p.lines)
            if (each->traced != to::detail::no_node)
                body << "        const auto " << each->identifier << " = " << each->expression << "; // "
                     << each->summary << '\n';
        std::set<std::string> used;
        const std::string extents = extent_lines(body.str(), used, "        ");
        std::ostringstream dims;
        for (const named_dim& each : f_.dims) {
            if (!used.contains(each.identifier)) continue;
            names.push_back(arguments.emplace_back(text_of("_dim_", each.identifier)));
            dims << "        const to::extent " << each.identifier << " = " << names.back() << ".extent(0);\n";
        }
        for (const std::string& name : p.arguments) {
            names.push_back(name);
            arguments.push_back(weights_.contains(name)  ? text_of("_weights.", name)
                                : places_.contains(name) ? places_[name]
                                                         : name);
        }
        for (std::string& each : names) each.insert(0, "\n        to::value ");
        return text_of("    constexpr auto operator()(", joined(names, ","), ") const {\n", dims.str(), extents,
                       body.str(), "        return std::tuple{", joined(p.results), "};\n    }\n");
    }

    /// A function's text, but for what its tensors are called.
    std::string shape_of(const std::string& text) const {
        std::map<std::string, std::size_t> numbers;
        return renamed(text, [&](const std::string& name) {
            return nodes_.contains(name) || weights_.contains(name)
                       ? text_of('#', numbers.emplace(name, numbers.size()).first->second)
                       : name;
        });
    }

    void write_call(std::ostream& out, const part& p, std::size_t number, const std::vector<std::string>& arguments) {
        std::vector<std::string> results = p.lines.empty() ? copied_outputs_ : std::vector<std::string>{};
        for (std::size_t i = results.size(); i < p.results.size(); ++i) {
            const std::string& name = p.results[i];
            if (results.emplace_back(places_[name]) == name)
                out << "    const auto " << name << " = _calls.template temporary<"
                    << template_arguments(f_.type_of_node(nodes_[name])) << ">(" << sizes_of(nodes_[name]) << ");\n";
        }
        out << "    _calls.add(_part_" << number << "{}, std::tuple{" << joined(results) << '}';
        for (const std::string& each : arguments) out << ", " << each;
        out << ");\n";
        for (const std::string& name : p.last_reads) out << "    _calls.release(" << name << ");\n";
    }

    /// The inputs as views, and the dims and extents that some code uses.
    std::string prelude(const std::string& code) const {
        std::ostringstream out;
        std::set<std::string> used;
        const std::string extents = extent_lines(code, used, "    ");
        for (const parameter& each : f_.inputs)
            out << "    [[maybe_unused]] const to::view<const " << template_arguments(each.type) << "> "
                << each.identifier << " = _given_" << each.identifier << ";\n";
        for (const named_dim& each : f_.dims)
            out << "    [[maybe_unused]] const to::extent " << each.identifier << " = " << each.input << ".extent("
                << each.axis << ");\n";
        return out.str() + extents;
    }

    void write_entry_points(std::ostream& out, const std::string& calls) {
        const std::string declared = listed(
            f_.inputs, "", [](const parameter& p) { return text_of(",\n    const auto& _given_", p.identifier); });
        const std::string passed =
            listed(f_.inputs, "", [](const parameter& p) { return text_of(", _given_", p.identifier); });
        const bool has_one = f_.outputs.size() == 1;
        out << "/// As to::prepare, for `call()`. It refers to the weights, the outputs and the inputs.\n"
            << "template <class _executor_type>\nauto prepare(const _executor_type& _executor, const weights& "
               "_weights, auto&& _out"
            << declared << ") {\n"
            << prelude(calls)
            << "    static_cast<void>(_weights);\n    to::call_sequence<_executor_type> _calls(_executor);\n";
        for (const named_dim& each : f_.dims)
            out << "    [[maybe_unused]] const to::outline<" << template_arguments({to::dtype::boolean, {each.bounds}})
                << "> _dim_" << each.identifier << "({std::int64_t(" << each.identifier << ")});\n";
        for (const parameter& each : f_.inputs) out << "    _calls.input(" << each.identifier << ");\n";
        std::vector<std::string> made;
        for (std::size_t i = 0; i < f_.outputs.size(); ++i) {
            out << "    const auto _output_" << i << " = _calls.output(to::view<"
                << template_arguments(f_.outputs[i].type) << ">("
                << (has_one ? "_out" : text_of("std::get<", i, ">(_out)")) << "));\n";
            made.push_back(text_of("\n        _make<", template_arguments(f_.outputs[i].type), ">(",
                                   sizes_of(f_.outputs[i].traced), ')'));
        }
        out << calls << R"(    return _calls;
}

/// As to::run_into.
void run_into(const auto& executor, const weights& loaded, auto&& out, const auto&... inputs) {
    packed::prepare(executor, loaded, out, inputs...)();
}

template <class T, to::dim... E>
to::tensor<T, E...> _make(const typename to::tensor<T, E...>::extents_type& extents) {
    return to::tensor<T, E...>(extents);
}

/// As to::run: returns the output, or a tuple of the outputs.
auto run(const auto& _executor, const weights& _weights)"
            << declared << ") {\n"
            << prelude(joined(made)) << "    " << (has_one ? "auto" : "std::tuple") << " _out{" << joined(made, ",")
            << "};\n    packed::run_into(_executor, _weights, _out" << passed << ");\n    return _out;\n}\n";
    }

    function& f_;
    std::vector<part> parts_;
    std::deque<line> held_;
    std::map<std::string, node_id> nodes_;
    std::set<std::string> weights_;
    std::map<std::string, std::string> places_; // what the entry points call each part's results
    std::vector<std::string> copied_outputs_;
};

} // namespace

std::string packed_text(function& f, const std::map<std::string, std::string>& files, const emit_options& options) {
    std::vector<part> parts = cut_into_parts(f);
    std::ostringstream out;
    out << "// Generated by tensorops-onnx from " << quote(options.source) << R"(.
// The same model as in model.hpp, for the host, with its constants folded and its weights packed.
#pragma once

#include <tensorops/call_sequence.hpp>
#include <tensorops/npy.hpp>

#include <cstdint>
#include <filesystem>
#include <limits>
#include <tuple>

namespace )"
        << options.name_space << "::packed {\n\nnamespace to = ::tensorops;\n\n";
    write_types(out, f);
    write_packed_weights(out << '\n' << loaders << '\n', f.weights, files, !parts.empty());
    if (parts.empty()) {
        write_function(out << '\n', f);
        write_entry_points(out << '\n');
    } else {
        parts_writer(f, std::move(parts)).write(out << '\n');
    }
    out << "\n} // namespace " << options.name_space << "::packed\n";
    return out.str();
}

} // namespace importer
