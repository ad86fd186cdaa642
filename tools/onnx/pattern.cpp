// The matcher reads its pattern's text as it goes.
#include "pattern.hpp"

#include <charconv>
#include <cmath>

namespace importer {

namespace {

/// The patterns between the parentheses of a node's.
std::vector<std::string_view> arguments_of(std::string_view pattern) {
    std::vector<std::string_view> all;
    int depth = 0;
    for (std::size_t first = pattern.find('(') + 1, i = first; i < pattern.size(); ++i) {
        if (depth == 0 && (pattern[i] == ',' || pattern[i] == ')')) {
            all.push_back(pattern.substr(first, i - first));
            first = i + 1;
        }
        depth += pattern[i] == '(' ? 1 : pattern[i] == ')' ? -1 : 0;
    }
    return all;
}

double parsed(std::string_view text) {
    double number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number);
    return number;
}

std::vector<std::string> operands_of(const node& n, const std::string& name) {
    std::vector<std::string> all = n.inputs;
    for (const char* branch : {"then_branch", "else_branch"})
        if (const auto found = n.attributes.find(branch); found != n.attributes.end() && n.outputs == std::vector{name})
            if (const auto* graph = std::get_if<shared_graph>(&found->second);
                graph != nullptr && (*graph)->outputs.size() == 1)
                all.push_back((*graph)->outputs[0].name);
    return all;
}

bool has_head(const node& n, std::string_view head) {
    const std::size_t open = head.find('<');
    if (!n.domain.empty() || n.operation != head.substr(0, open)) return false;
    if (open == std::string_view::npos) return true;
    const std::size_t equals = head.find('=');
    const auto found = n.attributes.find(std::string(head.substr(open + 1, equals - open - 1)));
    if (found == n.attributes.end()) return true;
    const auto* given = std::get_if<std::int64_t>(&found->second);
    return given != nullptr && static_cast<double>(*given) == parsed(head.substr(equals + 1));
}

bool matches_node(translator& t, std::string_view pattern, const std::string& name, captures& found) {
    const node* n = t.producer(name);
    if (n == nullptr || !has_head(*n, pattern.substr(0, pattern.find('(')))) return false;
    std::vector<std::string_view> wanted = arguments_of(pattern);
    std::vector<std::string> given = operands_of(*n, name);
    if (wanted.back() == "..") {
        wanted.pop_back();
        given.resize(std::min(given.size(), wanted.size()));
    }
    if (given.size() != wanted.size()) return false;
    const bool commutes = n->operation == "Add" || n->operation == "Mul" || n->operation == "Equal";
    for (std::size_t shift = 0; shift < (commutes ? 2U : 1U); ++shift) {
        captures tried = found;
        std::size_t i = 0;
        while (i < wanted.size() && matches(t, wanted[i], given[(i + shift) % given.size()], tried)) ++i;
        if (i != wanted.size()) continue;
        found = tried;
        return true;
    }
    return false;
}

} // namespace

std::string original_of(translator& t, std::string name) {
    // A subgraph that has not been translated may have a cycle.
    for (int steps = 0; steps < 64; ++steps) {
        const node* n = t.producer(name);
        if (n == nullptr || n->inputs.empty() || !n->domain.empty()) break;
        const bool is_cast = n->operation == "Cast" || n->operation == "CastLike";
        const bool copies = t.made.has(name) ? is_cast && t.made.has(n->inputs[0]) && !t.made.nibbles.contains(name) &&
                                                   type_of(t.made.at(name)) == type_of(t.made.at(n->inputs[0]))
                                             : n->operation == "CastLike";
        if (n->operation != "Identity" && !copies) break;
        name = n->inputs[0];
    }
    return name;
}

std::optional<double> number_of(translator& t, const std::string& given) {
    const std::string name = original_of(t, given);
    t.use(name);
    if (const node* n = t.producer(name); n != nullptr && n->operation == "Constant" && !t.made.has(name)) t.parse(*n);
    const shared_array known = t.made.constant(name);
    return known != nullptr && known->size() == 1 ? std::optional(known->at<double>(0)) : std::nullopt;
}

bool matches(translator& t, std::string_view pattern, const std::string& given, captures& found) {
    const std::string name = original_of(t, given);
    if (pattern == "_") return true;
    if (pattern[0] == '$') {
        const std::size_t equals = pattern.find('=');
        if (equals != std::string_view::npos && !matches(t, pattern.substr(equals + 1), name, found)) return false;
        return found.emplace(pattern.substr(1, equals - 1), name).first->second == name;
    }
    if (pattern.back() == ')') return matches_node(t, pattern, name, found);
    const std::optional<double> number = number_of(t, name);
    return number && std::abs(*number - parsed(pattern)) <= 1e-6 * std::abs(*number);
}

} // namespace importer
