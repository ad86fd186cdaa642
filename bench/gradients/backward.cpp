// Derived backward passes, as C functions for compare_gradients.py. Each takes rows, columns, its inputs, its cotangent
// and then its outputs. All extents are dynamic.
#include <tensorops/tensorops.hpp>

namespace to = tensorops;
using to::dyn;
using to::value;

namespace {

using matrix = to::view<float, dyn, dyn>;
using vector = to::view<float, dyn>;
using size = std::int64_t;
constexpr to::host one_thread{.threads = 1};

} // namespace

extern "C" {

void rms_norm_backward(size m, size n, float* x, float* scale, float* given, float* of_x, float* of_scale) {
    to::run_into(one_thread, to::vjp([](value a, value b) { return rms_norm(a, b); }),
                 std::tuple{matrix(of_x, {m, n}), vector(of_scale, {n})}, matrix(x, {m, n}), vector(scale, {n}),
                 matrix(given, {m, n}));
}

void swiglu_backward(size m, size n, float* gate, float* up, float* given, float* of_gate, float* of_up) {
    to::run_into(one_thread, to::vjp([](value a, value b) { return silu(a) * b; }),
                 std::tuple{matrix(of_gate, {m, n}), matrix(of_up, {m, n})}, matrix(gate, {m, n}), matrix(up, {m, n}),
                 matrix(given, {m, n}));
}

void softmax_backward(size m, size n, float* x, float* given, float* of_x) {
    to::run_into(one_thread, to::vjp([](value a) { return softmax(a); }), matrix(of_x, {m, n}), matrix(x, {m, n}),
                 matrix(given, {m, n}));
}

void cross_entropy_backward(size m, size n, float* scores, size* labels, float* given, float* of_scores) {
    const auto loss = [](value a, value b) { return cross_entropy(a, b, {.reduction = to::loss::none}); };
    to::run_into(one_thread, to::vjp<0>(loss), matrix(of_scores, {m, n}), matrix(scores, {m, n}),
                 to::view<size, dyn>(labels, {m}), vector(given, {m}));
}
}
