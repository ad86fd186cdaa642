// Resampling along any axes: the nearest element, or a linear or cubic interpolation.
#pragma once

#include <tensorops/op/integer_list.hpp>
#include <tensorops/op/squeeze.hpp>

namespace tensorops {

enum class resize_mode : std::uint8_t { nearest, linear, cubic };
/// Where a result lies among the inputs, as ONNX's coordinate_transformation_mode.
enum class resize_coordinates : std::uint8_t {
    half_pixel,
    half_pixel_symmetric,
    pytorch_half_pixel,
    align_corners,
    asymmetric,
    tf_half_pixel_for_nn
};
enum class nearest_mode : std::uint8_t { round_prefer_floor, round_prefer_ceil, floor, ceil };

constexpr const char* name_of(resize_mode mode) {
    return mode == resize_mode::nearest ? "nearest" : mode == resize_mode::linear ? "linear" : "cubic";
}
constexpr const char* name_of(resize_coordinates mode) {
    constexpr const char* names[] = {"half_pixel",    "half_pixel_symmetric", "pytorch_half_pixel",
                                     "align_corners", "asymmetric",           "tf_half_pixel_for_nn"};
    return names[static_cast<int>(mode)];
}
constexpr const char* name_of(nearest_mode mode) {
    constexpr const char* names[] = {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"};
    return names[static_cast<int>(mode)];
}

struct resize_options {
    resize_mode mode = resize_mode::nearest;
    resize_coordinates coordinate_transformation_mode = resize_coordinates::half_pixel;
    tensorops::nearest_mode nearest_mode = tensorops::nearest_mode::round_prefer_floor;
    double cubic_coeff_a = -0.75;
    /// Whether taps outside the input are dropped, instead of reading its edge.
    bool exclude_outside = false;
    /// For each axis, the ratio that coordinates are divided by. With 0 or none, it is that of the extents.
    small_list<float> scales = {};
};

namespace detail::inline TENSOROPS_ABI {

/// The inputs that one result reads along an axis: `count` from `first`, each moved inside the axis.
template <class T>
struct resize_taps {
    static constexpr int most = 4;
    std::int64_t first = 0;
    int count = 1;
    T weights[most]{1};

    constexpr std::int64_t index(int tap, std::int64_t extent) const {
        return smaller(larger<std::int64_t>(first + tap, 0), extent - 1);
    }
};

template <class Options>
struct resize_rule : Options {
    using Options::mode, Options::scales;

    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.mode, "mode"), f(self.coordinate_transformation_mode, "coordinates"),
                    f(self.nearest_mode, "nearest_mode"), f(self.cubic_coeff_a, "cubic_coeff_a"),
                    f(self.exclude_outside, "exclude_outside"), f(self.scales, "scales"));
    }

    constexpr float scale_of(int axis) const { return axis < scales.size() ? scales[axis] : 0; }
    constexpr bool keeps(int axis, std::int64_t from, std::int64_t onto) const {
        return from == onto && (scale_of(axis) == 0 || scale_of(axis) == 1);
    }

