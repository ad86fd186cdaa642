// Where an operand's element is: the linear part of its offset, and its lines.
#pragma once

#include <tensorops/gpu/kernels/loops.hpp>
#include <tensorops/gpu/kernels/pack.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// Whose a slot's elements are. Those of a fragment or a scalar are in each thread's own registers.
enum class home : std::uint8_t { memory, fragment, scalar };

// Device code reaches a stage through a context, which has the members:
// - `stage`, and its binding `b`;
// - `home_of<Slot>`, and `has_scalars`: whether any is `home::scalar`;
// - `is_launched`: if so, all memory is global, and 32-bit points imply that the strides fit in 32 bits;
// - `divider_for<Line>(divisor)`, for the quotient that is line number `Line` of the stage.

/// An element of a slot. A number is read without taking its address, which would copy the binding to the stack.
template <class Stage, int Slot>
TENSOROPS_DEVICE auto read_slot(const typename Stage::binding& b, [[maybe_unused]] std::int64_t offset) {
    constexpr slot_data slot = Stage::slots::at[Slot];
    if constexpr (slot.is == slot_data::tag::number) {
        element_of<slot.type> number;
        __builtin_memcpy(&number, b.slots[Slot].bytes, sizeof number);
        return number;
    } else {
        return read_element(elements_of<Stage, Slot>(b) + offset);
    }
}

constexpr int order_of(std::int64_t a, std::int64_t b) { return a < b ? -1 : a > b ? 1 : 0; }

/// The element that an operand with lines reads: from slot number `choice` of its own, or 0 where that is negative.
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
    static constexpr int first_line = operand.first_line;
    static constexpr int line_count = operand.lines;
    using lines = std::int64_t[line_count + 1];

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
        lines found;
        return locate(c, p, i, found);
    }

    /// A pack's first element, and whether the others follow it in memory. It evaluates the two ends only: a line whose
    /// inputs are linear in between is so too, if it takes the same turn at both.
    template <class Index>
    static TENSOROPS_DEVICE bool locate_run(const Context& c, const point<Index, stage::rank>& p, location& first) {
        lines start;
        lines end;
        first = locate(c, p, 0, start);
        const location last = locate(c, p, P.width - 1, end);
        return all_linear(start, end, lines_of<stage, Operand>{}) && first.choice == last.choice &&
               last.offset == wrapping_multiply_add(first.offset, 1, P.width - 1);
    }

private:
    template <class Index>
    static TENSOROPS_DEVICE location locate(const Context& c, const point<Index, stage::rank>& p, int i, lines& found) {
        evaluate(c, p, i, found, std::make_integer_sequence<int, line_count>{});
        const std::int64_t linear = wrapping_multiply_add(stride<P.along>(c), i, offset(c, p));
        return {wrapping_multiply_add(read<operand.offset>(found), 1, linear), read<operand.choice>(found)};
    }

    template <class Point, int... Line>
    static TENSOROPS_DEVICE void evaluate([[maybe_unused]] const Context& c, [[maybe_unused]] const Point& p,
                                          [[maybe_unused]] int i, lines& found,
                                          std::integer_sequence<int, Line...> /*lines*/) {
        [[maybe_unused]] const std::int64_t in_order[] = {
            (found[Line] = evaluate<first_line + Line>(c, p, i, found))..., found[line_count] = 0};
    }

    template <int Line, class Point>
    static TENSOROPS_DEVICE std::int64_t evaluate([[maybe_unused]] const Context& c, [[maybe_unused]] const Point& p,
                                                  [[maybe_unused]] int i, [[maybe_unused]] const lines& found) {
        constexpr line l = stage::lines::at[Line];
        if constexpr (l.is == term::axis) {
            return l.a.value == P.along ? std::int64_t{p.at[l.a.value]} * P.width + i : p.at[l.a.value];
        } else if constexpr (l.is == term::parameter) {
            return c.b.values[l.a.value];
        } else if constexpr (l.is == term::element) {
            constexpr view_data v = stage::views::at[l.a.value];
            if (!p.valid || read<l.c>(found) == 0) return 0;
            return as_index(read_slot<stage, v.slot>(c.b, c.b.values[v.values] + read<l.b>(found)));
        } else if constexpr (l.is == term::quotient) {
            const std::int64_t n = read<l.a>(found);
            const std::int64_t d = read<l.b>(found);
            const std::int64_t size = c.template divider_for<Line>(wrapping_multiply_add(d, d < 0 ? -1 : 1, 0))
                                          .quotient(wrapping_multiply_add(n, n < 0 ? -1 : 1, 0));
            return d == 0 ? 0 : (n < 0) == (d < 0) ? size : wrapping_multiply_add(size, -1, 0);
        } else {
            return evaluate_term(l.is, read<l.a>(found), read<l.b>(found), read<l.c>(found));
        }
    }

    template <line... Lines>
    static TENSOROPS_DEVICE bool all_linear([[maybe_unused]] const lines& start, [[maybe_unused]] const lines& end,
                                            table<line, Lines...> /*lines*/) {
        bool all = true;
        [[maybe_unused]] int n = 0;
        [[maybe_unused]] const bool in_order[] = {all, (all &= is_linear<Lines>(start, end, n++))...};
        return all;
    }

    template <line L>
    static TENSOROPS_DEVICE bool is_linear([[maybe_unused]] const lines& start, [[maybe_unused]] const lines& end,
                                           [[maybe_unused]] int n) {
        if constexpr (L.is == term::axis || L.is == term::parameter || L.is == term::wrapping_sum)
            return true;
        else if constexpr (L.is == term::element)
            return read<L.b>(start) == read<L.b>(end) && read<L.c>(start) == read<L.c>(end);
        else if constexpr (L.is == term::wrapping_product)
            return read<L.a>(start) == read<L.a>(end) || read<L.b>(start) == read<L.b>(end);
        else if constexpr (L.is == term::quotient)
            return start[n] == end[n] && read<L.b>(start) == read<L.b>(end);
        else if constexpr (L.is == term::select)
            return order_of(read<L.a>(start), 0) == order_of(read<L.a>(end), 0);
        else if constexpr (L.is == term::broadcast)
            return read<L.a>(start) == read<L.a>(end);
        else if constexpr (L.is == term::unequal)
            return order_of(read<L.a>(start), read<L.b>(start)) == order_of(read<L.a>(end), read<L.b>(end));
        else
            return (read<L.a>(start) < read<L.b>(start)) == (read<L.a>(end) < read<L.b>(end));
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
