// Lays out the values that cross stages in one block of memory, reusing what is no longer read.
#pragma once

#include <tensorops/program/schedule/groups.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Gives a slot and an offset to each buffer of one place that some consecutive stages write.
class slot_assigner {
public:
    constexpr slot_assigner(draft& d, range stages, place which)
        : d_(d), which_(which), end_(stages.first + stages.count) {
        for (int number = stages.first; number < end_; ++number)
            for (store_id s = d.stage_at(number).first_store; s != no_store; s = d.stores[s].next)
                if (d.buffers[d.stores[s].buffer].is == which)
                    d.buffers[d.stores[s].buffer].index = lives_.add({s, number, number});
        if (lives_.size == 0) return;
        for (int number = stages.first; number < end_; ++number)
            for (read_id r = d.stage_at(number).first_read; r != no_read; r = d.buffer_reads[r].next)
                if (const buffer& b = d.buffers[d.buffer_reads[r].buffer]; b.is == which) lives_[b.index].last = number;
        for (const life& each : lives_) assign(each);
        for (slot& s : slots_) {
            s.offset = bytes;
            bytes = d.symbols.add(bytes, d.symbols.multiply(s.cache_lines, 64));
        }
        for (const life& each : lives_) buffer_of(each).offset = slots_[buffer_of(each).index].offset;
    }

    symbol bytes = 0;

private:
    /// A buffer, from the stage that writes it to the last that reads it.
    struct life {
        store_id store = no_store;
        int first = 0, last = 0;
    };
    struct slot {
        symbol cache_lines = 0;
        buffer_id holds = no_buffer;
        int last_reader = 0;
        symbol offset = 0;
    };

    constexpr buffer& buffer_of(const life& each) { return d_.buffers[d_.stores[each.store].buffer]; }

    /// The stages that run at the same time as one: those of its group, to a buffer outside it.
    constexpr range running_with(int number) const {
        const group_id group = d_.stage_at(number).group;
        return group == no_group || which_ != place::workspace ? range{number, 1} : d_.groups[group].stages;
    }

    constexpr symbol elements_in(const buffer& b) {
        box extents = d_.extents_of(b.node);
        symbol rows = 1;
        for (int n = 0; n < b.block_axes; ++n) {
            symbol& extent = extents.at[nth_axis(extents, 0)];
            rows = d_.symbols.multiply(rows, std::exchange(extent, 1));
        }
        if (b.block_axes != 0) {
            const symbol room = block_entry(d_.symbols, row_block::room_entry);
            rows = d_.symbols.select(room, d_.symbols.minimum(room, rows), rows);
        }
        return d_.symbols.multiply(rows, d_.symbols.size(extents));
    }

    /// Whether a store can replace a buffer that its own stage is the last to read: each element where it was read.
    constexpr bool can_overwrite(const life& each, buffer_id old) {
        const stage_plan& stage = d_.stage_at(each.first);
        const buffer &before = d_.buffers[old], &after = buffer_of(each);
        if (running_with(each.first).count != 1 || stage.nest.assumption != 1 || stage.nest.updates ||
            before.writer == after.writer || before.strides != after.strides ||
            d_.g.nodes[before.node].extents != d_.g.nodes[after.node].extents ||
            size_of(before.type) != size_of(after.type))
            return false;
        for (read_id r = stage.first_read; r != no_read; r = d_.buffer_reads[r].next)
            if (d_.buffer_reads[r].buffer == old &&
                d_.buffer_reads[r].context != d_.instances[d_.stores[each.store].instance].context)
                return false;
        return true;
    }

    constexpr void assign(const life& each) {
        buffer& b = buffer_of(each);
        const symbol size = d_.symbols.multiply(elements_in(b), size_of(b.type));
        const symbol cache_lines = d_.symbols.divide(d_.symbols.add(size, 63), 64);
        // What is written once for all blocks shares its slot with nothing.
        const bool lasts = which_ == place::block && d_.stage_at(each.first).may_run_once;
        const int first = running_with(each.first).first;
        b.index = -1;
        for (int k = 0; k < slots_.size && !lasts; ++k) {
            const slot& s = slots_[k];
            const bool is_free = s.last_reader < first || (s.last_reader == first && can_overwrite(each, s.holds));
            if (is_free && (b.index < 0 || s.cache_lines == cache_lines)) b.index = k;
        }
        if (b.index < 0) b.index = slots_.add({});
        const range readers = running_with(each.last);
        slots_[b.index] = {.cache_lines = d_.symbols.maximum(slots_[b.index].cache_lines, cache_lines),
                           .holds = d_.stores[each.store].buffer,
                           .last_reader = lasts ? end_ : readers.first + readers.count - 1};
    }

    draft& d_;
    place which_;
    int end_;
    list<life> lives_; // until it has a slot, a buffer's index is its place here
    list<slot> slots_;
};

/// Notes the last stage to touch each argument and output.
constexpr void find_accesses(draft& d, int outputs) {
    for (int i = 0; i < d.g.arguments.size; ++i) d.reads.add({});
    for (int i = 0; i < outputs; ++i) d.writes.add({});
    for (int number = 0; number < d.order.size; ++number) {
        const stage_plan& stage = d.stage_at(number);
        for (read_id r = stage.first_read; r != no_read; r = d.buffer_reads[r].next) {
            const planned_read& read = d.buffer_reads[r];
            if (d.buffers[read.buffer].is != place::argument) continue;
            access& last = d.reads[d.buffers[read.buffer].index];
            const box_id at = read.context == no_context ? no_box : d.contexts[read.context].coordinates;
            last = {.stage = number,
                    .coordinates = last.stage < number || last.coordinates == at ? at : no_box,
                    .group = stage.group,
                    .by_rows = stage.group == no_group ||
                               ((last.by_rows || last.group != stage.group) && stage.hoisted.count == 0 &&
                                reads_own_rows(d, read, stage.block_axes) == 1)};
        }
        for (store_id s = stage.first_store; s != no_store; s = d.stores[s].next) {
            const buffer& b = d.buffers[d.stores[s].buffer];
            if (b.is != place::output) continue;
            const context_id where = d.instances[d.stores[s].instance].context;
            const bool is_moved = b.node != d.g.results[b.index];
            d.writes[b.index] = {.stage = number,
                                 .coordinates = is_moved ? no_box : d.contexts[where].coordinates,
                                 .group = stage.group,
                                 .by_rows = !is_moved && !(stage.sums_rows && stage.group != no_group) &&
                                            follows_rows(d, b.node, where, stage.block_axes) == 1};
        }
    }
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
