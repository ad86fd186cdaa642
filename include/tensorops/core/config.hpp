// The few macros that differ between compilers and targets.
#pragma once

#include <tensorops/core/abi.hpp>

#if defined(__HIP__) || defined(__CUDACC__)
/// Marks a function that kernels call as well as host code.
#define TENSOROPS_HOST_DEVICE __attribute__((host)) __attribute__((device))
/// For an element type through which kernels reach memory that their users see as a vendor's type.
#define TENSOROPS_MAY_ALIAS __attribute__((may_alias))
#else
#define TENSOROPS_HOST_DEVICE
#define TENSOROPS_MAY_ALIAS
#endif

#if defined(__HIP_DEVICE_COMPILE__) || defined(__CUDA_ARCH__)
/// Defined while a GPU compiler is compiling for the device.
#define TENSOROPS_DEVICE_PASS 1
#endif

#if defined(TENSOROPS_LOOSE_MATH) && !defined(TENSOROPS_DEVICE_PASS) && !defined(TENSOROPS_ALLOW_FAST_MATH)
#warning "tensorops: -ffast-math (or -Ofast, -ffinite-math-only, -funsafe-math-optimizations) makes results wrong \
for NaN, infinities and subnormal numbers. Add -fno-fast-math for this file, or define TENSOROPS_ALLOW_FAST_MATH"
#endif

#if defined(__clang__) && !defined(TENSOROPS_DEVICE_PASS) && (defined(__x86_64__) || __clang_major__ >= 16)
/// The code between these two is not reordered, whatever the flags. It does not bring back NaN or infinities.
#define TENSOROPS_BEGIN_IEEE _Pragma("float_control(precise, on, push)")
#define TENSOROPS_END_IEEE _Pragma("float_control(pop)")
#else
// g++'s pragma would stop the library's code and its user's ops from being inlined into one another.
#define TENSOROPS_BEGIN_IEEE
#define TENSOROPS_END_IEEE
#endif

/// For the small functions that a loop body is assembled from. Without optimisation, inlining only slows the build.
/// nvcc optimises device code whatever the host's level.
#if defined(__OPTIMIZE__) || defined(__CUDACC__)
#define TENSOROPS_INLINE __attribute__((always_inline)) inline
#else
#define TENSOROPS_INLINE inline
#endif
