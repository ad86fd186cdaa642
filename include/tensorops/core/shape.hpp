// An element type with extents: what a shape rule takes and gives.
#pragma once

#include <tensorops/core/dtype.hpp>
#include <tensorops/core/extent.hpp>

#include <iosfwd>

namespace tensorops {

namespace detail {
struct shape_state {
    dtype type = dtype::f32;
    bool is_number = false; // a C++ number, which does not widen the tensors that it meets
    bool too_many_axes = false;
    box symbols{};
    symbol_table* table = nullptr;
};
} // namespace detail

/// An element type and up to `max_rank` extents. A tensor's shape holds numbers. In a traced function some may be
/// symbols.
class shape {
public:
    TENSOROPS_PER_BUILD constexpr shape() = default;
    TENSOROPS_PER_BUILD constexpr explicit shape(tensorops::dtype element, const position& all = {}) : detail{element} {
        for (const tensorops::extent& each : all) push_back(each);
        detail.too_many_axes = all.overflowed();
    }
    TENSOROPS_PER_BUILD constexpr shape(tensorops::dtype element, const detail::box& all, detail::symbol_table* owner,
                                        bool number = false)
        : detail{element, number, false, all, owner} {}

    constexpr tensorops::dtype dtype() const { return detail.type; }
    constexpr int rank() const { return detail.symbols.rank; }
    /// A negative axis counts from the end. An axis that does not exist has extent 1, as in broadcasting.
    TENSOROPS_PER_BUILD constexpr tensorops::extent extent(std::int64_t axis) const {
        return axis < -rank() || axis >= rank()
                   ? tensorops::extent(1)
                   : tensorops::extent(detail.table, detail.symbols.at[axis < 0 ? axis + rank() : axis]);
    }
    TENSOROPS_PER_BUILD constexpr tensorops::extent operator[](std::int64_t axis) const { return extent(axis); }
    TENSOROPS_PER_BUILD constexpr position extents() const {
        position all;
        for (int axis = 0; axis < rank(); ++axis) all.push_back(extent(axis));
        return all;
    }
    /// The number of elements.
    TENSOROPS_PER_BUILD constexpr tensorops::extent size() const {
        tensorops::extent total = 1;
        for (int axis = 0; axis < rank(); ++axis) total = total * extent(axis);
        return total;
    }

    TENSOROPS_PER_BUILD constexpr shape with_dtype(tensorops::dtype element) const {
        shape result = *this;
        result.detail.type = element;
        return result;
    }
    TENSOROPS_PER_BUILD constexpr shape with_extent(int axis, const tensorops::extent& replacement) const {
        shape result = *this;
        result.detail.symbols.at[axis] = axis < rank() ? replacement.detail.symbol : 0;
        if (replacement.detail.table != nullptr) result.detail.table = replacement.detail.table;
        return result;
    }
    /// Appends an axis.
    TENSOROPS_PER_BUILD constexpr void push_back(const tensorops::extent& last) {
        if (rank() == max_rank)
            detail.too_many_axes = true;
        else
            detail.symbols.at[detail.symbols.rank++] = last.detail.symbol;
        if (last.detail.table != nullptr) detail.table = last.detail.table;
    }

    TENSOROPS_PER_BUILD friend constexpr bool operator==(const shape& a, const shape& b) {
        return a.detail.type == b.detail.type && a.detail.symbols == b.detail.symbols;
    }

    detail::shape_state detail{};
};

namespace detail::inline TENSOROPS_ABI {

/// The bounds of a computed extent as a user would write them: never negative, and `dyn` where there is no real limit.
constexpr dim loosened(dim bounds) {
    if (bounds.is_static()) return bounds;
    return bounds.max >= std::int64_t{1} << 48
               ? dyn
               : dim{larger<std::int64_t>(bounds.min, 0), larger<std::int64_t>(bounds.max, 0)};
}

constexpr void write(message& out, dim bounds) {
    if (bounds.is_static())
        out << bounds.min;
    else if (bounds.min <= 0 && bounds.max == INT64_MAX)
        out << "dyn";
    else
        out << bounds.min << ".." << bounds.max;
}

/// Writes "f32[2, 3]", with `bounds_of(symbol)` saying what is known of each extent.
template <class BoundsOf>
TENSOROPS_COLD constexpr void write(message& out, dtype type, const box& extents, const BoundsOf& bounds_of) {
    out << name_of(type) << "[";
    for (int axis = 0; axis < extents.rank; ++axis) write(out << (axis == 0 ? "" : ", "), bounds_of(extents.at[axis]));
    out << "]";
}

constexpr void write(message& out, const shape& s) {
    write(out, s.detail.type, s.detail.symbols, [&](symbol e) { return loosened(extent(s.detail.table, e).bounds()); });
}

} // namespace detail::inline TENSOROPS_ABI

/// Prints "f32[2, 3]".
template <class Traits>
TENSOROPS_PER_BUILD std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                                                 const shape& s) {
    detail::message text;
    detail::write(text, s);
    return out << text.view();
}

} // namespace tensorops
