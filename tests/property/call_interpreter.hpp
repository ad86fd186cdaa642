// Runs the stages of a schedule as a launcher would, but takes every chance to hoist, and cuts groups into tiny blocks.
#pragma once

#include <property/stage_interpreter.hpp>
#include <property/trial.hpp>
#include <tensorops/host/group/plan.hpp>

#include <deque>

namespace property {

/// How often each of the scheduler's mechanisms has run.
struct mechanisms {
    int groups = 0, hoists = 0, programs = 0, general_detours = 0, summed_blocks = 0;

    void operator+=(const mechanisms& more) {
        groups += more.groups;
        hoists += more.hoists;
        programs += more.programs;
        general_detours += more.general_detours;
        summed_blocks += more.summed_blocks;
    }
};

class call_interpreter {
    using bytes = std::vector<unsigned char>;
    using enum detail::detour_kind;

public:
    call_interpreter(const detail::graph_view& g, const detail::schedule_view& s, const detail::schedule_view& detours,
                     const index& facts, bool keeps, mechanisms& reached)
        : g_(g), s_(s), detours_(detours), facts_(facts), keeps_(keeps), reached_(reached) {}

    void run(const trial& t) {
        inputs_ = t.inputs;
        outputs_ = t.outputs;
        copy_overwritten_inputs();
        workspace_ = memory(value_of(s_.workspace_bytes));
        for (int number = 0; number < s_.order.size;) {
            const detail::group_id group = s_.stage_at(number).group;
            if (group == detail::no_group) {
                run_whole(number++);
            } else {
                run_group(s_.groups[group]);
                number += s_.groups[group].stages.count;
            }
        }
    }

private:
    static bytes memory(std::int64_t size) { return bytes(size, 0x7f); }
    static detail::region region_of(const buffer& x) {
        return {x.data(), size_of(x.type), static_cast<int>(x.extents.size()), x.extents.data(), x.strides.data()};
    }

    std::int64_t value_of(detail::symbol s) const {
        return detail::is_constant(s)
                   ? s
                   : evaluate_all(detours_.expressions, facts_.data(), block_.entries)[detail::index_of(s)];
    }

    void copy_overwritten_inputs() {
        std::vector<detail::region> regions(input_count);
        for (int i = 0; i < tensor_inputs; ++i)
            if (s_.reads[i].happens()) regions[i] = region_of(inputs_[i]);
        std::vector<detail::writing> writings;
        for (const detail::access& write : s_.writes) {
            const auto o = static_cast<int>(writings.size());
            regions.push_back(region_of(outputs_[o]));
            writings.push_back(
                {.planned = {s_.reads.items, write},
                 .by_blocks = write.group != detail::no_group && grid_of(s_.groups[write.group]).blocks != 1});
            if (course_of(write.stage).detour == general)
                writings.back().detoured = {detours_.reads.items, detours_.writes[o]};
        }
        const detail::overlaps all{regions.data(), input_count, {writings.data(), s_.writes.size}};
        all.check(value_of(s_.assumption) != 0 && value_of(s_.keeps_order) != 0);
        bool copied[input_count]{};
        all.choose_copies(copied);
        for (int i = 0; i < tensor_inputs; ++i)
            if (copied[i]) inputs_[i].memory = std::make_shared<bytes>(*inputs_[i].memory);
    }

    detail::course course_of(int number) const {
        const detail::stage_plan& stage = s_.stage_at(number);
        const auto kind = value_of(stage.nest.assumption) == 0 ? general : hoisting;
        const detail::detour taken = detours_.detour_of(number, kind);
        return value_of(taken.is_legal) == 0 ? detail::course{} : detail::course{kind, value_of(taken.bytes)};
    }

    /// Runs all of a course but its last stage, and returns the memory that that needs.
    bytes run_ahead(int number, const detail::course& taken) {
        bytes between = memory(taken.bytes);
        if (taken.detour == none) return between;
        const detail::range parts = detours_.detour_of(number, taken.detour).stages;
        ++(taken.detour == general ? reached_.general_detours : reached_.hoists);
        for (int i = 0; i + 1 < parts.count; ++i) run_stage(detours_, detours_.order[parts.first + i], between);
        return between;
    }
    void run_last(int number, const detail::course& taken, bytes& between) {
        if (taken.detour == none) return run_stage(s_, s_.order[number], between);
        const detail::range parts = detours_.detour_of(number, taken.detour).stages;
        run_stage(detours_, detours_.order[parts.first + parts.count - 1], between);
    }
    void run_whole(int number) {
        const detail::course taken = course_of(number);
        bytes between = run_ahead(number, taken);
        run_last(number, taken, between);
    }

    detail::block_grid grid_of(const detail::group_plan& group) const {
        detail::block_grid grid{.rank = s_.boxes[group.extents].rank};
        std::int64_t rows = 1;
        for (int k = 0; k < grid.rank; ++k) rows *= grid.extents[k] = value_of(s_.boxes[group.extents].at[k]);
        bool suits = rows != 0;
        for (int number = group.stages.first; number < group.stages.first + group.stages.count; ++number) {
            const detail::stage_plan& stage = s_.stage_at(number);
            const detail::group_member member{
                .taken = course_of(number), .rows = value_of(stage.rows), .may_run_once = stage.may_run_once};
            suits = suits && member.suits(rows);
        }
        if (suits) grid.cut(1 + rows / 5);
        return grid;
    }

