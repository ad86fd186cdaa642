// A transpose of a 2-D fragment, whose elements would have to change threads.
// expect: the elements of a 2-D fragment cannot move between threads
#include <tensorops/gpu.hpp>

namespace to = tensorops;

constexpr auto symmetric = [](to::value x) { return x + transpose(x); };

__global__ void mine() {
    to::fragment_2d<float, to::mfma_16x16, 16, 16> square;
    to::run_into(to::wave{}, symmetric, square, square);
}
