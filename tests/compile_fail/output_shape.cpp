// An output whose static extents are not the result's.
// expect: output 0 is f32[2, 3], but the result is f32[2, 1]
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

int main() {
    to::tensor<float, 2, 3> x;
    to::run_into(to::host{}, [](to::value v) { return reduce_sum(v, {1}); }, x, x);
}
