// Kernels on 16-bit rows, compiled only so that count_instructions.py can hold them to their limits.
#include <tensorops/gpu.hpp>

namespace to = tensorops;
using to::dyn;
using to::value;

using input = to::view<const to::bfloat16, dyn, 4096>;
using output = to::view<to::bfloat16, dyn, 4096>;
using heads = to::view<const to::bfloat16, dyn, dyn, dyn, dyn>;
using turned_heads = to::view<to::bfloat16, dyn, dyn, dyn, dyn>;
using angles = to::view<const to::bfloat16, dyn, dyn>;
using positions = to::view<const std::int64_t, dyn, dyn>;

void launch_softmax(output y, input x) {
    constexpr auto composed = [](value v) {
        const value e = exp(v - reduce_max(v, {-1}));
        return e / reduce_sum(e, {-1});
    };
    to::run_into(to::gpu{}, composed, y, x);
}

void launch_swiglu(output y, input gate, input up) {
    to::run_into(to::gpu{}, [](value g, value u) { return silu(g) * u; }, y, gate, up);
}

void launch_quantise(to::view<std::int8_t, dyn, 4096> y, to::view<float, dyn, 1> scales, input x) {
    constexpr auto quantise = [](value v) {
        const value scale = reduce_max(abs(to::convert<float>(v)), {-1}) / 127;
        return std::tuple{to::quantize_linear<std::int8_t>(v, scale), scale};
    };
    to::run_into(to::gpu{}, quantise, std::tie(y, scales), x);
}

template <bool Interleaved>
constexpr auto rotary = [](value x, value cos, value sin, value ids) {
    return rotary_embedding(x, cos, sin, ids, {.interleaved = Interleaved});
};
void launch_rotary(turned_heads y, heads x, angles cos, angles sin, positions ids) {
    to::run_into(to::gpu{}, rotary<false>, y, x, cos, sin, ids);
    to::run_into(to::gpu{}, rotary<true>, y, x, cos, sin, ids);
}

void launch_rms_norm(output y, input x, to::view<const to::bfloat16, 4096> scale) {
    to::run_into(to::gpu{}, [](value v, value s) { return rms_norm(v, s, {}); }, y, x, scale);
}

/// It is costly and branches for each element, to show that the check finds both.
void launch_planted(output y, input x) {
    to::run_into(to::gpu{}, [](value v) { return tan(v); }, y, x);
}
