// Exchanging views with mdspan: the standard's where the library has it, and otherwise Kokkos's.
#include <op/checks.hpp>
#include <tensorops/mdspan.hpp>

#include <algorithm>
#include <version>

#ifdef __cpp_lib_mdspan
#include <mdspan>
namespace md = std;
#else
#include <experimental/mdspan>
namespace md = std::experimental;
#endif

namespace {

template <class Layout, class Index = int>
using grid = md::mdspan<float, md::dextents<Index, 2>, Layout>;

using strided_cube = md::mdspan<float, md::dextents<std::int8_t, 3>, md::layout_stride>;
using triple = std::array<int64_t, 3>;

/// The standard's precondition on the strides of layout_stride, tried on every order of the axes.
bool is_allowed(const triple& extents, const triple& strides) {
    std::array<std::size_t, 3> order{0, 1, 2};
    const auto nests = [&](std::size_t k) {
        return strides[order[k]] >= strides[order[k - 1]] * extents[order[k - 1]];
    };
    bool found = false;
    do found = found || (nests(1) && nests(2));
    while (std::ranges::next_permutation(order).found);
    return found && std::ranges::min(strides) > 0;
}

strided_cube as_cube(float* first, const triple& e, const triple& s) {
    return to::to_mdspan<strided_cube>(
        to::strided_view<float, dyn, dyn, dyn>(first, {e[0], e[1], e[2]}, {s[0], s[1], s[2]}));
}

} // namespace

TEST_CASE("an mdspan becomes a view of the same elements") {
    float numbers[6] = {0, 1, 2, 3, 4, 5};
    md::mdspan<float, md::extents<int, std::dynamic_extent, 3>> rows(numbers, 2);
    auto x = to::from_mdspan(rows);
    static_assert(std::is_same_v<decltype(x), to::view<float, dyn, 3>>);
    CHECK(x.data() == numbers);
    CHECK(x.extent(0) == 2);

    const auto columns = to::from_mdspan(grid<md::layout_left>(numbers, 2, 3));
    static_assert(std::is_same_v<decltype(columns), const to::strided_view<float, dyn, dyn>>);
    CHECK(columns(1, 2) == 5);
    CHECK(columns(0, 1) == 2);

    const md::layout_stride::mapping<md::dextents<int, 2>> gaps(md::dextents<int, 2>(2, 2), std::array{3, 2});
    CHECK(to::from_mdspan(grid<md::layout_stride>(numbers, gaps))(1, 1) == 5);
    CHECK(to::from_mdspan(md::mdspan<const float, md::extents<int>>(numbers + 4))() == 4);
    CHECK(to::from_mdspan(grid<md::layout_right>(nullptr, 0, 3)).size() == 0);
}

TEST_CASE("a tensor or view becomes an mdspan of the same elements") {
    auto y = test::counting<matrix<float>>({2, 3});
    auto back = to::to_mdspan<md::mdspan<float, md::dextents<int, 2>>>(y);
    CHECK(back.data_handle() == y.data());
    CHECK(back[std::array{1, 2}] == 5);
    CHECK(to::to_mdspan<grid<md::layout_stride>>(y.subview(1, 1, 3))[std::array{1, 0}] == 4);
    const test::strided_matrix<float> turned(y.data(), {3, 2}, {1, 3});
    CHECK(to::to_mdspan<grid<md::layout_left>>(turned)[std::array{2, 1}] == 5);
    CHECK(to::to_mdspan<md::mdspan<float, md::extents<int>>>(y[1][1]).data_handle() == y.data() + 4);
}

TEST_CASE("layout_stride gets strides that the standard allows, wherever there are any") {
    float numbers[64]{};
    for (int64_t e = 0; e < 64; ++e)
        for (int64_t s = 0; s < 343; ++s) {
            const triple extents{e / 16, e / 4 % 4, e % 4};
            const triple strides{s / 49, s / 7 % 7, s % 7};
            const bool empty = std::ranges::min(extents) == 0;
            triple used = strides;
            for (std::size_t k = 0; k < 3; ++k) used[k] = extents[k] == 1 ? 1 : used[k];
            if (!empty && !is_allowed(extents, used)) {
                REQUIRE_THROWS_AS(as_cube(numbers, extents, strides), to::invalid_argument);
                continue;
            }
            const strided_cube made = as_cube(numbers, extents, strides);
            const triple got{made.stride(0), made.stride(1), made.stride(2)};
            REQUIRE(is_allowed(extents, got));
            REQUIRE((empty || got == used));
        }
    CHECK_REFUSED("axis 1 has stride 5, but layout_stride needs at least 6", as_cube(numbers, {1, 4, 3}, {1, 5, 2}));
    CHECK_REFUSED("stride or size of 400 does not fit", as_cube(numbers, {0, 20, 20}, {1, 1, 1}));
}

TEST_CASE("what an mdspan cannot describe is refused") {
    matrix<float> y({2, 300});
    const auto with_strides = [&](int64_t a, int64_t b) {
        return to::to_mdspan<grid<md::layout_stride>>(test::strided_matrix<float>(y.data() + 9, {2, 3}, {a, b}));
    };
    CHECK_REFUSED("axis 1 has stride -1", with_strides(3, -1));
    CHECK_REFUSED("axis 0 has stride 0", with_strides(0, 1));
    CHECK_REFUSED("one element from two indices", with_strides(1, 1));
    CHECK_REFUSED("use layout_stride", to::to_mdspan<grid<md::layout_right>>(y.subview(1, 0, 2)));
    CHECK_REFUSED("extent 300 was given for axis 1", to::to_mdspan<md::mdspan<float, md::extents<int, 2, 3>>>(y));
    CHECK_REFUSED("index type", to::to_mdspan<grid<md::layout_right, std::uint8_t>>(y));
    CHECK_REFUSED("index type", to::to_mdspan<grid<md::layout_right, std::uint8_t>>(y.subview(0, 0, 0)));
    const test::strided_matrix<float> windows(y.data(), {20, 20}, {1, 1});
    CHECK_REFUSED("size of 400 does not fit", to::to_mdspan<grid<md::layout_right, std::uint8_t>>(windows));
}
