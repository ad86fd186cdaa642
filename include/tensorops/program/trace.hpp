// Runs a function on values, at compile time, and keeps the graph that it builds.
#pragma once

#include <tensorops/program/parameters.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class F, class... Parameters>
using result_of = std::remove_cvref_t<std::invoke_result_t<F, typename Parameters::traced&...>>;

/// Calls `f` on a value, or on each in tuples and arrays of them.
template <class X, class F>
constexpr void for_each_value(const X& x, const F& f) {
    if constexpr (std::is_convertible_v<X, value>)
        f(x);
    else
        std::apply([&](const auto&... each) { (detail::for_each_value(each, f), ...); }, x);
}

/// Calls `f` from a constructor, because only a braced list evaluates its arguments in order.
struct traced_call {
    template <class F, class... Values>
    // NOLINTBEGIN(performance-unnecessary-value-param): `f` may take an array by value or by mutable reference.
    constexpr traced_call(graph& g, F f, Values... arguments) {
        const auto result = f(arguments...);
        // NOLINTEND(performance-unnecessary-value-param)
        if constexpr (std::is_convertible_v<decltype(result), value>)
            g.results.add(node_in(g, result));
        else
            detail::for_each_value(result, [&](const value& each) { g.results.add(node_in(g, each)); });
    }
};

/// Traces `F` into an empty graph.
template <class F, class... Parameters>
constexpr void trace(graph& g) {
    g.has_parameters = true;
    traced_call{g, F{}, Parameters::add_to(g)...};
    if (g.results.size == 0) builtin::returns{}.compute_shape({nullptr, 0, &g});
}

inline constexpr int freezing_steps = 6;

/// The capacity that a trace needs, or with `MostNodes` whether it was abandoned at that many nodes.
template <int MostNodes, class F, class... Parameters>
constexpr int measure_trace() {
    graph g;
    g.most_nodes = MostNodes;
    trace<F, Parameters...>(g);
    if (MostNodes != INT32_MAX) return g.nodes.size > MostNodes;
    // As many steps as freezing the graph will take, so that what passes here passes there.
    const int capacity = frozen_graph<4>(g).needs();
    for (int i = 0; i < freezing_steps * capacity;) ++i;
    return capacity;
}

/// The same as a type, and -1 where it is not a constant expression.
template <int MostNodes, class F, class... Parameters>
auto try_trace(int) -> std::integral_constant<int, measure_trace<MostNodes, F, Parameters...>()>;
template <int MostNodes, class F, class... Parameters>
auto try_trace(long) -> std::integral_constant<int, -1>;

template <class F, class... Parameters>
inline constexpr int trace_capacity = decltype(try_trace<INT32_MAX, F, Parameters...>(0))::value;

/// Whether a trace fails only because of its length. Any other fault is left to the compiler, which can point at it.
template <class F, class... Parameters>
constexpr bool exceeds_budget() {
    if constexpr (trace_capacity<F, Parameters...> >= 0)
        return false;
    else
        return decltype(try_trace<500, F, Parameters...>(0))::value == 1;
}

/// The trace of a function on arguments of given types.
template <class F, class... Parameters>
struct traced_function {
    struct pass {
        static constexpr int first_capacity = larger(trace_capacity<F, Parameters...>, 48);
        template <int Capacity>
        static constexpr frozen_graph<Capacity> run() {
            detail::graph g;
            trace<F, Parameters...>(g);
            return frozen_graph<Capacity>(g);
        }
    };
    static constexpr graph_view graph = frozen_result<pass>::value.view();
    static constexpr const message& failure = frozen_result<pass>::value.failure;
    static constexpr bool fuses = !requires { F::is_unfused; };
    static constexpr bool returns_one = std::is_convertible_v<result_of<F, Parameters...>, value>;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
