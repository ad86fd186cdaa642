// The few macros that differ between compilers and targets.
#pragma once

#if defined(__HIP__) || defined(__CUDACC__)
/// Marks a function that kernels call as well as host code.
#define TENSOROPS_HOST_DEVICE __attribute__((host)) __attribute__((device))
#else
#define TENSOROPS_HOST_DEVICE
#endif

#if defined(__HIP_DEVICE_COMPILE__) || defined(__CUDA_ARCH__)
/// Defined while a GPU compiler is compiling for the device.
#define TENSOROPS_DEVICE_PASS 1
#endif

/// For the small functions that a loop body is assembled from. Without optimisation, inlining only slows the build.
/// nvcc optimises device code whatever the host's level.
#if defined(__OPTIMIZE__) || defined(__CUDACC__)
#define TENSOROPS_INLINE __attribute__((always_inline)) inline
#else
#define TENSOROPS_INLINE inline
#endif
