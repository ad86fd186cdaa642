// Each op that has code of its own, once for each class of element. It is compiled only so that
// check_generated_code.py can find each op in a kernel that stores something. The emulator checks their results.
#include <tensorops/gpu.hpp>

namespace to = tensorops;
using std::int64_t;
using to::value;

/// Small and odd, so that each kernel has one short variant.
template <class T>
using matrix = to::view<const T, 3, 3>;

constexpr auto rounding = [](value a, value b) {
    return abs(a) + sign(a) + relu(-a) + round(a) + floor(a) + ceil(a) + trunc(a) + fma(a, b, a - b) * min(a, b) +
           max(a, b) + a / b + mod(a, b) + fmod(a, b) + pow(a, b);
};
constexpr auto comparing = [](value a, value b) {
    return where(logical_xor(a == b || a<b, a> b && a != b), a <= b, a >= b);
};
constexpr auto elementary = [](value x, value y) {
    return exp(x) + expm1(x) + log(x) + log1p(x) + sqrt(x) + rsqrt(x) + reciprocal(x) + erf(x) + sin(x) + cos(x) +
           tan(x) + asin(x) + acos(x) + atan(x) + sinh(x) + cosh(x) + tanh(x) + asinh(x) + acosh(x) + atanh(x) +
           sigmoid(x) + gelu(x) + gelu(x, {.approximate = true}) + is_nan(x) + is_inf(x) + rounding(x, y) +
           comparing(x, y) + convert<std::int8_t>(x) + convert<to::half>(y) + convert<to::bfloat16>(y);
};
constexpr auto on_integers = [](value a, value b, value whole, value real) {
    return rounding(a, b) + comparing(a, b) + ((a & b) | (a ^ ~b)) + (a << b) + (a >> b) + comparing(a, whole) +
           comparing(a, real) + a / whole + a / 3;
};
constexpr auto reducing = [](value x) {
    return reduce_sum(x, {1}) + reduce_max(x, {1}) + reduce_min(x, {1}) + reduce_prod(x, {1}) + reduce_l1(x, {1}) +
           reduce_l2(x, {1}) + reduce_sum_square(x, {1}) + reduce_mean(x, {1}) + reduce_variance(x, {1}) +
           argmax(x, 1) + argmin(x, 1) + reduce_any(x > 0, {1}) + reduce_all(x > 0, {1});
};
constexpr auto moving = [](value x, value i) {
    const value turned =
        pad(reshape(reshape(transpose(x), {9}), {3, 3}), {0, 1, 0, 1}, {.mode = to::pad_mode::reflect});
    return to::concat({turned, gather_elements(x, i, 1), trilu(x, 0), reverse(x, 1) + iota(x, 1)}, 1);
};
constexpr auto with_kernel_ops = [](value x, value i) {
    const value scattered = scatter_elements(x, i, x, 1, {.reduction = to::scatter::add});
    return matmul(cumsum(scatter_nd(scattered, slice(i, 1, 0, 1), x), 1), transpose(embedding_bag(x, i)));
};

constexpr auto decoding = [](value x, value bytes) {
    const auto [values, indices] = top_k(attention(x, x, x, x > 0, {.causal = true}), 2);
    return std::tuple{values + indices, std::get<1>(sort(to::unpack_4bit<std::int8_t>(bytes), 0))};
};

constexpr auto on_images = [](value x) {
    const value planes = unsqueeze(x, 0);
    const value pooled = max_pool(conv(planes, planes, {.pads = {1, 1}}), {3});
    return resize(pooled + average_pool(conv_transpose(planes, transpose(planes, {1, 0, 2})), {2}), {1, 2, 5},
                  {.mode = to::resize_mode::cubic});
};

constexpr auto doubled_slope =
    to::with_gradient([](value x) { return x; }, [](value, value given) { return given * 2; });
constexpr auto backward = to::vjp([](value x) { return exp(doubled_slope(x)); });

auto launch_backward(matrix<float> x) { return to::run(to::gpu{}, backward, x, 1.0F); }
auto launch_images(matrix<float> x) { return to::run(to::gpu{}, on_images, x); }
auto launch_floats(matrix<float> x, matrix<to::half> y) { return to::run(to::gpu{}, elementary, x, y); }
auto launch_doubles(matrix<double> x, matrix<to::bfloat16> y) { return to::run(to::gpu{}, elementary, x, y); }
auto launch_small_floats(matrix<to::float8_e4m3> x, matrix<to::float8_e5m2_fnuz> y) {
    constexpr auto swapped = [](value a, value b) {
        return std::tuple{convert<to::float8_e5m2>(a), convert<to::float8_e4m3_fnuz>(b), -a, -b};
    };
    return to::run(to::gpu{}, swapped, x, y);
}
auto launch_bytes(matrix<std::int8_t> a, int64_t n, double r) { return to::run(to::gpu{}, on_integers, a, a, n, r); }
auto launch_words(matrix<std::uint64_t> a, int64_t n, double r) { return to::run(to::gpu{}, on_integers, a, a, n, r); }
auto launch_float_reductions(matrix<float> x) { return to::run(to::gpu{}, reducing, x); }
auto launch_integer_reductions(matrix<int64_t> x) { return to::run(to::gpu{}, reducing, x); }
auto launch_movements(matrix<to::half> x, matrix<int> i) { return to::run(to::gpu{}, moving, x, i); }
auto launch_kernel_ops(matrix<float> x, matrix<int64_t> i) { return to::run(to::gpu{}, with_kernel_ops, x, i); }
auto launch_decoding(matrix<to::half> x, matrix<std::uint8_t> b) { return to::run(to::gpu{}, decoding, x, b); }
