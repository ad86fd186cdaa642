// The same softmax as one Eigen Tensor expression.
#include <unsupported/Eigen/CXX11/Tensor>

template <class T>
using matrix = Eigen::TensorMap<Eigen::Tensor<T, 2, Eigen::RowMajor>>;

void softmax(matrix<float> out, const matrix<const float>& x) {
    const auto over_each_row = [&](const auto& per_row) {
        return per_row.eval()
            .reshape(Eigen::array<Eigen::Index, 2>{x.dimension(0), 1})
            .broadcast(Eigen::array<Eigen::Index, 2>{1, x.dimension(1)});
    };
    const Eigen::array<Eigen::Index, 1> last_axis{1};
    const auto e = (x - over_each_row(x.maximum(last_axis))).exp();
    out = e / over_each_row(e.sum(last_axis));
}
