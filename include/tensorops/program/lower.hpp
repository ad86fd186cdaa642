// Lowers a stage: orders and collapses its loops, and splits it into a type and the formula that binds that type to a
// call.
#pragma once

#include <tensorops/program/lower_steps.hpp>
#include <tensorops/program/schedule/groups.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <template <class, int> class List>
struct lowered_lists {
    loop_data loops;
    List<dim, 8> dims;
    List<port_data, 8> ports;
    List<operand_data, 8> operands;
    List<view_data, 4> views;
    List<rule_data, 4> rules;
    List<statement, 16> index_statements;
    List<step_data, 16> steps;
    List<step_id, 32> inputs;
    List<std::int64_t, 16> words;
    List<op_entry, 8> ops;
    List<buffer_id, 8> buffers; // by port
    List<stage_id, 4> programs;
    // The formula gives the binding's values, then each port's offset in the workspace.
    List<statement, 16> statements;
    List<reference, 32> results;

    constexpr int needs() const {
        return largest({2 * dims.size, 2 * ports.size, 2 * operands.size, 4 * views.size, 4 * rules.size,
                        index_statements.size, steps.size, inputs.size / 2 + 1, words.size, 2 * ops.size,
                        statements.size, results.size / 2 + 1});
    }
};

class stage_lowering {
public:
    constexpr stage_lowering(const graph_view& g, const schedule_view& s, stage_id id)
        : g_(g), s_(s), stage_(s.stages[id]), symbols_(s.expressions, s.buckets), draft_(g_, s_, stage_, symbols_) {
        out_.loops.kernel_op = draft_.kernel_op;
        out_.loops.updates = g.nodes[stage_.root].op->updates && draft_.kernel_op != no_op;
        out_.loops.is_program = stage_.owner != no_stage;
        for (int n = 0; n < stage_.block_axes; ++n) {
            const int axis = nth_loop(stage_.row_loops(), n);
            parts_[axis] = part_in_block(symbols_, n, stage_.nest.extents[axis]);
            cut_loops_ |= 1U << axis;
        }
        if (draft_.kernel_op != no_op)
            take_kernel_axes();
        else
            arrange_loops();
        for (int k = 0; k < rank_; ++k) {
            const symbol extent = extent_in_block(loops_[k]);
            values_.add(extent);
            out_.dims.add(symbols_.bounds(extent));
        }
        if (out_.loops.is_program) list_known_strides();
        out_.loops.unpacks = out_.loops.is_program && g.nodes[stage_.root].op->unpacks && keeps_matrix_axes();
        add_views();
        for (const draft_operand& operand : draft_.operands) add_operand(operand);
        out_.loops.first_parameter = values_.size;
        for (int i = 0; i < draft_.operands.size; ++i) add_statements(draft_.operands[i], out_.operands[i]);
        out_.loops.values = values_.size;

        unsigned before = 0;
        unsigned after = 0;
        for (step_data& step : draft_.steps) {
            if (step.moves != 0 && step.moves != before) after = lowered(before = step.moves);
            if (step.moves != 0) step.moves = after;
        }
        formula_writer writer(symbols_, out_.statements, g.expressions.size);
        // Only the loops' extents can pass 2^63: those of an empty stage, or of one that is then refused.
        for (int i = 0; i < values_.size; ++i)
            out_.results.add(writer.write(values_[i], i < rank_ ? overflow::saturates : overflow::wraps));
        for (const buffer_id b : out_.buffers) out_.results.add(writer.write(s.buffers[b].offset));
    }

    template <int Capacity>
    constexpr lowered_lists<frozen<Capacity>::template list> freeze() const {
        return {.loops = out_.loops,
                .dims = out_.dims,
                .ports = out_.ports,
                .operands = out_.operands,
                .views = out_.views,
                .rules = out_.rules,
                .index_statements = out_.index_statements,
                .steps = draft_.steps,
                .inputs = draft_.inputs,
                .words = out_.words,
                .ops = draft_.ops,
                .buffers = out_.buffers,
                .programs = out_.programs,
                .statements = out_.statements,
                .results = out_.results};
    }

private:
    struct loop {
        int axis = no_loop; // the innermost of the schedule's loops that it covers
        symbol extent = 1;
        unsigned covers = 0;
    };

