// An If whose condition is known at import.
#include "../parser.hpp"

namespace importer {
namespace {

const parser branch({"If"}, [](node_reader& n) -> terms {
    require(n.constant(0).size() == 1, "the condition must be one element");
    const shared_graph branches[] = {n.get<shared_graph>("else_branch"), n.get<shared_graph>("then_branch")};
    const model& taken = *branches[n.constant(0).at<bool>(0) ? 1 : 0];
    translator& t = n.around();
    t.translate(taken.nodes);
    terms results;
    for (const port& each : taken.outputs) {
        t.use(each.name);
        require(t.made.has(each.name), "its branch does not give ", quote(each.name));
        if (n.wants(static_cast<int>(results.size())))
            t.made.operands[n.own().outputs[results.size()]].push_back(each.name);
        results.push_back(t.made.at(each.name));
    }
    return results;
});

} // namespace
} // namespace importer
