// matmul, bias and ReLU in Eigen: its blocked product, then one pass over the result.
#include "../workloads.hpp"

#include <Eigen/Core>

namespace bench {
namespace {

using Eigen::Dynamic;

template <int Extent, int Order = Eigen::RowMajor>
using matrix = Eigen::Matrix<float, Extent, Extent, Order>;

template <int Extent, int Order>
void multiply(const problem& p, std::int64_t i) {
    const Eigen::Map<const matrix<Extent>> a(static_cast<const float*>(p.inputs[0]) + i * p.rows * p.depth, p.rows,
                                             p.depth);
    const Eigen::Map<const matrix<Extent, Order>> b(static_cast<const float*>(p.inputs[1]) + i * p.depth * p.columns,
                                                    p.depth, p.columns);
    const Eigen::Map<const Eigen::Matrix<float, 1, Extent>> bias(p.bias, p.columns);
    Eigen::Map<matrix<Extent>> out(static_cast<float*>(p.output) + i * p.rows * p.columns, p.rows, p.columns);
    if constexpr (Extent == Dynamic) {
        out.noalias() = a * b;
    } else {
        // At a small fixed size, this is faster than the blocked product.
        out.noalias() = a.lazyProduct(b);
    }
    // A loop over rows is faster than rowwise().
    for (Eigen::Index r = 0; r < out.rows(); ++r) out.row(r) = (out.row(r) + bias).cwiseMax(0.0F);
}

} // namespace

runner prepare_eigen_matmul(const problem& p) {
    if (p.is_static) return [p] { multiply<static_extent, Eigen::RowMajor>(p, 0); };
    const auto one = p.transposed ? multiply<Dynamic, Eigen::ColMajor> : multiply<Dynamic, Eigen::RowMajor>;
    return [p, one] {
        Eigen::setNbThreads(p.threads);
        if (p.batch == 1) return one(p, 0);
#pragma omp parallel for num_threads(p.threads) schedule(static)
        for (std::int64_t i = 0; i < p.batch; ++i) one(p, i);
    };
}

} // namespace bench
