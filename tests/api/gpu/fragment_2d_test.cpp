// The spellings of 2-D fragments and their layouts.
#include <support/tensors.hpp>
#include <tensorops/gpu.hpp>

namespace {

struct own_layout {
    static constexpr to::lane_axis rows{.lanes = 8, .lane_stride = 1, .run = 2, .tile = 16};
    static constexpr to::lane_axis columns{.lanes = 4, .lane_stride = 8};
};

static_assert(own_layout::rows.items(32) == 4 && own_layout::rows.position(3, 2) == 22);
static_assert(to::transposed_layout<to::mma_16x8>::is_transposed && to::mfma_16x16::rows.tile == 16 &&
              to::mfma_32x32::rows.tile == 32);
static_assert(to::wmma_gfx11::rows.run == 1 && to::wmma_gfx12::rows.run == 8 && to::wmma_gfx12::columns.lanes == 16);

__global__ void row_sums(to::view<int, 16, 1> sums) {
    using matrix = to::fragment_2d<int, own_layout, 16, 8>;
    static_assert(std::is_same_v<matrix::layout, own_layout>);
    matrix x;
    for (int i = 0; i < matrix::own_rows; ++i)
        for (int j = 0; j < matrix::own_columns; ++j) x(i, j) = matrix::row(i) * matrix::column(j);
    x.in_tile(0, 1, 0) += 1;
    to::run_into(to::subwave<32>{}, [](value all) { return reduce_sum(all, {1}); }, sums, x);
}

} // namespace

TEST_CASE("a 2-D fragment may have a layout of its user's own") {
    to::device_tensor<int, 16, 1> sums;
    row_sums<<<1, 32>>>(sums.view());
    const auto found = to::to_host(sums);
    for (int row = 0; row < 16; ++row) CHECK(found(row, 0) == 28 * row + (row % 2 == 0 ? 4 : 0));
}
