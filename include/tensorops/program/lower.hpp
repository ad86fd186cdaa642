// Lowers a stage: orders and collapses its loops, and splits it into a type and the formula that binds that type to a
// call.
#pragma once

#include <tensorops/program/lower_steps.hpp>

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
    List<int, 8> buffers; // by port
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
    constexpr stage_lowering(const graph_view& g, const schedule_view& s, int number)
        : g_(g), s_(s), stage_(s.stages[number]), symbols_(s.expressions, s.buckets), draft_(g_, s_, stage_, symbols_) {
        out_.loops.kernel_op = draft_.kernel_op;
        out_.loops.updates = g.nodes[stage_.root].op->updates && draft_.kernel_op != no_op;
        if (draft_.kernel_op != no_op)
            take_kernel_axes();
        else
            arrange_loops();
        for (int k = 0; k < rank_; ++k) {
            values_.add(loops_[k].extent);
            out_.dims.add(symbols_.bounds(loops_[k].extent));
        }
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
        for (const int b : out_.buffers) out_.results.add(writer.write(s.buffers[b].offset));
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
        unsigned open = stage_.loops;
        for (int k = 0; k < extents.rank; ++k, ++rank_) {
            if (extents.at[k] == 1) continue;
            const int axis = std::countr_zero(open);
            loops_[k] = {axis, stage_.extents[axis], 1U << axis};
            open &= open - 1;
        }
        out_.loops.kept = rank_ = larger(rank_, 1);
    }

    constexpr void arrange_loops() {
        append_loops(stage_.loops & ~stage_.reduced);
        out_.loops.kept = rank_ = larger(rank_, 1);
        append_loops(stage_.reduced);
        out_.loops.reduced = rank_ - out_.loops.kept;

        const int last_kept = out_.loops.kept - 1;
        int votes = 0;
        for (const draft_operand& operand : draft_.operands) {
            if ((operand.moves & stage_.reduced) != 0)
                votes += (stride(operand, last_kept) == 1) - (stride(operand, rank_ - 1) == 1);
            if (stage_.reduced != 0 || stride(operand, last_kept) == 1 || stride(operand, last_kept) == 0) continue;
            // A transposed operand is read in tiles of the last two loops, so its contiguous one goes second to last.
            for (int k = 0; k + 2 < rank_; ++k)
                if (stride(operand, k) == 1) std::swap(loops_[k], loops_[k + 1]);
        }
        out_.loops.along_kept = stage_.reduced == 0 || (loops_[last_kept].axis != no_loop &&
                                                        (votes != 0 ? votes > 0 : !stage_.last_axis_reduced));
    }

    /// Appends loops, merging each with the one before where every operand runs straight on from one to the other.
    constexpr void append_loops(unsigned set) {
        const int first = rank_;
        for (; set != 0; set &= set - 1) {
            const int axis = std::countr_zero(set);
            loop next{axis, stage_.extents[axis], 1U << axis};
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

    constexpr int add_port(int b) {
        const buffer source = s_.buffers[b];
        port_data port{port_data::tag::memory, source.type};
        if (source.is == place::argument && g_.arguments[source.index].is == layout::number)
            port.is = port_data::tag::number;
        if (source.is == place::literal) {
            const range data = g_.nodes[source.node].data;
            port = {
                .is = port_data::tag::literal, .type = source.type, .first_word = out_.words.size, .words = data.count};
            for (int i = 0; i < data.count; ++i) out_.words.add(g_.words.items[data.first + i]);
        }
        out_.buffers.add(b);
        return out_.ports.add(port);
    }

    constexpr void add_views() {
        const int user = draft_.kernel_op == no_op ? int{no_node} : s_.instances[stage_.kernel].node;
        for (int input = 0; user != no_node && input < g_.nodes[user].inputs.count; ++input)
            for (int w = stage_.first_whole_input; w >= 0; w = s_.whole_inputs[w].next)
                if (s_.whole_inputs[w].user == user && s_.whole_inputs[w].input == input) add_view(w, true);
        for (int w = stage_.first_whole_input; w >= 0; w = s_.whole_inputs[w].next)
            if (s_.whole_inputs[w].user != user) add_view(w, false);
    }

    constexpr void add_view(int w, bool of_kernel_op) {
        const whole_input input = s_.whole_inputs[w];
        const box extents = s_.boxes[input.extents];
        const box strides = s_.boxes[input.strides];
        view_data view{.port = add_port(s_.buffer_of[input.node]),
                       .rank = extents.rank,
                       .values = values_.add(input.offset),
                       .first_dim = out_.dims.size,
                       .of_kernel_op = of_kernel_op,
                       .is_given = g_.nodes[input.node].is <= role::literal};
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
                             .values = values_.add(from.offset.base),
                             .moves = lowered(from.moves),
                             .irregular = lowered(from.irregular)};
        for (int i = 0; i < from.buffers.count; ++i) add_port(draft_.buffers[from.buffers.first + i]);
        for (int k = 0; k < rank_; ++k) {
            values_.add(stride(from, k));
            if ((stride(from, k) == 1 && (operand.irregular >> k & 1) == 0) || from.is == operand_data::tag::produced)
                operand.unit |= 1U << k;
        }
        out_.operands.add(operand);
    }

    /// Writes the part of an offset that is not linear. What does not depend on the loops becomes a parameter.
    constexpr void add_statements(const draft_operand& from, operand_data& operand) {
        auto rewrite = [&](symbol s, expression x) {
            if (x.axes == 0) return expression{term::parameter, parameter(s)};
            if (x.is == term::axis) return expression{term::axis, std::countr_zero(lowered(x.axes))};
            for (int view = 0; x.is == term::element; ++view)
                if (whole_inputs_[view] == x.a) return expression{term::element, view, x.b, x.c};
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
    list<symbol> values_;
    list<int> whole_inputs_; // by view
    lowered_lists<growing> out_;
};

/// Stage number `Number` of a scheduled function, counted in the order that they run.
template <class Scheduled, int Number>
struct lowered_stage {
    static constexpr int index = Scheduled::stage_count - 1 - Number;
    struct pass {
        static constexpr int first_capacity = 32 + 2 * Scheduled::schedule.stages[index].instances;
        template <int Capacity>
        static constexpr auto run() {
            return stage_lowering(Scheduled::traced::graph, Scheduled::schedule, index).template freeze<Capacity>();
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

    /// It does not name the user's function, so equal stages are one type, and nvcc can pass it to a kernel.
    using type =
        stage<holder::value.loops, table_of<dim, holder, &data::dims>, table_of<port_data, holder, &data::ports>,
              table_of<operand_data, holder, &data::operands>, table_of<view_data, holder, &data::views>,
              table_of<rule_data, holder, &data::rules>, table_of<statement, holder, &data::index_statements>,
              long_table_of<step_data, holder, &data::steps>, long_table_of<step_id, holder, &data::inputs>,
              table_of<std::int64_t, holder, &data::words>,
              decltype(bind_ops(std::make_integer_sequence<int, holder::value.ops.size>{}))>;
    using setup = formula_in<holder>;

    static constexpr buffer buffer_in(int port) {
        return Scheduled::schedule.buffers[holder::value.buffers.items[port]];
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
