// One element of the reference evaluator: a real number with a bound on its error, or an exact integer.
#pragma once

#include <tensorops/core/dtype.hpp>

#include <cmath>
#include <cstdint>

namespace reference {

using tensorops::dtype;

/// Holds every signed and unsigned 64-bit integer, and their sums.
using whole = __int128;

/// An exact value, and the error that rounding may have put in the library's. An infinite error means that any answer
/// is right, as when a comparison was too close to call.
struct number {
    double value = 0;
    double error = 0;
    int rest = 0; // what a 64-bit integer has beyond the nearest double
};

inline constexpr number unknown{0, INFINITY};

inline bool is_exact(number x) { return x.error == 0; }
inline bool is_known(number x) { return x.error < INFINITY; }

inline number number_of(whole n) {
    const auto nearest = static_cast<double>(n);
    return {.value = nearest, .rest = static_cast<int>(n - static_cast<whole>(nearest))};
}

template <tensorops::element T>
number number_of(T x) {
    if constexpr (std::is_integral_v<T>)
        return number_of(static_cast<whole>(x));
    else
        return {static_cast<double>(x)};
}

/// `x` must be an integer.
inline whole whole_of(number x) { return static_cast<whole>(x.value) + x.rest; }

/// The value in a type that can compare any integer with any double.
inline long double precise(number x) { return x.rest == 0 ? x.value : static_cast<long double>(x.value) + x.rest; }

} // namespace reference
