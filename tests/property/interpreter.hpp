// Runs the compile-time passes at run time and interprets the sweeps that they give, one element at a time. That tests
// thousands of programs in the time that it takes to compile one.
#pragma once

#include <property/trial.hpp>
#include <tensorops/execute/launch.hpp>
#include <tensorops/program/sweeps.hpp>

#include <map>

namespace property {

namespace detail = tensorops::detail;

/// What one stage reads and writes, with elements held as the reference's numbers.
class stage_interpreter {
    static constexpr int capacity = 512;
    using number = reference::number;
    using enum detail::operation_code;

public:
    /// The bytes that a slot may touch, and its first element.
    struct place {
        unsigned char *low = nullptr, *high = nullptr, *first = nullptr;
    };

    stage_interpreter(const detail::graph_view& g, const detail::schedule_view& s, int stage, bool keeps)
        : g_(g), lowered(detail::stage_lowering(g, s, stage).freeze<capacity>()), loops_(lowered.loops),
          rank_(loops_.kept + loops_.reduced), column_(loops_.along_kept ? loops_.kept - 1 : rank_ - 1),
          row_(loops_.reduced == 0 ? loops_.kept - 2
               : loops_.along_kept ? rank_ - 1
                                   : loops_.kept - 1),
          code_(detail::sweep_planner(loops_, lowered.steps, lowered.inputs, lowered.operands,
                                      keeps ? detail::sweep_policy{3, column_, row_}
                                            : detail::sweep_policy{detail::keep_nothing})
                    .freeze<2 * capacity>()) {
        if (lowered.needs() > capacity || code_.needs() > 2 * capacity)
            throw std::length_error("the stage is too long");
    }

    void bind(const index& facts) {
        const index lines =
            evaluate(lowered.lines, [&](const detail::line& l, const index&) { return facts[l.a.value]; });
        values.clear();
        for (const detail::reference& r : detail::list_view<detail::reference>(lowered.results))
            values.push_back(read(r, lines));
    }

    void run() {
        const index kept(values.begin(), values.begin() + loops_.kept);
        const index reduced(values.begin() + loops_.kept, values.begin() + rank_);
        reference::for_each_index(kept, [&](const index& group) {
            cells_.clear(), terms_.clear();
            for (int i = 0; i < code_.sweeps.size; ++i) {
                const detail::sweep_data& sweep = code_.sweeps.items[i];
                element_ = 0;
                reference::for_each_index(sweep.over_elements ? reduced : index(reduced.size(), 1),
                                          [&](const index& rest) {
                                              index at = group;
                                              at.insert(at.end(), rest.begin(), rest.end());
                                              run_sweep(sweep, at);
                                              ++element_;
                                          });
            }
        });
        if (loops_.updates && reference::product(kept) != 0) update();
    }

private:
    const detail::graph_view& g_;

public:
    detail::lowered_lists<detail::frozen<capacity>::list> lowered;
    index values;
    std::vector<place> slots;

private:
    static std::int64_t read(const detail::reference& r, const index& lines) {
        return r.is_line ? lines.at(r.value) : r.value;
    }
    static index evaluate(detail::list_view<detail::line> lines,
                          const std::function<std::int64_t(const detail::line&, const index&)>& leaf) {
        index found;
        for (const detail::line& l : lines)
            found.push_back(l.is >= detail::term::sum && l.is <= detail::term::broadcast
                                ? evaluate_term(l.is, read(l.a, found), read(l.b, found), read(l.c, found))
                                : leaf(l, found));
        return found;
    }

    unsigned char* address(int slot, std::int64_t offset) const {
        const std::int64_t size = size_of(lowered.slots.items[slot].type);
        const place& p = slots[slot];
        if (offset * size < p.low - p.first || (offset + 1) * size > p.high - p.first)
            throw std::logic_error("an access is out of bounds");
        return p.first + offset * size;
    }
    double element(int slot, std::int64_t offset) const {
        const detail::slot_data& data = lowered.slots.items[slot];
        if (data.is != detail::slot_data::tag::literal) return read_element(data.type, address(slot, offset));
        return from_word(lowered.words.items[data.first_word + offset], data.type);
    }
    static double from_word(std::int64_t word, dtype type) {
        return is_floating(type) ? std::bit_cast<double>(word) : static_cast<double>(word);
    }

