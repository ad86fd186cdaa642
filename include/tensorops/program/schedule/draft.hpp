// A schedule while it is being made, which each part of the scheduler works on.
#pragma once

#include <tensorops/program/schedule/offsets.hpp>
#include <tensorops/program/schedule/traits.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

struct schedule_options {
    /// A dynamic extent and its broadcast with another may share a loop, under the stage's assumption.
    bool assumes = true;
    /// Without this, every node that does more than re-index one input is stored, by a stage of its own.
    bool fuses = true;
    bool groups = false;
};

struct draft : schedule_lists<growing> {
    constexpr draft(const graph_view& traced, list_view<box> known_boxes, list_view<expression> known_expressions,
                    const expression_buckets& known_buckets)
        : g(traced), symbols(known_expressions, known_buckets), traits(find_traits(traced)) {
        for (const box& b : known_boxes) all_boxes.intern(b);
    }

    graph_view g;
    algebra symbols;
    box_table all_boxes;
    list<node_traits> traits;

    constexpr box extents_of(node_id id) const { return g.boxes.items[g.nodes.items[id].extents]; }
    constexpr node_id input_of(const node& n, int i) const { return g.edges.items[n.inputs.first + i].node; }
    constexpr dtype storage_type(node_id id) const {
        return traits[id].exact ? g.nodes[id].type : computed_as(g.nodes[id].type);
    }
    constexpr box strides_of(buffer_id b) { return strides_in(symbols, all_boxes.boxes, g, buffers[b]); }
    constexpr box_id strides_among_facts(int first, int rank) {
        box strides{rank};
        for (int k = 0; k < rank; ++k) strides.at[k] = symbols.fact(first + k, {lowest_constant, INT64_MAX});
        return all_boxes.intern(strides);
    }
    constexpr stage_id stage_of(instance_id i) const { return contexts.items[instances.items[i].context].stage; }

    constexpr context_id context_of(stage_id stage, const box& coordinates, const box& ranges, symbol valid) {
        box kept[2];
        for (int k = 0; k < ranges.rank; ++k) {
            if (kept[1].rank == 0 && ranges.at[k] == 1) continue;
            kept[0].at[kept[0].rank++] = ranges.at[k] == 1 ? 0 : coordinates.at[k];
            kept[1].at[kept[1].rank++] = ranges.at[k];
        }
        context made{stage, all_boxes.intern(kept[0]), all_boxes.intern(kept[1]), valid};
        chain_head& head = context_chains_[mix(mix(static_cast<std::uint64_t>(stage), made.coordinates), valid) >> 56];
        made.next = static_cast<context_id>(head - 1);
        for (context_id i = made.next; i != no_context; i = contexts.items[i].next) {
            const context& c = contexts.items[i];
            if (c.stage == stage && c.coordinates == made.coordinates && c.ranges == made.ranges && c.valid == valid)
                return i;
        }
        head = contexts.add(made) + 1;
        return static_cast<context_id>(head - 1);
    }

    /// A context without the axes that a node lacks, so that it has one instance however it was reached.
    constexpr context_id narrowed(context_id where, node_id id) {
        const context c = contexts[where];
        const box extents = extents_of(id);
        box coordinates = all_boxes[c.coordinates];
        box ranges = all_boxes[c.ranges];
        for (int j = 0, k = extents.rank - ranges.rank; j < ranges.rank; ++j, ++k)
            if (k < 0 || extents.at[k] == 1) {
                coordinates.at[j] = 0;
                ranges.at[j] = 1;
            }
        return context_of(c.stage, coordinates, ranges, c.valid);
    }

    /// The context of the input of a reduction that is in `where`.
    constexpr context_id reduced_context(const node& n, context_id where) {
        const context c = contexts[where];
        const loop_nest& nest = stages[c.stage].nest;
        const box known = all_boxes[c.coordinates];
        box coordinates{g.boxes[n.extents].rank};
        box ranges = coordinates;
        unsigned loops = nest.reduced;
        for (int k = 0, j = known.rank - coordinates.rank; k < coordinates.rank; ++k, ++j) {
            if ((n.axes >> k & 1) != 0) {
                ranges.at[k] = nest.extents[std::countr_zero(loops)];
                coordinates.at[k] = symbols.axis(std::countr_zero(loops), ranges.at[k]);
                loops &= loops - 1;
            } else {
                coordinates.at[k] = j < 0 ? 0 : known.at[j];
                ranges.at[k] = j < 0 ? 1 : all_boxes[c.ranges].at[j];
            }
        }
        return context_of(c.stage, coordinates, ranges, 1);
    }

    /// Puts the boxes and expressions in their lists. Nothing is added after this.
    constexpr void finish() {
        for (const box& b : all_boxes.boxes) boxes.add(b);
        for (const expression& x : symbols.base) expressions.add(x);
        for (const expression& x : symbols.added) expressions.add(x);
        buckets = symbols.buckets;
    }

private:
    chain_head context_chains_[256]{};
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
