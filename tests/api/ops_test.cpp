// The public names for writing and applying ops. Programs are written against these spellings, so lines here are only
// added.
#include <tensorops/tensorops.hpp>

#include <doctest/doctest.h>

namespace to = tensorops;

namespace {

template <class... Ops>
constexpr bool are_ops = (to::operation<Ops> && ...);

// clang-format off
static_assert(are_ops<
    to::op::abs, to::op::acos, to::op::acosh, to::op::add, to::op::allocate, to::op::argmax, to::op::argmin,
    to::op::asin, to::op::asinh, to::op::atan, to::op::atanh, to::op::batch_norm, to::op::bitwise_and,
    to::op::bitwise_not, to::op::bitwise_or, to::op::bitwise_xor, to::op::broadcast, to::op::ceil, to::op::clip,
    to::op::concat, to::op::contiguous, to::op::convert<float>, to::op::cos, to::op::cosh, to::op::cross_entropy,
    to::op::cumsum, to::op::dequantize_linear, to::op::div, to::op::embedding_bag, to::op::equal, to::op::erf,
    to::op::exp, to::op::expand, to::op::expm1, to::op::flatten, to::op::floor, to::op::fma, to::op::fmod,
    to::op::gather, to::op::gather_elements, to::op::gather_nd, to::op::gelu, to::op::greater, to::op::greater_or_equal,
    to::op::group_norm, to::op::instance_norm, to::op::iota, to::op::is_inf, to::op::is_nan, to::op::layer_norm,
    to::op::less, to::op::less_or_equal, to::op::log, to::op::log1p, to::op::log_softmax, to::op::logical_and,
    to::op::logical_or, to::op::logical_xor, to::op::matmul, to::op::max, to::op::min, to::op::mod, to::op::mul,
    to::op::neg, to::op::one_hot, to::op::pad, to::op::pow, to::op::prelu, to::op::quantize_linear, to::op::reciprocal,
    to::op::reduce_all, to::op::reduce_any, to::op::reduce_l1, to::op::reduce_l2, to::op::reduce_log_sum_exp,
    to::op::reduce_max, to::op::reduce_mean, to::op::reduce_min, to::op::reduce_prod, to::op::reduce_sum,
    to::op::reduce_sum_square, to::op::reduce_variance, to::op::relu, to::op::reshape, to::op::reverse,
    to::op::rms_norm, to::op::rotary_embedding, to::op::round, to::op::rsqrt, to::op::scaled_sum,
    to::op::scatter_elements, to::op::scatter_nd, to::op::shape_of, to::op::shift_left, to::op::shift_right,
    to::op::sigmoid, to::op::sign, to::op::sin, to::op::sinh, to::op::slice, to::op::sliding_windows, to::op::softmax,
    to::op::split, to::op::sqrt, to::op::squeeze, to::op::sub, to::op::tan, to::op::tanh, to::op::tile,
    to::op::transpose, to::op::trilu, to::op::trunc, to::op::unequal, to::op::unsqueeze, to::op::where,
    to::op::with_extents>);

template <class V>
concept has_lane_functions = to::lanes<V> && to::floating_lanes<V> && requires(V x) {
    to::abs(x), to::sign(x), to::sqrt(x), to::rsqrt(x), to::floor(x), to::ceil(x), to::trunc(x), to::round(x),
    to::exp(x), to::expm1(x), to::log(x), to::log1p(x), to::tanh(x), to::sigmoid(x), to::erf(x), to::gelu(x),
    to::sin(x), to::cos(x), to::tan(x), to::asin(x), to::acos(x), to::atan(x), to::sinh(x), to::cosh(x), to::asinh(x),
    to::acosh(x), to::atanh(x), to::copysign(x, x), to::pow(x, x), to::fmod(x, x), to::mod(x, x), to::min(x, x),
    to::max(x, x), to::fma(x, x, x), to::select(to::is_nan(x), x, x), to::select(to::is_inf(x), x, x);
    { to::lane_cast<int>(x) } -> std::same_as<to::lanes_like<int, V>>;
};
// clang-format on
static_assert(has_lane_functions<float> && has_lane_functions<to::simd<float>>);
static_assert(std::is_same_v<to::lane_type<to::simd<float>>, to::simd<float>::value_type> && to::simd<float>::size > 1);
static_assert(to::pair<int, int>{1, 2}.first + to::pair<int, int>{1, 2}.second == 3);

static_assert(are_ops<to::builtin::literal, to::builtin::outline, to::builtin::param, to::builtin::returns>);
static_assert(to::op::add::kind == to::kind::pointwise && to::op::reduce_sum::kind == to::kind::reduction);
static_assert(to::op::gather::kind == to::kind::movement && to::op::softmax::kind == to::kind::composite);
static_assert(to::op::matmul::kind == to::kind::kernel && to::builtin::param::kind == to::kind::builtin);
static_assert(requires(to::builtin::param p) { p.order, p.label, p.type, p.dims; });

// clang-format off
static_assert(requires(to::op::allocate op) { op.type; op.has_shape; op.min; op.max; });
static_assert(requires(to::op::batch_norm op) { op.epsilon; });
static_assert(requires(to::op::instance_norm op) { op.epsilon; });
static_assert(requires(to::op::broadcast op) { op.dims; });
static_assert(requires(to::op::with_extents op) { op.dims; });
static_assert(requires(to::op::concat op) { op.axis; });
static_assert(requires(to::op::gather op) { op.axis; });
static_assert(requires(to::op::gather_elements op) { op.axis; });
static_assert(requires(to::op::iota op) { op.axis; });
static_assert(requires(to::op::log_softmax op) { op.axis; });
static_assert(requires(to::op::one_hot op) { op.axis; });
static_assert(requires(to::op::slice op) { op.axis; });
static_assert(requires(to::op::softmax op) { op.axis; });
static_assert(requires(to::op::cross_entropy op) { op.reduction; op.ignore_index; });
static_assert(requires(to::op::cumsum op) { op.exclusive; op.reverse; op.axis; });
static_assert(requires(to::op::dequantize_linear op) { op.axis; op.block_size; op.type; });
static_assert(requires(to::op::quantize_linear op) { op.axis; op.block_size; op.type; });
static_assert(requires(to::op::embedding_bag op) { op.mode; op.include_last_offset; op.padding_index; });
static_assert(requires(to::op::flatten op) { op.dims; op.allow_zero; op.axis; });
static_assert(requires(to::op::gather_nd op) { op.batch_dims; });
static_assert(requires(to::op::group_norm op) { op.epsilon; op.num_groups; });
static_assert(requires(to::op::layer_norm op) { op.axis; op.epsilon; });
static_assert(requires(to::op::rms_norm op) { op.axis; op.epsilon; });
static_assert(requires(to::op::pad op) { op.mode; op.axes; op.has_constant; });
static_assert(requires(to::op::reduce_all op) { op.axes; });
static_assert(requires(to::op::reduce_any op) { op.axes; });
static_assert(requires(to::op::reduce_l1 op) { op.axes; });
static_assert(requires(to::op::reduce_l2 op) { op.axes; });
static_assert(requires(to::op::reduce_log_sum_exp op) { op.axes; });
static_assert(requires(to::op::reduce_max op) { op.axes; });
static_assert(requires(to::op::reduce_mean op) { op.axes; });
static_assert(requires(to::op::reduce_min op) { op.axes; });
static_assert(requires(to::op::reduce_prod op) { op.axes; });
static_assert(requires(to::op::reduce_sum op) { op.axes; });
static_assert(requires(to::op::reduce_sum_square op) { op.axes; });
static_assert(requires(to::op::reverse op) { op.axes; });
static_assert(requires(to::op::unsqueeze op) { op.axes; });
static_assert(requires(to::op::reduce_variance op) { op.axes; op.correction; });
static_assert(requires(to::op::reshape op) { op.dims; op.allow_zero; });
static_assert(requires(to::op::rotary_embedding op) { op.interleaved; op.rotary_embedding_dim; op.num_heads; });
static_assert(requires(to::op::scaled_sum op) { op.sources; op.type; });
static_assert(requires(to::op::scatter_elements op) { op.reduction; op.axis; });
static_assert(requires(to::op::scatter_nd op) { op.reduction; });
static_assert(requires(to::op::sliding_windows op) { op.axis; op.size; op.stride; op.dilation; });
static_assert(requires(to::op::split op) { op.axis; op.parts; op.part; });
static_assert(requires(to::op::squeeze op) { op.axes; op.every_one; });
static_assert(requires(to::op::transpose op) { op.permutation; });
static_assert(requires(to::op::trilu op) { op.upper; });
// clang-format on

/// Takes rows of a table, and uses the whole vocabulary of shape rules and index maps to do it.
struct take {
    static constexpr auto kind = to::kind::movement;
    int axis = 0;
    static constexpr std::string_view name() { return "take"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return to::pack(f(self.axis, "axis"));
    }
    constexpr to::shape compute_shape(to::shapes in) const {
        const to::check_shapes check{in, *this};
        check.has(3).has(2, 3).rank(0, 2).floating(0).integer(1).broadcasts_to(2, in[0]);
        check.indices(1, 0, in[0][0] - 1).offsets(1, in[0][0]);
        check.require(check.axis(axis, 2) == 0 && check.axes({axis}, 2) == 1, "axis {} is not the first", axis);
        check.require(check.promoted() == check.broadcast(in[0], in[2]).dtype(), "the type would change");
        const to::contents count = check.contents(2);
        const to::extent rows = check.same(in[1][0], count[0], "there are {} indices, not {}");
        if (!check.ok()) return in[0];
        return check.storable(to::as_floating(check.reduce({axis})).with_extent(0, rows));
    }
    constexpr to::source compute(const to::position& at, to::shapes in) const {
        const to::extent row = to::look_up(in, 1, {at[0]});
        const to::position from = to::broadcast_position({row, at[1]}, in[0], in[0]);
        return to::source{}.read_if(row >= 0 && row < in[0][0], 0, from).fill(0);
    }
};
static_assert(requires(to::source s) { s.read(0, {}), s.number(1), s.number_if(1, 1); });
static_assert(to::extent(2).is_static() && to::extent(2).bounds() == to::dim{2});
static_assert(to::select(to::extent(1), to::min(to::extent(2), 3), to::max(to::extent(2), 3)).is(2));

} // namespace

TEST_CASE("an op is applied, printed and hashed") {
    constexpr auto f = [](to::value table, to::value rows) { return to::apply(take{0}, table, rows, 2); };
    CHECK(to::output_shapes(f, to::outline<float, 5, 3>(), to::outline<int, 2>())[0] ==
          to::shape(to::dtype::f32, {2, 3}));
    CHECK(to::to_string(take{1}) == "take[axis=1]");
    static_assert(to::hash(take{0}) != to::hash(take{1}) && take::name() == "take");
    CHECK_THROWS_AS(to::builtin::literal{}.compute(), to::unimplemented);
    CHECK(to::builtin::outline{}.compute_shape({nullptr, 0}).rank() == 0);
}