    /// An operand's slot and offset. It trusts what the operand says of its strides, as executors do.
    std::pair<std::int64_t, std::int64_t> locate(const detail::operand_data& operand, const index& at) const {
        const auto all = detail::list_view<detail::line>(lowered.index_lines);
        const index lines = evaluate(all[detail::range{operand.first_line, operand.lines}], [&](const detail::line& l,
                                                                                                const index& found) {
            if (l.is != detail::term::element) return (l.is == detail::term::axis ? at : values).at(l.a.value);
            const detail::view_data& view = lowered.views.items[l.a.value];
            const bool valid = read(l.c, found) != 0;
            return static_cast<std::int64_t>(valid ? element(view.slot, values[view.values] + read(l.b, found)) : 0);
        });
        std::int64_t offset = values[operand.values] + read(operand.offset, lines);
        for (int k = 0; k < rank_; ++k)
            if ((operand.moves >> k & 1) != 0)
                offset += at[k] * ((operand.unit >> k & 1) != 0 ? 1 : values[operand.values + 1 + k]);
        return {read(operand.choice, lines), offset};
    }

    reference::array whole_input(int number) const {
        const detail::view_data& view = lowered.views.items[number];
        const auto extents = values.begin() + view.values + 1;
        return {lowered.slots.items[view.slot].type, index(extents, extents + view.rank), [&](const index& at) {
                    std::int64_t offset = values[view.values];
                    for (int k = 0; k < view.rank; ++k) offset += at[k] * extents[view.rank + k];
                    return reference::number{element(view.slot, offset)};
                }};
    }

    std::int64_t attribute(int op, int number) const {
        return g_.attributes[lowered.ops.items[op].attributes.first + number].bits;
    }

    /// Scatters into what the stage has just stored.
    void update() const {
        const detail::operand_data& store = lowered.operands.items[lowered.operands.size - 1];
        const reference::array indices = whole_input(0);
        const reference::array updates = convert(whole_input(1), store.type);
        const std::int64_t axis = attribute(loops_.kernel, 0);
        reference::for_each_index(indices.extents, [&](const index& at) {
            index to = at;
            to[axis] = (static_cast<std::int64_t>(indices[at].value) + values[axis]) % values[axis];
            unsigned char* target = address(store.first_slot, locate(store, to).second);
            const double kept = attribute(loops_.kernel, 1) == 0 ? 0 : read_element(store.type, target);
            write_element(store.type, target, held_as(store.type, kept + updates[at].value, store.type));
        });
    }

    double load_operand(const detail::operand_data& operand, const index& at) {
        if (operand.is == detail::operand_data::tag::produced) {
            if (produced_.elements.empty())
                produced_ = lowered.ops.items[loops_.kernel].op->name == "matmul"
                                ? matmul(whole_input(0), whole_input(1))
                                : cumsum(whole_input(0), attribute(loops_.kernel, 0));
            return produced_[at].value;
        }
        const auto [choice, offset] = locate(operand, at);
        if (operand.is == detail::operand_data::tag::number) return static_cast<double>(offset);
        return choice < 0 ? 0 : element(operand.first_slot + static_cast<int>(choice), offset);
    }

    /// Rounds as a register of `type` would.
    static double held_as(dtype type, double x, dtype from) {
        if (type == dtype::f32) return static_cast<float>(x);
        return reference::converted({x}, is_floating(from) ? dtype::f64 : dtype::i64, type).value;
    }

    double apply(int op, const std::vector<double>& in, dtype type) const {
        if (op < 0) return op == detail::cast_op ? in[0] : in[0] != 0 ? in[1] : in[2];
        const std::string_view name = lowered.ops.items[op].op->name;
        const auto extreme = [&] {
            double best = is_floating(type) ? -INFINITY : reference::range_of(type).first;
            for (const double x : in) best = reference::larger({best}, {x}).value;
            return best;
        };
        const auto divide = [&](double x, double y) {
            return is_floating(type) ? x / y : y == 0 ? 0 : std::trunc(x / y);
        };
        double sum = 0;
        for (const double x : in) sum += x;
        if (name == "add" || name == "reduce_sum" || name == "promote") return sum;
        if (name == "reduce_mean") return divide(sum, static_cast<double>(in.size()));
        if (name == "max" || name == "reduce_max") return extreme();
        if (name == "argmax") {
            const auto exact = [&](const index& at) { return number{in[at[0]]}; };
            return reference::argmax({dtype::f64, {static_cast<std::int64_t>(in.size())}, exact}, 0).elements[0].value;
        }
        if (name == "sub") return in[0] - in[1];
        if (name == "mul") return in[0] * in[1];
        if (name == "div") return divide(in[0], in[1]);
        if (name == "neg") return -in[0];
        if (name == "relu") return in[0] < 0 ? 0 : in[0];
        if (name == "tanh") return std::tanh(in[0]);
        if (name == "exp") return std::exp(in[0]);
        if (name == "less") return in[0] < in[1] ? 1 : 0;
        if (name == "greater") return in[0] > in[1] ? 1 : 0;
        if (name == "greater_or_equal") return in[0] >= in[1] ? 1 : 0;
        if (name.starts_with("reciprocal")) return 1 / in[0];
        if (name == "where") return in[0] != 0 ? in[1] : in[2];
        if (name != "convert") throw std::logic_error(std::string("no rule for ").append(name));
        const auto target = static_cast<dtype>(attribute(op, 0));
        return is_floating(target) ? held_as(target, in[0], dtype::f64) : in[0];
    }

