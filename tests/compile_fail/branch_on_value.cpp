// An `if` on something that is known only at run time.
// expect: use where(c, a, b)
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

constexpr auto magnitude = [](to::value x) {
    if (x < 0) return -x;
    return x;
};

int main() { to::run(to::host{}, magnitude, to::tensor<float, 4>{}); }
