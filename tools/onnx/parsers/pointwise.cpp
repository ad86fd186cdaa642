// Arithmetic, logic, comparisons, elementary functions and casts.
#include "../parser.hpp"

namespace importer {
namespace {

template <class Table>
std::vector<std::string> names_in(const Table& table) {
    std::vector<std::string> names;
    names.reserve(table.size());
    for (const auto& each : table) names.push_back(each.first);
    return names;
}

// clang-format off
const std::map<std::string, term (*)(const term&)> of_one{
    {"Abs",        [](const term& x) { return TO(abs, x); }},
    {"Acos",       [](const term& x) { return TO(acos, x); }},
    {"Acosh",      [](const term& x) { return TO(acosh, x); }},
    {"Asin",       [](const term& x) { return TO(asin, x); }},
    {"Asinh",      [](const term& x) { return TO(asinh, x); }},
    {"Atan",       [](const term& x) { return TO(atan, x); }},
    {"Atanh",      [](const term& x) { return TO(atanh, x); }},
    {"BitwiseNot", [](const term& x) { return TO(bitwise_not, x); }},
    {"Ceil",       [](const term& x) { return TO(ceil, x); }},
    {"Cos",        [](const term& x) { return TO(cos, x); }},
    {"Cosh",       [](const term& x) { return TO(cosh, x); }},
    {"Erf",        [](const term& x) { return converted(TO(erf, x), type_of(x)); }},
    {"Exp",        [](const term& x) { return TO(exp, x); }},
    {"Expm1",      [](const term& x) { return TO(expm1, x); }},
    {"Floor",      [](const term& x) { return TO(floor, x); }},
    {"Identity",   [](const term& x) { return x; }},
    {"IsNaN",      [](const term& x) { return TO(is_nan, x); }},
    {"Log",        [](const term& x) { return TO(log, x); }},
    {"Log1p",      [](const term& x) { return TO(log1p, x); }},
    {"Neg",        [](const term& x) { return -x; }},
    {"Not",        [](const term& x) { return TO(logical_not, x); }},
    {"Reciprocal", [](const term& x) { return TO(reciprocal, x); }},
    {"Round",      [](const term& x) { return TO(round, x); }},
    {"Sign",       [](const term& x) { return TO(sign, x); }},
    {"Sin",        [](const term& x) { return TO(sin, x); }},
    {"Sinh",       [](const term& x) { return TO(sinh, x); }},
    {"Sqrt",       [](const term& x) { return TO(sqrt, x); }},
    {"Tan",        [](const term& x) { return TO(tan, x); }},
    {"Tanh",       [](const term& x) { return TO(tanh, x); }},
};

const std::map<std::string, term (*)(const term&, const term&)> of_two{
    {"Add",            [](const term& a, const term& b) { return a + b; }},
    {"And",            [](const term& a, const term& b) { return TO(logical_and, a, b); }},
    {"BitwiseAnd",     [](const term& a, const term& b) { return TO(bitwise_and, a, b); }},
    {"BitwiseOr",      [](const term& a, const term& b) { return TO(bitwise_or, a, b); }},
    {"BitwiseXor",     [](const term& a, const term& b) { return TO(bitwise_xor, a, b); }},
    {"Div",            [](const term& a, const term& b) { return a / b; }},
    {"Equal",          [](const term& a, const term& b) { return a == b; }},
    {"Greater",        [](const term& a, const term& b) { return a > b; }},
    {"GreaterOrEqual", [](const term& a, const term& b) { return a >= b; }},
    {"Less",           [](const term& a, const term& b) { return a < b; }},
    {"LessOrEqual",    [](const term& a, const term& b) { return a <= b; }},
    {"Mul",            [](const term& a, const term& b) { return a * b; }},
    {"Or",             [](const term& a, const term& b) { return TO(logical_or, a, b); }},
    {"Sub",            [](const term& a, const term& b) { return a - b; }},
    {"Xor",            [](const term& a, const term& b) { return TO(logical_xor, a, b); }},
};
// clang-format on

const parser unary(names_in(of_one), [](node_reader& n) -> terms { return {of_one.at(n.operation())(n[0])}; });

/// Input 1, laid out for today's broadcasting. Before opset 7, `axis` says where its axes start among those of input 0.
term second_operand(node_reader& n) {
    if (n.opset() >= 7 || !n.flag("broadcast")) return n[1];
    const int rank = rank_of(n[0]);
    const int first = n.has("axis") ? n.axis(n.integer("axis", 0), rank) : rank - rank_of(n[1]);
    const int missing = rank - first - rank_of(n[1]);
    require(missing >= 0 || n[1].traced.shape().size().is(1), "input 1 has too many axes to start at axis ", first);
    term laid_out = missing > 0 ? TO(unsqueeze, n[1], axes_between(rank_of(n[1]), rank - first)) : n[1];
    // It may not enlarge the result.
    TO(broadcast_like, laid_out, n[0]);
    return laid_out;
}

const parser binary(names_in(of_two),
                    [](node_reader& n) -> terms { return {of_two.at(n.operation())(n[0], second_operand(n))}; });

const parser variadic({"Max", "Mean", "Min", "Sum"}, [](node_reader& n) -> terms {
    term total = n[0];
    for (int i = 1; i < n.input_count(); ++i) {
        // Compilers limit how deeply an expression may nest.
        if (i % 16 == 0) total = n.let("so_far", total);
        total = n.is("Max") ? TO(max, total, n[i]) : n.is("Min") ? TO(min, total, n[i]) : total + n[i];
    }
    return {n.is("Mean") ? total / n.input_count() : total};
});

const parser power({"Pow"}, [](node_reader& n) -> terms {
    const term exponent = second_operand(n);
    const shared_array known = rank_of(n[1]) == 0 ? n.known(1) : nullptr;
    if (known != nullptr && known->at<double>(0) == 2) return {n[0] * n[0]};
    const to::dtype type = type_of(n[0]);
    if (type == type_of(exponent)) return {TO(pow, n[0], exponent)};
    const bool whole = to::is_integer(type) && to::is_integer(type_of(exponent));
    const to::dtype wide = whole ? to::dtype::i64 : to::dtype::f64;
    return {converted(TO(pow, converted(n[0], wide), converted(exponent, wide)), type)};
});

const parser remainder({"Mod"}, [](node_reader& n) -> terms {
    return {n.flag("fmod") ? TO(fmod, n[0], n[1]) : TO(mod, n[0], n[1])};
});

const parser shift({"BitShift"}, [](node_reader& n) -> terms {
    n.get<std::string>("direction");
    const bool left = n.choice("direction", {"LEFT", "RIGHT"}) == "LEFT";
    return {left ? n[0] << n[1] : n[0] >> n[1]};
});

const parser infinity({"IsInf"}, [](node_reader& n) -> terms {
    constexpr float huge = std::numeric_limits<float>::infinity();
    const bool negative = n.flag("detect_negative", true);
    const bool positive = n.flag("detect_positive", true);
    if (negative != positive) return {n[0] == (positive ? huge : -huge)};
    return {positive ? TO(is_inf, n[0]) : zeros(to::dtype::boolean, n.extents(n[0]))};
});

const parser where({"Where"}, [](node_reader& n) -> terms { return {TO(where, n[0], n[1], n[2])}; });

const parser clip({"Clip"}, [](node_reader& n) -> terms {
    term x = n[0];
    if (n.opset() < 11) {
        using limits = std::numeric_limits<float>;
        const float largest = n.opset() < 6 ? limits::infinity() : limits::max();
        return {TO(min, TO(max, x, n.real("min", -largest)), n.real("max", largest))};
    }
    if (n.has_input(1)) x = TO(max, x, n.scalar(1));
    return {n.has_input(2) ? TO(min, x, n.scalar(2)) : x};
});

void screen_cast(node_reader& n) {
    if (n.is("Cast")) dtype_from_onnx(n.get<std::int64_t>("to"));
    n.ignore("saturate");
    n.ignore("round_mode"); // it applies only to a type that is not supported
}

terms parse_cast(node_reader& n) {
    const to::dtype type = n.is("Cast") ? dtype_from_onnx(n.get<std::int64_t>("to")) : type_of(n[1]);
    if (n.is("Cast") ? !is_4bit(n.get<std::int64_t>("to")) : !n.is_4bit(1))
        return {converted(with_overflow(n, n[0], type), type)};
    n.gives_4bit();
    const term low_bits = TO(bitwise_and, converted(n[0], to::dtype::i32), 15);
    return {converted(type == to::dtype::u8 ? low_bits : TO(bitwise_xor, low_bits, 8) - 8, type)};
}

const parser cast({"Cast", "CastLike"}, parse_cast, screen_cast);

const parser dropout({"Dropout"}, [](node_reader& n) -> terms {
    if (n.opset() < 7) n.ignore("is_test");
    n.ignore("ratio");
    n.ignore("seed");
    const auto is_set = [&](int i) { return n.constant(i).size() != 1 || n.constant(i).at<double>(0) != 0; };
    if (n.has_input(1)) n[1];
    require(!n.has_input(2) || !is_set(2) || (n.has_input(1) && !is_set(1)), "training mode is not supported");
    return {n[0], TO(broadcast_like, number(n.opset() < 10 ? type_of(n[0]) : to::dtype::boolean, 1), n[0])};
});

} // namespace
} // namespace importer
