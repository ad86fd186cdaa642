// The text at the start of a .npy file: a Python dict that gives the element type, the order and the extents.
#pragma once

#include <tensorops/core/shape.hpp>

#include <bit>
#include <charconv>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>

namespace tensorops::detail::inline TENSOROPS_ABI::npy {

inline constexpr std::string_view magic = "\x93NUMPY";
inline constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

/// Says which call and file an error is about.
struct context {
    std::string call;
    std::string path;

    template <class Error = invalid_argument, class... Parts>
    [[noreturn]] void refuse(const Parts&... cause) const {
        std::ostringstream text;
        ((text << call << ": '" << path << "' ") << ... << cause);
        raise<Error>(text.str().c_str());
    }
};

struct header {
    tensorops::shape shape;
    bool fortran_order = false;
    bool swap_bytes = false;

    /// Whether it holds single opaque bytes, which may be any of the 8-bit floats.
    bool is_ambiguous() const { return shape.dtype() == dtype::f8_e4m3; }
    std::int64_t data_bytes() const { return std::int64_t{shape.size()} * size_of(shape.dtype()); }
};

/// NumPy's code for a type, without the byte order. It has no bfloat16 or 8-bit floats; ml_dtypes saves
/// those as opaque bytes.
inline std::string type_code(dtype type) {
    const char kind = type == dtype::boolean                     ? 'b'
                      : type == dtype::bf16 || type > dtype::f64 ? 'V'
                      : is_floating(type)                        ? 'f'
                      : is_unsigned(type)                        ? 'u'
                                                                 : 'i';
    return {kind, static_cast<char>('0' + size_of(type))};
}

/// Reads the little of Python's syntax that NumPy writes. Nothing is evaluated.
class header_parser {
public:
    header_parser(std::string_view text, const context& about) : rest_(text), about_(about) {}

    header parse() {
        std::optional<dtype> type;
        std::optional<bool> fortran_order;
        std::optional<position> extents;
        bool swap_bytes = false;
        expect("{");
        while (!accept("}")) {
            const std::string_view key = quoted();
            expect(":");
            if (key == "descr" && !type) {
                type = element_type(swap_bytes);
            } else if (key == "fortran_order" && !fortran_order) {
                fortran_order = boolean();
            } else if (key == "shape" && !extents) {
                extents = tuple();
            } else {
                about_.refuse("has a header with an unknown or repeated key '", printable(key), "'");
            }
            if (!accept(",") && !next_is("}")) malformed("',' or '}'");
        }
        skip_spaces();
        if (!rest_.empty()) malformed("nothing more");
        if (!type || !fortran_order || !extents) about_.refuse("has a header that lacks descr, fortran_order or shape");

        // As for a tensor, an extent of 0 does not excuse the others.
        std::int64_t bytes = size_of(*type);
        for (const extent& each : *extents) bytes = saturating_multiply(bytes, larger<std::int64_t>(each, 1));
        if (bytes == INT64_MAX) refuse_overflow();
        return {shape(*type, *extents), *fortran_order, swap_bytes};
    }

private:
    /// The start of untrusted text, made safe for a terminal.
    static std::string printable(std::string_view text) {
        std::string shown(text.substr(0, 24));
        for (char& c : shown)
            if (c < ' ' || c > '~') c = '?';
        return shown;
    }

    template <class... Parts>
    [[noreturn]] void malformed(const Parts&... expected) const {
        about_.refuse("has a malformed header: expected ", expected..., " at \"", printable(rest_), "\"");
    }
    [[noreturn]] void refuse_overflow() const { about_.refuse("claims extents that overflow a 64-bit size"); }

    void skip_spaces() { rest_.remove_prefix(smaller(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }
    bool next_is(std::string_view token) {
        skip_spaces();
        return rest_.starts_with(token);
    }
    bool accept(std::string_view token) {
        if (!next_is(token)) return false;
        rest_.remove_prefix(token.size());
        return true;
    }
    void expect(std::string_view token) {
        if (!accept(token)) malformed("'", token, "'");
    }

    std::string_view quoted() {
        const auto end = next_is("'") || next_is("\"") ? rest_.find(rest_[0], 1) : std::string_view::npos;
        if (end == std::string_view::npos) malformed("a string");
        return std::exchange(rest_, rest_.substr(end + 1)).substr(1, end - 1);
    }

    bool boolean() {
        if (accept("True")) return true;
        if (!accept("False")) malformed("True or False");
        return false;
    }

    dtype element_type(bool& swap_bytes) {
        if (next_is("[")) about_.refuse("holds a structured array; save each field as an array of its own");
        const std::string_view description = quoted();
        std::string_view code = description;
        if (code.find_first_of("<>|=") == 0) {
            swap_bytes = code[0] == (native_order == '<' ? '>' : '<');
            code.remove_prefix(1);
        }
        if (code == "f1") return dtype::f8_e5m2; // as ml_dtypes writes it, though NumPy cannot read that back
        for (int type = 0; type < dtype_count; ++type)
            if (code == type_code(static_cast<dtype>(type))) return static_cast<dtype>(type);

        if (code.starts_with('O')) about_.refuse("holds pickled Python objects, which are never loaded");
        const char* kind = code.starts_with('c')           ? "complex numbers"
                           : code.find_first_of("SU") == 0 ? "strings"
                           : code.find_first_of("Mm") == 0 ? "dates or durations"
                                                           : "elements";
        about_.refuse("holds ", kind, " of type '", printable(description), "', which no tensor can");
    }

    position tuple() {
        position extents;
        expect("(");
        while (!accept(")")) {
            std::int64_t number = 0;
            const auto [end, fault] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
            if (fault == std::errc::result_out_of_range) refuse_overflow();
            if (fault != std::errc{} || number < 0) malformed("an extent of 0 or more");
            rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
            accept("L"); // Python 2's long integers
            extents.push_back(number);
            if (!accept(",") && !next_is(")")) malformed("',' or ')'");
        }
        if (extents.overflowed()) about_.refuse("has more than the ", max_rank, " axes of a tensor");
        return extents;
    }

    std::string_view rest_;
    const context& about_;
};

/// Everything that comes before row-major data, in version 1.0 of the format.
inline std::string format_header(const shape& s) {
    std::string text = "{'descr': '";
    text += size_of(s.dtype()) == 1 ? '|' : native_order;
    text += type_code(s.dtype()) + "', 'fortran_order': False, 'shape': (";
    for (int axis = 0; axis < s.rank(); ++axis) {
        if (axis > 0) text += ", ";
        text += std::to_string(std::int64_t{s[axis]});
    }
    text += s.rank() == 1 ? ",), }" : "), }";

    // Spaces and a newline bring the data to a multiple of 64 bytes.
    const std::size_t before_text = magic.size() + 4;
    text.resize(divide_up<std::size_t>(before_text + text.size() + 1, 64) * 64 - before_text, ' ');
    text.back() = '\n';
    const std::string version_and_length{1, 0, static_cast<char>(text.size() % 256),
                                         static_cast<char>(text.size() / 256)};
    return std::string(magic) + version_and_length + text;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::npy
