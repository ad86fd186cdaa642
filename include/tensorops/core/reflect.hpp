// What an op's `reflect` gives: its attributes as plain data, and from those printing, equality and hashing.
#pragma once

#include <tensorops/core/shape.hpp>

#include <bit>
#include <charconv>
#include <string>

namespace tensorops {

/// What an op defines, and so how it fuses.
enum class kind : std::uint8_t { pointwise, reduction, movement, composite, kernel, builtin };

/// A struct that can be applied to values.
template <class Op>
concept operation = requires {
    { Op::kind } -> std::convertible_to<kind>;
    Op::name();
};

/// Groups the fields that `reflect` visits, keeping their order.
template <class... Fields>
constexpr auto pack(Fields... fields) {
    return [=](auto&& visit) { (visit(fields), ...); };
}

namespace detail::inline TENSOROPS_ABI {

/// One number or word of an op. A list is its length followed by its items, which have no name.
struct attribute {
    enum class tag : std::uint8_t { integer, natural, boolean, f32, f64, word, symbol, list };
    const char* name = nullptr;
    tag is = tag::integer;
    std::int64_t bits = 0;
    const char* word = nullptr;
};

template <class T>
struct field {
    T& member;
    const char* name;
};

struct make_field {
    template <class T>
    constexpr field<T> operator()(T& member, const char* name) const {
        return {member, name};
    }
};

template <class T>
concept reflected = requires(T& x) { std::remove_const_t<T>::reflect(x, make_field{}); };

template <class T>
concept optional_like = requires(T x) { x.has_value(), *x; };

/// Collects attributes, and the trace that any symbolic ones belong to.
struct flattener {
    list<attribute>& out;
    symbol_table* table = nullptr;

    template <class T>
    constexpr void operator()(field<T> each) {
        add(each.member, each.name);
    }

    template <class T>
    constexpr void add(const T& x, const char* name) {
        using tag = attribute::tag;
        if constexpr (std::is_same_v<T, extent>) {
            if (x.detail.table != nullptr) table = x.detail.table;
            out.add({name, x.is_static() ? tag::integer : tag::symbol, x.detail.symbol});
        } else if constexpr (std::is_enum_v<T>) {
            if constexpr (requires { name_of(x); })
                out.add({name, tag::word, static_cast<std::int64_t>(x), name_of(x)});
            else
                out.add({name, tag::integer, static_cast<std::int64_t>(x)});
        } else if constexpr (std::is_integral_v<T>) {
            const tag is = std::is_same_v<T, bool> ? tag::boolean : std::is_signed_v<T> ? tag::integer : tag::natural;
            out.add({name, is, static_cast<std::int64_t>(x)});
        } else if constexpr (element<T>) {
            out.add(
                {name, sizeof(T) == 8 ? tag::f64 : tag::f32, __builtin_bit_cast(std::int64_t, static_cast<double>(x))});
        } else if constexpr (std::is_same_v<T, const char*>) {
            std::uint64_t sum = 0;
            for (const char* c = x; *c != 0; ++c) sum = mix(sum, *c);
            out.add({name, tag::word, static_cast<std::int64_t>(sum), x});
        } else if constexpr (std::is_same_v<T, dim>) {
            add(axis_list{x.min, x.max}, name);
        } else if constexpr (optional_like<T>) {
            out.add({name, tag::list, x.has_value() ? 1 : 0});
            if (x.has_value()) add(*x, nullptr);
        } else if constexpr (reflected<const T>) {
            T::reflect(x, make_field{})(*this);
        } else {
            static_assert(
                requires { std::size(x); }, "tensorops: reflect takes numbers, enums, lists and optionals of them");
            out.add({name, tag::list, static_cast<std::int64_t>(std::size(x))});
            for (const auto& item : x) add(item, nullptr);
        }
    }
};

/// The reverse of `flattener`, from the attributes' bits.
struct restorer {
    const std::int64_t* next;
    symbol_table* table = nullptr;

    template <class T>
    constexpr void operator()(field<T> each) {
        read(each.member);
    }

