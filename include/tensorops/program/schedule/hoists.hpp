// Finds the costly values that a stage would evaluate many times: under a broadcast, a gather or a window.
#pragma once

#include <tensorops/program/schedule/draft.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Whether a movement may read an element of an input more than once.
constexpr bool may_repeat(draft& d, const node& n) {
    if (n.op->reshapes) return false;
    const box extents = d.g.boxes[n.extents];
    for (const route& r : d.g.routes[n.data]) {
        if (r.input == no_input || d.g.nodes[d.input_of(n, r.input)].is == role::literal) continue;
        const box from = d.g.boxes[r.from];
        unsigned used = 0;
        for (int k = 0; k < from.rank; ++k) {
            const unsigned axes = d.symbols.axes(from.at[k]);
            if (std::popcount(axes) > 1 || linearize(d.symbols, from.at[k]).rest != 0) return true;
            used |= axes;
        }
        for (int k = 0; k < extents.rank && n.data.count == 1; ++k)
            if (extents.at[k] != 1 && (used >> k & 1) == 0) return true;
    }
    return false;
}

/// Gives a stage its hoisted nodes, and the condition on which a call computes them ahead.
class hoist_finder {
public:
    constexpr hoist_finder(draft& d, stage_id id) : d_(d), stage_(d.stages[id]), all_(stage_.instances) {
        add_up_efforts();
        if (total_effort_ < cost::function) return;
        // Values that are surely repeated come first. Of the others, seldom more than one is broadcast in a call.
        if (!choose(true) && choose(false) && chosen_.size > 1) chosen_.size = 0;
        int effort = 0;
        symbol pays = 1;
        for (const int number : chosen_) {
            const entry& e = all_[number];
            effort += e.effort;
            pays = d.symbols.minimum(pays, pays_for(e));
        }
        if (chosen_.size == 0 || pays == 0 || !cost::is_worth_compiling(effort, total_effort_)) return;
        stage_.hoisted = {d.hoisted.size, chosen_.size};
        for (const int number : chosen_) d.hoisted.add(d.instances[all_[number].id].node);
        stage_.hoisting_pays = pays;
    }

private:
    /// An instance, with all that the stage computes for it.
    struct entry {
        instance_id id = no_instance;
        int effort = 0;
        bool reduces = false;
        bool is_pinned = false; // it cannot be known before the stage runs
        bool is_needed = false; // by something that is not hoisted
        bool is_repeated = false;
    };

    constexpr entry& entry_of(instance_id i) { return all_[d_.instances[i].number_in_stage]; }

    constexpr void add_up_efforts() {
        for (store_id s = stage_.first_store; s != no_store; s = d_.stores[s].next)
            entry_of(d_.stores[s].instance).is_pinned = true;
        for (instance_id i = stage_.first_instance; i != no_instance; i = d_.instances[i].next_in_stage) {
            const instance& each = d_.instances[i];
            const node& n = d_.g.nodes[each.node];
            entry& e = all_[each.number_in_stage];
            e.id = i;
            if (each.loaded != no_buffer) {
                const stage_id writer = d_.buffers[each.loaded].writer;
                e.is_pinned |=
                    stage_.group != no_group && writer != no_stage && d_.stages[writer].group == stage_.group;
                continue;
            }
            total_effort_ += e.effort = cost::effort_of(n);
            e.reduces = n.is == role::reduction;
            e.is_pinned |= n.is == role::kernel;
            for (int k = 0; k < each.links.count; ++k) {
                const instance_id input = d_.links[each.links.first + k].instance;
                if (input == no_instance) continue;
                const entry& in = entry_of(input);
                e.effort = smaller(e.effort + in.effort, total_effort_);
                e.reduces |= in.reduces;
                e.is_pinned |= in.is_pinned;
            }
        }
    }

    /// Takes the largest values that are repeated, going back from the stores.
    constexpr bool choose(bool surely) {
        for (store_id s = stage_.first_store; s != no_store; s = d_.stores[s].next)
            entry_of(d_.stores[s].instance).is_needed = true;
        for (int number = 0; number < all_.size; ++number) {
            const entry e = all_[number];
            if (!e.is_needed || e.effort < cost::least_hoisted(surely)) continue;
            const instance each = d_.instances[e.id];
            const node& n = d_.g.nodes[each.node];
            if (!e.is_pinned && n.is != role::movement && repeats(e, surely) && pays_for(e) != 0) {
                chosen_.add(number);
                continue;
            }
            const bool repeats_inputs = e.is_repeated || (surely && n.is == role::movement && may_repeat(d_, n));
            for (const link& l : list_view<link>(d_.links)[each.links]) {
                if (l.instance == no_instance) continue;
                entry_of(l.instance).is_needed = true;
                entry_of(l.instance).is_repeated |= repeats_inputs;
            }
        }
        return chosen_.size != 0;
    }

    /// The loops that it is evaluated in. What follows a reduction along the innermost loop may need no others.
    constexpr unsigned loops_of(const entry& e) const {
        return stage_.nest.loops & ~(e.reduces && !stage_.nest.last_axis_reduced ? stage_.nest.reduced : 0);
    }

    constexpr bool repeats(const entry& e, bool surely) const {
        const instance& each = d_.instances[e.id];
        const box coordinates = d_.all_boxes[d_.contexts[each.context].coordinates];
        const box ranges = d_.all_boxes[d_.contexts[each.context].ranges];
        const box extents = d_.extents_of(each.node);
        const loop_nest& nest = stage_.nest;
        const unsigned inner = std::bit_floor(nest.last_axis_reduced ? nest.reduced : nest.loops & ~nest.reduced);
        unsigned moves = 0;
        bool may_stretch = false;
        for (int k = extents.rank - 1, j = ranges.rank - 1; k >= 0 && j >= 0; --k, --j) {
            const unsigned axes = d_.symbols.axes(coordinates.at[j]);
            moves |= axes;
            may_stretch |= (axes & ~inner) != 0 && extents.at[k] != ranges.at[j];
        }
        // Executors take what is the same along a row out of their innermost loop by themselves.
        if ((moves & inner) == 0) return false;
        return surely ? e.is_repeated || (loops_of(e) & ~moves) != 0 : may_stretch;
    }

    constexpr symbol pays_for(const entry& e) {
        symbol evaluations = 1;
        for (unsigned loops = loops_of(e); loops != 0; loops &= loops - 1)
            evaluations =
                d_.symbols.multiply(evaluations, d_.symbols.bracket(stage_.nest.extents[std::countr_zero(loops)]));
        const symbol elements = d_.symbols.size(d_.extents_of(d_.instances[e.id].node));
        return elements == evaluations ? 0 : cost::hoisting_pays(d_.symbols, elements, evaluations);
    }

    draft& d_;
    stage_plan& stage_;
    list<entry> all_; // by number in the stage, so users come first
    list<int> chosen_;
    int total_effort_ = 0;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
