// Registers functions with Google Benchmark, times them, and reports their rates.
#pragma once

#include <tensorops/bench/inputs.hpp>
#include <tensorops/execute/prepare.hpp>
#include <tensorops/execute/work.hpp>

#include <benchmark/benchmark.h>

#include <cstdio>
#include <memory>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {

/// What can still be changed after a benchmark is registered.
struct bench_settings {
    random_settings random;
    bool cold = false;
};

/// How many benchmarks have ended in an error.
inline int failed_benchmarks = 0;

/// The mean seconds of a call, over the iterations that Google Benchmark asks for.
template <class Executor, class Call>
double time_calls(benchmark::State& state, const Executor& executor, bool cold, const Call& call) {
    using meter = detail::meter<Executor>;
    double total = 0;
    const auto time = [&](benchmark::IterationCount count) {
        const double seconds = meter::seconds(executor, [&] {
            for (benchmark::IterationCount i = 0; i < count; ++i) {
                call();
                benchmark::ClobberMemory();
            }
        });
        state.SetIterationTime(seconds);
        total += seconds;
    };
    if (cold) {
        typename meter::evictor evict(executor);
        while (state.KeepRunning()) {
            state.PauseTiming();
            evict();
            state.ResumeTiming();
            time(1);
        }
    } else {
        // One reading of the clock, or one pair of events, for all the calls.
        while (state.KeepRunningBatch(state.max_iterations)) time(state.max_iterations);
    }
    return total / static_cast<double>(state.iterations());
}

/// Times `F` on ready inputs, sets the counters, and returns the seconds of a call.
template <class F, class Executor, class... Inputs>
double measure(benchmark::State& state, const Executor& executor, bool cold, const Inputs&... inputs) {
    const work w = tensorops::work_of(F{}, inputs...);
    const double byte_rate = bench::bandwidth(executor, cold ? INT64_MAX : w.footprint);
    const double flop_rate = bench::peak_flops(executor);

    auto outputs = tensorops::run(executor, F{}, inputs...);
    const auto call = tensorops::prepare(executor, F{}, outputs, inputs...);
    meter<Executor>::seconds(executor, call); // maps the workspace's pages, and reports a kernel's faults
    const double seconds = time_calls(state, executor, cold, call);

    const auto bytes = static_cast<double>(w.bytes());
    const auto flops = static_cast<double>(w.flops);
    state.counters["GB/s"] = bytes / seconds / 1e9;
    state.counters["GFLOP/s"] = flops / seconds / 1e9;
    state.counters["roofline%"] = 100 * larger(bytes / byte_rate, flops / flop_rate) / seconds;
    state.counters["stages"] = w.stages;
    return seconds;
}

template <bool Compare, class F, class Executor, class... Arguments>
struct benchmark_family;

} // namespace detail::inline TENSOROPS_ABI

namespace bench {

/// The benchmarks that one call registered. Its members change them all, and can be chained.
class registration {
public:
    /// Empties the caches before each of `calls` calls, which are timed one by one. It adds "/cold" to the names.
    registration& cold(int calls = 20) {
        if (calls < 1) detail::refuse("cold", "the number of calls is {}", calls);
        settings_->cold = true;
        for (const auto& [name, each] : benchmarks_) each->Name(name + "/cold")->Iterations(calls);
        return *this;
    }
    /// Chooses other random inputs. The default seed is 0.
    registration& seed(std::uint64_t number) {
        settings_->random.seed = number;
        return *this;
    }
    /// The interval of random floating-point inputs. The default is -1 to 1.
    registration& between(double low, double high) {
        if (!(low <= high)) detail::refuse("between", "the low end must not be above the high end, or NaN");
        settings_->random.low = low;
        settings_->random.high = high;
        return *this;
    }
    /// Calls `f` with a pointer to each of Google Benchmark's objects: `apply([](auto* b) { b->Repetitions(5); })`.
    template <class F>
    registration& apply(const F& f) {
        for (const auto& each : benchmarks_) f(each.second);
        return *this;
    }

private:
    template <bool, class, class, class...>
    friend struct detail::benchmark_family;

    /// `body(state, settings)` may throw, which fails that benchmark alone.
    template <class Body>
    void add(const std::string& name, const Body& body) {
        auto* added = benchmark::RegisterBenchmark(name.c_str(), [body, settings = settings_](benchmark::State& state) {
            try {
                body(state, *settings);
            } catch (const error& e) {
                ++detail::failed_benchmarks;
                state.SkipWithError(e.what());
            }
        });
        benchmarks_.emplace_back(name, added->UseManualTime()->Unit(benchmark::kMicrosecond));
    }

