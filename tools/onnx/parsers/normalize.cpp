// Softmax and the normalisations.
#include "../parser.hpp"

namespace importer {
namespace {

term softmax_along(const node_reader& n, const term& x, int axis) {
    if (n.is("Softmax")) return TO(softmax, x, axis);
    if (n.is("LogSoftmax")) return TO(log_softmax, x, axis);
    return converted(TO(iota, x, axis) == TO(argmax, x, axis), type_of(x));
}

const parser softmax({"Hardmax", "LogSoftmax", "Softmax"}, [](node_reader& n) -> terms {
    const int axis = n.axis(n.integer("axis", n.opset() < 13 ? 1 : -1), rank_of(n[0]));
    if (n.opset() >= 13 || axis == rank_of(n[0]) - 1) return {softmax_along(n, n[0], axis)};
    // Before opset 13, the axis and all that follow it are taken together.
    const term rows = reshaped(n[0], chained(n.extents(n[0], 0, axis), {product(n.extents(n[0], axis))}));
    return {reshaped(softmax_along(n, n.let("rows", rows), axis), n.extents(n[0]))};
});

/// The type that statistics are computed in. The library never uses less than f32.
to::dtype stash_type(node_reader& n) { return dtype_from_onnx(n.integer("stash_type", 1)); }

term stashed(node_reader& n, const term& x) {
    return stash_type(n) == to::dtype::f64 ? converted(x, to::dtype::f64) : x;
}

const parser layer_norm({"LayerNormalization", "RMSNormalization"}, [](node_reader& n) -> terms {
    const term x = stashed(n, n[0]);
    const std::int64_t axis = n.integer("axis", -1);
    const float epsilon = n.real("epsilon", 1e-5F);
    const auto chosen =
        options<to::norm_options>({axis, epsilon}, {{"axis", spelled(axis)}, {"epsilon", spelled(epsilon)}});
    if (n.is("RMSNormalization")) return {converted(TO(rms_norm, x, n[1], chosen), type_of(n[1]))};
    const term y = n.has_input(2) ? TO(layer_norm, x, n[1], n[2], chosen) : TO(layer_norm, x, n[1], chosen);
    const integers axes = axes_between(n.axis(axis, rank_of(x)), rank_of(x));
    const term variance = TO(reduce_variance, x, axes);
    return {converted(y, type_of(n[0])), converted(TO(reduce_mean, x, axes), stash_type(n)),
            converted(TO(rsqrt, variance + epsilon), stash_type(n))};
});

code<to::channel_norm_options> channel_options(node_reader& n) {
    const float epsilon = n.real("epsilon", 1e-5F);
    return options<to::channel_norm_options>({epsilon}, {{"epsilon", spelled(epsilon)}});
}

/// What is left of a flat `x` is the rounding of its mean, so callers take the mean of this off too.
term nearly_centred(node_reader& n, const term& x, const integers& axes) {
    return n.let("nearly_centred", x - TO(reduce_mean, x, axes));
}

const parser batch_norm({"BatchNormalization"}, [](node_reader& n) -> terms {
    require(n.opset() >= 14 || n.output_count() == 1, "training mode is supported only from opset 14");
    if (n.opset() < 7) n.ignore("is_test"); // one output is test mode
    require(n.flag("spatial", true), "spatial=0 is not supported");
    const term& x = n[0];
    const float momentum = n.real("momentum", 0.9F);
    if (!n.flag("training_mode")) return {TO(batch_norm, x, n[1], n[2], n[3], n[4], channel_options(n))};
    const integers axes = chained({0}, axes_between(2, rank_of(x)));
    const term mean = n.let("mean", without_axes(TO(reduce_mean, x, axes), axes));
    const term variance = n.let("variance", without_axes(TO(reduce_variance, x, axes), axes));
    const auto running = [&](int i, const term& now) {
        return converted(n[i] * momentum + now * (1 - momentum), type_of(n[i]));
    };
    const term near = nearly_centred(n, x, axes);
    const term rest = without_axes(TO(reduce_mean, near, axes), axes);
    return {TO(batch_norm, near, n[1], n[2], rest, variance, channel_options(n)), running(3, mean),
            running(4, variance)};
});

const parser instance_norm({"InstanceNormalization"}, [](node_reader& n) -> terms {
    return {TO(instance_norm, n[0], n[1], n[2], channel_options(n))};
});

const parser group_norm({"GroupNormalization"}, [](node_reader& n) -> terms {
    const length groups = fixed(n.get<std::int64_t>("num_groups"));
    // Until opset 21, scale and bias have an element for each group instead of each channel.
    const auto per_channel = [&](int i) {
        if (n.opset() >= 21) return n[i];
        const length channels = n.extent(n[0], 1);
        return reshaped(TO(broadcast, reshaped(n[i], {groups, fixed(1)}), lengths{groups, channels / groups}),
                        {channels});
    };
    const term y = TO(group_norm, stashed(n, n[0]), per_channel(1), per_channel(2), groups, channel_options(n));
    return {converted(y, type_of(n[0]))};
});

const parser mean_variance({"MeanVarianceNormalization"}, [](node_reader& n) -> terms {
    integers axes = n.get("axes", integers{0, 2, 3});
    if (axes.empty()) axes = axes_between(0, rank_of(n[0]));
    const term near = nearly_centred(n, n[0], axes);
    return {(near - TO(reduce_mean, near, axes)) /
            (TO(sqrt, TO(reduce_variance, n[0], axes)) + n.real("epsilon", 1e-9F))};
});

const parser unit_length({"LpNormalization"}, [](node_reader& n) -> terms {
    const std::int64_t p = n.integer("p", 2);
    require(p == 1 || p == 2, "p must be 1 or 2");
    const integers axes{n.integer("axis", -1)};
    const term norm = n.let("norm", p == 1 ? TO(reduce_l1, n[0], axes) : TO(reduce_l2, n[0], axes));
    return {TO(where, norm == 0, 0, n[0] / norm)};
});

} // namespace
} // namespace importer
