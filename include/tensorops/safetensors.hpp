// Reads safetensors files, in place. It needs nlohmann-json.
#pragma once

#include <tensorops/any_view.hpp>
#include <tensorops/core/tensor.hpp>
#include <tensorops/safetensors/header.hpp>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <memory>
#include <mutex>
#include <system_error>

namespace tensorops::inline TENSOROPS_ABI {

/// A file that is mapped into memory. Its views last until it and all its copies are destroyed, and the file must not
/// change meanwhile. Threads may share it.
class safetensors {
public:
    /// Checks the whole header, and reads no tensor.
    explicit safetensors(const std::filesystem::path& path) : file_(std::make_shared<mapped>()) {
        file_->path = path.string();
        file_->map();
        file_->header = detail::weight_files::header_reader(file_->path).read(file_->bytes);
    }

    /// A read-only view. A tensor that the file does not align to its elements is copied, once.
    any_view operator[](std::string_view name) const {
        const auto found = file_->header.entries.find(name);
        if (found == file_->header.entries.end()) refuse_name(name);
        const auto& e = found->second;
        const void* first = file_->bytes.data() + file_->header.data_start + e.offsets[0];
        const std::int64_t bytes = e.offsets[1] - e.offsets[0];
        if (bytes == 0) first = nullptr;
        if (reinterpret_cast<std::uintptr_t>(first) % static_cast<unsigned>(size_of(e.type)) != 0) {
            const std::scoped_lock one_at_a_time(file_->copying);
            const auto [copy, is_new] = file_->copies.try_emplace(first, bytes);
            if (is_new) __builtin_memcpy(copy->second.data(), first, static_cast<std::size_t>(bytes));
            first = copy->second.data();
        }
        return {first, e.type, e.extents};
    }

    bool contains(std::string_view name) const { return file_->header.entries.contains(name); }
    /// The names of the tensors, sorted.
    std::vector<std::string> names() const {
        std::vector<std::string> all;
        all.reserve(file_->header.entries.size());
        for (const auto& each : file_->header.entries) all.push_back(each.first);
        return all;
    }
    /// The strings under `__metadata__`.
    const std::map<std::string, std::string>& metadata() const { return file_->header.metadata; }

private:
    struct mapped {
        std::string path;
        std::string_view bytes;
        std::shared_ptr<void> mapping;
        detail::weight_files::header header;
        std::mutex copying;
        std::map<const void*, detail::host_buffer> copies;

        void map() {
            std::error_code fault;
            const std::size_t size = std::filesystem::file_size(path, fault);
            if (fault) detail::weight_files::refuse_file(path, "cannot be opened: " + fault.message());
            if (size == 0) return;
            const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
            void* const first =
                descriptor < 0 ? MAP_FAILED : ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
            fault.assign(errno, std::generic_category());
            if (descriptor >= 0) ::close(descriptor);
            if (first == MAP_FAILED) detail::weight_files::refuse_file(path, "cannot be opened: " + fault.message());
            mapping.reset(first, [size](void* memory) { ::munmap(memory, size); });
            bytes = {static_cast<const char*>(first), size};
        }
    };

    [[noreturn]] void refuse_name(std::string_view name) const {
        using detail::weight_files::in_quotes;
        const auto& all = file_->header.entries;
        // A model's names are often given with a prefix too many or too few.
        auto like = std::find_if(all.begin(), all.end(), [&](const auto& each) {
            return each.first.ends_with(name) || name.ends_with(each.first);
        });
        if (like == all.end()) like = all.lower_bound(name);
        if (like == all.end()) like = all.begin();
        detail::weight_files::refuse_file(
            file_->path,
            "has no tensor named " + in_quotes(name) +
                (all.empty() ? "" : "; it has " + std::to_string(all.size()) + ", such as " + in_quotes(like->first)));
    }

    std::shared_ptr<mapped> file_;
};

} // namespace tensorops::inline TENSOROPS_ABI
