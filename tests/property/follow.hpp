// Carries out a recipe, on the library's values or on the reference's arrays.
#pragma once

#include <property/recipe.hpp>

namespace property {

template <class V>
constexpr V take_step(const step& s, const V* all) {
    const V& x = all[s.first];
    const V literal = operands<V>::literal_beside(x, s.salt);
    const V& y = s.second == literal_operand ? literal : all[s.second];
    const operands<V> given{
        s, s.is_swapped ? y : x, s.is_swapped ? x : y, all[index_input], all[size_input], all[number_input]};
    if constexpr (operands<V>::is_traced)
        return s.does->traced(given);
    else
        return s.does->exact(given);
}

/// Fills `all`, which starts with the inputs, with the value of each step.
template <class V>
constexpr void follow(const recipe& r, V* all) {
    for (int i = 0; i < r.step_count; ++i) all[input_count + i] = take_step(r.steps[i], all);
}

} // namespace property
