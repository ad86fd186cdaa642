// Trains a small network to tell three spirals apart. Its loss, gradients and Adam step are one function.
#include "check.hpp"

#include <tensorops/tensorops.hpp>

#include <algorithm>
#include <iostream>
#include <numbers>

namespace {

namespace to = tensorops;
using to::value;

constexpr int classes = 3;
constexpr int hidden = 64;
constexpr int points = 600;

using layers = std::tuple<value, value, value>;

constexpr auto scores = [](const layers& w, value x) {
    const auto& [in, bias, out] = w;
    return matmul(tanh(matmul(x, in) + bias), out);
};
constexpr auto loss = [](const layers& w, value x, value labels) { return cross_entropy(scores(w, x), labels); };

constexpr auto step = [](layers w, layers first, layers second, value x, value labels, value number) {
    const auto [before, gradients] = to::value_and_grad<0>(loss)(w, x, labels);
    const value rate = 0.03 * sqrt(1 - pow(0.999, number)) / (1 - pow(0.9, number));
    const auto adam = [&](value& weight, value& mean, value& square, value gradient) {
        mean = 0.9 * mean + 0.1 * gradient;
        square = 0.999 * square + 0.001 * gradient * gradient;
        weight -= rate * mean / (sqrt(square) + 1e-8);
    };
    adam(get<0>(w), get<0>(first), get<0>(second), get<0>(gradients));
    adam(get<1>(w), get<1>(first), get<1>(second), get<1>(gradients));
    adam(get<2>(w), get<2>(first), get<2>(second), get<2>(gradients));
    return std::tuple{before, w, first, second};
};

struct parameters {
    to::tensor<float, 2, hidden> in;
    to::tensor<float, hidden> bias;
    to::tensor<float, hidden, classes> out;

    auto all() { return std::tuple{in.view(), bias.view(), out.view()}; }
};

struct spirals {
    to::tensor<float, points, 2> x;
    to::tensor<int, points> labels;

    explicit spirals(unsigned seed) {
        example::randomize(x, seed);
        for (int i = 0; i < points; ++i) {
            labels(i) = i % classes;
            const double radius = 0.1 + 0.9 * i / points;
            const double angle = 2 * std::numbers::pi * labels(i) / classes + 5 * radius;
            x(i, 0) = static_cast<float>(radius * std::cos(angle) + 0.03 * x(i, 0));
            x(i, 1) = static_cast<float>(radius * std::sin(angle) + 0.03 * x(i, 1));
        }
    }
};

} // namespace

int main() {
    const spirals training(1);
    const spirals held_out(2);
    parameters w;
    parameters first;
    parameters second;
    example::randomize(w.in, 3);
    example::randomize(w.out, 4);

    to::tensor<float> latest;
    const auto outputs = std::tuple_cat(std::tuple{latest.view()}, w.all(), first.all(), second.all());
    for (int number = 1; number <= 400; ++number) {
        to::run_into(to::host{}, step, outputs, w.all(), first.all(), second.all(), training.x, training.labels,
                     number);
        if (number % 100 == 0) std::cout << "step " << number << ": loss " << latest() << '\n';
    }

    const auto predicted = to::run(to::host{}, scores, w.all(), held_out.x);
    int right = 0;
    for (int i = 0; i < points; ++i)
        right +=
            std::max_element(&predicted(i, 0), &predicted(i, 0) + classes) == &predicted(i, held_out.labels(i)) ? 1 : 0;
    std::cout << right << " of " << points << " new points are right; at least 98% must be\n";
    return 100 * right >= 98 * points ? 0 : 1;
}
