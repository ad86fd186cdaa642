// Standard containers of numbers as arguments and outputs.
#include <op/checks.hpp>

#include <array>
#include <span>
#include <vector>

namespace {

constexpr auto scale = [](value x, value by) { return x * by; };

template <class X>
using parameter = to::detail::parameter_of<X>;
static_assert(std::is_same_v<parameter<std::vector<float>>, parameter<to::view<float, dyn>>>);
static_assert(std::is_same_v<parameter<std::span<const float>>, parameter<to::view<float, dyn>>>);
static_assert(std::is_same_v<parameter<std::span<int, 3>>, parameter<to::view<int, 3>>>);
static_assert(std::is_same_v<parameter<std::array<to::half, 3>>, parameter<to::view<to::half, 3>>>);
static_assert(parameter<std::array<std::vector<float>, 2>>::count == 2);
static_assert(test::rejects<std::vector<bool>, float>(scale, "each argument must be"));
static_assert(test::rejects<std::vector<std::vector<float>>, float>(scale, "each argument must be"));

// A GPU refuses what is known to be on the host, and `prepare` refuses temporaries that hold their elements.
template <class X>
constexpr to::memory memory_of = to::detail::leaves_of<to::memory, to::detail::memory_of, X>()[0];
static_assert(memory_of<std::vector<float>> == to::memory::host);
static_assert(memory_of<std::array<float, 2>> == to::memory::host);
static_assert(memory_of<std::span<float>> == to::memory::any);
static_assert(!to::detail::owns_nothing<std::array<float, 2>> && to::detail::owns_nothing<std::span<float, 2>>);

} // namespace

TEST_CASE("vectors and spans are 1-D arguments and outputs") {
    std::vector<float> x{1, 2, 3};
    std::vector<float> y(3);
    to::run_into(to::host{}, scale, y, x, 2.0F);
    CHECK(y == std::vector<float>{2, 4, 6});
    to::run_into(to::host{}, scale, std::span(y).first(2), std::span<const float>(x).last(2), -1.0F);
    CHECK(y == std::vector<float>{-2, -3, 6});

    const auto call = to::prepare(to::host{}, scale, y, x, 10.0F);
    x[0] = 5;
    call();
    CHECK(y == std::vector<float>{50, 20, 30});

    std::vector<float> none;
    CHECK_REFUSED("output 0 is f32[0], but the result is f32[3]", to::run_into(to::host{}, scale, none, x, 2.0F));
    CHECK(to::run(to::host{}, scale, none, 2.0F).size() == 0);
}

TEST_CASE("an array of numbers is one output, not a tuple of them") {
    std::array<float, 2> y{};
    to::run_into(to::host{}, scale, y, std::array{1.0F, 2.0F}, 3.0F);
    CHECK(y == std::array{3.0F, 6.0F});
}

TEST_CASE("an array of numbers can decide a shape, and an array of vectors is an array of values") {
    constexpr auto f = [](std::array<value, 2> parts, value dims) {
        return reshape(to::concat({parts[0], parts[1]}, 0), dims);
    };
    const std::array parts{std::vector<float>(2), std::vector<float>(4)};
    CHECK(test::shapes(f, parts, std::array{3, -1}) == "f32[3, 2]");
}
