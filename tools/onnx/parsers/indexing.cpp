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

const parser scatter({"Scatter", "ScatterElements", "ScatterND"}, [](node_reader& n) -> terms {
    const std::vector<std::string> reductions{"none", "add", "mul", "max", "min"};
    const std::string reduction = n.choice("reduction", reductions);
    const auto chosen = options<to::scatter_options>(
        {static_cast<to::scatter>(std::ranges::find(reductions, reduction) - reductions.begin())},
        {{"reduction", text_of("to::scatter::", reduction)}});
    if (n.is("ScatterND")) return {TO(scatter_nd, n[0], n[1], n[2], chosen)};
    return {TO(scatter_elements, n[0], n[1], n[2], n.integer("axis", 0), chosen)};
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
