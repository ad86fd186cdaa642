// A prepared call on an array that is gone before it runs.
// expect: they cannot be temporaries
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

int main() {
    std::array<float, 2> y{};
    const auto call = to::prepare(to::host{}, [](to::value x) { return -x; }, y, std::array{1.0F, 2.0F});
    call();
}
