// The public names for input programs. Lines here are only added.
#include <tensorops/tensorops.hpp>

#include <doctest/doctest.h>

namespace to = tensorops;

TEST_CASE("a product lets programs make its inputs") {
    CHECK(to::op::matmul::program_for(0) == to::input_program::cheap);
    CHECK(to::op::matmul::program_for(1) == to::input_program::any);
    CHECK(to::input_program{} == to::input_program::none);
}
