// Tensors that do not own their elements.
#pragma once

#include <tensorops/core/no_arithmetic.hpp>
#include <tensorops/core/shape.hpp>

#include <array>
#include <utility>

namespace tensorops {

template <class T, dim... E>
class view;
template <class T, dim... E>
class strided_view;

/// Where a type's elements are, as its `lives_in` says. A view can point to any memory, and an outline has none.
enum class memory : std::uint8_t { any, host, device, none };

namespace detail {

/// Selects the constructors that copy extents one at a time.
struct by_scalars {};

/// A braced list of exactly `Rank` integers of any types.
template <int Rank>
struct integers {
    std::int64_t at[Rank == 0 ? 1 : Rank]{};

    TENSOROPS_PER_BUILD constexpr integers() = default;
    template <std::size_t... Axis>
    constexpr integers(by_scalars /*tag*/, [[maybe_unused]] const integers& other,
                       std::index_sequence<Axis...> /*axes*/)
        : at{other.at[Axis]...} {}
    template <std::convertible_to<std::int64_t>... I>
        requires(sizeof...(I) == Rank && Rank > 0 && (!std::is_floating_point_v<I> && ...))
    TENSOROPS_PER_BUILD constexpr integers(I... each) : at{static_cast<std::int64_t>(each)...} {}
    template <std::integral I>
    TENSOROPS_PER_BUILD constexpr integers(const std::array<I, Rank>& all) {
        for (int axis = 0; axis < Rank; ++axis) at[axis] = static_cast<std::int64_t>(all[axis]);
    }
};

/// Selects the constructors that trust their extents.
struct unchecked {};

/// The type and extents that views, owners and outlines share.
template <class T, dim... E>
class extents_base : public no_arithmetic {
    static_assert(element<T>, "tensorops: the element type must be a number, half, bfloat16 or an 8-bit float");
    static_assert(sizeof...(E) <= max_rank, "tensorops: a tensor has at most 8 axes");
    static_assert(((0 <= E.min && E.min <= E.max) && ...), "tensorops: a dim needs 0 <= min <= max");

public:
    using element_type = T;
    using value_type = std::remove_const_t<T>;
    using extents_type = integers<sizeof...(E)>;
    static constexpr bool is_static = (E.is_static() && ...);

    static constexpr int rank() { return sizeof...(E); }
    /// What the type says about an axis.
    TENSOROPS_PER_BUILD static constexpr dim bounds(int axis) {
        dim found;
        [[maybe_unused]] int k = 0;
        ((k++ == axis ? void(found = dim{E.min, E.max}) : void()), ...);
        return found;
    }
    /// A negative axis counts from the end.
    TENSOROPS_PER_BUILD constexpr std::int64_t extent(int axis) const {
        const int k = checked_axis(axis);
        return bounds(k).is_static() ? bounds(k).min : extents_.at[k];
    }
    TENSOROPS_PER_BUILD constexpr extents_type extents() const { return extents_; }
    /// The number of elements.
    TENSOROPS_PER_BUILD constexpr std::int64_t size() const { return product_from(0); }
    TENSOROPS_PER_BUILD constexpr tensorops::shape shape() const {
        tensorops::shape result(dtype_of<T>);
        for (int axis = 0; axis < rank(); ++axis) result.push_back(extent(axis));
        return result;
    }

protected:
    TENSOROPS_PER_BUILD constexpr extents_base() = default;
    TENSOROPS_PER_BUILD constexpr extents_base(unchecked /*tag*/, const extents_type& all) : extents_(all) {}
    TENSOROPS_PER_BUILD constexpr extents_base(const char* who, const extents_type& all) : extents_(all) {
        std::int64_t bytes = sizeof(T);
        for (int axis = 0; axis < rank(); ++axis) {
            const dim allowed = bounds(axis);
            if (!allowed.contains(all.at[axis]))
                refuse(who,
                       all.at[axis] < 0      ? "extent {} of axis {} is negative"
                       : allowed.is_static() ? "extent {} was given for axis {}, but its type says {}"
                                             : "extent {} was given for axis {}, but its type says {} to {}",
                       all.at[axis], axis, allowed.min, allowed.max);
            bytes = saturating_multiply(bytes, larger<std::int64_t>(all.at[axis], 1));
        }
        if (bytes == INT64_MAX) refuse(who, "the extents overflow a 64-bit size");
    }

    constexpr extents_base(by_scalars /*tag*/, const extents_base& other)
        : extents_(by_scalars{}, other.extents_, std::make_index_sequence<sizeof...(E)>{}) {}
    constexpr void take_extents(const extents_base& other) {
        for (int axis = 0; axis < rank(); ++axis) extents_.at[axis] = other.extents_.at[axis];
    }

