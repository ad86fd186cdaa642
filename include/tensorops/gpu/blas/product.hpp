// A product's stage through BLAS: copies of the operands that it cannot read, the product, and then what follows it.
#pragma once

#ifdef __NVCC__
#include <tensorops/gpu/blas/cublas.hpp>
#else
#include <tensorops/gpu/blas/rocblas.hpp>
#endif
#include <tensorops/gpu/blas/layout.hpp>
#include <tensorops/gpu/ops/matmul.hpp>

#include <algorithm>
#include <tuple>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// Writes operand number `Which` to a dense buffer. A thread takes one element, in the buffer's order.
template <class T, int Rank, int Which>
struct operand_copy_body {
    static constexpr int most_threads = block_threads;
    loop_span<0, Rank, divider> elements;
    std::int64_t strides[Rank];
    T* copy;

    template <class Emitter, class... Operands>
    TENSOROPS_DEVICE void run(const Emitter& /*out*/, std::int64_t block, const Operands&... operands) const {
        const auto& x = std::get<Which>(std::tie(operands...));
        const std::int64_t item = block * block_threads + threadIdx.x;
        const auto p = elements.locate(point<std::int64_t, Rank>{{}, true}, item);
        if (!p.valid) return;
        std::int64_t offset = 0;
        TENSOROPS_UNROLL
        for (int k = 0; k < Rank; ++k) offset += p.at[k] * strides[k];
        const walker<std::remove_cvref_t<decltype(x)>> reader(x, 0);
        copy[item] = static_cast<T>(+reader.read(reader.start(offset)));
    }
};

/// Hands dense sums to the rest of the stage.
template <class T, int Rank>
struct sums_body {
    static constexpr int most_threads = block_threads;
    static constexpr int width = 4;
    loop_span<0, Rank, divider> packs;
    const T* sums;
    std::int64_t columns;

    template <class Emitter, class... Operands>
    TENSOROPS_DEVICE void run(const Emitter& out, std::int64_t block, const Operands&... /*operands*/) const {
        const std::int64_t item = block * block_threads + threadIdx.x;
        auto p = packs.locate(point<std::int64_t, Rank>{{}, true}, item);
        if (!p.valid) return;
        const T* from = sums + packs.inner[Rank - 2].quotient(item) * columns + (p.at[Rank - 1] *= width);
        const auto count = static_cast<int>(smaller<std::int64_t>(columns - p.at[Rank - 1], width));
        pack<T, width> loaded{};
        if (columns % width == 0) loaded.load(from);
        T results[width];
        TENSOROPS_UNROLL
        for (int i = 0; i < width; ++i) results[i] = columns % width == 0 ? loaded.get(i) : from[smaller(i, count - 1)];
        out.emit(p.at, results, count);
    }
};

template <class Stage>
constexpr bool suits_blas() {
    if constexpr (Stage::loops.has_kernel_op())
        if constexpr (std::is_same_v<typename kernel_op<Stage>::type, op::matmul>)
            return Stage::views::at[0].rank > 1 && Stage::views::at[1].rank > 1 &&
                   is_floating(dtype_of<typename op_job<Stage>::type>);
    return false;
}

/// The plan for one call. None of the stage's loops is empty.
template <class Stage>
class blas_product {
    static constexpr int rank = Stage::rank;
    using binding = typename Stage::binding;
    using sum = typename op_job<Stage>::type;
    template <int Which>
    using view = decltype(view_of<Stage, Which>(std::declval<const binding&>()));
    using first_type = typename view<0>::value_type;
    /// What the library multiplies. Widening to the type of the sums is exact.
    using element = std::conditional_t<narrow_float<first_type> && sizeof(first_type) == 2 &&
                                           std::is_same_v<first_type, typename view<1>::value_type>,
                                       first_type, sum>;
    static constexpr int store = first_operand<Stage, operand_data::tag::store>;
    static constexpr dtype stored_type = Stage::operands::at[store].type;
    /// Whether nothing follows the product, and the library can write its type.
    static constexpr bool only_stores = Stage::steps::size == 2 && is_regular(Stage::operands::at[store]) &&
                                        Stage::rules::size == 0 &&
                                        (stored_type == dtype_of<sum> || stored_type == dtype_of<element>);
    /// With fewer rows or columns than this, a copy would cost more than the library gains.
    static constexpr std::int64_t thinnest_with_copy = 16;

public:
    blas_product(const binding& b, std::int64_t smallest) : b_(b), layouts_{layout_of<0>(), layout_of<1>()} {
        // Products that share their right operand are one, of more rows.
        if (layouts_[1].merged_stride(0, rank - 2) == 0 && (!in_place<0>(rank - 2) || in_place<0>(0))) first_row_ = 0;
        matrix_batch result{.rank = rank};
        std::copy_n(b.values, rank, result.extents);
        const std::int64_t sizes[] = {result.extents[rank - 1], result.size(first_row_, rank - 1),
                                      layouts_[0].extents[rank - 1], result.size(0, first_row_)};
        for (const std::int64_t size : sizes)
            if (!dim{1, INT32_MAX}.contains(size)) return;
        call_ = {.a = {},
                 .b = {},
                 .c = {},
                 .m = static_cast<int>(sizes[0]),
                 .n = static_cast<int>(sizes[1]),
                 .k = static_cast<int>(sizes[2]),
                 .count = static_cast<int>(sizes[3]),
                 .inputs = dtype_of<element>,
                 .outputs = dtype_of<sum>};
        place<0>(call_.b);
        place<1>(call_.a);
        applies_ = saturating_multiply(result.size(0, rank), call_.k) >= smallest &&
                   (bytes_ == 0 || smaller(call_.m, call_.n) >= thinnest_with_copy);
        place_result(result);
    }

