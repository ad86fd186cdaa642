// Draws a run's speedups.
#pragma once

#include "results.hpp"

namespace bench {

/// An SVG document with a dot for each row that has a speedup, by workload. Empty if there is no such row.
std::string draw_chart(const results& measured);

} // namespace bench
