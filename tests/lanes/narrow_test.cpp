// Lanes convert to and from half and bfloat16 exactly.
#include <lanes/samples.hpp>

namespace to = tensorops;
namespace detail = tensorops::detail;
using samples::lanes;

namespace {

/// Rounds the edges of T, and the values on and next to ties of S, where rounding twice would show.
template <class S, class T>
int wrong_roundings() {
    std::vector<T> values = samples::edges<T>(500);
    for (int bits = 1; bits < std::numeric_limits<S>::max().bits; bits += 37) {
        const double tie = (double{S::from_bits(bits)} + S::from_bits(bits + 1)) / 2;
        for (const T x : {to::lane_cast<T>(tie), to::lane_cast<T>(-tie)}) {
            if constexpr (std::is_floating_point_v<T>)
                values.insert(values.end(), {x, std::nextafter(x, T(0)), std::nextafter(x, 2 * x)});
            else
                values.insert(values.end(), {x, detail::add(x, T(1)), detail::subtract(x, T(1))});
        }
    }
    int wrong = 0;
    for (std::size_t first = 0; first < values.size(); first += lanes) {
        const auto x = samples::window(values, first);
        const auto rounded = detail::round_to<S>(x);
        std::array<S, lanes> stored{};
        detail::store(stored.data(), x);
        for (int i = 0; i < lanes; ++i) {
            const float exact = accuracy::exactly_rounded<S>(static_cast<long double>(x[i]));
            for (const float result : {rounded[i], detail::round_to<S>(x[i]), float{stored[i]}})
                wrong += !accuracy::identical(result, exact);
        }
    }
    return wrong;
}

} // namespace

TEST_CASE_TEMPLATE("every lane type is rounded once, to nearest even", S, to::half, to::bfloat16) {
    CHECK(wrong_roundings<S, float>() == 0);
    CHECK(wrong_roundings<S, double>() == 0);
    CHECK(wrong_roundings<S, std::int16_t>() == 0);
    CHECK(wrong_roundings<S, std::int32_t>() == 0);
    CHECK(wrong_roundings<S, std::uint32_t>() == 0);
    CHECK(wrong_roundings<S, std::int64_t>() == 0);
    CHECK(wrong_roundings<S, std::uint64_t>() == 0);
}

TEST_CASE_TEMPLATE("every encoding loads as its scalar value", S, to::half, to::bfloat16) {
    int wrong = 0;
    for (int first = 0; first < 0x10000; first += lanes) {
        std::array<S, lanes> stored{};
        for (int i = 0; i < lanes; ++i) stored[i] = S::from_bits(first + i);
        const auto x = detail::load(stored.data());
        for (int i = 0; i < lanes; ++i) wrong += !accuracy::identical(x[i], float{stored[i]});
    }
    CHECK(wrong == 0);
}
