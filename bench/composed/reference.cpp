// Each composed formula as the obvious f64 loops.
#include "../reference.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace bench {
namespace {

template <class T>
std::vector<double> row_times(const std::vector<double>& x, const T* matrix, std::int64_t columns, bool transposed) {
    std::vector<double> y(columns);
    for (std::int64_t c = 0; c < columns; ++c)
        for (std::int64_t k = 0; k < std::ssize(x); ++k)
            y[c] += x[k] * matrix[transposed ? c * std::ssize(x) + k : k * columns + c];
    return y;
}

void take_softmax(std::vector<double>& x) {
    const double most = std::ranges::max(x);
    for (double& each : x) each = std::exp(each - most);
    const double total = std::accumulate(x.begin(), x.end(), 0.0);
    for (double& each : x) each /= total;
}

} // namespace

std::vector<double> composed_row(const problem& p, std::int64_t row) {
    const float* a = static_cast<const float*>(p.inputs[0]) + row * p.depth;
    const float* b = static_cast<const float*>(p.inputs[1]) + row / p.rows * p.depth * p.hidden;
    const float* c = static_cast<const float*>(p.inputs[2]) + row / p.rows * p.hidden * p.columns;
    std::vector<double> x(a, a + p.depth);
    const auto update = [&](const auto& f) {
        for (std::int64_t k = 0; k < std::ssize(x); ++k) x[k] = f(x[k], k);
    };
    switch (p.composed) {
    case formula::costly_row:
        update([&](double each, std::int64_t k) { return each * std::sin(std::exp(std::tanh(double{p.bias[k]}))); });
        break;
    case formula::classifier:
        x = row_times(x, b, p.columns, false);
        update([&](double each, std::int64_t k) { return each + p.bias[k]; });
        take_softmax(x);
        break;
    case formula::norm_then_product: {
        const double mean = std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / static_cast<double>(p.depth);
        update([&](double each, std::int64_t k) { return each / std::sqrt(mean + epsilon) * p.scale[k]; });
        return row_times(x, b, p.columns, false);
    }
    case formula::mlp:
        x = row_times(x, b, p.hidden, false);
        update([](double each, std::int64_t) { return each * (1 + std::erf(each / std::numbers::sqrt2)) / 2; });
        return row_times(x, c, p.columns, false);
    case formula::attention:
        x = row_times(x, b, p.hidden, true);
        update([](double each, std::int64_t) { return each * attention_scale; });
        take_softmax(x);
        return row_times(x, c, p.columns, false);
    case formula::widened_weights:
        x = row_times(x, static_cast<const std::int8_t*>(p.inputs[1]), p.columns, true);
        update([&](double each, std::int64_t k) { return each * p.scale[k]; });
        break;
    }
    return x;
}

} // namespace bench
