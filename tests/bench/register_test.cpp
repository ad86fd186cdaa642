// What registered benchmarks are called, and what they report. No check depends on how long anything takes.
#include <tensorops/bench.hpp>

#include <doctest/doctest.h>

#include <sstream>

namespace {

namespace to = tensorops;
using to::dyn;
using to::value;
using matrix = to::outline<float, dyn, dyn>;
using matrices = to::bench::sweep<float, dyn, dyn>;
using vectors = to::bench::sweep<float, dyn>;

constexpr to::host one_thread{.threads = 1};
constexpr auto scale_and_shift = [](value x, value scale, value shift) { return x * scale + shift; };
constexpr auto ten_calls = [](auto* benchmark) { benchmark->Iterations(10); };

/// Runs what is registered, as JSON, and then forgets it.
struct report : benchmark::JSONReporter {
    std::vector<Run> runs;
    std::ostringstream json;

    report() {
        SetOutputStream(&json);
        benchmark::RunSpecifiedBenchmarks(this, "all");
        benchmark::ClearRegisteredBenchmarks();
    }
    void ReportRuns(const std::vector<Run>& more) override {
        runs.insert(runs.end(), more.begin(), more.end());
        JSONReporter::ReportRuns(more);
    }

    double counter(std::size_t run, const char* name) const { return runs.at(run).counters.at(name); }
    double seconds(std::size_t run) const { return runs.at(run).GetAdjustedRealTime() / 1e6; }
    /// What a rate in billions a second comes to in one call.
    double per_call(std::size_t run, const char* rate) const { return counter(run, rate) * 1e9 * seconds(run); }
    const std::string& name(std::size_t run) const { return runs.at(run).run_name.function_name; }
};

TEST_CASE("sweeps advance together, and rates are the plan's work over the time") {
    to::bench::add("f", one_thread, scale_and_shift, matrices{{2, 8}, {3, 16}}, 2.0F, vectors{{8}, {16}})
        .apply(ten_calls);
    const report r;
    REQUIRE(r.runs.size() == 2);
    CHECK(r.name(0) == "f/f32[2,8]/f32[8]");
    CHECK(r.name(1) == "f/f32[3,16]/f32[16]");
    CHECK(r.runs[1].iterations == 10);
    CHECK(r.per_call(1, "GB/s") == doctest::Approx((48 + 16 + 48) * 4));
    CHECK(r.per_call(1, "GFLOP/s") == doctest::Approx(2 * 48));
    const double fastest =
        std::max(448 / to::bench::bandwidth(one_thread, 448), 96 / to::bench::peak_flops(one_thread));
    CHECK(r.counter(1, "roofline%") / fastest == doctest::Approx(100 / r.seconds(1)));
    CHECK(r.json.str().find("\"GB/s\": ") != std::string::npos);
}

TEST_CASE("op by op stores the product, and a benchmark keeps its own copy of a tensor") {
    to::bench::compare_fusion("f", one_thread, scale_and_shift, matrix({2, 8}), 2.0F, to::tensor<float, dyn>({8}))
        .apply(ten_calls);
    const report r;
    REQUIRE(r.runs.size() == 2);
    CHECK(r.name(0) == "f/f32[2,8]/f32[8]/fused");
    CHECK(r.name(1) == "f/f32[2,8]/f32[8]/op_by_op");
    CHECK(r.counter(0, "stages") == 1);
    CHECK(r.counter(1, "stages") == 2);
    CHECK(r.per_call(1, "GB/s") - r.per_call(0, "GB/s") == doctest::Approx(2 * 16 * 4));
    CHECK(r.runs[1].report_label.ends_with("times the fused time"));
}

TEST_CASE("a cold benchmark makes the calls asked for, and is held against memory's bandwidth") {
    to::bench::add("f", one_thread, scale_and_shift, matrix({2, 8}), 2.0F, to::tensor<float, dyn>({8})).cold(2);
    const report r;
    CHECK(r.name(0) == "f/f32[2,8]/f32[8]/cold");
    CHECK(r.runs.at(0).iterations == 2);
    const double fastest = std::max(160 / to::bench::bandwidth(one_thread), 32 / to::bench::peak_flops(one_thread));
    CHECK(r.counter(0, "roofline%") / fastest == doctest::Approx(100 / r.seconds(0)));
}

TEST_CASE("shapes that do not fit fail their own benchmark, with the op's message") {
    to::bench::add("f", one_thread, scale_and_shift, matrices{{2, 8}, {2, 8}}, 2.0F, vectors{{7}, {8}})
        .apply(ten_calls);
    const report r;
    CHECK(r.json.str().find("add: cannot broadcast extent 8 with extent 7") != std::string::npos);
    CHECK(r.counter(1, "stages") == 1);
}

TEST_CASE("sweeps of different lengths, or none, are refused at once") {
    CHECK_THROWS_WITH_AS(to::bench::add("f", one_thread, scale_and_shift, matrices{{2, 8}}, 2.0F, vectors{{7}, {8}}),
                         "sweep: one has 1 shape(s) and another 2, but they advance together", to::invalid_argument);
    CHECK_THROWS_WITH_AS(to::bench::add("f", one_thread, scale_and_shift, matrices({}), 2.0F, vectors({})),
                         "sweep: it has no shapes", to::invalid_argument);
}

} // namespace
