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

constexpr bool moves_along(const operand_data& operand, int loop) { return (operand.moves >> loop & 1) != 0; }
constexpr bool is_unit_along(const operand_data& operand, int loop) { return (operand.unit >> loop & 1) != 0; }
constexpr bool is_in_memory(const operand_data& operand) { return operand.is <= operand_data::tag::store; }
/// Whether it is one buffer, at a linear offset.
constexpr bool is_regular(const operand_data& operand) {
    return is_in_memory(operand) && operand.statements == 0 && operand.choice.value == 0;
}

/// Whether ports have addresses that the host can move.
template <class Stage>
constexpr bool are_addresses(int first_port, int ports) {
    bool all = ports != 0;
    for (int i = first_port; i < first_port + ports; ++i) all = all && Stage::ports::at[i].is == port_data::tag::memory;
    return all;
}

/// The offset that an operand or a view starts at. With proven packs it is part of the address: see
/// `with_starts_added`.
template <class Stage, packing P, int Value, int FirstPort, int Ports>
TENSOROPS_DEVICE std::int64_t start_of([[maybe_unused]] const typename Stage::binding& b) {
    if constexpr (P.are == fit::proven && are_addresses<Stage>(FirstPort, Ports))
        return 0;
    else
        return b.values[Value];
}

template <class Stage>
typename Stage::binding with_starts_added(typename Stage::binding b) {
    const auto move = [&](int value, int first_port, int ports) {
        if (!are_addresses<Stage>(first_port, ports)) return;
        for (int i = first_port; i < first_port + ports; ++i)
            b.ports[i].pointer = std::bit_cast<void*>(wrapping_multiply_add(
                b.values[value], size_of(Stage::ports::at[i].type), std::bit_cast<std::int64_t>(b.ports[i].pointer)));
        b.values[value] = 0;
    };
    for (const operand_data& operand : Stage::operands::all()) move(operand.values, operand.first_port, operand.ports);
    for (const view_data& v : Stage::views::all()) move(v.values, v.port, 1);
    return b;
}

/// An element of an index input.
template <class Stage, packing P, std::int64_t View>
TENSOROPS_DEVICE std::int64_t look_up(const typename Stage::binding& b, std::int64_t offset) {
    constexpr view_data v = Stage::views::at[View];
    return as_index(read_port<Stage, v.port>(b, start_of<Stage, P, v.values, v.port, 1>(b) + offset));
}

/// The quotient that is statement number `Statement` of the stage.
template <int Statement, class Context, class Integer>
TENSOROPS_DEVICE Integer signed_quotient(const Context& c, Integer n, Integer d) {
    const Integer size = c.template divider_for<Statement>(tensorops::abs(d)).quotient(tensorops::abs(n));
    return d == 0 ? 0 : (n < 0) == (d < 0) ? size : negate(size);
}

/// An operand's offsets at the points of packs.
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
        return advance<0>(c, p, along, start(c));
    }
    static TENSOROPS_DEVICE std::int64_t start(const Context& c) {
        return start_of<stage, P, first_value, operand.first_port, operand.ports>(c.b);
    }
    /// The same without the operand's start, for proven packs, where it fits in 32 bits.
    template <int Loop = 0>
    static TENSOROPS_DEVICE std::int32_t short_offset([[maybe_unused]] const Context& c,
                                                      [[maybe_unused]] const point<std::int32_t, stage::rank>& p,
                                                      [[maybe_unused]] std::int32_t along) {
        if constexpr (Loop == stage::rank)
            return 0;
        else
            return multiply_add(p.at[Loop],
                                Loop == P.along ? along * P.width : static_cast<std::int32_t>(stride<Loop>(c)),
                                short_offset<Loop + 1>(c, p, along));
    }
    /// `sum`, plus the steps along the loops from number `Loop` on.
    template <int Loop, class Index>
    static TENSOROPS_DEVICE std::int64_t advance([[maybe_unused]] const Context& c,
                                                 [[maybe_unused]] const point<Index, stage::rank>& p,
                                                 [[maybe_unused]] std::int64_t along, std::int64_t sum) {
        if constexpr (Loop == stage::rank)
            return sum;
        else if constexpr (Loop == P.along)
            return advance<Loop + 1>(
                c, p, along, wrapping_multiply_add(p.at[Loop], wrapping_multiply_add(along, P.scale(), 0), sum));
        else if constexpr (sizeof(Index) == 4 && Context::is_launched && moves_along(operand, Loop) &&
                           !is_unit_along(operand, Loop))
            return advance<Loop + 1>(c, p, along,
                                     multiply_add_wide(p.at[Loop], static_cast<Index>(stride<Loop, Index>(c)), sum));
        else
            return advance<Loop + 1>(c, p, along, wrapping_multiply_add(p.at[Loop], stride<Loop, Index>(c), sum));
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
            return s.a.value == P.along ? ramp(std::int64_t{p.at[s.a.value]} * P.scale() + i, 1)
                                        : ramp(p.at[s.a.value]);
        } else if constexpr (s.is == term::parameter) {
            return ramp(c.b.values[s.a.value]);
        } else if constexpr (s.is == term::element) {
            const ramp at = read<s.b>(found);
            if (!along.looks_up(at, read<s.c>(found)) || !p.valid) return ramp();
            return ramp(look_up<stage, P, s.a.value>(c.b, at.value));
        } else if constexpr (s.is == term::quotient) {
            return along.quotient(read<s.a>(found), read<s.b>(found),
                                  signed_quotient<Statement>(c, read<s.a>(found).value, read<s.b>(found).value));
        } else {
            return along.template apply<s.is>(read<s.a>(found), read<s.b>(found), read<s.c>(found));
        }
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
