// Finds stages that share their outer rows, so that they can run block by block with what passes between them in cache.
#pragma once

#include <tensorops/program/schedule/draft.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Loop number `n` of a set.
constexpr int nth_loop(unsigned loops, int n) {
    for (; n > 0; --n) loops &= loops - 1;
    return std::countr_zero(loops);
}

/// Axis number `n` of those whose extent is not 1, or the rank if there are fewer.
constexpr int nth_axis(const box& extents, int n) {
    int k = 0;
    while (k < extents.rank && (extents.at[k] == 1 || n-- > 0)) ++k;
    return k;
}

/// The axis of a kernel op's input that goes with its stage's loop number `n`.
constexpr matching_axis match_loop(const graph_view& g, const whole_input& w, int n) {
    const node& user = g.nodes[w.user];
    if (!user.op->splits) return {};
    const int ranks[] = {g.boxes[g.nodes[g.edges[user.inputs.first].node].extents].rank,
                         g.boxes[g.nodes[g.edges[user.inputs.first + 1].node].extents].rank};
    return user.op->match(w.input, nth_axis(g.boxes[user.extents], n), ranks);
}

/// The condition on which the first `axes` axes of a node in a context are the first loops of its stage, or have one
/// element. Whether they are as long is another question.
constexpr symbol follows_rows(draft& d, node_id id, context_id where, int axes) {
    const context c = d.contexts[where];
    const box extents = d.extents_of(id);
    const box coordinates = d.all_boxes[c.coordinates];
    const loop_nest& nest = d.stages[c.stage].nest;
    symbol follows = 1;
    for (int n = 0; n < axes; ++n) {
        const int k = nth_axis(extents, n);
        if (k == extents.rank) return 0;
        const int loop = nth_loop(d.stages[c.stage].row_loops(), n);
        if (is_constant(nest.extents[loop]) && is_constant(extents.at[k]) && nest.extents[loop] != extents.at[k])
            return 0;
        const symbol coordinate = coordinates.at[k + coordinates.rank - extents.rank];
        if (d.symbols.axes(coordinate) != 1U << loop) return 0;
        if (d.symbols.is(coordinate, term::axis)) continue;
        // Under a movement, the step is 0 if the call broadcasts that.
        const linear_offset parts = linearize(d.symbols, coordinate);
        const dim step = d.symbols.bounds(parts.strides[loop]);
        if (parts.base != 0 || parts.rest != 0 || step.min < 0 || step.max > 1) return 0;
        follows = d.symbols.minimum(follows, d.symbols.maximum(parts.strides[loop], d.symbols.equal(extents.at[k], 1)));
    }
    return follows;
}

/// The condition on which each block of a stage, cut along `axes` loops, reads only the same rows of a buffer.
constexpr symbol reads_own_rows(draft& d, const planned_read& read, int axes) {
    const node_id id = d.buffers[read.buffer].node;
    if (read.context != no_context) return follows_rows(d, id, read.context, axes);
    if (read.whole == no_whole || d.buffers[read.buffer].strides != no_box) return 0;
    // A view lies within its buffer. So if it has the same first axes, the rest of it lies within a row.
    const whole_input w = d.whole_inputs[read.whole];
    const box extents = d.extents_of(id);
    const box strides = d.strides_of(read.buffer);
    for (int n = 0; n < axes; ++n) {
        const int k = nth_axis(extents, n);
        const matching_axis own = match_loop(d.g, w, n);
        if (k == extents.rank || own.axis == matching_axis::none || own.overhang != 0 ||
            d.all_boxes[w.extents].at[own.axis] != extents.at[k] ||
            d.all_boxes[w.strides].at[own.axis] != strides.at[k])
            return 0;
    }
    return 1;
}

/// Whether all that a stage stores are plain sums along loops that those do not have, with nothing computed from them.
constexpr bool stores_only_sums(const draft& d, const stage_plan& stage) {
    const loop_nest& nest = stage.nest;
    if (nest.reduced == 0 || nest.reduced == nest.loops || nest.last_axis_reduced ||
        nest.reduced % (1U << max_rank) != 0)
        return false;
    list<bool> is_sum(stage.instances, false);
    for (instance_id i = stage.first_instance; i != no_instance; i = d.instances[i].next_in_stage) {
        const instance& each = d.instances[i];
        const node& n = d.g.nodes[each.node];
        bool follows_sum = false;
        for (const link& l : list_view<link>(d.links)[each.links])
            follows_sum = follows_sum || (l.instance != no_instance && is_sum[d.instances[l.instance].number_in_stage]);
        const bool reduces = each.loaded == no_buffer && n.is == role::reduction;
        const bool copies = n.op->stands_in || n.op->stays_apart || d.traits[each.node].keeps_order;
        if ((reduces && !n.op->sums) || (follows_sum && !copies)) return false;
        is_sum[each.number_in_stage] = reduces || follows_sum;
    }
    for (store_id s = stage.first_store; s != no_store; s = d.stores[s].next) {
        const buffer& b = d.buffers[d.stores[s].buffer];
        if (!is_sum[d.instances[d.stores[s].instance].number_in_stage] || b.strides != no_box ||
            (b.type != dtype::f32 && b.type != dtype::f64))
            return false;
    }
    return true;
}

