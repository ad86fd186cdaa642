// The 16 x 16 scaled sum on Eigen's fixed-size arrays.
#include "small_calls.hpp"

#include <Eigen/Core>

namespace bench {

runner prepare_eigen_fixed(const problem& p) {
    if (!is_small_call(p)) return {};
    return [p] {
        using array = Eigen::Array<float, small_side, small_side>;
        const auto term = [&](int i) {
            return p.scales[i] * Eigen::Map<const array, Eigen::Aligned64>(static_cast<const float*>(p.inputs[i]));
        };
        Eigen::Map<array, Eigen::Aligned64>(static_cast<float*>(p.output)) = term(0) + term(1) + term(2) + term(3);
    };
}

} // namespace bench
