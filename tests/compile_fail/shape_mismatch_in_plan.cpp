// A reshape to another size, through `plan`.
// expect: reshape: the dims hold 8 elements, but the input has 6
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

constexpr auto p = to::plan<to::tensor<float, 2, 3>>([](to::value x) { return reshape(x, {2, 4}); });
static_assert(p.stage_count() == 1);
