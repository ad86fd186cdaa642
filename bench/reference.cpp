// Each workload as the obvious f64 loop, and the comparison of an output with it.
#include "reference.hpp"

#include "element_types.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>
#include <sstream>

namespace bench {
namespace {

using std::int64_t;

struct extents {
    int64_t rows, columns;
};

extents output_extents(const problem& p) {
    switch (p.work) {
    case workload::row_sums: return {p.rows, 1};
    case workload::column_sums: return {1, p.columns};
    case workload::transpose:
    case workload::nchw_to_nhwc: return {p.batch * p.columns, p.rows};
    case workload::embedding_bag: return {p.bags, p.columns};
    case workload::composed:
    case workload::matmul: return {p.batch * p.rows, p.columns};
    default: return {p.rows, p.columns};
    }
}

double element_at(element type, const void* data, int64_t i) {
    return with_type(type, [&]<class T>(T) -> double { return static_cast<float>(static_cast<const T*>(data)[i]); });
}

double sum_of(const std::vector<double>& x) { return std::accumulate(x.begin(), x.end(), 0.0); }

double mean_square(const std::vector<double>& x) {
    return std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / static_cast<double>(x.size());
}

std::vector<double> output_row(const problem& p, int64_t row) {
    const auto in = [&](int i, int64_t r, int64_t c) { return element_at(p.type, p.inputs[i], r * p.columns + c); };
    std::vector<double> y(output_extents(p).columns);
    const auto assign = [&](const auto& formula) {
        for (int64_t c = 0; c < std::ssize(y); ++c) y[c] = formula(c);
    };
    switch (p.work) {
    case workload::scaled_sum:
        for (int i = 0; i < 4; ++i) assign([&](int64_t c) { return y[c] + p.scales[i] * in(i, row, c); });
        break;
    case workload::bias_gelu_residual:
        assign([&](int64_t c) { return in(0, row, c) + p.bias[c]; });
        assign([&](int64_t c) { return y[c] * (1 + std::erf(y[c] / std::numbers::sqrt2)) / 2 + in(1, row, c); });
        break;
    case workload::softmax:
        assign([&](int64_t c) { return std::exp(in(0, row, c)); }); // the suite's inputs are far from overflow
        assign([&, total = sum_of(y)](int64_t c) { return y[c] / total; });
        break;
    case workload::residual_layer_norm:
        assign([&](int64_t c) { return in(0, row, c) + in(1, row, c); });
        assign([&, mean = sum_of(y) / static_cast<double>(p.columns)](int64_t c) { return y[c] - mean; });
        assign(
            [&, rms = std::sqrt(mean_square(y) + epsilon)](int64_t c) { return y[c] / rms * p.scale[c] + p.bias[c]; });
        break;
    case workload::rms_norm:
        assign([&](int64_t c) { return in(0, row, c); });
        assign([&, rms = std::sqrt(mean_square(y) + epsilon)](int64_t c) { return y[c] / rms * p.scale[c]; });
        break;
    case workload::row_sums:
        for (int64_t c = 0; c < p.columns; ++c) y[0] += in(0, row, c);
        break;
    case workload::column_sums:
        for (int64_t r = 0; r < p.rows; ++r) assign([&](int64_t c) { return y[c] + in(0, r, c); });
        break;
    case workload::transpose:
    case workload::nchw_to_nhwc:
        assign([&](int64_t c) { return in(0, row / p.columns * p.rows + c, row % p.columns); });
        break;
    case workload::embedding_bag:
        for (int64_t i = p.offsets[row]; i < p.offsets[row + 1]; ++i) {
            assign([&](int64_t c) { return y[c] + in(0, p.indices[i], c); });
        }
        break;
    case workload::composed: return composed_row(p, row);
    case workload::matmul: {
        const float* a = static_cast<const float*>(p.inputs[0]) + row * p.depth;
        const float* b = static_cast<const float*>(p.inputs[1]) + row / p.rows * p.depth * p.columns;
        for (int64_t k = 0; k < p.depth; ++k) {
            assign(
                [&](int64_t c) { return y[c] + double{a[k]} * b[p.transposed ? c * p.depth + k : k * p.columns + c]; });
        }
        assign([&](int64_t c) { return std::max(y[c] + p.bias[c], 0.0); });
        break;
    }
    }
    return y;
}

/// Relative to the expected value plus a typical one. It allows a 16-bit type two roundings, and f32 a naive sum.
double tolerance_of(element type) {
    switch (type) {
    case element::bf16: return 0x1p-7;
    case element::f16: return 0x1p-10;
    default: return 1e-4;
    }
}

} // namespace

int64_t output_size(const problem& p) { return output_extents(p).rows * output_extents(p).columns; }

reference::reference(const problem& described) : p(described) {
    constexpr int64_t sample_size = 1 << 20;
    const int64_t work = std::max({output_size(p) * (1 + p.depth / 32), p.batch * p.rows * p.columns,
                                   p.batch * p.rows * p.hidden * (1 + p.depth / 32)});
    const int64_t step = work / sample_size | 1; // odd, so that it reaches every position in a tile
    const int64_t last = output_extents(p).rows - 1;
    for (int64_t row = 0; row < last; row += step) rows.push_back(row);
    rows.push_back(last);
    for (const int64_t row : rows) std::ranges::copy(output_row(p, row), std::back_inserter(expected));
}

std::string reference::fault_in(const runner& run) const {
    // All bits set is a NaN in each of the types.
    std::memset(p.output, 0xff, output_size(p) * size_of(p.type));
    run();

    const auto count_unwritten = [&]<class Bits>(Bits poison) {
        const auto* bytes = static_cast<const char*>(p.output);
        int64_t count = 0;
        for (int64_t i = 0, size = output_size(p); i < size; ++i) {
            Bits bits;
            std::memcpy(&bits, bytes + i * sizeof bits, sizeof bits);
            count += bits == poison;
        }
        return count;
    };
    const auto unwritten = p.type == element::f32 ? count_unwritten(UINT32_MAX) : count_unwritten(uint16_t{UINT16_MAX});
    if (unwritten > 0) return std::to_string(unwritten) + " elements were not written";

    const int64_t columns = output_extents(p).columns;
    const double typical = std::sqrt(mean_square(expected));
    const double subnormal_spacing = p.type == element::f16 ? 0x1p-24 : 0;
    auto wanted = expected.begin();
    for (const int64_t row : rows) {
        for (int64_t column = 0; column < columns; ++column, ++wanted) {
            const double got = element_at(p.type, p.output, row * columns + column);
            const double allowed = tolerance_of(p.type) * (std::abs(*wanted) + typical) + subnormal_spacing;
            if (std::abs(got - *wanted) <= allowed) continue;
            std::ostringstream fault;
            fault << "element (" << row << ", " << column << ") is " << got << ", not " << *wanted;
            return fault.str();
        }
    }
    return {};
}

} // namespace bench
