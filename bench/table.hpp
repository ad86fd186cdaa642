// Gathers Google Benchmark's timings and prints them as one table.
#pragma once

#include "suite.hpp"

#include <benchmark/benchmark.h>

#include <map>
#include <string>
#include <vector>

namespace bench {

/// Expects benchmarks named ROW/CONTENDER, where the contender is tensorops, onednn or eigen.
class table_reporter : public benchmark::BenchmarkReporter {
public:
    bool ReportContext(const Context& context) override;
    void ReportRuns(const std::vector<Run>& runs) override;

    /// Prints those of `rows` that were timed, then their geometric means. `bandwidth` is by thread count.
    void print(const std::vector<suite_row>& rows, const std::map<int, double>& bandwidth) const;

private:
    /// NaN if there is no such timing.
    [[nodiscard]] double seconds(const suite_row& row, const char* contender) const;

    std::map<std::string, double> median_seconds;
};

} // namespace bench
