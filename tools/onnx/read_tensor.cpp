// Reads tensors from protobuf and from external files, and trusts none of their sizes or paths.
#include "read_tensor.hpp"

#include "names.hpp"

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

std::string unpacked(const std::string& pairs, std::int64_t count, bool is_signed) {
    std::string data(count, '\0');
    const int sign = is_signed ? 8 : 0;
    for (std::int64_t i = 0; i < count; ++i)
        data[i] = static_cast<char>(((static_cast<unsigned char>(pairs[i / 2]) >> (i % 2 * 4) & 15) ^ sign) - sign);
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

} // namespace

model_folders folders_of(const fs::path& model) {
    const fs::path named = fs::canonical(fs::absolute(model).parent_path());
    std::error_code fault; // a pipe leads to no file
    const fs::path file = fs::canonical(model, fault);
    return {named, fault ? named : file.parent_path()};
}

array read_tensor(const onnx::TensorProto& tensor, const model_folders& folders) {
    array made{dtype_from_onnx(tensor.data_type()), {tensor.dims().begin(), tensor.dims().end()}, {}};
    const std::int64_t count = element_count(made.dims);
    made.is_4bit = is_4bit(tensor.data_type());
    const std::int64_t bytes = made.is_4bit ? (count + 1) / 2 : count * to::size_of(made.type);
    made.bytes = tensor.data_location() == onnx::TensorProto::EXTERNAL ? read_external(tensor, bytes, folders)
                 : tensor.has_raw_data()                               ? tensor.raw_data()
                                                                       : read_fields(tensor, made.type);
    require(std::ssize(made.bytes) == bytes, "it has ", made.bytes.size(), " bytes of data, but its extents need ",
            bytes);
    if (made.type == to::dtype::boolean)
        for (char& each : made.bytes) each = each != 0 ? 1 : 0;
    if (made.is_4bit) made.bytes = unpacked(made.bytes, count, made.type == to::dtype::i8);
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

} // namespace importer
