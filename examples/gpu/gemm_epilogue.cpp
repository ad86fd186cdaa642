// A matrix product of your own, with a bias, a GELU and a softmax applied to its accumulators while they are still in
// registers.
#include "compare.hpp"

#include <tensorops/gpu.hpp>

namespace to = tensorops;

constexpr int depth = 48;
constexpr int width = 128;
constexpr int threads = 256;

constexpr auto epilogue = [](to::value product, to::value bias) { return softmax(gelu(product + bias), -1); };

/// Each wave computes whole rows of a times b, and each of its lanes a few columns of them.
__global__ void gemm(to::view<float, to::dyn, width> out, to::view<const float, to::dyn, depth> a,
                     to::view<const float, depth, width> b, to::view<const float, width> bias) {
    const int waves = threads / to::wave::size();
    const int first_row = blockIdx.x * waves + threadIdx.x / to::wave::size();
    for (int row = first_row; row < out.extent(0); row += gridDim.x * waves) {
        to::fragment<float, to::wave, width> sums{};
        for (int k = 0; k < depth; ++k)
            for (int i = 0; i < sums.items; ++i) sums[i] += a(row, k) * b(k, sums.column(i));
        to::run_into(to::wave{}, epilogue, out[row], sums, bias);
    }
}

int main() {
    if (to::gpu_count() == 0) {
        std::cout << "No GPU was found, so there is nothing to run.\n";
        return 0;
    }

    to::tensor<float, to::dyn, depth> a({50, depth});
    to::tensor<float, depth, width> b;
    to::tensor<float, width> bias;
    fill(a, 0);
    fill(b, 1);
    fill(bias, 2);

    const auto device_a = to::to_device(a);
    const auto device_b = to::to_device(b);
    const auto device_bias = to::to_device(bias);
    to::device_tensor<float, to::dyn, width> out({a.extent(0), width});
    gemm<<<4, threads>>>(out.view(), device_a.view(), device_b.view(), device_bias.view());

    to::tensor<float, to::dyn, width> product(out.extents());
    for (int row = 0; row < a.extent(0); ++row)
        for (int k = 0; k < depth; ++k)
            for (int column = 0; column < width; ++column) product(row, column) += a(row, k) * b(k, column);
    return compare(to::to_host(out), to::run(to::host{}, epilogue, product, bias));
}
