// The reference evaluator's tensor: f64 elements, each with a bound on how far a right answer may be from it.
#pragma once

#include <tensorops/core/dtype.hpp>

#include <cmath>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <vector>

namespace reference {

using tensorops::dtype;

/// Extents, or one position per axis.
using index = std::vector<std::int64_t>;

/// Thrown where the library must refuse the call.
struct refusal : std::runtime_error {
    using std::runtime_error::runtime_error;
};

inline void require(bool holds, const char* otherwise) {
    if (!holds) throw refusal(otherwise);
}

/// An exact value, and the error that rounding may have put in the library's. An infinite error means that any answer
/// is right, as when a comparison was too close to call.
struct number {
    double value = 0;
    double error = 0;
};

inline constexpr number unknown{0, INFINITY};

inline std::int64_t product(const index& extents) {
    std::int64_t total = 1;
    for (const std::int64_t extent : extents) total *= extent;
    return total;
}

/// Calls `visit` at every position, in row-major order.
inline void for_each_index(const index& extents, const std::function<void(const index&)>& visit) {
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

    array() = default;
    array(double x) : type(dtype::f64), elements{{x}}, is_number(true) {}
    array(int x) : type(dtype::i64), elements{{static_cast<double>(x)}}, is_number(true) {}
    array(dtype element, const index& all, const std::function<number(const index&)>& make)
        : type(element), extents(all) {
        for_each_index(all, [&](const index& at) { elements.push_back(make(at)); });
    }

    int rank() const { return static_cast<int>(extents.size()); }

    /// An axis that may count from the end, counted from 0.
    int axis(std::int64_t k) const {
        require(-rank() <= k && k < rank(), "no such axis");
        return static_cast<int>(k < 0 ? k + rank() : k);
    }
    std::int64_t extent(std::int64_t k) const { return extents[axis(k)]; }

    /// The element at `at`, which may be a position in a shape that this one broadcasts to.
    number operator[](const index& at) const {
        std::int64_t flat = 0;
        for (int k = 0; k < rank(); ++k) flat = flat * extents[k] + (extents[k] == 1 ? 0 : at[at.size() - rank() + k]);
        return elements.at(flat);
    }
};

/// Copies a host tensor or view of any layout.
template <class Tensor>
array from(const Tensor& x) {
    index extents;
    index strides;
    for (int k = 0; k < x.rank(); ++k) extents.push_back(x.extent(k)), strides.push_back(x.stride(k));
    return {tensorops::dtype_of<typename Tensor::value_type>, extents, [&](const index& at) {
                std::int64_t offset = 0;
                for (std::size_t k = 0; k < at.size(); ++k) offset += at[k] * strides[k];
                return number{static_cast<double>(x.data()[offset])};
            }};
}

} // namespace reference
