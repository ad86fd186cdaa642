// The public functions on values, and their options. Programs are written against these spellings, so lines here are
// only added. Each function is traced, which checks its shapes and compiles no loop.
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

namespace {

using to::value;

/// Traces a function of a matrix, a row and indices. An op that refuses its inputs makes this a compile error.
template <class F>
constexpr bool traces(F f) {
    using matrix = to::tensor<float, 4, 4>;
    return to::plan<matrix, to::tensor<float, 4>, to::tensor<int, 4>>(f).stage_count() > 0;
}

/// Ops are checked as they are applied, so only one need be a result, which keeps scheduling short.
constexpr value first_of(to::values each) { return each[0]; }

// clang-format off
static_assert(traces([](value x, value row, value i) {
    return first_of({
        -x + x - x * x / x % x, (x == x) && (x != x) && ((x < x) || (x <= x) || (x > x) || !(x >= x)),
        ((~i & i) | (i ^ i)) << i >> i, to::fma(x, x, x), to::abs(x), to::sign(x), to::mod(x, x), to::fmod(x, x),
        to::pow(x, 2), to::min(x, x), to::max(x, x), to::clip(x, 0, 1), to::floor(x), to::ceil(x), to::trunc(x),
        to::round(x), to::exp(x), to::expm1(x), to::log(x), to::log1p(x), to::sqrt(x), to::rsqrt(x), to::reciprocal(x),
        to::erf(x), to::sin(x), to::cos(x), to::tan(x), to::asin(x), to::acos(x), to::atan(x), to::sinh(x), to::cosh(x),
        to::tanh(x), to::asinh(x), to::acosh(x), to::atanh(x), to::is_nan(x),
        to::is_inf(x, to::is_inf_options{.detect_negative = false, .detect_positive = true}), to::logical_and(x, x),
        to::logical_or(x, x), to::logical_xor(x, x), to::logical_not(x), to::bitwise_and(i, i), to::bitwise_or(i, i),
        to::bitwise_xor(i, i), to::bitwise_not(i), to::where(x > 0, x, row), to::convert<to::half>(x),
        to::convert(x, i.dtype()), to::convert_like(x, i),
    });
}));

static_assert(traces([](value x, value row, value i) {
    constexpr to::quantize_options by_column{.axis = 1, .block_size = 0};
    return first_of({
        to::relu(x), to::leaky_relu(x, 0.1), to::prelu(x, row), to::elu(x, 1), to::celu(x, 1), to::selu(x, 1, 1),
        to::sigmoid(x), to::silu(x), to::gelu(x, to::gelu_options{.approximate = true}), to::softplus(x),
        to::softsign(x), to::hard_sigmoid(x, 0.2, 0.5), to::hard_swish(x),
        to::dequantize_linear<float>(to::quantize_linear<int>(x, row, i, by_column), row, i, by_column),
    });
}));

static_assert(traces([](value x, value /*row*/, value /*i*/) {
    return first_of({
        to::reduce_sum(x, {0}), to::reduce_l1(x, {0}), to::reduce_sum_square(x, {0}), to::reduce_prod(x, {0}),
        to::reduce_mean(x, {0}), to::reduce_max(x, {0}), to::reduce_min(x, {0}), to::reduce_any(x, {0}),
        to::reduce_all(x, {0}), to::reduce_l2(x, {0}), to::reduce_log_sum_exp(x, {0}),
        to::reduce_variance(x, {0}, to::variance_options{.correction = 1}),
        to::argmax(x, 0, to::arg_options{.select_last_index = true}), to::argmin(x, 0),
        to::cumsum(x, 0, to::cumsum_options{.exclusive = true, .reverse = true}),
    });
}));

static_assert(traces([](value x, value row, value /*i*/) {
    const auto pad = [&](to::pad_mode mode) { return to::pad(x, {1, 1}, to::pad_options{.mode = mode, .axes = {0}}); };
    return first_of({
        to::reshape(x, {2, -1}, to::reshape_options{.allow_zero = true}), to::reshape(x, to::shape_of(x)),
        to::flatten(x, 0), to::squeeze(to::unsqueeze(x, to::axis_or_list(0)), {0}), to::transpose(x, {1, 0}),
        to::reverse(x, {0}), to::contiguous(x), to::broadcast(row, {2, 4}), to::broadcast_like(row, x),
        to::expand(row, to::integer_list{2, 1}), to::tile(x, {2, 1}), to::with_extents(x, x.shape().extents()),
        to::slice(x, 0, 0, x.extent(0), 2), to::sliding_windows(row, 0, 2, 1, 1), to::split<2>(x, 0)[1],
        to::split(x, {1, 3}, 0)[1], to::concat({x, x}, 0), pad(to::pad_mode::constant), pad(to::pad_mode::edge),
        pad(to::pad_mode::reflect), pad(to::pad_mode::wrap), to::allocate<float>({2, 3}), to::extent_of(x, 0),
        to::iota(x, 0),
        to::literal<float>({2}, {1, 2}),
    });
}));

static_assert(traces([](value x, value row, value i) {
    const auto scatter = [&](to::scatter how) {
        return to::scatter_elements(row, i, row, 0, to::scatter_options{.reduction = how});
    };
    const auto bag = [&](to::bag mode) {
        return to::embedding_bag(x, i, i, to::bag_options{.mode = mode, .include_last_offset = true, .padding_index = 1});
    };
    const value coordinates = to::unsqueeze(i, 1);
    return first_of({
        to::gather(x, i, 0), to::gather_elements(row, i, 0), to::gather_nd(x, coordinates, 0),
        to::scatter_nd(x, coordinates, x), scatter(to::scatter::none), scatter(to::scatter::add),
        scatter(to::scatter::mul), scatter(to::scatter::max), scatter(to::scatter::min), bag(to::bag::sum),
        bag(to::bag::mean), bag(to::bag::max), to::embedding_bag(x, i, i, row, {}), to::one_hot<float>(i, 4, -1),
        to::trilu(x, 1, to::trilu_options{.upper = false}), to::matmul(x, x),
        to::scaled_sum<std::int8_t>({0.5F, 2.0F}, {x, x}),
    });
}));

static_assert(traces([](value x, value row, value i) {
    constexpr to::norm_options rows{.axis = -1, .epsilon = 1e-6};
    constexpr to::channel_norm_options channels{.epsilon = 1e-6};
    constexpr to::rotary_options one_head{.interleaved = true, .rotary_embedding_dim = 4, .num_heads = 1};
    const auto loss = [&](to::loss how) {
        return to::cross_entropy(x, i, to::loss_options{.reduction = how, .ignore_index = 0});
    };
    const value image = to::unsqueeze(x, 0);
    const value angles = to::slice(x, 1, 0, 2);
    return first_of({
        to::softmax(x, -1), to::log_softmax(x, -1), to::layer_norm(x, row, row, rows), to::rms_norm(x, row, rows),
        to::batch_norm(image, row, row, row, row, channels), to::instance_norm(image, row, row, channels),
        to::group_norm(image, row, row, 2, channels), to::rotary_embedding(x, angles, angles, one_head),
        loss(to::loss::none), loss(to::loss::sum), loss(to::loss::mean),
    });
}));
// clang-format on

} // namespace
