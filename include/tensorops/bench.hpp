// Microbenchmarks of any function in one line, on Google Benchmark. Link with -lbenchmark.
#pragma once

#include <tensorops/bench/host.hpp>
#include <tensorops/bench/register.hpp>
#include <tensorops/tensorops.hpp>
