// Views of mdspans and mdspans of views. It names neither implementation, so it serves the standard's and Kokkos's.
#pragma once

#include <tensorops/any_view.hpp>
#include <tensorops/execute/overlap.hpp>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {

/// An mdspan whose elements are plain memory at fixed strides.
template <class M>
concept plain_mdspan = M::is_always_strided() && std::is_empty_v<typename M::accessor_type> &&
                       std::is_same_v<typename M::data_handle_type, typename M::element_type*> &&
                       std::is_same_v<typename M::reference, typename M::element_type&>;

template <class M>
constexpr dim mdspan_bounds(std::size_t axis) {
    return M::static_extent(axis) == SIZE_MAX ? dyn : dim{static_cast<std::int64_t>(M::static_extent(axis))};
}

/// Tells layout_right by what it does, on sample extents.
template <class M>
constexpr bool is_always_row_major() {
    using index = typename M::index_type;
    if constexpr (M::rank() == 0) {
        return true;
    } else if constexpr (M::is_always_exhaustive() &&
                         std::is_constructible_v<typename M::mapping_type, typename M::extents_type>) {
        std::array<index, M::rank()> sample{};
        for (std::size_t axis = 0; axis < M::rank(); ++axis)
            sample[axis] = static_cast<index>(mdspan_bounds<M>(axis).is_static() ? M::static_extent(axis) : 2);
        const typename M::mapping_type mapping{typename M::extents_type(sample)};
        index step = 1;
        for (std::size_t axis = M::rank(); axis-- > 0; step *= sample[axis])
            if (mapping.stride(axis) != step) return false;
        return true;
    } else {
        return false;
    }
}

template <class M, std::size_t... Axis>
auto view_of_mdspan(const M& m, std::index_sequence<Axis...> /*axes*/) {
    using T = typename M::element_type;
    T* first = m.empty() ? m.data_handle() : m.data_handle() + m.mapping()((void(Axis), 0)...);
    if constexpr (is_always_row_major<M>())
        return view<T, dim{mdspan_bounds<M>(Axis).min, mdspan_bounds<M>(Axis).max}...>(first, {m.extent(Axis)...});
    else
        return strided_view<T, dim{mdspan_bounds<M>(Axis).min, mdspan_bounds<M>(Axis).max}...>(
            // The strides of an empty mdspan may overflow its index type.
            first, {m.extent(Axis)...}, {(m.empty() ? 1 : m.stride(Axis))...});
}

template <class Index>
Index mdspan_index(std::int64_t number) {
    if (number == INT64_MAX || !std::in_range<Index>(number))
        refuse("to_mdspan", "an extent, stride or size of {} does not fit the mdspan's index type", number);
    return static_cast<Index>(number);
}

/// The strides of `x`, where those that lead to no element are replaced by ones that the standard allows.
inline axis_list mdspan_strides(const any_view& x) {
    if (x.size() == 0) return any_view(x.data(), x.dtype(), x.extents()).strides();
    axis_list strides = x.strides();
    for (int axis = 0; axis < x.rank(); ++axis) {
        if (x.extents()[axis] == 1) strides[axis] = 1;
        if (strides[axis] <= 0)
            refuse("to_mdspan", "axis {} has stride {}, but an mdspan's are positive", axis, strides[axis]);
    }
    return strides;
}

/// The standard's required span size.
inline std::int64_t spanned_elements(const any_view& x) {
    std::int64_t count = 1;
    for (int axis = 0; axis < x.rank(); ++axis)
        count = saturating_add(count, saturating_multiply(x.extents()[axis] - 1, x.strides()[axis]));
    return x.size() == 0 ? 0 : count;
}

/// layout_stride asks for more than distinct elements: each stride must step over the whole of every smaller one's
/// axis.
inline void check_nested(const any_view& x, const axis_list& strides) {
    for (int outer = 0; outer < x.rank(); ++outer)
        for (int inner = 0; inner < x.rank(); ++inner) {
            const std::int64_t whole = saturating_multiply(strides[inner], x.extents()[inner]);
            if (inner == outer || x.extents()[outer] <= 1 || strides[outer] < strides[inner] || strides[outer] >= whole)
                continue;
            if (overlaps_itself({.data = x.data(),
                                 .element_size = 1,
                                 .rank = x.rank(),
                                 .extents = x.extents().begin(),
                                 .strides = strides.begin()}))
                refuse("to_mdspan", "the strides reach one element from two indices");
            refuse("to_mdspan", "axis {} has stride {}, but layout_stride needs at least {} to step over axis {}",
                   outer, strides[outer], whole, inner);
        }
}

} // namespace detail::inline TENSOROPS_ABI

/// A `view` of an mdspan with `layout_right`, or a `strided_view` of any other. Static extents stay static.
template <detail::plain_mdspan M>
TENSOROPS_PER_BUILD auto from_mdspan(const M& m) {
    return detail::view_of_mdspan(m, std::make_index_sequence<M::rank()>{});
}

/// A tensor or view as the mdspan `M`. The element type and rank are checked at compile time, and the extents and
/// strides at the call.
template <detail::plain_mdspan M, class X, class Tensor = std::remove_cvref_t<X>>
    requires(detail::tensor_like<Tensor> && (std::is_lvalue_reference_v<X> || detail::owns_nothing<Tensor>))
TENSOROPS_PER_BUILD M to_mdspan(X&& x) {
    static_assert(std::is_convertible_v<decltype(x.data()), typename M::element_type*>,
                  "tensorops: the mdspan has another element type, or is not const where the tensor is");
    static_assert(M::rank() == Tensor::rank(), "tensorops: the mdspan has another rank");
    constexpr const char* who = "to_mdspan";
    using index = typename M::index_type;
    using mapping = typename M::mapping_type;
    using numbers = std::array<index, M::rank()>;

    const any_view given(x);
    numbers extents{};
    for (int axis = 0; axis < given.rank(); ++axis) {
        const auto k = static_cast<std::size_t>(axis);
        const std::int64_t extent = given.extents()[axis];
        if (!detail::mdspan_bounds<M>(k).contains(extent))
            detail::refuse(who, "extent {} was given for axis {}, but its type says {}", extent, axis,
                           M::static_extent(k));
        extents[k] = detail::mdspan_index<index>(extent);
    }
    const axis_list steps = detail::mdspan_strides(given);
    // Every layout needs the number of elements, and of those that they span, to be an index.
    detail::mdspan_index<index>(given.size());
    detail::mdspan_index<index>(detail::spanned_elements(given));

    if constexpr (M::rank() == 0) {
        return M(x.data(), mapping());
    } else if constexpr (std::is_constructible_v<mapping, typename M::extents_type, numbers>) {
        detail::check_nested(given, steps);
        numbers strides{};
        for (int axis = 0; axis < given.rank(); ++axis)
            strides[static_cast<std::size_t>(axis)] = detail::mdspan_index<index>(steps[axis]);
        return M(x.data(), mapping(typename M::extents_type(extents), strides));
    } else {
        const mapping layout{typename M::extents_type(extents)};
        for (int axis = 0; axis < given.rank() && given.size() != 0; ++axis) {
            const auto needed = layout.stride(static_cast<std::size_t>(axis));
            if (given.extents()[axis] > 1 && std::cmp_not_equal(needed, steps[axis]))
                detail::refuse(who, "axis {} has stride {}, but the layout needs {}; use layout_stride", axis,
                               steps[axis], needed);
        }
        return M(x.data(), layout);
    }
}

} // namespace tensorops
