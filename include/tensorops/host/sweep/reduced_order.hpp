// Orders several reduced loops by a call's strides and extents, so that memory is read in order and in long runs.
#pragma once

#include <tensorops/program/stage.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Whether a stage's reduced loops can trade places: nothing depends on which is which, except through its strides.
template <class Stage>
constexpr bool has_flexible_order() {
    constexpr unsigned reduced = ((1U << Stage::loops.reduced) - 1) << Stage::loops.kept;
    bool all = !Stage::loops.along_kept && Stage::loops.reduced > 1;
    for (int k = Stage::loops.kept; all && k < Stage::rank; ++k) all = Stage::dims::at[k] == dyn;
    for (int i = 0; all && i < Stage::operands::size; ++i) {
        const operand_data operand = Stage::operands::at[i];
        all = (operand.irregular & reduced) == 0 &&
              ((operand.moves & reduced) == 0 || (operand.moves & reduced) == reduced);
    }
    return all;
}

template <class Stage, bool IsFlexible = has_flexible_order<Stage>()>
struct reduced_order {
    using stage = Stage;
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter)
    static const typename Stage::binding& arranged(const typename Stage::binding& b) { return b; }
};

template <class Stage>
struct reduced_order<Stage, true> {
    static constexpr int last = Stage::rank - 1;

    static constexpr operand_data loosened(operand_data operand) {
        operand.unit &= ~(1U << last);
        operand.at_most_unit &= ~(1U << last);
        return operand;
    }
    template <operand_data... Operands>
    static auto loosen(table<operand_data, Operands...>) -> table<operand_data, loosened(Operands)...>;

    /// The stage, with no operand taken to be contiguous along its last loop.
    struct stage : Stage {
        using operands = decltype(loosen(typename Stage::operands{}));
    };

    static typename Stage::binding arranged(typename Stage::binding b) {
        const auto for_all = [&](auto holds) {
            bool all = true;
            for (const operand_data& operand : Stage::operands::all())
                if ((operand.moves >> last & 1) != 0) all = holds(b.values + operand.values + 1) && all;
            return all;
        };
        const auto make_last = [&](int k) {
            std::swap(b.values[k], b.values[last]);
            for_all([&](std::int64_t* strides) { return std::swap(strides[k], strides[last]), true; });
        };
        for (int k = Stage::loops.kept; k < last; ++k)
            if (b.values[k] > 1 && for_all([&](const std::int64_t* strides) { return strides[k] == 1; })) make_last(k);
        for (int turn = 1; turn < Stage::loops.reduced; ++turn)
            for (int k = Stage::loops.kept; k < last; ++k)
                if (for_all([&](const std::int64_t* strides) {
                        return strides[k] == saturating_multiply(strides[last], b.values[last]);
                    }))
                    b.values[last] = saturating_multiply(b.values[last], std::exchange(b.values[k], 1));
        // Gathering a long loop costs less than starting a piece for every few elements.
        if (b.values[last] < 8 && saturating_multiply(b.values[last], b.values[Stage::loops.kept - 1]) < 64)
            for (int k = Stage::loops.kept; k < last; ++k)
                if (b.values[k] / 16 > b.values[last]) make_last(k);
        return b;
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
