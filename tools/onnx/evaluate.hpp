// Evaluates the nodes of a trace that depend only on constants.
#pragma once

#include "model.hpp"

#include <tensorops/program/graph.hpp>

namespace importer {

using to::detail::node_id;

/// What a node is made from.
struct origin {
    bool is_constant = true;
    std::int64_t weight_bytes = 0; // of the largest weight among that
};

class evaluator {
public:
    explicit evaluator(to::detail::graph& g) : g_(g) {}

    void add_weight(node_id id, const shared_array& data) { weights_[id] = data; }
    origin origin_of(node_id id);
    /// Its elements, or null if it is not constant, is too much work, or is left to fail when it runs.
    shared_array operator()(node_id id);

private:
    std::vector<node_id> inputs_read(node_id id, bool& reads_extents) const;

    to::detail::graph& g_;
    std::map<node_id, shared_array> weights_;
    std::vector<origin> origins_;
};

/// One node to evaluate. An input that it does not read is null.
struct evaluation {
    to::detail::graph& g;
    const to::detail::node& n;
    std::vector<shared_array> in;
    integers dims;
    to::dtype type; // that the result is held in

    template <class Op>
    std::optional<Op> as() const {
        if (n.op != to::detail::key_of<Op>::key) return std::nullopt;
        integers bits;
        for (int i = 0; i < n.attributes.count; ++i) bits.push_back(g.attributes[n.attributes.first + i].bits);
        Op op{};
        if constexpr (!std::is_empty_v<Op>) to::detail::restorer{bits.data()}.read(op);
        return op;
    }
};

/// These refuse what they cannot do.
array evaluate_pointwise(const evaluation& e);
array evaluate_reduction(const evaluation& e);
array evaluate_kernel(const evaluation& e);

/// Calls `visit(position)` in row-major order.
template <class Visit>
void for_each_position(const integers& dims, Visit visit) {
    integers at(dims.size());
    for (std::int64_t left = element_count(dims); left > 0; --left) {
        visit(std::as_const(at));
        for (std::size_t k = at.size(); k > 0 && ++at[k - 1] == dims[k - 1]; --k) at[k - 1] = 0;
    }
}

/// Where a position lies in a tensor of these extents, which may be broadcast to it.
inline std::int64_t offset_in(const integers& dims, const integers& at) {
    std::int64_t offset = 0;
    for (std::size_t k = 0; k < dims.size(); ++k)
        offset = offset * dims[k] + (dims[k] == 1 ? 0 : at[at.size() - dims.size() + k]);
    return offset;
}

} // namespace importer
