// Reading at positions that another value holds.
#pragma once

#include <tensorops/op/extents.hpp>

namespace tensorops {

namespace detail {

/// An index that may count from the end of an axis of extent `n`.
struct wrapped_index {
    extent index;
    extent in_range;

    constexpr wrapped_index(const extent& given, const extent& n)
        : index(select(given < 0, given + n, given)), in_range(index >= 0 && index < n) {}
};

} // namespace detail

namespace op {

struct gather : detail::along_axis {
    static constexpr auto kind = tensorops::kind::movement;
    static constexpr std::string_view name() { return "gather"; }

    constexpr shape compute_shape(shapes in) const {
        const check_shapes check{in, *this};
        const int along = check.has(2).axis(axis, in[0].rank());
        check.indices(1, -in[0][along], in[0][along] - 1);
        shape result(in[0].dtype());
        for (int k = 0; k < in[0].rank(); ++k)
            for (const extent& each : k == along ? in[1].extents() : position{in[0][k]}) result.push_back(each);
        return result;
    }
    constexpr source compute(const position& at, shapes in) const {
        const int along = axis_in(in[0]);
        position of_index;
        for (int k = 0; k < in[1].rank(); ++k) of_index.push_back(at[along + k]);
        const detail::wrapped_index chosen(look_up(in, 1, of_index), in[0][along]);
        position from;
        for (int k = 0; k < in[0].rank(); ++k)
            from.push_back(k < along ? at[k] : k == along ? chosen.index : at[k + in[1].rank() - 1]);
        return source{}.read_if(chosen.in_range, 0, from);
    }
};

} // namespace op

/// As ONNX's Gather: the axes of `indices` replace `axis`. A negative index counts from the end.
template <detail::a_value V>
constexpr value gather(const V& x, const value& indices, std::int64_t axis = 0) {
    return tensorops::apply(op::gather{{axis}}, x, indices);
}

} // namespace tensorops
