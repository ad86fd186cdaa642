// Fewer arguments than the function has parameters.
// expect: cannot be called with 1 argument(s)
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

int main() {
    const to::tensor<float, 4> x;
    to::run(to::host{}, [](to::value a, to::value b) { return a + b; }, x);
}
