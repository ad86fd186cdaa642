// The cost model: of the things that may fuse, which should. Efforts count cheap ops on one element.
#pragma once

#include <tensorops/program/graph.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::cost {

/// A function such as exp, or a reduction.
inline constexpr int function = 8;
/// Storing an element and loading it again.
inline constexpr int round_trip = 4;
/// An axis up to this long is never cut into blocks, so that a static one stays static.
inline constexpr std::int64_t short_axis = 32;

/// Cheap ops count for nothing here, since a loop that loads has time for them.
constexpr int effort_of(const node& n) {
    if (n.is == role::reduction) return function;
    if (n.is != role::pointwise || n.op->cheap || n.extents == scalar_box) return 0;
    return n.op->on_integers == integer_rule::divide ? function / 2 : function;
}

// Recomputing

/// A node that is up to so many loads and cheap ops on arguments is recomputed wherever it is needed.
inline constexpr int light = 8;
/// Past this many routes, computing each for every element would cost more than storing them.
inline constexpr int max_fused_routes = 4;

// Input programs

/// An input of up to so many nodes on arguments is made where its kernel op reads it.
inline constexpr int max_program_nodes = 48;
/// A vector, or a few, is little to store, and its elements are read many times. So only a cheap program makes one.
constexpr bool is_thin(const algebra& symbols, const box& extents) {
    int long_axes = 0;
    for (int k = 0; k < extents.rank; ++k) long_axes += symbols.bounds(extents.at[k]).max > short_axis ? 1 : 0;
    return long_axes < 2;
}

/// Whether an operand has a batch axis that `shared` lacks, and rows that are not evenly spaced through it. Each matrix
/// is then a product of its own, for which a costly `shared` would be made again.
constexpr bool is_uneven_batch(algebra& symbols, const box& extents, const box& strides, const box& shared) {
    symbol run_on = 0;
    for (int k = extents.rank - 2, j = shared.rank - 2; k >= 0; --k, --j) {
        if (extents.at[k] == 1) continue;
        const bool is_lacked = j < 0 || shared.at[j] == 1;
        if (run_on != 0 && is_lacked && strides.at[k] != run_on) return true;
        run_on = symbols.multiply(strides.at[k], extents.at[k]);
    }
    return false;
}

// Hoisting

/// The least effort that is hoisted. A stage that hoists is compiled twice, so the bar is higher for a value that is
/// repeated only if one of its dynamic extents turns out to be 1.
constexpr int least_hoisted(bool surely_repeats) { return surely_repeats ? function : 2 * function; }
/// For the same reason, what is hoisted must be a fair share of the stage's effort, and the stage of moderate length.
constexpr bool is_worth_compiling(int hoisted, int whole_stage) { return 4 * hoisted >= whole_stage; }
inline constexpr int max_hoisting_instances = 256;
/// The evaluations that hoisting must save, to pay for another loop and its memory.
inline constexpr std::int64_t least_saved = 1024;

/// Whether a value of so many elements, which a stage would evaluate so many times, is better computed ahead.
constexpr symbol hoisting_pays(algebra& symbols, symbol elements, symbol evaluations) {
    static_assert(2 * function >= function + round_trip, "two uses must pay for one evaluation and the round trip");
    return symbols.less(symbols.add(symbols.multiply(elements, 2), least_saved), evaluations);
}

// Groups

/// A value of up to so many elements passes between whole stages in cache already.
inline constexpr std::int64_t cached_elements = 1 << 16;
/// So many stages may be moved ahead of a group, which keeps the time to form groups linear.
inline constexpr int max_overtaking = 8;

} // namespace tensorops::detail::inline TENSOROPS_ABI::cost
