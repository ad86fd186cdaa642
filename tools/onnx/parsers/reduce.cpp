// Reductions and scans.
#include "../parser.hpp"

namespace importer {
namespace {

term reduced(const std::string& operation, const term& x, const integers& axes) {
    if (operation == "ReduceL1") return TO(reduce_l1, x, axes);
    if (operation == "ReduceL2") return TO(reduce_l2, x, axes);
    if (operation == "ReduceLogSum") return TO(log, TO(reduce_sum, x, axes));
    if (operation == "ReduceLogSumExp") return TO(reduce_log_sum_exp, x, axes);
    if (operation == "ReduceMax") return TO(reduce_max, x, axes);
    if (operation == "ReduceMean") return TO(reduce_mean, x, axes);
    if (operation == "ReduceMin") return TO(reduce_min, x, axes);
    if (operation == "ReduceProd") return TO(reduce_prod, x, axes);
    if (operation == "ReduceSum") return TO(reduce_sum, x, axes);
    return TO(reduce_sum_square, x, axes);
}

terms parse_reduction(node_reader& n) {
    integers axes = n.attribute_or_input("axes", 1).value_or(integers{});
    if (!n.flag("noop_with_empty_axes") && axes.empty()) axes = axes_between(0, rank_of(n[0]));
    const term kept = converted(reduced(n.operation(), n[0], axes), type_of(n[0]));
    return {n.flag("keepdims", true) ? kept : without_axes(kept, axes)};
}

const parser reduction({"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean",
                        "ReduceMin", "ReduceProd", "ReduceSum", "ReduceSumSquare"},
                       parse_reduction);

const parser extreme_index({"ArgMax", "ArgMin"}, [](node_reader& n) -> terms {
    const int axis = n.axis(n.integer("axis", 0), rank_of(n[0]));
    const auto find = [&](const auto&... last) {
        return n.is("ArgMax") ? TO(argmax, n[0], axis, last...) : TO(argmin, n[0], axis, last...);
    };
    const term found =
        n.flag("select_last_index") ? find(options<to::arg_options>({true}, {{"select_last_index", "true"}})) : find();
    return {n.flag("keepdims", true) ? found : without_axes(found, {axis})};
});

const parser global_pool({"GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool"}, [](node_reader& n) -> terms {
    const integers axes = axes_between(2, rank_of(n[0]));
    if (n.is("GlobalAveragePool")) return {TO(reduce_mean, n[0], axes)};
    if (n.is("GlobalMaxPool")) return {TO(reduce_max, n[0], axes)};
    const std::int64_t p = n.integer("p", 2);
    return {TO(pow, TO(reduce_sum, TO(pow, TO(abs, n[0]), p), axes), 1.0 / static_cast<double>(p))};
});

const parser top_k({"TopK"}, [](node_reader& n) -> terms {
    n.ignore("sorted"); // any order will do where it is not
    const bool largest = n.flag("largest", true);
    const term k = n.opset() < 10 ? number(to::dtype::i64, n.get<std::int64_t>("k")) : n.element(1, 0);
    const auto both = TO(top_k, n[0], k, n.integer("axis", -1),
                         options<to::top_k_options>({largest}, {{"largest", spelled(largest)}}));
    return {{std::get<0>(both.traced), text_of("std::get<0>(", both.text, ')')},
            {std::get<1>(both.traced), text_of("std::get<1>(", both.text, ')')}};
});

const parser scan({"CumSum"}, [](node_reader& n) -> terms {
    const bool exclusive = n.flag("exclusive");
    const bool reverse = n.flag("reverse");
    return {TO(cumsum, n[0], n.constant_integer(1),
               options<to::cumsum_options>({exclusive, reverse},
                                           {{"exclusive", spelled(exclusive)}, {"reverse", spelled(reverse)}}))};
});

} // namespace
} // namespace importer
