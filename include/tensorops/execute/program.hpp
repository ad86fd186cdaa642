// A traced function with the outputs that it is written to: whether they fit, and its schedules.
#pragma once

#include <tensorops/execute/compile_error.hpp>
#include <tensorops/execute/mistakes.hpp>
#include <tensorops/program/lower.hpp>
#include <tensorops/program/schedule.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

constexpr int end_of_arguments(const graph_view& g) {
    return g.arguments.size == 0 ? 0 : g.arguments[g.arguments.size - 1].end_of_facts();
}

constexpr dim result_bounds(const graph_view& g, int result, int axis) {
    const symbol s = g.boxes[g.nodes[g.results[result]].extents].at[axis];
    return is_constant(s) ? dim{s} : loosened({g.expressions[index_of(s)].min, g.expressions[index_of(s)].max});
}
constexpr int result_rank(const graph_view& g, int result) { return g.boxes[g.nodes[g.results[result]].extents].rank; }

/// Where a result's extents start among the call's facts.
constexpr int result_facts(const graph_view& g, int result) {
    int first = end_of_arguments(g);
    for (int i = 0; i < result; ++i) first += result_rank(g, i);
    return first;
}
/// Where its strides do, after all the extents.
constexpr int result_strides(const graph_view& g, int result) {
    return result_facts(g, g.results.size) + result_facts(g, result) - end_of_arguments(g);
}

template <class Traced, int... I>
auto find_own_outputs(std::integer_sequence<int, I...>)
    -> table<output, output{Traced::graph.nodes[Traced::graph.results[I]].type}...>;

/// Row-major outputs of the results' own types.
template <class Traced>
using own_outputs = decltype(find_own_outputs<Traced>(std::make_integer_sequence<int, Traced::graph.results.size>{}));

template <class Traced, class... Outputs, int... I>
auto find_outputs(std::integer_sequence<int, I...>)
    -> table<output, output{dtype_of<typename Outputs::value_type>, Outputs::is_strided,
                            Outputs::is_strided ? result_strides(Traced::graph, I) : 0}...>;

template <class Traced, class... Outputs>
using outputs_of = decltype(find_outputs<Traced, Outputs...>(std::make_integer_sequence<int, sizeof...(Outputs)>{}));

constexpr void compare_output(message& m, const graph_view& g, int result, const argument& given) {
    const int rank = result_rank(g, result);
    bool fits = rank == given.rank;
    for (int k = 0; fits && k < rank; ++k)
        fits = result_bounds(g, result, k).min <= given.dims[k].max &&
               given.dims[k].min <= result_bounds(g, result, k).max;
    if (fits || m.size != 0) return;
    const box axes{0, {0, 1, 2, 3, 4, 5, 6, 7}};
    box some = axes;
    some.rank = given.rank;
    write(m << "@return: output " << result << " is ", given.type, some, [&](symbol k) { return given.dims[k]; });
    some.rank = rank;
    write(m << ", but the result is ", g.nodes[g.results[result]].type, some,
          [&](symbol k) { return result_bounds(g, result, static_cast<int>(k)); });
}

/// A trace with the outputs that it is to be written to.
template <class Traced, class... Outputs>
struct output_check {
    static constexpr message failure = [] {
        message m = Traced::failure;
        if constexpr (Traced::failure.size != 0) {
        } else if constexpr (!(tensor_like<Outputs> && ...)) {
            m << "the output must be a tensor, a view, a vector, or a tuple of those, and comes before the inputs";
        } else if constexpr ((std::is_const_v<std::remove_pointer_t<decltype(std::declval<Outputs&>().data())>> ||
                              ...)) {
            m << "an output is const";
        } else if constexpr (Traced::graph.results.size != sizeof...(Outputs)) {
            m << "@return: the function has " << Traced::graph.results.size << " result(s), but "
              << std::int64_t{sizeof...(Outputs)} << " output(s) are given";
        } else {
            int result = 0;
            (compare_output(m, Traced::graph, result++, parameter_of<Outputs>::described), ...);
        }
        return m;
    }();
};

/// A function for some outputs, in some memory. Only the host runs groups.
template <class Traced, class Outputs, memory Where>
struct program {
    using traced = Traced;
    using outputs = Outputs;
    using scheduled = scheduled_function<Traced, Outputs, Where == memory::host>;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
