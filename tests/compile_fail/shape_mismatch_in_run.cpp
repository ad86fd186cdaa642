// Static extents that do not broadcast, through `run`.
// expect: add: cannot broadcast extent 3 with extent 4 on axis 1; the inputs are f32[2, 3], f32[2, 4]
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

int main() {
    const to::tensor<float, 2, 3> a;
    const to::tensor<float, 2, 4> b;
    auto sum = to::run(to::host{}, [](to::value x, to::value y) { return exp(x + y) * x; }, a, b);
    return static_cast<int>(sum(0, 0));
}
