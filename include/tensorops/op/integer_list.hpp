// Lists of integers that decide a shape, such as pads and repeats, as an op's trailing inputs.
#pragma once

#include <tensorops/op/pointwise.hpp>

namespace tensorops {

/// A braced list of constants, extents and integer arguments, or one 1-D integer value of static length.
class integer_list : public values {
public:
    constexpr integer_list(const std::initializer_list<value>& all) : values(all) {}
    constexpr integer_list(const value& all) : values(&all, 1) {}
};

namespace detail::inline TENSOROPS_ABI {

/// Applies `op` to the values of `first`, followed by those of `rest`.
template <class Op>
constexpr value apply_joined(const Op& op, values first, values rest) {
    list<value> all(first.size() + rest.size());
    for (int i = 0; i < first.size(); ++i) all[i] = first[i];
    for (int i = 0; i < rest.size(); ++i) all[first.size() + i] = rest[i];
    return tensorops::apply(op, values(all.items, all.size));
}

/// The elements of the inputs from `first` on.
template <class Op>
constexpr contents listed_integers(const Op& op, shapes in, int first) {
    const check_shapes check{in, op};
    contents all;
    for (int i = first; i < in.size(); ++i)
        for (const extent& each : check.contents(i)) all.push_back(each);
    check.require(!all.overflowed(), "more than {} numbers are listed", max_contents);
    return all;
}

} // namespace detail::inline TENSOROPS_ABI
} // namespace tensorops