    constexpr void take_kernel_axes() {
        const box extents = g_.boxes[g_.nodes[s_.instances[stage_.kernel].node].extents];
        unsigned open = stage_.nest.loops;
        for (int k = 0; k < extents.rank; ++k, ++rank_) {
            if (extents.at[k] == 1) continue;
            const int axis = std::countr_zero(open);
            loops_[k] = {axis, stage_.nest.extents[axis], 1U << axis};
            open &= open - 1;
        }
        out_.loops.kept = rank_ = larger(rank_, 1);
    }

    constexpr void arrange_loops() {
        append_loops(stage_.nest.loops & ~stage_.nest.reduced);
        out_.loops.kept = rank_ = larger(rank_, 1);
        append_loops(stage_.nest.reduced);
        out_.loops.reduced = rank_ - out_.loops.kept;

        const int last_kept = out_.loops.kept - 1;
        int votes = 0;
        for (const draft_operand& operand : draft_.operands) {
            // One that the groups share is small, and as easily broadcast as loaded, so it only breaks a tie.
            const int weight = (operand.moves & loops_[last_kept].covers) != 0 ? draft_.operands.size : 1;
            if ((operand.moves & stage_.nest.reduced) != 0)
                votes += weight * ((stride(operand, last_kept) == 1) - (stride(operand, rank_ - 1) == 1));
            if (stage_.nest.reduced != 0 || out_.loops.is_program || stride(operand, last_kept) == 1 ||
                stride(operand, last_kept) == 0)
                continue;
            // A transposed operand is read in tiles of the last two loops, so its contiguous one goes second to last.
            for (int k = 0; k + 2 < rank_; ++k)
                if (stride(operand, k) == 1) std::swap(loops_[k], loops_[k + 1]);
        }
        // A short window through an index map would be located afresh for every result.
        const bool is_window = stage_.nest.reduced != 0 && dim{2, 8}.contains(loops_[rank_ - 1].extent);
        for (const draft_operand& operand : draft_.operands)
            if (is_window && (operand.irregular & loops_[rank_ - 1].covers) != 0 &&
                (operand.irregular & reads_memory) == 0)
                votes += draft_.operands.size * draft_.operands.size;
        out_.loops.along_kept = stage_.nest.reduced == 0 || (loops_[last_kept].axis != no_loop &&
                                                             (votes != 0 ? votes > 0 : !stage_.nest.last_axis_reduced));
    }

    /// Appends loops, merging each with the one before where every operand runs straight on from one to the other.
    constexpr void append_loops(unsigned set) {
        const int first = rank_;
        for (; set != 0; set &= set - 1) {
            const int axis = std::countr_zero(set);
            loop next{axis, stage_.nest.extents[axis], 1U << axis};
            bool merges = rank_ > first;
            for (const draft_operand& operand : draft_.operands)
                merges = merges && (operand.irregular & (next.covers | loops_[rank_ - 1].covers)) == 0 &&
                         stride(operand, rank_ - 1) == symbols_.multiply(operand.offset.strides[axis], next.extent);
            if (merges) {
                --rank_;
                next = {axis, symbols_.multiply(loops_[rank_].extent, next.extent), loops_[rank_].covers | next.covers};
            }
            loops_[rank_++] = next;
        }
    }

    /// A block is a box whose inner axes are whole, so loops that merge also merge in each block.
    constexpr symbol extent_in_block(const loop& merged) {
        if ((merged.covers & cut_loops_) == 0) return merged.extent;
        symbol extent = 1;
        for (unsigned set = merged.covers; set != 0; set &= set - 1) {
            const int axis = std::countr_zero(set);
            extent = symbols_.multiply(extent,
                                       (cut_loops_ >> axis & 1) != 0 ? parts_[axis].count : stage_.nest.extents[axis]);
        }
        return extent;
    }

