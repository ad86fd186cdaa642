// Matches the nodes behind a tensor against a formula.
#pragma once

#include "translate.hpp"

namespace importer {

/// The tensors that a pattern's variables stand for.
using captures = std::map<std::string, std::string>;

/// A pattern is one of:
///
///     Op(pattern,...)   a node with those inputs, and with any more after `..`. Those of an If are its condition and
///                       the results of its branches. Add, Mul and Equal match in either order
///     Op<name=1>(...)   the same, unless it has that attribute with another value
///     $x, $x=pattern    any tensor, which must be the same wherever the variable stands
///     0.5               a constant of one element, to 1e-6
///     _                 anything
///
/// Nodes that change nothing are passed over. On success, `found` has the new variables too.
bool matches(translator& t, std::string_view pattern, const std::string& name, captures& found);

/// The tensor that `name` is a copy of, or itself.
std::string original_of(translator& t, std::string name);

/// The one element of a constant, in the model or in a subgraph.
std::optional<double> number_of(translator& t, const std::string& name);

} // namespace importer
