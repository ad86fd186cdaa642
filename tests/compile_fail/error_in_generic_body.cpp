// The same where the body is first compiled by the call.
// expect: no member named 'sum'
// lines for clang: 25
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

constexpr auto f = [](auto x) { return x.sum(); };

int main() { return static_cast<int>(to::run(to::host{}, f, to::tensor<float, 4>{})(0)); }
