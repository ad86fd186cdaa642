// The reference evaluator's tensor: exact elements, each with a bound on how far a right answer may be from it.
#pragma once

#include <reference/callback.hpp>
#include <reference/number.hpp>

#include <stdexcept>
#include <vector>

namespace reference {

/// Extents, or one position per axis.
using index = std::vector<std::int64_t>;

/// Thrown where the library must refuse the call.
struct refusal : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Thrown where the library may refuse the call or not, and nothing says what it gives.
struct unspecified : std::runtime_error {
    using std::runtime_error::runtime_error;
};

inline void require(bool holds, const char* otherwise) {
    if (!holds) throw refusal(otherwise);
}

inline std::int64_t product(const index& extents) {
    std::int64_t total = 1;
    for (const std::int64_t extent : extents) total *= extent;
    return total;
}

/// Calls `visit` at every position, in row-major order.
inline void for_each_index(const index& extents, callback<void(const index&)> visit) {
    index at(extents.size());
    for (std::int64_t left = product(extents); left > 0; --left) {
        visit(at);
        for (std::size_t k = at.size(); k-- > 0;) {
            if (++at[k] < extents[k]) break;
            at[k] = 0;
        }
    }
}

struct array {
    dtype type = dtype::f32;
    index extents;
    std::vector<number> elements; // row-major
    bool is_number = false;       // a C++ number, which does not widen tensors
    bool may_be_refused = false;  // other elements could have had a result that the type cannot hold

    array() = default;
    /// A number written in a function.
    template <tensorops::element T>
    array(T x) : type(tensorops::dtype_of<T>), elements{number_of(x)}, is_number(true) {
        if (is_integer(type) && whole_of(elements[0]) <= INT64_MAX) type = dtype::i64;
    }
    array(dtype element, const index& all, callback<number(const index&)> make) : type(element), extents(all) {
        elements.reserve(product(all));
        for_each_index(all, [&](const index& at) { elements.push_back(make(at)); });
    }

    int rank() const { return static_cast<int>(extents.size()); }

    /// An axis that may count from the end, counted from 0.
    int axis(std::int64_t k) const {
        require(-rank() <= k && k < rank(), "no such axis");
        return static_cast<int>(k < 0 ? k + rank() : k);
    }
    std::int64_t extent(std::int64_t k) const { return extents[axis(k)]; }

    /// Where in `elements` a position is. It may be one in a shape that this one broadcasts to.
    std::int64_t place_of(const index& at) const {
        const std::size_t count = extents.size();
        const std::int64_t* const own = at.data() + at.size() - count;
        const std::int64_t* const lengths = extents.data();
        std::int64_t flat = 0;
        for (std::size_t k = 0; k < count; ++k) flat = flat * lengths[k] + (lengths[k] == 1 ? 0 : own[k]);
        return flat;
    }
    number operator[](const index& at) const { return elements.at(place_of(at)); }
};

/// Copies a host tensor or view of any layout.
template <class Tensor>
array from(const Tensor& x) {
    index extents;
    index strides;
    for (int k = 0; k < x.rank(); ++k) {
        extents.push_back(x.extent(k));
        strides.push_back(x.stride(k));
    }
    return {tensorops::dtype_of<typename Tensor::value_type>, extents, [&](const index& at) {
                std::int64_t offset = 0;
                for (std::size_t k = 0; k < at.size(); ++k) offset += at[k] * strides[k];
                return number_of(x.data()[offset]);
            }};
}

} // namespace reference
