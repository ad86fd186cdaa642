// Reads a .npy file, trusting no size in it until the file is known to be that long.
#pragma once

#include <tensorops/core/tensor.hpp>
#include <tensorops/npy/element_walk.hpp>
#include <tensorops/npy/header.hpp>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

namespace tensorops::detail::inline TENSOROPS_ABI::npy {

inline std::ifstream open_to_read(const std::filesystem::path& path, const context& about) {
    std::error_code fault;
    const auto status = std::filesystem::status(path, fault);
    if (fault) about.refuse("cannot be opened: ", fault.message());
    if (!is_regular_file(status)) about.refuse("is not a regular file");
    std::ifstream in(path, std::ios::binary);
    if (!in) about.refuse("cannot be opened: ", std::generic_category().message(errno));
    return in;
}

/// Constructing it reads and checks the header of a seekable stream.
class reader {
public:
    reader(std::istream& in, const context& about) : in_(in), about_(about) {
        remaining_ = in_.seekg(0, std::ios::end).tellg();
        if (!in_.seekg(0) || remaining_ < 0) about_.refuse<error>("could not be read");
        read_magic();
        const std::string text = read_text(read_header_length(), "header");
        header_ = header_parser(text, about_).parse();
        require(header_.data_bytes(), shape(), " data");
    }

    const tensorops::shape& shape() const { return header_.shape; }
    const tensorops::shape& certain_shape() const {
        if (header_.is_ambiguous())
            about_.refuse(
                "holds opaque bytes ('V1'), and does not say which 8-bit float they are; name it to load_npy");
        return shape();
    }

    template <class T, dim... E>
    tensor<T, E...> read_tensor() {
        check_type(dtype_of<T>, {E...});
        integers<sizeof...(E)> extents;
        for (int axis = 0; axis < shape().rank(); ++axis) extents.at[axis] = shape()[axis];
        tensor<T, E...> result(uninitialized{}, extents);
        if (!header_.fortran_order) {
            read_elements(result.data(), result.size());
            return result;
        }
        element_walk walk(result, true);
        tensor<T, dyn> chunk({smaller(result.size(), chunk_elements)});
        for (std::int64_t left = result.size(); left > 0; left -= chunk_elements) {
            const std::int64_t count = smaller(left, chunk_elements);
            read_elements(chunk.data(), count);
            for (std::int64_t i = 0; i < count; ++i) result.data()[walk.next()] = chunk.data()[i];
        }
        return result;
    }

private:
    static constexpr std::int64_t longest_header = 1 << 20;

    template <class... Parts>
    void require(std::int64_t bytes, const Parts&... what) const {
        if (bytes <= remaining_) return;
        about_.refuse("is truncated: its ", what..., " needs ", bytes, " bytes, but ", remaining_, " remain");
    }

    void read_bytes(char* to, std::int64_t bytes) {
        if (bytes > 0 && !in_.read(to, bytes)) about_.refuse<error>("could not be read to its end");
        remaining_ -= bytes;
    }

    std::string read_text(std::int64_t bytes, const char* part) {
        require(bytes, part);
        std::string text(static_cast<std::size_t>(bytes), '\0');
        read_bytes(text.data(), bytes);
        return text;
    }

    void read_magic() {
        if (remaining_ == 0) about_.refuse("is empty");
        const std::string start = read_text(smaller<std::int64_t>(remaining_, magic.size()), "signature");
        if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6"))
            about_.refuse("is a zip archive, such as .npz; unzip it and load one of its .npy files");
        if (start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5)
            about_.refuse("is a Python pickle, which is never loaded; write it with numpy.save");
        if (!magic.starts_with(start)) about_.refuse("is not a .npy file: it does not start with NumPy's signature");
    }

    std::int64_t read_header_length() {
        const std::string version = read_text(2, "version");
        const int major = static_cast<unsigned char>(version[0]);
        const int minor = static_cast<unsigned char>(version[1]);
        if (major < 1 || major > 3 || minor != 0)
            about_.refuse("has format version ", major, ".", minor, "; the known ones are 1.0, 2.0 and 3.0");
        const std::string digits = read_text(major == 1 ? 2 : 4, "header length");
        std::int64_t length = 0;
        for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit)
            length = 256 * length + static_cast<unsigned char>(*digit);
        if (length > longest_header)
            about_.refuse("claims a header of ", length, " bytes; the limit is ", longest_header);
        return length;
    }

    void check_type(dtype type, const small_list<dim>& bounds) const {
        bool fits = ((type > dtype::f64 && header_.is_ambiguous()) || type == certain_shape().dtype()) &&
                    bounds.size() == shape().rank();
        message wanted;
        wanted << name_of(type) << "[";
        for (int axis = 0; axis < bounds.size(); ++axis) {
            fits = fits && bounds[axis].contains(shape()[axis]);
            write(wanted << (axis == 0 ? "" : ", "), bounds[axis]);
        }
        if (!fits) about_.refuse("holds ", shape(), ", but ", wanted.text, "] was asked for");
    }

    template <class T>
    void read_elements(T* to, std::int64_t count) {
        char* const first = reinterpret_cast<char*>(to);
        char* const last = reinterpret_cast<char*>(to + count);
        read_bytes(first, last - first);
        if (header_.swap_bytes)
            for (char* at = first; at != last; at += sizeof(T)) std::reverse(at, at + sizeof(T));
        // NumPy takes any other byte than 0 as true, but to C++ such a bool is undefined.
        if constexpr (std::is_same_v<T, bool>) std::replace_if(first, last, [](char byte) { return byte != 0; }, 1);
    }

    std::istream& in_;
    const context& about_;
    std::int64_t remaining_ = 0;
    header header_;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::npy
