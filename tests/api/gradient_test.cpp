// Gradients, as programs spell them.
#include <op/checks.hpp>

namespace {

struct swapped_product {
    static constexpr auto kind = to::kind::composite;
    static constexpr std::string_view name() { return "swapped_product"; }
    static constexpr value compute(to::values in) { return in[0] * in[1]; }
};

constexpr value gradient(const swapped_product& /*op*/, const to::backward& b) {
    return b.index == 0 ? b.cotangent * b.input : b.cotangents[0] * (b.result + b.results[0]) / b.inputs[1];
}

constexpr auto product = [](value x, value y) { return x * y; };

} // namespace

TEST_CASE("the spellings of gradients") {
    constexpr auto f = [](value x, value y) {
        const auto [of_x, of_y] = to::vjp([](value a, value b) { return to::apply(swapped_product{}, a, b); })(x, y, x);
        const auto [both, of_first] = to::value_and_grad<0>(product)(x, y);
        constexpr auto doubled =
            to::with_gradient(product, [](value a, value b, value given) { return std::tuple{2 * given * b, 0 * a}; });
        return std::tuple{
            of_x,
            of_y,
            both,
            of_first,
            to::vjp<1>(product)(x, y, 1),
            to::grad<0>(doubled)(x, y),
            to::grad([](std::array<value, 2> all) { return all[0] * to::stop_gradient(all[1]); })(std::array{x, y})};
    };
    const auto results = to::run(to::host{}, f, 3.0F, 5.0F);
    check_near(std::apply([](const auto&... each) { return std::vector<double>{*each.data()...}; }, results),
               {9, 18, 15, 5, 3, 10, 5, 0});
}
