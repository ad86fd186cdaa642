// A function whose body does not compile: the compiler's own error is the only one.
// expect: undeclared
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

constexpr auto f = [](to::value x) { return undeclared(x); };

int main() { return static_cast<int>(to::run(to::host{}, f, to::tensor<float, 4>{})(0)); }