    template <class T>
    constexpr void read(T& x) {
        if constexpr (std::is_same_v<T, extent>) {
            x = {table, *next++};
        } else if constexpr (std::is_enum_v<T> || std::is_integral_v<T>) {
            x = static_cast<T>(*next++);
        } else if constexpr (element<T>) {
            x = static_cast<T>(__builtin_bit_cast(double, *next++));
        } else if constexpr (std::is_same_v<T, dim>) {
            x = {next[1], next[2]};
            next += 3;
        } else if constexpr (optional_like<T>) {
            typename T::value_type held{};
            const bool present = *next++ != 0;
            if (present) read(held);
            x = present ? T(held) : T();
        } else if constexpr (reflected<T>) {
            T::reflect(x, make_field{})(*this);
        } else {
            static_assert(!std::is_same_v<T, const char*>, "tensorops: text attributes cannot reach a kernel");
            const std::int64_t count = *next++;
            if constexpr (requires { x.overflowed(); })
                for (x = T(); x.size() < count;) x.push_back({});
            for (int i = 0; i < count; ++i) read(x[i]);
        }
    }
};

template <class Op>
constexpr symbol_table* flatten(const Op& op, list<attribute>& out) {
    static_assert(reflected<const Op> || std::is_empty_v<Op>, "tensorops: an op with members needs a reflect function");
    flattener collect{out};
    if constexpr (reflected<const Op>) collect.add(op, nullptr);
    return collect.table;
}

/// An op whose attributes have become part of a type, which is how they reach a kernel.
template <class Op, std::int64_t... Bits>
struct bound {
    using type = Op;
    static constexpr Op get() {
        Op op{};
        if constexpr (sizeof...(Bits) != 0) {
            const std::int64_t bits[] = {Bits...};
            restorer{bits}.read(op);
        }
        return op;
    }
};

template <class Number>
void append_number(std::string& out, Number number) {
    char digits[32];
    // By length, since g++ 12 gives a false -Wrestrict for a pair of pointers.
    out.append(digits, static_cast<std::size_t>(std::to_chars(digits, digits + sizeof digits, number).ptr - digits));
}

/// Appends the attribute at `next`, with its items if it is a list, and moves `next` past them.
template <class AppendSymbol>
void append_attribute(std::string& out, const attribute*& next, const AppendSymbol& append_symbol) {
    const attribute& a = *next++;
    if (a.name != nullptr) out.append(a.name).append("=");
    switch (a.is) {
    case attribute::tag::integer: return append_number(out, a.bits);
    case attribute::tag::natural: return append_number(out, static_cast<std::uint64_t>(a.bits));
    case attribute::tag::boolean: return void(out += a.bits != 0 ? "true" : "false");
    case attribute::tag::f32: return append_number(out, static_cast<float>(__builtin_bit_cast(double, a.bits)));
    case attribute::tag::f64: return append_number(out, __builtin_bit_cast(double, a.bits));
    case attribute::tag::word: return void(out += a.word);
    case attribute::tag::symbol: return append_symbol(a.bits);
    case attribute::tag::list:
        out += "{";
        for (std::int64_t i = 0; i < a.bits; ++i) append_attribute(out += i == 0 ? "" : ", ", next, append_symbol);
        out += "}";
    }
}

template <class AppendSymbol>
void append_op(std::string& out, std::string_view name, list_view<attribute> attributes,
               const AppendSymbol& append_symbol) {
    out += name;
    for (const attribute* next = attributes.begin(); next != attributes.end();)
        append_attribute(out += next == attributes.begin() ? "[" : ",", next, append_symbol);
    if (attributes.size != 0) out += "]";
}

} // namespace detail::inline TENSOROPS_ABI

inline namespace TENSOROPS_ABI {

/// The op's name and attributes, as in "leaky[alpha=0.2]".
template <operation Op>
std::string to_string(const Op& op) {
    detail::list<detail::attribute> attributes;
    detail::flatten(op, attributes);
    std::string out;
    detail::append_op(out, Op::name(), attributes, [&](detail::symbol) { out += "dyn"; });
    return out;
}

/// A hash of the op's name and attributes. Equal ops hash alike.
template <operation Op>
constexpr std::uint64_t hash(const Op& op) {
    detail::list<detail::attribute> attributes;
    detail::flatten(op, attributes);
    std::uint64_t sum = 0;
    for (const char c : std::string_view(Op::name())) sum = detail::mix(sum, c);
    for (const detail::attribute& a : attributes) sum = detail::mix(sum, a.bits);
    return sum;
}

} // namespace TENSOROPS_ABI

namespace detail::inline TENSOROPS_ABI::op_operators {

/// Ops are equal when they have one type and their attributes have the same bits.
template <operation A, operation B>
constexpr bool operator==(const A& a, const B& b) {
    list<attribute> left;
    list<attribute> right;
    flatten(a, left);
    flatten(b, right);
    bool same = std::is_same_v<A, B> && left.size == right.size;
    for (int i = 0; same && i < left.size; ++i) same = left[i].bits == right[i].bits;
    return same;
}

template <class Traits, operation Op>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const Op& op) {
    return out << tensorops::to_string(op);
}

} // namespace detail::inline TENSOROPS_ABI::op_operators

using detail::op_operators::operator==;
using detail::op_operators::operator<<;
namespace op {
using detail::op_operators::operator==;
using detail::op_operators::operator<<;
} // namespace op

} // namespace tensorops

// Users' ops live in their own namespaces, where argument-dependent lookup would not find these. They match only ops.
using tensorops::detail::op_operators::operator==;
using tensorops::detail::op_operators::operator<<;
