// Makes a model's names safe.
#include "names.hpp"

#include <algorithm>

namespace importer {

namespace {

constexpr std::size_t longest_name = 100;

// Keywords; lower-case macros of compilers and C libraries; what the generated code itself uses; Windows' devices.
constexpr std::string_view reserved =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class"
    " co_await co_return co_yield compl concept const consteval constexpr constinit const_cast continue"
    " contract_assert decltype default delete do double dynamic_cast else enum explicit export extern false float for"
    " friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private"
    " protected public register reinterpret_cast requires return short signed sizeof static static_assert static_cast"
    " struct switch template this thread_local throw true try typedef typeid typename typeof union unsigned using"
    " virtual void volatile wchar_t while xor xor_eq"
    " errno stdin stdout stderr linux unix i386 math_errhandling h_addr h_errno sa_handler sa_sigaction si_addr"
    " si_band si_fd si_int si_pid si_ptr si_status si_uid si_value st_atime st_ctime st_mtime d_fileno threadidx"
    " blockidx blockdim griddim"
    " to std tensorops main tensor weights pass_to"
    " con prn aux nul ";

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_alphanumeric(char c) { return is_upper(c) || is_lower(c) || is_digit(c); }

std::string lowered(std::string text) {
    for (char& c : text) c = is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
    return text;
}

} // namespace

std::string quote(std::string_view name) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text = "'";
    for (const char c : name.substr(0, 2 * longest_name)) {
        if (is_alphanumeric(c) || std::string_view("_./:-+[] ").find(c) != std::string_view::npos)
            text += c;
        else
            text += {'\\', 'x', digits[static_cast<unsigned char>(c) / 16], digits[static_cast<unsigned char>(c) % 16]};
    }
    return text.append(name.size() > 2 * longest_name ? "...'" : "'");
}

bool is_placeholder(std::string_view dim_name) {
    static const std::set<std::string> words{"-1", "dynamic", "none", "null", "undefined", "unk", "unknown"};
    return dim_name.find_first_not_of("?*_- ") == std::string_view::npos ||
           words.contains(lowered(std::string(dim_name)));
}

std::string identifiers::claim(std::string_view wanted) {
    std::string stem;
    for (const char c : wanted.substr(wanted.size() - std::min(wanted.size(), longest_name)))
        if (is_alphanumeric(c))
            stem += c;
        else if (!stem.empty() && stem.back() != '_')
            stem += '_';
    if (stem.ends_with('_')) stem.pop_back();
    if (stem.empty() || is_digit(stem[0])) stem = std::string("t").append(stem);
    // Macros look like NAN, M_PIf or PRId64, and never like Add_1.
    if (is_upper(stem[0]) && !is_lower(stem[1])) stem = lowered(stem);

    std::string name = stem;
    auto is_reserved = [&] { return reserved.find(lowered(name).insert(0, 1, ' ') + ' ') != std::string_view::npos; };
    int& number = last_number_.try_emplace(lowered(stem), 1).first->second;
    while (is_reserved() || !taken_.insert(lowered(name)).second)
        name = std::string(stem).append("_").append(std::to_string(++number));
    return name;
}

std::string renamed(std::string_view code, const std::function<std::string(const std::string&)>& replace) {
    std::string text;
    for (std::size_t first = 0, last = 0; first < code.size(); first = last + 1) {
        for (last = first; last < code.size() && (is_alphanumeric(code[last]) || code[last] == '_');) ++last;
        const std::string word(code.substr(first, last - first));
        const bool is_qualified =
            (first > 0 && (code[first - 1] == ':' || code[first - 1] == '.')) || code.substr(last).starts_with("::");
        text.append(word.empty() || is_qualified || is_digit(word[0]) ? word : replace(word))
            .append(code.substr(last, 1));
    }
    return text;
}

std::vector<std::string> identifiers_in(std::string_view code) {
    std::vector<std::string> found;
    renamed(code, [&](const std::string& word) { return found.emplace_back(word); });
    return found;
}

} // namespace importer
