// The operators that refuse tensors stay out of the way of a user's own.
#include <tensorops/core/tensor.hpp>

#include <doctest/doctest.h>

namespace {

using row = tensorops::tensor<float, 2>;

template <class A, class B>
float operator*(const A& a, const B& b)
    requires std::same_as<A, row>
{
    return a(0) * b(0) + a(1) * b(1);
}

template <class X>
concept subtracts = requires(X x) { x - x; };

} // namespace

TEST_CASE("a user's operator on tensors is chosen, and a concept sees that there is no other") {
    row x;
    x(1) = 3;
    CHECK(x * x == 9);
    static_assert(!subtracts<row>);
}
