// Static extents that differ deep in a composite op, through `run_into`.
// expect: layer_norm: cannot broadcast extent 512 of input 1 to extent 768
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

constexpr auto block = [](to::value x, to::value scale) { return layer_norm(gelu(x), scale) + x; };

int main() {
    to::tensor<float, to::dyn, 768> x({4, 768});
    const to::tensor<float, 512> scale;
    to::run_into(to::host{}, block, x, x, scale);
}
