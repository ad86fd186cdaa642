// The sum of equally shaped values, each times a scale.
#pragma once

#include <tensorops/op/convert.hpp>
#include <tensorops/op/integer_list.hpp>
#include <tensorops/op/reshape.hpp>
#include <tensorops/op/round.hpp>

namespace tensorops {

namespace op::inline TENSOROPS_ABI {

/// The inputs are the sources, then their scales.
struct scaled_sum {
    static constexpr auto kind = tensorops::kind::composite;
    int sources = 1;
    dtype type = dtype::f32;

    static constexpr std::string_view name() { return "scaled_sum"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.sources, "sources"), f(self.type, "type"));
    }

    constexpr shape compute_shape(shapes in) const {
        const check_shapes check{in, *this};
        check.require(sources > 0, "it needs at least one source");
        check.require(in.size() == 2 * sources, "it has {} source(s) but {} scale(s)", sources, in.size() - sources);
        shape result = in[0].with_dtype(type);
        for (int i = 0; i < sources; ++i) {
            check.require(in[sources + i].rank() == 0, "scale {} must be one number, of rank 0", i);
            check.require(in[i].rank() == result.rank(), "source {} has rank {}, but source 0 has rank {}", i,
                          in[i].rank(), result.rank());
            for (int k = 0; k < result.rank(); ++k) {
                check.require(in[i][k] == in[0][k], "source {} has extent {} on axis {}, but source 0 has {}", i,
                              in[i][k], k, in[0][k]);
                if (in[i][k].bounds().max < result[k].bounds().max) {
                    check.require(in[i][k] == result[k], "source {} has extent {} on axis {}, but another has {}", i,
                                  in[i][k], k, result[k]);
                    result = result.with_extent(k, in[i][k]);
                }
            }
        }
        return result;
    }

    template <class Values>
    constexpr value compute(const Values& in, const shape& result) const {
        dtype wide = dtype::f32;
        for (int i = 0; i < sources; ++i) wide = in[i].dtype() == dtype::f64 ? dtype::f64 : wide;
        auto sum = in[0];
        for (int i = 0; i < sources; ++i) {
            const auto source = detail::promoted_to(detail::with_extents_of(in[i], result), wide);
            auto scale = in[sources + i];
            if (!scale.shape().detail.is_number) scale = detail::promoted_to(scale, wide);
            if (i == 0)
                sum = source * scale;
            else
                sum = tensorops::fma(source, scale, sum);
        }
        if (is_integer(type)) sum = tensorops::round(sum);
        return detail::promoted_to(sum, type);
    }
};

} // namespace op::inline TENSOROPS_ABI

/// The sum of `scales[i] * sources[i]`, accumulated in f32, or in f64 if a source is. The sources must have equal
/// extents. The result has type `T`, or else that of the first source; integers round to even and saturate.
template <class T = void>
constexpr value scaled_sum(values scales, values sources) {
    dtype type = sources.size() != 0 ? sources[0].dtype() : dtype::f32;
    if constexpr (!std::is_void_v<T>) type = dtype_of<T>;
    return detail::apply_joined(detail::deferred<op::scaled_sum, T>{sources.size(), type}, sources, scales);
}

} // namespace tensorops