    constexpr symbol base_in_block(const linear_offset& offset) {
        symbol base = offset.base;
        for (unsigned set = cut_loops_; set != 0; set &= set - 1) {
            const int axis = std::countr_zero(set);
            base = symbols_.add(base, symbols_.multiply(parts_[axis].first, offset.strides[axis]));
        }
        return base;
    }

    constexpr symbol stride(const draft_operand& operand, int k) const {
        return loops_[k].axis == no_loop ? 0 : operand.offset.strides[loops_[k].axis];
    }

    /// A set of the schedule's loops as a set of the lowered ones. A loop of extent 1 stands for all those beyond them.
    constexpr unsigned lowered(unsigned set) const {
        unsigned result = 0;
        for (int k = 0; k < rank_; ++k)
            if ((set & (loops_[k].axis == no_loop ? 1U << max_loops : loops_[k].covers)) != 0) result |= 1U << k;
        return result;
    }

    constexpr bool keeps_matrix_axes() const {
        const int rank = g_.boxes[g_.nodes[stage_.root].extents].rank;
        return rank_ > 1 && loops_[rank_ - 1].covers == 1U << (rank - 1) &&
               loops_[rank_ - 2].covers == 1U << (rank - 2);
    }

    constexpr void list_known_strides() {
        for (const draft_operand& operand : draft_.operands)
            for (int k = -1; k < rank_; ++k) {
                const symbol s = k < 0 ? operand.offset.base : stride(operand, k);
                out_.words.add(is_constant(s) ? s : unknown_stride);
            }
    }

    constexpr int add_port(buffer_id b, dtype type) {
        const buffer source = s_.buffers[b];
        port_data port{port_data::tag::memory, type};
        if (source.is == place::argument && g_.arguments[source.index].is == layout::number)
            port.is = port_data::tag::number;
        if (source.is == place::literal) {
            const range data = g_.nodes[source.node].data;
            port = {.is = port_data::tag::literal, .type = type, .first_word = out_.words.size, .words = data.count};
            for (int i = 0; i < data.count; ++i) out_.words.add(g_.words.items[data.first + i]);
        }
        out_.buffers.add(b);
        return out_.ports.add(port);
    }

    constexpr void add_views() {
        const node_id user = draft_.kernel_op == no_op ? no_node : s_.instances[stage_.kernel].node;
        for (int input = 0; user != no_node && input < g_.nodes[user].inputs.count; ++input)
            for (whole_id w = stage_.first_whole_input; w != no_whole; w = s_.whole_inputs[w].next)
                if (s_.whole_inputs[w].user == user && s_.whole_inputs[w].input == input) add_view(w, true);
        for (whole_id w = stage_.first_whole_input; w != no_whole; w = s_.whole_inputs[w].next)
            if (s_.whole_inputs[w].user != user) add_view(w, false);
    }

    /// Narrows a kernel op's input to the part that the block at hand needs, and returns that part's offset.
    constexpr symbol cut_to_block(const whole_input& input, box& extents) {
        symbol offset = symbols_.subtract(input.offset, origin_of(symbols_, g_, s_.buffers[input.buffer]));
        for (int n = 0; n < stage_.block_axes; ++n) {
            const matching_axis own = match_loop(g_, input, n);
            if (own.axis == matching_axis::none) continue;
            const block_part part = parts_[nth_loop(stage_.row_loops(), n)];
            symbol& extent = extents.at[own.axis];
            const symbol first = symbols_.select(symbols_.unequal(extent, 1), part.first, 0);
            offset = symbols_.add(offset, symbols_.multiply(first, s_.boxes[input.strides].at[own.axis]));
            if (extent != 1)
                extent = symbols_.minimum(symbols_.add(part.count, own.overhang), symbols_.subtract(extent, first));
        }
        return offset;
    }

