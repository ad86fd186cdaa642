// A function that forgets to return.
// expect: the function must return a to::value, or a std::tuple of them
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

int main() {
    const to::tensor<float, 4> x;
    to::run(to::host{}, [](to::value a) { a += 1; }, x);
}
