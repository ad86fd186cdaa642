// A device tensor given to the host.
// expect: output 0 is a device tensor, but the executor is the host; copy it with to_host
#include <tensorops/gpu.hpp>

namespace to = tensorops;

int main() {
    const to::tensor<float, 4> x;
    to::device_tensor<float, 4> y;
    to::run_into(to::host{}, [](to::value v) { return v + 1; }, y, x);
}
