// The tables of figures.
#include "table.hpp"

#include "markdown.hpp"
#include "small_calls.hpp"

#include <fstream>

namespace bench {
namespace {

std::string microseconds(double seconds) { return cell(seconds * 1e6, seconds < 1e-6 ? 3 : seconds < 1e-3 ? 2 : 0); }

std::string processor_name() {
    std::ifstream described("/proc/cpuinfo");
    for (std::string line; std::getline(described, line);) {
        if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
    }
    return "An unnamed processor";
}

void print_setting(const results& measured) {
    const auto& cpu = benchmark::CPUInfo::Get();
    std::cout << "\n## Machine and build\n\n- " << processor_name() << ", " << cpu.num_cpus << " logical cores";
    for (const auto& cache : cpu.caches) {
        if (cache.type != "Instruction") std::cout << ", L" << cache.level << ' ' << cache.size / 1024 << " KiB";
    }
    std::cout << "\n- " TENSOROPS_BENCH_COMPILER_NAME " with `" TENSOROPS_BENCH_FLAGS
                 "`\n- Peers: " TENSOROPS_BENCH_PEERS "\n";
    for (const auto& [threads, rate] : measured.bandwidth) {
        std::cout << "- Memory bandwidth on " << threads << (threads == 1 ? " thread: " : " threads: ")
                  << cell(rate / 1e9, 1, " GB/s\n");
    }
    std::cout << "\nTimes are medians. A speedup is the faster peer's time over that of tensorops. A dash means that "
                 "there is no such figure.\n";
}

void print_rows(const results& measured) {
    table_lines lines{{"row", "tensorops us", "oneDNN us", "Eigen us", "speedup", "of bandwidth"}};
    for (const suite_row& row : measured.rows) {
        const double ours = measured.seconds(row.name, "tensorops");
        const double onednn = measured.seconds(row.name, "onednn");
        const double eigen = measured.seconds(row.name, "eigen");
        if (std::isnan(ours) && std::isnan(onednn) && std::isnan(eigen)) continue;
        lines.push_back({row.name, microseconds(ours), microseconds(onednn), microseconds(eigen),
                         cell(measured.speedup(row), 2), cell(100 * measured.share_of_bandwidth(row), 0, "%")});
    }
    print_table("Every row", lines);
}

void print_means(const results& measured, const std::string& by, std::string (*key_of)(const suite_row&)) {
    std::map<std::string, std::vector<double>> speedups;
    for (const suite_row& row : measured.rows) {
        if (!std::isnan(measured.speedup(row))) speedups[key_of(row)].push_back(measured.speedup(row));
    }
    table_lines lines{{by, "rows", "geomean", "worst"}};
    for (const auto& [name, ratios] : speedups) {
        lines.push_back(
            {name, std::to_string(ratios.size()), cell(geometric_mean(ratios), 2), cell(std::ranges::min(ratios), 2)});
    }
    print_table("Speedup by " + by, lines);
}

void print_small_calls(const results& measured) {
    constexpr std::pair<const char*, const char*> ways[] = {
        {"tensorops_static", "tensorops, static extents, `run_into`"},
        {"tensorops_dynamic", "tensorops, dynamic extents, `run_into`"},
        {"tensorops", "tensorops, dynamic extents, prepared"},
        {"eigen_fixed", "Eigen, fixed size"},
        {"eigen", "Eigen, dynamic size"},
        {"onednn", "oneDNN"},
    };
    const auto row = std::ranges::find_if(measured.rows, is_small_call, &suite_row::work);
    table_lines lines{{"call", "ns"}};
    for (const auto& [contender, description] : ways) {
        const double seconds = measured.seconds(row->name, contender);
        if (!std::isnan(seconds)) lines.push_back({description, cell(seconds * 1e9, 1)});
    }
    print_table("Scaled sum of four 16 x 16 matrices", lines);
}

void print_compile_times(const compile_times& times) {
    table_lines lines{{"file", "processor seconds"},
                      {"softmax, tensorops", cell(times.softmax, 2)},
                      {"softmax, Eigen Tensor", cell(times.eigen_softmax, 2)}};
    for (const auto& [nodes, seconds] : times.by_nodes) {
        lines.push_back({std::to_string(nodes) + " nodes, tensorops", cell(seconds, 2)});
    }
    print_table("Compile time", lines);
}

} // namespace

bool median_reporter::ReportContext(const Context& context) {
    if (median_seconds.empty()) PrintBasicContext(&std::cerr, context);
    return true;
}

// A single repetition has no median; with more, the median comes after the runs that it replaces.
void median_reporter::ReportRuns(const std::vector<Run>& runs) {
    for (const Run& run : runs) {
        if (run.run_type == Run::RT_Aggregate && run.aggregate_name != "median") continue;
        median_seconds[run.run_name.function_name] =
            run.GetAdjustedRealTime() / benchmark::GetTimeUnitMultiplier(run.time_unit);
    }
}

void print_figures(const results& measured) {
    print_setting(measured);
    print_rows(measured);
    print_means(measured, "workload",
                [](const suite_row& row) { return workload_name(row) + (row.in_dram ? "/dram" : "/cache"); });
    print_means(measured, "group", [](const suite_row& row) { return row.group; });
    print_small_calls(measured);
    if (measured.compiling) print_compile_times(*measured.compiling);
}

} // namespace bench
