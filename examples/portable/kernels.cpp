// An ordinary source file. Its build makes a version of each function for each instruction set.
#include "kernels.hpp"

constexpr auto rms = [](to::value x, to::value scale) { return x * rsqrt(reduce_mean(x * x, {-1}) + 1e-6F) * scale; };

void normalize(const to::pooled_host& executor, to::view<float, to::dyn, to::dyn> x,
               to::view<const float, to::dyn> scale) {
    to::run_into(executor, rms, x, x, scale);
}

int lanes() { return sizeof(to::simd<float>) / sizeof(float); }