    /// The taps of result `i` of `onto`, among `from` inputs.
    template <class T>
    constexpr resize_taps<T> taps(int axis, std::int64_t i, std::int64_t from, std::int64_t onto) const {
        if (keeps(axis, from, onto)) return {i};
        if (mode == resize_mode::nearest) {
            // The last bit of a place can decide which element is nearest, and exporters count on ONNX Runtime's: in
            // f32, 1 / (1.0f / 3) is 3, but in f64 it is less. So these are its steps, in its types. Its margin keeps
            // a rounded ratio of extents from turning a tie into a near miss.
            const double at = place<float>(axis, i, from, onto);
            const double half = scale_of(axis) != 0 ? 0.5 : 0.5 + 1e-6;
            switch (this->nearest_mode) {
            case nearest_mode::round_prefer_floor: return {-whole_below(half - at)};
            case nearest_mode::round_prefer_ceil: return {whole_below(at + half)};
            case nearest_mode::floor: return {whole_below(at)};
            default: return {-whole_below(-at)};
            }
        }
        const double at = place<double>(axis, i, from, onto);
        const int reach = mode == resize_mode::linear ? 1 : 2;
        const double a = this->cubic_coeff_a;
        resize_taps<T> found{whole_below(at) + 1 - reach, 2 * reach};
        double shares[resize_taps<T>::most]{};
        double total = 0;
        for (int k = 0; k < 2 * reach; ++k) {
            const double d = tensorops::abs(at - static_cast<double>(found.first + k));
            shares[k] = reach == 1         ? 1 - d
                        : k == 1 || k == 2 ? ((a + 2) * d - (a + 3)) * d * d + 1
                                           : (((d - 5) * d + 8) * d - 4) * a;
            if (this->exclude_outside && found.index(k, from) != found.first + k) shares[k] = 0;
            total += shares[k];
        }
        for (int k = 0; k < 2 * reach; ++k)
            found.weights[k] = static_cast<T>(this->exclude_outside ? shares[k] / total : shares[k]);
        return found;
    }

private:
    static constexpr std::int64_t whole_below(double x) {
        const auto whole = static_cast<std::int64_t>(x);
        return static_cast<double>(whole) > x ? whole - 1 : whole;
    }

    template <class F>
    constexpr F place(int axis, std::int64_t index, std::int64_t inputs, std::int64_t results) const {
        const auto i = static_cast<F>(index);
        const auto from = static_cast<F>(inputs);
        const auto onto = static_cast<F>(results);
        const F ratio = scale_of(axis) != 0 ? scale_of(axis) : onto / from;
        const F centre = (i + F{0.5}) / ratio;
        switch (this->coordinate_transformation_mode) {
        case resize_coordinates::half_pixel: return centre - F{0.5};
        case resize_coordinates::pytorch_half_pixel: return results > 1 ? centre - F{0.5} : 0;
        case resize_coordinates::align_corners: return i * (from - 1) / larger<F>(onto - 1, 1);
        case resize_coordinates::asymmetric: return i / ratio;
        case resize_coordinates::tf_half_pixel_for_nn: return centre;
        default: return static_cast<F>(multiply<F>(from / 2, 1 - onto / (ratio * from)) + (i + 0.5) / ratio - 0.5);
        }
    }
};

/// Zeros that take no memory, with the extents that the inputs after the second list. A kernel op learns a size from
/// its inputs' extents.
struct resize_places {
    static constexpr auto kind = tensorops::kind::movement;
    static constexpr std::string_view name() { return "resize"; }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, *this};
        const auto sizes = listed_integers(*this, in, 2);
        check.require(sizes.size() == in[0].rank(), "{} sizes are given for {} axes", sizes.size(), in[0].rank());
        shape result(in[1].dtype());
        for (int k = 0; k < in[0].rank() && check.ok(); ++k) {
            check.require(sizes[k] >= 0, "the size of axis {} is {}", k, sizes[k]);
            result.push_back(tensorops::max(sizes[k], 0));
        }
        return check.storable(result);
    }
    template <class Position>
    static constexpr source compute(const Position& /*at*/, shapes /*in*/) {
        return source{}.read(1, Position{});
    }
};

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {

/// The inputs are the tensor, and any value with the result's extents.
struct resize : detail::resize_rule<resize_options> {
    static constexpr auto kind = tensorops::kind::kernel;
    static constexpr std::string_view name() { return "resize"; }

    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, *this};
        const auto x = in[0];
        check.has(2).rank(1, x.rank()).require(x.rank() > 0, "the input must have at least one axis");
        check.require(mode == resize_mode::nearest || is_floating(x.dtype()),
                      "integers can only be resized in the mode nearest; convert them first");
        check.require(scales.empty() || scales.size() == x.rank(), "{} scales are given for {} axes", scales.size(),
                      x.rank());
        for (int k = 0; k < x.rank(); ++k) {
            check.require(x[k] > 0 || in[1][k] == 0, "axis {} is empty, so it cannot give {} elements", k, in[1][k]);
            check.require(scale_of(k) == 0 || (scale_of(k) >= 0x1p-16F && scale_of(k) <= 0x1p16F),
                          "the scale of axis {} must be from 2^-16 to 2^16", k);
        }
        return in[1].with_dtype(x.dtype());
    }

    static constexpr std::int64_t elements_read(shapes in, int input) {
        return input == 0 ? std::int64_t{in[0].size()} : 0;
    }

    template <class X, class Like>
    constexpr auto compute(const axis_list& at, const X& x, const Like& like) const {
        using T = computed_type<typename X::value_type>;
        using weight = std::conditional_t<std::is_floating_point_v<T>, T, float>;
        detail::resize_taps<weight> all[X::rank()];
        std::int64_t count = 1;
        for (int k = 0; k < X::rank(); ++k) {
            all[k] = taps<weight>(k, at[k], x.extent(k), like.extent(k));
            count *= all[k].count;
        }
        T total{};
        for (std::int64_t i = 0; i < count; ++i) {
            std::int64_t offset = 0;
            weight share = 1;
            for (std::int64_t k = X::rank() - 1, rest = i; k >= 0; rest /= all[k--].count) {
                const auto tap = static_cast<int>(rest % all[k].count);
                offset += all[k].index(tap, x.extent(static_cast<int>(k))) * x.stride(static_cast<int>(k));
                share *= all[k].weights[tap];
            }
            const auto element = static_cast<T>(x.data()[offset]);
            if (count == 1) return element;
            if constexpr (std::is_floating_point_v<T>) total = detail::multiply_add(element, share, total);
        }
        return total;
    }
};

} // namespace op::inline TENSOROPS_ABI

