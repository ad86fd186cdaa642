// C++ expressions that are traced as they are written. The library's own shape rules thus give the importer every type
// and extent, and what would be a compile error in the generated code is a refusal instead.
#pragma once

#include "array.hpp"

#include <tensorops/op/ops.hpp>

namespace importer {

/// An expression's text, with what it evaluates to.
template <class T>
struct code {
    T traced;
    std::string text;
    bool is_compound = false; // it needs parentheses to be an operand

    std::string operand() const { return is_compound ? text_of('(', text, ')') : text; }
};

using term = code<to::value>;
using length = code<to::extent>;
using terms = std::vector<term>;
using lengths = std::vector<length>;

/// Turns the trace's failure, if there is one, into a refusal.
void check_trace(const to::value& result);

std::string spelled(std::int64_t number);
std::string spelled(float number);
std::string spelled(double number);
inline std::string spelled(int number) { return std::to_string(number); }
inline std::string spelled(bool truth) { return truth ? "true" : "false"; }

template <class T>
const code<T>& as_code(const code<T>& x) {
    return x; // NOLINT(bugprone-return-const-ref-from-parameter): it is used only within the calling expression.
}
template <class Number>
    requires std::is_arithmetic_v<Number>
code<Number> as_code(Number number) {
    return {number, spelled(number)};
}
code<to::axis_list> as_code(const integers& axes);
code<to::position> as_code(const lengths& dims);
code<std::vector<to::value>> as_code(const terms& parts);
code<to::dtype> as_code(to::dtype type);

/// Names of an options struct's members, each with its value's text.
using members = std::vector<std::pair<const char*, std::string>>;

/// An options struct, with the designated initialisers that make it.
template <class Options>
code<Options> options(const Options& traced, const members& given) {
    std::vector<std::string> texts;
    texts.reserve(given.size());
    for (const auto& [name, text] : given) texts.push_back(text_of('.', name, " = ", text));
    return {traced, text_of('{', joined(texts), '}')};
}

inline length fixed(std::int64_t number) { return {number, spelled(number)}; }
lengths fixed(const integers& numbers);

/// `function(arguments...)`, where `trace` calls that same function.
template <class Trace, class... Arguments>
auto call(const std::string& function, Trace trace, const Arguments&... arguments) {
    code<decltype(trace(as_code(arguments).traced...))> made{
        trace(as_code(arguments).traced...), text_of(function, '(', joined({as_code(arguments).text...}), ')')};
    if constexpr (std::is_same_v<decltype(made), term>) check_trace(made.traced);
    return made;
}

/// A call to a library function. Only a macro can take one name as both text and an overload set.
#define TO(function, ...)                                                                                              \
    ::importer::call(                                                                                                  \
        "to::" #function, [](const auto&... arguments) { return ::tensorops::function(arguments...); }, __VA_ARGS__)

template <class T>
concept expression = std::same_as<T, term> || std::same_as<T, length>;

template <class A, class B, class Trace>
auto infix(const A& a, const char* symbol, const B& b, Trace trace) {
    auto made = call("", trace, a, b);
    made.text = text_of(as_code(a).operand(), ' ', symbol, ' ', as_code(b).operand());
    made.is_compound = true;
    if constexpr (std::is_same_v<decltype(made), length>)
        if (made.traced.is_static()) return fixed(made.traced.detail.symbol);
    return made;
}

#define IMPORTER_INFIX(symbol)                                                                                         \
    template <class A, class B>                                                                                        \
        requires expression<A> || expression<B>                                                                        \
    auto operator symbol(const A& a, const B& b) {                                                                     \
        return infix(a, #symbol, b, [](const auto& x, const auto& y) { return x symbol y; });                          \
    }
IMPORTER_INFIX(+)
IMPORTER_INFIX(-)
IMPORTER_INFIX(*)
IMPORTER_INFIX(/)
IMPORTER_INFIX(==)
IMPORTER_INFIX(!=)
IMPORTER_INFIX(<)
IMPORTER_INFIX(<=)
IMPORTER_INFIX(>)
IMPORTER_INFIX(>=)
IMPORTER_INFIX(<<)
IMPORTER_INFIX(>>)
#undef IMPORTER_INFIX

term operator-(const term& x);

inline int rank_of(const term& x) { return x.traced.rank(); }
inline to::dtype type_of(const term& x) { return x.traced.dtype(); }

/// `x` as another element type; `x` itself if it has it.
term converted(const term& x, to::dtype type);

/// The 4-bit integers in some bytes, as `type`: i8 or u8.
term unpacked(const term& bytes, to::dtype type);

/// A constant as code.
term literal(const array& x);

/// A number of a given element type.
template <class Number>
term number(to::dtype type, Number n) {
    return literal(array_of(type, {}, std::vector<Number>{n}));
}

/// An extent as a rank-0 value.
term as_term(const length& x);

/// `x` as briefly as it can be written where a `to::value` is expected: a number needs no constructor there.
term plain(term x);

/// Owns what a `to::integer_list` refers to.
struct integer_values {
    std::vector<to::value> all;
    operator to::integer_list() const;
};
/// A braced list of pads, repeats or dims.
code<integer_values> integer_list(const lengths& numbers);

/// Zeros of these extents.
term zeros(to::dtype type, const lengths& dims);

/// Extents as a value of rank 0 or 1.
term as_term(const lengths& all, int rank, to::dtype type);

/// 0, 1, ... up to `count`, as i64.
term counting(const length& count);

} // namespace importer
