// What the GPU examples share: made-up inputs, and the check of a result against the host's.
#pragma once

#include <tensorops/tensorops.hpp>

#include <cmath>
#include <iostream>

/// Fills a tensor with numbers from -1 to 1.
template <class Tensor>
void fill(Tensor& x, float phase) {
    for (std::int64_t i = 0; i < x.size(); ++i) x.data()[i] = std::sin(phase + 0.37F * static_cast<float>(i));
}

/// Says whether the two agree, and gives the program's exit status.
template <class Tensor>
int compare(const Tensor& from_gpu, const Tensor& from_host) {
    std::int64_t wrong = 0;
    for (std::int64_t i = 0; i < from_host.size(); ++i) {
        const float wanted = from_host.data()[i];
        if (!(std::abs(from_gpu.data()[i] - wanted) <= 1e-4F * std::abs(wanted) + 1e-6F)) ++wrong;
    }
    std::cout << from_host.size() - wrong << " of " << from_host.size() << " elements agree with the host\n";
    return wrong == 0 ? 0 : 1;
}