    void run_sweep(const detail::sweep_data& sweep, const index& position) {
        registers_.resize(std::max<std::size_t>(registers_.size(), sweep.registers));
        for (const int level : {0, 1, 2}) {
            // Hoisted work runs at the start of a tile, so it must not depend on where in the tile it is.
            index at = position;
            if (level < 2) at[sweep.over_elements ? column_ : loops_.kept - 1] = 0;
            if (level < 1 && sweep.over_elements && row_ >= 0) at[row_] = 0;
            for (int i = 0; i < sweep.instructions; ++i)
                if (code_.instructions.items[sweep.first_instruction + i].level == level)
                    execute(code_.instructions.items[sweep.first_instruction + i], at);
        }
    }

    void execute(const detail::instruction_data& i, const index& at) {
        std::vector<double> in;
        dtype from = i.result.type;
        for (int k = 0; k < i.inputs; ++k) {
            const detail::register_data& r = code_.inputs.items[i.first_input + k];
            in.push_back(r.is_constant ? held_as(r.type, from_word(r.number, r.type), r.type) : registers_[r.number]);
            from = r.type;
        }
        const auto cell = [&] { return std::pair{i.with, code_.cells.items[i.with].per_element ? element_ : 0}; };
        const auto define = [&](double x) { registers_[i.result.number] = held_as(i.result.type, x, from); };
        switch (i.does) {
        case load: return define(load_operand(lowered.operands.items[i.with], at));
        case compute: return define(apply(i.with, in, i.result.type));
        case save: return void(cells_[cell()] = in[0]);
        case restore: return define(cells_.at(cell()));
        case accumulate: return terms_[i.with].push_back(in[0]);
        case finish: return define(apply(code_.reductions.items[i.with].op, terms_[i.with], i.result.type));
        case store: {
            const detail::operand_data& operand = lowered.operands.items[i.with];
            const double x = held_as(operand.type, in[0], from);
            return write_element(operand.type, address(operand.first_slot, locate(operand, at).second), x);
        }
        }
    }

    detail::loop_data loops_;
    int rank_, column_, row_;
    detail::sweep_lists<detail::frozen<2 * capacity>::list> code_;
    std::vector<double> registers_;
    std::map<std::pair<int, std::int64_t>, double> cells_;
    std::map<int, std::vector<double>> terms_;
    std::int64_t element_ = 0;
    reference::array produced_;
};

/// A recipe, traced and scheduled at run time.
class interpreter {
public:
    interpreter(const recipe& r, bool keeps) : keeps_(keeps) {
        trace_.has_parameters = true;
        tensorops::value all[input_count + max_steps];
        for (int i = 0; i < tensor_inputs; ++i) {
            const tensor_type& input = r.inputs[i];
            detail::argument a{input.type, input.is_strided ? detail::layout::strided : detail::layout::dense,
                               input.rank};
            std::copy_n(input.dims, input.rank, a.dims);
            all[i] = add_parameter(trace_, a);
        }
        all[number_input] = add_parameter(trace_, {dtype::i32, detail::layout::number});
        follow(r, all);
        if (trace_.failure.size != 0) return;
        for (int i = 0; i < r.result_count; ++i) trace_.results.add(node_in(trace_, all[r.results[i]]));
        g = view_of(trace_, trace_.boxes.boxes, trace_.symbols.added, trace_.symbols.buckets);
        for (int i = 0; i < r.result_count; ++i)
            outputs_.add(
                {r.outputs[i].type, r.outputs[i].is_strided, r.outputs[i].is_strided ? result_strides(g, i) : 0});
        for (const bool assume : {true, false})
            schedulers_.push_back(std::make_unique<detail::scheduler>(g, outputs_, assume));
    }

