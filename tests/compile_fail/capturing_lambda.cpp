// A function that captures what should be an argument.
// expect: the function must not capture
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

int main(int count, char** /*words*/) {
    const to::tensor<float, 4> x;
    to::run(to::host{}, [count](to::value v) { return v * count; }, x);
}
