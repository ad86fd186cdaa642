// What a function will do, without running it: `plan` and `output_shapes`.
#pragma once

#include <tensorops/execute/launch.hpp>
#include <tensorops/program/print.hpp>

namespace tensorops::inline TENSOROPS_ABI {

/// The stages of a function for arguments of given types. `to::plan` makes one, and it prints to a stream.
template <class Scheduled>
struct function_plan {
    /// How many loop nests, or kernels, it runs where the assumptions that it prints hold.
    static constexpr int stage_count() { return Scheduled::stage_count; }
    /// Whether any value passes through memory between stages, other than through an output.
    static constexpr bool uses_workspace() { return Scheduled::schedule.uses_workspace(); }

    template <class Traits>
    friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, function_plan /*plan*/) {
        return out << detail::plan_printer(Scheduled::traced::graph, Scheduled::schedule).text;
    }
};

/// Traces and schedules `f` for arguments of the given types.
template <class... Arguments, class F>
constexpr auto plan(F /*f*/) {
    using traced = detail::trace_of<F, Arguments...>;
    if constexpr (traced::failure.size != 0)
        return decltype(detail::error_of<traced>()){};
    else
        return function_plan<typename detail::program<traced, detail::own_outputs<traced>, memory::host>::scheduled>{};
}

/// The shapes of the results of `f`, as a `std::array`. No elements are read but those that decide a shape, so
/// outlines will do as arguments.
template <class F, class... Arguments>
auto output_shapes(F /*f*/, const Arguments&... arguments) {
    using traced = detail::trace_of<F, Arguments...>;
    if constexpr (traced::failure.size != 0) {
        return decltype(detail::error_of<traced>()){};
    } else {
        detail::call<traced> c{};
        c.set_inputs(arguments...);
        detail::infer_or_throw(c);
        std::array<shape, detail::call<traced>::output_count> all;
        detail::for_each_index<detail::call<traced>::output_count>([&]<int I>() {
            constexpr int first = detail::result_facts(traced::graph, I);
            constexpr int rank = detail::result_rank(traced::graph, I);
            constexpr dtype type = traced::graph.nodes[traced::graph.results[I]].type;
            all[I] = shape(type);
            for (int k = 0; k < rank; ++k) all[I].push_back(c.facts[first + k]);
        });
        return all;
    }
}

} // namespace tensorops::inline TENSOROPS_ABI
