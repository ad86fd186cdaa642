// The scheduler: its parts in the order that they run, and its results as constants.
#pragma once

#include <tensorops/program/schedule/hoists.hpp>
#include <tensorops/program/schedule/walk.hpp>
#include <tensorops/program/schedule/workspace.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

class scheduler {
public:
    constexpr scheduler(const graph_view& g, list_view<output> outputs, schedule_options options)
        : d_(g, g.boxes, g.expressions, *g.buckets) {
        walk back(d_);
        for (int o = 0; o < outputs.size; ++o) back.add_target(output_buffer(o, outputs[o], options.fuses));
        const range all = back.run(options, place::workspace);
        if (options.groups && options.fuses && all.count > 1) group_finder{d_};
        for (const stage_id id : d_.order) {
            const stage_plan& stage = d_.stages[id];
            if (options.fuses && stage.instances <= cost::max_hoisting_instances &&
                !(stage.sums_rows && stage.group != no_group))
                hoist_finder(d_, id);
            d_.assumption = d_.symbols.minimum(d_.assumption, stage.nest.assumption);
            d_.keeps_order = d_.symbols.minimum(d_.keeps_order, stage.nest.unstretched);
        }
        if (!options.assumes) d_.keeps_order = 0;
        d_.workspace_bytes = slot_assigner(d_, all, place::workspace).bytes;
        for (group_plan& group : d_.groups) group.bytes = slot_assigner(d_, group.stages, place::block).bytes;
        find_accesses(d_, outputs.size);
        d_.finish();
    }

    /// The detours of another schedule.
    constexpr scheduler(const graph_view& g, const schedule_view& main)
        : d_(g, main.boxes, main.expressions, main.buckets) {
        for (const buffer& b : main.buffers) d_.buffers[d_.buffers.add(b)].writer = no_stage;
        walk back(d_);
        for (const stage_id id : main.order) {
            const stage_plan& stage = main.stages[id];
            d_.detours.add(stage.nest.assumption != 1 ? add_detour(back, main, stage, detour_kind::general) : detour{});
            d_.detours.add({});
        }
        find_accesses(d_, main.writes.size); // of the general ones alone
        for (const stage_id id : main.order)
            if (const stage_plan& stage = main.stages[id]; stage.hoisted.count != 0)
                d_.detours[2 * stage.number + 1] = add_detour(back, main, stage, detour_kind::hoisting);
        d_.finish();
    }

    constexpr const schedule_lists<growing>& result() const { return d_; }

private:
    constexpr buffer_id output_buffer(int number, const output& out, bool fuses) {
        const node_id id = d_.g.results[number];
        buffer b{.is = place::output, .index = number, .node = id, .type = out.type};
        if (out.is_strided) b.strides = d_.strides_among_facts(out.first_stride, d_.extents_of(id).rank);
        if (fuses && d_.g.nodes[id].is == role::movement) {
            const laid_out stored = stored_in_place_of(d_, id, strides_in(d_.symbols, d_.all_boxes.boxes, d_.g, b));
            if (stored.node != no_node) {
                b.node = stored.node;
                b.strides = d_.all_boxes.intern(stored.strides);
                d_.keeps_order = 0;
            }
        }
        return static_cast<buffer_id>(d_.buffers.add(b));
    }

