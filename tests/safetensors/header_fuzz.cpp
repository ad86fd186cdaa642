// libFuzzer target: whatever a file holds, its tensors cover its data exactly, or it is refused.
#include "file_bytes.hpp"

#include <tensorops/any_view.hpp>
#include <tensorops/safetensors/header.hpp>

#include <cstdlib>

namespace {

void read_any(const std::string& bytes) try {
    const std::string path = "fuzzed";
    const auto header = tensorops::detail::weight_files::header_reader(path).read(bytes);
    std::string seen(bytes.size() - header.data_start, 0);
    for (const auto& [name, e] : header.entries) {
        const tensorops::any_view x(static_cast<const void*>(nullptr), e.type, e.extents);
        for (std::int64_t i = 0; i < x.size() * size_of(e.type); ++i) ++seen.at(e.offsets[0] + i);
    }
    if (seen.find_first_not_of('\1') != std::string::npos) std::abort();
} catch (const tensorops::invalid_argument& e) {
    if (!std::string_view(e.what()).starts_with("safetensors: 'fuzzed' ")) std::abort();
}

} // namespace

// Input that starts with a brace is a header line and then data, so that a mutation needn't also mend the length field.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string input(data, data + size);
    const std::size_t data_start = input.find('\n') + 1;
    read_any(input.starts_with('{') ? safetensors_bytes(input.substr(0, data_start), input.substr(data_start)) : input);
    return 0;
}
