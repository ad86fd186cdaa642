// Softmax over the first columns of each row, where how many is known only at run time, in one pass.
#include "check.hpp"

#include <tensorops/tensorops.hpp>

namespace to = tensorops;

constexpr auto masked_softmax = [](to::value scores, to::value length) {
    return softmax(where(iota(scores, -1) < length, scores, -INFINITY), -1);
};

using matrix = to::tensor<float, to::dyn, to::dyn>;
static_assert(to::plan<matrix, int>(masked_softmax).stage_count() == 1);

int main() {
    const int rows = 12;
    const int width = 200;
    matrix scores({rows, width});
    example::randomize(scores, 1);
    matrix weights({rows, width});
    auto call = to::prepare(to::host{}, masked_softmax, weights, scores, 1);

    example::worst_error error;
    for (const int length : {1, 77, width}) {
        call(weights, scores, length);
        for (int r = 0; r < rows; ++r) {
            double total = 0;
            for (int i = 0; i < length; ++i) total += std::exp(scores(r, i));
            for (int i = 0; i < width; ++i) error.note(weights(r, i), i < length ? std::exp(scores(r, i)) / total : 0);
        }
    }
    return error.report(1e-6);
}
