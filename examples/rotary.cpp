// Rotary position embedding of queries, with the angles looked up by position, in one pass.
#include "check.hpp"

#include <tensorops/tensorops.hpp>

namespace to = tensorops;

constexpr auto rotate = [](to::value queries, to::value cos, to::value sin, to::value positions) {
    return rotary_embedding(queries, cos, sin, positions);
};

constexpr int features = 64;
constexpr int pairs = features / 2;
using heads = to::tensor<float, to::dyn, to::dyn, to::dyn, features>; // batch, head, token
using table = to::tensor<float, to::dyn, pairs>;
using ids = to::tensor<std::int64_t, to::dyn>;
static_assert(to::plan<heads, table, table, ids>(rotate).stage_count() == 1);

int main() {
    auto angle = [](std::int64_t position, int pair) {
        return static_cast<double>(position) * std::pow(10000.0, -2.0 * pair / features);
    };
    table cos({128, pairs});
    table sin({128, pairs});
    for (int p = 0; p < 128; ++p)
        for (int i = 0; i < pairs; ++i) {
            cos(p, i) = std::cos(angle(p, i));
            sin(p, i) = std::sin(angle(p, i));
        }
    heads queries({1, 4, 9, features});
    example::randomize(queries, 1);
    ids positions({9});
    for (int t = 0; t < 9; ++t) positions(t) = 100 + t;

    const auto rotated = to::run(to::host{}, rotate, queries, cos, sin, positions);

    example::worst_error error;
    for (int h = 0; h < 4; ++h) {
        for (int t = 0; t < 9; ++t) {
            for (int i = 0; i < pairs; ++i) {
                const double a = queries(0, h, t, i);
                const double b = queries(0, h, t, i + pairs);
                const double turn = angle(positions(t), i);
                error.note(rotated(0, h, t, i), a * std::cos(turn) - b * std::sin(turn));
                error.note(rotated(0, h, t, i + pairs), a * std::sin(turn) + b * std::cos(turn));
            }
        }
    }
    return error.report(1e-6);
}
