// The importer's one error, and the text of its messages.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace importer {

/// Why a model, or one of its nodes, cannot be imported.
struct refusal : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// The parts, streamed one after another.
template <class... Parts>
std::string text_of(const Parts&... parts) {
    std::ostringstream out;
    (out << ... << parts);
    return out.str();
}

inline std::string joined(const std::vector<std::string>& parts, const char* separator = ", ") {
    std::string all;
    for (const std::string& part : parts) all.append(&part == parts.data() ? "" : separator).append(part);
    return all;
}

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
    throw refusal(text_of(parts...));
}

template <class... Parts>
void require(bool holds, const Parts&... otherwise) {
    if (!holds) refuse(otherwise...);
}

} // namespace importer