    detail::schedule_view schedule(int i) const { return schedulers_[i]->result().as<detail::viewed>(); }

    void operator()(const trial& t) {
        if (trace_.failure.size != 0) throw tensorops::error(trace_.failure.text);
        const index facts = facts_of(t);
        const auto cells = evaluate_all(g.cells, facts.data());
        for (const detail::guard& each : g.guards)
            if (cells[detail::cell_of(each.holds)] == 0) throw_for_guard(g, facts.data());
        if (t.outputs.empty()) return;
        for (int i = 0; i < g.results.size; ++i)
            for (int k = 0; k < result_rank(g, i); ++k)
                if (value_of(g.boxes[g.nodes[g.results[i]].extents].at[k], g.cells, facts) !=
                    t.outputs[i].extents.at(k))
                    throw tensorops::error("a result has other extents");

        const int chosen = value_of(schedule(0).assumption, schedule(0).cells, facts) != 0 ? 0 : 1;
        const detail::schedule_view s = schedule(chosen);
        std::vector<detail::region> regions(input_count + t.outputs.size());
        for (int i = 0; i < tensor_inputs; ++i)
            if (s.reads[i].stage != INT32_MAX) regions[i] = region_of(t.inputs[i]);
        for (std::size_t i = 0; i < t.outputs.size(); ++i) regions[input_count + i] = region_of(t.outputs[i]);
        bool copied[input_count]{};
        check_regions(regions.data(), s.reads, s.writes, copied);
        std::vector<buffer> inputs = t.inputs;
        for (int i = 0; i < tensor_inputs; ++i)
            if (copied[i]) inputs[i].memory = std::make_shared<std::vector<unsigned char>>(*inputs[i].memory);

        std::vector<unsigned char> workspace(value_of(s.workspace_bytes, s.cells, facts), 0x7f);
        for (int number = s.stages.size - 1; number >= 0; --number) {
            const auto stage = std::make_unique<stage_interpreter>(g, s, number, keeps_);
            stage->bind(facts);
            int passed = t.number;
            for (int slot = 0; slot < stage->lowered.slots.size; ++slot) {
                const detail::buffer& b = s.buffers[stage->lowered.buffers.items[slot]];
                auto* bytes = reinterpret_cast<unsigned char*>(&passed);
                if (b.is == detail::place::workspace)
                    stage->slots.push_back({workspace.data(), workspace.data() + workspace.size(),
                                            workspace.data() + stage->values[stage->lowered.loops.values + slot]});
                else if (b.is == detail::place::literal || (b.is == detail::place::argument && b.index == number_input))
                    stage->slots.push_back({bytes, bytes + sizeof passed, bytes});
                else
                    stage->slots.push_back(place_of((b.is == detail::place::output ? t.outputs : inputs)[b.index]));
            }
            stage->run();
        }
    }

    detail::graph_view g{};

private:
    static detail::region region_of(const buffer& x) {
        return {x.data(), size_of(x.type), static_cast<int>(x.extents.size()), x.extents.data(), x.strides.data()};
    }
    static stage_interpreter::place place_of(const buffer& x) {
        return {x.memory->data(), x.memory->data() + x.memory->size(), x.data()};
    }
    static std::int64_t value_of(detail::symbol s, detail::list_view<detail::cell> cells, const index& facts) {
        return detail::is_constant(s) ? s : evaluate_all(cells, facts.data())[detail::cell_of(s)];
    }

    index facts_of(const trial& t) const {
        index facts(result_strides(g, g.results.size));
        for (int i = 0; i < tensor_inputs; ++i) {
            const detail::argument& a = g.arguments[i];
            std::copy_n(t.inputs[i].extents.begin(), a.rank, facts.begin() + a.facts);
            if (a.is == detail::layout::strided)
                std::copy_n(t.inputs[i].strides.begin(), a.rank, facts.begin() + a.first_stride());
        }
        facts[g.arguments[number_input].first_element()] = t.number;
        for (int i = 0; i < static_cast<int>(t.outputs.size()); ++i)
            std::copy(t.outputs[i].strides.begin(), t.outputs[i].strides.end(), facts.begin() + result_strides(g, i));
        return facts;
    }

    detail::graph trace_;
    detail::list<detail::output> outputs_;
    std::vector<std::unique_ptr<detail::scheduler>> schedulers_;
    bool keeps_;
};

} // namespace property