/// Goes back from the last stage. Each group takes the stages that feed it row by row or read the same rows, and the
/// stages between those move ahead of it.
class group_finder {
public:
    constexpr explicit group_finder(draft& d) : d_(d) {
        for (const stage_id id : d.order) find_sums(d.stages[id]);
        for (int last = d.order.size - 1; last > 0; last -= members_.size) gather(last);
        for (int number = 0; number < d.order.size; ++number) d.stages[d.order[number]].number = number;
        if (d.groups.size != 0) find_block_buffers();
    }

private:
    constexpr bool is_large(const buffer& b) const {
        return d_.symbols.bounds(d_.symbols.size(d_.extents_of(b.node))).max > cost::cached_elements;
    }

    /// The sums of the blocks need memory, so a stage that could do without a workspace is left alone.
    constexpr void find_sums(stage_plan& stage) {
        if (stage.nest.reduced == 0 || !stores_only_sums(d_, stage)) return;
        stage.sums_rows = true;
        bool has_workspace = d_.g.nodes[stage.root].op->stays_apart;
        bool reads_rows = false;
        for (read_id r = stage.first_read; r != no_read; r = d_.buffer_reads[r].next) {
            const buffer& b = d_.buffers[d_.buffer_reads[r].buffer];
            has_workspace = has_workspace || b.is == place::workspace;
            reads_rows = reads_rows || (is_large(b) && reads_own_rows(d_, d_.buffer_reads[r], 1) != 0);
        }
        stage.sums_rows = has_workspace && reads_rows;
    }

    /// Whether a stage reads large rows that a member reads too, and would find them in cache or keep them out of
    /// memory. A kernel op has other inputs that want the cache.
    constexpr bool shares_rows(const stage_plan& stage, int axes) const {
        const bool is_light = !stage.nest.has_kernel_op || d_.g.nodes[stage.root].op->stays_apart;
        for (const stage_id id : members_) {
            const stage_plan& member = d_.stages[id];
            const bool sums = stage.sums_rows || member.sums_rows;
            for (read_id r = stage.first_read; r != no_read && (sums || is_light); r = d_.buffer_reads[r].next) {
                const planned_read& own = d_.buffer_reads[r];
                if (!sums && d_.buffers[own.buffer].is != place::workspace) continue;
                for (read_id m = member.first_read; m != no_read; m = d_.buffer_reads[m].next)
                    if (d_.buffer_reads[m].buffer == own.buffer && is_large(d_.buffers[own.buffer]) &&
                        reads_own_rows(d_, own, axes) != 0 && reads_own_rows(d_, d_.buffer_reads[m], axes) != 0)
                        return true;
            }
        }
        return false;
    }

    /// How many of a stage's first loops can be cut into blocks.
    constexpr int outer_loops(const stage_plan& stage) const {
        const loop_nest& nest = stage.nest;
        if (nest.updates || (nest.has_kernel_op && !d_.g.nodes[d_.instances[stage.kernel].node].op->splits)) return 0;
        // Computed indices are checked by their stage, which could not throw from a thread.
        for (whole_id w = stage.first_whole_input; w != no_whole; w = d_.whole_inputs[w].next)
            for (const index_rule& rule : d_.g.index_rules[d_.g.nodes[d_.whole_inputs[w].user].rules])
                if (rule.input == d_.whole_inputs[w].input && d_.buffers[d_.whole_inputs[w].buffer].is > place::literal)
                    return 0;
        const int all = std::popcount(stage.row_loops());
        int count = stage.sums_rows     ? all
                    : nest.reduced != 0 ? std::popcount(nest.loops & ((nest.reduced & -nest.reduced) - 1))
                                        : smaller(all, larger(all - 1, 1));
        while (count > 0 &&
               d_.symbols.bounds(nest.extents[nth_loop(stage.row_loops(), count - 1)]).max <= cost::short_axis)
            --count;
        return count;
    }

    /// Calls `f` on each read by `readers` of a buffer that `writer` writes.
    template <class F>
    constexpr void for_each_read(const list<stage_id>& readers, stage_id writer, F f) const {
        for (const stage_id reader : readers)
            for (read_id r = d_.stages[reader].first_read; r != no_read; r = d_.buffer_reads[r].next)
                if (d_.buffers[d_.buffer_reads[r].buffer].writer == writer) f(d_.buffer_reads[r]);
    }

