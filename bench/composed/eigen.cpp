// The composed formulas in Eigen, fused by hand: each thread takes blocks of rows through all the steps.
#include "../workloads.hpp"

#include <Eigen/Core>
#include <omp.h>
#include <unsupported/Eigen/SpecialFunctions>

#include <algorithm>
#include <numbers>
#include <vector>

namespace bench {
namespace {

using Eigen::Index;
using matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using byte_matrix = Eigen::Matrix<std::int8_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using given = Eigen::Map<const matrix>;
using given_row = Eigen::Map<const Eigen::RowVectorXf>;
using written = Eigen::Map<matrix>;

constexpr Index block_rows = 256, widened_rows = 64;

void take_softmax(written x) {
    for (Index r = 0; r < x.rows(); ++r) {
        auto row = x.row(r).array();
        row = (row - row.maxCoeff()).exp();
        row *= 1 / row.sum();
    }
}

/// `room` holds what passes between the steps.
void run_rows(const problem& p, Index head, Index first, Index rows, float* room) {
    const auto input = [&](int i, Index offset) { return static_cast<const float*>(p.inputs[i]) + offset; };
    const given a(input(0, (head * p.rows + first) * p.depth), rows, p.depth);
    const given b(input(1, head * p.depth * p.hidden), p.depth, p.hidden);
    const given c(input(2, head * p.hidden * p.columns), p.hidden, p.columns);
    written out(static_cast<float*>(p.output) + (head * p.rows + first) * p.columns, rows, p.columns);
    written between(room, rows, p.composed == formula::norm_then_product ? p.depth : p.hidden);
    switch (p.composed) {
    case formula::costly_row:
        between.row(0) = given_row(p.bias, p.columns).array().tanh().exp().sin();
        for (Index r = 0; r < rows; ++r) out.row(r) = a.row(r).cwiseProduct(between.row(0));
        break;
    case formula::classifier:
        out.noalias() = a * b;
        for (Index r = 0; r < rows; ++r) out.row(r) += given_row(p.bias, p.columns);
        take_softmax(out);
        break;
    case formula::norm_then_product:
        for (Index r = 0; r < rows; ++r) {
            const float factor = 1 / std::sqrt(a.row(r).squaredNorm() / static_cast<float>(p.depth) + epsilon);
            between.row(r) = a.row(r).cwiseProduct(given_row(p.scale, p.depth)) * factor;
        }
        out.noalias() = between * b;
        break;
    case formula::mlp:
        between.noalias() = a * b;
        between.array() *= 0.5F + 0.5F * (between.array() * (1 / std::numbers::sqrt2_v<float>)).erf();
        out.noalias() = between * c;
        break;
    case formula::attention:
        between.noalias() = attention_scale * (a * given(b.data(), p.hidden, p.depth).transpose());
        take_softmax(between);
        out.noalias() = between * c;
        break;
    case formula::widened_weights: break;
    }
}

/// Widens some of the weights into cache, and scales their sums.
void run_columns(const problem& p, Index first, Index count, float* room) {
    const Eigen::Map<const byte_matrix> bytes(static_cast<const std::int8_t*>(p.inputs[1]) + first * p.depth, count,
                                              p.depth);
    const given a(static_cast<const float*>(p.inputs[0]), p.rows, p.depth);
    written widened(room, count, p.depth);
    auto out = written(static_cast<float*>(p.output), p.rows, p.columns).middleCols(first, count);
    widened = bytes.cast<float>();
    // For a few rows, a product with each is faster than one that packs the weights.
    for (Index r = 0; r < p.rows && p.rows <= 4; ++r) out.row(r).noalias() = a.row(r) * widened.transpose();
    if (p.rows > 4) out.noalias() = a * widened.transpose();
    for (Index r = 0; r < p.rows; ++r) out.row(r).array() *= given_row(p.scale + first, count).array();
}

} // namespace

runner prepare_eigen_composed(const problem& p) {
    const bool widens = p.composed == formula::widened_weights;
    const Index all = widens ? p.columns : p.rows;
    const Index step = !widens ? block_rows : p.rows <= 4 ? widened_rows / 4 : widened_rows;
    const Index blocks = (all + step - 1) / step;
    return [=, rooms = std::vector(p.threads, Eigen::VectorXf(step * std::max(p.depth, p.hidden)))]() mutable {
        Eigen::setNbThreads(1);
#pragma omp parallel for num_threads(p.threads) schedule(static)
        for (Index i = 0; i < p.batch * blocks; ++i) {
            const Index first = i % blocks * step;
            float* room = rooms[omp_get_thread_num()].data();
            if (widens)
                run_columns(p, first, std::min(step, all - first), room);
            else
                run_rows(p, i / blocks, first, std::min(step, all - first), room);
        }
    };
}

} // namespace bench
