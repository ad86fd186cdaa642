// Turns a model into a function, node by node.
#pragma once

#include "function.hpp"

namespace importer {

/// What the user fixes at import.
struct specialization {
    std::map<std::string, to::dim> dims;
    std::map<std::string, shared_array> constants;
};

/// Fills in `f`, or refuses with a list of all that is unsupported.
void translate(model m, const specialization& fixed, function& f);

} // namespace importer
