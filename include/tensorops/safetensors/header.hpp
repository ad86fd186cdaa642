// Reads and checks the header of a safetensors file, trusting no size in it.
#pragma once

#include <tensorops/core/symbol.hpp>
#include <tensorops/core/view.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace tensorops::detail::inline TENSOROPS_ABI::weight_files {

/// The format's own limit.
inline constexpr std::uint64_t longest_header = 100'000'000;
/// The format needs 3. Fields that it does not define are passed over, up to here.
inline constexpr int deepest_nesting = 16;

/// A file's own text, short enough for a message.
inline std::string in_quotes(std::string_view text) {
    constexpr std::size_t most = 200;
    std::string shown(text.substr(0, most));
    std::replace_if(shown.begin(), shown.end(), [](unsigned char c) { return c < ' ' || c == 127; }, '?');
    return "'" + shown + (text.size() > most ? "...'" : "'");
}

[[noreturn]] inline void refuse_file(const std::string& path, const std::string& cause) {
    raise<invalid_argument>(("safetensors: '" + path + "' " + cause).c_str());
}

struct entry {
    dtype type = dtype::f32;
    axis_list extents;
    small_list<std::int64_t, 2> offsets; // of its first byte and past its last, from the end of the header
    unsigned fields = 0;                 // those that were given, as bits
};

struct header {
    std::map<std::string, entry, std::less<>> entries;
    std::map<std::string, std::string> metadata;
    std::int64_t data_start = 0;
};

/// Takes the parser's events, so that a header takes no more memory than its entries do.
class header_reader : public nlohmann::json::json_sax_t {
public:
    explicit header_reader(const std::string& path) : path_(path) {}

    header read(std::string_view file) {
        std::uint64_t length = 0;
        if (file.size() < sizeof length) refuse("is truncated: it has only " + std::to_string(file.size()) + " bytes");
        if (file.starts_with("version https://git-lfs"))
            refuse("is a Git LFS pointer, and not the file that it stands for; run 'git lfs pull'");
        if (file.starts_with("PK\3\4"))
            refuse("is a zip archive, as PyTorch's own files are, and not a safetensors file");
        for (int byte = 7; byte >= 0; --byte) length = length << 8 | static_cast<unsigned char>(file[byte]);
        if (length > longest_header)
            refuse("is not a safetensors file, or its header is too long: it claims " + std::to_string(length) +
                   " bytes, and the limit is " + std::to_string(longest_header));
        if (length > file.size() - sizeof length)
            refuse("is truncated: its header has " + std::to_string(length) + " bytes, but only " +
                   std::to_string(file.size() - sizeof length) + " follow");
        nlohmann::json::sax_parse(file.substr(sizeof length, length), this);
        found_.data_start = static_cast<std::int64_t>(sizeof length + length);
        check_offsets(std::ssize(file) - found_.data_start);
        return std::move(found_);
    }

    bool start_object(std::size_t /*size*/) override { return open(depth_ <= 1); }
    bool start_array(std::size_t /*size*/) override { return open(depth_ == 2 && field_ >= shape); }
    bool end_array() override { return end_object(); }
    bool end_object() override {
        --depth_;
        return true;
    }
    bool key(string_t& text) override {
        if (depth_ == 1) {
            name_ = text;
            field_ = other;
            entry_ = nullptr;
            if (name_ == "__metadata__") return true;
            const auto [place, is_new] = found_.entries.try_emplace(name_);
            if (!is_new) refuse_entry("is listed twice");
            entry_ = &place->second;
        } else if (depth_ == 2) {
            key_ = text;
            field_ = entry_ == nullptr        ? other
                     : text == "dtype"        ? type
                     : text == "shape"        ? shape
                     : text == "data_offsets" ? offsets
                                              : other;
            if (field_ == other) return true;
            if ((std::exchange(entry_->fields, entry_->fields | field_) & field_) != 0)
                refuse_entry("has two of " + in_quotes(key_));
        }
        return true;
    }
    bool string(string_t& text) override {
        if (depth_ == 2 && entry_ == nullptr) found_.metadata[key_] = text;
        if (depth_ == 2 && field_ == type) entry_->type = type_named(text);
        return expect(depth_ == 2 && field_ == type);
    }
    bool number_unsigned(number_unsigned_t number) override {
        const bool is_listed = depth_ == 3 && field_ >= shape && number <= INT64_MAX;
        if (is_listed && field_ == shape) entry_->extents.push_back(static_cast<std::int64_t>(number));
        if (is_listed && field_ == offsets) entry_->offsets.push_back(static_cast<std::int64_t>(number));
        if (is_listed && entry_->extents.overflowed())
            refuse_entry("has more than " + std::to_string(max_rank) + " axes");
        return expect(is_listed && !entry_->offsets.overflowed());
    }
    bool number_integer(number_integer_t /*negative*/) override { return expect(false); }
    bool number_float(number_float_t /*number*/, const string_t& /*text*/) override { return expect(false); }
    bool boolean(bool /*truth*/) override { return expect(false); }
    bool null() override { return expect(false); }
    bool binary(binary_t& /*bytes*/) override { return expect(false); }
    bool parse_error(std::size_t position, const std::string& /*token*/,
                     const nlohmann::json::exception& /*fault*/) override {
        refuse("has a header that is not valid JSON, at its byte " + std::to_string(position));
    }

private:
    enum field : std::uint8_t { other = 0, type = 1, shape = 2, offsets = 4 };

