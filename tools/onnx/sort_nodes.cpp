// Checks that a model's nodes form a graph that can be evaluated, and puts them in that order.
#include "model.hpp"
#include "names.hpp"

namespace importer {

std::vector<std::string> reads_of(const node& n) {
    std::vector<std::string> all = n.inputs;
    all.insert(all.end(), n.captured.begin(), n.captured.end());
    return all;
}

std::string describe(const node& n) {
    const std::string operation = quote(n.domain.empty() ? n.operation : text_of(n.domain, '.', n.operation));
    const bool by_output = n.name.empty() && !n.outputs.empty();
    return text_of(by_output ? "the node of " : "node ", quote(by_output ? n.outputs[0] : n.name), " (",
                   operation.substr(1, operation.size() - 2), ", opset ", n.opset, ")");
}

void sort_nodes(model& m) {
    constexpr int given = -1;
    std::map<std::string, int> producer;
    auto define = [&](const std::string& name, int by) {
        require(producer.emplace(name, by).second, "the tensor ", quote(name), " is defined twice");
    };
    for (const port& each : m.inputs) define(each.name, given);
    for (const auto& each : m.initializers) producer.emplace(each.first, given);
    const int count = static_cast<int>(m.nodes.size());
    for (int i = 0; i < count; ++i)
        for (const std::string& name : m.nodes[i].outputs)
            if (!name.empty()) define(name, i);
    for (const port& each : m.outputs)
        require(producer.contains(each.name), "the output ", quote(each.name), " is missing: nothing defines it");

    std::vector<std::set<int>> waits_for(count);
    std::vector<std::vector<int>> users(count);
    std::set<int> ready;
    for (int i = 0; i < count; ++i) {
        for (const std::string& name : reads_of(m.nodes[i])) {
            if (name.empty()) continue;
            if (!producer.contains(name))
                refuse(describe(m.nodes[i]), " reads the tensor ", quote(name), ", which is missing");
            if (const int by = producer[name]; by != given && waits_for[i].insert(by).second) users[by].push_back(i);
        }
        if (waits_for[i].empty()) ready.insert(i);
    }
    // Taking the earliest ready node keeps the order of a file that is already sorted.
    std::vector<node> sorted;
    while (!ready.empty()) {
        const int i = ready.extract(ready.begin()).value();
        sorted.push_back(m.nodes[i]);
        for (const int user : users[i])
            if (waits_for[user].erase(i); waits_for[user].empty()) ready.insert(user);
    }
    for (int i = 0; i < count; ++i) {
        if (waits_for[i].empty()) continue;
        // This node may only follow the cycle, but walking back from it must end inside.
        int inside = i;
        for (int step = 0; step < count; ++step) inside = *waits_for[inside].begin();
        refuse("the graph has a cycle through ", describe(m.nodes[inside]));
    }
    m.nodes = std::move(sorted);
}

} // namespace importer
