// Reads a model's protobuf into plain data, and trusts none of its sizes or paths.
#include "model.hpp"
#include "names.hpp"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <fstream>

namespace importer {

namespace {

namespace fs = std::filesystem;
static_assert(std::endian::native == std::endian::little, "ONNX's raw data is taken as it is");

std::int64_t byte_count(const std::string& text) {
    std::int64_t number = -1;
    const auto read = std::from_chars(text.data(), text.data() + text.size(), number);
    require(number >= 0 && read.ptr == text.data() + text.size(), quote(text), " is not an offset or a length");
    return number;
}

/// Where external data may lie. In Hugging Face's cache, the model and its data are both links into another folder.
struct model_folders {
    fs::path named;    // of the path that was given, where locations start
    fs::path resolved; // of the file that it leads to
};

model_folders folders_of(const fs::path& model) {
    const fs::path named = fs::canonical(fs::absolute(model).parent_path());
    std::error_code fault; // a pipe leads to no file
    const fs::path file = fs::canonical(model, fault);
    return {named, fault ? named : file.parent_path()};
}

bool is_inside(const fs::path& path, const fs::path& folder) {
    return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

std::string read_external(const onnx::TensorProto& tensor, std::int64_t bytes, const model_folders& folders) {
    std::string location;
    std::int64_t offset = 0;
    for (const auto& entry : tensor.external_data()) {
        if (entry.key() == "location") location = entry.value();
        if (entry.key() == "offset") offset = byte_count(entry.value());
        if (entry.key() == "length")
            require(byte_count(entry.value()) == bytes, "its external data has length ", byte_count(entry.value()),
                    ", but its extents need ", bytes, " bytes");
    }
    const std::string file_name = text_of("its external file ", quote(location));
    // Links are followed first, so that none leads out of the folders. Only a link may lead to the second.
    std::error_code fault;
    const fs::path path = fs::weakly_canonical(folders.named / location, fault);
    const bool climbs = !is_inside((folders.named / location).lexically_normal(), folders.named);
    const bool inside = is_inside(path, folders.named) || (!climbs && is_inside(path, folders.resolved));
    require(!fault && inside && fs::path(location).is_relative() && location.find('\0') == std::string::npos, file_name,
            " is outside the model's folder");
    require(fs::is_regular_file(path, fault), file_name, " is missing");
    const auto size = static_cast<std::int64_t>(fs::file_size(path));
    require(offset <= size && bytes <= size - offset, file_name, " has ", size, " bytes, too few for ", bytes,
            " at offset ", offset);
    std::string data(bytes, '\0');
    std::ifstream file(path, std::ios::binary);
    require(file.seekg(offset).read(data.data(), bytes).good(), file_name, " cannot be read");
    return data;
}

/// The low `size` bytes of each number, which is also how 16-bit floats are held.
template <class Field>
std::string packed(const Field& numbers, std::size_t size) {
    std::string data;
    for (const auto each : numbers) data.append(reinterpret_cast<const char*>(&each), size);
    return data;
}

std::string read_fields(const onnx::TensorProto& tensor, to::dtype type) {
    const int size = to::size_of(type);
    switch (type) {
    case to::dtype::f32: return packed(tensor.float_data(), size);
    case to::dtype::f64: return packed(tensor.double_data(), size);
    case to::dtype::i64: return packed(tensor.int64_data(), size);
    case to::dtype::u32:
    case to::dtype::u64: return packed(tensor.uint64_data(), size);
    default: return packed(tensor.int32_data(), size);
    }
}

array read_tensor(const onnx::TensorProto& tensor, const model_folders& folders) {
    array made{dtype_from_onnx(tensor.data_type()), {tensor.dims().begin(), tensor.dims().end()}, {}};
    const std::int64_t bytes = element_count(made.dims) * to::size_of(made.type);
    made.bytes = tensor.data_location() == onnx::TensorProto::EXTERNAL ? read_external(tensor, bytes, folders)
                 : tensor.has_raw_data()                               ? tensor.raw_data()
                                                                       : read_fields(tensor, made.type);
    require(std::ssize(made.bytes) == bytes, "it has ", made.bytes.size(), " bytes of data, but its extents need ",
            bytes);
    if (made.type == to::dtype::boolean)
        for (char& each : made.bytes) each = each != 0 ? 1 : 0;
    return made;
}

array read_sparse(const onnx::SparseTensorProto& sparse, const model_folders& folders) {
    const array values = read_tensor(sparse.values(), folders);
    const array indices = read_tensor(sparse.indices(), folders);
    array made{values.type, {sparse.dims().begin(), sparse.dims().end()}, {}};
    const std::int64_t size = to::size_of(made.type);
    const std::int64_t count = element_count(made.dims);
    require(count * size <= INT32_MAX, "a sparse tensor is stored dense, which must take under 2 GiB");
    made.bytes.resize(count * size);
    const integers ranges = indices.dims.size() == 2 ? made.dims : integers{count};
    const std::int64_t width = std::ssize(ranges);
    require(indices.type == to::dtype::i64 && indices.size() == values.size() * width,
            "its sparse indices do not match its values");
    for (std::int64_t i = 0; i < values.size(); ++i) {
        std::int64_t flat = 0;
        for (std::int64_t k = 0; k < width; ++k) {
            const auto index = indices.at<std::int64_t>(i * width + k);
            require(index >= 0 && index < ranges[k], "the sparse index ", index, " is out of range");
            flat = flat * ranges[k] + index;
        }
        made.bytes.replace(flat * size, size, values.bytes, i * size, size);
    }
    return made;
}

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

} // namespace

model read_model(const fs::path& path) {
    std::ifstream file(path, std::ios::binary);
    require(file.is_open() && !fs::is_directory(path), "the file cannot be opened");
    onnx::ModelProto proto;
    require(proto.ParseFromIstream(&file), "the file is corrupt, or is not an ONNX model");
    require(proto.has_graph(), "the file has no graph: it is corrupt, or is not an ONNX model");
    const onnx::GraphProto& graph = proto.graph();
    require(graph.output_size() > 0, "the graph has no outputs");
    const model_folders folders = folders_of(path);

    model m;
    auto attempt = [&](const char* what, const std::string& name, auto read) {
        try {
            read();
        } catch (const refusal& why) {
            m.unsupported.push_back(text_of(what, ' ', quote(name), ": ", why.what()));
        }
    };
    auto add_initializer = [&](const std::string& name, auto read) {
        require(m.initializers.emplace(name, nullptr).second, "the tensor ", quote(name), " is defined twice");
        attempt("initializer", name, [&] { m.initializers[name] = std::make_shared<const array>(read()); });
    };
    for (const auto& each : graph.initializer())
        add_initializer(each.name(), [&] { return read_tensor(each, folders); });
    for (const auto& each : graph.sparse_initializer())
        add_initializer(each.values().name(), [&] { return read_sparse(each, folders); });
    for (const auto& each : graph.input()) {
        m.inputs.push_back({each.name(), {}, {}});
        attempt("input", each.name(), [&] { m.inputs.back() = read_port(each, true); });
    }
    for (const auto& each : graph.output()) {
        m.outputs.push_back({each.name(), {}, {}});
        attempt("output", each.name(), [&] { m.outputs.back() = read_port(each, false); });
    }

    std::map<std::string, std::int64_t> opsets;
    for (const auto& each : proto.opset_import()) opsets[plain_domain(each.domain())] = each.version();
    require(!opsets.empty(), "the file names no opset: it is corrupt, or is not an ONNX model");
    for (const auto& each : graph.node()) {
        const std::string domain = plain_domain(each.domain());
        node n{each.name(),
               domain,
               each.op_type(),
               opsets[domain],
               {each.input().begin(), each.input().end()},
               {each.output().begin(), each.output().end()},
               {}};
        for (const auto& a : each.attribute()) n.attributes[a.name()] = read_attribute(a, folders);
        m.nodes.push_back(std::move(n));
    }
    return m;
}

} // namespace importer
