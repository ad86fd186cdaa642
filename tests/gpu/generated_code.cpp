// The headline kernels, compiled only so that check_generated_code.py can read their machine code.
#include <tensorops/gpu.hpp>

#include <cmath>

namespace to = tensorops;
using to::dyn;
using to::value;

using input = to::view<const float, dyn, dyn>;
using output = to::view<float, dyn, dyn>;
using per_column = to::view<const float, dyn>;
using integers = to::view<const std::int64_t, dyn>;

constexpr auto softmax_of_rows = [](value x) { return softmax(x, -1); };

void launch_scaled_sum(output y, input a, input b) {
    to::run_into(to::gpu{}, [](value a, value b) { return to::scaled_sum({0.5F, 2.0F}, {a, b}); }, y, a, b);
}

void launch_softmax(output y, input x) { to::run_into(to::gpu{}, softmax_of_rows, y, x); }

void launch_layer_norm(output y, input x, per_column scale, per_column bias) {
    to::run_into(to::gpu{}, [](value x, value s, value b) { return layer_norm(x, s, b, {}); }, y, x, scale, bias);
}

void launch_bag(output y, input table, integers indices, integers offsets) {
    to::run_into(
        to::gpu{}, [](value t, value i, value o) { return embedding_bag(t, i, o, {}); }, y, table, indices, offsets);
}

void launch_matmul(output y, input a, to::view<const float, dyn, 256> b, to::view<const float, 256> bias) {
    to::run_into(to::gpu{}, [](value a, value b, value c) { return relu(matmul(a, b) + c); }, y, a, b, bias);
}

void launch_widened(output y, input a, to::view<const std::int8_t, 256, dyn> w, to::view<const float, 256, 1> scale,
                    to::view<const float, 256> bias) {
    constexpr auto layer = [](value a, value w, value s, value c) {
        return matmul(a, transpose(to::convert<float>(w) * s)) + c;
    };
    to::run_into(to::gpu{}, layer, y, a, w, scale, bias);
}

__global__ void block_softmax(to::view<float, dyn, 1024> y, to::view<const float, dyn, 1024> x, to::fault_log log) {
    to::run_into(to::block<256>{log}, softmax_of_rows, y[blockIdx.x], x[blockIdx.x]);
}

__global__ void wave_softmax(to::view<float, dyn, 256> y, to::view<const float, dyn, 256> x) {
    to::fragment<float, to::wave, 256, 4> row;
    to::run_into(to::wave{}, [](value x) { return x * x; }, row, x[blockIdx.x]);
    to::run_into(to::wave{}, softmax_of_rows, y[blockIdx.x], row);
}

__global__ void attention_step(to::view<float, 16, 64> y, to::view<const float, 16, 32> x, int steps) {
    using layout = std::conditional_t<to::wave::size() == 64, to::mfma_16x16, to::mma_16x8>;
    constexpr auto step = [](value scores, value out, value most, value shift) {
        const value masked = where(iota(scores, 1) <= iota(scores, 0) + shift, scores, -INFINITY);
        const value new_most = max(most, reduce_max(masked, {1}));
        return std::tuple{out * exp(most - new_most) + reduce_sum(exp(masked - new_most), {1}), new_most};
    };
    to::fragment_2d<float, layout, 16, 64> out;
    to::fragment_2d<float, layout, 16, 1> most;
    for (int i = 0; i < steps; ++i) to::run_into(to::wave{}, step, std::tie(out, most), x, out, most, i);
    for (int i = 0; i < out.own_rows * out.own_columns; ++i) y.data()[i * 64 + threadIdx.x] = out.data()[i];
}

struct quick_sine {
    static constexpr auto kind = to::kind::pointwise;
    static constexpr std::string_view name() { return "quick_sine"; }
    static constexpr to::shape compute_shape(to::shapes in) { return in[0]; }
    template <class V>
    static constexpr V compute(V x) {
        return to::sin(x);
    }
    static __device__ float compute_on_device(float x) { return __sinf(x); }
};

void launch_intrinsic(to::view<float, 4096> y, to::view<const float, 4096> x) {
    to::run_into(to::gpu{}, [](value v) { return to::apply(quick_sine{}, v); }, y, x);
}

// Kernels with the faults that the check looks for, to show that it finds them.

__global__ void planted_scratch(float* y, const int* x) {
    float spilled[256]{};
    for (int i = 0; i < x[0]; ++i) spilled[x[i]] += 1;
    y[threadIdx.x] = spilled[x[threadIdx.x]];
}

__global__ void planted_nothing() {}
