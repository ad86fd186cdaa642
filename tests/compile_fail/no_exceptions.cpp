// expect: cannot be built with -fno-exceptions
// flags: -fno-exceptions
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

int main() {
    to::run(to::host{}, [](to::value x) { return reshape(x, {2, -1}); }, to::tensor<float, to::dyn>({8}));
}
