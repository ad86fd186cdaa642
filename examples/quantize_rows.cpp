// Symmetric int8 quantisation with a scale for each row, giving the values and the scales in one pass.
#include "check.hpp"

#include <tensorops/tensorops.hpp>

namespace to = tensorops;

constexpr auto quantize_rows = [](to::value x) {
    const auto largest = reduce_max(abs(x), {-1});
    const auto scale = where(largest > 0, largest / 127, 1);
    return std::tuple{to::quantize_linear<std::int8_t>(x, scale), scale};
};

using matrix = to::tensor<float, to::dyn, to::dyn>;
static_assert(to::plan<matrix>(quantize_rows).stage_count() == 1);

int main() {
    const int rows = 21;
    const int width = 500;
    matrix x({rows, width});
    example::randomize(x, 1);
    for (int i = 0; i < width; ++i) {
        x(0, i) = 0;
        x(1, i) *= 1000;
    }

    const auto [values, scales] = to::run(to::host{}, quantize_rows, x);

    example::worst_error error;
    for (int r = 0; r < rows; ++r) {
        float largest = 0;
        for (int i = 0; i < width; ++i) largest = std::fmax(largest, std::abs(x(r, i)));
        const float scale = largest > 0 ? largest / 127 : 1;
        error.note(scales(r, 0), scale);
        for (int i = 0; i < width; ++i) error.note(values(r, i), std::nearbyint(x(r, i) / scale));
    }
    return error.report(0);
}
