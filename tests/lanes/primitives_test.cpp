// lane_cast between all types, select, and the rearranging of lanes.
#include <lanes/samples.hpp>

namespace to = tensorops;
namespace detail = tensorops::detail;
using samples::lanes;

namespace {

template <class U, class T>
U converted(T x) {
    if constexpr (std::is_floating_point_v<T> && std::is_integral_v<U> && !std::is_same_v<U, bool>) {
        using limits = std::numeric_limits<U>;
        if (std::isnan(x)) return 0;
        return static_cast<U>(std::fmin(std::fmax(static_cast<long double>(x), limits::min()), limits::max()));
    } else {
        return static_cast<U>(x);
    }
}

template <class U, class T>
int wrong_casts(const std::vector<T>& values) {
    int wrong = 0;
    for (std::size_t first = 0; first < values.size(); first += lanes) {
        const auto x = samples::window(values, first);
        const auto result = to::lane_cast<U>(x);
        // Comparing sees the whole register lane, where reading one lane would narrow it.
        const auto equal = result == to::simd<U>(converted<U>(x[0])) || to::is_nan(result);
        wrong += !equal[0];
        for (int i = 0; i < lanes; ++i) {
            wrong += !accuracy::identical(result[i], converted<U>(x[i]));
            wrong += !accuracy::identical(to::lane_cast<U>(x[i]), converted<U>(x[i]));
        }
    }
    return wrong;
}

template <class T, class... U>
void check_casts() {
    const std::vector<T> values = samples::edges<T>(500);
    int target = 0;
    for (const int wrong : {wrong_casts<U>(values)...}) CHECK_MESSAGE(wrong == 0, "target type ", target++);
}

template <int D, class T>
void check_exchanges() {
    if constexpr (D < lanes) {
        const std::vector<T> values = samples::edges<T>();
        const auto old_a = samples::window(values, 0);
        const auto old_b = samples::window(values, lanes + 2);
        auto a = old_a;
        auto b = old_b;
        detail::exchange<D>(a, b);
        int wrong = 0;
        for (int i = 0; i < lanes; ++i) {
            wrong += a[i] != ((i & D) != 0 ? old_b[i - D] : old_a[i]);
            wrong += b[i] != ((i & D) != 0 ? old_b[i] : old_a[i + D]);
        }
        CHECK_MESSAGE(wrong == 0, "distance ", D);
        check_exchanges<2 * D, T>();
    }
}

} // namespace

TEST_CASE_TEMPLATE("lane_cast saturates floats, wraps integers and takes NaN to zero", T, TENSOROPS_LANE_TYPES) {
    check_casts<T, TENSOROPS_LANE_TYPES>();
}

TEST_CASE_TEMPLATE("select takes each lane from one side", T, TENSOROPS_LANE_TYPES) {
    TENSOROPS_CHECK_PAIRS(T, to::select(a < b, a, b), a < b ? a : b);
    TENSOROPS_CHECK_PAIRS(T, to::select(a, T(1), b), a != 0 ? T(1) : b);
}

TEST_CASE("select broadcasts whichever arguments are scalars") {
    const auto mask = detail::first_lanes(1);
    CHECK(to::select(mask, 1.5F, 2)[0] == 1.5F);
    CHECK(to::select(mask, 1.5F, 2)[1] == 2);
    CHECK(to::select(false, 0, detail::lane_index<double>())[3] == 3);
    static_assert(to::select(true, 0.5F, 2) == 0.5F);
}

TEST_CASE_TEMPLATE("exchange swaps blocks of lanes", T, TENSOROPS_LANE_TYPES) { check_exchanges<1, T>(); }

TEST_CASE_TEMPLATE("lane_index counts from zero", T, std::int8_t, std::uint32_t, std::int64_t, float, double) {
    for (int i = 0; i < lanes; ++i) CHECK(detail::lane_index<T>()[i] == static_cast<T>(i));
}

TEST_CASE("first_lanes sets a prefix, and any sees every lane") {
    for (int count = 0; count <= lanes; ++count) {
        for (int i = 0; i < lanes; ++i) CHECK(detail::first_lanes(count)[i] == (i < count));
        CHECK(detail::any(detail::lane_index<int>() == count) == (count < lanes));
    }
}
