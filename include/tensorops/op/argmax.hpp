// Where along an axis the largest or the smallest element is.
#pragma once

#include <tensorops/op/reduce.hpp>

namespace tensorops {

struct arg_options {
    /// Whether the last of equal elements is chosen, instead of the first.
    bool select_last_index = false;
};

namespace detail::inline TENSOROPS_ABI {

template <bool Largest>
struct arg_extreme {
    static constexpr auto kind = tensorops::kind::reduction;
    axis_list axes; // exactly one
    bool select_last_index = false;

    template <class V>
    using candidate = pair<V, lanes_like<std::int64_t, V>>;

    static constexpr std::string_view name() { return Largest ? "argmax" : "argmin"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.axes, "axes"), f(self.select_last_index, "select_last_index"));
    }
    constexpr shape compute_shape(shapes in) const {
        const check_shapes check{in, *this};
        const shape result = check.has(1).require(axes.size() == 1, "it takes one axis").reduce(axes);
        check.require(in[0][axes[0]] > 0, "axis {} is empty, so it has no index to give", axes[0]);
        return result.with_dtype(dtype::i64);
    }
    static constexpr dtype operand_type(shapes in, int /*input*/) { return in[0].dtype(); }

    /// Its index loses every tie.
    template <class V>
    constexpr candidate<V> identity() const {
        return {Largest ? lowest_lanes<V>() : highest_lanes<V>(), select_last_index ? std::int64_t{-1} : INT64_MAX};
    }
    template <class V>
    static constexpr candidate<V> lift(V x, lanes_like<std::int64_t, V> index) {
        return {x, index};
    }
    /// Candidates meet in any order, so a tie goes by the index.
    template <class V>
    constexpr candidate<V> combine(candidate<V> a, candidate<V> b) const {
        const auto wins_tie = select_last_index ? b.second > a.second : b.second < a.second;
        return select(holds_against(b.first, a.first) && (wins_tie || !holds_against(a.first, b.first)), b, a);
    }
    template <class V>
    static constexpr auto finish(candidate<V> best, std::int64_t /*count*/) {
        return best.second;
    }

private:
    /// Whether `a` is at least as good as `b`. NaN is best.
    template <class V>
    static constexpr auto holds_against(V a, V b) {
        return (Largest ? a >= b : a <= b) || tensorops::is_nan(a);
    }
};

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {
using argmax = detail::arg_extreme<true>;
using argmin = detail::arg_extreme<false>;
} // namespace op::inline TENSOROPS_ABI

/// The index of the first NaN, or else of the first maximum, as i64. The axis is kept as 1, and must not be empty.
template <detail::a_value V>
constexpr value argmax(const V& x, std::int64_t axis = 0, arg_options options = {}) {
    return tensorops::apply(op::argmax{{axis}, options.select_last_index}, x);
}

/// The same for the minimum.
template <detail::a_value V>
constexpr value argmin(const V& x, std::int64_t axis = 0, arg_options options = {}) {
    return tensorops::apply(op::argmin{{axis}, options.select_last_index}, x);
}

} // namespace tensorops
