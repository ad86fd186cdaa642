// A float that is computed from extents is followed as an exact ratio. That is what f32 gives too, for extents below
// about 2^24 over the ratio's terms.
#include "shape_values.hpp"

#include <cmath>
#include <numeric>

namespace importer {

namespace {

using to::detail::integer_rule;

/// The denominators up to which sums and products of a ratio are taken to be exact.
constexpr std::int64_t simple_denominator = 1 << 12;

struct ratio {
    to::extent top = 0;
    std::int64_t bottom = 1;
    /// Otherwise it is `top` times this, where the rounding matters. So it can only be rounded to an integer.
    std::optional<float> factor = std::nullopt;
};

ratio ratio_of(double number) {
    require(std::abs(number) < 0x1p40, "it is no extent");
    std::int64_t bottom = 1;
    while (bottom <= simple_denominator &&
           number * static_cast<double>(bottom) != std::floor(number * static_cast<double>(bottom)))
        bottom *= 2;
    if (bottom <= simple_denominator) return {static_cast<std::int64_t>(number * static_cast<double>(bottom)), bottom};
    require(number >= 0x1p-16 && number <= 0x1p16 && number == static_cast<float>(number), "it is no scale");
    return {1, 1, static_cast<float>(number)};
}

to::extent rounded(const ratio& x, bool up) {
    if (x.factor) {
        require(x.top.bounds().min >= 0, "it may be negative");
        return scaled_extent({x.top, "n"}, *x.factor, up).traced;
    }
    const to::extent top = x.top + (up ? x.bottom - 1 : 0);
    return (top - (top < 0) * (x.bottom - 1)) / x.bottom;
}

ratio product_of(const ratio& a, const ratio& b) {
    if (!a.factor && !b.factor) return {a.top * b.top, a.bottom * b.bottom};
    const ratio& scale = a.factor ? a : b;
    const ratio& other = a.factor ? b : a;
    require(scale.top.is(1) && !other.factor && other.bottom == 1, "it is rounded twice");
    return {other.top, 1, scale.factor};
}

ratio apply_to_floats(const to::detail::node& n, const std::vector<ratio>& x) {
    const integer_rule rule = n.op->on_integers;
    const bool truncates = n.op->name == "trunc" || (rule == integer_rule::identity && to::is_integer(n.type));
    if (truncates) return {x[0].factor ? rounded(x[0], false) : x[0].top / x[0].bottom};
    if (n.op->name == "floor" || n.op->name == "ceil") return {rounded(x[0], n.op->name == "ceil")};
    if (rule == integer_rule::identity && n.type != to::dtype::boolean) return x[0];
    if (rule == integer_rule::multiply) return product_of(x[0], x[1]);
    std::int64_t bottom = 1;
    for (const ratio& each : x) {
        require(!each.factor, "it is rounded");
        bottom = std::lcm(bottom, each.bottom);
    }
    if (rule == integer_rule::divide) {
        require(x[1].top.is_static() && x[1].top.detail.symbol > 0 && x[1].top.detail.symbol <= simple_denominator,
                "it is no simple divisor");
        return {x[0].top * x[1].bottom, x[0].bottom * x[1].top.detail.symbol};
    }
    require(rule > integer_rule::identity, "it has no rule");
    to::extent tops[3]{};
    for (std::size_t i = 0; i < x.size(); ++i) tops[i] = x[i].top * (bottom / x[i].bottom);
    return {apply_rule(rule, tops[0], tops[1], tops[2]), n.type == to::dtype::boolean ? 1 : bottom};
}

class ratio_reader {
public:
    ratio_reader(to::detail::graph& g, evaluator& constants) : g_(g), constants_(constants) {}

    ratio read(node_id id, const to::detail::box& at) {
        require(++visits_ < 1024, "it is too long");
        const to::detail::node n = g_.nodes[id];
        require(to::size_of(n.type) >= 4 || n.type == to::dtype::boolean, "a narrow type would round or wrap");
        to::detail::element_reader whole(g_);
        if (const to::detail::symbol found = whole.read(id, at); whole.known) return {{&g_, found}};
        if (const shared_array known = constants_(id)) {
            for (int k = 0; k < at.rank; ++k) require(at.at[k] >= 0 && at.at[k] < known->dims[k], "it is out of range");
            return ratio_of(known->at<double>(offset_in(known->dims, {at.at, at.at + at.rank})));
        }
        require(n.is == to::detail::role::movement || n.is == to::detail::role::pointwise, "only a stage knows it");
        const ratio found = n.is == to::detail::role::movement ? read_movement(n, at) : read_pointwise(n, at);
        require(found.bottom <= simple_denominator, "it is no simple ratio");
        return found;
    }

private:
    node_id input(const to::detail::node& n, int i) const { return g_.edges[n.inputs.first + i].node; }

