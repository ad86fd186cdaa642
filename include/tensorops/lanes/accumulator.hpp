// What a reduction may accumulate: lanes, or pairs of accumulators.
#pragma once

#include <tensorops/lanes/lanes.hpp>

namespace tensorops {

/// Two accumulators as one, such as a maximum and its index. Pairs nest, and are trivially copyable.
template <class A, class B>
struct pair {
    A first;
    B second;
};
template <class A, class B>
pair(A, B) -> pair<A, B>;

inline namespace TENSOROPS_ABI {

template <class Mask, class A, class B>
TENSOROPS_INLINE constexpr pair<A, B> select(Mask condition, pair<A, B> yes, pair<A, B> no) {
    return {select(condition, yes.first, no.first), select(condition, yes.second, no.second)};
}

} // namespace TENSOROPS_ABI

namespace detail::inline TENSOROPS_ABI {

template <int D, class A, class B>
TENSOROPS_INLINE void exchange(pair<A, B>& a, pair<A, B>& b) {
    exchange<D>(a.first, b.first);
    exchange<D>(a.second, b.second);
}

} // namespace detail::inline TENSOROPS_ABI
} // namespace tensorops
