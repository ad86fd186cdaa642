// Arithmetic outside a function.
// expect: arithmetic
// expect: run
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

int main() {
    const to::tensor<float, 4> x;
    const auto sum = x + x.view();
}
