// How an index map's statements vary across the lanes of a pack. Most are the first lane's value plus a constant for
// each lane, provided that no comparison or quotient changes inside a pack. lane_proof.hpp checks that for a call, and
// a kernel then evaluates the map once a pack, in 32 bits, with no checks.
#pragma once

#include <tensorops/program/stage.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

inline constexpr int most_lanes = 16;

struct lane_pattern {
    enum class tag : std::uint8_t {
        fixed,     // the first lane's value plus `at`
        scattered, // each lane is evaluated
        piecewise, // linear, with a slope that only the kernel knows: ramps suit it better
    };
    tag is = tag::fixed;
    std::int64_t at[most_lanes]{};
    bool is_long = false;    // it may need 64 bits, as an index that was looked up does
    bool is_natural = false; // by its form, where the parameters that it multiplies or divides by are positive

    constexpr bool is_uniform() const { return is == tag::fixed && lowest() == 0 && highest() == 0; }
    constexpr std::int64_t lowest() const {
        std::int64_t least = 0;
        for (const std::int64_t n : at) least = smaller(least, n);
        return least;
    }
    constexpr std::int64_t highest() const {
        std::int64_t most = 0;
        for (const std::int64_t n : at) most = larger(most, n);
        return most;
    }
    constexpr bool is_monotonic(int lanes) const {
        bool rises = true;
        bool falls = true;
        for (int i = 1; i < lanes; ++i) {
            rises = rises && at[i] >= at[i - 1];
            falls = falls && at[i] <= at[i - 1];
        }
        return rises || falls;
    }
    /// How many neighbouring elements one load brings for all the lanes, with none to spare. Otherwise 0.
    constexpr int window(int lanes) const {
        if (is != tag::fixed || highest() >= lanes || lowest() <= -lanes) return 0;
        unsigned seen = 0;
        for (int i = 0; i < lanes; ++i) seen |= 1U << (at[i] - lowest());
        const int count = std::popcount(seen);
        return seen + 1 == 1U << count && std::has_single_bit(static_cast<unsigned>(count)) ? count : 0;
    }

    /// a * factor + b.
    static constexpr lane_pattern sum(const lane_pattern& a, std::int64_t factor, const lane_pattern& b) {
        lane_pattern made{.is = larger(a.is, b.is), .is_long = a.is_long || b.is_long};
        for (int i = 0; i < most_lanes; ++i) made.at[i] = wrapping_multiply_add(a.at[i], factor, b.at[i]);
        return made;
    }
    static constexpr lane_pattern counting(int lanes) {
        lane_pattern made{.is_natural = true};
        for (int i = 0; i < lanes; ++i) made.at[i] = i;
        return made;
    }
};

/// The patterns of one operand's statements, in packs of `lanes` along loop `along`.
struct pattern_finder {
    using tag = lane_pattern::tag;

    const statement* statements;
    lane_pattern* found;
    int along, lanes;

    constexpr lane_pattern of(reference r) const {
        return r.is_statement ? found[r.value] : lane_pattern{.is_natural = r.value >= 0};
    }
    constexpr bool is_parameter(reference r) const {
        return r.is_statement && statements[r.value].is == term::parameter;
    }

