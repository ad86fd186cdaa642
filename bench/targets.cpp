// The targets, and which rows each of them covers.
#include "targets.hpp"

#include "markdown.hpp"
#include "small_calls.hpp"

namespace bench {
namespace {

using row_filter = bool (*)(const suite_row&);

bool is_fused(const suite_row& row) { return row.group.starts_with("fused"); }
bool is_single(const suite_row& row) { return row.group.starts_with("single"); }
bool has_two_threads(const suite_row& row) { return row.work.threads == 2; }

/// Transposes and bags jump about in memory, so a stream's bandwidth is not their limit.
bool streams_from_dram(const suite_row& row) {
    const workload work = row.work.work;
    return row.in_dram && (is_fused(row) || work == workload::scaled_sum || work == workload::row_sums ||
                           work == workload::column_sums);
}

/// A figure on the rows that a target covers.
struct sample {
    std::vector<double> values; ///< of the rows that were measured
    std::size_t rows = 0;
    double lowest = NAN, highest = NAN;
    std::string lowest_row, highest_row;
};

class target_table {
public:
    explicit target_table(const results& run) : measured(run) {}

    void add_speedups() {
        const auto speedup = [&](const suite_row& row) { return measured.speedup(row); };
        const char* fused = "bias + GELU + residual, softmax, residual + layer norm, RMS norm";
        const sample s = take(is_fused, speedup);
        const double mean = geometric_mean(s.values);
        add(fused, "geometric mean speedup at least 1.4", cell(mean, 2), verdict(s, mean >= 1.4));
        at_least(fused, "no row under 0.95", s, 0.95);
        at_least("scaled sum, row and column sums, transpose, NCHW to NHWC, embedding bag", "no row under 0.95",
                 take(is_single, speedup), 0.95);
        at_least("scaled sum in DRAM", "no row under 1.2",
                 take([](const suite_row& r) { return r.in_dram && r.work.work == workload::scaled_sum; }, speedup),
                 1.2);
        at_least("transpose in DRAM", "no row under 1.2",
                 take([](const suite_row& r) { return r.in_dram && r.work.work == workload::transpose; }, speedup),
                 1.2);
        at_least("streaming work in DRAM", "at least 0.85 of the measured bandwidth",
                 take(streams_from_dram, [&](const suite_row& row) { return measured.share_of_bandwidth(row); }), 0.85);
    }

    void add_threads() {
        const auto against_onednn = [&](const suite_row& row) {
            return measured.seconds(row.name, "onednn") / measured.seconds(row.name, "tensorops");
        };
        const auto against_one_thread = [&](const suite_row& row) {
            const std::string alone = row.name.substr(0, row.name.rfind(':')).append(":1");
            return measured.seconds(alone, "tensorops") / measured.seconds(row.name, "tensorops");
        };
        at_least("two threads", "ahead of oneDNN on every fused row",
                 take([](const suite_row& r) { return has_two_threads(r) && is_fused(r); }, against_onednn), 1);
        at_least("two threads", "never slower than one thread", take(has_two_threads, against_one_thread), 1);
    }

    void add_small_calls() {
        const std::string& row = std::ranges::find_if(measured.rows, is_small_call, &suite_row::work)->name;
        const double eigen = measured.seconds(row, "eigen_fixed");
        const double fixed = measured.seconds(row, "tensorops_static");
        const double extra = 1e9 * (measured.seconds(row, "tensorops_dynamic") - std::min(eigen, fixed));
        add("16 x 16 scaled sum, static extents", "within 1.2 times Eigen's fixed-size time", cell(fixed / eigen, 2),
            verdict(fixed / eigen, fixed / eigen <= 1.2));
        add("16 x 16 scaled sum, dynamic, `run_into`", "under 100 ns more than the faster of those two",
            cell(extra, 0, " ns"), verdict(extra, extra < 100));
    }

