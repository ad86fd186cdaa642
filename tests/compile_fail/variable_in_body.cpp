// A function that reads a variable, whose value no trace can know.
// expect: 'scale'
// lines for clang: 34
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

float scale = 2;
constexpr auto f = [](to::value x) { return x * scale; };

int main() { return static_cast<int>(to::run(to::host{}, f, to::tensor<float, 4>{})(0)); }
