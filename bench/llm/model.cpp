// The example's language model as a shared library, so that measure.py can time it in turn with its peers.
#include <llm/decoder.hpp>
#include <tensorops/safetensors.hpp>

#include <algorithm>
#include <optional>

#ifndef WEIGHTS
#define WEIGHTS f32
#endif

namespace {

std::optional<tensorops::safetensors> file;
std::optional<llm::decoder<llm::smol_lm2_135m, llm::format::WEIGHTS>> model;

} // namespace

extern "C" __attribute__((visibility("default"))) void load(const char* path, int threads) {
    model.emplace(tensorops::host{.threads = threads}, file.emplace(path));
}

extern "C" __attribute__((visibility("default"))) void forward(const std::int64_t* ids, int count, int past, int wanted,
                                                               float* logits) {
    std::ranges::copy(model.value()({ids, ids + count}, past, wanted), logits);
}

/// The sum of some floats, read as 4 streams with prefetching: about the most that these threads get from memory.
extern "C" __attribute__((visibility("default"))) float read_all(const float* first, std::int64_t count, int threads) {
    using lanes __attribute__((vector_size(32), aligned(4))) = float;
    const std::int64_t each = count / threads / 64 * 16;
    float total = 0;
#pragma omp parallel for num_threads(threads) reduction(+ : total)
    for (int thread = 0; thread < threads; ++thread) {
        lanes sums[4]{};
        for (std::int64_t i = 0; i < each; i += 16) {
#pragma GCC unroll 4
            for (int stream = 0; stream < 4; ++stream) {
                const float* line = first + (4 * thread + stream) * each + i;
                __builtin_prefetch(line + std::min<std::int64_t>(512, each - i));
                sums[stream] += *reinterpret_cast<const lanes*>(line) + *reinterpret_cast<const lanes*>(line + 8);
            }
        }
        total += (sums[0] + sums[1] + sums[2] + sums[3])[0];
    }
    return total;
}