    using handle = decltype(benchmark::RegisterBenchmark("", static_cast<void (*)(benchmark::State&)>(nullptr)));
    std::vector<std::pair<std::string, handle>> benchmarks_;
    std::shared_ptr<detail::bench_settings> settings_ = std::make_shared<detail::bench_settings>();
};

} // namespace bench

namespace detail::inline TENSOROPS_ABI {

/// A function with its executor and arguments, which the benchmarks of all its shapes share.
template <bool Compare, class F, class Executor, class... Arguments>
struct benchmark_family {
    Executor executor;
    std::tuple<Arguments...> arguments;

    template <class Variant>
    double measure_at(benchmark::State& state, const bench_settings& settings, int point) const {
        const auto inputs = std::apply(
            [&](const auto&... each) { return make_inputs<F>(executor, settings.random, point, each...); }, arguments);
        return std::apply(
            [&](const auto&... each) { return measure<Variant>(state, executor, settings.cold, each...); }, inputs);
    }

    static bench::registration add(const std::string& name, const Executor& executor, const Arguments&... arguments) {
        int points = -1;
        ((points = common_points(points, bench_argument<Arguments>::points(arguments))), ...);
        if (points == 0) refuse("sweep", "it has no shapes");
        const auto family = std::make_shared<const benchmark_family>(
            benchmark_family{executor, std::tuple<Arguments...>(bench_argument<Arguments>::keep(arguments)...)});

        bench::registration made;
        for (int point = 0; point < larger(points, 1); ++point) {
            std::string label = name;
            (append_shape(label, arguments, point), ...);
            const auto fused_seconds = std::make_shared<double>(0);
            made.add(Compare ? label + "/fused" : label, [=](benchmark::State& state, const bench_settings& settings) {
                *fused_seconds = family->template measure_at<F>(state, settings, point);
            });
            if constexpr (Compare) {
                made.add(label + "/op_by_op", [=](benchmark::State& state, const bench_settings& settings) {
                    const double seconds = family->template measure_at<unfused_function<F>>(state, settings, point);
                    if (*fused_seconds == 0) return; // filtered out, or not run yet
                    char text[64];
                    std::snprintf(text, sizeof text, "%.2f times the fused time", seconds / *fused_seconds);
                    state.SetLabel(text);
                });
            }
        }
        return made;
    }
};

} // namespace detail::inline TENSOROPS_ABI

namespace bench {

/// Registers a benchmark of `f`, or one for each shape of a sweep. Outlines and sweeps stand for random tensors,
/// tensors and numbers are copied, and views are used where they point. What is timed is a prepared call.
template <detail::launches Executor, class F, class... Arguments>
registration add(const std::string& name, const Executor& executor, F /*f*/, const Arguments&... arguments) {
    return detail::benchmark_family<false, F, Executor, Arguments...>::add(name, executor, arguments...);
}

/// As `add`, with two benchmarks for each shape: "fused", and "op_by_op", which runs `unfused(f)`.
template <detail::launches Executor, class F, class... Arguments>
registration compare_fusion(const std::string& name, const Executor& executor, F /*f*/, const Arguments&... arguments) {
    return detail::benchmark_family<true, F, Executor, Arguments...>::add(name, executor, arguments...);
}

/// Runs the registered benchmarks with Google Benchmark's flags, and returns `main`'s status: 0 only if the flags are
/// known, some benchmark matches, and none of tensorops' failed.
inline int run(int argc, char** argv) {
    // The user's flags come later, and so override this one.
    std::string tabular = "--benchmark_counters_tabular=true";
    std::vector<char*> flags(argv, argv + argc);
    flags.insert(flags.begin() + 1, tabular.data());
    auto count = static_cast<int>(flags.size());
    benchmark::Initialize(&count, flags.data());
    if (benchmark::ReportUnrecognizedArguments(count, flags.data())) return 2;
    detail::failed_benchmarks = 0;
    const bool matched = benchmark::RunSpecifiedBenchmarks() != 0;
    benchmark::Shutdown();
    return matched && detail::failed_benchmarks == 0 ? 0 : 1;
}

} // namespace bench
} // namespace tensorops
