// Evaluates arithmetic on small constants. Exporters compute shapes through floats and logic, which the library does
// not follow at compile time.
#include "parser.hpp"

#include <cmath>

namespace importer {

namespace {

using rule = double (*)(double, double);

const std::map<std::string, rule>& rules() {
    static const rule same = [](double a, double /*b*/) { return a; };
    static const std::map<std::string, rule> all{
        {"Identity", same},
        {"Cast", same},
        {"CastLike", same},
        {"Reshape", same},
        {"Squeeze", same},
        {"Unsqueeze", same},
        {"Neg", [](double a, double /*b*/) { return -a; }},
        {"Abs", [](double a, double /*b*/) { return std::abs(a); }},
        {"Floor", [](double a, double /*b*/) { return std::floor(a); }},
        {"Ceil", [](double a, double /*b*/) { return std::ceil(a); }},
        {"Sqrt", [](double a, double /*b*/) { return std::sqrt(a); }},
        {"Not", [](double a, double /*b*/) { return 1 - a; }},
        {"Add", [](double a, double b) { return a + b; }},
        {"Sub", [](double a, double b) { return a - b; }},
        {"Mul", [](double a, double b) { return a * b; }},
        {"Div", [](double a, double b) { return a / b; }},
        {"And", [](double a, double b) { return a * b; }},
        {"Or", [](double a, double b) { return std::fmax(a, b); }},
        // Where the signs differ the result depends on an attribute, so it is left to the library.
        {"Mod", [](double a, double b) { return a >= 0 && b > 0 ? std::fmod(a, b) : NAN; }},
    };
    return all;
}

/// Whether a double holds this number and products of such exactly, and converting it to `type` is defined.
bool is_plain(double number, to::dtype type) {
    if (to::is_floating(type)) return std::abs(number) < 1e38;
    if (type == to::dtype::boolean) return number == 0 || number == 1;
    return (type == to::dtype::i32 || type == to::dtype::i64) && std::abs(number) < 0x1p26;
}

} // namespace

shared_array fold(node_reader& n, const term& result) {
    const auto found = rules().find(n.operation());
    const to::shape s = result.traced.shape();
    // 16-bit floats are computed in f32, so rounding one here would change the result.
    if (found == rules().end() || s.dtype() != to::computed_as(s.dtype())) return nullptr;
    array made{s.dtype(), {}, {}};
    for (const to::extent& each : s.extents()) {
        if (!each.is_static()) return nullptr;
        made.dims.push_back(each.detail.symbol);
    }
    const std::int64_t count = s.size().detail.symbol;
    const bool binary = n.input_count() == 2 && found->second != rules().at("Identity");
    const shared_array a = n.known(0);
    const shared_array b = binary ? n.known(1) : a;
    // A weight stays an argument, however small it is.
    if (count > to::detail::max_contents || a == nullptr || b == nullptr || n.is_weight(0) ||
        (binary && n.is_weight(1)))
        return nullptr;
    if ((a->size() != count && a->size() != 1) || (b->size() != count && b->size() != 1)) return nullptr;
    for (std::int64_t i = 0; i < count; ++i) {
        const auto x = a->at<double>(i % a->size());
        const auto y = b->at<double>(i % b->size());
        const double exact = found->second(x, y);
        if (!is_plain(x, a->type) || !is_plain(y, b->type) || !is_plain(exact, made.type)) return nullptr;
        made.append(exact);
    }
    return std::make_shared<const array>(std::move(made));
}

} // namespace importer
