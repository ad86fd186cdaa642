// Operators that read, write or mark positions.
#include "../parser.hpp"

#include <algorithm>

namespace importer {
namespace {

const parser gather({"Gather", "GatherElements", "GatherND"}, [](node_reader& n) -> terms {
    if (n.is("Gather")) return {TO(gather, n[0], n[1], n.integer("axis", 0))};
    if (n.is("GatherElements")) return {TO(gather_elements, n[0], n[1], n.integer("axis", 0))};
    return {TO(gather_nd, n[0], n[1], n.integer("batch_dims", 0))};
});

term scattered(node_reader& n, const term& x, const term& updates, to::scatter reduction) {
    const auto chosen =
        options<to::scatter_options>({reduction}, {{"reduction", text_of("to::scatter::", to::name_of(reduction))}});
    if (n.is("ScatterND")) return TO(scatter_nd, x, n[1], updates, chosen);
    return TO(scatter_elements, x, n[1], updates, n.integer("axis", 0), chosen);
}

/// Each element with its updates. An integer mean is rounded down.
term scattered_mean(node_reader& n) {
    const to::dtype type = type_of(n[0]);
    require(to::is_floating(type) || to::size_of(type) < 8, "a mean of 64-bit integers is not supported");
    const to::dtype wide = to::is_floating(type) ? to::dtype::f64 : to::dtype::i64;
    const auto ones = [&](int i) { return TO(broadcast_like, number(wide, 1), n[i]); };
    const term sum = n.let("sum", scattered(n, converted(n[0], wide), converted(n[2], wide), to::scatter::add));
    const term count = n.let("count", scattered(n, ones(0), ones(2), to::scatter::add));
    return converted((to::is_floating(type) ? sum : sum - TO(mod, sum, count)) / count, type);
}

const parser scatter({"Scatter", "ScatterElements", "ScatterND"}, [](node_reader& n) -> terms {
    const std::vector<std::string> reductions{"none", "add", "mul", "max", "min", "mean"};
    const auto chosen = std::ranges::find(reductions, n.choice("reduction", reductions));
    if (*chosen == "mean") return {scattered_mean(n)};
    return {scattered(n, n[0], n[2], static_cast<to::scatter>(chosen - reductions.begin()))};
});

const parser cache_update({"TensorScatter"}, [](node_reader& n) -> terms {
    const int axis = n.axis(n.integer("axis", -2), rank_of(n[0]));
    require(axis != 0, "the axis cannot be the batch axis");
    term places = TO(iota, n[1], axis);
    if (n.has_input(2)) places = places + along(n, n[2], 0, rank_of(n[0]));
    if (n.choice("mode", {"linear", "circular"}) == "circular") places = TO(mod, places, as_term(n.extent(n[0], axis)));
    return {TO(scatter_elements, n[0], places, n[1], axis)};
});

const parser reverse_sequence({"ReverseSequence"}, [](node_reader& n) -> terms {
    const int time = n.axis(n.integer("time_axis", 0), rank_of(n[0]));
    const term count = n.let("count", along(n, n[1], n.axis(n.integer("batch_axis", 1), rank_of(n[0])), rank_of(n[0])));
    const term step = n.let("step", TO(iota, n[0], time));
    return {TO(gather_elements, n[0], TO(where, step < count, count - 1 - step, step), time)};
});

const parser one_hot({"OneHot"}, [](node_reader& n) -> terms {
    if (to::is_floating(type_of(n[1]))) {
        const array& given = n.constant(1);
        require(given.size() == 1 && std::abs(given.at<double>(0)) < 0x1p48, "the depth must be one finite number");
    }
    const term depth =
        to::is_floating(type_of(n[1])) ? number(to::dtype::i64, n.constant(1).at<std::int64_t>(0)) : n.scalar(1);
    // Until opset 11 a negative index is out of range, instead of counting from the end.
    const term indices = n.opset() < 11 ? TO(where, n[0] < 0, depth, converted(n[0], to::dtype::i64)) : n[0];
    return {TO(one_hot, indices, plain(depth), n[2], n.integer("axis", -1))};
});

const parser trilu({"Trilu"}, [](node_reader& n) -> terms {
    const bool upper = n.flag("upper", true);
    const auto side = options<to::trilu_options>({upper}, {{"upper", spelled(upper)}});
    return {n.has_input(1) ? TO(trilu, n[0], n.scalar(1), side) : TO(trilu, n[0], side)};
});

} // namespace
} // namespace importer
