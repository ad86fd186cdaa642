// The workloads in tensorops on the host.
#include "element_types.hpp"
#include "functions.hpp"

#include <cmath>

namespace bench {
namespace {

namespace to = tensorops;
using to::dyn;

constexpr auto nchw_to_nhwc = [](to::value x) { return to::transpose(x, {0, 2, 3, 1}); };

template <class T>
runner prepare(const problem& p) {
    const to::host executor{.threads = p.threads};
    if (p.work != workload::nchw_to_nhwc) return functions::prepare_on<T>(executor, p);
    const std::int64_t side = std::lround(std::sqrt(p.columns)); // the suite's images are square
    return functions::prepared(
        executor, nchw_to_nhwc,
        to::view<T, dyn, dyn, dyn, dyn>(static_cast<T*>(p.output), {p.batch, side, side, p.rows}),
        to::view<const T, dyn, dyn, dyn, dyn>(static_cast<const T*>(p.inputs[0]), {p.batch, p.rows, side, side}));
}

} // namespace

runner prepare_tensorops(const problem& p) {
    if (p.work == workload::matmul) return prepare_tensorops_matmul(p);
    if (p.work == workload::composed) return prepare_tensorops_composed(p);
    return with_type(p.type, [&]<class T>(T) { return prepare<T>(p); });
}

} // namespace bench
