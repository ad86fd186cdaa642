// Compares tensorops with its peers: checks every contender's result, then times them all in a random order.
// It takes Google Benchmark's flags, and --check, which stops before the timing.
#include "bandwidth.hpp"
#include "reference.hpp"
#include "suite.hpp"
#include "table.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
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
#ifdef TENSOROPS_BENCH_ONEDNN
    {"onednn", prepare_onednn},
#endif
#ifdef TENSOROPS_BENCH_EIGEN
    {"eigen", prepare_eigen},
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
std::vector<entry> select_entries(const std::vector<suite_row>& rows, const std::string& filter) {
    const bool negated = filter.starts_with('-');
    const std::regex pattern(filter.empty() || filter == "all" ? "." : filter.substr(negated ? 1 : 0),
                             std::regex::extended);
    std::vector<entry> entries;
    for (const suite_row& row : rows) {
        for (const contender& c : contenders) {
            const std::string name = row.name + "/" + c.name;
            if (std::regex_search(name, pattern) == negated) continue;
            const problem work = with_buffers(row.work);
            if (auto run = c.prepare(work)) entries.push_back({name, &row, work, std::move(run)});
        }
    }
    if (entries.empty()) throw std::runtime_error("no benchmark matches '" + filter + "'; see --benchmark_list_tests");
    return entries;
}

void check_results(const std::vector<entry>& entries) {
    progress checked("Checking results", entries.size());
    std::optional<reference> answer;
    const suite_row* answered = nullptr;
    int wrong = 0;
    for (const entry& e : entries) {
        if (std::exchange(answered, e.row) != e.row) answer.emplace(e.work);
        if (const auto fault = answer->fault_in(e.run); !fault.empty()) {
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

/// What follows `prefix` in the last argument that starts with it.
std::optional<std::string> flag(const std::vector<std::string>& arguments, std::string_view prefix) {
    std::optional<std::string> value;
    for (const auto& argument : arguments) {
        if (argument.starts_with(prefix)) value = argument.substr(prefix.size());
    }
    return value;
}

int compare(std::vector<std::string> arguments) {
    const bool check_only = std::erase(arguments, "--check") > 0;
    // The user's own flags come later, and so override these.
    arguments.insert(arguments.begin() + 1, {"--benchmark_enable_random_interleaving=true", "--benchmark_repetitions=5",
                                             "--benchmark_min_time=0.02"});
    std::vector<char*> pointers(arguments.size());
    std::ranges::transform(arguments, pointers.begin(), [](std::string& argument) { return argument.data(); });
    auto count = static_cast<int>(pointers.size());
    benchmark::Initialize(&count, pointers.data());
    if (benchmark::ReportUnrecognizedArguments(count, pointers.data())) return 2;

    const auto rows = suite();
    const auto entries = select_entries(rows, benchmark::GetBenchmarkFilter());
    progress timed("Timing", entries.size() * std::stoul(*flag(arguments, "--benchmark_repetitions=")));
    for (const entry& e : entries) register_benchmark(e, timed);

    table_reporter table;
    std::map<int, double> bandwidth;
    const bool listing = flag(arguments, "--benchmark_list_tests").has_value();
    if (!listing) {
        check_results(entries);
        if (check_only) return 0;
        bandwidth = measure_bandwidths(entries);
    }
    if (listing || flag(arguments, "--benchmark_format=")) {
        benchmark::RunSpecifiedBenchmarks("all");
    } else {
        benchmark::RunSpecifiedBenchmarks(&table, "all");
        table.print(rows, bandwidth);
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
