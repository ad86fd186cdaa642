// Timing on the host, and its roofline. The loops here are plain ones, so that the yardstick is not the library.
#pragma once

#include <tensorops/bench/meter.hpp>
#include <tensorops/bench/multiply_adds.hpp>
#include <tensorops/host/pool.hpp>

#include <benchmark/benchmark.h>

#include <chrono>
#include <cstring>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Reads `count` words as several streams, of which one core keeps more misses in flight than of one.
template <int... Stream>
void read_streams(std::uint32_t* words, std::int64_t count) {
    constexpr std::int64_t step = 4 * simd_lanes;
    const std::int64_t length = count / sizeof...(Stream);
    const auto read = [](const std::uint32_t* at) __attribute__((always_inline)) {
        return (load(at) | load(at + simd_lanes)) | (load(at + 2 * simd_lanes) | load(at + 3 * simd_lanes));
    };
    simd<std::uint32_t> seen = 0U;
    for (std::int64_t i = 0; i < length; i += step) seen |= (read(words + Stream * length + i) | ...);
    bool is_set = any(seen != 0U);
    benchmark::DoNotOptimize(is_set);
}

inline void copy_half(std::uint32_t* words, std::int64_t count) {
    std::memcpy(words, words + count / 2, static_cast<std::size_t>(count / 2) * sizeof *words);
    benchmark::ClobberMemory();
}

/// A buffer of which each thread streams through its own part.
class streamed_memory {
public:
    streamed_memory(const pooled_host& executor, std::int64_t bytes)
        : executor_(backend<pooled_host>::resolve(executor)), threads_(executor_.threads),
          part_(larger<std::int64_t>(bytes / threads_ / 1024, 1) * 256), words_(uninitialized{}, {threads_ * part_}) {
        // Untouched pages would all be one page of zeros.
        traverse(1, [](std::uint32_t* words, std::int64_t count) { std::fill_n(words, count, 0x01010101U); });
    }

    double bytes() const { return 4 * static_cast<double>(words_.size()); }
    void traverse(std::int64_t repeats, void (*stream)(std::uint32_t*, std::int64_t)) {
        share_out(executor_, threads_, threads_, [&](int /*share*/, std::int64_t thread, std::int64_t /*last*/) {
            for (std::int64_t i = 0; i < repeats; ++i) stream(words_.data() + thread * part_, part_);
        });
    }

private:
    pooled_host executor_;
    int threads_;
    std::int64_t part_;
    tensor<std::uint32_t, dyn> words_;
};

template <>
struct meter<pooled_host> {
    template <class Tensor>
    static Tensor place(const host& /*executor*/, Tensor x) {
        return x;
    }

    template <class F>
    static double seconds(const host& /*executor*/, const F& f) {
        const auto start = std::chrono::steady_clock::now();
        f();
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }

    static int identity(const pooled_host& executor) { return backend<pooled_host>::resolve(executor).threads; }

    static std::int64_t uncached_bytes() {
        std::int64_t bytes = std::int64_t{256} << 20;
        for (const auto& cache : benchmark::CPUInfo::Get().caches) bytes = larger(bytes, 4 * std::int64_t{cache.size});
        return bytes;
    }

    static double stream_rate(const pooled_host& executor, std::int64_t bytes) {
        streamed_memory buffer(executor, bytes);
        double best = 0;
        for (const auto stream : {&read_streams<0>, &read_streams<0, 1, 2, 3>, &copy_half})
            best =
                larger(best, best_rate(executor, buffer.bytes(), [&](std::int64_t n) { buffer.traverse(n, stream); }));
        return best;
    }

    static double flop_rate(const pooled_host& executor) {
        const int threads = identity(executor);
        constexpr std::int64_t rounds = 1024;
        return best_rate(executor, 2.0 * peak_chains * simd_lanes * rounds * threads, [&](std::int64_t repeats) {
            share_out(backend<pooled_host>::resolve(executor), threads, threads,
                      [&](int /*share*/, std::int64_t /*first*/, std::int64_t /*last*/) {
                          volatile float unknown = 0.5F;
                          bool is_positive = any(multiply_adds(simd<float>(float{unknown}), repeats * rounds) > 0.0F);
                          benchmark::DoNotOptimize(is_positive);
                      });
        });
    }

    /// Every thread reads, since each core has caches of its own.
    class evictor {
    public:
        explicit evictor(const pooled_host& executor) : buffer_(executor, uncached_bytes()) {}
        void operator()() { buffer_.traverse(1, &read_streams<0, 1, 2, 3>); }

    private:
        streamed_memory buffer_;
    };
};

template <>
struct meter<host> : meter<pooled_host> {};

} // namespace tensorops::detail::inline TENSOROPS_ABI
