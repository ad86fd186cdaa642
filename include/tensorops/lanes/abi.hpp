// Picks the instruction set, and names the inline namespace that keeps differently built objects apart.
#pragma once

#include <tensorops/core/config.hpp>

// TENSOROPS_GENERIC_LANES=4, 8 or 16 forces that many lanes on the compiler's generic vectors, so that the
// logic of any width can be tested on any machine.
#if defined(TENSOROPS_GENERIC_LANES)
#define TENSOROPS_LANES TENSOROPS_GENERIC_LANES
#pragma GCC diagnostic ignored "-Wpsabi"
#elif defined(__AVX512F__) && defined(__AVX512BW__) && defined(__AVX512DQ__) && defined(__AVX512VL__)
#define TENSOROPS_X86 512
#define TENSOROPS_LANES 16
#elif defined(__AVX2__)
#define TENSOROPS_X86 256
#define TENSOROPS_LANES 8
#elif defined(__x86_64__)
#define TENSOROPS_X86 128
#define TENSOROPS_LANES 4
#elif defined(__aarch64__) && defined(__ARM_NEON)
#define TENSOROPS_NEON 1
#define TENSOROPS_LANES 4
#else
#define TENSOROPS_LANES 4
#endif

#ifndef TENSOROPS_X86
/// The register width in bits where x86 instructions are used, else 0.
#define TENSOROPS_X86 0
#endif

// The name follows what the compiler may emit, which is more than what this library asks for.
#if defined(__AVX512FP16__)
#define TENSOROPS_ABI_SET avx512fp16
#elif defined(__AVX512VBMI__)
#define TENSOROPS_ABI_SET avx512vbmi
#elif defined(__AVX512F__)
#define TENSOROPS_ABI_SET avx512
#elif defined(__AVX2__) && defined(__BMI2__)
#define TENSOROPS_ABI_SET avx2bmi
#elif defined(__AVX2__)
#define TENSOROPS_ABI_SET avx2
#elif defined(__AVX__)
#define TENSOROPS_ABI_SET avx
#elif defined(__SSE4_2__)
#define TENSOROPS_ABI_SET sse42
#elif defined(__SSE4_1__)
#define TENSOROPS_ABI_SET sse41
#elif defined(__SSE3__)
#define TENSOROPS_ABI_SET sse3
#elif defined(__SSE2__)
#define TENSOROPS_ABI_SET sse2
#elif defined(__ARM_FEATURE_SVE)
#define TENSOROPS_ABI_SET sve
#elif defined(__ARM_NEON)
#define TENSOROPS_ABI_SET neon
#else
#define TENSOROPS_ABI_SET plain
#endif

#if defined(__FMA__) && defined(__F16C__)
#define TENSOROPS_ABI_EXTRAS _fma_f16c
#elif defined(__FMA__)
#define TENSOROPS_ABI_EXTRAS _fma
#elif defined(__F16C__)
#define TENSOROPS_ABI_EXTRAS _f16c
#else
#define TENSOROPS_ABI_EXTRAS
#endif

#ifdef TENSOROPS_GENERIC_LANES
#define TENSOROPS_ABI_WIDTH _generic
#else
#define TENSOROPS_ABI_WIDTH _x
#endif

#if defined(__HIP__)
#define TENSOROPS_ABI_MODE _hip
#elif defined(__CUDACC__)
#define TENSOROPS_ABI_MODE _cuda
#else
#define TENSOROPS_ABI_MODE _host
#endif

// HIP's device pass never sees _OPENMP, and both passes must give a kernel the same name.
#if defined(_OPENMP) && !defined(__HIP__)
#define TENSOROPS_ABI_THREADS _openmp
#else
#define TENSOROPS_ABI_THREADS
#endif

#define TENSOROPS_ABI_PASTE(a, b, c, d, e, f) a##b##c##d##e##f
#define TENSOROPS_ABI_JOIN(...) TENSOROPS_ABI_PASTE(__VA_ARGS__)

/// The inline namespace of all code that depends on the build flags, such as `avx2bmi_fma_f16c_x8_host`.
#define TENSOROPS_ABI                                                                                                  \
    TENSOROPS_ABI_JOIN(TENSOROPS_ABI_SET, TENSOROPS_ABI_EXTRAS, TENSOROPS_ABI_WIDTH, TENSOROPS_LANES,                  \
                       TENSOROPS_ABI_MODE, TENSOROPS_ABI_THREADS)
