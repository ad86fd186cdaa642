// A residual add and an RMS norm in one pass, giving both the new residual and its norm.
#include "check.hpp"

#include <tensorops/tensorops.hpp>

namespace to = tensorops;

constexpr auto add_and_norm = [](to::value x, to::value residual, to::value scale) {
    const auto sum = x + residual;
    return std::tuple{sum, rms_norm(sum, scale, {.epsilon = 1e-6})};
};

using matrix = to::tensor<float, to::dyn, to::dyn>;
using vector = to::tensor<float, to::dyn>;
static_assert(to::plan<matrix, matrix, vector>(add_and_norm).stage_count() == 1);

int main() {
    const int tokens = 33;
    const int width = 777;
    matrix x({tokens, width});
    matrix residual({tokens, width});
    vector scale({width});
    example::randomize(x, 1);
    example::randomize(residual, 2);
    example::randomize(scale, 3);
    const matrix before = residual.clone();

    matrix normed({tokens, width});
    to::run_into(to::host{}, add_and_norm, std::tie(residual, normed), x, residual, scale);

    example::worst_error error;
    for (int t = 0; t < tokens; ++t) {
        double squares = 0;
        for (int i = 0; i < width; ++i) squares += std::pow(x(t, i) + before(t, i), 2);
        for (int i = 0; i < width; ++i) {
            const double sum = x(t, i) + before(t, i);
            error.note(residual(t, i), sum);
            error.note(normed(t, i), sum / std::sqrt(squares / width + 1e-6) * scale(i));
        }
    }
    return error.report(1e-5);
}
