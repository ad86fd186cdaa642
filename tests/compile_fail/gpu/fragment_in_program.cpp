// A product of a value made from a fragment, whose elements each thread would need.
// expect: the elements of a fragment cannot move between threads
#include <tensorops/gpu.hpp>

namespace to = tensorops;

constexpr auto doubled_times = [](to::value x, to::value w) { return matmul(x * 2, w); };

__global__ void mine(to::view<float, 8> out, to::view<const float, 128, 8> w) {
    const to::fragment<float, to::wave, 128> row;
    to::run_into(to::wave{}, doubled_times, out, row, w);
}
