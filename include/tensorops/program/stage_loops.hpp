// How nodes lie on a stage's loops: the contexts that they are asked for in, and what a stage can still take on.
#pragma once

#include <tensorops/program/node_traits.hpp>
#include <tensorops/program/schedule_data.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// The base of the scheduler, which holds the schedule that is being made.
class stage_loops {
protected:
    constexpr stage_loops(const graph_view& g, bool assume)
        : g_(g), symbols_(g.expressions, *g.buckets), traits_(find_traits(g)), assume_(assume) {
        for (const box& b : g.boxes) boxes_.intern(b);
    }

    constexpr box extents_of(int id) const { return g_.boxes[g_.nodes[id].extents]; }
    constexpr int input_of(const node& n, int i) const { return g_.edges[n.inputs.first + i].node; }

    constexpr bool spans(const context& c, const box& extents) const {
        const box ranges = boxes_[c.ranges];
        for (int k = extents.rank - 1, j = ranges.rank - 1; k >= 0; --k, --j)
            if (extents.at[k] != 1 && (j < 0 || extents.at[k] != ranges.at[j])) return false;
        return true;
    }

    /// How the axes of a node lie on the loops of its context.
    struct placement {
        bool direct = true; // each runs over a loop of its own, in order
        unsigned loops = 0;
        symbol assumption = 1;
    };
    constexpr placement place_axes(const context& c, const box& extents) {
        const box coordinates = boxes_[c.coordinates];
        const box ranges = boxes_[c.ranges];
        placement p{c.valid == 1};
        int previous = -1;
        for (int k = 0; k < extents.rank && p.direct; ++k) {
            if (extents.at[k] == 1) continue;
            const int j = k + coordinates.rank - extents.rank;
            const expression x =
                symbols_.is(coordinates.at[j], term::axis) ? symbols_[coordinates.at[j]] : expression{};
            // Loops that a reduction added come after the root's, wherever their axes lie.
            const bool in_order = x.a >= max_rank || x.a > previous;
            p.direct = x.is == term::axis && x.b == ranges.at[j] && in_order && (p.loops >> x.a & 1) == 0 &&
                       agree(p, extents.at[k], x.b);
            if (x.a < max_rank) previous = static_cast<int>(x.a);
            p.loops |= 1U << x.a;
        }
        return p;
    }
    constexpr bool agree(placement& p, symbol own, symbol loop) {
        if (own != loop) p.assumption = assume_ ? symbols_.minimum(p.assumption, symbols_.equal(own, loop)) : 0;
        return p.assumption != 0;
    }

    /// Whether each element of a node is visited once in this context. A node with one element per row makes the other
    /// loops the stage's reduced ones.
    constexpr bool can_store(int id, int where, bool is_result) {
        const placement p = place_axes(s_.contexts[where], extents_of(id));
        stage_plan& stage = s_.stages[s_.contexts[where].stage];
        const unsigned others = stage.loops & ~p.loops;
        if (!p.direct || (p.assumption != 1 && !is_result) || g_.nodes[stage.root].op->updates) return false;
        if (others != 0 && others != stage.reduced &&
            (stage.reduced != 0 || stage.kernel >= 0 || !traits_[id].after_reduction))
            return false;
        stage.reduced |= others;
        s_.assumption = symbols_.minimum(s_.assumption, p.assumption);
        return true;
    }

