// Passes one tensor through objects built with different flags, choosing as a portable program would. Each must be
// right, and must have run its own code.
#include <tensorops/core/tensor.hpp>

#include <algorithm>
#include <cstdio>

using matrix = tensorops::tensor<float, tensorops::dyn, tensorops::dyn>;

bool newer(matrix& x);
bool baseline(matrix& x);
bool unthreaded(matrix& x);

int main() {
    matrix x({300, 203});
    const bool own_code = baseline(x) && unthreaded(x) && (__builtin_cpu_supports("avx2") ? newer(x) : baseline(x));
    const bool right = std::all_of(x.begin(), x.end(), [](float element) { return element == -3; });
    std::printf("each ran its own code: %s; the result is right: %s\n", own_code ? "yes" : "no", right ? "yes" : "no");
    return own_code && right ? 0 : 1;
}
