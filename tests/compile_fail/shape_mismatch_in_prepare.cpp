// Bounded extents that can never be equal, through `prepare`.
// expect: matmul: the inner extents 1..4 and 8 differ
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

constexpr auto product = [](to::value a, to::value b) { return matmul(a, b); };

int main() {
    const to::tensor<float, 2, to::dim{1, 4}> a;
    const to::tensor<float, 8, 2> b;
    to::tensor<float, 2, 2> c;
    auto call = to::prepare(to::host{}, product, c, a, b);
    call();
}
