// The workloads in tensorops on the GPU.
#include "../functions.hpp"

#include <tensorops/gpu.hpp>

namespace bench {

runner prepare_tensorops(const problem& p) {
    if (p.type == element::f32) return functions::prepare_on<float>(tensorops::gpu{}, p);
    if (p.type == element::bf16) return functions::prepare_on<tensorops::bfloat16>(tensorops::gpu{}, p);
    return {};
}

} // namespace bench
