// Decides whether a batch of matrices lies in memory in a way that BLAS can describe.
#pragma once

#include <tensorops/gpu/blas/gemm.hpp>

#include <optional>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Matrices of `rows` by `columns`, over the batch axes of a product. The stride along an axis that is broadcast is 0.
struct matrix_batch {
    int rank = 0; // with the last two axes
    std::int64_t extents[max_rank]{};
    std::int64_t strides[max_rank]{};

    /// The stride of axes `first` up to `last` taken as one, if they are evenly spaced.
    std::optional<std::int64_t> merged_stride(int first, int last) const {
        std::int64_t stride = 0;
        std::int64_t count = 1;
        for (int k = last - 1; k >= first; count *= extents[k--]) {
            if (count == 1) stride = strides[k];
            if (extents[k] != 1 && strides[k] != saturating_multiply(stride, count)) return std::nullopt;
        }
        return stride;
    }
    std::int64_t size(int first, int last) const {
        std::int64_t count = 1;
        for (int k = first; k < last; ++k) count = saturating_multiply(count, extents[k]);
        return count;
    }

    /// As the transposed operand that a column-major library needs. Axes from `first_row` are all rows.
    std::optional<blas_operand> as_operand(const void* data, int first_row) const {
        const std::optional<std::int64_t> between = merged_stride(0, first_row);
        const std::optional<std::int64_t> down = merged_stride(first_row, rank - 1);
        const std::int64_t rows = size(first_row, rank - 1);
        const std::int64_t columns = extents[rank - 1];
        const std::int64_t across = strides[rank - 1];
        if (!between || !down || *between < 0) return std::nullopt;
        if (const std::int64_t leading = rows == 1 ? columns : *down;
            (across == 1 || columns == 1) && dim{columns, INT32_MAX}.contains(leading))
            return blas_operand{data, false, static_cast<int>(leading), *between};
        if (const std::int64_t leading = columns == 1 ? rows : across;
            (*down == 1 || rows == 1) && dim{rows, INT32_MAX}.contains(leading))
            return blas_operand{data, true, static_cast<int>(leading), *between};
        return std::nullopt;
    }

    /// The layout of a dense copy. It keeps the order of the last two axes, so that copying reads neighbours, and
    /// holds one matrix if the whole batch is that one.
    matrix_batch dense(bool keeps_order) const {
        matrix_batch copy = *this;
        const bool is_turned = keeps_order && std::abs(strides[rank - 2]) < std::abs(strides[rank - 1]);
        const bool is_shared = keeps_order && merged_stride(0, rank - 2) == 0;
        std::int64_t step = 1;
        for (int k = rank - 1; k >= 0; --k) {
            const int axis = is_turned && k >= rank - 2 ? 2 * rank - 3 - k : k;
            if (is_shared && k < rank - 2) copy.extents[axis] = 1;
            copy.strides[axis] = is_shared && k < rank - 2 ? 0 : step;
            step = saturating_multiply(step, copy.extents[axis]);
        }
        return copy;
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
