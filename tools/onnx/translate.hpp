// Turns a model into a function, node by node.
#pragma once

#include "function.hpp"

namespace importer {

/// What the user fixes at import.
struct specialization {
    std::map<std::string, to::dim> dims;
    std::map<std::string, shared_array> constants;
};

/// Sorts the nodes, and applies what the user fixed.
void specialize(model& m, const specialization& fixed);

class translator {
public:
    /// Fills in `f`, or refuses with a list of all that is unsupported.
    translator(const model& m, const specialization& fixed, function& f);

    function& made;

    /// What cannot be translated is reported at the end, and leaves its outputs undefined.
    void translate(const std::vector<node>& nodes);
    /// Refuses what cannot be translated.
    void parse(const node& n);

    /// In the model or in any of its subgraphs. It is null for an input or an initializer.
    const node* producer(const std::string& name) const;
    /// The operators that read a tensor's elements. An output of a graph counts as "".
    std::vector<std::string> readers(const std::string& name) const;
    /// Gives an initializer its line or its weight, when it is first used. So the weights come in the code's order.
    void use(const std::string& name);

private:
    void index(const model& graph);
    template <class Step>
    void attempt(const std::string& where, Step step);

    const model& model_;
    const specialization& fixed_;
    std::map<std::string, const node*> producers_;
    std::map<std::string, std::vector<std::string>> readers_;
    std::vector<std::string> faults_;
};

} // namespace importer
