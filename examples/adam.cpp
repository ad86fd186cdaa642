// An Adam step that updates the weights and both moments in place, in one pass and with no copy.
#include "check.hpp"

#include <tensorops/tensorops.hpp>

namespace to = tensorops;

constexpr double first_decay = 0.9;
constexpr double second_decay = 0.999;
constexpr double epsilon = 1e-8;

constexpr auto adam = [](to::value weights, to::value first, to::value second, to::value gradient, to::value rate,
                         to::value step) {
    first = first_decay * first + (1 - first_decay) * gradient;
    second = second_decay * second + (1 - second_decay) * gradient * gradient;
    // These two depend only on numbers, so they are computed in f64 and outside the loop.
    const auto step_size = rate / (1 - pow(first_decay, step));
    const auto correction = 1 / (1 - pow(second_decay, step));
    return std::tuple{weights - step_size * first / (sqrt(second * correction) + epsilon), first, second};
};

using vector = to::tensor<float, to::dyn>;
constexpr auto plan = to::plan<vector, vector, vector, vector, double, int>(adam);
static_assert(plan.stage_count() == 1 && !plan.uses_workspace());

int main() {
    const int size = 10001;
    const int steps = 3;
    const double rate = 0.01;
    vector weights({size});
    vector first({size});
    vector second({size});
    vector gradient({size});
    example::randomize(weights, 1);
    example::randomize(gradient, 2);
    const vector before = weights.clone();

    for (int step = 1; step <= steps; ++step)
        to::run_into(to::host{}, adam, std::tie(weights, first, second), weights, first, second, gradient, rate, step);

    example::worst_error error;
    for (int i = 0; i < size; ++i) {
        double w = before(i);
        double m = 0;
        double v = 0;
        for (int step = 1; step <= steps; ++step) {
            m = first_decay * m + (1 - first_decay) * gradient(i);
            v = second_decay * v + (1 - second_decay) * gradient(i) * gradient(i);
            w -= rate * m / (1 - std::pow(first_decay, step)) /
                 (std::sqrt(v / (1 - std::pow(second_decay, step))) + epsilon);
        }
        error.note(weights(i), w);
        error.note(first(i), m);
        error.note(second(i), v);
    }
    return error.report(1e-6);
}
