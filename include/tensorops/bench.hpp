// Microbenchmarks of any function in one line, on Google Benchmark. Link with -lbenchmark.
#pragma once

// First, since it quiets nvcc about the host loops' pragmas.
#include <tensorops/tensorops.hpp>

#include <tensorops/bench/host.hpp>
#include <tensorops/bench/register.hpp>