    /// Reserves a stage's loops for a reduction or a kernel, if they suit it. Other nodes need nothing.
    constexpr bool claim(int i) {
        const node n = g_.nodes[s_.instances[i].node];
        if (n.is != role::reduction && n.is != role::kernel) return true;
        const context c = s_.contexts[s_.instances[i].context];
        stage_plan stage = s_.stages[c.stage];
        placement p = place_axes(c, g_.boxes[n.extents]);
        unsigned others = stage.loops & ~p.loops;
        if (!p.direct || stage.kernel >= 0 || g_.nodes[stage.root].op->updates) return false;
        if (n.is == role::kernel) {
            if (others != 0 || stage.reduced != 0) return false;
            stage.kernel = i;
        } else {
            if ((stage.reduced != 0 && others != stage.reduced) || stage.reductions == max_reductions) return false;
            const box extents = extents_of(input_of(n, 0));
            const bool adds_loops = others == 0;
            if (adds_loops) others = ((1U << std::popcount(n.axes)) - 1) << max_rank;
            if (std::popcount(others) != std::popcount(n.axes)) return false;
            stage.loops |= others;
            stage.reduced = others;
            ++stage.reductions;
            for (int k = 0; k < extents.rank; ++k) {
                if (extents.at[k] != 1) stage.last_axis_reduced = (n.axes >> k & 1) != 0;
                if ((n.axes >> k & 1) == 0) continue;
                symbol& loop = stage.extents[std::countr_zero(others)];
                others &= others - 1;
                if (adds_loops) loop = extents.at[k];
                const bool related = is_constant(loop) || symbols_.broadcast(loop, extents.at[k]) == loop;
                if (!related || !agree(p, extents.at[k], loop)) return false;
            }
        }
        s_.stages[c.stage] = stage;
        s_.assumption = symbols_.minimum(s_.assumption, p.assumption);
        return true;
    }

    constexpr int reduced_context(const node& n, const context& c) {
        stage_plan& stage = s_.stages[c.stage];
        const box known = boxes_[c.coordinates];
        box coordinates{g_.boxes[n.extents].rank};
        box ranges = coordinates;
        unsigned loops = stage.reduced;
        for (int k = 0, j = known.rank - coordinates.rank; k < coordinates.rank; ++k, ++j) {
            if ((n.axes >> k & 1) != 0) {
                ranges.at[k] = stage.extents[std::countr_zero(loops)];
                coordinates.at[k] = symbols_.axis(std::countr_zero(loops), ranges.at[k]);
                loops &= loops - 1;
            } else {
                coordinates.at[k] = j < 0 ? 0 : known.at[j];
                ranges.at[k] = j < 0 ? 1 : boxes_[c.ranges].at[j];
            }
        }
        return stage.contexts[1] = context_of(c.stage, coordinates, ranges, 1);
    }

    /// A context without the axes that a node lacks, so that it has one instance however it was reached.
    constexpr int narrowed(int where, int id) {
        const context c = s_.contexts[where];
        const box extents = extents_of(id);
        box coordinates = boxes_[c.coordinates];
        box ranges = boxes_[c.ranges];
        for (int j = 0, k = extents.rank - ranges.rank; j < ranges.rank; ++j, ++k)
            if (k < 0 || extents.at[k] == 1) {
                coordinates.at[j] = 0;
                ranges.at[j] = 1;
            }
        return context_of(c.stage, coordinates, ranges, c.valid);
    }

    constexpr int context_of(int stage, const box& coordinates, const box& ranges, symbol valid) {
        box kept[2];
        for (int k = 0; k < ranges.rank; ++k) {
            if (kept[1].rank == 0 && ranges.at[k] == 1) continue;
            kept[0].at[kept[0].rank++] = ranges.at[k] == 1 ? 0 : coordinates.at[k];
            kept[1].at[kept[1].rank++] = ranges.at[k];
        }
        const context made{stage, boxes_.intern(kept[0]), boxes_.intern(kept[1]), valid};
        int& head = context_chains_[mix(mix(static_cast<std::uint64_t>(stage), made.coordinates), valid) >> 56];
        for (int i = head - 1; i >= 0; i = s_.contexts.items[i].next) {
            const context& c = s_.contexts.items[i];
            if (c.stage == stage && c.coordinates == made.coordinates && c.ranges == made.ranges && c.valid == valid)
                return i;
        }
        const int id = s_.contexts.add({stage, made.coordinates, made.ranges, valid, head - 1});
        head = id + 1;
        return id;
    }

    graph_view g_;
    algebra symbols_;
    box_table boxes_;
    list<node_traits> traits_;
    schedule_lists<growing> s_;

private:
    static constexpr int max_reductions = 48;

    int context_chains_[256]{};
    bool assume_;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