    constexpr void add_view(whole_id w, bool of_kernel_op) {
        const whole_input input = s_.whole_inputs[w];
        const buffer source = s_.buffers[input.buffer];
        box extents = s_.boxes[input.extents];
        const box strides = s_.boxes[input.strides];
        view_data view{.port = add_port(input.buffer, source.type),
                       .rank = extents.rank,
                       .values = values_.add(of_kernel_op ? cut_to_block(input, extents) : input.offset),
                       .first_dim = out_.dims.size,
                       .of_kernel_op = of_kernel_op,
                       .is_given = source.is <= place::literal,
                       .is_of_block = source.is == place::block};
        if (source.is == place::program) view.program = static_cast<program_id>(out_.programs.add(source.writer));
        for (int k = 0; k < extents.rank; ++k) {
            values_.add(extents.at[k]);
            const dim bounds = symbols_.bounds(extents.at[k]);
            out_.dims.add(bounds.is_static() ? bounds : dyn);
        }
        for (int k = 0; k < extents.rank; ++k) {
            values_.add(strides.at[k]);
            if (strides.at[k] == 1 || extents.at[k] == 1) view.unit |= 1U << k;
        }
        const int number = out_.views.add(view);
        whole_inputs_.add(w);

        const node user = g_.nodes[input.user];
        for (const index_rule& rule : g_.index_rules[user.rules]) {
            if (rule.input != input.input) continue;
            out_.rules.add({.is = rule.is,
                            .view = number,
                            .component = rule.component,
                            .values = values_.add(rule.low),
                            .first_letter = out_.words.size,
                            .letters = static_cast<int>(user.op->name.size())});
            values_.add(rule.high);
            for (const char letter : user.op->name) out_.words.add(letter);
        }
    }

    constexpr void add_operand(const draft_operand& from) {
        operand_data operand{.is = from.is,
                             .type = from.type,
                             .first_port = out_.ports.size,
                             .ports = from.buffers.count,
                             .values = values_.add(base_in_block(from.offset)),
                             .moves = lowered(from.moves),
                             .irregular = lowered(from.irregular),
                             .result = from.result};
        for (int i = 0; i < from.buffers.count; ++i) add_port(draft_.buffers[from.buffers.first + i], from.type);
        for (int k = 0; k < rank_; ++k) {
            values_.add(stride(from, k));
            if ((stride(from, k) == 1 && (operand.irregular >> k & 1) == 0) || from.is == operand_data::tag::produced)
                operand.unit |= 1U << k;
            if (const dim step = symbols_.bounds(stride(from, k)); step.min >= 0 && step.max <= 1)
                operand.at_most_unit |= 1U << k;
        }
        if (from.irregular != 0 && dim{-8, 8}.contains(stride(from, rank_ - 1)))
            operand.step = static_cast<std::int8_t>(stride(from, rank_ - 1));
        if (from.is == operand_data::tag::store && from.type != computed_as(from.type))
            operand.is_coarse = !out_.loops.updates && is_final(draft_.buffers[from.buffers.first]);
        out_.operands.add(operand);
    }

    constexpr bool is_final(buffer_id b) const {
        bool is_read = s_.buffers[b].is != place::output;
        for (const instance& i : s_.instances) is_read = is_read || i.loaded == b;
        for (const whole_input& input : s_.whole_inputs) is_read = is_read || input.buffer == b;
        return !is_read;
    }

