// Reductions that take two phases, the first to find a point to measure from.
#pragma once

#include <tensorops/op/arithmetic.hpp>
#include <tensorops/op/compare.hpp>
#include <tensorops/op/convert.hpp>
#include <tensorops/op/elementary.hpp>
#include <tensorops/op/moments.hpp>

namespace tensorops {

struct variance_options {
    /// What is taken off the count before dividing by it: 1 gives the sample variance.
    std::int64_t correction = 0;
};

namespace detail::inline TENSOROPS_ABI {

template <class Self>
struct two_pass_op : reduction_op<Self> {
    static constexpr auto kind = tensorops::kind::composite;
    static constexpr dtype result_type(dtype input) { return is_floating(input) ? input : dtype::f32; }
};

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {

struct reduce_log_sum_exp : detail::two_pass_op<reduce_log_sum_exp> {
    static constexpr std::string_view name() { return "reduce_log_sum_exp"; }
    template <class Values>
    constexpr value compute(const Values& in) const {
        const auto x = detail::as_real(in[0]);
        const auto most = tensorops::reduce_max(x, axes);
        const auto shift = tensorops::where(tensorops::is_inf(most), 0, most);
        return tensorops::log(tensorops::reduce_sum(tensorops::exp(x - shift), axes)) + shift;
    }
};

struct reduce_variance : detail::two_pass_op<reduce_variance> {
    std::int64_t correction = 0;

    static constexpr std::string_view name() { return "reduce_variance"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.axes, "axes"), f(self.correction, "correction"));
    }
    template <class Values>
    constexpr value compute(const Values& in) const {
        const auto x = detail::as_real(in[0]);
        const extent count = detail::count_along(x, axes);
        const auto variance = detail::moments(x, axes).variance;
        if (correction == 0) return variance;
        return variance * count / tensorops::max(count - correction, 0);
    }
};

} // namespace op::inline TENSOROPS_ABI

/// log(sum of exp(x)), without overflow.
template <detail::a_value V>
constexpr value reduce_log_sum_exp(const V& x, const axis_or_list& axes) {
    return tensorops::apply(op::reduce_log_sum_exp{{{axes}}}, x);
}

/// The mean squared distance from the mean.
template <detail::a_value V>
constexpr value reduce_variance(const V& x, const axis_or_list& axes, variance_options options = {}) {
    return tensorops::apply(op::reduce_variance{{{axes}}, options.correction}, x);
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

constexpr value gradient(const op::reduce_log_sum_exp& /*op*/, const auto& b) {
    return where(b.input == -lane_infinity<double>, 0, b.cotangent * exp(b.input - b.result));
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
