// SwiGLU on a projection that holds the gate and the values side by side, in one pass.
#include "check.hpp"

#include <tensorops/tensorops.hpp>

namespace to = tensorops;

constexpr auto swiglu = [](to::value projected) {
    const auto width = projected.extent(-1) / 2;
    const auto [gate, up] = split(projected, {width, width}, -1);
    return silu(gate) * up;
};

using matrix = to::tensor<float, to::dyn, to::dyn>;
static_assert(to::plan<matrix>(swiglu).stage_count() == 1);

int main() {
    const int tokens = 17;
    const int width = 345;
    matrix projected({tokens, 2 * width});
    example::randomize(projected, 1);

    const auto hidden = to::run(to::host{}, swiglu, projected);

    example::worst_error error;
    for (int t = 0; t < tokens; ++t) {
        for (int i = 0; i < width; ++i) {
            const double gate = projected(t, i);
            error.note(hidden(t, i), gate / (1 + std::exp(-gate)) * projected(t, width + i));
        }
    }
    return error.report(1e-6);
}