    bool applies() const { return applies_; }
    std::int64_t scratch_bytes() const { return applies_ ? bytes_ : 0; }

    void launch(const dispatch<Stage>& to, blas_handle handle) const {
        const gpu_job<Stage> job{{b_, to.scratch}, to};
        gemm call = call_;
        copy<0>(job, call.b);
        copy<1>(job, call.a);
        if (starts_[2] >= 0) call.c.data = past(to.scratch, starts_[2]);
        if (to.description != nullptr)
            describe_gemm(*to.description, call);
        else
            start_gemm(handle, to.stream, call);
        if (starts_[2] < 0) return;
        auto extents = extents_of<Stage>(b_);
        extents[rank - 1] = divide_up<std::int64_t>(call.m, sums_body<sum, rank>::width);
        const sums_body<sum, rank> body{{extents.data(), {}}, static_cast<const sum*>(call.c.data), call.m};
        job.launch("after the product", body.width, body, divide_up<std::int64_t>(body.packs.items, block_threads));
    }

private:
    template <int Which>
    matrix_batch layout_of() const {
        const view<Which> x = view_of<Stage, Which>(b_);
        matrix_batch all{.rank = rank};
        for (int k = 0; k < rank; ++k) {
            all.extents[k] = k < rank - 2 ? b_.values[k] : x.extent(k - rank);
            all.strides[k] = k < rank - 2 ? batch_stride<rank - 2>(x, k) : x.stride(k - rank);
        }
        return all;
    }

    template <int Which>
    std::optional<blas_operand> in_place([[maybe_unused]] int first_row) const {
        if constexpr (!is_computed<view<Which>> && std::is_same_v<typename view<Which>::value_type, element>)
            return layouts_[Which].as_operand(view_of<Stage, Which>(b_).data(), first_row);
        else
            return std::nullopt;
    }
    template <int Which>
    matrix_batch layout_of_copy() const {
        return layouts_[Which].dense(Which == 1 || first_row_ == rank - 2);
    }

    /// The libraries are fastest on buffers that are aligned so far.
    std::int64_t reserve(std::int64_t count, std::int64_t size) {
        return std::exchange(bytes_, saturating_add(bytes_, saturating_multiply(divide_up(count, 256 / size), 256)));
    }

    template <int Which>
    void place(blas_operand& operand) {
        const int first_row = Which == 0 ? first_row_ : rank - 2;
        if (const auto found = in_place<Which>(first_row)) {
            operand = *found;
        } else {
            const matrix_batch dense = layout_of_copy<Which>();
            operand = dense.as_operand(nullptr, first_row).value_or(blas_operand{});
            starts_[Which] = reserve(dense.size(0, rank), sizeof(element));
        }
    }

    void place_result(matrix_batch result) {
        if constexpr (only_stores) {
            const auto out = operand_view<Stage, store>(b_);
            std::copy_n(out.strides().at, rank, result.strides);
            if (const auto found = result.as_operand(out.data(), first_row_); found && !found->is_transposed) {
                call_.c = *found;
                call_.outputs = stored_type;
                return;
            }
        }
        call_.c = {.leading = call_.m, .between = std::int64_t{call_.m} * call_.n};
        starts_[2] = reserve(result.size(0, rank), sizeof(sum));
    }

    template <int Which>
    void copy(const gpu_job<Stage>& job, blas_operand& operand) const {
        if (starts_[Which] < 0) return;
        matrix_batch from = layouts_[Which];
        std::copy_n(layout_of_copy<Which>().extents, rank, from.extents);
        if (operand.is_transposed) {
            std::swap(from.extents[rank - 2], from.extents[rank - 1]);
            std::swap(from.strides[rank - 2], from.strides[rank - 1]);
        }
        operand_copy_body<element, rank, Which> body{
            {from.extents, {}}, {}, static_cast<element*>(past(job.scratch, starts_[Which]))};
        std::copy_n(from.strides, rank, body.strides);
        operand.data = body.copy;
        job.launch("operand copy", 1, body, divide_up<std::int64_t>(body.elements.items, block_threads));
    }

    static void describe_gemm(std::string& text, const gemm& call) {
        message m;
        m << (text.empty() ? "" : "; ") << blas_name << ", " << call.count << " product(s) of " << call.n << " x "
          << call.k << " x " << call.m << " in " << name_of(call.inputs);
        text += m.view();
    }

    const binding& b_;
    matrix_batch layouts_[2];
    int first_row_ = rank - 2;
    gemm call_;
    std::int64_t starts_[3]{-1, -1, -1}; // in the scratch: of the operands' copies and of the sums, if they are there
    std::int64_t bytes_ = 0;
    bool applies_ = false;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
