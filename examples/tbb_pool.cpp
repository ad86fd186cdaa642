// Runs on the threads of a oneTBB arena that the rest of a program shares. It needs no OpenMP.
#include "check.hpp"

#include <tensorops/tensorops.hpp>

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

namespace to = tensorops;

constexpr auto probabilities = [](to::value x) { return softmax(x, -1); };

int main() {
    to::tensor<float, to::dyn, to::dyn> x({512, 1000});
    example::randomize(x, 1);

    tbb::task_arena arena(4);
    const auto executor = to::with_pool(to::host{.threads = arena.max_concurrency()}, [&](int count, const auto& task) {
        arena.execute([&] { tbb::parallel_for(0, count, task); });
    });
    const auto y = to::run(executor, probabilities, x);

    example::worst_error error;
    for (int row = 0; row < x.extent(0); ++row) {
        double sum = 0;
        for (int i = 0; i < x.extent(1); ++i) sum += std::exp(double{x(row, i)});
        for (int i = 0; i < x.extent(1); ++i) error.note(y(row, i), std::exp(double{x(row, i)}) / sum);
    }
    return error.report(1e-8);
}
