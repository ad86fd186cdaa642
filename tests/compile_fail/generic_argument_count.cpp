// More arguments than a generic function has parameters.
// expect: cannot be called with 2 argument(s)
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

int main() {
    const to::tensor<float, 4> x;
    to::run(to::host{}, [](auto a) { return -a; }, x, x);
}
