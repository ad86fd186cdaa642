// Shows, on the host, that a call's index maps follow their lane patterns in every pack, and fit in 32 bits. It runs
// their statements once, on ranges and residues.
#pragma once

#include <tensorops/gpu/kernels/index_map.hpp>
#include <tensorops/gpu/kernels/lane_pattern.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// What is known of an integer: its range over all lanes, and the low bits of its value in any pack's first lane.
struct known_integer {
    static constexpr int most_bits = 16;

    std::int64_t min = lowest_constant, max = INT64_MAX;
    int bits = 0;
    std::int64_t residue = 0; // only those bits count
    // Where it is `times` the quotient of statement `dividend` by `divisor`. A remainder is written with that.
    std::int64_t dividend = -1, divisor = 0, times = 0;

    static known_integer exactly(std::int64_t n) { return {n, n, most_bits, n}; }
    bool is_exact() const { return min == max; }
    bool is_short() const { return min >= -INT32_MAX && max <= INT32_MAX; }
    /// How many of its low bits are 0.
    int zeros() const { return smaller(bits, std::countr_zero(static_cast<std::uint64_t>(residue))); }
    /// Whether adding from `low` to `high` to the first lane's value stays between two multiples of 2^`within`.
    bool stays_in_block(std::int64_t low, std::int64_t high, int within) const {
        const std::int64_t block = std::int64_t{1} << smaller(bits, within);
        return high < block && low > -block &&
               (wrapping_multiply_add(residue, 1, low) & (block - 1)) + high - low < block;
    }

    friend known_integer operator+(const known_integer& a, const known_integer& b) {
        known_integer made{.bits = smaller(a.bits, b.bits), .residue = wrapping_multiply_add(a.residue, 1, b.residue)};
        if (a.is_short() && b.is_short()) {
            made.min = a.min + b.min;
            made.max = a.max + b.max;
        }
        return made;
    }
    friend known_integer operator*(const known_integer& a, const known_integer& b) {
        known_integer made{.bits = smaller(smaller(a.bits + b.zeros(), b.bits + a.zeros()), most_bits),
                           .residue = wrapping_multiply_add(a.residue, b.residue, 0)};
        if (a.is_short() && b.is_short()) {
            made.min = smaller(smaller(a.min * b.min, a.min * b.max), smaller(a.max * b.min, a.max * b.max));
            made.max = larger(larger(a.min * b.min, a.min * b.max), larger(a.max * b.min, a.max * b.max));
        }
        if (const known_integer &multiple = a.is_exact() ? b : a, &factor = a.is_exact() ? a : b; factor.is_exact()) {
            made.dividend = multiple.dividend;
            made.divisor = multiple.divisor;
            made.times = wrapping_multiply_add(multiple.times, factor.min, 0);
        }
        return made;
    }
    /// One or the other.
    friend known_integer operator|(const known_integer& a, const known_integer& b) {
        const int agreeing = std::countr_zero(static_cast<std::uint64_t>(a.residue ^ b.residue));
        return {smaller(a.min, b.min), larger(a.max, b.max), smaller(smaller(a.bits, b.bits), agreeing), a.residue};
    }
};

/// The proof for one operand. `values` are the binding's.
class lane_proof {
public:
    lane_proof(const statement* statements, const lane_pattern* patterns, known_integer* known,
               const std::int64_t* values, int rank, int lanes)
        : statements_(statements), patterns_(patterns), known_(known), values_(values), rank_(rank), lanes_(lanes) {}

    /// `alignment` is what a load of the lanes' window needs, in elements, and `lowest` is where that starts.
    bool holds(const operand_data& operand, int alignment, std::int64_t lowest) {
        for (int i = 0; i < operand.statements && holds_; ++i) {
            known_[i] = run(statements_[i], patterns_[i]);
            holds_ = holds_ && (patterns_[i].is_long || known_[i].is_short());
            if (patterns_[i].is != lane_pattern::tag::fixed) known_[i].bits = 0;
        }
        if (!holds_) return false;
        known_integer linear = known_integer::exactly(0);
        for (int k = 0; k < rank_; ++k)
            linear = linear + axis(k) * known_integer::exactly(values_[operand.values + 1 + k]);
        const known_integer offset = linear + of(operand.offset);
        const known_integer start =
            offset + known_integer::exactly(values_[operand.values]) + known_integer::exactly(lowest);
        return linear.is_short() && known_integer::exactly(values_[operand.values] >> 16).is_short() &&
               (offset.is_short() || pattern_of(operand.offset).is_long) &&
               (operand.statements == 0 || (operand.moves >> (rank_ - 1) & 1) == 0 ||
                values_[operand.values + rank_] == operand.step) &&
               start.zeros() >= std::countr_zero(static_cast<unsigned>(alignment));
    }

private:
    known_integer of(reference r) const { return r.is_statement ? known_[r.value] : known_integer::exactly(r.value); }
    const lane_pattern& pattern_of(reference r) const {
        static constexpr lane_pattern constant{.is_natural = true};
        return r.is_statement ? patterns_[r.value] : constant;
    }
    known_integer axis(std::int64_t k) const {
        if (values_[k] <= 1) return known_integer::exactly(0);
        return {0, values_[k] - 1, k == rank_ - 1 ? std::countr_zero(static_cast<unsigned>(lanes_)) : 0};
    }
    void require(bool condition) { holds_ = holds_ && condition; }

