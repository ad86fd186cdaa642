// Finds what keeps a function from being traced with given arguments, and says it in words.
#pragma once

#include <tensorops/program/trace.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

#ifdef __clang__
inline constexpr char budget_flag[] = "-fconstexpr-steps=100000000";
#else
inline constexpr char budget_flag[] = "-fconstexpr-ops-limit=1000000000";
#endif

enum class mistake : std::uint8_t {
    none,
    not_a_function,
    captures,
    argument_type,
    argument_count,
    in_body,
    result_type,
    too_long,
    not_constant
};

/// How many values there are in one, or in tuples and arrays of them. It is negative for anything else.
template <class X>
constexpr int count_values() {
    if constexpr (std::is_convertible_v<X, value>)
        return 1;
    else if constexpr (requires { std::tuple_size<X>::value; })
        return []<std::size_t... I>(std::index_sequence<I...>) {
            int sum = 0;
            for (const int each : {0, count_values<std::remove_cvref_t<std::tuple_element_t<I, X>>>()...})
                sum = sum < 0 || each < 0 ? -1 : sum + each;
            return sum;
        }(std::make_index_sequence<std::tuple_size_v<X>>{});
    else
        return -1;
}

struct no_match {
    void operator()() const;
};
template <class F>
struct beside_an_operator : F, no_match {};
template <class F>
concept has_call_operator = !requires { &beside_an_operator<F>::operator(); };

/// Where the operator of `F` fits too, the choice is ambiguous, and so its body is not looked at.
template <class F>
struct with_fallback : F {
    using F::operator();
    no_match operator()(...);
};
/// clang forgets a template's specialisation that had an error, so this asks for another.
template <class X>
struct derived_argument : X {};

/// Whether a call that is not valid fails for its arguments. Otherwise the compiler has already found an error in `F`.
template <class F, class... Values>
constexpr bool rejects_arguments() {
    if constexpr (std::is_final_v<F>)
        return true;
    else if constexpr (!has_call_operator<F>)
        return true;
    else
        return requires(with_fallback<F> f, derived_argument<Values>&... values) {
            { f(values...) } -> std::same_as<no_match>;
        };
}

template <class F, class... Arguments>
constexpr mistake find_mistake() {
    if constexpr (!std::is_class_v<F>)
        return mistake::not_a_function;
    else if constexpr (!std::is_empty_v<F> || !std::is_default_constructible_v<F>)
        return mistake::captures;
    else if constexpr (!(argument_like<Arguments> && ...))
        return mistake::argument_type;
    else if constexpr (!requires(typename parameter_of<Arguments>::traced&... all) { F{}(all...); })
        return rejects_arguments<F, typename parameter_of<Arguments>::traced...>() ? mistake::argument_count
                                                                                   : mistake::in_body;
    else if constexpr (count_values<result_of<F, parameter_of<Arguments>...>>() < 0)
        return mistake::result_type;
    else if constexpr (exceeds_budget<F, parameter_of<Arguments>...>())
        return mistake::too_long;
    else if constexpr (trace_capacity<F, parameter_of<Arguments>...> < 0)
        return mistake::not_constant;
    else
        return mistake::none;
}

/// Stands in for a trace where the function cannot even be called.
template <mistake Mistake, int Count>
struct untraceable {
    static constexpr message failure = [] {
        message m;
        if (Mistake == mistake::not_a_function)
            m << "the function must be a lambda or an empty struct, not a function pointer";
        if (Mistake == mistake::captures)
            m << "the function must not capture or have members; pass what varies as an argument";
        if (Mistake == mistake::argument_type)
            m << "each argument must be a tensor, a view, a number, a vector, array or span of numbers, or a "
                 "std::array or std::tuple of those";
        if (Mistake == mistake::argument_count)
            m << "the function cannot be called with " << Count
              << " argument(s); it takes one to::value for each, and outputs come first in run_into";
        if (Mistake == mistake::in_body) m << "the function's body has an error";
        if (Mistake == mistake::result_type) m << "the function must return a to::value, or a std::tuple of them";
        if (Mistake == mistake::too_long)
            m << "the function is too long for the compiler's limit on constant evaluation; raise it with "
              << budget_flag << ", or split the function";
        if (Mistake == mistake::not_constant)
            m << "the function cannot be run at compile time. If it reaches a limit, raise that with " << budget_flag;
        return m;
    }();
};

#ifdef __clang__
/// Takes the usual uses of a result in silence. Its own error comes in code generation, so only if there was no other.
struct result_of_faulty_body {
    __attribute__((error("tensorops: the function cannot be called with these arguments"))) result_of_faulty_body();
    float& operator()(...) const;
    float* data() const;
    float* begin() const;
    float* end() const;
};
#endif

/// Stands in for a trace whose fault the compiler can point at.
template <mistake Mistake, class F, class... Parameters>
struct faulty_body : untraceable<Mistake, 0> {
    using trace_type = faulty_body;
    static constexpr bool has_faulty_body = true;
    static constexpr bool compiles = Mistake != mistake::in_body;

#ifdef __clang__ // which would report the call as well
    template <class Otherwise>
    using result = result_of_faulty_body;
#else
    template <class Otherwise, class G = F>
    using result = std::enable_if_t<sizeof(G{}(std::declval<typename Parameters::traced&>()...)) != 0, Otherwise>;
#endif
    static constexpr bool reads_only_arguments_and_constants() {
        graph g;
        g.has_parameters = true;
        traced_call{g, F{}, Parameters::add_to(g)...};
        return true;
    }
};

template <class F, class... Arguments>
constexpr auto find_trace() {
    constexpr mistake found = find_mistake<F, Arguments...>();
    if constexpr (found == mistake::not_constant || found == mistake::in_body)
        return std::type_identity<faulty_body<found, F, parameter_of<Arguments>...>>{};
    else if constexpr (found != mistake::none)
        return std::type_identity<untraceable<found, sizeof...(Arguments)>>{};
    else
        return std::type_identity<traced_function<F, parameter_of<Arguments>...>>{};
}

/// Check its `failure` before using anything else of it.
template <class F, class... Arguments>
using trace_of = typename decltype(find_trace<std::remove_cvref_t<F>, std::remove_cvref_t<Arguments>...>())::type;

} // namespace tensorops::detail::inline TENSOROPS_ABI
