// Where an operand's element is: the linear part of its offset, and its statements.
#pragma once

#include <tensorops/execute/ramp.hpp>
#include <tensorops/gpu/kernels/loops.hpp>
#include <tensorops/gpu/kernels/pack.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// Where a port's elements live. Those of a fragment or a scalar are in each thread's own registers.
enum class residence : std::uint8_t { memory, fragment, scalar };

// Device code reaches a stage through a context, which has the members:
// - `stage`, and its binding `b`;
// - `residence_of<Port>`, and `has_scalars`: whether any is `residence::scalar`;
// - `is_launched`: if so, all memory is global, and 32-bit points imply that the strides fit in 32 bits;
// - `divider_for<Statement>(divisor)`, for the quotient that is statement number `Statement` of the stage.

/// The element that an operand with statements reads: from port number `choice` of its own, or 0 where that is
/// negative.
struct location {
    std::int64_t offset;
    std::int64_t choice;
};

/// An operand's offsets at points whose loop `P.along` is counted in packs.
template <class Context, int Operand, packing P>
class index_map {
    using stage = typename Context::stage;
    static constexpr operand_data operand = stage::operands::at[Operand];
    static constexpr int first_value = operand.values;
    static constexpr int first_statement = operand.first_statement;
    static constexpr int statement_count = operand.statements;
    using ramps = ramp[statement_count + 1];
    using arithmetic = ramp_arithmetic<fixed_run<P.width>>;

public:
    template <int Loop, class Index = std::int64_t>
    static TENSOROPS_INLINE constexpr std::int64_t stride([[maybe_unused]] const Context& c) {
        if constexpr ((operand.unit >> Loop & 1) != 0)
            return 1;
        else if constexpr ((operand.moves >> Loop & 1) == 0)
            return 0;
        else
            return static_cast<std::conditional_t<Context::is_launched, Index, std::int64_t>>(
                c.b.values[first_value + 1 + Loop]);
    }

    /// The linear part of the offset of a pack's first element.
    template <class Index>
    static TENSOROPS_DEVICE std::int64_t offset(const Context& c, const point<Index, stage::rank>& p) {
        return offset(c, p, stride<P.along, Index>(c));
    }
    /// The same, where the caller knows the stride along the packs.
    template <class Index>
    static TENSOROPS_DEVICE std::int64_t offset(const Context& c, const point<Index, stage::rank>& p,
                                                std::int64_t along) {
        return advance<0>(c, p, along, c.b.values[first_value]);
    }
    /// `sum`, plus the steps along the loops from number `Loop` on.
    template <int Loop, class Index>
    static TENSOROPS_DEVICE std::int64_t advance([[maybe_unused]] const Context& c,
                                                 [[maybe_unused]] const point<Index, stage::rank>& p,
                                                 [[maybe_unused]] std::int64_t along, std::int64_t sum) {
        if constexpr (Loop == stage::rank)
            return sum;
        else
            return advance<Loop + 1>(c, p, along,
                                     wrapping_multiply_add(p.at[Loop],
                                                           Loop == P.along ? wrapping_multiply_add(along, P.width, 0)
                                                                           : stride<Loop, Index>(c),
                                                           sum));
    }

    /// Element `i` of a pack.
    template <class Index>
    static TENSOROPS_DEVICE location locate(const Context& c, const point<Index, stage::rank>& p, int i) {
        location found;
        locate(c, p, i, found);
        return found;
    }

    /// Finds element `i` of a pack, and says whether a pack's worth follow it in memory.
    template <class Index>
    static TENSOROPS_DEVICE bool locate(const Context& c, const point<Index, stage::rank>& p, int i, location& first) {
        ramps found;
        arithmetic along;
        evaluate(c, p, i, found, along, std::make_integer_sequence<int, statement_count>{});
        const ramp rest = read<operand.offset>(found);
        const ramp choice = read<operand.choice>(found);
        const std::int64_t linear = wrapping_multiply_add(stride<P.along>(c), i, offset(c, p));
        first = {wrapping_multiply_add(rest.value, 1, linear), choice.value};
        return along.is_whole && choice.step == 0 && wrapping_multiply_add(rest.step, 1, stride<P.along>(c)) == 1;
    }

private:
    template <class Point, int... Statement>
    static TENSOROPS_DEVICE void evaluate([[maybe_unused]] const Context& c, [[maybe_unused]] const Point& p,
                                          [[maybe_unused]] int i, [[maybe_unused]] ramps& found,
                                          [[maybe_unused]] arithmetic& along,
                                          std::integer_sequence<int, Statement...> /*statements*/) {
        [[maybe_unused]] const ramp in_order[] = {
            ramp(), (found[Statement] = evaluate<first_statement + Statement>(c, p, i, found, along))...};
    }

    template <int Statement, class Point>
    static TENSOROPS_DEVICE ramp evaluate([[maybe_unused]] const Context& c, [[maybe_unused]] const Point& p,
                                          [[maybe_unused]] int i, [[maybe_unused]] const ramps& found,
                                          [[maybe_unused]] arithmetic& along) {
        constexpr statement s = stage::statements::at[Statement];
        if constexpr (s.is == term::axis) {
            return s.a.value == P.along ? ramp(std::int64_t{p.at[s.a.value]} * P.width + i, 1) : ramp(p.at[s.a.value]);
        } else if constexpr (s.is == term::parameter) {
            return ramp(c.b.values[s.a.value]);
        } else if constexpr (s.is == term::element) {
            constexpr view_data v = stage::views::at[s.a.value];
            const ramp at = read<s.b>(found);
            if (!along.looks_up(at, read<s.c>(found)) || !p.valid) return ramp();
            return ramp(as_index(read_port<stage, v.port>(c.b, c.b.values[v.values] + at.value)));
        } else if constexpr (s.is == term::quotient) {
            const std::int64_t n = read<s.a>(found).value;
            const std::int64_t d = read<s.b>(found).value;
            const std::int64_t size = c.template divider_for<Statement>(wrapping_multiply_add(d, d < 0 ? -1 : 1, 0))
                                          .quotient(wrapping_multiply_add(n, n < 0 ? -1 : 1, 0));
            return along.quotient(read<s.a>(found), read<s.b>(found),
                                  d == 0               ? 0
                                  : (n < 0) == (d < 0) ? size
                                                       : wrapping_multiply_add(size, -1, 0));
        } else {
            return along.template apply<s.is>(read<s.a>(found), read<s.b>(found), read<s.c>(found));
        }
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
