// Times a portable build of the fused workloads beside one with -march=native. The two take turns on the same buffers.
#include "workloads.hpp"

#include <tensorops/core/tensor.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

namespace {

using bench::workload;
using numbers = tensorops::tensor<float, tensorops::dyn>;

double seconds(const bench::runner& run, int calls) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) run();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The median of the native build's time over the portable one's, or NaN if their results differ.
double speed_ratio(const bench::problem& p) {
    const bench::runner native = bench::prepare_native(p);
    const bench::runner portable = bench::prepare_portable(p);
    auto* const out = static_cast<float*>(p.output);
    native();
    const std::vector<float> wanted(out, out + p.rows * p.columns);
    std::fill_n(out, wanted.size(), NAN);
    portable();
    if (!std::equal(wanted.begin(), wanted.end(), out, [](float a, float b) { return std::abs(a - b) < 1e-5F; }))
        return NAN;
    const int calls = 1 + static_cast<int>(2e-3 / seconds(native, 1));
    std::vector<double> ratios;
    for (int round = 0; round < 21; ++round) {
        const double before = seconds(native, calls);
        const double between = seconds(portable, 2 * calls);
        ratios.push_back((before + seconds(native, calls)) / between);
    }
    std::ranges::sort(ratios);
    return ratios[ratios.size() / 2];
}

} // namespace

int main() {
    constexpr std::int64_t in_cache = 1 << 16;
    constexpr std::int64_t in_dram = 1 << 25;
    numbers x({in_dram});
    numbers residual({in_dram});
    numbers out({in_dram});
    std::minstd_rand random;
    for (numbers* each : {&x, &residual})
        std::ranges::generate(*each, [&] { return std::uniform_real_distribution<float>(-2, 2)(random); });

    std::puts("| work | place | speed of portable over native | worst width |\n|---|---|---:|---:|");
    double all = 0;
    for (const auto& [work, name] : {std::pair{workload::bias_gelu_residual, "bias + GELU + residual"},
                                     {workload::softmax, "softmax"},
                                     {workload::residual_layer_norm, "residual + layer norm"},
                                     {workload::rms_norm, "RMS norm"}}) {
        for (const std::int64_t elements : {in_cache, in_dram}) {
            double sum = 0;
            double worst = INFINITY;
            constexpr std::int64_t widths[] = {96, 384, 768, 1001, 1024, 3072, 4096, 50257};
            for (const std::int64_t columns : widths) {
                bench::problem p{};
                p.work = work;
                p.rows = elements / columns;
                p.columns = columns;
                p.inputs[0] = x.data();
                p.inputs[1] = p.scale = p.bias = residual.data();
                p.output = out.data();
                const double ratio = speed_ratio(p);
                sum += std::log(ratio) / std::size(widths);
                worst = std::min(worst, ratio);
            }
            std::printf("| %s | %s | %.2f | %.2f |\n", name, elements == in_cache ? "cache" : "DRAM", std::exp(sum),
                        worst);
            all += sum / 8;
        }
    }
    std::printf("\nGeometric mean: %.3f\n", std::exp(all));
    return std::isnan(all) ? 1 : 0;
}
