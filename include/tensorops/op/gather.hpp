// Reading at positions that another value holds.
#pragma once

#include <tensorops/op/extents.hpp>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {

/// An index that may count from the end of an axis of extent `n`.
struct wrapped_index {
    extent index;
    extent in_range;

    constexpr wrapped_index(const extent& given, const extent& n)
        : index(select(given < 0, given + n, given)), in_range(index >= 0 && index < n) {}
};

/// Checks that input 1 has an index along `axis` of input 0 for positions that exist on its other axes.
template <class Shapes>
constexpr const check_shapes& check_element_indices(const check_shapes& check, Shapes in, std::int64_t axis) {
    const int along = check.rank(1, in[0].rank()).axis(axis, in[0].rank());
    for (int k = 0; k < in[0].rank(); ++k)
        if (k != along)
            check.require(in[1][k] <= in[0][k], "the indices have extent {} on axis {}, but the input has only {}",
                          in[1][k], k, in[0][k]);
    return check.indices(1, -in[0][along], in[0][along] - 1);
}

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {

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

struct gather_elements : detail::along_axis {
    static constexpr auto kind = tensorops::kind::movement;
    static constexpr std::string_view name() { return "gather_elements"; }

    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        detail::check_element_indices(check_shapes{in, *this}.has(2), in, axis);
        return in[1].with_dtype(in[0].dtype());
    }
    template <class Position>
    constexpr source compute(Position at, shapes in) const {
        const detail::wrapped_index chosen(look_up(in, 1, at), in[0][axis]);
        at[axis_in(in[0])] = chosen.index;
        return source{}.read_if(chosen.in_range, 0, at);
    }
};

struct gather_nd {
    static constexpr auto kind = tensorops::kind::movement;
    int batch_dims = 0;

    static constexpr std::string_view name() { return "gather_nd"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.batch_dims, "batch_dims"));
    }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, *this};
        const auto x = in[0];
        check.has(2).integer(1).require(batch_dims >= 0 && batch_dims < x.rank() && batch_dims < in[1].rank(),
                                        "batch_dims is {}, but must be from 0 to below both ranks", batch_dims);
        check.require(in[1][-1].is_static(), "the last extent of the indices decides the rank, so it must be static");
        check.require(in[1][-1] <= x.rank() - batch_dims, "an index has {} coordinates, for {} axes", in[1][-1],
                      x.rank() - batch_dims);
        if (!check.ok()) return x;
        const auto depth = static_cast<int>(in[1][-1]);
        shape result(x.dtype());
        for (int k = 0; k + 1 < in[1].rank(); ++k)
            result.push_back(k < batch_dims ? check.same(x[k], in[1][k], "extents {} and {} differ on batch axis {}", k)
                                            : in[1][k]);
        for (int k = 0; k < depth; ++k) check.indices(1, -x[batch_dims + k], x[batch_dims + k] - 1, k);
        for (int k = batch_dims + depth; k < x.rank(); ++k) result.push_back(x[k]);
        return result;
    }
    template <class Position>
    constexpr source compute(const Position& at, shapes in) const {
        const int listed = in[1].rank() - 1;
        Position of_index;
        Position from;
        for (int k = 0; k < listed; ++k) of_index.push_back(at[k]);
        of_index.push_back(0);
        for (int k = 0; k < batch_dims; ++k) from.push_back(at[k]);
        extent in_range = 1;
        for (int k = 0; k < static_cast<int>(in[1][-1]); ++k) {
            of_index[listed] = k;
            const detail::wrapped_index chosen(look_up(in, 1, of_index), in[0][batch_dims + k]);
            from.push_back(chosen.index);
            in_range = in_range && chosen.in_range;
        }
        for (int k = listed; k < at.size(); ++k) from.push_back(at[k]);
        return source{}.read_if(in_range, 0, from);
    }
};

} // namespace op::inline TENSOROPS_ABI

/// As ONNX's Gather: the axes of `indices` replace `axis`. A negative index counts from the end.
template <detail::a_value V>
constexpr value gather(const V& x, const value& indices, std::int64_t axis = 0) {
    return tensorops::apply(op::gather{{axis}}, x, indices);
}

/// As ONNX's GatherElements: each element is read at its own position, except along `axis`, where its index says.
template <detail::a_value V>
constexpr value gather_elements(const V& x, const value& indices, std::int64_t axis = 0) {
    return tensorops::apply(op::gather_elements{{axis}}, x, indices);
}

/// As ONNX's GatherND: the last axis of `indices` holds the coordinates of a slice, after the first `batch_dims` axes.
template <detail::a_value V>
constexpr value gather_nd(const V& x, const value& indices, int batch_dims = 0) {
    return tensorops::apply(op::gather_nd{batch_dims}, x, indices);
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

constexpr value gradient(const op::gather& op, const auto& b) {
    const auto x = b.input.shape();
    const auto count = b.other().shape().size();
    const auto updates = b.reshaped(b.cotangent, x.with_extent(op.axis_in(x), count).extents());
    return b.scatter_slices(b.zeros(x.extents()), b.reshaped(b.other(), {count}), updates, op.axis_in(x));
}
constexpr value gradient(const op::gather_elements& op, const auto& b) {
    return scatter_elements(b.zeros(b.input.shape().extents()), b.other(), b.cotangent, op.axis, b.adding);
}
constexpr value gradient(const op::gather_nd& op, const auto& b) {
    if (op.batch_dims != 0) return b.by_routes();
    return scatter_nd(b.zeros(b.input.shape().extents()), b.other(), b.cotangent, b.adding);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
