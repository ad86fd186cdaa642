// The comparison table, in Markdown that also lines up in a terminal.
#include "table.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <iostream>

namespace bench {
namespace {

/// A dash for NaN, which stands for a missing figure.
std::string cell(double number, int decimals, const char* unit = "") {
    if (std::isnan(number)) return "-";
    char text[32];
    std::snprintf(text, sizeof text, "%.*f%s", decimals, number, unit);
    return text;
}

std::string microseconds(double seconds) { return cell(seconds * 1e6, seconds < 1e-6 ? 3 : seconds < 1e-3 ? 2 : 0); }

void print_line(const std::string& name, const std::vector<std::string>& cells) {
    std::printf("| %-56s |", name.c_str());
    for (const auto& text : cells) std::printf(" %12s |", text.c_str());
    std::printf("\n");
}

void print_heading(const std::string& name, const std::vector<std::string>& cells) {
    std::printf("\n");
    print_line(name, cells);
    print_line(std::string(56, '-'), std::vector(cells.size(), std::string(11, '-') + ":"));
}

void print_means(const std::string& heading, const std::map<std::string, std::vector<double>>& speedups) {
    if (speedups.empty()) return;
    print_heading(heading, {"rows", "geomean", "worst"});
    for (const auto& [name, ratios] : speedups) {
        double log_sum = 0;
        for (const double ratio : ratios) log_sum += std::log(ratio);
        const double mean = std::exp(log_sum / static_cast<double>(ratios.size()));
        print_line(name, {std::to_string(ratios.size()), cell(mean, 2), cell(std::ranges::min(ratios), 2)});
    }
}

} // namespace

bool table_reporter::ReportContext(const Context& context) {
    PrintBasicContext(&std::cerr, context);
    return true;
}

// A single repetition has no median; with more, the median comes after the runs that it replaces.
void table_reporter::ReportRuns(const std::vector<Run>& runs) {
    for (const Run& run : runs) {
        if (run.run_type == Run::RT_Aggregate && run.aggregate_name != "median") continue;
        median_seconds[run.run_name.function_name] =
            run.GetAdjustedRealTime() / benchmark::GetTimeUnitMultiplier(run.time_unit);
    }
}

double table_reporter::seconds(const suite_row& row, const char* contender) const {
    const auto found = median_seconds.find(row.name + "/" + contender);
    return found == median_seconds.end() ? NAN : found->second;
}

void table_reporter::print(const std::vector<suite_row>& rows, const std::map<int, double>& bandwidth) const {
    std::map<std::string, std::vector<double>> by_workload;
    std::map<std::string, std::vector<double>> by_group;
    std::printf("\nMedian times. The speedup is the faster peer's time over that of tensorops.\n");
    for (const auto& [threads, rate] : bandwidth) {
        std::printf("Memory bandwidth with threads:%d is %.1f GB/s.\n", threads, rate / 1e9);
    }
    print_heading("row", {"tensorops us", "oneDNN us", "Eigen us", "speedup", "of bandwidth"});
    for (const suite_row& row : rows) {
        const double ours = seconds(row, "tensorops");
        const double onednn = seconds(row, "onednn");
        const double eigen = seconds(row, "eigen");
        const double best_peer = std::fmin(onednn, eigen);
        if (std::isnan(ours) && std::isnan(best_peer)) continue;

        const double speedup = best_peer / ours;
        const double share = row.in_dram ? static_cast<double>(row.bytes) / ours / bandwidth.at(row.work.threads) : NAN;
        print_line(row.name, {microseconds(ours), microseconds(onednn), microseconds(eigen), cell(speedup, 2),
                              cell(100 * share, 0, "%")});
        if (std::isnan(speedup)) continue;
        by_workload[row.name.substr(0, row.name.find('/')) + (row.in_dram ? "/dram" : "/cache")].push_back(speedup);
        by_group[row.group].push_back(speedup);
    }
    print_means("speedup by workload", by_workload);
    print_means("speedup by group", by_group);
}

} // namespace bench
