// Each loop nest that shares its work, on a pool of real threads and on one that runs tasks backwards. Both must give
// the bits of the plain executor. It prints a digest of them, by which builds with and without OpenMP are compared.
#include <tensorops/tensorops.hpp>

#include <algorithm>
#include <cstdio>
#include <thread>
#include <vector>

namespace to = tensorops;
using to::dyn;
using to::value;

namespace {

int failures = 0;
std::uint64_t digest = 0;

template <to::dim... E>
to::tensor<float, E...> noise(const typename to::tensor<float, E...>::extents_type& extents) {
    to::tensor<float, E...> x(extents);
    std::uint32_t state = 1;
    for (float& each : x) each = static_cast<float>((state = state * 1664525 + 1013904223) >> 8) * 0x1p-23F - 1;
    return x;
}

template <class F, class... Arguments>
void check(const char* name, F f, const Arguments&... arguments) {
    int calls = 0;
    const auto at_once = [&](int count, const auto& task) {
        ++calls;
        std::vector<std::jthread> threads(static_cast<std::size_t>(count));
        for (std::jthread& each : threads) each = std::jthread(task, --count);
    };
    const auto backwards = [&](int count, const auto& task) {
        while (count-- > 0) task(count);
    };
    const auto wanted = to::run(to::host{.threads = 3}, f, arguments...);
    const auto bits = [](float each) { return std::bit_cast<std::uint32_t>(each); };
    bool same = true;
    for (const auto& executor : {to::with_pool({.threads = 4}, at_once), to::with_pool({.threads = 7}, backwards)})
        same = same && std::ranges::equal(to::run(executor, f, arguments...), wanted, {}, bits, bits);
    if (!same || calls == 0) std::fprintf(stderr, "%s: %s\n", name, same ? "the pool went unused" : "other bits");
    failures += same && calls != 0 ? 0 : 1;
    for (const float each : wanted) digest = digest * 1099511628211 + bits(each);
}

} // namespace

int main() {
    const auto x = noise<dyn, dyn>({601, 257});
    const auto row = noise<dyn, dyn>({1, 300000});
    const auto image = noise<1, 4, dyn, dyn>({1, 4, 100, 100});
    const auto heads = noise<2, dyn, 16>({2, 200, 16});
    const auto sums = [](value a) { return reduce_sum(a, {-1}); };
    const auto product = [](value a, value b) { return matmul(a, b); };
    check("pointwise", [](value a) { return a * a; }, x);
    check("patches", [](value a) { return pad(a, {0, 1, 0, 1}); }, noise<dyn, dyn>({70000, 3}));
    check("rows", sums, x);
    check("pieces of a row", sums, row);
    check("product", product, x, noise<dyn, dyn>({257, 90}));
    check("pieces of a depth", product, row, noise<dyn, dyn>({300000, 2}));
    check(
        "group", [](value a, value b) { return reduce_max(matmul(a, b), {-1}); }, noise<dyn, dyn>({3001, 3}),
        noise<dyn, dyn>({3, 131}));
    check("scan", [](value a) { return cumsum(a, 1); }, x);
    check("sort", [](value a) { return std::get<0>(top_k(a, 3)); }, x);
    check("attention", [](value q) { return attention(q, q, q, {.causal = true}); }, heads);
    check("windows", [](value a, value w) { return conv(a, w); }, image, noise<8, 4, 3, 3>({8, 4, 3, 3}));
    check("resize", [](value a) { return resize(a, {1, 4, 150, 150}, {.mode = to::resize_mode::linear}); }, image);
    std::printf("%016llx\n", static_cast<unsigned long long>(digest));
    return failures;
}
