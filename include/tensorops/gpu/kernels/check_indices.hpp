// Checks a stage's indices in a kernel, and reports the first that is bad.
#pragma once

#include <tensorops/gpu/runtime/faults.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

template <std::int64_t... Letters>
TENSOROPS_DEVICE void write_name(char* to, table<std::int64_t, Letters...> /*letters*/) {
    ((*to++ = static_cast<char>(Letters)), ...);
    *to = 0;
}

/// The thread that reports a bad index looks this far for an earlier one, so that the message is the host's.
inline constexpr std::int64_t searched_positions = 1 << 16;

template <class Stage, int Rule>
TENSOROPS_DEVICE bool describe_first_bad(const typename Stage::binding& b, fault_record& record, std::int64_t first,
                                         std::int64_t last) {
    constexpr rule_data rule = Stage::rules::at[Rule];
    const index_check<Stage, Rule> check(b);
    for (last = smaller(last, check.size()); first < last; ++first) {
        const index_fault found = check.at(first);
        if (!check.is_bad(found)) continue;
        record.index = found;
        constexpr int letters = smaller(rule.letters, fault_record::name_capacity - 1);
        write_name(record.op, part_of<std::int64_t, typename Stage::words, rule.first_letter, letters>{});
        return true;
    }
    return false;
}

template <class Stage, int Rule>
TENSOROPS_DEVICE std::int64_t find_bad(const typename Stage::binding& b, std::int64_t first, std::int64_t step) {
    const index_check<Stage, Rule> check(b);
    for (const std::int64_t size = check.size(); first < size; first += step)
        if (check.is_bad(check.at(first))) return first;
    return -1;
}

/// Checks every `step`-th index of each of a stage's rules, from number `first`.
template <class Stage, int... Rule>
TENSOROPS_DEVICE void check_rules(const typename Stage::binding& b, fault_log log, std::int64_t first,
                                  std::int64_t step, std::integer_sequence<int, Rule...> /*rules*/) {
    std::int64_t bad = -1;
    ((bad = bad < 0 ? find_bad<Stage, Rule>(b, first, step) : bad), ...);
    fault_record* record = bad < 0 ? nullptr : claim_record(log);
    if (record == nullptr) return;
    // The first round looks at the start of every rule, and the second at the position that this thread found.
    for (std::int64_t from = 0, to = searched_positions;
         !(describe_first_bad<Stage, Rule>(b, *record, from, to) || ...) && from != bad;) {
        from = bad;
        to = bad + 1;
    }
    publish(*record, fault::index);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
