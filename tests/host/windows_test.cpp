// The host's loops for convolution and pooling on seeded geometries, which need no stage compiled for each.
#include <op/checks.hpp>
#include <property/dice.hpp>
#include <reference/image.hpp>
#include <reference/reference.hpp>

namespace {

using volume = to::tensor<float, dyn, dyn, dyn, dyn, dyn>;
using strided_volume = to::strided_view<const float, dyn, dyn, dyn, dyn, dyn>;
using terms = to::detail::window_terms_are;

struct geometry {
    int64_t images = 1, groups = 1, channels = 1, features = 1;
    to::axis_list extents, kernel, strides, dilations, pads;
    bool is_channels_last = false;
};

/// One thing at a time is large, so that every limit of a plan is passed at little cost.
geometry any_geometry(property::dice& roll) {
    geometry g{.images = roll.between(1, 2), .extents = {}, .kernel = {}, .strides = {}, .dilations = {}, .pads = {}};
    const int large = roll.below(7);
    g.groups = large == 0 ? roll.between(8, 40) : roll.between(1, 2);
    g.channels = large == 1 ? roll.between(40, 400) : roll.between(0, 3);
    g.features = large == 2                ? roll.between(90, 110)
                 : large == 0 || large > 3 ? roll.between(1, 4)
                                           : roll.between(1, 11);
    g.is_channels_last = roll.one_in(3);
    for (int k = 0; k < 3; ++k) {
        const bool is_flat = (k == 0 && large != 3) || (k == 1 && large == 4);
        const int longest = large == 4 ? 2500 : large == 5 ? 70 : large == 6 ? 30 : large == 3 ? 6 : 9;
        g.extents.push_back(is_flat ? 1 : roll.between(1, longest));
        g.kernel.push_back(is_flat ? 1 : roll.between(1, large == 6 ? 22 : 4));
        g.strides.push_back(is_flat || roll.one_in(2) ? 1 : roll.between(2, 4));
        g.dilations.push_back(roll.one_in(4) ? roll.between(2, 4) : 1);
    }
    for (int k = 0; k < 6; ++k) g.pads.push_back(g.kernel[k % 3] == 1 && !roll.one_in(8) ? 0 : roll.between(0, 3));
    return g;
}

strided_volume laid_out(const volume& x, bool is_channels_last) {
    const int64_t c = x.extent(1);
    if (!is_channels_last) return x;
    return {x.data(), x.extents(), {x.stride(0), 1, x.stride(2) * c, x.stride(3) * c, c}};
}

template <terms Terms, class Op, class... Weights>
void check_loops(const Op& op, const reference::array& wanted, const strided_volume& x, const Weights&... w) {
    using nest = to::detail::tuned_op<to::host, Op>;
    const reference::index& n = wanted.extents;
    volume got({n[0], n[1], n[2], n[3], n[4]});
    if (got.size() == 0) return;
    std::ranges::fill(got, NAN);
    const auto finish = [](const void* job, const to::detail::window_results<float>& r) {
        const auto& out = *static_cast<const to::view<float, dyn, dyn, dyn, dyn, dyn>*>(job);
        for (int64_t f = 0; f < r.features; ++f)
            for (int64_t i = 0; i < r.rows * r.columns; ++i)
                out(r.at[0], r.at[1] + f, r.at[2], r.at[3] + i / r.columns, r.at[4] + i % r.columns) =
                    r.elements[f * r.feature_pitch + i / r.columns * r.row_pitch + i % r.columns];
    };
    const to::view<float, dyn, dyn, dyn, dyn, dyn> out = got;
    const auto problem = nest::problem_for(op, n.data(), x, w...);
    test::vector<float> scratch({to::detail::window_scratch_bytes<Terms, float>(problem, 2) / 4});
    to::detail::run_windows<Terms>(problem, {.threads = 2}, scratch.data(), x.data(), nest::weights_of(x, w...),
                                   {finish, &out});
    CHECK(reference::difference(got, wanted) == "");
    const to::axis_list middle{n[0] / 2, n[1] / 2, n[2] / 2, n[3] / 3, n[4] - 1};
    test::check_near(std::vector<double>{op.compute(middle, x, w...)}, {out.at(middle)}, 1e-4);
}

template <class F>
void for_each_geometry(int count, F check) {
    int checked = 0;
    for (int seed = 0; seed < count; ++seed) {
        CAPTURE(seed);
        property::dice roll(seed);
        const geometry g = any_geometry(roll);
        const auto x =
            test::random<volume>({g.images, g.groups * g.channels, g.extents[0], g.extents[1], g.extents[2]});
        try {
            check(g, laid_out(x, g.is_channels_last), roll);
            ++checked;
        } catch (const reference::refusal&) { // NOLINT(bugprone-empty-catch): the windows are larger than the input.
        }
    }
    CHECK(checked > count / 3);
}

#ifdef __OPTIMIZE__
constexpr int seeds = 200;
#else
constexpr int seeds = 21;
#endif

} // namespace

TEST_CASE("convolutions of any geometry match the reference") {
    for_each_geometry(seeds, [](const geometry& g, const strided_volume& x, property::dice& roll) {
        const to::op::conv op{{{g.strides, g.pads, g.dilations, g.groups}}};
        const auto stored =
            test::random<volume>({g.groups * g.features, g.channels, g.kernel[0], g.kernel[1], g.kernel[2]}, 2);
        const strided_volume w = laid_out(stored, roll.one_in(4));
        check_loops<terms::weighted>(op, conv(reference::from(x), reference::from(w), reference::options_of(op)), x, w);
    });
}

TEST_CASE("transposed convolutions of any geometry match the reference") {
    for_each_geometry(seeds / 3, [](const geometry& g, const strided_volume& x, property::dice& roll) {
        reference::require(g.kernel[1] * g.kernel[2] < 60, "the reference would take long");
        const to::op::conv_transpose op{{{g.strides, g.pads, g.dilations, g.groups}},
                                        {0, roll.below(2), roll.below(3)}};
        const auto stored =
            test::random<volume>({g.groups * g.channels, g.features, g.kernel[0], g.kernel[1], g.kernel[2]}, 2);
        const strided_volume w = stored;
        check_loops<terms::weighted>(
            op, conv_transpose(reference::from(x), reference::from(w), reference::options_of(op)), x, w);
    });
}

TEST_CASE("pools of any geometry match the reference") {
    for_each_geometry(seeds, [](const geometry& g, const strided_volume& x, property::dice& roll) {
        const to::pool_options options{g.strides, g.pads, g.dilations, roll.one_in(2), roll.one_in(2)};
        const to::op::max_pool most{{options}, g.kernel};
        const to::op::average_pool mean{{options}, g.kernel};
        const reference::index kernel = reference::index_of(g.kernel);
        check_loops<terms::compared>(most, max_pool(reference::from(x), kernel, reference::options_of(most)), x);
        check_loops<terms::summed>(mean, average_pool(reference::from(x), kernel, reference::options_of(mean)), x);
    });
}