    ratio read_pointwise(const to::detail::node& n, const to::detail::box& at) {
        std::vector<ratio> x;
        bool is_floating = false;
        for (int i = 0; i < n.inputs.count; ++i) {
            to::detail::box from = g_.boxes[g_.nodes[input(n, i)].extents];
            for (int k = 0; k < from.rank; ++k) from.at[k] = from.at[k] == 1 ? 0 : at.at[at.rank - from.rank + k];
            x.push_back(read(input(n, i), from));
            is_floating = is_floating || to::is_floating(g_.edges[n.inputs.first + i].as);
        }
        if (is_floating) return apply_to_floats(n, x);
        require(n.op->on_integers != integer_rule::none, "it has no rule");
        x.resize(3);
        const to::extent found = apply_rule(n.op->on_integers, x[0].top, x[1].top, x[2].top);
        return {n.type == to::dtype::boolean ? found != 0 : found};
    }

    ratio read_movement(const to::detail::node& n, const to::detail::box& at) {
        auto look_up = [&](int i, const to::detail::box& where) { return read(input(n, i), where).top.detail.symbol; };
        for (int i = 0; i < n.data.count; ++i) {
            const to::detail::route r = g_.routes[n.data.first + i];
            const to::detail::symbol when = g_.symbols.substitute(r.when, at, look_up);
            require(to::detail::is_constant(when), "only a call knows its route");
            if (when == 0) continue;
            if (r.input == to::detail::no_input) return {{&g_, g_.symbols.substitute(r.number, at, look_up)}};
            return read(input(n, r.input), g_.symbols.compose(g_.boxes[r.from], at, look_up));
        }
        return {};
    }

    to::detail::graph& g_;
    evaluator& constants_;
    int visits_ = 0;
};

} // namespace

std::optional<to::contents> follow_contents(to::detail::graph& g, evaluator& constants, node_id id) try {
    const to::shape s = g.shape_of(id);
    if (to::is_floating(s.dtype()) || s.rank() > 1 || !s.size().is_static() ||
        s.size().detail.symbol > to::detail::max_contents)
        return std::nullopt;
    to::contents all;
    for (std::int64_t i = 0; i < s.size().detail.symbol; ++i)
        all.push_back(ratio_reader(g, constants).read(id, {s.rank(), {i}}).top);
    return all;
} catch (const refusal&) {
    return std::nullopt;
}

length scaled_extent(const length& given, float scale, bool rounds_up) {
    if (given.traced.is_static()) {
        const float product = static_cast<float>(given.traced.detail.symbol) * scale;
        return fixed(static_cast<std::int64_t>(rounds_up ? std::ceil(product) : product));
    }
    // Extents have only integer arithmetic, so the scale becomes numerator / 2^shift.
    int shift = 0;
    while (std::ldexp(scale, shift) != std::floor(std::ldexp(scale, shift))) ++shift;
    const auto numerator = static_cast<std::int64_t>(std::ldexp(scale, shift));
    // Rounding reaches the next integer from half a unit in the last place, which doubles at each power of two. That
    // is added for every product below 2^23, past which an f32 has no fraction.
    constexpr int digits = std::numeric_limits<float>::digits;
    length total = given * numerator;
    std::int64_t added = 0;
    for (int power = std::max(digits - shift, -1); power < digits - 1; ++power) {
        const std::int64_t start = std::int64_t{1} << (power + shift);
        const std::int64_t half_unit = start >> digits;
        const length reached = given > (start - 1) / numerator;
        if (reached.traced.is(0)) break;
        total.is_compound = false; // a sum needs no parentheses to be continued
        total = total + reached * ((half_unit - std::exchange(added, half_unit)) * (rounds_up ? -1 : 1));
    }
    if (rounds_up) total = total + ((std::int64_t{1} << shift) - 1);
    return shift == 0 ? total : total / (std::int64_t{1} << shift);
}

} // namespace importer
