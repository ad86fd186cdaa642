// What the model examples share: random weights, and comparing a result with the f64 reference evaluator's.
#pragma once

#include <tensorops/tensorops.hpp>

#include <reference/reference.hpp>

#include <iostream>
#include <random>

namespace example {

template <class Tensor>
Tensor random(const typename Tensor::extents_type& extents, float scale) {
    static std::mt19937 generator(1);
    std::uniform_real_distribution<float> uniform(-scale, scale);
    Tensor x(extents);
    for (float& element : x) element = uniform(generator);
    return x;
}

/// The weights of a fully connected layer.
template <int Inputs, int Outputs>
struct linear {
    tensorops::tensor<float, Inputs, Outputs> weight =
        random<decltype(weight)>({Inputs, Outputs}, 2 / std::sqrt(float{Inputs}));
    tensorops::tensor<float, Outputs> bias = random<decltype(bias)>({Outputs}, 0.1F);

    reference::array exact(const reference::array& x) const {
        reference::array y = matmul(x, reference::from(weight)) + reference::from(bias);
        // The evaluator's worst-case error bounds would grow from layer to layer until they allowed anything.
        for (reference::number& element : y.elements) element.error = 0;
        return y;
    }
};

/// Prints the largest difference, and says whether it is one that f32 rounding explains.
template <class Tensor>
bool matches(const Tensor& got, const reference::array& exact) {
    if (reference::from(got).extents != exact.extents) return false;
    double worst = 0;
    for (std::size_t i = 0; i < exact.elements.size() && !std::isnan(worst); ++i)
        worst = std::max(std::abs(got.data()[i] - exact.elements[i].value), worst);
    std::cout << "largest difference from the reference: " << worst << '\n';
    return worst < 2e-5;
}

} // namespace example
