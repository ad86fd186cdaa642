// The public names for benchmarking. Programs are written against these spellings, so lines here are only added.
#include <tensorops/bench.hpp>

namespace to = tensorops;

namespace {

constexpr auto twice = [](to::value x) { return x + x; };
constexpr auto repeat = [](auto* each) { each->Repetitions(5); };

static_assert(requires(to::host executor, to::outline<float, 4> x, to::bench::registration& added, char** words) {
    { to::bench::add("twice", executor, twice, x) } -> std::same_as<to::bench::registration>;
    to::bench::compare_fusion("twice", executor, twice, to::bench::sweep<float, to::dyn>{{4}, {8}});
    to::bench::sweep<float, to::dyn>{{4}}.outlines.size();
    added.cold(20).seed(1).between(0, 1).apply(repeat);
    { to::bench::run(1, words) } -> std::same_as<int>;
    { to::bench::bandwidth(executor, 1024) } -> std::same_as<double>;
    { to::bench::peak_flops(executor) } -> std::same_as<double>;
    { to::bench::random_inputs(executor, twice, 1, x) } -> std::same_as<std::tuple<to::tensor<float, 4>>>;
});

} // namespace
