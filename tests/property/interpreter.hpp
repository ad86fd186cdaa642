// Runs the compile-time passes at run time and interprets the sweeps that they give, one element at a time. That tests
// thousands of programs in the time that it takes to compile one.
#pragma once

#include <property/call_interpreter.hpp>
#include <property/trial.hpp>

namespace property {

/// A recipe, traced and scheduled at run time.
class interpreter {
public:
    using body = std::function<std::vector<tensorops::value>(tensorops::value* inputs)>;

    /// `like_host` chooses groups, and the host's sweeps in place of a GPU's. `instead` gives other results than the
    /// recipe's, which are dense.
    interpreter(const recipe& r, bool like_host, const body& instead = {}) : like_host_(like_host) {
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
        std::vector<tensorops::value> results;
        if (instead) {
            results = instead(all);
        } else {
            follow(r, all);
            for (int i = 0; i < r.result_count; ++i) results.push_back(all[r.results[i].value]);
        }
        if (trace_.failure.size != 0) return;
        for (const tensorops::value& each : results) trace_.results.add(node_in(trace_, each));
        g = view_of(trace_, trace_.boxes.boxes, trace_.symbols.added, trace_.symbols.buckets);
        for (int i = 0; i < g.results.size; ++i) {
            const result each = instead ? result{} : r.results[i];
            outputs_.add({each.stored_as.value_or(results[i].dtype()), each.is_strided,
                          each.is_strided ? result_strides(g, i) : 0});
        }
        schedule_.emplace(g, outputs_, detail::schedule_options{.groups = like_host});
        const detail::scheduler general(g, outputs_, {.assumes = false, .groups = like_host});
        if (schedule().assumption != 1 && !has_stand_ins(g) &&
            !gains_by_assuming(schedule(), general.result().as<detail::viewed>()))
            schedule_.emplace(g, outputs_, detail::schedule_options{.assumes = false, .groups = like_host});
        detours_.emplace(g, schedule());
    }

    detail::schedule_view schedule() const { return schedule_->result().as<detail::viewed>(); }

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

        call_interpreter(g, schedule(), detours_->result().as<detail::viewed>(), facts, like_host_, reached).run(t);
    }

    detail::graph_view g{};
    mechanisms reached;

private:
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
    std::optional<detail::scheduler> schedule_, detours_;
    bool like_host_;
};

} // namespace property