    TENSOROPS_PER_BUILD static constexpr int checked_axis(int axis) {
        if (axis < -rank() || axis >= rank()) refuse("extent", "axis {} does not exist at rank {}", axis, rank());
        return axis < 0 ? axis + rank() : axis;
    }
    TENSOROPS_PER_BUILD constexpr std::int64_t product_from(int first) const {
        std::int64_t total = 1;
        for (int axis = first; axis < rank(); ++axis) total *= extent(axis);
        return total;
    }

private:
    extents_type extents_{E.min...};
};

/// nvcc spells a type for the host compiler as it was first written, and cannot spell a `dim` that is only passed on.
template <template <class, dim...> class View, class T, dim First = dyn, dim... Rest>
struct without_first {
    using type = View<T, dim{Rest.min, Rest.max}...>;
};

template <class T, std::size_t... Axis>
auto find_dynamic_view(std::index_sequence<Axis...>) -> strided_view<T, dim{0 * Axis, INT64_MAX}...>;

/// The strided view of a rank, with nothing known of its extents.
template <class T, int Rank>
using dynamic_view = decltype(find_dynamic_view<T>(std::make_index_sequence<Rank>{}));

/// Anything with elements at `data()`, extents and strides.
template <class X>
concept tensor_like = requires(const X& x) {
    X::lives_in;
    x.data();
    x.stride(0);
};

template <class I>
concept integer_like = std::integral<I> || (std::is_empty_v<I> && std::is_convertible_v<I, std::int64_t>);

/// Element access, for any `Self` with `data()` and `stride(axis)`.
template <class Self, class T, dim... E>
class view_base : public extents_base<T, E...> {
public:
    static constexpr memory lives_in = memory::any;

    constexpr T* data() const { return data_; }
    /// Indices are not checked. They may be of a class that converts to an integer, as HIP's `threadIdx.x` is.
    template <class... I>
        requires(sizeof...(I) == sizeof...(E) && (integer_like<I> && ...))
    TENSOROPS_PER_BUILD constexpr T& operator()(I... index) const {
        std::int64_t offset = 0;
        [[maybe_unused]] int axis = 0;
        ((offset += static_cast<std::int64_t>(index) * self().stride(axis++)), ...);
        return data_[offset];
    }
    /// The element at a list of indices, one per axis.
    TENSOROPS_PER_BUILD constexpr T& at(const axis_list& index) const {
        std::int64_t offset = 0;
        for (int axis = 0; axis < this->rank(); ++axis) offset += index[axis] * self().stride(axis);
        return data_[offset];
    }
    TENSOROPS_PER_BUILD constexpr integers<sizeof...(E)> strides() const { return strides_of(self()); }
    /// The part from `begin` up to `end` along one axis.
    TENSOROPS_PER_BUILD constexpr dynamic_view<T, sizeof...(E)> subview(int axis, std::int64_t begin,
                                                                        std::int64_t end) const {
        const int k = this->checked_axis(axis);
        if (begin < 0 || end < begin || end > this->extent(k))
            refuse("subview", "{} to {} is not within extent {} of axis {}", begin, end, this->extent(k), k);
        auto part = this->extents();
        part.at[k] = end - begin;
        return {unchecked{}, begin == end || this->size() == 0 ? data_ : data_ + begin * self().stride(k), part,
                strides()};
    }

protected:
    TENSOROPS_PER_BUILD constexpr view_base() = default;
    template <class Check>
    TENSOROPS_PER_BUILD constexpr view_base(Check check, T* first, const integers<sizeof...(E)>& all)
        : extents_base<T, E...>(check, all), data_(first) {}

    template <class X>
    static constexpr bool accepts() {
        if (X::rank() != sizeof...(E)) return false;
        for (int axis = 0; axis < X::rank(); ++axis)
            if (X::bounds(axis).max < view_base::bounds(axis).min || view_base::bounds(axis).max < X::bounds(axis).min)
                return false;
        return std::is_convertible_v<decltype(std::declval<X&>().data()), T*>;
    }
    template <class X>
    TENSOROPS_PER_BUILD static constexpr integers<sizeof...(E)> strides_of(const X& x) {
        integers<sizeof...(E)> all;
        for (int axis = 0; axis < X::rank(); ++axis) all.at[axis] = x.stride(axis);
        return all;
    }
    template <int Rank = sizeof...(E)>
    TENSOROPS_PER_BUILD static constexpr integers<Rank - 1> rest_of(const integers<Rank>& all) {
        integers<Rank - 1> rest;
        for (int axis = 1; axis < Rank; ++axis) rest.at[axis - 1] = all.at[axis];
        return rest;
    }

private:
    constexpr const Self& self() const { return static_cast<const Self&>(*this); }
    T* data_ = nullptr;
};

} // namespace detail

/// Row-major elements at any address aligned for `T`. Trivially copyable, and usable in kernels.
template <class T, dim... E>
class view : public detail::view_base<view<T, E...>, T, E...> {
    using base = detail::view_base<view, T, E...>;

public:
    static constexpr bool is_strided = false;