/// As ONNX's Resize, with a size for every axis.
template <detail::a_value V>
constexpr value resize(const V& x, const integer_list& sizes, const resize_options& options = {}) {
    return tensorops::apply(op::resize{{options}}, x,
                            detail::apply_joined(detail::deferred<detail::resize_places, V>{}, {x, 0.0F}, sizes));
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

/// The weight and the index of each tap of each result along an axis. The inputs have the extents of that axis.
struct resize_table : resize_rule<resize_options> {
    static constexpr auto kind = tensorops::kind::kernel;
    static constexpr std::string_view name() { return "resize_taps"; }

    template <class Shapes = shapes>
    constexpr std::array<shape, 2> compute_shape(Shapes in) const {
        const shape all(in[0].dtype(), {in[1][0], mode == resize_mode::nearest  ? 1
                                                  : mode == resize_mode::linear ? 2
                                                                                : 4});
        return {all, all.with_dtype(dtype::i64)};
    }
    template <class From, class Onto>
    constexpr auto compute(const axis_list& at, const From& from, const Onto& onto) const {
        const auto found = taps<typename From::value_type>(0, at[0], from.extent(0), onto.extent(0));
        const auto tap = static_cast<int>(at[1]);
        return std::make_pair(found.weights[tap], found.index(tap, from.extent(0)));
    }
};

/// One axis after another.
constexpr value gradient(const op::resize& op, const auto& b) {
    if (b.index != 0) return 0;
    auto sums = b.cotangent;
    for (int k = 0; k < sums.rank(); ++k) {
        const auto from = b.input.extent(k);
        const auto all = sums.shape();
        if (from.is(all[k]) && op.keeps(k, 1, 1)) continue;
        resize_table table{{op}};
        table.scales = {op.scale_of(k)};
        const auto line = [&](const auto& n) { return b.filled(shape(computed_as(all.dtype()), {n}), 0); };
        const auto [weights, indices] = tensorops::apply(table, line(from), line(all[k]));
        const auto terms = unsqueeze(sums, k + 1) * lined_up(weights, all.rank() + 1 - k);
        const auto count = indices.shape().size();
        sums = b.scatter_slices(b.zeros(all.with_extent(k, from).extents()), b.reshaped(indices, {count}),
                                b.reshaped(terms, all.with_extent(k, count).extents()), k);
    }
    return sums;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
