// Compares tensorops with its peers: checks every contender's result, then times them side by side.
// It takes Google Benchmark's flags; --check, which stops before the timing; and --chart=FILE, for an SVG chart.
#include "bandwidth.hpp"
#include "chart.hpp"
#include "reference.hpp"
#include "small_calls.hpp"
#include "table.hpp"
#include "targets.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <optional>
#include <regex>
#include <string_view>
#include <utility>

namespace bench {
namespace {

struct contender {
    const char* name;
    runner (*prepare)(const problem&);
};

constexpr contender contenders[] = {
    {"tensorops", prepare_tensorops},
    {"tensorops_static", prepare_static_run_into},
    {"tensorops_dynamic", prepare_dynamic_run_into},
#ifdef TENSOROPS_BENCH_ONEDNN
    {"onednn", prepare_onednn},
#endif
#ifdef TENSOROPS_BENCH_EIGEN
    {"eigen", prepare_eigen},
    {"eigen_fixed", prepare_eigen_fixed},
#endif
};

/// One contender, ready to run one row.
struct entry {
    std::string name;
    const suite_row* row = nullptr;
    problem work;
    runner run;
};

/// Prints a count every few seconds.
class progress {
public:
    progress(const char* label, std::size_t steps) : activity(label), total(steps) {}

    void advance() {
        if (done++ > 0 && std::chrono::steady_clock::now() - printed < std::chrono::seconds(5)) return;
        printed = std::chrono::steady_clock::now();
        std::cerr << activity << ": " << done << " of " << total << '\n';
    }

private:
    const char* activity;
    std::size_t total;
    std::size_t done = 0;
    std::chrono::steady_clock::time_point printed;
};

/// Applies --benchmark_filter ahead of Google Benchmark, so that rows left out aren't filled or checked either.
class name_filter {
public:
    explicit name_filter(const std::string& filter)
        : negated(filter.starts_with('-')),
          pattern(filter.empty() || filter == "all" ? "." : filter.substr(negated ? 1 : 0), std::regex::extended) {}

