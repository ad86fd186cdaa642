// A matrix that is spread over the registers of a wave, as the matrix instructions leave their results.
#pragma once

#include <tensorops/gpu/scope/scope.hpp>

namespace tensorops {
inline namespace TENSOROPS_ABI {

/// How one axis of a matrix is dealt out: `run` neighbours at a time, in turn, to `lanes` lanes that are `lane_stride`
/// apart. All three are powers of two.
struct lane_axis {
    int lanes = 1, lane_stride = 1, run = 1;
    /// The extent of one instruction's result.
    int tile = lanes * run;

    /// How many of an extent's positions each lane has. All lanes have the one position of an extent of 1.
    constexpr int items(std::int64_t extent) const { return extent == 1 ? 1 : static_cast<int>(extent / lanes); }
    /// The position of a lane's item `i`.
    constexpr int position(int lane, int i) const {
        return (i / run * lanes + lane / lane_stride % lanes) * run + i % run;
    }
};

// A layout has the axes `rows` and `columns`. These are those of the vendors' f32 and i32 accumulators.

/// NVIDIA's `mma.sync` of shape m16n8, at any depth.
struct mma_16x8 {
    static constexpr lane_axis rows{8, 4, 1, 16}, columns{4, 1, 2};
};
/// AMD's MFMA, on waves of 64.
struct mfma_16x16 {
    static constexpr lane_axis rows{4, 16, 4}, columns{16, 1, 1};
};
struct mfma_32x32 {
    static constexpr lane_axis rows{2, 32, 4, 32}, columns{32, 1, 1};
};
/// AMD's WMMA, on waves of 32.
struct wmma_gfx11 {
    static constexpr lane_axis rows{2, 16, 1, 16}, columns{16, 1, 1};
};
struct wmma_gfx12 {
    static constexpr lane_axis rows{2, 16, 8}, columns{16, 1, 1};
};
/// For a product whose operands were swapped, so that the instruction's rows are the matrix's columns.
template <class Layout>
struct transposed_layout {
    static constexpr lane_axis rows = Layout::columns, columns = Layout::rows;
    static constexpr bool is_transposed = !requires { requires Layout::is_transposed; };
};

/// A matrix in the registers of a wave. To a function it is a 2-D tensor. With an extent of 1 it holds a value for each
/// row or column of such a matrix, in every lane that has a part of that row or column. It starts as zeros, and stays
/// in registers as long as it is indexed by constants.
template <class T, class Layout, int Rows, int Columns>
class fragment_2d : public detail::extents_base<T, Rows, Columns> {
    static_assert((Rows == 1 || (Rows > 0 && Rows % Layout::rows.tile == 0)) &&
                      (Columns == 1 || (Columns > 0 && Columns % Layout::columns.tile == 0)),
                  "tensorops: each extent of a 2-D fragment is 1, or a multiple of its layout's tile");

public:
    using layout = Layout;
    static constexpr memory lives_in = memory::any;
    static constexpr bool is_strided = false;
    /// How many of the rows, and of the columns, each thread has a part of.
    static constexpr int own_rows = Layout::rows.items(Rows);
    static constexpr int own_columns = Layout::columns.items(Columns);

    /// Which row of the matrix the calling thread's row `i` is, and likewise for columns.
    static TENSOROPS_DEVICE int row(int i) {
        constexpr lane_axis axis{Layout::rows.lanes, Layout::rows.lane_stride, Layout::rows.run};
        return Rows == 1 ? 0 : axis.position(detail::device::thread_in_block(), i);
    }
    static TENSOROPS_DEVICE int column(int j) {
        constexpr lane_axis axis{Layout::columns.lanes, Layout::columns.lane_stride, Layout::columns.run};
        return Columns == 1 ? 0 : axis.position(detail::device::thread_in_block(), j);
    }

    /// The element in the calling thread's row `i` and column `j`. The indices are not checked.
    constexpr T& operator()(int i, int j) { return items_[i * own_columns + j]; }
    constexpr const T& operator()(int i, int j) const { return items_[i * own_columns + j]; }
    /// Register `k` of the instruction whose result is tile `down`, `across` of the matrix.
    constexpr T& in_tile(int down, int across, int k) {
        constexpr int height = Layout::rows.tile / Layout::rows.lanes;
        constexpr int width = Layout::columns.tile / Layout::columns.lanes;
        constexpr bool goes_down = requires { requires Layout::is_transposed; };
        return (*this)(down * height + (goes_down ? k % height : k / width),
                       across * width + (goes_down ? k / height : k % width));
    }
    /// The calling thread's elements, row by row.
    constexpr T* data() { return items_; }
    constexpr const T* data() const { return items_; }
    static constexpr std::int64_t stride(int axis) { return axis == 0 || axis == -2 ? Columns : 1; }

private:
    T items_[own_rows * own_columns]{};
};

} // namespace TENSOROPS_ABI
} // namespace tensorops
