// A function of two stages, called inside a kernel.
// expect: the function has 2 stages, but a call inside a kernel has no workspace
#include <tensorops/gpu.hpp>

namespace to = tensorops;

constexpr auto both_ways = [](to::value x) { return softmax(softmax(x, 0), 1); };

__global__ void mine(to::view<float, 8, 8> out, to::view<const float, 8, 8> in) {
    to::run_into(to::block<64>{}, both_ways, out, in);
}
