// Holds a run's figures against the project's targets.
#pragma once

#include "results.hpp"

namespace bench {

/// Prints every target with its measured value, and whether it is met, missed or not measured.
void print_targets(const results& measured);

} // namespace bench
