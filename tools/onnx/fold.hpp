// Turns the constant lines of the packed form into weights, and finds those that are better packed.
#pragma once

#include "function.hpp"

namespace importer {

/// Lines that come from constants alone are replaced by weights, unless those would be much larger.
void fold_constants(function& f);

/// Marks the weights that are only ever the right operand of a matmul.
void choose_packing(function& f);

} // namespace importer
