// Passes one tensor through objects built with different flags. Each must be right, and must have run its own code.
#include <tensorops/core/tensor.hpp>

#include <algorithm>
#include <cstdio>

using matrix = tensorops::tensor<float, tensorops::dyn, tensorops::dyn>;

bool native(matrix& x);
bool baseline(matrix& x);
bool threaded(matrix& x);

int main() {
    matrix x({300, 203});
    const bool own_code = native(x) && baseline(x) && threaded(x);
    const bool right = std::all_of(x.begin(), x.end(), [](float element) { return element == -3; });
    std::printf("each ran its own code: %s; the result is right: %s\n", own_code ? "yes" : "no", right ? "yes" : "no");
    return own_code && right ? 0 : 1;
}
