// A slice of a fragment, which would move elements between threads.
// expect: the elements of a fragment cannot move between threads
#include <tensorops/gpu.hpp>

namespace to = tensorops;

constexpr auto second_half = [](to::value x) { return slice(x, 0, 64, 128); };

__global__ void mine(to::view<float, 64> out) {
    const to::fragment<float, to::wave, 128> row;
    to::run_into(to::wave{}, second_half, out, row);
}
