// Benchmarks on the GPU executor.
#include <tensorops/bench/gpu.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <sstream>

namespace {

namespace to = tensorops;
using to::dyn;

constexpr auto rows_of = [](to::value table, to::value indices) { return gather(table, indices) * 2.0F; };

struct report : benchmark::JSONReporter {
    std::vector<Run> runs;
    void ReportRuns(const std::vector<Run>& more) override { runs.insert(runs.end(), more.begin(), more.end()); }
};

TEST_CASE("the GPU gets the host's random inputs, and its rates come from the time between events") {
    const to::outline<float, dyn, dyn> table({7, 4});
    const to::outline<std::int32_t, dyn> indices({5});
    const auto on_host = to::bench::random_inputs(to::host{}, rows_of, 3, table, indices);
    const auto on_gpu = to::bench::random_inputs(to::gpu{}, rows_of, 3, table, indices);
    CHECK(std::ranges::equal(to::to_host(std::get<0>(on_gpu)), std::get<0>(on_host)));
    CHECK(std::ranges::equal(to::to_host(std::get<1>(on_gpu)), std::get<1>(on_host)));

    to::bench::add("rows", to::gpu{}, rows_of, table, indices).apply([](auto* each) { each->Iterations(3); });
    report r;
    std::ostringstream context;
    r.SetOutputStream(&context);
    benchmark::RunSpecifiedBenchmarks(&r, "all");
    REQUIRE(r.runs.size() == 1);
    const auto& run = r.runs[0];
    CHECK(run.iterations == 3);
    CHECK(run.counters.at("GB/s").value * 1e3 * run.GetAdjustedRealTime() == doctest::Approx((20 + 5 + 20) * 4));
    CHECK(run.counters.at("roofline%").value > 0);
}

} // namespace
