// Evaluates an index map that is known to follow its lane patterns.
#pragma once

#include <tensorops/gpu/kernels/index_map.hpp>
#include <tensorops/gpu/kernels/lane_pattern.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// Where each lane of one pack reads.
template <class Context, int Operand, packing P>
class proven_map {
    using stage = typename Context::stage;
    using patterns = lane_patterns<stage, Operand, P.width>;
    static constexpr operand_data operand = stage::operands::at[Operand];
    static constexpr int step = operand.step;
    using statements = std::make_integer_sequence<int, operand.statements>;
    using values = std::int64_t[operand.statements];
    using point_type = point<std::int32_t, stage::rank>;

public:
    proven_map() = default;
    TENSOROPS_DEVICE proven_map(const Context& c, const point_type& p)
        : linear_(index_map<Context, Operand, P>::short_offset(c, p, moves_along(operand, P.along) ? step : 0)) {
        evaluate<true>(c, p, 0, first_, statements{});
    }

    /// Offsets leave out the operand's start.
    TENSOROPS_DEVICE location first() const { return {with_linear(first_, 0), read<operand.choice>(first_)}; }
    TENSOROPS_DEVICE location lane(const Context& c, const point_type& p, int i) const {
        constexpr lane_pattern offsets = patterns::found.offset;
        values own;
        evaluate<false>(c, p, i, own, statements{});
        return {offsets.is == lane_pattern::tag::fixed ? add(first().offset, offsets.at[i])
                                                       : with_linear(own, step * i),
                read<operand.choice>(own)};
    }

private:
    template <bool IsFirst, int... Statement>
    TENSOROPS_DEVICE void evaluate(const Context& c, const point_type& p, int i, values& found,
                                   std::integer_sequence<int, Statement...> /*statements*/) const {
        [[maybe_unused]] const std::int64_t in_order[] = {
            (found[Statement] = evaluate<IsFirst, Statement>(c, p, i, found))...};
    }

    template <reference R>
    static constexpr bool is_long =
        R.is_statement && patterns::found.of_statement[R.is_statement ? R.value : 0].is_long;

    TENSOROPS_DEVICE std::int64_t with_linear(const values& found, std::int32_t more) const {
        using integer = std::conditional_t<is_long<operand.offset>, std::int64_t, std::int32_t>;
        return add(static_cast<integer>(read<operand.offset>(found)), integer{add(linear_, more)});
    }

    template <bool IsFirst, int Statement>
    TENSOROPS_DEVICE std::int64_t evaluate([[maybe_unused]] const Context& c, [[maybe_unused]] const point_type& p,
                                           [[maybe_unused]] int i, [[maybe_unused]] const values& found) const {
        constexpr statement s = stage::statements::at[operand.first_statement + Statement];
        constexpr lane_pattern pattern = patterns::found.of_statement[Statement];
        using integer = std::conditional_t<pattern.is_long, std::int64_t, std::int32_t>;
        if constexpr (!IsFirst && pattern.is == lane_pattern::tag::fixed) {
            return add(static_cast<integer>(first_[Statement]), static_cast<integer>(pattern.at[i]));
        } else if constexpr (s.is == term::axis) {
            return multiply(p.at[s.a.value], s.a.value == P.along ? P.width : 1);
        } else if constexpr (s.is == term::parameter) {
            return static_cast<integer>(c.b.values[s.a.value]);
        } else if constexpr (s.is == term::element) {
            return read<s.c>(found) != 0 && p.valid ? look_up<stage, P, s.a.value>(c.b, read<s.b>(found)) : 0;
        } else {
            using input = std::conditional_t<is_long<s.a> || is_long<s.b> || is_long<s.c>, std::int64_t, std::int32_t>;
            return static_cast<integer>(apply < operand.first_statement + Statement,
                                        pattern.is_natural &&
                                            !pattern.is_long > (c, static_cast<input>(read<s.a>(found)),
                                                                static_cast<input>(read<s.b>(found)),
                                                                static_cast<input>(read<s.c>(found))));
        }
    }

    template <int Statement, bool IsNatural, class Integer>
    static TENSOROPS_DEVICE Integer apply([[maybe_unused]] const Context& context, Integer a, Integer b,
                                          [[maybe_unused]] Integer c) {
        constexpr term is = stage::statements::at[Statement].is;
        if constexpr (is == term::wrapping_sum)
            return multiply_add(a, c, b);
        else if constexpr (is == term::wrapping_product)
            return multiply(a, b);
        else if constexpr (is != term::quotient)
            return static_cast<Integer>(evaluate_term(is, a, b, c));
        else if constexpr (IsNatural)
            return context.template divider_for<Statement>(b).quotient(a);
        else
            return signed_quotient<Statement>(context, a, b);
    }

    std::int32_t linear_;
    values first_;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
