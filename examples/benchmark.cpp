// Microbenchmarks of a few functions. It takes Google Benchmark's flags, such as --benchmark_filter=softmax.
#include <tensorops/bench.hpp>

namespace to = tensorops;
using to::dyn;
using to::value;

constexpr auto my_softmax = [](value x) {
    auto e = exp(x - reduce_max(x, {-1}));
    return e / reduce_sum(e, {-1});
};

constexpr auto bag_sums = [](value table, value indices, value offsets) {
    return embedding_bag(table, indices, offsets);
};

int main(int argc, char** argv) {
    using integers = to::outline<std::int64_t, dyn>;
    using matrix = to::outline<float, dyn, dyn>;
    const to::host one_thread{.threads = 1};

    to::bench::add("softmax", one_thread, my_softmax, to::bench::sweep<float, dyn, dyn>{{4096, 16}, {64, 1024}});
    to::bench::add("softmax", one_thread, my_softmax, matrix({64, 1024})).cold();
    to::bench::compare_fusion("softmax", one_thread, my_softmax, matrix({512, 1024}));
    // The indices and offsets are random, and valid.
    to::bench::add("bags", one_thread, bag_sums, matrix({100'000, 64}), integers({8192}), integers({256}));
    return to::bench::run(argc, argv);
}
