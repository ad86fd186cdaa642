// How much a call moves and computes, from its plan: `work_of`, and `unfused` to see what fusion saves.
#pragma once

#include <tensorops/execute/launch.hpp>

namespace tensorops {

/// The work of one call.
struct work {
    /// Summed over the stages. Each counts an element once, however often it reads it.
    std::int64_t bytes_read = 0;
    std::int64_t bytes_written = 0;
    /// The distinct bytes that the call touches, which decide the cache that it fits in.
    std::int64_t footprint = 0;
    /// Arithmetic operations as the function is written: one for an add, and also one for an exp.
    std::int64_t flops = 0;
    int stages = 0;

    TENSOROPS_PER_BUILD constexpr std::int64_t bytes() const { return bytes_read + bytes_written; }
};

namespace detail::inline TENSOROPS_ABI {

template <class F>
struct unfused_function : F {
    static constexpr bool is_unfused = true;
};

/// Adds up the work of stages on the extents of one call.
class work_counter {
public:
    work_counter(const graph_view& g, const std::int64_t* facts)
        : g_(g), facts_(facts), read_(g.nodes.size, 0), read_as_(g.nodes.size), most_read_(g.nodes.size, 0),
          computed_(g.nodes.size, 0) {}

    /// Takes the schedule that later stages are of. The expressions of detours start with those of their schedule.
    void turn_to(const schedule_view& s) {
        if (s.expressions.size > values_.size) {
            const list<std::int64_t> all = evaluate_all(s.expressions, facts_);
            while (values_.size < all.size) values_.add(all[values_.size]);
        }
        s_ = s;
    }

    /// Counts a stage. `op` is its kernel op, if it has one.
    template <class Op>
    void add_stage(int number, [[maybe_unused]] const Op& op) {
        const stage_plan& stage = s_.stage_at(number);
        const node_id kernel = stage.kernel == no_instance ? no_node : s_.instances[stage.kernel].node;
        list<shape> inputs;
        if (kernel != no_node)
            for (const edge& e : g_.edges[g_.nodes[kernel].inputs]) inputs.add(shape_of(e.node));
        [[maybe_unused]] const shapes in(inputs.items, inputs.size);

        if constexpr (requires { op.flops(in, shape{}); })
            total_.flops += op.flops(in, shape_of(kernel));
        else if (kernel != no_node)
            total_.flops += elements_of(kernel);
        for (whole_id w = stage.first_whole_input; w != no_whole; w = s_.whole_inputs[w].next) {
            const whole_input& input = s_.whole_inputs[w];
            std::int64_t count = product(s_.boxes[input.extents]);
            if constexpr (requires { op.elements_read(in, 0); })
                if (input.user == kernel) count = op.elements_read(in, input.input);
            if (const buffer& b = s_.buffers[input.buffer]; b.is == place::program)
                add_instances(s_.stages[b.writer]);
            else
                add_read(b, count);
        }
        add_instances(stage);
        add_traffic(stage);
    }

    /// What is there in addition, for a part of the call.
    void add_scratch(std::int64_t bytes) { scratch_ = larger(scratch_, bytes); }

    work total(const schedule_view& main) {
        turn_to(main);
        for (const group_plan& group : s_.groups) add_scratch(number(group.bytes));
        work all = total_;
        all.footprint += number(s_.workspace_bytes) + scratch_;
        for (int id = 0; id < g_.nodes.size; ++id) {
            const node& n = g_.nodes[id];
            const std::int64_t results = smaller(computed_[id], elements_of(id));
            if (n.is == role::param) all.footprint += most_read_[id];
            if (n.is == role::pointwise) all.flops += results * n.op->flops_per_element;
            if (n.is == role::reduction && results != 0)
                all.flops += results * (elements_of(g_.edges[n.inputs.first].node) / elements_of(id));
        }
        return all;
    }

private:
    void add_read(const buffer& b, std::int64_t count) {
        read_[b.node] += count;
        read_as_[b.node] = b.type;
    }

    void add_instances(const stage_plan& stage) {
        for (instance_id i = stage.first_instance; i != no_instance; i = s_.instances[i].next_in_stage) {
            const instance& each = s_.instances[i];
            const std::int64_t count = positions(stage, s_.contexts[each.context]);
            if (each.loaded != no_buffer)
                add_read(s_.buffers[each.loaded], count);
            else
                computed_[each.node] += count;
        }
    }

