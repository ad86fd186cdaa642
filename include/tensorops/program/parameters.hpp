// What the types of a call's arguments tell its trace, and the values that they arrive as.
#pragma once

#include <tensorops/core/sequence.hpp>
#include <tensorops/program/apply.hpp>
#include <tensorops/program/freeze.hpp>

#include <tuple>

namespace tensorops::detail::inline TENSOROPS_ABI {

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

/// All that a trace knows of an argument. Types that agree on this share their program.
template <dtype Type, layout Is, dim... E>
struct parameter {
    using traced = value;
    static constexpr int count = 1;
    static constexpr argument described{Type, Is, sizeof...(E), {E...}};
    static constexpr value add_to(graph& g) { return add_parameter(g, described); }
};

template <class Parameter, std::size_t Count>
struct parameter_array {
    using traced = std::array<typename Parameter::traced, Count>;
    static constexpr int count = Count * Parameter::count;
    static constexpr traced add_to(graph& g) {
        traced made{};
        for (auto& each : made) each = Parameter::add_to(g);
        return made;
    }
};

template <class... Parameters>
struct parameter_tuple {
    using traced = std::tuple<typename Parameters::traced...>;
    static constexpr int count = (Parameters::count + ... + 0);
    static constexpr traced add_to([[maybe_unused]] graph& g) { return traced{Parameters::add_to(g)...}; }
};

template <class X, class T, dim... E>
auto find_parameter(const extents_base<T, E...>*) -> parameter<dtype_of<T>,
                                                               X::lives_in == memory::none ? layout::outline
                                                               : X::is_strided             ? layout::strided
                                                                                           : layout::dense,
                                                               E...>;
template <class X, element T>
auto find_parameter(const T*) -> parameter<dtype_of<T>, layout::number>;

template <class X>
struct parameter_for {};

template <class X>
using parameter_of = typename parameter_for<tensor_type<std::remove_cvref_t<X>>>::type;

/// A number, a tensor, view, outline or sequence, or a `std::array` or `std::tuple` of arguments.
template <class X>
concept argument_like = requires { typename parameter_of<X>; };

template <class X>
    requires requires(const X* x) { find_parameter<X>(x); }
struct parameter_for<X> {
    using type = decltype(find_parameter<X>(static_cast<X*>(nullptr)));
};
template <argument_like Item, std::size_t Count>
struct parameter_for<std::array<Item, Count>> {
    using type = parameter_array<parameter_of<Item>, Count>;
};
template <argument_like... Items>
struct parameter_for<std::tuple<Items...>> {
    using type = parameter_tuple<parameter_of<Items>...>;
};

/// Appends `Trait<Leaf>::value` for each tensor or number in an argument, in the order of the trace's arguments.
template <template <class> class Trait, class X, class T>
constexpr void list_leaves(list<T>& all) {
    if constexpr (requires { parameter_of<X>::described; })
        all.add(Trait<tensor_type<X>>::value);
    else if constexpr (requires { typename X::value_type; })
        for (std::size_t i = 0; i != std::tuple_size<X>::value; ++i) list_leaves<Trait, typename X::value_type>(all);
    else
        [&]<class... Items>(std::tuple<Items...>*) {
            (list_leaves<Trait, std::remove_cvref_t<Items>>(all), ...);
        }(static_cast<X*>(nullptr));
}

template <class T, template <class> class Trait, class... Arguments>
constexpr list<T> leaves_of() {
    list<T> all;
    [[maybe_unused]] const int in_order[] = {0, (list_leaves<Trait, std::remove_cv_t<Arguments>>(all), 0)...};
    return all;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
