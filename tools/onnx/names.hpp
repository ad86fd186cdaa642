// Makes a model's names, which may hold any bytes, safe to use in code, comments, messages and paths.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace importer {

/// A name in single quotes, with all but plain characters escaped, for a message or a `//` comment.
std::string quote(std::string_view name);

/// Whether a dim's name only says that its extent is unknown, as "None", "?" and "-1" do. Such dims need not be equal.
bool is_placeholder(std::string_view dim_name);

/// Hands out C++ identifiers that are also file names. No two are equal, even where case is ignored.
class identifiers {
public:
    /// An unused identifier that is as close to `wanted` as it can be.
    std::string claim(std::string_view wanted);

private:
    std::set<std::string> taken_;
    std::map<std::string, int> last_number_; // by stem, so that no suffix is tried twice
};

/// Some generated code, with each of its unqualified identifiers replaced.
std::string renamed(std::string_view code, const std::function<std::string(const std::string&)>& replace);

/// The unqualified identifiers in some generated code.
std::vector<std::string> identifiers_in(std::string_view code);

} // namespace importer
