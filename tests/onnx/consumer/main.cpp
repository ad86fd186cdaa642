// Uses an imported model through its header, and prints the result or the refusal of too many rows.
#include <scaler/model.hpp>

#include <iostream>

int main(int argc, char** /*argv*/) try {
    namespace to = tensorops;
    const auto weights = scaler::load_weights(WEIGHTS);
    to::tensor<float, to::dyn, 2> x({argc == 1 ? 3 : 9, 2});
    for (float& each : x) each = 1;
    scaler::output_0 y;
    scaler::prepare(to::host{}, weights, y, x)();
    std::cout << y(0, 0) << ' ' << y(0, 1) << '\n';
} catch (const std::exception& error) {
    std::cout << error.what() << '\n';
}
