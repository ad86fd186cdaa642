// Reads a model's protobuf into plain data, with its local functions inlined.
#include "model.hpp"
#include "names.hpp"
#include "read_tensor.hpp"

#include <google/protobuf/unknown_field_set.h>

#include <fstream>

namespace importer {

namespace {

constexpr int deepest_nesting = 64;
constexpr int most_nodes = 1 << 20;

attribute read_attribute(const onnx::AttributeProto& a, const model_folders& folders) try {
    switch (a.type()) {
    case onnx::AttributeProto::INT: return std::int64_t{a.i()};
    case onnx::AttributeProto::FLOAT: return a.f();
    case onnx::AttributeProto::STRING: return a.s();
    case onnx::AttributeProto::INTS: return integers(a.ints().begin(), a.ints().end());
    case onnx::AttributeProto::FLOATS: return std::vector<float>(a.floats().begin(), a.floats().end());
    case onnx::AttributeProto::TENSOR: return std::make_shared<const array>(read_tensor(a.t(), folders));
    case onnx::AttributeProto::SPARSE_TENSOR:
        return std::make_shared<const array>(read_sparse(a.sparse_tensor(), folders));
    default: refuse("its type ", onnx::AttributeProto::AttributeType_Name(a.type()), " is not supported");
    }
} catch (const refusal& why) {
    return unusable{why.what()};
}

port read_port(const onnx::ValueInfoProto& info, bool is_input) {
    port made{info.name(), {}, {}};
    const auto& type = info.type().tensor_type();
    require(info.type().has_tensor_type() || (!is_input && info.type().value_case() == 0), "it is not a tensor");
    if (is_input || type.elem_type() != 0) made.type = dtype_from_onnx(type.elem_type());
    made.is_4bit = is_4bit(type.elem_type());
    if (!type.has_shape()) return made;
    require(type.shape().dim_size() <= to::max_rank, "its rank is past the limit of ", to::max_rank);
    made.dims.emplace();
    integers fixed;
    for (const auto& each : type.shape().dim()) {
        // Exporters write -1 for an extent that they do not know.
        const bool is_fixed = each.has_dim_value() && each.dim_value() >= 0;
        if (is_fixed) fixed.push_back(each.dim_value());
        made.dims->push_back({each.dim_param(), is_fixed ? fixed.back() : to::dyn});
    }
    element_count(fixed);
    return made;
}

std::string plain_domain(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

/// Fields that ONNX added after its version 1.12 are read by their numbers.
enum newer_field : std::uint8_t { node_overload = 8, function_defaults = 11, function_overload = 13 };

template <class Message>
std::vector<std::string> newer(const Message& message, newer_field number) {
    google::protobuf::UnknownFieldSet fields;
    fields.ParseFromString(message.SerializeAsString());
    std::vector<std::string> found;
    for (int i = 0; i < fields.field_count(); ++i)
        if (fields.field(i).number() == number &&
            fields.field(i).type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
            found.emplace_back(fields.field(i).length_delimited());
    return found;
}

/// What names mean in a graph or a function's body.
struct scope {
    std::map<std::string, std::string> names; // those that are not listed stand for themselves
    std::map<std::string, std::int64_t> opsets;
    std::map<std::string, attribute> attributes; // of the call
    int depth = 0;

    std::string operator[](const std::string& name) const { return names.contains(name) ? names.at(name) : name; }
};

class model_reader {
public:
    model_reader(const onnx::ModelProto& proto, model_folders folders) : folders_(std::move(folders)) {
        for (const auto& each : proto.functions()) {
            local_function& f =
                functions_[{plain_domain(each.domain()), each.name()}][joined(newer(each, function_overload))];
            f.proto = &each;
            for (const std::string& bytes : newer(each, function_defaults))
                if (onnx::AttributeProto a; a.ParseFromString(bytes))
                    f.defaults[a.name()] = read_attribute(a, folders_);
        }
        scope top;
        for (const auto& each : proto.opset_import()) top.opsets[plain_domain(each.domain())] = each.version();
        require(!top.opsets.empty(), "the file names no opset: it is corrupt, or is not an ONNX model");
        read_initializers(proto.graph(), top);
        for (const auto& each : proto.graph().input()) {
            result.inputs.push_back({each.name(), {}, {}});
            attempt("input", each.name(), [&] { result.inputs.back() = read_port(each, true); });
        }
        for (const auto& each : proto.graph().output()) {
            result.outputs.push_back({each.name(), {}, {}});
            attempt("output", each.name(), [&] { result.outputs.back() = read_port(each, false); });
        }
        for (const auto& each : proto.graph().node()) read_node(each, top, result.nodes);
    }

    model result;

private:
    struct local_function {
        const onnx::FunctionProto* proto = nullptr;
        std::map<std::string, attribute> defaults;
    };

    template <class Read>
    void attempt(const char* what, const std::string& name, Read read) try {
        read();
    } catch (const refusal& why) {
        result.unsupported.push_back(text_of(what, ' ', quote(name), ": ", why.what()));
    }

    /// A clash with a name of the model's own is refused, as any tensor that is defined twice.
    void declare(scope& s, const std::string& name) {
        if (s.depth != 0 && !name.empty()) s.names[name] = text_of(name, " (", ++renamed_, ')');
    }

    void read_initializers(const onnx::GraphProto& graph, scope& s) {
        const auto add = [&](const std::string& name, auto read) {
            declare(s, name);
            require(result.initializers.emplace(s[name], nullptr).second, "the tensor ", quote(name),
                    " is defined twice");
            attempt("initializer", name, [&] { result.initializers[s[name]] = std::make_shared<const array>(read()); });
        };
        for (const auto& each : graph.initializer()) add(each.name(), [&] { return read_tensor(each, folders_); });
        for (const auto& each : graph.sparse_initializer())
            add(each.values().name(), [&] { return read_sparse(each, folders_); });
    }

    static void descend(scope& s) {
        require(++s.depth <= deepest_nesting, "functions and subgraphs nest more than ", deepest_nesting,
                " deep, or a function calls itself");
    }

    shared_graph read_subgraph(const onnx::GraphProto& graph, scope s, std::vector<std::string>& captured) {
        descend(s);
        read_initializers(graph, s);
        auto made = std::make_shared<model>();
        for (const auto& each : graph.input()) {
            declare(s, each.name());
            made->inputs.push_back({s[each.name()], {}, {}});
        }
        for (const auto& each : graph.node())
            for (const std::string& name : each.output()) declare(s, name);
        for (const auto& each : graph.node()) read_node(each, s, made->nodes);
        std::set<std::string> outside;
        for (const auto& each : graph.output())
            outside.insert(made->outputs.emplace_back(port{s[each.name()], {}, {}}).name);
        for (const node& n : made->nodes)
            for (const std::string& name : reads_of(n)) outside.insert(name);
        for (const port& each : made->inputs) outside.erase(each.name);
        for (const node& n : made->nodes)
            for (const std::string& name : n.outputs) outside.erase(name);
        captured.insert(captured.end(), outside.begin(), outside.end());
        return made;
    }

    void read_node(const onnx::NodeProto& proto, const scope& s, std::vector<node>& nodes) {
        require(++nodes_ <= most_nodes, "it has more than ", most_nodes, " nodes, with those of its functions");
        const std::string domain = plain_domain(proto.domain());
        node n{proto.name(), domain, proto.op_type(), s.opsets.contains(domain) ? s.opsets.at(domain) : 0, {}, {}, {}};
        for (const std::string& each : proto.input()) n.inputs.push_back(s[each]);
        for (const std::string& each : proto.output()) n.outputs.push_back(s[each]);
        for (const auto& a : proto.attribute()) {
            if (s.attributes.contains(a.ref_attr_name()))
                n.attributes[a.name()] = s.attributes.at(a.ref_attr_name());
            else if (a.ref_attr_name().empty() && a.type() == onnx::AttributeProto::GRAPH)
                n.attributes[a.name()] = read_subgraph(a.g(), s, n.captured);
            else if (a.ref_attr_name().empty())
                n.attributes[a.name()] = read_attribute(a, folders_);
        }
        if (const auto named = functions_.find({domain, n.operation}); named != functions_.end())
            if (const auto f = named->second.find(joined(newer(proto, node_overload))); f != named->second.end())
                return inline_call(n, f->second, s, nodes);
        nodes.push_back(std::move(n));
    }

    void inline_call(const node& call, const local_function& f, const scope& outer, std::vector<node>& nodes) {
        const onnx::FunctionProto& proto = *f.proto;
        require(std::ssize(call.inputs) <= proto.input_size() && std::ssize(call.outputs) <= proto.output_size(),
                describe(call), " has more inputs or outputs than its function");
        scope s{{}, outer.opsets, call.attributes, outer.depth};
        descend(s);
        s.attributes.insert(f.defaults.begin(), f.defaults.end());
        for (const auto& each : proto.opset_import()) s.opsets[plain_domain(each.domain())] = each.version();
        for (int i = 0; i < proto.input_size(); ++i)
            s.names[proto.input(i)] = i < std::ssize(call.inputs) ? call.inputs[i] : "";
        for (const auto& each : proto.node())
            for (const std::string& name : each.output()) declare(s, name);
        for (const auto& each : proto.node()) read_node(each, s, nodes);
        for (int i = 0; i < std::ssize(call.outputs); ++i)
            if (!call.outputs[i].empty())
                nodes.push_back({call.name, "", "Identity", 1, {s[proto.output(i)]}, {call.outputs[i]}, {}});
    }

    model_folders folders_;
    std::map<std::pair<std::string, std::string>, std::map<std::string, local_function>> functions_; // and by overload
    int nodes_ = 0, renamed_ = 0;
};

} // namespace

model read_model(const std::filesystem::path& path) {
    std::ifstream file(path, std::ios::binary);
    require(file.is_open() && !std::filesystem::is_directory(path), "the file cannot be opened");
    onnx::ModelProto proto;
    require(proto.ParseFromIstream(&file), "the file is corrupt, or is not an ONNX model");
    require(proto.has_graph(), "the file has no graph: it is corrupt, or is not an ONNX model");
    require(proto.graph().output_size() > 0, "the graph has no outputs");
    return std::move(model_reader(proto, folders_of(path)).result);
}

} // namespace importer
