// The smallest program: a softmax written as its formula, run once, with its plan.
#include <tensorops/tensorops.hpp>

#include <iostream>

namespace to = tensorops;

constexpr auto my_softmax = [](to::value x) {
    auto e = exp(x - reduce_max(x, {-1}));
    return e / reduce_sum(e, {-1});
};

int main() {
    to::tensor<float, to::dyn, 4> x({2, 4});
    x(0, 1) = 1;
    auto y = to::run(to::host{}, my_softmax, x);
    std::cout << y << '\n' << to::plan<decltype(x)>(my_softmax);
}
