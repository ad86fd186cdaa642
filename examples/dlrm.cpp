// The forward pass of DLRM, a recommendation model, as one function: embedding bags, their interaction, and two MLPs.
#include "model_check.hpp"

#include <array>

namespace {

namespace to = tensorops;
using to::dyn;
using to::value;

constexpr int dense_features = 13;
constexpr int tables = 3;
constexpr int vectors = tables + 1; // one from each table, and one from the dense features
constexpr int pairs = vectors * tables / 2;
constexpr int width = 16;
constexpr int hidden = 64;

using per_table = std::array<value, tables>;

constexpr auto dlrm = [](value dense, per_table table, per_table indices, per_table offsets, value w1, value b1,
                         value w2, value b2, value w3, value b3, value w4, value b4) {
    const value bottom = relu(matmul(relu(matmul(dense, w1) + b1), w2) + b2);
    const auto bag = [&](std::size_t t) { return embedding_bag(table[t], indices[t], offsets[t]); };
    const value all = reshape(to::concat({bottom, bag(0), bag(1), bag(2)}, 1), {0, vectors, width});
    const value dots = reshape(matmul(all, transpose(all, {0, 2, 1})), {0, vectors * vectors});
    const value below_diagonal = gather(dots, to::literal<int>({pairs}, {4, 8, 9, 12, 13, 14}), 1);
    const value top = relu(matmul(to::concat({bottom, below_diagonal}, 1), w3) + b3);
    return sigmoid(matmul(top, w4) + b4);
};

using embeddings = to::tensor<float, dyn, width>;
using integers = to::tensor<std::int64_t, dyn>;

struct model {
    std::array<embeddings, tables> table{example::random<embeddings>({1000, width}, 0.3F),
                                         example::random<embeddings>({300, width}, 0.3F),
                                         example::random<embeddings>({50, width}, 0.3F)};
    example::linear<dense_features, hidden> bottom_1;
    example::linear<hidden, width> bottom_2;
    example::linear<width + pairs, hidden> top_1;
    example::linear<hidden, 1> top_2;
};

/// Sample i has i % 5 indices into each table.
struct samples {
    to::tensor<float, dyn, dense_features> dense;
    std::array<integers, tables> indices, offsets;

    samples(const model& m, std::int64_t count) : dense(example::random<decltype(dense)>({count, dense_features}, 1)) {
        std::mt19937 generator(2);
        for (std::size_t t = 0; t < tables; ++t) {
            offsets[t] = integers({count});
            std::int64_t total = 0;
            for (std::int64_t i = 0; i < count; ++i) {
                offsets[t](i) = total;
                total += i % 5;
            }
            indices[t] = integers({total});
            std::uniform_int_distribution<std::int64_t> any_row(0, m.table[t].extent(0) - 1);
            for (std::int64_t& index : indices[t]) index = any_row(generator);
        }
    }
};

reference::array exact_dlrm(const model& m, const samples& s) {
    using reference::array;
    std::vector<array> all{relu(m.bottom_2.exact(relu(m.bottom_1.exact(reference::from(s.dense)))))};
    for (std::size_t t = 0; t < tables; ++t) {
        all.emplace_back(to::dtype::f32, all[0].extents, [&](const reference::index& at) {
            reference::number sum;
            for (std::int64_t i = 0; i < at[0] % 5; ++i)
                sum.value += m.table[t](s.indices[t](s.offsets[t](at[0]) + i), at[1]);
            return sum;
        });
    }
    array features = all[0];
    for (std::size_t i = 0; i < vectors; ++i)
        for (std::size_t j = 0; j < i; ++j)
            features = reference::concat({features, reduce_sum(all[i] * all[j], {1})}, 1);
    return sigmoid(m.top_2.exact(relu(m.top_1.exact(features))));
}

} // namespace

int main() {
    constexpr std::int64_t count = 100;
    const model m;
    const samples s(m, count);
    to::tensor<float, dyn, 1> clicks({count, 1});
    const auto call = to::prepare(to::host{}, dlrm, clicks, s.dense, m.table, s.indices, s.offsets, m.bottom_1.weight,
                                  m.bottom_1.bias, m.bottom_2.weight, m.bottom_2.bias, m.top_1.weight, m.top_1.bias,
                                  m.top_2.weight, m.top_2.bias);
    call();
    std::cout << call << count << " samples: " << call.stage_count() << " stages, " << call.workspace_bytes()
              << " bytes of workspace, ";
    return example::matches(clicks, exact_dlrm(m, s)) ? 0 : 1;
}
