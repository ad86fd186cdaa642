// Cuts the packed form into parts that each compile within the default budget, so that repeated layers are one
// function.
#pragma once

#include "function.hpp"

namespace importer {

inline constexpr std::int64_t most_lines_in_part = 120;

struct part {
    std::vector<const line*> lines; // with the literals and extents that those need
    std::vector<std::string> arguments, results;
    /// What earlier parts gave, and no later one reads.
    std::vector<std::string> last_reads;
};

/// `f` has no unused lines. It gives no parts where the model is short, or its extents depend on elements.
std::vector<part> cut_into_parts(function& f);

} // namespace importer
