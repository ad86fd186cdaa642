// The gradients of generated programs, compiled as a user's would be.
#include <property/compiled.hpp>

#include <doctest/doctest.h>

namespace {

using property::request;
using tensorops::dtype;

constexpr request differentiated[] = {
    {.seed = 11, .type = dtype::f64, .rank = 2, .verbs = {"operator*", "gather", "log_softmax"}},
    {.seed = 12, .type = dtype::f64, .rank = 3, .verbs = {"tanh", "max_pool", "conv"}},
};

template <std::size_t Number>
constexpr request differentiated_program = differentiated[Number];

void check_gradients(const request& wanted, const property::runner& library) {
    property::slope_tally counts;
    compare_slopes(wanted, 40, 300, library, counts);
    CHECK(counts.failure == "");
    CHECK(counts.right > 5);
}

} // namespace

TEST_CASE("the gradients of generated programs match finite differences") {
    check_gradients(differentiated[0], property::compiled<differentiated_program<0>, true>::run);
    check_gradients(differentiated[1], property::compiled<differentiated_program<1>, true>::run);
}
