// Streams through a buffer far larger than the caches, in the ways that are fastest.
#include "bandwidth.hpp"

#include "suite.hpp"

#include <tensorops/core/tensor.hpp>

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <numeric>

namespace bench {
namespace {

using word = std::uint64_t;

// One core keeps more misses in flight when it follows several streams.
template <int Streams>
void read(word* data, std::int64_t count) {
    const std::int64_t length = count / Streams;
    word seen = 0;
    for (std::int64_t i = 0; i < length; ++i) {
        for (int stream = 0; stream < Streams; ++stream) seen |= data[stream * length + i];
    }
    benchmark::DoNotOptimize(seen);
}

void copy(word* data, std::int64_t count) {
    std::memcpy(data, data + count / 2, count / 2 * sizeof(word));
    benchmark::ClobberMemory();
}

} // namespace

double measure_bandwidth(int threads) {
    tensorops::tensor<word, tensorops::dyn> buffer({dram_bytes / sizeof(word)});
    std::iota(buffer.data(), buffer.data() + buffer.size(), word{0}); // untouched pages would all be one page of zeros
    const std::int64_t share = buffer.size() / threads;

    double best = 0;
    for (int repetition = 0; repetition < 7; ++repetition) {
        for (const auto stream : {read<1>, read<4>, copy}) {
            const auto start = std::chrono::steady_clock::now();
#pragma omp parallel for num_threads(threads) schedule(static)
            for (int thread = 0; thread < threads; ++thread) stream(buffer.data() + thread * share, share);
            const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
            best = std::max(best, dram_bytes / seconds.count());
        }
    }
    return best;
}

} // namespace bench
