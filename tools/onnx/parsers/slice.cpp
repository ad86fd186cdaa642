// Operators that cut, join and pad.
#include "../parser.hpp"

#include <algorithm>

namespace importer {
namespace {

/// The integers of an attribute in older opsets and of an input in newer ones, where they may be known only at run
/// time.
terms numbers(node_reader& n, const char* attribute, int input) {
    terms all;
    if (n.has(attribute))
        for (const std::int64_t each : n.get<integers>(attribute)) all.push_back(number(to::dtype::i64, each));
    else
        for (int k = 0; k < n.count(input); ++k) all.push_back(n.element(input, k));
    return all;
}

const parser slice({"Slice"}, [](node_reader& n) -> terms {
    const terms starts = numbers(n, "starts", 1);
    const terms ends = numbers(n, "ends", 2);
    const terms steps = n.has_input(4) ? numbers(n, "steps", 4) : terms{};
    const integers axes = n.attribute_or_input("axes", 3).value_or(axes_between(0, static_cast<int>(starts.size())));
    require(ends.size() == starts.size() && axes.size() == starts.size() &&
                (!n.has_input(4) || steps.size() == starts.size()),
            "starts, ends, axes and steps must be equally long");
    term x = n[0];
    std::set<int> sliced;
    for (std::size_t k = 0; k < axes.size(); ++k) {
        require(sliced.insert(n.axis(axes[k], rank_of(x))).second, "axis ", axes[k], " is listed twice");
        x = steps.empty() || plain(steps[k]).text == "1"
                ? TO(slice, x, axes[k], plain(starts[k]), plain(ends[k]))
                : TO(slice, x, axes[k], plain(starts[k]), plain(ends[k]), plain(steps[k]));
    }
    return {x};
});

lengths split_sizes(node_reader& n, const length& whole) {
    if (n.has_input(1)) return n.dims(1);
    if (n.has("split")) return fixed(n.get<integers>("split"));
    const int count = n.output_count();
    require(count > 0 && n.integer("num_outputs", count) == count, "num_outputs differs from the number of outputs");
    if (n.opset() < 18) return lengths(count, whole / count); // NOLINT(modernize-return-braced-init-list)
    lengths sizes(count, (whole + (count - 1)) / count);
    sizes.back() = whole - sizes[0] * (count - 1);
    return sizes;
}

const parser split({"Split"}, [](node_reader& n) -> terms {
    const int axis = n.axis(n.integer("axis", 0), rank_of(n[0]));
    lengths dims = n.extents(n[0]);
    const lengths sizes = split_sizes(n, dims[axis]);
    require(std::ssize(sizes) == n.output_count(), "it has ", sizes.size(), " sizes for ", n.output_count(),
            " outputs");
    lengths bounds{fixed(0)};
    for (const length& each : sizes) {
        require(each.traced.bounds().max >= 0, "a part would have the size ", each.text);
        bounds.push_back(bounds.size() == 1 ? each : bounds.back() + each);
    }
    // The sizes must add up to the whole axis.
    const bool adds_up = bounds.back().traced.is(dims[axis].traced);
    dims[axis] = bounds.back();
    const term x = adds_up ? n[0] : n.let("whole", TO(with_extents, n[0], dims));
    terms parts;
    for (std::size_t k = 0; k < sizes.size(); ++k) parts.push_back(TO(slice, x, axis, bounds[k], bounds[k + 1]));
    return parts;
});

const parser concat({"Concat"}, [](node_reader& n) -> terms {
    return {TO(concat, n.inputs(), n.opset() < 4 ? n.integer("axis", 1) : n.get<std::int64_t>("axis"))};
});

const parser pad({"Pad"}, [](node_reader& n) -> terms {
    const std::vector<std::string> modes{"constant", "edge", "reflect", "wrap"};
    const std::string mode = n.choice("mode", modes);
    const auto axes = as_code(n.has_input(3) ? n.constant_integers(3) : integers{});
    members given{{"mode", text_of("to::pad_mode::", mode)}};
    if (n.has_input(3)) given.emplace_back("axes", axes.text);
    const auto chosen = options<to::pad_options>(
        {static_cast<to::pad_mode>(std::ranges::find(modes, mode) - modes.begin()), axes.traced}, given);
    const term fill =
        n.has_input(2) ? n.scalar(2) : converted(number(to::dtype::f32, n.real("value", 0)), type_of(n[0]));
    const auto with = [&](const auto& pads) {
        const bool filled = mode == "constant" && (n.has_input(2) || n.has("value"));
        return filled ? TO(pad, n[0], pads, fill, chosen) : TO(pad, n[0], pads, chosen);
    };
    if (!n.has_input(1)) return {with(integer_list(fixed(n.get<integers>("pads"))))};
    if (const auto pads = n.named_contents(1)) return {pads->empty() ? n[0] : with(integer_list(*pads))};
    return {with(n[1])};
});

const parser center_crop_pad({"CenterCropPad"}, [](node_reader& n) -> terms {
    const int rank = rank_of(n[0]);
    const integers axes = n.get("axes", axes_between(0, rank));
    const lengths wanted = n.dims(1);
    require(wanted.size() == axes.size(), "it needs one extent for each axis");
    lengths pads(2 * static_cast<std::size_t>(rank), fixed(0));
    for (std::size_t k = 0; k < axes.size(); ++k) {
        const int axis = n.axis(axes[k], rank);
        const length more = wanted[k] - n.extent(n[0], axis);
        pads[axis] = more / 2;
        pads[rank + axis] = more - more / 2;
    }
    return {TO(pad, n[0], integer_list(pads))};
});

} // namespace
} // namespace importer
