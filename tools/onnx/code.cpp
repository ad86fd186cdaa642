// Spells numbers, lists and constants as C++.
#include "code.hpp"

#include <charconv>
#include <cmath>

namespace importer {

namespace {

/// The shortest text that reads back as exactly `number`.
template <class Float>
std::string spelled_float(Float number, const char* type, const char* suffix) {
    if (!std::isfinite(number))
        return text_of(number < 0 ? "-" : "", "std::numeric_limits<", type,
                       std::isnan(number) ? ">::quiet_NaN()" : ">::infinity()");
    char digits[32]{};
    std::to_chars(std::begin(digits), std::end(digits), number);
    return text_of(digits, std::string_view(digits).find_first_of(".e") == std::string_view::npos ? ".0" : "", suffix);
}

std::string spelled_element(const array& x, std::int64_t i) {
    switch (x.type) {
    case to::dtype::boolean: return spelled(x.at<bool>(i));
    case to::dtype::u64: return text_of(x.at<std::uint64_t>(i), 'u');
    case to::dtype::f32: return spelled(x.at<float>(i));
    case to::dtype::f64: return spelled(x.at<double>(i));
    default:
        return to::is_floating(x.type) ? text_of(cpp_name(x.type), '(', spelled(x.at<float>(i)), ')')
                                       : spelled(x.at<std::int64_t>(i));
    }
}

template <class List, class Item>
code<List> braced(const std::vector<Item>& items) {
    List list;
    std::vector<std::string> texts;
    for (const Item& each : items) {
        list.push_back(as_code(each).traced);
        texts.push_back(as_code(each).text);
    }
    return {list, text_of('{', joined(texts), '}')};
}

} // namespace

void check_trace(const to::value& result) {
    if (result.detail.graph != nullptr && result.detail.graph->failure.size != 0)
        refuse(result.detail.graph->failure.view());
}

std::string spelled(std::int64_t number) {
    return number == INT64_MIN ? "INT64_MIN" : number == INT64_MAX ? "INT64_MAX" : std::to_string(number);
}
std::string spelled(float number) { return spelled_float(number, "float", "f"); }
std::string spelled(double number) { return spelled_float(number, "double", ""); }

code<to::axis_list> as_code(const integers& axes) { return braced<to::axis_list>(axes); }
code<to::position> as_code(const lengths& dims) { return braced<to::position>(dims); }
code<std::vector<to::value>> as_code(const terms& parts) { return braced<std::vector<to::value>>(parts); }
code<to::dtype> as_code(to::dtype type) {
    return {type, text_of("to::dtype::", type == to::dtype::boolean ? "boolean" : to::name_of(type))};
}

lengths fixed(const integers& numbers) {
    lengths all;
    for (const std::int64_t each : numbers) all.push_back(fixed(each));
    return all;
}

term operator-(const term& x) {
    term made{-x.traced, text_of('-', x.operand()), true};
    check_trace(made.traced);
    return made;
}

term converted(const term& x, to::dtype type) {
    if (type_of(x) == type) return x;
    return call(text_of("to::convert<", cpp_name(type), '>'), [&](const to::value& v) { return convert(v, type); }, x);
}

term unpacked(const term& bytes, to::dtype type) {
    const auto trace = [&](const to::value& v) {
        return type == to::dtype::i8 ? to::unpack_4bit<std::int8_t>(v) : to::unpack_4bit<std::uint8_t>(v);
    };
    return call(text_of("to::unpack_4bit<", cpp_name(type), '>'), trace, bytes);
}

term literal(const array& x) {
    // A plain C++ number is an f32 or an i64 wherever it is used; any other would take the type of what it meets.
    if (x.dims.empty() && (x.type == to::dtype::f32 || x.type == to::dtype::i64))
        return {x.type == to::dtype::f32 ? to::value(x.at<float>(0)) : to::value(x.at<std::int64_t>(0)),
                text_of("to::value(", spelled_element(x, 0), ')')};

    // `to::literal` itself takes only a braced list, whose length is fixed when the importer is compiled.
    const to::value place = to::detail::meeting_place(nullptr, 0);
    to::detail::graph& g = *place.detail.graph;
    to::shape s(x.type);
    for (const std::int64_t each : x.dims) s.push_back(each);
    std::vector<std::string> elements;
    for (std::int64_t i = 0; i < x.size(); ++i) {
        g.words.add(to::is_floating(x.type) ? to::detail::word_of(x.at<double>(i)) : x.at<std::int64_t>(i));
        elements.push_back(spelled_element(x, i));
    }
    return {
        {&g, to::detail::add_literal(g, x.type, g.boxes.intern(s.detail.symbols), static_cast<int>(x.size()), false)},
        text_of("to::literal<", cpp_name(x.type), ">(", as_code(x.dims).text, ", {", joined(elements), "})")};
}

term as_term(const length& x) { return {x.traced, text_of("to::value(", x.text, ')')}; }

term plain(term x) {
    constexpr std::string_view constructor = "to::value(";
    if (!x.is_compound && x.text.starts_with(constructor))
        x.text = x.text.substr(constructor.size(), x.text.size() - constructor.size() - 1);
    return x;
}

integer_values::operator to::integer_list() const {
    to::integer_list list{};
    static_cast<to::values&>(list) = all;
    return list;
}

code<integer_values> integer_list(const lengths& numbers) {
    code<integer_values> made{{}, as_code(numbers).text};
    for (const length& each : numbers) made.traced.all.emplace_back(each.traced);
    return made;
}

term zeros(to::dtype type, const lengths& dims) { return TO(broadcast, number(type, 0), dims); }

term as_term(const lengths& all, int rank, to::dtype type) {
    if (rank == 0) return converted(as_term(all.at(0)), type);
    terms parts;
    for (const length& each : all) parts.push_back(TO(broadcast, as_term(each), lengths{fixed(1)}));
    return converted(parts.size() == 1 ? parts[0] : TO(concat, parts, 0), type);
}

term counting(const length& count) { return TO(iota, zeros(to::dtype::i64, {count}), 0); }

} // namespace importer
