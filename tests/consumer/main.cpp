// A user's first program, built against the packaged library.
#include <tensorops/tensorops.hpp>
#include <tensorops/version.hpp>

namespace to = tensorops;

static_assert(TENSOROPS_VERSION >= 100);

constexpr auto sum_of_squares = [](to::value x) { return reduce_sum(x * x, {-1}); };

int main() {
    const float numbers[] = {1, 2, 3};
    const auto sum = to::run(to::host{}, sum_of_squares, to::view<const float, 3>(numbers, {3}));
    return sum(0) == 14 ? 0 : 1;
}
