// A function that needs the elements of an argument that has none.
// expect: @outline: argument 0 has no data
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

int main() {
    to::run(to::host{}, [](to::value x) { return x + 1; }, to::outline<float, 4>{});
}
