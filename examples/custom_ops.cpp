// An op of each of the five kinds, written as a user would. They fuse with built-in ops, and run on every executor.
#include <tensorops/tensorops.hpp>

#include <algorithm>
#include <array>
#include <iostream>

namespace to = tensorops;

/// Pointwise: zero for whatever is within `limit` of it.
struct shrink {
    static constexpr auto kind = to::kind::pointwise;
    float limit = 0.5F;
    static constexpr std::string_view name() { return "shrink"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return to::pack(f(self.limit, "limit"));
    }
    constexpr auto compute_shape(to::shapes in) const { return to::check_shapes{in, *this}.has(1).broadcast(); }
    template <class V>
    constexpr V compute(V x) const {
        return to::select(to::abs(x) <= limit, V(0), x);
    }
};

/// Reduction: the largest magnitude.
struct peak {
    static constexpr auto kind = to::kind::reduction;
    to::axis_list axes;
    static constexpr std::string_view name() { return "peak"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return to::pack(f(self.axes, "axes"));
    }
    constexpr auto compute_shape(to::shapes in) const { return to::check_shapes{in, *this}.has(1).reduce(axes); }
    template <class V>
    static constexpr V identity() {
        return V(0);
    }
    template <class V, class Index>
    static constexpr V lift(V x, Index /*index*/) {
        return to::abs(x);
    }
    template <class V>
    static constexpr V combine(V a, V b) {
        return to::max(a, b);
    }
    template <class V>
    static constexpr V finish(V largest, std::int64_t /*count*/) {
        return largest;
    }
};

/// Movement: each row one step later, after a zero. It says where to read, and moves no data itself.
struct previous {
    static constexpr auto kind = to::kind::movement;
    static constexpr std::string_view name() { return "previous"; }
    constexpr auto compute_shape(to::shapes in) const {
        to::check_shapes{in, *this}.has(1).rank(0, 2);
        return in[0];
    }
    constexpr to::source compute(const to::position& at, to::shapes /*in*/) const {
        return to::source{}.read_if(at[1] >= 1, 0, {at[0], at[1] - 1}).fill(0);
    }
};

/// Composite: each row scaled to a peak of 1.
struct normalize_peak {
    static constexpr auto kind = to::kind::composite;
    static constexpr std::string_view name() { return "normalize_peak"; }
    static constexpr to::value compute(to::values in) { return in[0] / to::apply(peak{{-1}}, in[0]); }
};

/// Kernel: the median of each three neighbours. It makes one element from whole inputs.
struct median_of_three {
    static constexpr auto kind = to::kind::kernel;
    static constexpr std::string_view name() { return "median_of_three"; }
    constexpr auto compute_shape(to::shapes in) const {
        to::check_shapes{in, *this}.has(1).rank(0, 2).require(in[0][1] >= 3, "a row needs 3 elements");
        return in[0].with_extent(1, in[0][1] - 2);
    }
    template <class View>
    constexpr auto compute(const to::axis_list& at, const View& x) const {
        const auto a = x(at[0], at[1]), b = x(at[0], at[1] + 1), c = x(at[0], at[1] + 2);
        return to::max(to::min(a, b), to::min(to::max(a, b), c));
    }
};

/// Removes spikes from signals, and finds their steps.
constexpr auto steps = [](to::value signal) {
    auto smooth = to::apply(median_of_three{}, signal);
    auto change = to::apply(shrink{1.0F}, smooth - to::apply(previous{}, smooth));
    return to::apply(normalize_peak{}, change);
};

int main() {
    constexpr std::array<float, 16> samples{0, 0, 9, 0, 0, 4, 4, 4, 1, 1, 1, 9, 9, 9, 5, 5};
    const to::view<const float, to::dyn, 8> signal(samples.data(), {2, 8});
    const auto found = to::run(to::host{}, steps, signal);
    std::cout << to::plan<decltype(signal)>(steps) << '\n' << found << '\n';

    constexpr std::array<float, 12> expected{0, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, -0.5};
    return std::ranges::equal(found, expected) ? 0 : 1;
}
