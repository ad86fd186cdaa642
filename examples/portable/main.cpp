// Calls the kernels as any other functions. It prints the width that ran, and checks a result and a refusal.
#include "kernels.hpp"

#include <cmath>
#include <cstdio>
#include <cstring>

int main() {
    to::tensor<float, to::dyn, to::dyn> x({300, 203});
    to::tensor<float, to::dyn> scale({203});
    for (float& each : x) each = -3;
    for (float& each : scale) each = 2;

    int tasks = 0;
    const auto in_turn = [&](int count, const auto& task) {
        for (int i = 0; i < count; ++i, ++tasks) task(i);
    };
    normalize(to::with_pool(to::host{.threads = 2}, in_turn), x, scale);
    for (const float each : x)
        if (!(std::abs(each + 2) < 1e-5F) || tasks != 2) return 1;

    try {
        normalize(to::host{}, x, to::tensor<float, to::dyn>({7}));
        return 1;
    } catch (const to::invalid_argument& error) {
        if (std::strstr(error.what(), "cannot broadcast") == nullptr) return 1;
    }
    std::printf("%d lanes\n", lanes());
}
