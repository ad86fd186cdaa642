// In the packed form, runs of nodes that exporters spell out become the library's own ops.
#pragma once

#include "translate.hpp"

namespace importer {

/// Defines the node's output, and says so, if it ends such a run. The lines of the others are then not used.
bool fuse(translator& t, const node& last);

} // namespace importer
