// A view whose element type and rank are known only at run time, as a framework hands them over.
#pragma once

#include <tensorops/core/sequence.hpp>

namespace tensorops {

/// Elements of any type, rank and strides. To compute with them, get a typed view from `as` or `dispatch`.
class any_view {
public:
    /// Strides count elements, and none means row-major. Elements given as const stay read-only.
    TENSOROPS_PER_BUILD any_view(const void* first, tensorops::dtype type, const axis_list& extents,
                                 const axis_list& strides = {})
        : data_(first), type_(type), extents_(extents), strides_(strides) {
        if (extents.overflowed() || strides.overflowed())
            detail::refuse(name, "a tensor has at most {} axes", max_rank);
        if (!strides.empty() && strides.size() != rank())
            detail::refuse(name, "there are {} extent(s), but {} stride(s)", rank(), strides.size());
        std::int64_t bytes = size_of(type);
        if (strides.empty()) strides_ = extents;
        for (int axis = rank() - 1; axis >= 0; --axis) {
            if (extents[axis] < 0) detail::refuse(name, "extent {} of axis {} is negative", extents[axis], axis);
            if (strides.empty()) strides_[axis] = bytes / size_of(type);
            bytes = detail::saturating_multiply(bytes, detail::larger<std::int64_t>(extents[axis], 1));
        }
        if (bytes == INT64_MAX) detail::refuse(name, "the extents overflow a 64-bit size");
        if (size() != 0 && reinterpret_cast<std::uintptr_t>(first) % static_cast<unsigned>(size_of(type)) != 0)
            detail::refuse(name, "the address is not a multiple of the element's size, {}", size_of(type));
    }
    TENSOROPS_PER_BUILD any_view(void* first, tensorops::dtype type, const axis_list& extents,
                                 const axis_list& strides = {})
        : any_view(static_cast<const void*>(first), type, extents, strides) {
        is_writable_ = true;
    }
    /// Views a tensor, a view, or a vector, array or span of numbers.
    template <class X, class Tensor = detail::tensor_type<std::remove_reference_t<X>>>
        requires(detail::tensor_like<Tensor> &&
                 (std::is_lvalue_reference_v<X> || detail::owns_nothing<std::remove_const_t<X>>))
    TENSOROPS_PER_BUILD any_view(X&& x) : any_view(erased(detail::as_tensor(x))) {}

    const void* data() const { return data_; }
    tensorops::dtype dtype() const { return type_; }
    TENSOROPS_PER_BUILD int rank() const { return extents_.size(); }
    const axis_list& extents() const { return extents_; }
    const axis_list& strides() const { return strides_; }
    bool is_writable() const { return is_writable_; }
    /// The number of elements.
    TENSOROPS_PER_BUILD std::int64_t size() const {
        std::int64_t total = 1;
        for (const std::int64_t extent : extents_) total *= extent;
        return total;
    }
    TENSOROPS_PER_BUILD tensorops::shape shape() const {
        tensorops::shape result(type_);
        for (const std::int64_t extent : extents_) result.push_back(extent);
        return result;
    }
    /// Whether a `view` can stand for it. The stride of an axis of extent 1 does not matter.
    TENSOROPS_PER_BUILD bool is_row_major() const {
        std::int64_t step = 1;
        for (int axis = rank() - 1; axis >= 0; step *= extents_[axis--])
            if (extents_[axis] != 1 && strides_[axis] != step) return size() == 0;
        return true;
    }

    /// The same elements with leading axes of extent 1, so that code for one rank serves all lower ones.
    TENSOROPS_PER_BUILD any_view with_rank(int wanted) const {
        if (wanted < rank() || wanted > max_rank)
            detail::refuse(name, "rank {} cannot be raised to {}", rank(), wanted);
        any_view raised = *this;
        raised.extents_ = raised.strides_ = {};
        for (int axis = rank() - wanted; axis < rank(); ++axis) {
            raised.extents_.push_back(axis < 0 ? 1 : extents_[axis]);
            raised.strides_.push_back(axis < 0 ? 0 : strides_[axis]);
        }
        return raised;
    }

