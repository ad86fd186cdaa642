// A kernel of your own that calls a function with its whole block, on a row in shared memory.
#include "compare.hpp"

#include <tensorops/gpu.hpp>

namespace to = tensorops;

constexpr int width = 256;
constexpr int threads = 64;

constexpr auto my_softmax = [](to::value x) {
    auto e = exp(x - reduce_max(x, {-1}));
    return e / reduce_sum(e, {-1});
};

/// Each block masks one row of attention scores past the diagonal, and takes its softmax.
__global__ void causal_softmax(to::view<float, to::dyn, width> out, to::view<const float, to::dyn, width> scores) {
    alignas(16) __shared__ float masked[width];
    const unsigned row = blockIdx.x;
    for (unsigned column = threadIdx.x; column < width; column += threads)
        masked[column] = column <= row ? scores(row, column) : -INFINITY;
    __syncthreads();
    to::run_into(to::block<threads>{}, my_softmax, out[row], to::view<const float, width>(masked));
}

int main() {
    if (to::gpu_count() == 0) {
        std::cout << "No GPU was found, so there is nothing to run.\n";
        return 0;
    }

    constexpr int rows = 100;
    to::tensor<float, to::dyn, width> scores({rows, width});
    fill(scores, 0);

    const auto device_scores = to::to_device(scores);
    to::device_tensor<float, to::dyn, width> out(scores.extents());
    causal_softmax<<<rows, threads>>>(out.view(), device_scores.view());

    for (int row = 0; row < rows; ++row)
        for (int column = row + 1; column < width; ++column) scores(row, column) = -INFINITY;
    return compare(to::to_host(out), to::run(to::host{}, my_softmax, scores));
}
