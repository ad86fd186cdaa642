// Views of mdspans and mdspans of views. It names neither implementation, so it serves the standard's and Kokkos's.
#pragma once

#include <tensorops/any_view.hpp>
#include <tensorops/execute/overlap.hpp>

namespace tensorops {

namespace detail {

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
            first, {m.extent(Axis)...}, {m.stride(Axis)...});
}

} // namespace detail

/// A `view` of an mdspan with `layout_right`, or a `strided_view` of any other. Static extents stay static.
template <detail::plain_mdspan M>
auto from_mdspan(const M& m) {
    return detail::view_of_mdspan(m, std::make_index_sequence<M::rank()>{});
}

/// A tensor or view as the mdspan `M`. The element type and rank are checked at compile time, and the extents and
/// strides at the call.
template <detail::plain_mdspan M, class X, class Tensor = std::remove_cvref_t<X>>
    requires(detail::tensor_like<Tensor> && (std::is_lvalue_reference_v<X> || detail::owns_nothing<Tensor>))
M to_mdspan(X&& x) {
    static_assert(std::is_convertible_v<decltype(x.data()), typename M::element_type*>,
                  "tensorops: the mdspan has another element type, or is not const where the tensor is");
    static_assert(M::rank() == Tensor::rank(), "tensorops: the mdspan has another rank");
    constexpr const char* who = "to_mdspan";
    using index = typename M::index_type;
    using mapping = typename M::mapping_type;
    using numbers = std::array<index, M::rank()>;

    const any_view given(x);
    numbers extents{};
    numbers strides{};
    std::int64_t reach = 1;
    for (int axis = 0; axis < given.rank(); ++axis) {
        const auto k = static_cast<std::size_t>(axis);
        const std::int64_t extent = given.extents()[axis];
        // An mdspan's strides are positive even where they are never used.
        const std::int64_t stride = extent > 1 && given.size() != 0 ? given.strides()[axis] : 1;
        if (!detail::mdspan_bounds<M>(k).contains(extent))
            detail::refuse(who, "extent {} was given for axis {}, but its type says {}", extent, axis,
                           M::static_extent(k));
        if (stride <= 0) detail::refuse(who, "axis {} has stride {}, but an mdspan's are positive", axis, stride);
        if (extent > 1) reach = detail::saturating_add(reach, detail::saturating_multiply(extent - 1, stride));
        if (!std::in_range<index>(reach)) detail::refuse(who, "the offsets do not fit the mdspan's index type");
        extents[k] = static_cast<index>(extent), strides[k] = static_cast<index>(stride);
    }

    if constexpr (M::rank() == 0) {
        return M(x.data(), mapping());
    } else if constexpr (std::is_constructible_v<mapping, typename M::extents_type, numbers>) {
        if (detail::overlaps_itself({x.data(), 1, given.rank(), given.extents().begin(), given.strides().begin()}))
            detail::refuse(who, "the strides reach one element from two indices");
        return M(x.data(), mapping(typename M::extents_type(extents), strides));
    } else {
        const mapping layout{typename M::extents_type(extents)};
        for (std::size_t k = 0; k < M::rank(); ++k)
            if (extents[k] > 1 && given.size() != 0 && layout.stride(k) != strides[k])
                detail::refuse(who, "axis {} has stride {}, but the layout needs {}; use layout_stride", k, strides[k],
                               layout.stride(k));
        return M(x.data(), layout);
    }
}

} // namespace tensorops
