// A builtin applied as if it were an op.
// expect: @return: it is a builtin
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

constexpr auto f = [](to::value x) { return to::apply(to::builtin::returns{}, x); };

int main() { to::run(to::host{}, f, to::tensor<float, 4>{}); }
