// What the small examples use to make their inputs and to check their results.
#pragma once

#include <cmath>
#include <cstdint>
#include <iostream>

namespace example {

/// Fills a tensor with seeded numbers between -1 and 1.
template <class Tensor>
void randomize(Tensor& x, std::uint64_t seed) {
    for (auto& element : x) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        element = static_cast<float>(seed >> 40) * 0x1p-23F - 1;
    }
}

/// The largest difference between results and those of a plain loop.
class worst_error {
public:
    void note(double got, double wanted) {
        const double error = std::abs(got - wanted);
        if (error > worst_ || std::isnan(error)) worst_ = error;
    }
    /// Prints it, and returns the program's exit status.
    int report(double tolerance) const {
        std::cout << "largest error against a plain loop: " << worst_ << '\n';
        return worst_ <= tolerance ? 0 : 1;
    }

private:
    double worst_ = 0;
};

} // namespace example
