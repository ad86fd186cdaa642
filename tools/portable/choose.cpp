// The part of a portable object that picks one of its builds. It is compiled for plain x86-64, and runs before any
// static initialiser. separate.awk writes the tables, and the code that calls it.
#include <cpuid.h>
#include <strings.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace tensorops::detail::portable {

enum build : std::uint8_t { x86_64, x86_64_v3, x86_64_v4, builds };

struct function_list {
    void (*const* first)();
    std::int64_t count;
};

namespace {

bool has_all(unsigned word, unsigned bits) { return (word & bits) == bits; }

/// The levels of the x86-64 psABI. A processor's registers count only if the system saves them.
build best_supported() {
    unsigned a = 0;
    unsigned b = 0;
    unsigned c = 0;
    unsigned d = 0;
    constexpr unsigned of_v2 = bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B;
    constexpr unsigned of_v3 = bit_AVX | bit_FMA | bit_F16C | bit_MOVBE | bit_OSXSAVE;
    if (__get_cpuid(1, &a, &b, &c, &d) == 0 || !has_all(c, of_v2 | of_v3)) return x86_64;
    if (__get_cpuid(0x80000001, &a, &b, &c, &d) == 0 || !has_all(c, bit_LAHF_LM | bit_LZCNT)) return x86_64;
    if (__get_cpuid_count(7, 0, &a, &b, &c, &d) == 0 || !has_all(b, bit_AVX2 | bit_BMI | bit_BMI2)) return x86_64;
    unsigned saved = 0;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    constexpr unsigned ymm_state = 0x06;
    constexpr unsigned zmm_state = 0xE0;
    if (!has_all(saved, ymm_state)) return x86_64;
    constexpr unsigned of_v4 = bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL;
    return has_all(b, of_v4) && has_all(saved, zmm_state) ? x86_64_v4 : x86_64_v3;
}

build best_allowed() {
    const char* const cap = std::getenv("TENSOROPS_MAX_ISA"); // NOLINT(concurrency-mt-unsafe): at start-up
    if (cap == nullptr || *cap == 0) return x86_64_v4;
    constexpr struct {
        const char* name;
        build most;
    } known[] = {{"x86-64", x86_64}, {"x86-64-v2", x86_64}, {"x86-64-v3", x86_64_v3}, {"x86-64-v4", x86_64_v4},
                 {"sse2", x86_64},   {"avx2", x86_64_v3},   {"avx512", x86_64_v4}};
    for (const auto& each : known)
        if (::strcasecmp(cap, each.name) == 0) return each.most;
    std::fprintf(stderr, "tensorops: TENSOROPS_MAX_ISA is \"%s\", not x86-64, x86-64-v3 or x86-64-v4; using x86-64\n",
                 cap);
    return x86_64;
}

} // namespace

/// A program's portable objects have one of these between them, so they choose alike and warn once.
__attribute__((weak)) int chosen_build = -1;

#pragma GCC visibility push(hidden)
extern "C" {

extern void* tensorops_portable_slots[];
extern void* const tensorops_portable_targets[][builds];
extern const std::int64_t tensorops_portable_entries;

void tensorops_portable_choose() {
    if (chosen_build < 0) {
        const build supported = best_supported();
        const build allowed = best_allowed();
        chosen_build = supported < allowed ? supported : allowed;
    }
    for (std::int64_t i = 0; i < tensorops_portable_entries; ++i)
        tensorops_portable_slots[i] = tensorops_portable_targets[i][chosen_build];
}

void tensorops_portable_initialise(const function_list* lists) {
    tensorops_portable_choose(); // this list may have the same priority
    for (std::int64_t i = 0; i < lists[chosen_build].count; ++i) lists[chosen_build].first[i]();
}

void tensorops_portable_finalise(const function_list* lists) {
    for (std::int64_t i = lists[chosen_build].count; i-- > 0;) lists[chosen_build].first[i]();
}
}
#pragma GCC visibility pop

} // namespace tensorops::detail::portable
