// Times the compiler on the files in compile_time/.
#pragma once

#include <cmath>
#include <map>

namespace bench {

/// Seconds of processor time, each the best of a few runs.
struct compile_times {
    double softmax = NAN;
    double eigen_softmax = NAN;
    std::map<int, double> by_nodes;
};

/// With the compiler and the flags that this program was built with.
compile_times measure_compile_times();

} // namespace bench