    /// Writes the part of an offset that is not linear. What does not depend on the loops becomes a parameter.
    constexpr void add_statements(const draft_operand& from, operand_data& operand) {
        auto rewrite = [&](symbol s, expression x) {
            if (x.axes == 0) return expression{term::parameter, parameter(s)};
            if (x.is == term::axis && x.a < max_loops && (x.axes & cut_loops_) != 0) {
                // The index within the block, under a number of its own, and then the block's first.
                const symbol within = symbols_.axis(static_cast<int>(x.a) + max_loops, x.b);
                return expression{term::sum, within, parts_[x.a].first, 1};
            }
            if (x.is == term::axis) return expression{term::axis, std::countr_zero(lowered(1U << x.a % max_loops))};
            // Of the views that start at one place, the first serves all, so that equal lookups look equal.
            for (int view = 0; x.is == term::element; ++view) {
                const whole_input &own = s_.whole_inputs[static_cast<int>(x.a)],
                                  &other = s_.whole_inputs[whole_inputs_[view]];
                if (!out_.views[view].of_kernel_op && own.buffer == other.buffer && own.offset == other.offset)
                    return expression{term::element, view, x.b, x.c};
            }
            return x;
        };
        if (from.offset.rest == 0 && from.choice == 0) return;
        operand.first_statement = out_.index_statements.size;
        formula_writer writer(symbols_, out_.index_statements);
        operand.offset = writer.write(from.offset.rest, overflow::wraps, rewrite);
        operand.choice = writer.write(from.choice, overflow::wraps, rewrite);
        operand.statements = out_.index_statements.size - operand.first_statement;
    }

    constexpr int parameter(symbol s) {
        for (int i = larger(out_.loops.first_parameter, values_.size - 32); i < values_.size; ++i)
            if (values_[i] == s) return i;
        return values_.add(s);
    }

    graph_view g_;
    schedule_view s_;
    stage_plan stage_;
    algebra symbols_;
    step_writer draft_;
    loop loops_[max_loops]{};
    int rank_ = 0;
    unsigned cut_loops_ = 0; // of the schedule's: those that its group cuts into blocks
    block_part parts_[max_loops]{};
    list<symbol> values_;
    list<whole_id> whole_inputs_; // by view
    lowered_lists<growing> out_;
};

/// A stage of a scheduled function, or an input program of one.
template <class Scheduled, stage_id Id>
struct lowered_stage {
    struct pass {
        static constexpr int first_capacity = 32 + 2 * Scheduled::schedule.stages[Id].instances;
        template <int Capacity>
        static constexpr auto run() {
            return stage_lowering(Scheduled::traced::graph, Scheduled::schedule, Id).template freeze<Capacity>();
        }
    };
    using holder = frozen_result<pass>;
    using data = std::remove_cvref_t<decltype(holder::value)>;

    template <int Op, int... I>
    static auto bind_op(std::integer_sequence<int, I...>)
        -> bound<type_of<holder::value.ops.items[Op].op>,
                 Scheduled::traced::graph.attributes[holder::value.ops.items[Op].attributes.first + I].bits...>;
    template <int... Op>
    static auto bind_ops(std::integer_sequence<int, Op...>) -> types<
        decltype(bind_op<Op>(std::make_integer_sequence<int, holder::value.ops.items[Op].attributes.count>{}))...>;

    static constexpr int program_count = holder::value.programs.size;
    template <int Program>
    using program = lowered_stage<Scheduled, holder::value.programs.items[Program]>;
    template <int... Program>
    static auto find_programs(std::integer_sequence<int, Program...>) -> types<typename program<Program>::type...>;

    /// It does not name the user's function, so equal stages are one type, and nvcc can pass it to a kernel.
    using type =
        stage<holder::value.loops, table_of<dim, holder, &data::dims>, table_of<port_data, holder, &data::ports>,
              table_of<operand_data, holder, &data::operands>, table_of<view_data, holder, &data::views>,
              table_of<rule_data, holder, &data::rules>, table_of<statement, holder, &data::index_statements>,
              long_table_of<step_data, holder, &data::steps>, long_table_of<step_id, holder, &data::inputs>,
              table_of<std::int64_t, holder, &data::words>,
              decltype(bind_ops(std::make_integer_sequence<int, holder::value.ops.size>{})),
              decltype(find_programs(std::make_integer_sequence<int, program_count>{}))>;
    using setup = formula_in<holder>;

    static constexpr buffer buffer_in(int port) {
        return Scheduled::schedule.buffers[holder::value.buffers.items[port]];
    }
};

/// Stage number `Number`, counted in the order that they run.
template <class Scheduled, int Number>
using lowered_at = lowered_stage<Scheduled, Scheduled::schedule.order.items[Number]>;

} // namespace tensorops::detail::inline TENSOROPS_ABI
