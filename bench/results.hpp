// Everything that one run measured, from which the tables and the chart are made.
#pragma once

#include "allocations.hpp"
#include "compile_time.hpp"
#include "suite.hpp"

#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace bench {

/// Maps are keyed ROW/CONTENDER. A figure that was not measured is NaN.
struct results {
    std::vector<suite_row> rows;
    std::map<std::string, double> median_seconds;
    std::map<std::string, allocations> while_preparing;
    std::map<std::string, allocations> while_running; ///< in the first call
    std::map<int, double> bandwidth;                  ///< bytes per second, by thread count
    std::optional<compile_times> compiling;

    [[nodiscard]] double seconds(const std::string& row, const char* contender) const {
        const auto found = median_seconds.find(row + "/" + contender);
        return found == median_seconds.end() ? NAN : found->second;
    }
    /// The faster peer's time over that of tensorops.
    [[nodiscard]] double speedup(const suite_row& row) const {
        return std::fmin(seconds(row.name, "onednn"), seconds(row.name, "eigen")) / seconds(row.name, "tensorops");
    }
    [[nodiscard]] double share_of_bandwidth(const suite_row& row) const {
        const auto found = bandwidth.find(row.work.threads);
        if (!row.in_dram || found == bandwidth.end()) return NAN;
        return static_cast<double>(row.bytes) / seconds(row.name, "tensorops") / found->second;
    }
};

inline std::string workload_name(const suite_row& row) { return row.name.substr(0, row.name.find('/')); }

inline double geometric_mean(const std::vector<double>& ratios) {
    double log_sum = 0;
    for (const double ratio : ratios) log_sum += std::log(ratio);
    return std::exp(log_sum / static_cast<double>(ratios.size()));
}

} // namespace bench
