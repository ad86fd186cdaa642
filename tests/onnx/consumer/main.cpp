// Uses an imported model through its header and as a portable library,
// and prints the result or the refusal of too many rows.
#include <anywhere/portable.hpp>
#include <scaler/model.hpp>

#include <iostream>

int main(int argc, char** /*argv*/) try {
    namespace to = tensorops;
    const auto weights = scaler::load_weights(WEIGHTS);
    to::tensor<float, to::dyn, 2> x({argc == 1 ? 3 : 9, 2});
    for (float& each : x) each = 1;

    const auto packed = anywhere::portable::load_weights(PORTABLE_WEIGHTS);
    auto same = anywhere::portable::run(to::host{}, packed, x);
    std::cout << same(0, 0) << ' ';
    same(0, 1) = 0;
    anywhere::portable::prepare(to::host{}, packed, same, x)();
    std::cout << same(0, 1) << '\n';

    scaler::output_0 y;
    scaler::prepare(to::host{}, weights, y, x)();
    std::cout << y(0, 0) << ' ' << y(0, 1) << '\n';
} catch (const std::exception& error) {
    std::cout << error.what() << '\n';
}
