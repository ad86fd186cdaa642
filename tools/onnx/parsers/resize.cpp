// Resize, as a weighted sum of gathers along each axis in turn.
#include "../parser.hpp"

#include <cmath>

namespace importer {
namespace {

struct resize_rule {
    std::string mode, coordinates, rounding;
    double cubic = 0;
    bool exclude_outside = false;
};

resize_rule read_resize_rule(node_reader& n) {
    const std::string mode = n.choice("mode", {"nearest", "linear", "cubic"});
    if (n.opset() < 11) return {mode, "asymmetric", "floor"};
    require(!n.flag("antialias"), "antialias is not supported");
    n.choice("keep_aspect_ratio_policy", {"stretch"});
    n.ignore("extrapolation_value"); // like the roi, it serves only tf_crop_and_resize
    if (n.has_input(1)) n[1];
    return {mode,
            n.choice("coordinate_transformation_mode", {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                                        "align_corners", "asymmetric", "tf_half_pixel_for_nn"}),
            n.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
            n.real("cubic_coeff_a", -0.75F), n.flag("exclude_outside")};
}

term real_of(const length& x) { return converted(as_term(x), to::dtype::f64); }

/// Where each of `count` results lies among `given` inputs. The scale is `above` / `below`, so that a ratio of extents
/// is not rounded.
term source_places(const resize_rule& rule, const length& given, const length& count, const term& above,
                   const term& below) {
    const term i = converted(counting(count), to::dtype::f64);
    if (rule.coordinates == "asymmetric") return i * below / above;
    if (rule.coordinates == "align_corners") return i * (real_of(given) - 1) / TO(max, real_of(count) - 1, 1);
    term centre = (i + 0.5) * below / above;
    if (rule.coordinates == "tf_half_pixel_for_nn") return centre;
    if (rule.coordinates == "pytorch_half_pixel") return TO(where, real_of(count) > 1, centre - 0.5, 0);
    if (rule.coordinates == "half_pixel") return centre - 0.5;
    return centre - 0.5 + (real_of(given) - real_of(count) * below / above) / 2;
}

term resampled(node_reader& n, const resize_rule& rule, const term& x, int axis, const term& places) {
    const term last = as_term(n.extent(x, axis) - 1);
    const auto read = [&](const term& at) {
        return TO(gather, x, TO(min, TO(max, converted(at, to::dtype::i64), 0), last), axis);
    };
    if (rule.mode == "nearest") {
        if (rule.rounding == "round_prefer_floor") return read(TO(ceil, places - 0.5));
        if (rule.rounding == "round_prefer_ceil") return read(TO(floor, places + 0.5));
        return read(rule.rounding == "floor" ? TO(floor, places) : TO(ceil, places));
    }
    require(to::is_floating(type_of(x)), "only nearest resizing is supported for integers");
    const int reach = rule.mode == "linear" ? 1 : 2;
    std::optional<term> sum, total;
    for (int k = 1 - reach; k <= reach; ++k) {
        const term at = n.let("tap", TO(floor, places) + k);
        const term d = n.let("distance", TO(abs, places - at));
        term share = reach == 1         ? 1 - d
                     : k == 0 || k == 1 ? ((rule.cubic + 2) * d - (rule.cubic + 3)) * d * d + 1
                                        : (((d - 5) * d + 8) * d - 4) * rule.cubic;
        if (rule.exclude_outside) share = TO(where, TO(logical_or, at<0, at> last), 0, share);
        share = n.let("share", along(n, converted(share, to::computed_as(type_of(x))), axis, rank_of(x)));
        sum = sum ? *sum + read(at) * share : read(at) * share;
        total = total ? *total + share : share;
    }
    return rule.exclude_outside ? *sum / *total : *sum;
}

const parser resize({"Resize", "Upsample"}, [](node_reader& n) -> terms {
    const resize_rule rule = read_resize_rule(n);
    const int scales = n.opset() < 11 ? 1 : 2;
    const integers axes = n.get("axes", axes_between(0, rank_of(n[0])));
    const bool by_size = n.has_input(3) && n.count(3) != 0;
    require(!by_size || !n.has_input(scales) || n.count(scales) == 0, "it has both scales and sizes");
    require(n.count(by_size ? 3 : scales) == std::ssize(axes), "it needs one scale or size for each axis");
    const lengths sizes = by_size ? n.dims(3) : lengths{};
    term x = n[0];
    for (std::size_t k = 0; k < axes.size(); ++k) {
        const int axis = n.axis(axes[k], rank_of(x));
        const length given = n.extent(x, axis);
        const float scale = by_size ? 1 : n.constant(scales).at<float>(static_cast<std::int64_t>(k));
        require(scale >= 0x1p-16F && scale <= 0x1p16F, "the scale ", scale, " is out of range");
        if (by_size ? sizes[k].traced.is(given.traced) : scale == 1) continue;
        require(n.opset() >= 11 || rule.mode != "nearest" || scale >= 1, "nearest downsampling needs opset 11");
        require(by_size || given.traced.is_static() || scale * 1024 == std::floor(scale * 1024), "the scale ", scale,
                " needs a fixed extent; give one with --dim");
        // ONNX multiplies the extent by the scale in f32, which is exact for the scales that a dynamic one may have.
        const length count =
            by_size ? sizes[k]
            : given.traced.is_static()
                ? fixed(static_cast<std::int64_t>(static_cast<float>(given.traced.detail.symbol) * scale))
                : given * static_cast<std::int64_t>(scale * 1024) / 1024;
        const term places = by_size
                                ? source_places(rule, given, count, real_of(count), real_of(given))
                                : source_places(rule, given, count, number(to::dtype::f64, scale), real_of(fixed(1)));
        x = n.let("resized", resampled(n, rule, x, axis, n.let("places", places)));
    }
    return {converted(x, type_of(n[0]))};
});

} // namespace
} // namespace importer
