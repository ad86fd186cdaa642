// Resize and Upsample.
#include "../parser.hpp"
#include "../shape_values.hpp"

#include <algorithm>

namespace importer {
namespace {

/// The enumerator that a string attribute names, where the first `count` are allowed and the first is the default.
template <class Enum>
Enum enumerator_of(node_reader& n, const char* attribute, int count) {
    std::vector<std::string> names(count);
    for (int i = 0; i < count; ++i) names[i] = to::name_of(static_cast<Enum>(i));
    return static_cast<Enum>(std::ranges::find(names, n.choice(attribute, names)) - names.begin());
}

to::resize_options read_resize_options(node_reader& n) {
    const auto mode = enumerator_of<to::resize_mode>(n, "mode", 3);
    if (n.opset() < 11) return {mode, to::resize_coordinates::asymmetric, to::nearest_mode::floor};
    require(!n.flag("antialias"), "antialias is not supported");
    n.choice("keep_aspect_ratio_policy", {"stretch"});
    n.ignore("extrapolation_value"); // like the roi, it serves only tf_crop_and_resize
    if (n.has_input(1)) n[1];
    return {mode, enumerator_of<to::resize_coordinates>(n, "coordinate_transformation_mode", 6),
            enumerator_of<to::nearest_mode>(n, "nearest_mode", 4), n.real("cubic_coeff_a", -0.75F),
            n.flag("exclude_outside")};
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

term resized(const term& x, const lengths& sizes, to::resize_options chosen, const std::vector<float>& scales) {
    members given{{"mode", text_of("to::resize_mode::", to::name_of(chosen.mode))},
                  {"coordinate_transformation_mode",
                   text_of("to::resize_coordinates::", to::name_of(chosen.coordinate_transformation_mode))},
                  {"nearest_mode", text_of("to::nearest_mode::", to::name_of(chosen.nearest_mode))}};
    if (chosen.mode == to::resize_mode::cubic) given.emplace_back("cubic_coeff_a", spelled(chosen.cubic_coeff_a));
    if (chosen.exclude_outside) given.emplace_back("exclude_outside", "true");
    std::vector<std::string> texts;
    for (const float each : scales) {
        chosen.scales.push_back(each);
        texts.push_back(spelled(each));
    }
    if (!scales.empty()) given.emplace_back("scales", text_of('{', joined(texts), '}'));
    return TO(resize, x, integer_list(sizes), options(chosen, given));
}

const parser resize({"Resize", "Upsample"}, [](node_reader& n) -> terms {
    const to::resize_options chosen = read_resize_options(n);
    const integers axes = n.get("axes", axes_between(0, rank_of(n[0])));
    const std::vector<float> given = read_scales(n);
    const lengths listed = given.empty() && n.has_input(3) ? n.dims(3) : lengths{};
    require(given.size() + listed.size() == axes.size(), "it needs one scale or size for each axis");
    term x = n[0];
    lengths sizes = n.extents(x);
    std::vector<float> scales(given.empty() ? 0 : sizes.size(), 1);
    for (std::size_t k = 0; k < axes.size(); ++k) {
        const int axis = n.axis(axes[k], rank_of(x));
        if (given.empty()) {
            sizes[axis] = listed[k];
            continue;
        }
        require(given[k] >= 0x1p-16F && given[k] <= 0x1p16F, "the scale ", given[k], " is out of range");
        require(n.is("Resize") || chosen.mode != to::resize_mode::nearest || given[k] >= 1, "the scale ", given[k],
                " is below 1");
        if (given[k] != 1) sizes[axis] = scaled_extent(sizes[axis], scales[axis] = given[k]);
    }
    // These opsets name no rounding. ONNX Runtime rounds up where an axis shrinks, and otherwise down.
    if (n.opset() < 11 && chosen.mode == to::resize_mode::nearest &&
        std::ranges::any_of(scales, [](float each) { return each < 1; })) {
        lengths smaller = n.extents(x);
        std::vector<float> shrinking(scales.size(), 1);
        for (std::size_t k = 0; k < scales.size(); ++k) {
            if (scales[k] >= 1) continue;
            smaller[k] = sizes[k];
            std::swap(shrinking[k], scales[k]);
        }
        x = resized(x, smaller, {chosen.mode, chosen.coordinate_transformation_mode, to::nearest_mode::ceil},
                    shrinking);
    }
    return {resized(x, sizes, chosen, scales)};
});

} // namespace
} // namespace importer
