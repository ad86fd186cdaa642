// Running sums along an axis.
#pragma once

#include <tensorops/op/reduce.hpp>

namespace tensorops {

struct cumsum_options {
    /// Whether each sum leaves out its own element.
    bool exclusive = false;
    /// Whether the sums run from the end of the axis.
    bool reverse = false;
};

namespace detail::inline TENSOROPS_ABI {

/// What a running sum of `T` is kept in. It is as long as the axis and cannot be pairwise, so floats get more bits.
template <class T>
using running_type = std::conditional_t<std::is_floating_point_v<T>, double, T>;

/// A running sum is made in blocks of this many elements, so that one of doubles stays accurate too.
inline constexpr std::int64_t scan_block = 1024;

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {

struct cumsum : cumsum_options {
    static constexpr auto kind = tensorops::kind::kernel;
    std::int64_t axis = 0;

    static constexpr std::string_view name() { return "cumsum"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.axis, "axis"), f(self.exclusive, "exclusive"), f(self.reverse, "reverse"));
    }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        check_shapes{in, *this}.has(1).axis(axis, in[0].rank());
        return in[0].with_dtype(detail::counted(in[0].dtype()));
    }
    constexpr int axis_in(int rank) const { return static_cast<int>(axis < 0 ? axis + rank : axis); }

    /// One sum by itself, for executors that have no scan.
    template <class View>
    constexpr auto compute(axis_list at, const View& x) const {
        using T = element_of<computed_as(detail::counted(dtype_of<typename View::value_type>))>;
        const int along = axis_in(View::rank());
        const std::int64_t n = x.extent(along);
        const std::int64_t count = (reverse ? n - 1 - at[along] : at[along]) + (exclusive ? 0 : 1);
        detail::running_type<T> total = 0;
        for (std::int64_t i = 0; i < count;) {
            detail::running_type<T> block = 0;
            for (const std::int64_t end = detail::smaller(i + detail::scan_block, count); i < end; ++i) {
                at[along] = reverse ? n - 1 - i : i;
                block = detail::add<detail::running_type<T>>(block, static_cast<T>(x.at(at)));
            }
            total = detail::add(total, block);
        }
        return static_cast<T>(total);
    }
};

} // namespace op::inline TENSOROPS_ABI

/// The sum of the elements up to each one along `axis`. Summing bool counts, as i64.
template <detail::a_value V>
constexpr value cumsum(const V& x, std::int64_t axis, cumsum_options options = {}) {
    return tensorops::apply(op::cumsum{options, axis}, x);
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

constexpr value gradient(const op::cumsum& op, const auto& b) {
    return cumsum(b.cotangent, op.axis, {op.exclusive, !op.reverse});
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
