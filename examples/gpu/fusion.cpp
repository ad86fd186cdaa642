// One function, run on the host and then as a single GPU kernel.
#include "compare.hpp"

#include <tensorops/gpu.hpp>

namespace to = tensorops;

constexpr auto add_and_normalize = [](to::value x, to::value residual, to::value scale) {
    auto sum = gelu(x) + residual;
    return sum * rsqrt(reduce_mean(sum * sum, {-1}) + 1e-6F) * scale;
};

int main() {
    if (to::gpu_count() == 0) {
        std::cout << "No GPU was found, so there is nothing to run.\n";
        return 0;
    }

    to::tensor<float, to::dyn, 1024> x({64, 1024});
    to::tensor<float, to::dyn, 1024> residual({64, 1024});
    to::tensor<float, 1024> scale;
    fill(x, 0);
    fill(residual, 1);
    fill(scale, 2);

    const auto device_x = to::to_device(x);
    const auto device_residual = to::to_device(residual);
    const auto device_scale = to::to_device(scale);
    to::device_tensor<float, to::dyn, 1024> y(x.extents());

    const auto call = to::prepare(to::gpu{}, add_and_normalize, y, device_x, device_residual, device_scale);
    std::cout << call;
    call(); // returns at once; to_host waits

    return compare(to::to_host(y), to::run(to::host{}, add_and_normalize, x, residual, scale));
}
