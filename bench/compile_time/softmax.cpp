// A fused softmax on dynamic extents, for timing the compiler.
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

void softmax(to::view<float, to::dyn, to::dyn> out, to::view<const float, to::dyn, to::dyn> in) {
    constexpr auto formula = [](to::value x) {
        auto e = exp(x - reduce_max(x, {-1}));
        return e / reduce_sum(e, {-1});
    };
    to::run_into(to::host{}, formula, out, in);
}
