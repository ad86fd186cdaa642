// What may share a stage. These are questions: none changes the schedule.
#pragma once

#include <tensorops/program/schedule/draft.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// A stage's loops as they would be if it took something on, or why it cannot.
struct fit {
    cut refusal = cut::none;
    loop_nest nest{};

    constexpr explicit operator bool() const { return refusal == cut::none; }
};

class legality {
public:
    constexpr legality(draft& d, bool assumes) : d_(d), assumes_(assumes) {}

    /// Whether a context runs over just the extents of a node, wherever those are not 1.
    constexpr bool spans(context_id where, node_id id) const {
        const box ranges = d_.all_boxes[d_.contexts[where].ranges];
        const box extents = d_.extents_of(id);
        for (int k = extents.rank - 1, j = ranges.rank - 1; k >= 0; --k, --j)
            if (extents.at[k] != 1 && (j < 0 || extents.at[k] != ranges.at[j])) return false;
        return true;
    }

    /// Whether a node can be computed in a context. A reduction or a kernel op takes the stage's loops for itself.
    constexpr fit computing(node_id id, context_id where) const {
        return computing(d_.stages[d_.contexts[where].stage].nest, id, where);
    }

    /// Whether it can be stored there too, for which each of its elements must be visited once. A node with one element
    /// to a row makes the other loops the stage's reduced ones.
    constexpr fit storing(node_id id, context_id where, bool is_result) const {
        loop_nest nest = d_.stages[d_.contexts[where].stage].nest;
        const placement p = place_axes(where, id);
        const unsigned others = nest.loops & ~p.loops;
        if (nest.updates) return {cut::update};
        if (!p.in_order) return {cut::moved};
        if (p.equal != 1 && !(is_result && may_assume(p.equal))) return {cut::broadcast};
        if (others != 0 && others != nest.reduced &&
            (nest.reduced != 0 || nest.has_kernel_op || !d_.traits[id].after_reduction()))
            return {cut::broadcast};
        nest.reduced |= others;
        nest.assumption = both(nest.assumption, p.equal);
        return computing(nest, id, where);
    }

private:
    static constexpr int max_reductions = 48;

    /// How the axes of a node lie on the loops of its context.
    struct placement {
        bool in_order = true; // each runs over a loop of its own
        unsigned loops = 0;
        symbol equal = 1; // that each is as long as its loop
    };

    constexpr symbol both(symbol p, symbol q) const { return q == 1 ? p : d_.symbols.minimum(p, q); }
    constexpr bool may_assume(symbol condition) const { return condition == 1 || (assumes_ && condition != 0); }

    constexpr placement place_axes(context_id where, node_id id) const {
        const context& c = d_.contexts[where];
        const box extents = d_.extents_of(id);
        const box coordinates = d_.all_boxes[c.coordinates];
        const box ranges = d_.all_boxes[c.ranges];
        placement p{.in_order = c.valid == 1};
        symbol previous = -1;
        for (int k = 0; k < extents.rank && p.in_order; ++k) {
            if (extents.at[k] == 1) continue;
            const int j = k + coordinates.rank - extents.rank;
            if (!d_.symbols.is(coordinates.at[j], term::axis)) return {.in_order = false};
            const expression axis = d_.symbols[coordinates.at[j]];
            // Loops that a reduction added come after the root's, wherever their axes lie.
            const bool follows = axis.a >= max_rank || axis.a > previous;
            p.in_order = axis.b == ranges.at[j] && follows && (p.loops >> axis.a & 1) == 0;
            if (extents.at[k] != axis.b) p.equal = both(p.equal, d_.symbols.equal(extents.at[k], axis.b));
            if (axis.a < max_rank) previous = axis.a;
            p.loops |= 1U << axis.a;
        }
        return p;
    }

    constexpr fit computing(const loop_nest& nest, node_id id, context_id where) const {
        const node& n = d_.g.nodes[id];
        if (n.is != role::reduction && n.is != role::kernel) return {cut::none, nest};
        const placement p = place_axes(where, id);
        if (nest.updates || n.op->updates) return {cut::update};
        if (nest.has_kernel_op || (n.is == role::kernel && nest.reduced != 0)) return {cut::kernel_op};
        if (!p.in_order) return {cut::moved};
        return n.is == role::kernel ? with_kernel_op(nest, p) : with_reduction(nest, p, n);
    }

    constexpr fit with_kernel_op(loop_nest nest, const placement& p) const {
        if (nest.loops != p.loops || !may_assume(p.equal)) return {cut::broadcast};
        nest.has_kernel_op = true;
        nest.assumption = both(nest.assumption, p.equal);
        return {cut::none, nest};
    }

    constexpr fit with_reduction(loop_nest nest, const placement& p, const node& n) const {
        unsigned others = nest.loops & ~p.loops;
        if (nest.reduced != 0 && others != nest.reduced) return {cut::other_axes};
        if (nest.reductions == max_reductions) return {cut::many_reductions};
        const bool adds_loops = others == 0;
        if (adds_loops) others = ((1U << std::popcount(n.axes)) - 1) << max_rank;
        if (std::popcount(others) != std::popcount(n.axes)) return {cut::other_axes};
        if (p.equal == 0) return {cut::broadcast};
        // Repeating it for each row costs one more trip over loops that the stage has anyway.
        symbol needed = adds_loops ? p.equal : 1;
        if (!adds_loops) nest.unstretched = both(nest.unstretched, p.equal);
        nest.loops |= others;
        nest.reduced = others;
        ++nest.reductions;
        const box extents = d_.extents_of(d_.input_of(n, 0));
        for (int k = 0; k < extents.rank; ++k) {
            if (extents.at[k] != 1) nest.last_axis_reduced = (n.axes >> k & 1) != 0;
            if ((n.axes >> k & 1) == 0) continue;
            symbol& loop = nest.extents[std::countr_zero(others)];
            others &= others - 1;
            if (adds_loops) loop = extents.at[k];
            if (loop == extents.at[k]) continue;
            if (!is_constant(loop) && d_.symbols.broadcast(loop, extents.at[k]) != loop) return {cut::other_axes};
            needed = both(needed, d_.symbols.equal(extents.at[k], loop));
        }
        if (!may_assume(needed)) return {needed == 0 ? cut::other_axes : cut::broadcast};
        nest.assumption = both(nest.assumption, needed);
        return {cut::none, nest};
    }

    draft& d_;
    bool assumes_;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
