// What the contenders are asked to compute, in terms that favour none of them: extents and raw buffers.
#pragma once

#include <array>
#include <cstdint>
#include <functional>

namespace bench {

/// Below, a, b, c and d are `problem::inputs`: row-major, rows x columns.
enum class workload {
    scaled_sum,          ///< scales[0] * a + scales[1] * b + scales[2] * c + scales[3] * d
    bias_gelu_residual,  ///< gelu(a + bias) + b, with the exact GELU
    softmax,             ///< of each row of a
    residual_layer_norm, ///< of each row of a + b, with scale and bias
    rms_norm,            ///< of each row of a, with scale
    row_sums,            ///< rows x 1
    column_sums,         ///< 1 x columns
    transpose,           ///< columns x rows
    nchw_to_nhwc,        ///< `batch` images of `rows` channels and `columns` pixels, each transposed
    embedding_bag,       ///< `bags` sums of the rows of a that `indices` names
    matmul,              ///< relu(a b + bias), `batch` times, where a is rows x depth and b is depth x columns
    composed,            ///< a `formula` of several stages
};

/// Below, a is rows x depth, b is depth x hidden and c is hidden x columns. Without c, `hidden` is `columns`.
enum class formula {
    costly_row,        ///< a * sin(exp(tanh(bias)))
    classifier,        ///< softmax(a b + bias)
    norm_then_product, ///< rms_norm(a, scale) b
    mlp,               ///< gelu(a b) c
    attention,         ///< softmax(a b * attention_scale) c, `batch` times, where b is stored transposed
    widened_weights,   ///< a b, where b is stored transposed, as int8 with a scale for each column
};

enum class element { f32, bf16, f16 };

inline constexpr float epsilon = 1e-5F;
inline constexpr float attention_scale = 0.125F;
inline constexpr int static_extent = 16;

struct problem {
    workload work = workload::scaled_sum;
    element type = element::f32; ///< of the inputs and the output
    std::int64_t batch = 1;
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    int threads = 1;

    std::array<const void*, 4> inputs{};
    void* output = nullptr;
    std::array<float, 4> scales{0.5F, 2.0F, -1.5F, 0.25F};
    const float* scale = nullptr; ///< one per column
    const float* bias = nullptr;  ///< one per column

    std::int64_t depth = 0;
    bool transposed = false; ///< whether matmul's b is stored as columns x depth
    bool is_packed = false;  ///< whether a library may put matmul's b in a layout of its own, before it is timed
    bool is_static = false;  ///< whether a library may compile matmul for its extents, which are then `static_extent`

    formula composed = formula::costly_row;
    std::int64_t hidden = 0;

    std::int64_t bags = 0;
    std::int64_t index_count = 0;
    const std::int64_t* indices = nullptr;
    const std::int64_t* offsets = nullptr; ///< where each bag starts in `indices`, and then where the last one ends
};

/// Computes a problem's output. Whatever can be done ahead of time was done by the factory that made it.
using runner = std::function<void()>;

// The factories. Each gives an empty runner for a problem that its library can't do on this machine.
runner prepare_tensorops(const problem& p);
runner prepare_onednn(const problem& p);
runner prepare_eigen(const problem& p);

// What they hand matmul to.
runner prepare_tensorops_matmul(const problem& p);
runner prepare_onednn_matmul(const problem& p);
runner prepare_eigen_matmul(const problem& p);

// And the composed formulas.
runner prepare_tensorops_composed(const problem& p);
runner prepare_onednn_composed(const problem& p);
runner prepare_eigen_composed(const problem& p);

} // namespace bench