    /// The condition on which a stage can run block by block with the members, or 0 if it cannot or should not.
    constexpr symbol can_join(stage_id writer, int axes) const {
        const stage_plan& stage = d_.stages[writer];
        const bool ends_group = stage.sums_rows || d_.g.nodes[stage.root].op->stays_apart;
        symbol legal = axes > 0 ? 1 : 0;
        bool gains = false;
        for_each_read(overtaking_, writer, [&](const planned_read& /*read*/) { legal = 0; });
        for_each_read(members_, writer, [&](const planned_read& read) {
            const buffer& b = d_.buffers[read.buffer];
            legal = legal == 0 || b.strides != no_box || ends_group
                        ? 0
                        : d_.symbols.minimum(legal, reads_own_rows(d_, read, axes));
            gains = gains || (legal != 0 && b.is == place::workspace && is_large(b));
        });
        gains = gains || (legal != 0 && shares_rows(stage, axes));
        for (store_id s = stage.first_store; s != no_store && gains && !stage.sums_rows; s = d_.stores[s].next) {
            const instance& stored = d_.instances[d_.stores[s].instance];
            if (follows_rows(d_, stored.node, stored.context, axes) != 1) return 0;
        }
        return gains ? legal : 0;
    }

    /// One that writes an output stays where it is, since that may overlap what the stages before it read.
    constexpr bool can_overtake(stage_id stage) const {
        for (store_id s = d_.stages[stage].first_store; s != no_store; s = d_.stores[s].next)
            if (d_.buffers[d_.stores[s].buffer].is == place::output) return false;
        return overtaking_.size < cost::max_overtaking;
    }

    /// Makes the group that ends with a stage, if there is one.
    constexpr void gather(int last) {
        members_.size = overtaking_.size = 0;
        members_.add(d_.order[last]);
        int axes = outer_loops(d_.stages[members_[0]]);
        symbol is_legal = 1;
        for (int number = last - 1; number >= 0 && axes > 0; --number) {
            const stage_id stage = d_.order[number];
            // The first to join may narrow the group to fewer axes.
            const int shared = smaller(axes, outer_loops(d_.stages[stage]));
            if (const symbol joins = shared == axes || members_.size == 1 ? can_join(stage, shared) : 0; joins != 0) {
                is_legal = d_.symbols.minimum(is_legal, joins);
                axes = shared;
                members_.add(stage);
            } else if (can_overtake(stage)) {
                overtaking_.add(stage);
            } else {
                break;
            }
        }
        if (members_.size == 1) return;
        int number = last;
        for (const stage_id stage : members_) d_.order[number--] = stage;
        for (const stage_id stage : overtaking_) d_.order[number--] = stage;

        const box extents = block_extents(d_.stages[members_[0]], axes);
        const auto group = static_cast<group_id>(d_.groups.add(
            {.stages = {last + 1 - members_.size, members_.size}, .extents = d_.all_boxes.intern(extents)}));
        for (const stage_id member : members_) {
            stage_plan& stage = d_.stages[member];
            const box own = block_extents(stage, axes);
            stage.group = group;
            stage.block_axes = axes;
            if (stage.sums_rows) add_summed_bytes(d_.groups[group], stage);
            const symbol rows = d_.symbols.size(own);
            symbol is_same = is_legal;
            for (int n = 0; n < axes; ++n)
                is_same = d_.symbols.minimum(is_same, d_.symbols.equal(own.at[n], extents.at[n]));
            stage.rows = d_.symbols.select(is_same, rows, d_.symbols.equal(rows, 1));
            stage.may_run_once = own.at[axes - 1] != extents.at[axes - 1] && d_.symbols.bounds(rows).contains(1);
        }
    }

    /// Members mostly sum the same buffers, so the largest need stands for all.
    constexpr void add_summed_bytes(group_plan& group, const stage_plan& stage) {
        symbol bytes = 0;
        for (read_id r = stage.first_read; r != no_read; r = d_.buffer_reads[r].next) {
            const buffer& b = d_.buffers[d_.buffer_reads[r].buffer];
            bytes = d_.symbols.add(bytes, d_.symbols.multiply(d_.symbols.size(d_.extents_of(b.node)), size_of(b.type)));
        }
        group.summed_bytes = d_.symbols.maximum(group.summed_bytes, bytes);
    }

    static constexpr box block_extents(const stage_plan& stage, int axes) {
        box extents{axes};
        for (int n = 0; n < axes; ++n) extents.at[n] = stage.nest.extents[nth_loop(stage.row_loops(), n)];
        return extents;
    }

    /// A value that only its own group reads needs room for one block.
    constexpr void find_block_buffers() {
        list<bool> leaves(d_.buffers.size, false);
        for (const stage_id reader : d_.order) {
            for (read_id r = d_.stages[reader].first_read; r != no_read; r = d_.buffer_reads[r].next) {
                const buffer_id b = d_.buffer_reads[r].buffer;
                if (d_.buffers[b].writer != no_stage &&
                    d_.stages[d_.buffers[b].writer].group != d_.stages[reader].group)
                    leaves[b] = true;
            }
        }
        for (int i = 0; i < d_.buffers.size; ++i) {
            buffer& b = d_.buffers[i];
            if (b.writer == no_stage || d_.stages[b.writer].group == no_group) continue;
            if (b.is == place::workspace && !leaves[i] && !d_.stages[b.writer].sums_rows) {
                b.is = place::block;
                b.block_axes = d_.stages[b.writer].block_axes;
            } else {
                d_.stages[b.writer].may_run_once = false; // every thread would write the same memory
            }
        }
    }

    draft& d_;
    list<stage_id> members_, overtaking_; // from the last to run
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
