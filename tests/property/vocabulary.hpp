// Every verb that the generator knows. To add an op, add a row to a table in verbs/, and the op to the reference.
#pragma once

#include <property/verbs/image.hpp>
#include <property/verbs/indexing.hpp>
#include <property/verbs/pointwise.hpp>
#include <property/verbs/product.hpp>

#include <span>

namespace property {

struct family {
    std::span<const verb> verbs;
    int weight = 1; // how often a step is one of these
};

inline constexpr family families[] = {
    {.verbs = arithmetic_verbs, .weight = 8},    {.verbs = exact_verbs, .weight = 3},
    {.verbs = real_verbs, .weight = 1},          {.verbs = reduction_verbs, .weight = 6},
    {.verbs = normalization_verbs, .weight = 1}, {.verbs = movement_verbs, .weight = 10},
    {.verbs = indexing_verbs, .weight = 3},      {.verbs = product_verbs, .weight = 2},
    {.verbs = image_verbs, .weight = 1},
};

constexpr const verb& any_verb(dice& roll) {
    int total = 0;
    for (const family& each : families) total += each.weight;
    const family* chosen = families;
    for (int left = roll.below(total); left >= chosen->weight; ++chosen) left -= chosen->weight;
    return chosen->verbs[roll.below(static_cast<std::int64_t>(chosen->verbs.size()))];
}

constexpr const verb& verb_named(std::string_view name) {
    for (const family& each : families)
        for (const verb& row : each.verbs)
            if (row.name == name) return row;
    throw std::invalid_argument("no verb has that name");
}

} // namespace property
