// Functions that make the gradient of a function.
#pragma once

#include <tensorops/execute/mistakes.hpp>
#include <tensorops/gradient/pass.hpp>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {

/// An argument as the function gets it: a value in place of each number.
template <class X>
struct find_traced {
    using type = value;
};
template <class X>
using traced_as = typename find_traced<std::remove_cvref_t<X>>::type;
template <class X, std::size_t Count>
struct find_traced<std::array<X, Count>> {
    using type = std::array<traced_as<X>, Count>;
};
template <class... X>
struct find_traced<std::tuple<X...>> {
    using type = std::tuple<traced_as<X>...>;
};

/// Sets each value in `x` to what `next()` gives.
template <class X, class Next>
constexpr void fill_values(X& x, const Next& next) {
    if constexpr (a_value<X>)
        x = next();
    else
        std::apply([&](auto&... each) { (detail::fill_values(each, next), ...); }, x);
}

/// The values in some arguments, all in one graph. They keep it alive.
template <class... X>
constexpr list<value> met_values(const X&... all) {
    list<value> flat;
    (detail::for_each_value(all, [&](const value& each) { flat.add(each); }), ...);
    const value place = meeting_place(flat.items, flat.size);
    for (value& each : flat) each = {place.detail.graph, node_in(*place.detail.graph, each)};
    return flat;
}

/// Checks the cotangent of a result, and gives it the result's own extents.
struct cotangent_for {
    static constexpr auto kind = tensorops::kind::composite;
    static constexpr std::string_view name() { return "vjp"; }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, *this};
        if (in[1].detail.is_number) return in[0];
        check.require(in[1].rank() == in[0].rank(), "a result has rank {}, but its cotangent has rank {}", in[0].rank(),
                      in[1].rank());
        for (int k = 0; k < in[0].rank(); ++k)
            check.same(in[0][k], in[1][k], "a result has extent {}, but its cotangent has {} on axis {}", k);
        return in[0];
    }
    template <class Values>
    static constexpr value compute(const Values& in) {
        if (!in[1].shape().detail.is_number) return with_extents_of(in[1], in[0].shape());
        return broadcast_like(promoted_to(in[1], in[0].dtype()), in[0]);
    }
};

/// The cotangent of a result of one element.
struct unit_cotangent {
    static constexpr auto kind = tensorops::kind::composite;
    static constexpr std::string_view name() { return "grad"; }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        check_shapes{in, *this}.require(
            in[0].size() == 1, "the result must have one element, not {}; sum it, or use to::vjp", in[0].size());
        return in[0];
    }
    template <class Values>
    static constexpr value compute(const Values& in) {
        return filled_with<std::remove_cvref_t<decltype(in[0])>>(*in[0].detail.graph, in[0].shape(), 1);
    }
};

enum class derived : std::uint8_t { vjp, grad, value_and_grad };

/// How many of the arguments are `F`'s own, where the rest are a cotangent for each of its results. It may be -1.
template <class F, std::size_t Count, class... X>
constexpr int own_arguments() {
    using all = std::tuple<traced_as<X>...>;
    constexpr bool fits = []<std::size_t... I>(std::index_sequence<I...>) {
        if constexpr (std::is_invocable_v<const F&, std::tuple_element_t<I, all>&...>)
            return count_values<
                       std::remove_cvref_t<std::invoke_result_t<const F&, std::tuple_element_t<I, all>&...>>>() ==
                   count_values<all>() - count_values<std::tuple<std::tuple_element_t<I, all>...>>();
        else
            return false;
    }(std::make_index_sequence<Count>{});
    if constexpr (fits || Count <= 1)
        return fits ? static_cast<int>(Count) : -1;
    else
        return own_arguments<F, Count - 1, X...>();
}

/// With no `Wanted`, all the arguments are.
template <derived Kind, class F, int... Wanted>
struct derivative {
    [[no_unique_address]] F f;

    template <class... X>
        requires(Kind == derived::vjp && sizeof...(X) > 1 && own_arguments<F, sizeof...(X) - 1, X...>() > 0)
    constexpr auto operator()(const X&... all) const {
        return run<std::tuple<traced_as<X>...>>(
            met_values(all...), std::make_integer_sequence<int, own_arguments<F, sizeof...(X) - 1, X...>()>{});
    }
    template <class... X>
        requires(Kind != derived::vjp && sizeof...(X) > 0 && std::is_invocable_v<const F&, traced_as<X>&...>)
    constexpr auto operator()(const X&... all) const {
        return run<std::tuple<traced_as<X>...>>(met_values(all...), std::make_integer_sequence<int, sizeof...(X)>{});
    }

private:
    static constexpr const char* name = Kind == derived::vjp    ? "vjp"
                                        : Kind == derived::grad ? "grad"
                                                                : "value_and_grad";
    static constexpr bool wants(int argument) { return sizeof...(Wanted) == 0 || ((argument == Wanted) || ...); }