    known_integer run(const statement& s, const lane_pattern& pattern) {
        if (s.is == term::axis) return axis(s.a.value);
        if (s.is == term::parameter) return known_integer::exactly(values_[s.a.value]);
        if (s.is == term::element) return {};
        const known_integer a = of(s.a);
        const known_integer b = of(s.b);
        const bool is_fixed = pattern.is == lane_pattern::tag::fixed;
        // A constant is used in 32 bits unless what it meets is long.
        for (const reference r : {s.a, s.b, s.c}) require(r.is_statement || pattern.is_long || of(r).is_short());
        switch (s.is) {
        case term::wrapping_sum: return sum(a * of(s.c), s.b);
        case term::wrapping_product:
            require(!is_fixed || pattern.is_uniform() || (a.is_exact() && a.min == 1) || (b.is_exact() && b.min == 1));
            return a * b;
        case term::quotient: return quotient(s, pattern);
        case term::less: return less(s, is_fixed);
        case term::unequal: return {0, 1};
        case term::select: return of(s.b) | of(s.c);
        default: {
            known_integer made = a | b;
            made.min = evaluate_term(s.is, a.min, b.min, 0);
            made.max = evaluate_term(s.is, a.max, b.max, 0);
            return made;
        }
        }
    }

    known_integer sum(const known_integer& term, reference rest) const {
        known_integer made = term + of(rest);
        if (rest.is_statement && term.dividend == rest.value && term.times == -term.divisor) {
            made.min = 0;
            made.max = term.divisor - 1;
        }
        return made;
    }

    known_integer less(const statement& s, bool is_fixed) {
        const known_integer gap = of(s.a) + of(s.b) * known_integer::exactly(-1);
        const lane_pattern lanes = lane_pattern::sum(pattern_of(s.b), -1, pattern_of(s.a));
        if (gap.max < 0 || gap.min >= 0) return known_integer::exactly(gap.max < 0 ? 1 : 0);
        require(!is_fixed || gap.stays_in_block(lanes.lowest(), lanes.highest(), known_integer::most_bits));
        return {0, 1};
    }

    known_integer quotient(const statement& s, const lane_pattern& pattern) {
        const known_integer a = of(s.a);
        const known_integer b = of(s.b);
        const lane_pattern& lanes = pattern_of(s.a);
        const bool varies = pattern.is == lane_pattern::tag::fixed && !lanes.is_uniform();
        if (a.min < 0 || !b.is_exact() || b.min <= 0) {
            require(!varies && (pattern.is_long || !pattern.is_natural));
            const std::int64_t size = larger(-larger(a.min, -INT64_MAX), a.max);
            return {-size, size};
        }
        known_integer made{.min = a.min / b.min, .max = a.max / b.min};
        if (std::has_single_bit(static_cast<std::uint64_t>(b.min)) && a.bits > b.zeros()) {
            made.bits = a.bits - b.zeros();
            made.residue = a.residue >> b.zeros();
        }
        if (varies && pattern_finder::steps_within(s, lanes))
            require((a + known_integer::exactly(lanes.lowest())).zeros() >= b.zeros());
        else if (varies)
            require(made.is_exact() || a.stays_in_block(lanes.lowest(), lanes.highest(), b.zeros()));
        if (made.is_exact()) return known_integer::exactly(made.min);
        made.dividend = s.a.is_statement ? s.a.value : -1;
        made.divisor = b.min;
        made.times = 1;
        return made;
    }

    const statement* statements_;
    const lane_pattern* patterns_;
    known_integer* known_;
    const std::int64_t* values_;
    int rank_, lanes_;
    bool holds_ = true;
};

template <class Stage, int Operand, int Lanes>
bool follows_patterns([[maybe_unused]] const typename Stage::binding& b) {
    using patterns = lane_patterns<Stage, Operand, Lanes>;
    if constexpr (patterns::apply) {
        constexpr operand_data operand = patterns::operand;
        using window = pack<element_of<operand.type>, operand.ports == 0 ? 1 : larger(patterns::window, 1)>;
        bool is_aligned = true;
        for_each_index<operand.ports>([&]<int Port>() {
            is_aligned = is_aligned && window::is_aligned(elements_of<Stage, patterns::operand.first_port + Port>(b));
        });
        known_integer known[operand.statements];
        return is_aligned &&
               lane_proof(Stage::statements::at + operand.first_statement, patterns::found.of_statement, known,
                          b.values, Stage::rank, Lanes)
                   .holds(operand, window::alignment / size_of(operand.type), patterns::found.offset.lowest());
    } else {
        return !is_regular(patterns::operand) ||
               lane_proof(nullptr, nullptr, nullptr, b.values, Stage::rank, Lanes).holds(patterns::operand, 1, 0);
    }
}

/// Whether a call may take packs of `Lanes` along its last loop as `fit::proven`, if it may as `fit::aligned`.
template <class Stage, int Lanes>
bool all_follow_patterns([[maybe_unused]] const typename Stage::binding& b) {
    bool all = true;
    if constexpr (Stage::statements::size != 0)
        for_each_index<Stage::operands::size>([&]<int I>() { all = all && follows_patterns<Stage, I, Lanes>(b); });
    return all;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
