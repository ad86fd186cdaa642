// Evaluates an index map for a run of columns at once, by finding how far it stays linear.
#pragma once

#include <tensorops/execute/ramp.hpp>
#include <tensorops/execute/stage_access.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Where an operand's elements are, for `run` columns from some position.
struct segment {
    ramp offset;
    std::int64_t choice = 0;
    std::int64_t run = 0;
};

template <class Stage, int Column, statement S>
TENSOROPS_INLINE ramp evaluate_ramp([[maybe_unused]] const typename Stage::binding& b,
                                    [[maybe_unused]] const std::int64_t* index, [[maybe_unused]] const ramp* statements,
                                    [[maybe_unused]] ramp_arithmetic<longest_run>& along) {
    if constexpr (S.is == term::axis) {
        return ramp(index[S.a.value], S.a.value == Column ? 1 : 0);
    } else if constexpr (S.is == term::parameter) {
        return ramp(b.values[S.a.value]);
    } else if constexpr (S.is == term::element) {
        constexpr view_data v = Stage::views::at[S.a.value];
        const ramp offset = read<S.b>(statements);
        if (!along.looks_up(offset, read<S.c>(statements))) return {};
        return ramp(as_index(elements_of<Stage, v.port>(b)[b.values[v.values] + offset.value]));
    } else {
        return along.apply<S.is>(read<S.a>(statements), read<S.b>(statements), read<S.c>(statements));
    }
}

/// Locates an operand at `index`, for as many of `columns` along loop `Column` as it stays linear. With
/// `no_loop` it is one element, and the ramps fold away.
template <class Stage, int Operand, int Column, statement... Statements>
TENSOROPS_INLINE segment locate(const typename Stage::binding& b, const std::int64_t* index, std::int64_t columns,
                                table<statement, Statements...> /*statements*/) {
    constexpr operand_data operand = Stage::operands::at[Operand];
    ramp_arithmetic<longest_run> along{{columns}};
    ramp statements[sizeof...(Statements) + 1];
    [[maybe_unused]] int n = 0;
    [[maybe_unused]] const int in_order[] = {
        0, (statements[n++] = evaluate_ramp<Stage, Column, Statements>(b, index, statements, along), 0)...};
    const ramp choice = read<operand.choice>(statements);
    ramp offset = read<operand.offset>(statements);
    offset.value = wrapping_multiply_add(b.values[operand.values], 1, offset.value);
    for (int k = 0; k < Stage::rank; ++k)
        offset.value = wrapping_multiply_add(index[k], b.values[operand.values + 1 + k], offset.value);
    if constexpr (Column != no_loop)
        offset.step = wrapping_multiply_add(b.values[operand.values + 1 + Column], 1, offset.step);
    along.end_if(choice.step != 0);
    return {offset, choice.value, along.columns};
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