    constexpr lane_pattern find(const statement& s) const {
        if (s.is == term::axis) return s.a.value == along ? lane_pattern::counting(lanes) : of({});
        if (s.is == term::parameter) return {};
        const lane_pattern a = of(s.a);
        const lane_pattern b = of(s.b);
        const lane_pattern c = of(s.c);
        lane_pattern made{.is = larger(larger(a.is, b.is), c.is), .is_long = a.is_long || b.is_long};
        const bool is_fixed = made.is == tag::fixed;
        const lane_pattern gap = lane_pattern::sum(b, -1, a);
        switch (s.is) {
        case term::wrapping_sum:
            made = lane_pattern::sum(a, s.c.value, b);
            made.is_natural = a.is_natural && b.is_natural && s.c.value > 0;
            return made;
        case term::wrapping_product:
            // A parameter that multiplies the lanes' index is a stride, or says whether an axis is broadcast: it is 1.
            if (is_parameter(s.a) || is_parameter(s.b)) return is_parameter(s.a) ? b : a;
            if (is_fixed && !(a.is_uniform() && b.is_uniform())) made.is = tag::piecewise;
            made.is_natural = a.is_natural && b.is_natural;
            return made;
        case term::quotient: return quotient(s, a, made);
        case term::less:
        case term::unequal:
            if (is_fixed && !gap.is_uniform() && (made.is_long || s.is == term::unequal || !gap.is_monotonic(lanes)))
                made.is = gap.is_monotonic(lanes) ? tag::piecewise : tag::scattered;
            return {.is = made.is, .is_natural = true};
        case term::minimum:
        case term::maximum: return either(made, a, b);
        case term::select:
            made.is_long = b.is_long || c.is_long;
            if (is_fixed && !a.is_uniform()) made.is = tag::scattered;
            return either(made, b, c);
        default: // an element
            if (is_fixed && !(b.is_uniform() && c.is_uniform())) made.is = tag::scattered;
            return {.is = made.is, .is_long = true};
        }
    }

    /// Whether a quotient by a constant changes within a pack, in a way that is the same for every pack.
    static constexpr bool steps_within(const statement& s, const lane_pattern& dividend) {
        return !s.b.is_statement && s.b.value > 0 && s.b.value <= dividend.highest() - dividend.lowest();
    }

private:
    constexpr lane_pattern quotient(const statement& s, const lane_pattern& a, lane_pattern made) const {
        const bool has_divider = is_parameter(s.b) || (!s.b.is_statement && s.b.value > 0);
        made.is_natural = a.is_natural && has_divider;
        if (made.is != tag::fixed || (a.is_uniform() && of(s.b).is_uniform())) return made;
        if (made.is_long || !has_divider) {
            made.is = tag::piecewise;
        } else if (steps_within(s, a)) {
            if (!std::has_single_bit(static_cast<std::uint64_t>(s.b.value))) made.is = tag::scattered;
            for (int i = 0; i < lanes; ++i) made.at[i] = (a.at[i] - a.lowest()) / s.b.value - -a.lowest() / s.b.value;
        }
        return made;
    }

    static constexpr lane_pattern either(lane_pattern made, const lane_pattern& x, const lane_pattern& y) {
        if (made.is == tag::fixed && !lane_pattern::sum(x, -1, y).is_uniform()) made.is = tag::piecewise;
        for (int i = 0; i < most_lanes; ++i) made.at[i] = x.at[i];
        made.is_natural = x.is_natural && y.is_natural;
        return made;
    }
};

/// For packs of `Lanes` along a stage's last loop.
template <class Stage, int Operand, int Lanes>
struct lane_patterns {
    static constexpr operand_data operand = Stage::operands::at[Operand];

    struct all {
        lane_pattern of_statement[operand.statements + 1];
        lane_pattern offset, choice;
    };
    static constexpr all found = [] {
        all made;
        const statement* statements = Stage::statements::at + operand.first_statement;
        const pattern_finder finder{statements, made.of_statement, Stage::rank - 1, Lanes};
        for (int i = 0; i < operand.statements; ++i) made.of_statement[i] = finder.find(statements[i]);
        made.offset = lane_pattern::sum(lane_pattern::counting(Lanes), operand.step, finder.of(operand.offset));
        made.choice = finder.of(operand.choice);
        return made;
    }();

    /// The elements that one load brings, or 0 if each lane has its own.
    static constexpr int window = found.choice.is_uniform() ? found.offset.window(Lanes) : 0;
    /// Whether the operand is moved by its patterns.
    static constexpr bool apply = [] {
        bool usable = operand.statements != 0 && operand.is != operand_data::tag::store &&
                      larger(found.offset.is, found.choice.is) != lane_pattern::tag::piecewise;
        for (int i = 0; i < operand.ports; ++i)
            usable = usable && Stage::ports::at[operand.first_port + i].is != port_data::tag::number;
        return usable;
    }();
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
