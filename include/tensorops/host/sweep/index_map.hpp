// Evaluates an index map for a run of columns at once, by finding how far it stays linear.
#pragma once

#include <tensorops/execute/stage_access.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// An integer at the current column, and how much it grows per column.
struct ramp {
    std::int64_t value = 0;
    std::int64_t step = 0;

    constexpr ramp() = default;
    constexpr explicit ramp(std::int64_t start, std::int64_t per_column = 0) : value(start), step(per_column) {}
};

/// Arithmetic on ramps. Each operation shortens `run` to the number of columns for which its result is right.
/// All of it wraps: see `evaluate_term`. Besides, lines behind a false condition compute with anything.
struct ramp_arithmetic {
    std::int64_t run;

    /// How long a gap that is now `gap` > 0 stays positive, if it shrinks by `rate` per column.
    TENSOROPS_INLINE void while_open(std::uint64_t gap, std::int64_t rate) {
        if (rate <= 0) return;
        const std::uint64_t columns = rate == 1 ? gap : (gap - 1) / static_cast<std::uint64_t>(rate) + 1;
        if (columns < static_cast<std::uint64_t>(run))
            run = static_cast<std::int64_t>(larger<std::uint64_t>(columns, 1));
    }
    TENSOROPS_INLINE bool less(ramp a, ramp b) {
        const std::uint64_t gap = static_cast<std::uint64_t>(b.value) - static_cast<std::uint64_t>(a.value);
        const std::int64_t closing = wrapping_multiply_add(b.step, -1, a.step);
        if (a.value < b.value)
            while_open(gap, closing);
        else
            while_open(1 - gap, wrapping_multiply_add(closing, -1, 0));
        return a.value < b.value;
    }
    TENSOROPS_INLINE bool unequal(ramp a, ramp b) { return less(a, b) || less(b, a); }

    TENSOROPS_INLINE ramp quotient(ramp a, ramp b) {
        if (b.step != 0 || (a.step != 0 && (a.value < 0 || b.value < 0))) run = 1;
        if (b.value == 0 || b.value == -1) return ramp(wrapping_multiply_add(a.value, b.value, 0));
        const std::int64_t whole = a.value / b.value;
        if (a.step == 0 || run == 1) return ramp(whole);
        if (a.step > 0 && a.step % b.value == 0) return ramp(whole, a.step / b.value);
        const std::int64_t rest = a.value - whole * b.value;
        while_open(static_cast<std::uint64_t>(a.step > 0 ? b.value - rest : rest + 1),
                   a.step > 0 ? a.step : wrapping_multiply_add(a.step, -1, 0));
        return ramp(whole);
    }

    template <term Is>
    TENSOROPS_INLINE ramp apply(ramp a, ramp b, ramp c) {
        if constexpr (Is == term::wrapping_sum) {
            return ramp(wrapping_multiply_add(a.value, c.value, b.value),
                        wrapping_multiply_add(a.step, c.value, b.step));
        } else if constexpr (Is == term::wrapping_product) {
            if (a.step != 0 && b.step != 0) run = 1;
            return ramp(wrapping_multiply_add(a.value, b.value, 0),
                        wrapping_multiply_add(a.step, b.value, wrapping_multiply_add(b.step, a.value, 0)));
        } else if constexpr (Is == term::quotient) {
            return quotient(a, b);
        } else if constexpr (Is == term::minimum || Is == term::maximum) {
            return less(a, b) == (Is == term::minimum) ? a : b;
        } else if constexpr (Is == term::less || Is == term::unequal) {
            return ramp((Is == term::less ? less(a, b) : unequal(a, b)) ? 1 : 0);
        } else {
            static_assert(Is == term::select);
            return unequal(a, ramp()) ? b : c;
        }
    }
};

/// Where an operand's elements are, for `run` columns from some position.
struct segment {
    ramp offset;
    std::int64_t choice = 0;
    std::int64_t run = 0;
};

template <class Stage, int Column, line L>
TENSOROPS_INLINE ramp evaluate_ramp([[maybe_unused]] const typename Stage::binding& b,
                                    [[maybe_unused]] const std::int64_t* index, [[maybe_unused]] const ramp* lines,
                                    [[maybe_unused]] ramp_arithmetic& along) {
    if constexpr (L.is == term::axis) {
        return ramp(index[L.a.value], L.a.value == Column ? 1 : 0);
    } else if constexpr (L.is == term::parameter) {
        return ramp(b.values[L.a.value]);
    } else if constexpr (L.is == term::element) {
        constexpr view_data v = Stage::views::at[L.a.value];
        const ramp offset = read<L.b>(lines);
        if (!along.unequal(read<L.c>(lines), ramp())) return {};
        if (offset.step != 0) along.run = 1;
        return ramp(as_index(elements_of<Stage, v.slot>(b)[b.values[v.values] + offset.value]));
    } else {
        return along.apply<L.is>(read<L.a>(lines), read<L.b>(lines), read<L.c>(lines));
    }
}

/// Locates an operand at `index`, for as many of `columns` along loop `Column` as it stays linear.
template <class Stage, int Operand, int Column, line... Lines>
TENSOROPS_INLINE segment locate(const typename Stage::binding& b, const std::int64_t* index, std::int64_t columns,
                                table<line, Lines...> /*lines*/) {
    constexpr operand_data operand = Stage::operands::at[Operand];
    ramp_arithmetic along{columns};
    ramp lines[sizeof...(Lines) + 1];
    [[maybe_unused]] int n = 0;
    [[maybe_unused]] const int in_order[] = {
        0, (lines[n++] = evaluate_ramp<Stage, Column, Lines>(b, index, lines, along), 0)...};
    const ramp choice = read<operand.choice>(lines);
    ramp offset = read<operand.offset>(lines);
    offset.value = wrapping_multiply_add(b.values[operand.values], 1, offset.value);
    for (int k = 0; k < Stage::rank; ++k)
        offset.value = wrapping_multiply_add(index[k], b.values[operand.values + 1 + k], offset.value);
    offset.step = wrapping_multiply_add(b.values[operand.values + 1 + Column], 1, offset.step);
    return {offset, choice.value, choice.step != 0 ? 1 : along.run};
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
