// Picks the instruction set, and names the inline namespace that keeps differently built objects apart.
#pragma once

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

// The name follows what the compiler may emit, which is more than what this library asks for: a digit for each feature.
// TENSOROPS_BIT gives 1 for a macro that is defined as 1, and otherwise 0.
#define TENSOROPS_SECOND(first, second, ...) second
#define TENSOROPS_COMMA_IF_1 ,
#define TENSOROPS_BIT_AFTER(comma) TENSOROPS_SECOND(comma 1, 0, ) // NOLINT(bugprone-macro-parentheses)
#define TENSOROPS_BIT_OF(expanded) TENSOROPS_BIT_AFTER(TENSOROPS_COMMA_IF_##expanded)
#define TENSOROPS_BIT(macro) TENSOROPS_BIT_OF(macro)
#define TENSOROPS_PASTE(a, b, c, d, e, f) a##b##c##d##e##f
#define TENSOROPS_JOIN(...) TENSOROPS_PASTE(__VA_ARGS__)
#define TENSOROPS_BITS(a, b, c, d, e, f)                                                                               \
    TENSOROPS_JOIN(TENSOROPS_BIT(a), TENSOROPS_BIT(b), TENSOROPS_BIT(c), TENSOROPS_BIT(d), TENSOROPS_BIT(e),           \
                   TENSOROPS_BIT(f))

#ifdef __aarch64__
#define TENSOROPS_ABI_FEATURES                                                                                         \
    TENSOROPS_BITS(__ARM_FEATURE_SVE, __ARM_FEATURE_SVE2, __ARM_FEATURE_DOTPROD, __ARM_FEATURE_FP16_VECTOR_ARITHMETIC, \
                   __ARM_FEATURE_SHA3, __ARM_FEATURE_MATMUL_INT8)
#else
#define TENSOROPS_ABI_FEATURES                                                                                         \
    TENSOROPS_JOIN(                                                                                                    \
        TENSOROPS_BITS(__SSE3__, __SSSE3__, __SSE4_1__, __SSE4_2__, __SSE4A__, __POPCNT__),                            \
        TENSOROPS_BITS(__AVX__, __AVX2__, __FMA__, __F16C__, __AVXVNNI__, __GFNI__),                                   \
        TENSOROPS_BITS(__BMI__, __BMI2__, __LZCNT__, __MOVBE__, __ADX__, __APX_F__),                                   \
        TENSOROPS_BITS(__AVX512F__, __AVX512VBMI__, __AVX512VBMI2__, __AVX512VNNI__, __AVX512BF16__, __AVX512FP16__),  \
        , )
#endif

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || __FINITE_MATH_ONLY__
/// Defined where the compiler may reorder floating-point arithmetic, or take it that NaN and infinities never occur.
#define TENSOROPS_LOOSE_MATH 1
#endif

// A GPU compiler's two passes may differ in this, and both must give a kernel the same name.
#if defined(TENSOROPS_LOOSE_MATH) && !defined(__HIP__) && !defined(__CUDACC__)
#define TENSOROPS_ABI_MATH _loose_
#else
#define TENSOROPS_ABI_MATH _
#endif

#ifdef TENSOROPS_GENERIC_LANES
#define TENSOROPS_ABI_WIDTH generic
#else
#define TENSOROPS_ABI_WIDTH x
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

/// The inline namespace that holds the library's code, such as `x8_host_111101111100111100000000`. The linker keeps one
/// copy of each inline function of a name, so without it an old processor could be sent into a newer one's code.
#define TENSOROPS_ABI                                                                                                  \
    TENSOROPS_JOIN(TENSOROPS_ABI_WIDTH, TENSOROPS_LANES, TENSOROPS_ABI_MODE, TENSOROPS_ABI_THREADS,                    \
                   TENSOROPS_ABI_MATH, TENSOROPS_ABI_FEATURES)

#define TENSOROPS_QUOTE_AS_IS(name) #name
#define TENSOROPS_QUOTE(name) TENSOROPS_QUOTE_AS_IS(name)

/// The same for one function outside that namespace. Types that differently built objects pass to one another, such as
/// tensors, must keep their names, so their members carry this.
#define TENSOROPS_PER_BUILD __attribute__((abi_tag(TENSOROPS_QUOTE(TENSOROPS_ABI))))

// nvcc applies the attribute twice to a member template of a class template, and then warns that one is ignored.
#ifdef __NVCC__
#pragma nv_diag_suppress 2648
#endif
