// What a benchmark needs of an executor, and the two limits of a machine that make its roofline.
#pragma once

#include <tensorops/core/config.hpp>

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {

/// Each executor specialises it, with:
///
/// - `place(executor, tensor)`: a host tensor, moved or copied to the executor's memory;
/// - `seconds(executor, f)`: how long the work that `f()` starts takes to finish;
/// - `identity(executor)`: a number that is equal for executors with the same roofline;
/// - `uncached_bytes()`: a size several times that of the last cache;
/// - `stream_rate(executor, bytes)` and `flop_rate(executor)`, measured;
/// - `evictor(executor)`, whose call empties the caches.
template <class Executor>
struct meter;

/// The highest rate of `trial(n)`, which does n times `amount`. It raises n until a clock can time it.
template <class Executor, class Trial>
double best_rate(const Executor& executor, double amount, const Trial& trial) {
    constexpr double long_enough = 2e-3;
    std::int64_t repeats = 1;
    double best = 0;
    // A slow first trial, or one that was interrupted, must not make n look large enough.
    for (int trials = 0; trials < 7;) {
        const double seconds = meter<Executor>::seconds(executor, [&] { trial(repeats); });
        if (seconds < long_enough) {
            repeats *= 2;
            trials = 0;
        } else {
            best = std::max(best, amount * static_cast<double>(repeats) / seconds);
            ++trials;
        }
    }
    return best;
}

} // namespace detail::inline TENSOROPS_ABI

namespace bench {

/// Bytes read plus bytes written per second: the best that plain reads or copies reach on a buffer of `footprint`
/// bytes, by default one too large for any cache. Each figure is measured once in a process.
template <class Executor>
double bandwidth(const Executor& executor, std::int64_t footprint = INT64_MAX) {
    using meter = detail::meter<Executor>;
    static std::map<std::pair<int, std::int64_t>, double> measured;
    constexpr std::int64_t page = 4096;
    const std::int64_t bytes = std::clamp(footprint, 4 * page, meter::uncached_bytes()) / page * page;
    double& rate = measured[{meter::identity(executor), bytes}];
    if (rate == 0) rate = meter::stream_rate(executor, bytes);
    return rate;
}

/// The f32 operations per second that independent multiply-adds reach. It is measured once in a process.
template <class Executor>
double peak_flops(const Executor& executor) {
    static std::map<int, double> measured;
    double& rate = measured[detail::meter<Executor>::identity(executor)];
    if (rate == 0) rate = detail::meter<Executor>::flop_rate(executor);
    return rate;
}

} // namespace bench
} // namespace tensorops