    template <class All, int... I>
    constexpr auto run(const list<value>& given, std::integer_sequence<int, I...> own) const {
        constexpr int count = sizeof...(I);
        static_assert(((Wanted >= 0 && Wanted < count) && ...),
                      "tensorops: a gradient is wanted of an argument that the function does not have");
        using V = deferred<value, All>;
        graph& g = *given[0].detail.graph;
        if (!g.has_parameters && g.failure.size == 0) g.failure << name << ": its arguments must not all be constants";
        reverse_pass<V> pass(g);
        std::tuple<std::tuple_element_t<I, All>...> arguments;
        int next = 0;
        const auto declare = [&](int argument) -> V {
            if (wants(argument) && !is_floating(given[next].dtype()) && g.failure.size == 0)
                g.failure << name << ": argument " << argument
                          << " is not floating-point, so it has no gradient; list those that do, as in to::" << name
                          << "<0, 2>(f)";
            return pass.variable(given[next++], wants(argument), !std::is_empty_v<F>);
        };
        (fill_values(std::get<I>(arguments), [&] { return declare(I); }), ...);

        auto passed = arguments; // `f` may change them
        const auto results = f(std::get<I>(passed)...);
        static_assert(Kind == derived::vjp || std::is_convertible_v<decltype(results), value>,
                      "tensorops: grad and value_and_grad need a function with one result; use to::vjp");
        for_each_value(results, [&](const V& each) {
            const V result(&g, node_in(g, each));
            if constexpr (Kind != derived::vjp)
                pass.seed(result, tensorops::apply(unit_cotangent{}, result));
            else if (const V& cotangent = given[next++]; is_floating(result.dtype()))
                pass.seed(result, tensorops::apply(cotangent_for{}, result, cotangent));
        });
        pass.run();

        const auto chosen = [&]<int... K>(std::integer_sequence<int, K...>) {
            std::tuple<std::tuple_element_t<K, All>...> gradients{std::get<K>(arguments)...};
            list<V> variables;
            for_each_value(gradients, [&](const V& each) { variables.add(each); });
            int k = 0;
            fill_values(gradients, [&] { return pass.gradient_of(variables[k++]); });
            if constexpr (Kind == derived::value_and_grad)
                return std::tuple_cat(std::tuple<V>{results}, gradients);
            else if constexpr (sizeof...(K) == 1)
                return std::get<0>(gradients);
            else
                return gradients;
        };
        using listed = std::integer_sequence<int, Wanted...>;
        using wanted = std::conditional_t<sizeof...(Wanted) == 0, decltype(own), listed>;
        return chosen(wanted{});
    }
};

/// The op that a function with a rule of its own is noted as.
template <class Rule, class Arguments, int Results>
struct ruled_call {
    static constexpr auto kind = tensorops::kind::composite;
    static constexpr std::string_view name() { return "with_gradient"; }

    template <std::size_t... A, int... R>
    static constexpr auto call(Arguments& arguments, const backward& b, std::index_sequence<A...> /*arguments*/,
                               std::integer_sequence<int, R...> /*results*/) {
        return Rule{}(std::get<A>(arguments)..., b.cotangents[R]...);
    }
    friend constexpr value gradient(const ruled_call& /*op*/, const backward& b) { return gradient_in(b); }
    static constexpr value gradient_in(const backward& b) {
        return found_once(b, [&] {
            Arguments arguments;
            int next = 0;
            fill_values(arguments, [&] { return b.inputs[next++]; });
            auto gradients = call(arguments, b, std::make_index_sequence<std::tuple_size_v<Arguments>>{},
                                  std::make_integer_sequence<int, Results>{});
            static_assert(count_values<decltype(gradients)>() == count_values<Arguments>(),
                          "tensorops: the rule of with_gradient must give one gradient for each argument");
            return gradients;
        });
    }
};

template <class F, class Rule>
struct ruled_function {
    template <class... X>
        requires(sizeof...(X) > 0 && std::is_invocable_v<F, traced_as<X>&...>)
    constexpr auto operator()(const X&... all) const {
        const list<value> given = met_values(all...);
        std::tuple<traced_as<X>...> arguments;
        int next = 0;
        fill_values(arguments, [&] { return given[next++]; });
        const list<value> made = met_values(given[0], std::apply(F{}, arguments));
        traced_as<decltype(std::apply(F{}, arguments))> results;
        constexpr int count = count_values<decltype(results)>();
        application call(key_of<ruled_call<Rule, decltype(arguments), count>>::key, given.items, given.size, {},
                         nullptr);
        const bool is_noted = call.g.differentiating != 0;
        if (is_noted) call.g.compositions.add({call.n, {call.g.nodes.size, count}});
        next = 1;
        fill_values(results, [&]() -> value {
            if (!is_noted) return made[next++];
            return {&call.g, add_distinct(call.g, made[next++].detail.id)};
        });
        return results;
    }
};

} // namespace detail::inline TENSOROPS_ABI

/// A function of the arguments of `f` and then a cotangent for each of its results. It gives the gradient of each
/// argument, or of those that are listed: one as a value, and several as a `std::tuple`.
template <int... Wanted, class F>
constexpr auto vjp(F f) {
    return detail::derivative<detail::derived::vjp, F, Wanted...>{f};
}

/// The same with no cotangent, for an `f` whose one result has one element.
template <int... Wanted, class F>
constexpr auto grad(F f) {
    return detail::derivative<detail::derived::grad, F, Wanted...>{f};
}

/// The same, which gives a `std::tuple` of that result and then the gradients.
template <int... Wanted, class F>
constexpr auto value_and_grad(F f) {
    return detail::derivative<detail::derived::value_and_grad, F, Wanted...>{f};
}

/// `f`, with `rule` in place of `vjp(f)` wherever it is differentiated.
template <class F, class Rule>
constexpr auto with_gradient(F /*f*/, Rule /*rule*/) {
    static_assert(std::is_empty_v<F> && std::is_empty_v<Rule>,
                  "tensorops: with_gradient takes functions that capture nothing; pass those values as arguments");
    return detail::ruled_function<F, Rule>{};
}

/// `x`, as a constant to whatever differentiates it.
template <detail::a_value V>
constexpr value stop_gradient(const V& x) {
    if (x.detail.id == detail::no_node || x.detail.graph->differentiating == 0) return x;
    return tensorops::apply(detail::stopped{}, x);
}

} // namespace tensorops
