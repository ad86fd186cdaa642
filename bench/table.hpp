// Gathers Google Benchmark's timings, and prints a run's figures as Markdown.
#pragma once

#include "results.hpp"

#include <benchmark/benchmark.h>

namespace bench {

/// Keeps the median of each benchmark, and prints nothing but the machine's description.
class median_reporter : public benchmark::BenchmarkReporter {
public:
    bool ReportContext(const Context& context) override;
    void ReportRuns(const std::vector<Run>& runs) override;

    std::map<std::string, double> median_seconds;
};

/// Prints the machine and the build, each row that was timed, the geometric means, and the small calls and compile
/// times.
void print_figures(const results& measured);

} // namespace bench
