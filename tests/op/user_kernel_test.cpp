// A user's kernel ops that make whole lines, or several results.
#include <op/checks.hpp>

namespace {

/// The running maximum along an axis, and where it was found.
template <int Axis>
struct running_max {
    static constexpr auto kind = to::kind::kernel;
    static constexpr std::string_view name() { return "running_max"; }
    constexpr std::array<to::shape, 2> compute_shape(to::shapes in) const {
        to::check_shapes{in, *this}.has(1);
        return {in[0], in[0].with_dtype(to::dtype::i32)};
    }
    static constexpr int line_axis(int /*rank*/) { return Axis; }
    template <class Put, class View>
    constexpr void compute_line(to::axis_list at, Put put, const View& x) const {
        float best = -INFINITY;
        int where = 0;
        for (; at[Axis] < x.extent(Axis); ++at[Axis]) {
            if (x.at(at) > best) {
                best = x.at(at);
                where = static_cast<int>(at[Axis]);
            }
            put(at[Axis], best, where);
        }
    }
};

/// Each row backwards, made from its end.
struct mirrored_rows {
    static constexpr auto kind = to::kind::kernel;
    static constexpr std::string_view name() { return "mirrored_rows"; }
    constexpr to::shape compute_shape(to::shapes in) const { return in[0]; }
    static constexpr int line_axis(int rank) { return rank - 1; }
    template <class Put, class View>
    constexpr void compute_line(const to::axis_list& at, Put put, const View& x) const {
        for (int64_t i = 0; i < x.extent(1); ++i) put(x.extent(1) - 1 - i, x(at[0], i));
    }
};

/// Each element's difference from the one before, and whether it is the first.
struct steps {
    static constexpr auto kind = to::kind::kernel;
    static constexpr std::string_view name() { return "steps"; }
    constexpr std::array<to::shape, 2> compute_shape(to::shapes in) const {
        return {in[0], in[0].with_dtype(to::dtype::boolean)};
    }
    template <class View>
    constexpr auto compute(const to::axis_list& at, const View& x) const {
        return std::make_pair(x(at[0]) - (at[0] == 0 ? 0 : x(at[0] - 1)), at[0] == 0);
    }
};

template <int Axis>
void check_running_max(const cube<float>& x) {
    const auto [best, where] = test::run([](value x) { return to::apply(running_max<Axis>{}, x); }, x);
    static_assert(test::holds<decltype(where), std::int32_t>);
    const int64_t step = x.stride(Axis);
    std::vector<double> values = test::elements(x);
    std::vector<double> places(x.size());
    for (int64_t i = 0; i < x.size(); ++i) {
        const int64_t index = i / step % x.extent(Axis);
        const bool stays = index != 0 && values[i - step] >= values[i];
        values[i] = stays ? values[i - step] : values[i];
        places[i] = stays ? places[i - step] : static_cast<double>(index);
    }
    check_near(best, values);
    check_near(where, places);
}

} // namespace

TEST_CASE("a kernel op makes lines of two results, along any axis") {
    for (const auto& n : {std::array<int64_t, 3>{3, 4, 5}, {2, 0, 2}, {300, 2, 21}, {1, 3, 2500}}) {
        const auto x = test::random<cube<float>>(n);
        check_running_max<0>(x);
        check_running_max<1>(x);
        check_running_max<2>(x);
    }
}

TEST_CASE("a line may be made in any order, and takes pointwise work into its stage") {
    constexpr auto f = [](value x) { return to::apply(mirrored_rows{}, x) * 10 + x; };
    static_assert(test::stages<matrix<int>>(f) == 1);
    check_near(test::run(f, test::counting<matrix<int>>({2, 3})), {20, 11, 2, 53, 44, 35});
}

TEST_CASE("a kernel op gives several results for each element, and each can go its own way") {
    constexpr auto f = [](value x) {
        const auto [step, is_first] = to::apply(steps{}, x);
        return std::tuple{where(is_first, -1, step), reduce_sum(step, 0), is_first};
    };
    const auto [marked, total, is_first] = test::run(f, vector_of<int>({3, 5, 4, 10}));
    check_near(marked, {-1, 2, -1, 6});
    check_near(total, {10});
    check_near(is_first, {1, 0, 0, 0});
}

TEST_CASE("tuples and arrays are arguments, and nest") {
    constexpr auto f = [](value x, const auto& layers) {
        for (const auto& [scale, more] : layers) x = x * scale + std::get<0>(more) * std::get<1>(more);
        return x;
    };
    const auto a = vector_of<float>({1, 2});
    const auto b = vector_of<int>({10, 20});
    const auto layer = [&](float factor) { return std::tuple{a.view(), std::tuple{b.view(), factor}}; };
    check_near(test::run(f, a, std::array{layer(1), layer(2)}), {31, 88});
    check_near(test::run([](const auto& all) { return std::get<0>(all) + std::get<1>(all); }, std::tie(a, b)),
               {11, 22});
}
