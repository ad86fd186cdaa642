// The arithmetic whose rate is a machine's peak.
#pragma once

#include <tensorops/lanes/lanes.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Enough to hide the latency of two multiply-add units, and few enough for 16 registers.
inline constexpr int peak_chains = 12;

template <class V, class... Chains>
TENSOROPS_INLINE constexpr V advance_chains(V x, std::int64_t rounds, Chains... chains) {
    for (std::int64_t round = 0; round < rounds; ++round) ((chains = multiply_add(chains, x, x)), ...);
    return (chains + ...);
}

/// Does `rounds * peak_chains` multiply-adds in each lane. With `x` between 0 and 1, all values stay normal.
template <class V>
TENSOROPS_INLINE constexpr V multiply_adds(V x, std::int64_t rounds) {
    return advance_chains(x, rounds, x, x + 1.0F, x + 2.0F, x + 3.0F, x + 4.0F, x + 5.0F, x + 6.0F, x + 7.0F, x + 8.0F,
                          x + 9.0F, x + 10.0F, x + 11.0F);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
