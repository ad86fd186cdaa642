// libFuzzer target: whatever a file holds, the reader gives a tensor no larger than the file, or refuses it.
#include "file_bytes.hpp"

#include <tensorops/npy/read.hpp>

#include <cstdlib>
#include <sstream>

namespace {

namespace to = tensorops;
using to::dyn;

template <class T, to::dim... E>
void load(to::detail::npy::reader& reader, std::size_t file_size) {
    // One type that is wrong for nearly every file is enough, since throwing is slow.
    if (sizeof...(E) > 0 && (reader.shape().dtype() != to::dtype_of<T> || reader.shape().rank() != sizeof...(E)))
        return;
    const auto x = reader.read_tensor<T, E...>();
    if (x.shape() != reader.shape() || static_cast<std::size_t>(x.size()) * sizeof(T) > file_size) std::abort();
    [[maybe_unused]] volatile T seen{};
    for (const T element : x) seen = element;
}

void load_any(const std::string& bytes) try {
    const to::detail::npy::context about{"load_npy", "fuzzed"};
    std::istringstream in(bytes);
    to::detail::npy::reader reader(in, about);
    load<bool, dyn, dyn>(reader, bytes.size());
    load<std::int16_t, dyn, dyn, dyn>(reader, bytes.size());
    load<float, dyn>(reader, bytes.size());
    load<float, to::dim{1, 4}, dyn>(reader, bytes.size());
    load<double>(reader, bytes.size());
} catch (const to::invalid_argument& e) {
    if (!std::string_view(e.what()).starts_with("load_npy: 'fuzzed' ")) std::abort();
}

} // namespace

// Input that starts with a brace is a header line and then data, so that a mutation needn't also mend the length field.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string input(data, data + size);
    const std::size_t data_start = input.find('\n') + 1;
    load_any(input.starts_with('{') ? npy_bytes(input.substr(0, data_start), input.substr(data_start)) : input);
    return 0;
}