    /// Walks the nodes of one stage again, from what it stores back to what it reads.
    constexpr detour add_detour(walk& back, const schedule_view& main, const stage_plan& stage, detour_kind kind) {
        const bool hoists = kind == detour_kind::hoisting;
        for (read_id r = stage.first_read; r != no_read; r = main.buffer_reads[r].next)
            back.add_given(main.buffer_reads[r].buffer);
        for (store_id s = stage.first_store; s != no_store; s = main.stores[s].next)
            back.add_target(main.stores[s].buffer);
        for (const node_id id : main.hoisted[hoists ? stage.hoisted : range{}]) back.hoist(id);
        detour made{.stages = back.run({.assumes = hoists}, place::detour), .is_legal = 1};
        back.clear();
        for (read_id r = stage.first_read; r != no_read; r = main.buffer_reads[r].next)
            back.forget(main.buffers[main.buffer_reads[r].buffer].node);
        made.bytes = slot_assigner(d_, made.stages, place::detour).bytes;
        if (!hoists) return made;

        // Its last stage takes the other's place, in its group too, and so must do all the same stores.
        const stage_id last = d_.order[d_.order.size - 1];
        d_.stages[last].block_axes = stage.block_axes;
        for (store_id s = stage.first_store; s != no_store; s = main.stores[s].next)
            if (d_.buffers[main.stores[s].buffer].writer != last) made.is_legal = 0;
        if (d_.stages[last].root != stage.root) made.is_legal = 0;
        for (int number = made.stages.first; number < d_.order.size; ++number) {
            made.is_legal = d_.symbols.minimum(made.is_legal, d_.stage_at(number).nest.assumption);
            if (d_.order[number] != last && reads_from_group(d_.stage_at(number), main, stage.group)) made.is_legal = 0;
        }
        return made;
    }

    /// The stages ahead run before the whole group.
    constexpr bool reads_from_group(const stage_plan& ahead, const schedule_view& main, group_id group) const {
        for (read_id r = ahead.first_read; r != no_read && group != no_group; r = d_.buffer_reads[r].next) {
            const buffer_id b = d_.buffer_reads[r].buffer;
            const stage_id writer = b < main.buffers.size ? main.buffers[b].writer : no_stage;
            if (writer != no_stage && main.stages[writer].group == group) return true;
        }
        return false;
    }

    draft d_;
};

/// What is common to a schedule and its detours.
template <class Traced, class Pass>
struct frozen_schedule {
    using traced = Traced;
    static constexpr schedule_view schedule = frozen_result<Pass>::value.template as<viewed>();
    static constexpr int stage_count = schedule.order.size;
};

template <class Traced, class Outputs, schedule_options Options>
struct schedule_pass {
    static constexpr int first_capacity = 2 * frozen_result<typename Traced::pass>::capacity;
    template <int Capacity>
    static constexpr auto run() {
        return scheduler(Traced::graph, Outputs::all(), Options)
            .result()
            .template as<frozen<Capacity>::template list>();
    }
};

template <class Scheduled>
struct detour_pass {
    static constexpr int first_capacity = Scheduled::schedule.needs() * 3 / 2 + 32;
    template <int Capacity>
    static constexpr auto run() {
        return scheduler(Scheduled::traced::graph, Scheduled::schedule)
            .result()
            .template as<frozen<Capacity>::template list>();
    }
};

/// Whether the assumptions of a schedule save a stage, or all the workspace, over one that makes none.
constexpr bool gains_by_assuming(const schedule_view& assuming, const schedule_view& general) {
    return assuming.order.size < general.order.size || (general.uses_workspace() && !assuming.uses_workspace());
}

constexpr bool has_stand_ins(const graph_view& g) {
    bool any = false;
    for (int id = 0; id < g.nodes.size; ++id) any = any || g.nodes.items[id].op->may_differ;
    return any;
}

template <class Traced, class Outputs, bool Groups>
constexpr auto find_schedule() {
    using assuming =
        frozen_schedule<Traced, schedule_pass<Traced, Outputs, schedule_options{true, Traced::fuses, Groups}>>;
    using general =
        frozen_schedule<Traced, schedule_pass<Traced, Outputs, schedule_options{false, Traced::fuses, Groups}>>;
    if constexpr (assuming::schedule.assumption == 1)
        return assuming{};
    else if constexpr (has_stand_ins(Traced::graph)) // NOLINT(bugprone-branch-clone): only asked where needed
        return assuming{};
    else
        return std::conditional_t<gains_by_assuming(assuming::schedule, general::schedule), assuming, general>{};
}

/// The schedule of a traced function for outputs of given types.
template <class Traced, class Outputs, bool Groups>
using scheduled_function = decltype(find_schedule<Traced, Outputs, Groups>());

/// It is worked out only where a stage has a detour.
template <class Scheduled>
using detours_of = frozen_schedule<typename Scheduled::traced, detour_pass<Scheduled>>;

} // namespace tensorops::detail::inline TENSOROPS_ABI
