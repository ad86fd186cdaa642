// A function with the types of its arguments and outputs: its schedules, and what is wrong with it, if anything.
#pragma once

#include <tensorops/program/lower.hpp>
#include <tensorops/program/schedule.hpp>
#include <tensorops/program/trace.hpp>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {
template <int Size>
struct text {
    char letters[Size];
};
} // namespace detail::inline TENSOROPS_ABI

/// Never defined: the compiler's complaint that it is incomplete shows the message, once and with no cascade.
#if defined(__clang__) && __clang_major__ < 15 // which prints a string as numbers
template <char... Message>
#else
template <detail::text... Message>
#endif
struct compile_error;

namespace detail::inline TENSOROPS_ABI {

// clang prints at most about 35 characters of a string in a template argument, so there it gets several, cut at spaces.
#ifdef __clang__
inline constexpr int piece_size = 32;
inline constexpr char budget_flag[] = "-fconstexpr-steps=100000000";
#else
inline constexpr int piece_size = message::capacity;
inline constexpr char budget_flag[] = "-fconstexpr-ops-limit=1000000000";
#endif

constexpr range piece_of(const message& m, int number) {
    range piece;
    for (int i = 0; i <= number; ++i) {
        piece = {piece.first + piece.count, smaller(piece_size, m.size - piece.first - piece.count)};
        int cut = piece.count;
        while (piece.first + piece.count < m.size && cut > 0 && m.text[piece.first + cut - 1] != ' ') --cut;
        if (cut != 0) piece.count = cut;
    }
    return piece;
}
constexpr int piece_count(const message& m) {
    int count = 0;
    while (piece_of(m, count).count != 0) ++count;
    return count;
}
template <class Failed, int Number>
constexpr auto piece_text() {
    constexpr range piece = piece_of(Failed::failure, Number);
    text<piece.count + 1> made{};
    for (int i = 0; i < piece.count; ++i) made.letters[i] = Failed::failure.text[piece.first + i];
    made.letters[piece.count] = 0;
    return made;
}

#if defined(__clang__) && __clang_major__ < 15
template <class Failed>
inline constexpr int error_parts = Failed::failure.size;
template <class Failed, int... Number>
auto find_error(std::integer_sequence<int, Number...>) -> compile_error<Failed::failure.text[Number]...>;
#else
template <class Failed>
inline constexpr int error_parts = piece_count(Failed::failure);
template <class Failed, int... Number>
auto find_error(std::integer_sequence<int, Number...>) -> compile_error<piece_text<Failed, Number>()...>;
#endif

/// Returns the incomplete type that shows `Failed::failure`. As an alias, g++ would print all of `Failed` before it.
template <class Failed>
auto error_of() -> decltype(find_error<Failed>(std::make_integer_sequence<int, error_parts<Failed>>{}));

enum class mistake : std::uint8_t {
    none,
    not_a_function,
    captures,
    argument_type,
    argument_count,
    result_type,
    too_long,
    not_constant
};

template <class Result, std::size_t... I>
constexpr bool holds_values(std::index_sequence<I...> /*items*/) {
    return (std::is_convertible_v<std::tuple_element_t<I, Result>, value> && ...);
}

template <class Result>
concept result_like = std::is_convertible_v<Result, value> ||
                      holds_values<Result>(std::make_index_sequence<std::tuple_size<Result>::value>{});

template <class F, class... Arguments>
constexpr mistake find_mistake() {
    if constexpr (!std::is_class_v<F>)
        return mistake::not_a_function;
    else if constexpr (!std::is_empty_v<F> || !std::is_default_constructible_v<F>)
        return mistake::captures;
    else if constexpr (!(argument_like<Arguments> && ...))
        return mistake::argument_type;
    else if constexpr (!std::is_invocable_v<F, typename traced<parameter_of<Arguments>>::type&...>)
        return mistake::argument_count;
    else if constexpr (!result_like<result_of<F, parameter_of<Arguments>...>>)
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
                 "std::array of tensors";
        if (Mistake == mistake::argument_count)
            m << "the function cannot be called with " << Count
              << " argument(s); it takes one to::value for each, and outputs come first in run_into. If its body has "
                 "an error, fix that first";
        if (Mistake == mistake::result_type) m << "the function must return a to::value, or a std::tuple of them";
        if (Mistake == mistake::too_long)
            m << "the function is too long for the compiler's limit on constant evaluation; raise it with "
              << budget_flag << ", or split the function";
        if (Mistake == mistake::not_constant)
            m << "the function cannot be run at compile time, for the reason above. If that is a limit, raise it with "
              << budget_flag;
        return m;
    }();
};

/// Has the compiler say where the trace stops being a constant expression.
template <class F, class... Parameters>
struct not_constant : untraceable<mistake::not_constant, 0> {
    static_assert(measure_trace<INT32_MAX, F, Parameters...>() >= 0);
};

template <class F, class... Arguments>
constexpr auto find_trace() {
    constexpr mistake found = find_mistake<F, Arguments...>();
    if constexpr (found == mistake::not_constant)
        return std::type_identity<not_constant<F, parameter_of<Arguments>...>>{};
    else if constexpr (found != mistake::none)
        return std::type_identity<untraceable<found, sizeof...(Arguments)>>{};
    else
        return std::type_identity<traced_function<F, parameter_of<Arguments>...>>{};
}

/// Check its `failure` before using anything else of it.
template <class F, class... Arguments>
using trace_of = typename decltype(find_trace<std::remove_cvref_t<F>, std::remove_cvref_t<Arguments>...>())::type;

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

/// The schedules of a function. `general` is compiled only where `preferred` assumes something.
template <class Traced, class Outputs>
struct program {
    using traced = Traced;
    using outputs = Outputs;
    using preferred = scheduled_function<Traced, Outputs, true>;
    using general = scheduled_function<Traced, Outputs, false>;
    static constexpr bool assumes = preferred::schedule.assumption != 1;
};

} // namespace detail::inline TENSOROPS_ABI
} // namespace tensorops
