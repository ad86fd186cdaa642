// Loads and saves NumPy's .npy files.
#pragma once

#include <tensorops/npy/read.hpp>
#include <tensorops/npy/write.hpp>

namespace tensorops::inline TENSOROPS_ABI {

/// The element type and extents of the array in a file, without reading its elements.
inline shape npy_shape(const std::filesystem::path& path) {
    const detail::npy::context about{"npy_shape", path.string()};
    auto in = detail::npy::open_to_read(path, about);
    return detail::npy::reader(in, about).certain_shape();
}

/// Loads a file of either memory order and byte order. Nothing is converted: if the file's element type is not `T`, or
/// its extents don't fit `E...`, the error says what it holds.
template <element T, dim... E>
tensor<T, E...> load_npy(const std::filesystem::path& path) {
    const detail::npy::context about{"load_npy", path.string()};
    auto in = detail::npy::open_to_read(path, about);
    return detail::npy::reader(in, about).read_tensor<T, E...>();
}

/// Saves a tensor, view or strided view in row-major order. If it throws, an earlier file at `path` is intact.
template <detail::tensor_like X>
void save_npy(const std::filesystem::path& path, const X& x) {
    static_assert(X::lives_in != memory::device, "tensorops: save_npy reads host memory; pass to_host(x)");
    const detail::npy::context about{"save_npy", path.string()};
    if (x.data() == nullptr && x.size() > 0) about.refuse("was not written: the data is a null pointer");
    detail::npy::replacement_file file(path, about);
    const std::string header = detail::npy::format_header(x.shape());
    file.write(header.data(), std::ssize(header));
    detail::npy::write_elements(file, x);
    file.commit();
}

} // namespace tensorops::inline TENSOROPS_ABI
