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
    // These opsets name no rounding. ONNX Runtime rounds up where the axis shrinks, and otherwise down.
    if (n.opset() < 11) return {mode, "asymmetric", "by_direction"};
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

/// The scale of each axis, or none where the node gives sizes.
std::vector<float> read_scales(node_reader& n) {
    require(n.opset() >= 7, "it is supported only from opset 7");
    if (n.opset() < 9) return n.get<std::vector<float>>("scales");
    const int input = n.opset() < 11 ? 1 : 2;
    if (n.has_input(3) && n.count(3) != 0) {
        require(!n.has_input(input) || n.count(input) == 0, "it has both scales and sizes");
        return {};
    }
    std::vector<float> scales(n.count(input));
    for (int k = 0; k < std::ssize(scales); ++k) scales[k] = n.constant(input).at<float>(k);
    return scales;
}

/// floor(given * scale), where the product is rounded to f32 first: 10 * 0.7f is just below 7, but gives 7.
length scaled_extent(const length& given, float scale) {
    if (given.traced.is_static())
        return fixed(static_cast<std::int64_t>(static_cast<float>(given.traced.detail.symbol) * scale));
    // Extents have only integer arithmetic, so the scale becomes numerator / 2^shift.
    int shift = 0;
    while (std::ldexp(scale, shift) != std::floor(std::ldexp(scale, shift))) ++shift;
    const auto numerator = static_cast<std::int64_t>(std::ldexp(scale, shift));
    // Rounding reaches the next integer from half a unit in the last place, which doubles at each power of two. That
    // is added for every product below 2^23, past which an f32 has no fraction.
    constexpr int digits = std::numeric_limits<float>::digits;
    length total = given * numerator;
    std::int64_t added = 0;
    for (int power = std::max(digits - shift, -1); power < digits - 1; ++power) {
        const std::int64_t start = std::int64_t{1} << (power + shift);
        const std::int64_t half_unit = start >> digits;
        const length reached = given > (start - 1) / numerator;
        if (reached.traced.is(0)) break;
        total.is_compound = false; // a sum needs no parentheses to be continued
        total = total + reached * (half_unit - std::exchange(added, half_unit));
    }
    return shift == 0 ? total : total / (std::int64_t{1} << shift);
}

/// Where each result lies among `given` inputs, as f64. With no `scale`, that is the ratio of the extents.
term source_places(node_reader& n, const resize_rule& rule, const length& given, const length& count,
                   std::optional<float> scale) {
    // The last bit of a place can decide which element is nearest, and exporters count on ONNX Runtime's: in f32,
    // 1 / (1.0f / 3) is 3, but in f64 it is less. So these are its steps, in its types.
    const to::dtype type = rule.mode == "nearest" ? to::dtype::f32 : to::dtype::f64;
    const auto wide = [](const term& x) { return converted(x, to::dtype::f64); };
    const term i = n.let("positions", converted(counting(count), type));
    const term from = converted(as_term(given), type);
    const term onto = converted(as_term(n.extent(i, 0)), type);
    const term ratio = scale ? number(type, *scale) : onto / from;
    if (rule.coordinates == "asymmetric") return wide(i / ratio);
    if (rule.coordinates == "align_corners") return wide(i * (from - 1) / TO(max, onto - 1, 1));
    if (rule.coordinates == "half_pixel_symmetric") {
        const term offset = from / 2 * (1 - onto / (ratio * from));
        return wide(converted(wide(offset) + (wide(i) + 0.5) / wide(ratio) - 0.5, type));
    }
    const term centre = (i + 0.5) / ratio;
    // An axis whose size turns out to be unchanged is left alone, as it is where that is known now.
    if (rule.coordinates == "tf_half_pixel_for_nn") return wide(TO(where, ratio == 1, i, centre));
    return wide(rule.coordinates == "half_pixel" ? centre - 0.5 : TO(where, onto > 1, centre - 0.5, 0));
}

/// The elements of `x` at whole-numbered places, which are moved inside the axis.
term elements_at(node_reader& n, const term& x, int axis, const term& places) {
    return TO(gather, x, TO(min, TO(max, converted(places, to::dtype::i64), 0), as_term(n.extent(x, axis) - 1)), axis);
}

term nearest_places(const resize_rule& rule, const term& places, std::optional<float> scale) {
    // A ratio of extents is rounded, which must not turn a tie into a near miss. The margin is ONNX Runtime's.
    const double half = scale ? 0.5 : 0.5 + 1e-6;
    if (rule.rounding == "round_prefer_floor") return TO(ceil, places - half);
    if (rule.rounding == "round_prefer_ceil") return TO(floor, places + half);
    const bool rounds_up = rule.rounding == "ceil" || (rule.rounding == "by_direction" && scale < 1);
    return rounds_up ? TO(ceil, places) : TO(floor, places);
}

term interpolated(node_reader& n, const resize_rule& rule, const term& x, int axis, const term& places) {
    const term last = as_term(n.extent(x, axis) - 1);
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
        const term part = elements_at(n, x, axis, at) * share;
        sum = sum ? *sum + part : part;
        total = total ? *total + share : share;
    }
    return rule.exclude_outside ? *sum / *total : *sum;
}

const parser resize({"Resize", "Upsample"}, [](node_reader& n) -> terms {
    const resize_rule rule = read_resize_rule(n);
    const integers axes = n.get("axes", axes_between(0, rank_of(n[0])));
    const std::vector<float> scales = read_scales(n);
    const lengths sizes = scales.empty() && n.has_input(3) ? n.dims(3) : lengths{};
    require(scales.size() + sizes.size() == axes.size(), "it needs one scale or size for each axis");
    term x = n[0];
    for (std::size_t k = 0; k < axes.size(); ++k) {
        const int axis = n.axis(axes[k], rank_of(x));
        const length given = n.extent(x, axis);
        const auto scale = scales.empty() ? std::nullopt : std::optional(scales[k]);
        if (scale ? *scale == 1 : sizes[k].traced.is(given.traced)) continue;
        if (scale) {
            require(*scale >= 0x1p-16F && *scale <= 0x1p16F, "the scale ", *scale, " is out of range");
            require(n.is("Resize") || rule.mode != "nearest" || *scale > 1, "the scale ", *scale, " is below 1");
        }
        const length count = scale ? scaled_extent(given, *scale) : sizes[k];
        const term places = n.let("places", source_places(n, rule, given, count, scale));
        x = n.let("resized", rule.mode == "nearest" ? elements_at(n, x, axis, nearest_places(rule, places, scale))
                                                    : interpolated(n, rule, x, axis, places));
    }
    return {converted(x, type_of(n[0]))};
});

} // namespace
} // namespace importer
