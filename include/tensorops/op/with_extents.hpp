// Stating a value's extents, so that values which must agree are known to.
#pragma once

#include <tensorops/op/reshape.hpp>

namespace tensorops {

namespace op::inline TENSOROPS_ABI {

struct with_extents : detail::with_dims {
    static constexpr auto kind = tensorops::kind::composite;
    static constexpr std::string_view name() { return "with_extents"; }

    constexpr shape compute_shape(shapes in) const {
        const check_shapes check{in, *this};
        check.has(1).require(!dims.overflowed(), "more than {} dims are given", max_rank).rank(0, dims.size());
        for (int k = 0; k < dims.size(); ++k)
            check.require(in[0][k] == dims[k], "axis {} has extent {}, but must have {}", k, in[0][k], dims[k]);
        return shape(in[0].dtype(), dims);
    }
    template <class Values>
    constexpr value compute(const Values& in, const shape& result) const {
        return detail::with_extents_of(in[0], result);
    }
};

} // namespace op::inline TENSOROPS_ABI

/// `x`, checked to have exactly these extents, which may be other values'. Each dynamic extent of each argument is
/// otherwise taken to be independent, which costs fusion and compile time. It moves no data.
template <detail::a_value V>
constexpr value with_extents(const V& x, const position& dims) {
    return tensorops::apply(op::with_extents{{dims}}, x);
}

} // namespace tensorops