    void add_traffic(const stage_plan& stage) {
        for (int id = 0; id < g_.nodes.size; ++id) {
            const std::int64_t count = std::exchange(read_[id], 0);
            if (count == 0) continue;
            const std::int64_t bytes = smaller(count, stored_elements(id)) * size_of(read_as_[id]);
            total_.bytes_read += bytes;
            most_read_[id] = larger(most_read_[id], bytes);
        }
        for (store_id i = stage.first_store; i != no_store; i = s_.stores[i].next) {
            const buffer& b = s_.buffers[s_.stores[i].buffer];
            total_.bytes_written += elements_of(b.node) * size_of(b.type);
            if (b.is == place::output) total_.footprint += elements_of(b.node) * size_of(b.type);
        }
        ++total_.stages;
    }

    /// How many positions of a stage's loops a context tells apart.
    std::int64_t positions(const stage_plan& stage, const context& c) const {
        const box& coordinates = s_.boxes[c.coordinates];
        unsigned loops = 0;
        for (int k = 0; k < coordinates.rank; ++k)
            if (!is_constant(coordinates.at[k])) loops |= s_.expressions[index_of(coordinates.at[k])].axes;
        std::int64_t count = 1;
        for (int k = 0; k < max_loops; ++k)
            if ((loops >> k & 1) != 0) count = saturating_multiply(count, number(stage.nest.extents[k]));
        return count;
    }

    /// The elements that a node has in memory: none for constants and numbers, and fewer where a stride is 0.
    std::int64_t stored_elements(int id) const {
        const node& n = g_.nodes[id];
        if (n.is != role::param) return n.is == role::literal ? 0 : elements_of(id);
        const argument& a = g_.arguments[n.data.first];
        std::int64_t count = a.is == layout::number ? 0 : 1;
        for (int k = 0; k < a.rank; ++k)
            if (a.is != layout::strided || facts_[a.first_stride() + k] != 0) count *= facts_[a.facts + k];
        return count;
    }

    std::int64_t number(symbol s) const { return is_constant(s) ? s : values_[index_of(s)]; }
    std::int64_t product(const box& extents) const {
        std::int64_t count = 1;
        for (int k = 0; k < extents.rank; ++k) count = saturating_multiply(count, number(extents.at[k]));
        return count;
    }
    std::int64_t elements_of(int id) const { return product(g_.boxes[g_.nodes[id].extents]); }
    shape shape_of(int id) const {
        box extents = g_.boxes[g_.nodes[id].extents];
        for (int k = 0; k < extents.rank; ++k) extents.at[k] = number(extents.at[k]);
        return {g_.nodes[id].type, extents, nullptr};
    }

    graph_view g_;
    schedule_view s_{};
    const std::int64_t* facts_;
    list<std::int64_t> values_;
    list<std::int64_t> read_; // by node: elements, in the stage being counted
    list<dtype> read_as_;
    list<std::int64_t> most_read_; // by node: bytes, in any one stage
    list<std::int64_t> computed_;  // by node: elements, recomputed ones too
    std::int64_t scratch_ = 0;
    work total_;
};

/// Hoisting moves no work, and each group counts as one block.
template <class Scheduled>
work count_work(const call<typename Scheduled::traced>& c) {
    work_counter counter(Scheduled::traced::graph, c.facts);
    for_each_index<Scheduled::stage_count>([&]<int Number>() {
        const course chosen = courses<Scheduled, Number>::choose(c, false);
        counter.add_scratch(chosen.bytes);
        courses<Scheduled, Number>::follow(chosen, [&]<class Part, int I, bool>() {
            counter.turn_to(Part::schedule);
            if constexpr (Part::schedule.stage_at(I).kernel != no_instance)
                counter.add_stage(I, kernel_op<typename lowered_at<Part, I>::type>::get());
            else
                counter.add_stage(I, nullptr);
        });
    });
    return counter.total(Scheduled::schedule);
}

} // namespace detail::inline TENSOROPS_ABI

/// The same function with no fusion: each op is a stage, and stores its result. Movements that a view could describe
/// still move no data.
template <class F>
constexpr detail::unfused_function<F> unfused(F f) {
    return {f};
}

/// The work of `run` on these arguments. No elements are read but those that decide a shape, so outlines will do.
///
/// A pointwise op may state `static constexpr int flops_per_element`, which is otherwise 1. A kernel op may define
/// `flops(shapes in, const shape& out)`, otherwise one for each element of its result, and
/// `elements_read(shapes in, int input)`, otherwise all of that input.
template <class F, class... Arguments>
TENSOROPS_PER_BUILD auto work_of(F /*f*/, const Arguments&... arguments) {
    using traced = detail::trace_of<F, Arguments...>;
    if constexpr (traced::failure.size != 0) {
        return decltype(detail::error_of<traced>()){};
    } else {
        using program = detail::program<traced, detail::own_outputs<traced>, memory::host>;
        detail::call<traced> c{};
        c.set_inputs(arguments...);
        detail::infer_or_throw(c);
        return detail::count_work<typename program::scheduled>(c);
    }
}

} // namespace tensorops
