// Running a function once: `run` and `run_into`.
#pragma once

#include <tensorops/core/tensor.hpp>
#include <tensorops/execute/arguments.hpp>
#include <tensorops/execute/launch.hpp>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {

/// A call with its shapes checked.
template <class Traced, class Out, class... Arguments>
TENSOROPS_INLINE call<Traced> make_call(Out& out, const Arguments&... arguments) {
    call<Traced> c{};
    c.set_inputs(arguments...);
    infer_or_throw(c);
    for_each_index<call<Traced>::output_count>(
        [&]<int I>() __attribute__((always_inline)) { set_output_or_throw<I>(c, output_at<I>(out)); });
    return c;
}

template <class Program, class Executor, class Out, class... Arguments>
TENSOROPS_INLINE void launch_into(const Executor& executor, Out& out, const Arguments&... arguments) {
    launch<Program>(backend<Executor>::resolve(executor), make_call<typename Program::traced>(out, arguments...));
}
template <class Program, class Executor, class Out, class... Arguments>
void launch_apart(const Executor& executor, Out& out, const Arguments&... arguments) {
    launch_into<Program>(executor, out, arguments...);
}

/// Whether a call is so little work, whatever its arguments, that it belongs in its caller's code.
template <class Program>
inline constexpr bool is_brief = [] {
    const graph_view& g = Program::traced::graph;
    bool brief = Program::scheduled::stage_count == 1 && g.nodes.size <= 32;
    for (const argument& a : g.arguments) {
        std::int64_t size = 1;
        for (int k = 0; k < a.rank; ++k) size = saturating_multiply(size, a.dims[k].max);
        brief = brief && size <= 1024;
    }
    return brief;
}();

/// The dims go through plain integers. nvcc spells a type for the host compiler as it was first written, and cannot
/// spell a `dim` that was computed from a trace.
template <class Executor, dtype Type, std::int64_t... Min, std::int64_t... Max>
auto find_owner(std::integer_sequence<std::int64_t, Min...>, std::integer_sequence<std::int64_t, Max...>) ->
    typename backend<Executor>::template owner<element_of<Type>, dim{Min, Max}...>;

template <int Result, class Executor, class Traced, int... Axis>
auto make_result(const Executor& executor, call<Traced>& c, std::integer_sequence<int, Axis...> /*axes*/) {
    using owner = decltype(find_owner<Executor, Traced::graph.nodes[Traced::graph.results[Result]].type>(
        std::integer_sequence<std::int64_t, result_bounds(Traced::graph, Result, Axis).min...>{},
        std::integer_sequence<std::int64_t, result_bounds(Traced::graph, Result, Axis).max...>{}));
    [[maybe_unused]] constexpr int first = result_facts(Traced::graph, Result);
    auto made = backend<Executor>::template make<owner>(executor, {c.facts[first + Axis]...});
    c.template set_output<Result>(made);
    return made;
}

template <class Program, class Executor, class Traced, int... Result>
auto run_and_return(const Executor& executor, call<Traced>& c, std::integer_sequence<int, Result...> /*results*/) {
    if constexpr (Traced::returns_one) {
        auto result = make_result<0>(executor, c, std::make_integer_sequence<int, result_rank(Traced::graph, 0)>{});
        launch<Program>(executor, c);
        return result;
    } else {
        std::tuple results{
            make_result<Result>(executor, c, std::make_integer_sequence<int, result_rank(Traced::graph, Result)>{})...};
        launch<Program>(executor, c);
        return results;
    }
}

} // namespace detail::inline TENSOROPS_ABI

/// Runs `f` on the arguments, and returns its result as a new tensor, or its results as a tuple of them.
template <detail::launches Executor, class F, class... Arguments>
auto run(const Executor& executor, F /*f*/, const Arguments&... arguments) {
    using check = detail::check_of<detail::backend<Executor>::lives_in, F, detail::types<>, Arguments...>;
    if constexpr (check::failure.size != 0) {
        return decltype(detail::error_of<check>()){};
    } else {
        using program = typename check::program_type;
        detail::call<typename program::traced> c{};
        c.set_inputs(arguments...);
        detail::infer_or_throw(c);
        return detail::run_and_return<program>(detail::backend<Executor>::resolve(executor), c,
                                               std::make_integer_sequence<int, program::outputs::size>{});
    }
}

/// Runs `f` on the arguments and writes to `out`: a tensor or view, or a tuple of them. An output may be an input.
template <detail::launches Executor, class F, class Out, class... Arguments>
TENSOROPS_INLINE void run_into(const Executor& executor, F /*f*/, Out&& out, const Arguments&... arguments) {
    using check = detail::check_of<detail::backend<Executor>::lives_in, F, detail::output_types<Out>, Arguments...>;
    if constexpr (check::failure.size != 0) {
        decltype(detail::error_of<check>()){};
    } else {
        using program = typename check::program_type;
        if constexpr (detail::is_brief<program>)
            detail::launch_into<program>(executor, out, arguments...);
        else
            detail::launch_apart<program>(executor, out, arguments...);
    }
}

} // namespace tensorops
