// Runs the compiler, and reads the processor time that it took.
#include "compile_time.hpp"

#include <sys/resource.h>

#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <string>

namespace bench {
namespace {

double seconds_in_children() {
    rusage used{};
    getrusage(RUSAGE_CHILDREN, &used);
    const auto seconds = [](timeval t) {
        return static_cast<double>(t.tv_sec) + 1e-6 * static_cast<double>(t.tv_usec);
    };
    return seconds(used.ru_utime) + seconds(used.ru_stime);
}

/// Compiles a file once, and lowers `best` to that time.
void compile(double& best, const std::string& file, const std::string& flags = "") {
    const std::string command = TENSOROPS_BENCH_COMPILER " " TENSOROPS_BENCH_FLAGS " -std=c++20 -c -o /dev/null"
                                                         " -I'" TENSOROPS_BENCH_SOURCES "/../include' " +
                                flags + " '" TENSOROPS_BENCH_SOURCES "/compile_time/" + file + "'";
    const double before = seconds_in_children();
    if (std::system(command.c_str()) != 0) throw std::runtime_error("this failed: " + command);
    best = std::fmin(best, seconds_in_children() - before);
}

} // namespace

compile_times measure_compile_times() {
    constexpr int rounds = 3;
    compile_times times{.by_nodes = {{50, NAN}, {500, NAN}, {2000, NAN}}};
    for (int round = 1; round <= rounds; ++round) {
        std::cerr << "Timing the compiler: " << round << " of " << rounds << '\n';
        compile(times.softmax, "softmax.cpp");
#ifdef TENSOROPS_BENCH_EIGEN
        compile(times.eigen_softmax, "eigen_softmax.cpp", "-isystem '" TENSOROPS_BENCH_EIGEN_INCLUDE "'");
#endif
        for (auto& [nodes, best] : times.by_nodes) compile(best, "chain.cpp", "-DNODES=" + std::to_string(nodes));
    }
    return times;
}

} // namespace bench