    [[nodiscard]] bool selects(const std::string& name) const { return std::regex_search(name, pattern) != negated; }

private:
    bool negated;
    std::regex pattern;
};

std::vector<entry> prepare_entries(results& measured, const name_filter& filter) {
    std::vector<entry> entries;
    for (const suite_row& row : measured.rows) {
        for (const contender& c : contenders) {
            const std::string name = row.name + "/" + c.name;
            if (!filter.selects(name)) continue;
            const problem work = with_buffers(row.work);
            runner run;
            measured.while_preparing[name] = allocations_in([&] { run = c.prepare(work); });
            if (run) entries.push_back({name, &row, work, std::move(run)});
        }
    }
    return entries;
}

void check_results(const std::vector<entry>& entries, results& measured) {
    progress checked("Checking results", entries.size());
    std::optional<reference> answer;
    const suite_row* answered = nullptr;
    int wrong = 0;
    for (const entry& e : entries) {
        if (std::exchange(answered, e.row) != e.row) answer.emplace(e.work);
        const auto counted_run = [&] { measured.while_running[e.name] = allocations_in(e.run); };
        if (const auto fault = answer->fault_in(counted_run); !fault.empty()) {
            std::cerr << e.name << ": " << fault << '\n';
            ++wrong;
        }
        checked.advance();
    }
    if (wrong > 0) throw std::runtime_error(std::to_string(wrong) + " results are wrong, so nothing is timed");
    std::cerr << "All " << entries.size() << " results match the f64 reference.\n";
}

void register_benchmark(const entry& e, progress& timed) {
    auto time = [&e, &timed, previous = benchmark::IterationCount{0}](benchmark::State& state) mutable {
        // The first repetition calls this several times, with more iterations each time.
        if (previous == 0 || previous == state.max_iterations) timed.advance();
        previous = state.max_iterations;
        if (!e.row->in_dram) e.run(); // the benchmark before this one has emptied the cache
        for ([[maybe_unused]] auto iteration : state) e.run();
        state.SetBytesProcessed(static_cast<std::int64_t>(state.iterations()) * e.row->bytes);
    };
    benchmark::RegisterBenchmark(e.name.c_str(), time)->UseRealTime()->Unit(benchmark::kMicrosecond);
}

std::map<int, double> measure_bandwidths(const std::vector<entry>& entries) {
    std::map<int, double> by_threads;
    for (const entry& e : entries) {
        const int threads = e.work.threads;
        if (!e.row->in_dram || by_threads.contains(threads)) continue;
        by_threads[threads] = measure_bandwidth(threads);
        benchmark::AddCustomContext("bytes_per_second/threads:" + std::to_string(threads),
                                    std::to_string(by_threads[threads]));
    }
    return by_threads;
}

/// A shared machine's speed drifts within seconds. So the runs that are compared, of every contender and thread count
/// on one problem, are interleaved among themselves and done together.
std::map<std::string, double> time_row_by_row(const std::vector<entry>& entries) {
    median_reporter medians;
    for (const entry& e : entries) {
        if (!medians.median_seconds.contains(e.name))
            benchmark::RunSpecifiedBenchmarks(&medians, "^" + e.name.substr(0, e.name.find("threads:")));
    }
    return medians.median_seconds;
}

/// What follows `prefix` in the last argument that starts with it.
std::optional<std::string> flag(const std::vector<std::string>& arguments, std::string_view prefix) {
    std::optional<std::string> value;
    for (const auto& argument : arguments) {
        if (argument.starts_with(prefix)) value = argument.substr(prefix.size());
    }
    return value;
}

void save_chart(const results& measured, const std::string& path) {
    const std::string chart = draw_chart(measured);
    if (chart.empty()) {
        std::cerr << "No row was timed beside a peer, so there is no chart.\n";
    } else if (std::ofstream(path) << chart << std::flush) {
        std::cerr << "The chart is in " << path << '\n';
    } else {
        throw std::runtime_error("cannot write the chart to " + path);
    }
}

int compare(std::vector<std::string> arguments) {
    const bool check_only = std::erase(arguments, "--check") > 0;
    const auto chart_path = flag(arguments, "--chart=");
    std::erase_if(arguments, [](const std::string& argument) { return argument.starts_with("--chart="); });
    // The user's own flags come later, and so override these.
    arguments.insert(arguments.begin() + 1, {"--benchmark_enable_random_interleaving=true", "--benchmark_repetitions=9",
                                             "--benchmark_min_time=0.01"});
    std::vector<char*> pointers(arguments.size());
    std::ranges::transform(arguments, pointers.begin(), [](std::string& argument) { return argument.data(); });
    auto count = static_cast<int>(pointers.size());
    benchmark::Initialize(&count, pointers.data());
    if (benchmark::ReportUnrecognizedArguments(count, pointers.data())) return 2;

    results measured;
    measured.rows = suite();
    const name_filter filter(benchmark::GetBenchmarkFilter());
    const auto entries = prepare_entries(measured, filter);
    const bool times_compiler = filter.selects("compile_time");
    if (entries.empty() && !times_compiler) {
        throw std::runtime_error("no benchmark matches '" + benchmark::GetBenchmarkFilter() +
                                 "'; see --benchmark_list_tests");
    }
    progress timed("Timing", entries.size() * std::stoul(*flag(arguments, "--benchmark_repetitions=")));
    for (const entry& e : entries) register_benchmark(e, timed);

    const bool listing = flag(arguments, "--benchmark_list_tests").has_value();
    if (!listing && !entries.empty()) {
        check_results(entries, measured);
        if (!check_only) measured.bandwidth = measure_bandwidths(entries);
    }
    if (check_only && !listing) return 0;
    if (listing || flag(arguments, "--benchmark_format=")) {
        benchmark::RunSpecifiedBenchmarks("all");
    } else {
        measured.median_seconds = time_row_by_row(entries);
        if (times_compiler) measured.compiling = measure_compile_times();
        print_figures(measured);
        print_targets(measured);
        if (chart_path) save_chart(measured, *chart_path);
    }
    benchmark::Shutdown();
    return 0;
}

} // namespace
} // namespace bench

int main(int argc, char** argv) try { return bench::compare({argv, argv + argc}); } catch (const std::exception& e) {
    std::cerr << "compare: " << e.what() << '\n';
    return 1;
}
