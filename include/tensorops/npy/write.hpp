// Writes a .npy file beside its destination, and moves it into place only once it is whole.
#pragma once

#include <tensorops/core/tensor.hpp>
#include <tensorops/npy/element_walk.hpp>
#include <tensorops/npy/header.hpp>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

namespace tensorops::detail::inline TENSOROPS_ABI::npy {

/// A new file that takes the place of `path` at `commit()`, and otherwise disappears.
class replacement_file {
public:
    replacement_file(const std::filesystem::path& path, const context& about) : about_(about), target_(path) {
        namespace fs = std::filesystem;
        std::error_code fault;
        const fs::file_status old = fs::status(path, fault);
        if (old.type() != fs::file_type::not_found) check(fault);
        if (exists(old)) {
            if (!is_regular_file(old)) about_.refuse("is not a regular file");
            // Renaming would get past a file's write protection.
            check(file_pointer(std::fopen(path.c_str(), "ab")) != nullptr);
        }
        while (is_symlink(fs::symlink_status(target_, fault))) {
            target_ = target_.parent_path() / fs::read_symlink(target_, fault);
            check(fault);
        }
        // Mode x fails on a name that another writer holds.
        for (int attempt = 0; !file_; ++attempt) {
            temporary_ = target_.parent_path() / ".save_npy.";
            temporary_ += std::to_string(attempt) + ".partial";
            file_.reset(std::fopen(temporary_.c_str(), "wbx"));
            check(file_ || errno == EEXIST);
        }
        // Not checked, since some file systems have no permissions.
        if (exists(old)) fs::permissions(temporary_, old.permissions(), fault);
    }
    replacement_file(const replacement_file&) = delete;
    replacement_file& operator=(const replacement_file&) = delete;
    ~replacement_file() {
        if (!temporary_.empty()) std::remove(temporary_.c_str());
    }

    template <class T>
    void write(const T* elements, std::int64_t count) {
        const auto size = static_cast<std::size_t>(count);
        check(size == 0 || std::fwrite(elements, sizeof(T), size, file_.get()) == size);
    }

    void commit() {
        check(std::fclose(file_.release()) == 0);
        check(std::rename(temporary_.c_str(), target_.c_str()) == 0);
        temporary_.clear();
    }

private:
    struct closer {
        void operator()(std::FILE* file) const { std::fclose(file); }
    };
    using file_pointer = std::unique_ptr<std::FILE, closer>;

    void check(const std::error_code& fault) const {
        if (fault) about_.refuse<error>("cannot be written: ", fault.message());
    }
    void check(bool succeeded) const {
        if (!succeeded) check(std::error_code(errno != 0 ? errno : EIO, std::generic_category()));
    }

    const context& about_;
    std::filesystem::path target_;
    std::filesystem::path temporary_;
    file_pointer file_;
};

template <class X>
void write_elements(replacement_file& file, const X& x) {
    if constexpr (X::is_strided) {
        element_walk walk(x, false);
        tensor<typename X::value_type, dyn> chunk({smaller(x.size(), chunk_elements)});
        for (std::int64_t left = x.size(); left > 0; left -= chunk_elements) {
            const std::int64_t count = smaller(left, chunk_elements);
            for (std::int64_t i = 0; i < count; ++i) chunk.data()[i] = x.data()[walk.next()];
            file.write(chunk.data(), count);
        }
    } else {
        file.write(x.data(), x.size());
    }
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::npy
