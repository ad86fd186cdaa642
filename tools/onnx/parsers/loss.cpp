// Classification losses.
#include "../parser.hpp"

namespace importer {
namespace {

const parser loss({"NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"}, [](node_reader& n) -> terms {
    const std::string reduction = n.choice("reduction", {"mean", "sum", "none"});
    const term scores = n.is("SoftmaxCrossEntropyLoss") ? n.let("log_probability", TO(log_softmax, n[0], 1)) : n[0];
    const term labels = TO(with_extents, n[1], chained({n.extent(scores, 0)}, n.extents(scores, 2)));
    const term counts = n.has("ignore_index")
                            ? n.let("counts", converted(labels, to::dtype::i64) != n.integer("ignore_index", 0))
                            : number(to::dtype::boolean, 1);
    const term classes = n.let("classes", TO(where, counts, labels, 0));
    const term picked = without_axes(TO(gather_elements, scores, TO(unsqueeze, classes, integers{1}), 1), {1});
    const term given =
        n.has_input(2) ? TO(gather, n[2], classes) : TO(broadcast_like, number(type_of(scores), 1), classes);
    const term weight = n.let("weight", TO(where, counts, given, 0));
    const term each = TO(where, counts, -picked * weight, 0);
    if (reduction == "none") return {each, scores};
    const integers all = axes_between(0, rank_of(each));
    const term total = TO(reduce_sum, each, all);
    return {without_axes(reduction == "sum" ? total : total / TO(reduce_sum, weight, all), all), scores};
});

} // namespace
} // namespace importer
