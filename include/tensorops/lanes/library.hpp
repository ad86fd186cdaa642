// Hands a function over to the device's or the host's maths library, outside constant expressions.
// These are macros because the libraries' functions can only be reached by name.
#pragma once

#include <tensorops/lanes/simd.hpp>

#ifdef TENSOROPS_DEVICE_PASS

/// In a kernel, returns what the device's library gives for scalars of type V.
#define TENSOROPS_RETURN_ON_DEVICE(V, function, ...)                                                                   \
    if constexpr (!detail::is_simd<V>) {                                                                               \
        if (!__builtin_is_constant_evaluated()) {                                                                      \
            if constexpr (detail::has_float_lanes<V>)                                                                  \
                return ::function##f(__VA_ARGS__);                                                                     \
            else                                                                                                       \
                return ::function(__VA_ARGS__);                                                                        \
        }                                                                                                              \
    }
#define TENSOROPS_RETURN_FROM_LIBRARY TENSOROPS_RETURN_ON_DEVICE
#define TENSOROPS_LIBRARY_FUNCTION(function) [](auto... lane) { return ::function(static_cast<double>(lane)...); }

#else

#define TENSOROPS_RETURN_ON_DEVICE(V, function, ...)

/// As TENSOROPS_RETURN_ON_DEVICE, and on the host returns libm's result for lanes of double.
#define TENSOROPS_RETURN_FROM_LIBRARY(V, function, ...)                                                                \
    if constexpr (!detail::has_float_lanes<V>) {                                                                       \
        if (!__builtin_is_constant_evaluated())                                                                        \
            return detail::lane_by_lane(TENSOROPS_LIBRARY_FUNCTION(function), __VA_ARGS__);                            \
    }

/// The library's function of doubles, as an object.
#define TENSOROPS_LIBRARY_FUNCTION(function) [](auto... lane) { return __builtin_##function(lane...); }

#endif
