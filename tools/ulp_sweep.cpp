// Measures each function's worst error over the float values, and fails if one is past its bound.
// Usage: ulp_sweep [STRIDE [FUNCTION...]]. A stride of 1 takes all 2^32 values; the default is a quick sample.
#include "../tests/lanes/accuracy.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <string_view>
#include <vector>

namespace {

namespace to = tensorops;

struct sweep {
    std::uint64_t stride = 16411;
    std::vector<std::string_view> chosen;
    std::vector<std::string_view> known;
    bool passed = true;

    /// Prints the largest error(x, function(x)) as a row of a Markdown table.
    template <class Function, class Error>
    void measure(const char* name, const char* unit, double bound, Function function, Error error) {
        known.emplace_back(name);
        if (!chosen.empty() && std::ranges::count(chosen, name) == 0) return;
        double worst = 0;
        float worst_at = 0;
        std::array<float, 1024> in{};
        std::array<float, 1024> out{};
        for (std::uint64_t next = 0; next < (std::uint64_t{1} << 32);) {
            for (float& x : in) {
                x = __builtin_bit_cast(float, static_cast<std::uint32_t>(next));
                next += stride;
            }
            for (std::size_t i = 0; i < in.size(); i += to::detail::simd_lanes)
                to::detail::store(&out[i], function(to::detail::load(&in[i])));
            for (std::size_t i = 0; i < in.size(); ++i) {
                const double size = error(static_cast<double>(in[i]), out[i]);
                if (size > worst) {
                    worst = size;
                    worst_at = in[i];
                }
            }
        }
        passed = passed && worst <= bound;
        std::printf("| %s | %.3g %s | %.9g | %llu |%s\n", name, worst, unit, worst_at,
                    static_cast<unsigned long long>(stride), worst <= bound ? "" : " PAST THE BOUND");
        std::fflush(stdout);
    }

    template <class T>
    void measure_rounding(const char* name) {
        measure(
            name, "ULP", 0, [](auto x) { return to::detail::round_to<T>(x); },
            [](double x, float result) {
                const float exact = accuracy::exactly_rounded<T>(x);
                const float scalar = T(static_cast<float>(x));
                return accuracy::identical(result, exact) && accuracy::identical(scalar, exact) ? 0 : accuracy::failed;
            });
    }
};

} // namespace

int main(int argc, char** argv) {
    sweep all;
    if (argc > 1) {
        const std::string_view text = argv[1];
        const auto [end, error] = std::from_chars(text.begin(), text.end(), all.stride);
        if (error != std::errc{} || end != text.end() || all.stride == 0 || all.stride > (1U << 22)) {
            std::fprintf(
                stderr,
                "ulp_sweep: the stride must be 1 to 4194304, not '%s'\nusage: ulp_sweep [STRIDE [FUNCTION...]]\n",
                argv[1]);
            return 2;
        }
        all.chosen.assign(argv + 2, argv + argc);
    }
    std::printf("| Function | Worst error | At | Stride |\n|---|---|---|---|\n");
    accuracy::for_each_function([&](const char* name, auto function, auto reference) {
        all.measure(name, "ULP", accuracy::ulp_bound, function, [&](double x, float result) {
            return accuracy::ulp_error(result, static_cast<double>(reference(x)));
        });
    });
    all.measure(
        "gelu", "absolute", accuracy::gelu_bound, [](auto x) { return to::gelu(x); },
        [](double x, float result) { return accuracy::absolute_error(result, accuracy::exact_gelu(x)); });
    all.measure_rounding<to::half>("half");
    all.measure_rounding<to::bfloat16>("bfloat16");
    for (const std::string_view name : all.chosen) {
        if (std::ranges::count(all.known, name) > 0) continue;
        std::fprintf(stderr, "ulp_sweep: there is no function '%.*s'\n", static_cast<int>(name.size()), name.data());
        return 2;
    }
    return all.passed ? 0 : 1;
}
