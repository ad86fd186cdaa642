// Decides where an index map is linear, by evaluating it on ramps: integers that grow steadily along a run of columns.
#pragma once

#include <tensorops/core/symbol.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// An integer at the current column, and how much it grows per column.
struct ramp {
    std::int64_t value = 0;
    std::int64_t step = 0;

    constexpr ramp() = default;
    constexpr explicit ramp(std::int64_t start, std::int64_t per_column = 0) : value(start), step(per_column) {}
};

// A run is told what ends it: `while_open(gap, rate)`, for a positive gap that shrinks by `rate` per column and must
// stay positive, and `end_if(condition)`, for an end after the current column.

/// For the host, which takes as many columns at once as it can.
struct longest_run {
    static constexpr bool divides_steps = true;
    std::int64_t columns;

    TENSOROPS_INLINE constexpr void end_if(bool condition) {
        if (condition) columns = 1;
    }
    TENSOROPS_INLINE constexpr void while_open(std::uint64_t gap, std::int64_t rate) {
        if (rate <= 0) return;
        const std::uint64_t open = rate == 1 ? gap : (gap - 1) / static_cast<std::uint64_t>(rate) + 1;
        if (open < static_cast<std::uint64_t>(columns))
            columns = static_cast<std::int64_t>(larger<std::uint64_t>(open, 1));
    }
};

/// For a GPU's thread, which takes `Width` columns at once or one by one. That needs no division.
template <int Width>
struct fixed_run {
    static constexpr bool divides_steps = false;
    bool is_whole = true;

    TENSOROPS_INLINE constexpr void end_if(bool condition) { is_whole &= !condition; }
    TENSOROPS_INLINE constexpr void while_open(std::uint64_t gap, std::int64_t rate) {
        is_whole &= (rate <= 0) | ((rate <= INT32_MAX) & (static_cast<std::uint64_t>(rate) * (Width - 1) < gap));
    }
};

/// Arithmetic on ramps. Each operation shortens the run to the columns for which its result is right.
/// All of it wraps: see `evaluate_term`. Besides, statements behind a false condition compute with anything.
template <class Run>
struct ramp_arithmetic : Run {
    TENSOROPS_INLINE constexpr bool less(ramp a, ramp b) {
        const std::uint64_t gap = static_cast<std::uint64_t>(b.value) - static_cast<std::uint64_t>(a.value);
        const std::int64_t closing = wrapping_multiply_add(b.step, -1, a.step);
        if (a.value < b.value)
            this->while_open(gap, closing);
        else
            this->while_open(1 - gap, wrapping_multiply_add(closing, -1, 0));
        return a.value < b.value;
    }
    TENSOROPS_INLINE constexpr bool unequal(ramp a, ramp b) { return less(a, b) || less(b, a); }

    /// `whole` is the quotient at the current column, which each executor has its own way to find.
    TENSOROPS_INLINE constexpr ramp quotient(ramp a, ramp b, std::int64_t whole) {
        this->end_if(b.step != 0 || (a.step != 0 && (a.value < 0 || b.value < 0)));
        if (a.step == 0 || b.value <= 0) return ramp(whole);
        if constexpr (Run::divides_steps) {
            if (this->columns == 1) return ramp(whole);
            if (a.step > 0 && a.step % b.value == 0) return ramp(whole, a.step / b.value);
        }
        const std::int64_t rest = a.value - whole * b.value;
        this->while_open(static_cast<std::uint64_t>(a.step > 0 ? wrapping_multiply_add(rest, -1, b.value) : rest + 1),
                         a.step > 0 ? a.step : wrapping_multiply_add(a.step, -1, 0));
        return ramp(whole);
    }

    /// Whether an element of an index input is read. It is one number only while its offset stands still.
    TENSOROPS_INLINE constexpr bool looks_up(ramp offset, ramp condition) {
        const bool reads = unequal(condition, ramp());
        this->end_if(reads && offset.step != 0);
        return reads;
    }

    /// Member by member, or g++ chooses between their addresses.
    static TENSOROPS_INLINE constexpr ramp either(bool is_first, ramp a, ramp b) {
        return ramp(is_first ? a.value : b.value, is_first ? a.step : b.step);
    }

    template <term Is>
    TENSOROPS_INLINE constexpr ramp apply(ramp a, ramp b, ramp c) {
        if constexpr (Is == term::wrapping_sum) {
            return ramp(wrapping_multiply_add(a.value, c.value, b.value),
                        wrapping_multiply_add(a.step, c.value, b.step));
        } else if constexpr (Is == term::wrapping_product) {
            this->end_if(a.step != 0 && b.step != 0);
            return ramp(wrapping_multiply_add(a.value, b.value, 0),
                        wrapping_multiply_add(a.step, b.value, wrapping_multiply_add(b.step, a.value, 0)));
        } else if constexpr (Is == term::quotient) {
            return quotient(a, b, evaluate_term(Is, a.value, b.value, 0));
        } else if constexpr (Is == term::minimum || Is == term::maximum) {
            return either(less(a, b) == (Is == term::minimum), a, b);
        } else if constexpr (Is == term::less || Is == term::unequal) {
            return ramp((Is == term::less ? less(a, b) : unequal(a, b)) ? 1 : 0);
        } else {
            static_assert(Is == term::select);
            return either(unequal(a, ramp()), b, c);
        }
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