    /// The blocks go backwards, as nothing orders them. Halfway, another thread takes over.
    void run_group(const detail::group_plan& group) {
        const detail::block_grid grid = grid_of(group);
        const int first = group.stages.first;
        if (grid.blocks == 1) {
            of_block_ = memory(value_of(group.bytes));
            for (int i = 0; i < group.stages.count; ++i) run_whole(first + i);
            return;
        }
        ++reached_.groups;
        std::vector<bytes> hoisted(group.stages.count);
        std::vector<detail::course> taken(group.stages.count);
        for (int i = 0; i < group.stages.count; ++i) hoisted[i] = run_ahead(first + i, taken[i] = course_of(first + i));
        for (std::int64_t number = grid.blocks - 1; number >= 0; --number) {
            block_ = grid[number];
            const bool is_first = number == grid.blocks - 1 || number == grid.blocks / 2;
            if (is_first) of_block_ = memory(value_of(group.bytes));
            for (int i = 0; i < group.stages.count; ++i) {
                if (is_first || value_of(s_.stage_at(first + i).rows) != 1) run_last(first + i, taken[i], hoisted[i]);
            }
        }
        block_ = {};
        for (const auto& [place, sum] : std::exchange(block_sums_, {})) write_element(sum.first, place, sum.second);
    }

    /// Has a stage that sums a block's rows store elsewhere, and adds up what it stored.
    void sum_block(stage_interpreter& stage) {
        std::int64_t size = 1;
        for (int k = 0; k < stage.lowered.loops.kept; ++k) size *= stage.values[k];
        const std::vector<stage_interpreter::place> targets = stage.ports;
        std::map<int, bytes> own;
        for (const detail::operand_data& each : detail::list_view<detail::operand_data>(stage.lowered.operands)) {
            if (each.is != detail::operand_data::tag::store) continue;
            bytes& room = own[each.first_port] = memory(size * size_of(each.type));
            stage.ports[each.first_port] = {room.data(), room.data() + room.size(), room.data()};
        }
        stage.run();
        for (const auto& [port, room] : own) {
            const dtype type = stage.lowered.ports.items[port].type;
            for (std::int64_t at = 0; at < size * size_of(type); at += size_of(type)) {
                auto& sum = block_sums_[targets[port].first + at];
                sum = {type, sum.second + read_element(type, room.data() + at).value};
            }
        }
        ++reached_.summed_blocks;
    }

    /// An input program is run first, on all its elements, into `made`.
    void run_stage(const detail::schedule_view& s, detail::stage_id id, bytes& between, bytes* made = nullptr) {
        const auto stage = std::make_unique<stage_interpreter>(g_, s, id, keeps_);
        stage->bind(facts_, block_);
        std::deque<bytes> programs;
        for (int port = 0; port < stage->lowered.ports.size; ++port) {
            const detail::buffer& b = s.buffers[stage->lowered.buffers.items[port]];
            const auto within = [&](bytes& all) -> stage_interpreter::place {
                return {all.data(), all.data() + all.size(),
                        all.data() + stage->values[stage->lowered.loops.values + port]};
            };
            if (b.is == detail::place::program && made == nullptr) {
                std::int64_t size = size_of(b.type);
                const detail::box& extents = g_.boxes[g_.nodes[b.node].extents];
                for (int k = 0; k < extents.rank; ++k) size *= value_of(extents.at[k]);
                run_stage(s, b.writer, between, &programs.emplace_back(memory(size)));
                ++reached_.programs;
            }
            switch (b.is) {
            case detail::place::argument: stage->ports.push_back(place_of(inputs_[b.index])); break;
            case detail::place::output: stage->ports.push_back(place_of(outputs_[b.index])); break;
            case detail::place::literal: stage->ports.push_back({}); break;
            case detail::place::workspace: stage->ports.push_back(within(workspace_)); break;
            case detail::place::block: stage->ports.push_back(within(of_block_)); break;
            case detail::place::detour: stage->ports.push_back(within(between)); break;
            case detail::place::program:
                stage->ports.push_back(within(made != nullptr ? *made : programs.back()));
                break;
            }
        }
        if (s.stages[id].sums_rows && block_.entries[detail::row_block::room_entry] != 0)
            sum_block(*stage);
        else
            stage->run();
    }

    static stage_interpreter::place place_of(const buffer& x) {
        return {x.memory->data(), x.memory->data() + x.memory->size(), x.data()};
    }

    const detail::graph_view& g_;
    detail::schedule_view s_, detours_;
    const index& facts_;
    bool keeps_;
    mechanisms& reached_;
    std::vector<buffer> inputs_, outputs_;
    bytes workspace_, of_block_;
    detail::row_block block_;
    std::map<unsigned char*, std::pair<dtype, long double>> block_sums_;
};

} // namespace property
