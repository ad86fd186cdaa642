// Making tensors for tests, and comparing them.
#pragma once

#include <tensorops/tensorops.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <vector>

namespace to = tensorops;
using to::dyn;
using to::value;

namespace test {

template <class T>
using vector = to::tensor<T, dyn>;
template <class T>
using matrix = to::tensor<T, dyn, dyn>;

inline constexpr double inf = INFINITY;
inline constexpr double nan = NAN;

/// A tensor with these elements, in row-major order.
template <class Tensor>
Tensor filled(const typename Tensor::extents_type& extents,
              std::initializer_list<typename Tensor::value_type> elements) {
    Tensor x(extents);
    REQUIRE(x.size() == static_cast<std::int64_t>(elements.size()));
    auto* next = x.data();
    for (const auto element : elements) *next++ = element;
    return x;
}

template <class T>
vector<T> vector_of(std::initializer_list<T> elements) {
    return filled<vector<T>>({elements.size()}, elements);
}

/// A tensor of seeded numbers from `low` up to `high`.
template <class Tensor>
Tensor random(const typename Tensor::extents_type& extents, std::uint64_t seed = 1, double low = -2, double high = 2) {
    Tensor x(extents);
    for (auto& element : x) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        element =
            static_cast<typename Tensor::value_type>(low + (high - low) * static_cast<double>(seed >> 11) * 0x1p-53);
    }
    return x;
}

/// The elements of a row-major tensor or view.
template <class Tensor>
std::vector<double> elements(const Tensor& x) {
    static_assert(!Tensor::is_strided);
    return std::vector<double>(x.data(), x.data() + x.size());
}

/// Checks that each element is within `tolerance * (1 + |wanted|)`. NaN and infinities must match.
inline void check_near(const std::vector<double>& got, const std::vector<double>& wanted, double tolerance = 0) {
    REQUIRE(got.size() == wanted.size());
    std::size_t i = 0;
    while (i < got.size() &&
           (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i])) ||
            (std::isfinite(wanted[i]) && std::abs(got[i] - wanted[i]) <= tolerance * (1 + std::abs(wanted[i])))))
        ++i;
    CHECK_MESSAGE(i == got.size(), "element ", i, " is ", i < got.size() ? got[i] : 0, ", not ",
                  i < got.size() ? wanted[i] : 0);
}

template <to::detail::tensor_like Tensor>
void check_near(const Tensor& got, const std::vector<double>& wanted, double tolerance = 0) {
    check_near(elements(got), wanted, tolerance);
}

} // namespace test