    void add_memory() {
        // `prepare` allocates the very workspace that `run_into` would. The allowance covers the call object itself.
        const auto scratch_rows = [&](const suite_row& row) -> double {
            constexpr double allowance = 4096;
            const auto found = measured.while_preparing.find(row.name + "/tensorops");
            if (found == measured.while_preparing.end()) return NAN;
            return std::max(static_cast<double>(found->second.bytes) - allowance, 0.0) /
                   static_cast<double>(row.work.threads * row.work.columns * std::int64_t{sizeof(float)});
        };
        const auto allocations_in_call = [&](const suite_row& row) -> double {
            const auto found = measured.while_running.find(row.name + "/tensorops");
            return found == measured.while_running.end() ? NAN : static_cast<double>(found->second.count);
        };
        at_most("memory, one-stage functions", "only row scratch: at most 2 f32 rows a thread, past 4 KiB",
                take([](const suite_row& r) { return is_fused(r) || is_single(r); }, scratch_rows), 2, 2);
        at_most("memory, a prepared call", "no allocation",
                take([](const suite_row&) { return true; }, allocations_in_call), 0, 0);
    }

    void add_compile_times() {
        const compile_times times = measured.compiling.value_or(compile_times{});
        const double ratio = times.softmax / times.eigen_softmax;
        add("compile time of a fused softmax", "at most 0.55 of Eigen Tensor's", cell(ratio, 2),
            verdict(ratio, ratio <= 0.55));

        const auto per_node = [&](int from, int to) -> double {
            return times.by_nodes.empty() ? NAN : 1e3 * (times.by_nodes.at(to) - times.by_nodes.at(from)) / (to - from);
        };
        const double early = per_node(50, 500);
        const double late = per_node(500, 2000);
        add("compile time, 50 to 2,000 nodes", "linear: a node past 500 costs at most 1.25 times one before",
            std::isnan(late) ? "-" : cell(late / early, 2, " (") + cell(early, 1, " ms, then ") + cell(late, 1, " ms)"),
            verdict(late, late <= 1.25 * early));
    }

    table_lines lines{{"work", "target", "result", "measured"}};

private:
    template <class Figure>
    sample take(row_filter covers, const Figure& figure) const {
        sample s;
        for (const suite_row& row : measured.rows) {
            if (!covers(row)) continue;
            ++s.rows;
            const double value = figure(row);
            if (std::isnan(value)) continue;
            if (s.values.empty() || value < s.lowest) {
                s.lowest = value;
                s.lowest_row = row.name;
            }
            if (s.values.empty() || value > s.highest) {
                s.highest = value;
                s.highest_row = row.name;
            }
            s.values.push_back(value);
        }
        return s;
    }

    static std::string verdict(double figure, bool holds) {
        return std::isnan(figure) ? "not measured" : holds ? "met" : "**missed**";
    }
    /// A filtered run says how much of the target it saw.
    static std::string verdict(const sample& s, bool holds) {
        std::string text = verdict(s.lowest, holds);
        if (s.values.empty() || s.values.size() == s.rows) return text;
        return text + " (" + std::to_string(s.values.size()) + " of " + std::to_string(s.rows) + " rows ran)";
    }
    static std::string worst(const sample& s, double value, int decimals, const std::string& row,
                             std::ptrdiff_t misses) {
        if (s.values.empty()) return "-";
        std::string text = cell(value, decimals, " at worst");
        if (value != 0 || misses != 0) text += ", on " + row;
        if (misses != 0) text += "; missed by " + std::to_string(misses) + " of " + std::to_string(s.values.size());
        return text;
    }

    void at_least(const char* work, const char* target, const sample& s, double bound) {
        const auto misses = std::ranges::count_if(s.values, [&](double value) { return value < bound; });
        add(work, target, worst(s, s.lowest, 2, s.lowest_row, misses), verdict(s, misses == 0));
    }
    void at_most(const char* work, const char* target, const sample& s, double bound, int decimals) {
        const auto misses = std::ranges::count_if(s.values, [&](double value) { return value > bound; });
        add(work, target, worst(s, s.highest, decimals, s.highest_row, misses), verdict(s, misses == 0));
    }
    void add(const char* work, const char* target, const std::string& value, const std::string& result) {
        lines.push_back({work, target, result, value});
    }

    const results& measured;
};

} // namespace

void print_targets(const results& measured) {
    target_table table(measured);
    table.add_speedups();
    table.add_threads();
    table.add_small_calls();
    table.add_memory();
    table.add_compile_times();
    print_table("Targets", table.lines, 4);
}

} // namespace bench
