// Checks index inputs against their rules, and says what is wrong with a bad one.
#pragma once

#include <tensorops/execute/stage_access.hpp>

namespace tensorops::detail {

/// A bad index or offset.
struct index_fault {
    index_rule::tag is = index_rule::tag::indices;
    std::int64_t value = 0, position = 0;
    std::int64_t low = 0, high = 0;
};

} // namespace tensorops::detail

namespace tensorops::detail::inline TENSOROPS_ABI {

[[noreturn]] TENSOROPS_COLD inline void throw_for_index(std::string_view op, const index_fault& f) {
    const std::int64_t numbers[] = {f.value, f.position, f.low, f.high};
    throw_formatted<invalid_argument>(op,
                                      f.is == index_rule::tag::indices
                                          ? "index {} at position {} is outside {} to {}"
                                          : "offset {} at position {} is outside {} to {}: offsets start at 0, "
                                            "never decrease, and do not pass the number of indices",
                                      numbers);
}

/// Rule number `Rule` of a stage, on the elements of one call.
template <class Stage, int Rule>
class index_check {
    static constexpr rule_data rule = Stage::rules::at[Rule];
    using view_type = decltype(view_of<Stage, rule.view>(std::declval<const typename Stage::binding&>()));

    template <std::int64_t... Letters>
    static constexpr std::array<char, sizeof...(Letters)> spell(table<std::int64_t, Letters...> /*letters*/) {
        return {static_cast<char>(Letters)...};
    }

public:
    /// The axes that the rule runs over.
    static constexpr int rank = view_type::rank() - (rule.component < 0 ? 0 : 1);
    static constexpr auto op_name =
        spell(part_of<std::int64_t, typename Stage::words, rule.first_letter, rule.letters>{});

    TENSOROPS_HOST_DEVICE explicit index_check(const typename Stage::binding& b)
        : elements(view_of<Stage, rule.view>(b)), low(b.values[rule.values]), high(b.values[rule.values + 1]) {}

    constexpr std::int64_t size() const {
        std::int64_t count = 1;
        for (int k = 0; k < rank; ++k) count *= elements.extent(k);
        return count;
    }
    constexpr const auto* address(std::int64_t position) const {
        const auto* found = elements.data();
        if constexpr (rule.component >= 0) found += rule.component * elements.stride(rank);
        for (int k = rank - 1; k > 0; --k) {
            found += position % elements.extent(k) * elements.stride(k);
            position /= elements.extent(k);
        }
        if constexpr (rank > 0) found += position * elements.stride(0);
        return found;
    }
    /// The element at a position counted in row-major order, and the range that it must lie in.
    constexpr index_fault at(std::int64_t position) const {
        index_fault f{
            .is = rule.is, .value = as_index(*address(position)), .position = position, .low = low, .high = high};
        if (rule.is == index_rule::tag::offsets && position == 0) f.high = 0;
        if (rule.is == index_rule::tag::offsets && position != 0) f.low = larger(as_index(*address(position - 1)), low);
        return f;
    }
    static constexpr bool is_bad(const index_fault& f) { return f.value < f.low || f.value > f.high; }

    view_type elements;
    std::int64_t low, high;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