    /// Whether `as<View>()` would succeed.
    template <detail::tensor_like View>
    TENSOROPS_PER_BUILD bool is() const {
        static_assert(View::lives_in == memory::any, "tensorops: name a view or a strided_view");
        bool fits = type_ == dtype_of<typename View::value_type> && rank() == View::rank() &&
                    (is_writable_ || std::is_const_v<typename View::element_type>) &&
                    (View::is_strided || is_row_major());
        for (int axis = 0; fits && axis < rank(); ++axis) fits = View::bounds(axis).contains(extents_[axis]);
        return fits;
    }

    /// The elements as a `view` or `strided_view`. Its type, rank, extents, layout and constness are checked.
    template <detail::tensor_like View>
    TENSOROPS_PER_BUILD View as() const {
        if (!is<View>()) refuse_as<View>(name);
        typename View::extents_type extents;
        typename View::extents_type strides;
        for (int axis = 0; axis < View::rank(); ++axis) {
            extents.at[axis] = extents_[axis];
            strides.at[axis] = strides_[axis];
        }
        auto* first = static_cast<typename View::element_type*>(const_cast<void*>(data_));
        if constexpr (View::is_strided)
            return View(first, extents, strides);
        else
            return View(first, extents);
    }

private:
    static constexpr const char* name = "any_view";

    template <class View, class... Others, class F>
    TENSOROPS_PER_BUILD friend decltype(auto) dispatch(const any_view& x, F&& f);

    template <class X>
    TENSOROPS_PER_BUILD static any_view erased(X&& x) {
        axis_list extents;
        axis_list strides;
        for (int axis = 0; axis < x.rank(); ++axis) {
            extents.push_back(x.extent(axis));
            strides.push_back(x.stride(axis));
        }
        return {x.data(), dtype_of<typename std::remove_cvref_t<X>::value_type>, extents, strides};
    }

    template <class View>
    TENSOROPS_PER_BUILD static void write_type(detail::message& out) {
        out << (std::is_const_v<typename View::element_type> ? "" : "writable ")
            << (View::is_strided ? "" : "row-major ");
        detail::write(out, dtype_of<typename View::value_type>, {View::rank(), {0, 1, 2, 3, 4, 5, 6, 7}},
                      [](detail::symbol axis) { return View::bounds(static_cast<int>(axis)); });
    }

    template <class... Views>
    [[noreturn]] TENSOROPS_PER_BUILD void refuse_as(const char* who) const {
        detail::message out;
        out << who << ": the tensor is " << (is_writable_ ? "" : "read-only ") << (is_row_major() ? "" : "strided ");
        detail::write(out, shape());
        const char* before = ", but must be ";
        (write_type<Views>(out << std::exchange(before, " or ")), ...);
        detail::raise<invalid_argument>(out.text);
    }

    const void* data_;
    tensorops::dtype type_;
    bool is_writable_ = false;
    axis_list extents_;
    axis_list strides_;
};

/// Calls `f` with `x` as the first of the listed views that fits it, and returns what `f` does.
template <class View, class... Others, class F>
TENSOROPS_PER_BUILD decltype(auto) dispatch(const any_view& x, F&& f) {
    if (!(x.is<View>() || ... || x.is<Others>())) x.refuse_as<View, Others...>("dispatch");
    if constexpr (sizeof...(Others) != 0)
        if (!x.is<View>()) return dispatch<Others...>(x, f);
    return f(x.as<View>());
}

/// Calls `f`, a `[]<class T>() {...}`, with the listed element type that `type` names, and returns what `f` does.
template <element T, element... Others, class F>
TENSOROPS_PER_BUILD decltype(auto) dispatch(dtype type, F&& f) {
    if (!((type == dtype_of<T>) || ... || (type == dtype_of<Others>))) {
        detail::message out;
        out << "dispatch: the element type is " << name_of(type) << ", but must be " << name_of(dtype_of<T>);
        ((out << " or " << name_of(dtype_of<Others>)), ...);
        detail::raise<invalid_argument>(out.text);
    }
    if constexpr (sizeof...(Others) != 0)
        if (type != dtype_of<T>) return dispatch<Others...>(type, f);
    return f.template operator()<T>();
}

} // namespace tensorops