    TENSOROPS_PER_BUILD constexpr view() = default;
    TENSOROPS_PER_BUILD constexpr view(T* first, const typename base::extents_type& all) : base("view", first, all) {}
    TENSOROPS_PER_BUILD constexpr view(detail::unchecked tag, T* first, const typename base::extents_type& all)
        : base(tag, first, all) {}
    TENSOROPS_PER_BUILD constexpr explicit view(T* first)
        requires(base::is_static)
        : base(detail::unchecked{}, first, {E.min...}) {}
    /// Views an owner or another view. Extents that this type fixes are checked.
    template <class Other, class X = std::remove_reference_t<Other>>
        requires(detail::tensor_like<X> && !X::is_strided && !std::is_same_v<std::remove_const_t<X>, view> &&
                 base::template accepts<X>())
    TENSOROPS_PER_BUILD constexpr view(Other&& other) : base("view", other.data(), other.extents()) {}
    view(const view&) = default;
    // Assigning to a temporary, as in `x[i] = y[i]`, would copy no elements.
    view& operator=(const view&) & = default;
    ~view() = default;

    TENSOROPS_PER_BUILD constexpr std::int64_t stride(int axis) const {
        return this->product_from(this->checked_axis(axis) + 1);
    }
    /// A view of one rank less. The index is not checked.
    TENSOROPS_PER_BUILD constexpr auto operator[](std::int64_t i) const
        requires(sizeof...(E) > 0)
    {
        using row = typename detail::without_first<tensorops::view, T, E...>::type;
        return row(detail::unchecked{}, this->data() + i * stride(0), this->rest_of(this->extents()));
    }
};

/// Elements at any strides, counted in elements. Zero and negative strides are allowed.
template <class T, dim... E>
class strided_view : public detail::view_base<strided_view<T, E...>, T, E...> {
    using base = detail::view_base<strided_view, T, E...>;
    using integers = typename base::extents_type;

public:
    static constexpr bool is_strided = true;

    TENSOROPS_PER_BUILD constexpr strided_view() = default;
    TENSOROPS_PER_BUILD constexpr strided_view(T* first, const integers& all, const integers& steps)
        : base("strided_view", first, all), strides_(steps) {}
    TENSOROPS_PER_BUILD constexpr strided_view(detail::unchecked tag, T* first, const integers& all,
                                               const integers& steps)
        : base(tag, first, all), strides_(steps) {}
    /// Views an owner or another view. Extents that this type fixes are checked.
    template <class Other, class X = std::remove_reference_t<Other>>
        requires(detail::tensor_like<X> && !std::is_same_v<std::remove_const_t<X>, strided_view> &&
                 base::template accepts<X>())
    TENSOROPS_PER_BUILD constexpr strided_view(Other&& other)
        : strided_view(other.data(), other.extents(), base::strides_of(other)) {}
    strided_view(const strided_view&) = default;
    strided_view& operator=(const strided_view&) & = default;
    ~strided_view() = default;

    TENSOROPS_PER_BUILD constexpr std::int64_t stride(int axis) const { return strides_.at[this->checked_axis(axis)]; }
    /// A view of one rank less. The index is not checked.
    TENSOROPS_PER_BUILD constexpr auto operator[](std::int64_t i) const
        requires(sizeof...(E) > 0)
    {
        using row = typename detail::without_first<tensorops::strided_view, T, E...>::type;
        return row(detail::unchecked{}, this->data() + i * stride(0), this->rest_of(this->extents()),
                   this->rest_of(strides_));
    }

private:
    integers strides_;
};

/// A shape without data: an argument for `plan` and `output_shapes`, or for a function that reads only its shape.
template <class T, dim... E>
class outline : public detail::extents_base<T, E...> {
    using base = detail::extents_base<T, E...>;

public:
    static constexpr memory lives_in = memory::none;
    static constexpr bool is_strided = false;

    TENSOROPS_PER_BUILD constexpr outline()
        requires(base::is_static)
    = default;
    TENSOROPS_PER_BUILD constexpr explicit outline(const typename base::extents_type& all) : base("outline", all) {}
    template <std::integral I>
        requires(sizeof...(E) == 1)
    TENSOROPS_PER_BUILD constexpr explicit outline(const I (&only)[1]) : base("outline", {only[0]}) {}
};

} // namespace tensorops
