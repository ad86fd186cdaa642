// Runs a function on values, at compile time, and keeps the graph that it builds.
#pragma once

#include <tensorops/core/sequence.hpp>
#include <tensorops/program/apply.hpp>
#include <tensorops/program/freeze.hpp>

#include <tuple>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// All that a trace knows of an argument. Types that agree on this share their program.
template <dtype Type, layout Is, dim... E>
struct parameter {
    static constexpr int count = 1;
    static constexpr argument described{Type, Is, sizeof...(E), {E...}};
};

/// A `std::array` of tensors.
template <class Parameter, std::size_t Count>
struct parameter_array {
    static constexpr int count = Count;
    static constexpr argument described = Parameter::described;
};

template <class X, class T, dim... E>
auto find_parameter(const extents_base<T, E...>*) -> parameter<dtype_of<T>,
                                                               X::lives_in == memory::none ? layout::outline
                                                               : X::is_strided             ? layout::strided
                                                                                           : layout::dense,
                                                               E...>;
template <class X, element T>
auto find_parameter(const T*) -> parameter<dtype_of<T>, layout::number>;
template <class X, class Item, std::size_t Count>
auto find_parameter(const std::array<Item, Count>*)
    -> parameter_array<decltype(find_parameter<tensor_type<Item>>(static_cast<tensor_type<Item>*>(nullptr))), Count>;

template <class X, class Tensor = tensor_type<std::remove_cvref_t<X>>>
using parameter_of = decltype(find_parameter<Tensor>(static_cast<Tensor*>(nullptr)));

/// A number, a tensor, view, outline or sequence, or a `std::array` of one of the last four.
template <class X>
concept argument_like = requires { typename parameter_of<X>; };

template <class Parameter>
struct traced {
    using type = value;
};
template <class Parameter, std::size_t Count>
struct traced<parameter_array<Parameter, Count>> {
    using type = std::array<value, Count>;
};

constexpr value add_parameter(graph& g, argument a) {
    a.facts = g.arguments.size == 0 ? 0 : g.arguments[g.arguments.size - 1].end_of_facts();
    box extents{a.rank};
    for (int k = 0; k < a.rank; ++k) extents.at[k] = g.symbols.fact(a.facts + k, a.dims[k]);
    const op_info* op = a.is == layout::outline ? key_of<builtin::outline>::key : key_of<builtin::param>::key;
    const node made{.op = op,
                    .is = role::param,
                    .type = a.type,
                    .is_number = a.is == layout::number,
                    .extents = g.boxes.intern(extents),
                    .data = {g.arguments.add(a), 0}};
    return {&g, static_cast<node_id>(g.nodes.add(made))};
}

template <class Parameter>
constexpr auto add_parameters(graph& g) {
    typename traced<Parameter>::type made{};
    if constexpr (std::is_same_v<decltype(made), value>)
        made = add_parameter(g, Parameter::described);
    else
        for (value& each : made) each = add_parameter(g, Parameter::described);
    return made;
}

template <class F, class... Parameters>
using result_of = std::remove_cvref_t<std::invoke_result_t<F, typename traced<Parameters>::type&...>>;

/// Calls `f` from a constructor, because only a braced list evaluates its arguments in order.
struct traced_call {
    template <class F, class... Values>
    // NOLINTNEXTLINE(performance-unnecessary-value-param): `f` may take an array by value or by mutable reference.
    constexpr traced_call(graph& g, F f, Values... arguments) {
        const auto result = f(arguments...);
        if constexpr (std::is_convertible_v<decltype(result), value>)
            g.results.add(node_in(g, result));
        else
            std::apply([&](const auto&... each) { (g.results.add(node_in(g, each)), ...); }, result);
    }
};

/// Traces `F` into an empty graph.
template <class F, class... Parameters>
constexpr void trace(graph& g) {
    g.has_parameters = true;
    traced_call{g, F{}, add_parameters<Parameters>(g)...};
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
