// A host tensor given to the GPU.
// expect: argument 0 is a host tensor, but the executor is the GPU; copy it with to_device
#include <tensorops/gpu.hpp>

namespace to = tensorops;

int main() {
    const to::tensor<float, 4> x;
    to::run(to::gpu{}, [](to::value v) { return v + 1; }, x);
}