    [[noreturn]] void refuse(const std::string& cause) const { refuse_file(path_, cause); }
    [[noreturn]] void refuse_entry(const std::string& cause) const {
        refuse("is damaged: tensor " + in_quotes(name_) + " " + cause);
    }

    /// Anything may stand in the metadata, and in a field that the format does not define.
    bool expect(bool is_right) const {
        if (is_right || (depth_ > 0 && entry_ == nullptr) || (depth_ > 1 && field_ == other)) return true;
        if (depth_ == 0) refuse("has a header that is not a JSON object");
        refuse_entry(depth_ == 1       ? "is not a JSON object"
                     : field_ == type  ? "has a 'dtype' that is not a string"
                     : field_ == shape ? "has a 'shape' that is not a list of whole numbers from 0"
                                       : "has 'data_offsets' that are not two whole numbers from 0");
    }
    bool open(bool is_right) {
        expect(is_right);
        if (++depth_ > deepest_nesting)
            refuse("has a header that is nested more than " + std::to_string(deepest_nesting) + " deep");
        return true;
    }

    dtype type_named(const std::string& name) const {
        using enum dtype;
        static constexpr std::pair<std::string_view, dtype> all[] = {{"BOOL", dtype::boolean},
                                                                     {"U8", u8},
                                                                     {"I8", i8},
                                                                     {"U16", u16},
                                                                     {"I16", i16},
                                                                     {"U32", u32},
                                                                     {"I32", i32},
                                                                     {"U64", u64},
                                                                     {"I64", i64},
                                                                     {"F16", f16},
                                                                     {"BF16", bf16},
                                                                     {"F32", f32},
                                                                     {"F64", f64},
                                                                     {"F8_E4M3", f8_e4m3},
                                                                     {"F8_E5M2", f8_e5m2},
                                                                     {"F8_E4M3FNUZ", f8_e4m3_fnuz},
                                                                     {"F8_E5M2FNUZ", f8_e5m2_fnuz}};
        for (const auto& [known, meant] : all)
            if (name == known) return meant;
        refuse("cannot be read: tensor " + in_quotes(name_) + " has the unknown element type " + in_quotes(name));
    }

    /// The tensors must cover the data exactly.
    void check_offsets(std::int64_t size) {
        std::vector<std::tuple<std::int64_t, std::int64_t, std::string_view>> spans;
        for (const auto& [name, e] : found_.entries) {
            name_ = name;
            if (e.fields != (type | shape | offsets) || e.offsets.size() != 2)
                refuse_entry("needs a 'dtype', a 'shape' and two 'data_offsets'");
            std::int64_t bytes = size_of(e.type);
            for (const std::int64_t extent : e.extents)
                bytes = saturating_multiply(bytes, std::max<std::int64_t>(extent, 1));
            if (bytes == INT64_MAX) refuse_entry("has extents that overflow a 64-bit size");
            if (std::count(e.extents.begin(), e.extents.end(), 0) != 0) bytes = 0;
            if (e.offsets[1] - e.offsets[0] != bytes)
                refuse_entry("needs " + std::to_string(bytes) + " bytes, but its offsets are " +
                             std::to_string(e.offsets[0]) + " and " + std::to_string(e.offsets[1]));
            if (e.offsets[1] > size)
                refuse("is truncated: tensor " + in_quotes(name) + " ends at byte " + std::to_string(e.offsets[1]) +
                       " of the data, but there are only " + std::to_string(size));
            if (bytes != 0) spans.emplace_back(e.offsets[0], e.offsets[1], name);
        }
        std::sort(spans.begin(), spans.end());
        spans.emplace_back(size, size, "");
        std::int64_t end = 0;
        std::string_view before;
        for (const auto& [first, last, name] : spans) {
            if (first < end)
                refuse("is damaged: tensors " + in_quotes(before) + " and " + in_quotes(name) + " overlap");
            if (first > end)
                refuse("is damaged: bytes " + std::to_string(end) + " to " + std::to_string(first) +
                       " of the data belong to no tensor");
            end = last;
            before = name;
        }
    }

    const std::string& path_;
    header found_;
    int depth_ = 0;
    std::string name_, key_;
    entry* entry_ = nullptr; // null in the metadata
    field field_ = other;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::weight_files
