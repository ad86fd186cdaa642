// A user's own op of each kind, which has all that a built-in one has.
#include <op/checks.hpp>

#include <sstream>

namespace user {

struct leaky {
    static constexpr auto kind = to::kind::pointwise;
    float alpha = 0.01F;
    static constexpr std::string_view name() { return "leaky"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return to::pack(f(self.alpha, "alpha"));
    }
    constexpr auto compute_shape(to::shapes in) const { return to::check_shapes{in, *this}.has(1).broadcast(); }
    template <class V>
    constexpr V compute(V x) const {
        return to::select(x > 0, x, alpha * x);
    }
};

/// The largest element minus the smallest.
struct spread {
    static constexpr auto kind = to::kind::reduction;
    to::axis_list axes;
    static constexpr std::string_view name() { return "spread"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return to::pack(f(self.axes, "axes"));
    }
    constexpr auto compute_shape(to::shapes in) const { return to::check_shapes{in, *this}.has(1).reduce(axes); }
    template <class V>
    static constexpr to::pair<V, V> identity() {
        return {V(INFINITY), V(-INFINITY)};
    }
    template <class V, class Index>
    static constexpr to::pair<V, V> lift(V x, Index /*index*/) {
        return {x, x};
    }
    template <class V>
    static constexpr to::pair<V, V> combine(to::pair<V, V> a, to::pair<V, V> b) {
        return {to::min(a.first, b.first), to::max(a.second, b.second)};
    }
    template <class V>
    static constexpr V finish(to::pair<V, V> range, std::int64_t /*count*/) {
        return range.second - range.first;
    }
};

/// Moves each row to the right, and fills the gap with -1.
struct delay {
    static constexpr auto kind = to::kind::movement;
    int steps = 0;
    static constexpr std::string_view name() { return "delay"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return to::pack(f(self.steps, "steps"));
    }
    constexpr auto compute_shape(to::shapes in) const {
        to::check_shapes{in, *this}.has(1).rank(0, 2).require(steps <= in[0][1], "{} steps are too many", steps);
        return in[0];
    }
    constexpr to::source compute(const to::position& at, to::shapes /*in*/) const {
        return to::source{}.read_if(at[1] >= steps, 0, {at[0], at[1] - steps}).fill(-1);
    }
};

struct centre {
    static constexpr auto kind = to::kind::composite;
    static constexpr std::string_view name() { return "centre"; }
    static constexpr value compute(to::values in) { return in[0] - reduce_mean(in[0], {-1}); }
};

/// The sum of each element and its right neighbour.
struct neighbours {
    static constexpr auto kind = to::kind::kernel;
    static constexpr std::string_view name() { return "neighbours"; }
    constexpr auto compute_shape(to::shapes in) const {
        to::check_shapes{in, *this}.has(1).rank(0, 2).require(in[0][1] > 0, "the rows are empty");
        return in[0].with_extent(1, in[0][1] - 1);
    }
    template <class View>
    constexpr float compute(const to::axis_list& at, const View& x) const {
        return x(at[0], at[1]) + x(at[0], at[1] + 1);
    }
};

/// The same, of an input that need not be stored.
struct lazy_neighbours : neighbours {
    static constexpr to::input_program program_for(int /*input*/) { return to::input_program::any; }
};

} // namespace user

namespace {

constexpr auto row_wise = [](value x) {
    return to::apply(user::spread{{-1}}, to::apply(user::centre{}, to::apply(user::leaky{0.5F}, x)));
};
constexpr auto kernel_then_pointwise = [](value x) {
    return to::apply(user::leaky{0.25F}, to::apply(user::neighbours{}, x));
};
constexpr auto each_kind = [](value x) {
    return std::tuple{to::apply(user::leaky{0.25F}, x), to::apply(user::delay{2}, x), to::apply(user::centre{}, x),
                      row_wise(x), kernel_then_pointwise(x)};
};

} // namespace

TEST_CASE("a user's ops of every kind run") {
    const auto [leaky, delayed, centred, spread, sums] =
        test::run(each_kind, filled<matrix<float>>({2, 3}, {-8, 4, 1, 3, 6, 0}));
    check_near(leaky, {-2, 4, 1, 3, 6, 0});
    check_near(delayed, {-1, -1, -8, -1, -1, 3});
    check_near(centred, {-7, 5, 2, 0, 3, -3});
    check_near(spread, {8, 6}, 1e-6);
    check_near(sums, {-1, 5, 9, 6});
}

TEST_CASE("one shape rule serves the compiler and the call") {
    static_assert(test::rejects<to::tensor<float, 2, 1>>(each_kind, "delay: 2 steps are too many"));
    CHECK_REFUSED("delay: 2 steps are too many; the input is f32[2, 1]", test::run(each_kind, matrix<float>({2, 1})));
    CHECK(user::leaky{}.compute_shape({to::shape(to::dtype::f32, {2, 3})}) == to::shape(to::dtype::f32, {2, 3}));
    CHECK_REFUSED("leaky: takes 1 input(s), but got 2", user::leaky{}.compute_shape({to::shape{}, to::shape{}}));
}

TEST_CASE("reflect gives printing, equality and hashing") {
    std::ostringstream text;
    text << user::leaky{0.2F} << ' ' << user::spread{{0, -1}};
    CHECK(text.str() == "leaky[alpha=0.2] spread[axes={0, -1}]");
    static_assert(user::leaky{0.2F} == user::leaky{0.2F} && user::leaky{0.2F} != user::leaky{0.3F});
    static_assert(to::hash(user::leaky{0.2F}) != to::hash(user::leaky{0.3F}));
}

static_assert(test::stages<matrix<float>>(row_wise) == 1);
static_assert(test::stages<matrix<float>>(kernel_then_pointwise) == 1);

TEST_CASE("a user's kernel op reads an input program if it asks for one") {
    constexpr auto f = [](value x, value y, value gain) {
        return to::apply(user::lazy_neighbours{}, to::apply(user::leaky{0.5F}, x - y) * gain);
    };
    static_assert(test::stages<matrix<float>, test::vector<float>, float>(f) == 1);
    static_assert(test::stages<matrix<float>>([](value x) { return to::apply(user::neighbours{}, x * x); }) == 2);
    check_near(test::run(f, filled<matrix<float>>({2, 3}, {1, 2, 3, 4, 5, 6}), vector_of<float>({3, 0, 1}), 2.0F),
               {2, 8, 12, 20});
}
