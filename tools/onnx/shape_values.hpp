// Follows small integer values back to the model's dims, also through floats, which the library does not.
#pragma once

#include "code.hpp"
#include "evaluate.hpp"

namespace importer {

/// The elements of an integer value of rank 0 or 1, if they are known before any stage runs.
std::optional<to::contents> follow_contents(to::detail::graph& g, evaluator& constants, node_id id);

/// `given * scale`, rounded to f32 and then down, or up: 10 * 0.7f is just below 7, but gives 7.
length scaled_extent(const length& given, float scale, bool rounds_up = false);

} // namespace importer
