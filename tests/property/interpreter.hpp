// Runs the compile-time passes at run time and interprets the sweeps that they give, one element at a time. That tests
// thousands of programs in the time that it takes to compile one.
#pragma once

#include <property/stage_interpreter.hpp>
#include <property/trial.hpp>
#include <tensorops/execute/launch.hpp>

namespace property {

/// A recipe, traced and scheduled at run time.
class interpreter {
public:
    interpreter(const recipe& r, bool keeps) : keeps_(keeps) {
        trace_.has_parameters = true;
        tensorops::value all[input_count + max_steps];
        for (int i = 0; i < input_count; ++i) {
            const tensor_type& input = r.inputs[i];
            detail::argument a{.type = input.type,
                               .is = i >= tensor_inputs ? detail::layout::number
                                     : input.is_strided ? detail::layout::strided
                                                        : detail::layout::dense,
                               .rank = input.rank};
            std::copy_n(input.dims, input.rank, a.dims);
            all[i] = add_parameter(trace_, a);
        }
        follow(r, all);
        if (trace_.failure.size != 0) return;
        for (int i = 0; i < r.result_count; ++i) trace_.results.add(node_in(trace_, all[r.results[i].value]));
        g = view_of(trace_, trace_.boxes.boxes, trace_.symbols.added, trace_.symbols.buckets);
        for (int i = 0; i < r.result_count; ++i) {
            const result& each = r.results[i];
            outputs_.add({each.stored_as.value_or(all[each.value].dtype()), each.is_strided,
                          each.is_strided ? result_strides(g, i) : 0});
        }
        for (const bool assume : {true, false})
            schedulers_.push_back(std::make_unique<detail::scheduler>(g, outputs_, assume));
    }

    detail::schedule_view schedule(int i) const { return schedulers_[i]->result().as<detail::viewed>(); }

    void operator()(const trial& t) {
        if (trace_.failure.size != 0) throw tensorops::error(trace_.failure.text);
        const index facts = facts_of(t);
        const auto expressions = evaluate_all(g.expressions, facts.data());
        for (const detail::guard& each : g.guards)
            if (expressions[detail::index_of(each.holds)] == 0) throw_for_guard(g, facts.data());
        if (t.outputs.empty()) return;
        for (int i = 0; i < g.results.size; ++i) {
            if (outputs_[i].type != t.outputs[i].type) throw tensorops::error("a result has another type");
            for (int k = 0; k < result_rank(g, i); ++k)
                if (value_of(g.boxes[g.nodes[g.results[i]].extents].at[k], g.expressions, facts) !=
                    t.outputs[i].extents.at(k))
                    throw tensorops::error("a result has other extents");
        }

        const int chosen = value_of(schedule(0).assumption, schedule(0).expressions, facts) != 0 ? 0 : 1;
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

        std::vector<unsigned char> workspace(value_of(s.workspace_bytes, s.expressions, facts), 0x7f);
        for (int number = s.stages.size - 1; number >= 0; --number) {
            const auto stage = std::make_unique<stage_interpreter>(g, s, number, keeps_);
            stage->bind(facts);
            for (int port = 0; port < stage->lowered.ports.size; ++port) {
                const detail::buffer& b = s.buffers[stage->lowered.buffers.items[port]];
                if (b.is == detail::place::workspace)
                    stage->ports.push_back({workspace.data(), workspace.data() + workspace.size(),
                                            workspace.data() + stage->values[stage->lowered.loops.values + port]});
                else if (b.is == detail::place::literal)
                    stage->ports.push_back({});
                else
                    stage->ports.push_back(place_of((b.is == detail::place::output ? t.outputs : inputs)[b.index]));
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
    static std::int64_t value_of(detail::symbol s, detail::list_view<detail::expression> expressions,
                                 const index& facts) {
        return detail::is_constant(s) ? s : evaluate_all(expressions, facts.data())[detail::index_of(s)];
    }

    index facts_of(const trial& t) const {
        index facts(result_strides(g, g.results.size));
        for (int i = 0; i < input_count; ++i) {
            const detail::argument& a = g.arguments[i];
            std::copy_n(t.inputs[i].extents.begin(), a.rank, facts.begin() + a.facts);
            if (a.is == detail::layout::strided)
                std::copy_n(t.inputs[i].strides.begin(), a.rank, facts.begin() + a.first_stride());
            if (!a.decides_shape) continue;
            auto next = facts.begin() + a.first_element();
            for (const reference::number each : t.inputs[i].contents().elements)
                *next++ = a.type == dtype::u64 ? detail::fact_of(static_cast<std::uint64_t>(whole_of(each)))
                                               : detail::fact_of(static_cast<std::int64_t>(whole_of(each)));
        }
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
