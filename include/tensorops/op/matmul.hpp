// Matrix products, with NumPy's rules for vectors and batches.
#pragma once

#include <tensorops/execute/input_program.hpp>
#include <tensorops/op/reshape.hpp>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {

/// The element type of a product. Two 8-bit integers give i32, since their own type could hold almost no sum.
constexpr dtype product_dtype(dtype a, dtype b) {
    const bool bytes = is_integer(a) && is_integer(b) && size_of(a) == 1 && size_of(b) == 1;
    return bytes ? dtype::i32 : promote(a, b);
}

/// The type that the product of views `A` and `B` is summed in.
template <class A, class B>
using product_type =
    element_of<computed_as(product_dtype(dtype_of<typename A::value_type>, dtype_of<typename B::value_type>))>;

/// How many axes of a product come before its rows and columns.
template <class A, class B>
inline constexpr int batch_rank = larger(larger(A::rank(), B::rank()) - 2, 0);

/// The stride of an operand along axis `axis` of `Batch` batch axes: 0 where it is broadcast.
template <int Batch, class X>
constexpr std::int64_t batch_stride(const X& x, int axis) {
    const int own = axis - Batch + X::rank() - 2;
    return own < 0 || x.extent(own) == 1 ? 0 : x.stride(own);
}

/// The terms of an element are summed in blocks of this many, so that a long sum stays accurate.
inline constexpr std::int64_t product_block = 256;

/// The offset in `x` of the matrix for position `at` of a product with `Batch` batch axes.
template <int Batch, class X>
TENSOROPS_INLINE constexpr std::int64_t batch_offset(const X& x, [[maybe_unused]] const std::int64_t* at) {
    return [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
        return ((at[Axis] * batch_stride<Batch>(x, Axis)) + ... + std::int64_t{0});
    }(std::make_integer_sequence<int, Batch>{});
}

/// Sums every `step`-th term, from number `first`, of the product's element at `at`.
template <class A, class B>
TENSOROPS_INLINE constexpr auto sum_terms(const std::int64_t* at, const A& a, const B& b, std::int64_t first,
                                          std::int64_t step) {
    using T = product_type<A, B>;
    constexpr int batch = batch_rank<A, B>;
    std::int64_t row = batch_offset<batch>(a, at);
    std::int64_t column = batch_offset<batch>(b, at);
    if constexpr (A::rank() > 1) row += at[batch] * a.stride(-2);
    if constexpr (B::rank() > 1) column += at[A::rank() > 1 ? batch + 1 : batch] * b.stride(-1);

    const walker<A> along_row(a, step * a.stride(-1));
    const walker<B> along_column(b, step * b.stride(B::rank() > 1 ? -2 : -1));
    auto x = along_row.start(row + first * a.stride(-1));
    auto y = along_column.start(column + first * b.stride(B::rank() > 1 ? -2 : -1));
    T total = 0;
    for (std::int64_t k = first; k < a.extent(-1);) {
        T block = 0;
        for (const std::int64_t end = smaller(k + step * product_block, a.extent(-1)); k < end; k += step) {
            block = multiply_add(static_cast<T>(+along_row.read(x)), static_cast<T>(+along_column.read(y)), block);
            along_row.advance(x);
            along_column.advance(y);
        }
        total = add(total, block);
    }
    return total;
}

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {

struct matmul {
    static constexpr auto kind = tensorops::kind::kernel;

    static constexpr std::string_view name() { return "matmul"; }

    constexpr shape compute_shape(shapes in) const {
        const check_shapes check{in, *this};
        const shape a = in[0];
        const shape b = in[1];
        check.has(2).require(a.rank() > 0 && b.rank() > 0, "the inputs must have at least one axis");
        check.same(a[-1], b[b.rank() == 1 ? -1 : -2], "the inner extents {} and {} differ");
        shape result(detail::product_dtype(a.dtype(), b.dtype()));
        const int widest = detail::larger(a.rank(), b.rank());
        for (int k = 0; k < widest - 2; ++k) result.push_back(check.broadcast(a[k - widest], b[k - widest], k));
        if (a.rank() > 1) result.push_back(a[-2]);
        if (b.rank() > 1) result.push_back(b[-1]);
        return result;
    }
    /// The elements of `a` are read again for each block of columns.
    static constexpr input_program program_for(int input) {
        return input == 0 ? input_program::cheap : input_program::any;
    }

    struct splitting {
        static constexpr detail::matching_axis match(int input, int axis, const int* ranks) {
            const int batch = detail::larger(detail::larger(ranks[0], ranks[1]) - 2, 0);
            const int own = ranks[input];
            if (axis < batch) return {detail::larger(axis - batch + own - 2, detail::matching_axis::none)};
            const bool is_row = axis == batch && ranks[0] > 1;
            if (is_row != (input == 0)) return {};
            return {is_row ? own - 2 : own - 1};
        }
    };

    static constexpr std::int64_t flops(shapes in, const shape& out) { return 2 * out.size() * in[0][-1]; }

    template <class A, class B>
    constexpr auto compute(const axis_list& at, const A& a, const B& b) const {
        return detail::sum_terms(at.begin(), a, b, 0, 1);
    }
};

} // namespace op::inline TENSOROPS_ABI

/// The matrix product over the last two axes; the others broadcast. A 1-D `a` is a row and a 1-D `b` a column, and
/// that axis is left out of the result. Two 8-bit integer inputs give i32.
template <detail::a_value V>
constexpr value matmul(const V& a, const value& b) {
    return tensorops::apply(op::matmul{}, a, b);
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

constexpr value gradient(const op::matmul& /*op*/, const auto& b) {
    auto left = b.inputs[0];
    auto right = b.inputs[1];
    auto given = b.cotangent;
    if (right.rank() == 1) {
        right = unsqueeze(right, 1);
        given = unsqueeze(given, -1);
    }
    if (left.rank() == 1) {
        left = unsqueeze(left, 0);
        given = unsqueeze(given, -2);
    }
    if (b.index == 0)
        return matmul(given,
                      b.turned(with_extents_of(right, right.shape().with_extent(right.rank() - 2, left.extent(-1)))));
    left = with_extents_of(left, left.shape().with_extent(left.rank() - 1, right.extent(-2)));
    // Against one matrix, a batch is only more rows.
    if (right.rank() == 2 && left.rank() > 2) {
        left = flatten(left, -1);
        given = flatten(given, -1);
    }
    const auto product = matmul(b.turned(left), given);
    return b.input.rank() == 1 ? squeeze(product, -1) : product;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
