// expect: too long for the compiler
// expect: raise it with -fconstexpr-
// flags for g++: -fconstexpr-ops-limit=6000000
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

constexpr auto chain = [](to::value x) {
    for (int i = 0; i < 4000; ++i) x = x * 0.5F + 1;
    return x;
};

int main() { to::run(to::host{}, chain, to::tensor<float, 8>()); }
