// Lets std::vector, std::array and std::span of numbers stand for 1-D tensors, without including their headers.
#pragma once

#include <tensorops/core/view.hpp>

#include <tuple>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// A vector, a span or an array of numbers. Others with `data()` are left out, since they may hold a matrix.
template <class X>
concept sequence = !requires { X::lives_in; } && element<typename X::value_type> && requires(const X& x) {
    { x.data() } -> std::convertible_to<const typename X::value_type*>;
    x.size();
} && (requires(const X& x) { x.capacity(); } || requires { X::extent + 1; } || requires { std::tuple_size<X>::value; });

/// Whether an object holds no elements of its own, so that a reference to them outlives it.
template <class X>
inline constexpr bool owns_nothing = std::is_trivially_destructible_v<X>;
template <class Item, std::size_t Count>
inline constexpr bool owns_nothing<std::array<Item, Count>> = !element<Item> && owns_nothing<Item>;
template <class... Items>
inline constexpr bool owns_nothing<std::tuple<Items...>> = (owns_nothing<std::remove_const_t<Items>> && ...);

/// The length that a sequence's type fixes, or -1.
template <class X>
constexpr std::int64_t static_length() {
    if constexpr (requires { std::tuple_size<X>::value; })
        return std::tuple_size_v<X>;
    else if constexpr (requires { X::extent; })
        return static_cast<std::int64_t>(X::extent);
    else
        return -1;
}

/// A view that knows its memory. A container's elements are its caller's, and a span's can be anywhere.
template <class T, std::int64_t Min, std::int64_t Max, memory Where>
struct sequence_view : view<T, dim{Min, Max}> {
    static constexpr memory lives_in = Where;
    using view<T, dim{Min, Max}>::view;
};

/// A view of a sequence, or anything else as it is. `Caller` is where the calling code's own objects are.
template <memory Caller = memory::host, class X>
TENSOROPS_INLINE constexpr decltype(auto) as_tensor(X& x) {
    using plain = std::remove_const_t<X>;
    if constexpr (sequence<plain>) {
        constexpr std::int64_t length = static_length<plain>();
        using viewed = sequence_view<std::remove_pointer_t<decltype(x.data())>, (length < 0 ? 0 : length),
                                     (length < 0 ? INT64_MAX : length), owns_nothing<plain> ? memory::any : Caller>;
        return viewed(unchecked{}, x.data(), {x.size()});
    } else {
        return x;
    }
}

/// A class, because HIP refuses `declval` in an alias that device code names.
template <class X, memory Caller>
struct find_tensor_type {
    using type = std::remove_reference_t<decltype(as_tensor<Caller>(std::declval<X&>()))>;
};
template <class X, memory Caller = memory::host>
using tensor_type = typename find_tensor_type<X, Caller>::type;

} // namespace tensorops::detail::inline TENSOROPS_ABI
