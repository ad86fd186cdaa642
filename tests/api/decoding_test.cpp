// Attention, sorting, 4-bit integers and packed weights, as programs spell them.
#include <op/checks.hpp>

TEST_CASE("the spellings of a decoder's ops") {
    constexpr auto f = [](value x, value seen, value bytes) {
        const to::attention_options options{.causal = true, .scale = std::nullopt};
        const auto [best, where] = to::top_k(x, 1, -1, to::top_k_options{.largest = true});
        const auto [all, order] = to::sort(x, -1, to::sort_options{.descending = false});
        return std::tuple{to::attention(x, x, x, options) - attention(x, x, x, seen, {}), best + where, all + order,
                          to::unpack_4bit<std::int8_t>(bytes)};
    };
    const auto x = filled<matrix<float>>({2, 2}, {2, 1, 0, 3});
    const auto [same, first, sorted, halves] = to::run(
        to::host{}, f, x, filled<matrix<bool>>({2, 2}, {true, false, true, true}), vector_of<std::uint8_t>({0xf1}));
    check_near(same, {0, 0, 0, 0}, 1e-6);
    check_near(first, {2, 4});
    check_near(sorted, {2, 2, 0, 4});
    check_near(halves, {1, -1});
}

TEST_CASE("the spellings of packed weights") {
    const auto x = filled<matrix<float>>({2, 2}, {2, 1, 0, 3});
    to::packed_tensor<float, dyn, dyn> w;
    w = to::prepack(to::host{}, x, to::prepack_options{.transposed = true});
    CHECK((w.is_transposed() && w.extent(1) == 2));
    check_near(
        to::run(to::host{}, [](value a, value b) { return matmul(a, transpose(b)); }, x, w.clone()), {5, 3, 3, 9});
}

static_assert(to::op::attention{{.causal = true}}.causal && to::op::unpack_4bit<std::int8_t>::name() == "unpack_4bit");
static_assert(to::op::sort{{{1}, true}}.descending && to::op::top_k{{{1}, true}}.axis == 1);
