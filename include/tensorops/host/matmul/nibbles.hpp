// Products of a few rows of 8-bit integers and 4-bit ones. The halves of each byte are parted in the lanes that they
// are multiplied in, where an input program would give each a lane of its own.
#pragma once

#include <tensorops/host/matmul/batch.hpp>
#include <tensorops/host/matmul/bytes.hpp>
#include <tensorops/op/unpack.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class... Ops>
constexpr bool has_one_op(types<Ops...> /*ops*/) {
    return sizeof...(Ops) == 1;
}

/// Whether a program is `unpack_4bit` of rows of bytes, and nothing else.
template <class Program>
constexpr bool only_unpacks() {
    if constexpr (Program::rank > 2 || !has_one_op(typename Program::ops{}) || Program::operands::size != 3 ||
                  Program::steps::at[Program::steps::size - 2].does != action::apply ||
                  size_of(Program::operands::at[0].type) != 1) {
        return false;
    } else {
        const chunk_pattern<Program>& pattern = chunks_of<Program>;
        const chunk_operand &bytes = pattern.operands[0], &places = pattern.operands[1];
        bool all = std::is_same_v<typename type_at<0, typename Program::ops>::type,
                                  nibble<typename element_machine<Program>::type>> &&
                   pattern.size != 0 && pattern.loop == Program::rank - 1 &&
                   Program::operands::at[0].is == operand_data::tag::load &&
                   Program::operands::at[0].irregular == 1U << pattern.loop && 2 * bytes.step == pattern.size &&
                   places.is_constant && places.first == 0;
        for (int i = 0; all && i < pattern.size; ++i)
            all = bytes.exists[i] && bytes.offset[i] == pattern.element_in(i) / 2 &&
                  places.offset[i] == pattern.element_in(i) % 2 * 4;
        return all;
    }
}

/// The same product on the bytes themselves, if it suits. Its depth still counts halves.
template <class Program, class A, class S>
bool find_nibbles(const product_batch<A, computed<S>>& given, product_batch<A, std::uint8_t>& found) {
    const matrix_product<A, computed<S>>& p = given.first;
    const auto& b = *static_cast<const typename Program::binding*>(p.b.data.binding);
    const std::int64_t row = loop_extent<Program, Program::rank - 1>(b);
    if (given.count != 1 || p.rows > byte_limits::dot_rows || p.b.row_stride != 1 || p.columns < 2 ||
        p.depth % 2 != 0 || depth_pieces(1, p.columns, p.depth) != 1 ||
        !chunk_reader<Program, 1>::suits({&b, p.b.data.number, p.b.column_stride, p.columns, p.depth}) ||
        p.b.data.number % row + p.depth > row)
        return false;
    const std::int64_t first = offset_of_element<Program>(b, p.b.data.number);
    found.first = {.a = p.a,
                   .b = {reinterpret_cast<const std::uint8_t*>(elements_of<Program, 0>(b)) + first, 1,
                         offset_of_element<Program>(b, p.b.data.number + p.b.column_stride) - first},
                   .rows = p.rows,
                   .columns = p.columns,
                   .depth = p.depth};
    return true;
}

/// Several rows take fewer columns at a time, which then stay in cache.
constexpr product_plan plan_nibbles(std::int64_t rows) {
    return {product_method::byte_dots,
            {rows, rows == 1 ? byte_limits::few_rows_columns : byte_limits::most_columns,
             2 * byte_limits::dot_words * bytes_per_lane}};
}

/// The first row meets the low halves, and the second the high ones. Signed halves are read 8 too high.
template <class S>
struct halves_of_bytes {
    static constexpr std::int32_t ones = bytes_per_lane == 4 ? 0x01010101 : 0x00010001;
    static TENSOROPS_INLINE simd<std::int32_t> for_row(int row, const std::uint8_t* from, std::int64_t count) {
        const auto both = load_byte_lanes<std::uint8_t>(from, count) ^
                          static_cast<std::int32_t>(std::is_signed_v<S> ? 0x88U * ones : 0);
        return (row == 0 ? both : shift_right_by<4>(both)) & 15 * ones;
    }
};

/// One block of the result, a row at a time.
template <class A, class S>
void multiply_nibbles(const matrix_product<A, std::uint8_t>& p, const product_plan& plan,
                      const product_scratch<std::int32_t>& scratch, const product_sink<std::int32_t>& sink) {
    using of_a = typename operand_room<A>::type;
    for (std::int64_t r = 0; r < p.rows; ++r) {
        __builtin_memset(scratch.sums, 0,
                         static_cast<std::size_t>(round_up(p.columns, simd_lanes)) * sizeof *scratch.sums);
        for (std::int64_t k = 0; k < p.depth; k += plan.block.depth) {
            const std::int64_t bytes = smaller(plan.block.depth, p.depth - k) / 2;
            const std::int64_t words = divide_up<std::int64_t>(bytes, bytes_per_lane);
            const std::int64_t pitch = padded_pitch<std::int32_t>(words);
            // The even terms of the row, and the odd ones.
            pack_byte_lines<of_a, A>({scratch.a, pitch, 1},
                                     {shifted(p.a, r, k).data, p.a.column_stride, 2 * p.a.column_stride}, 2, bytes);
            for (int half = 0; half < 2 && std::is_signed_v<S>; ++half)
                take_from_sums<of_a>(scratch.sums, p.columns, scratch.a + half * pitch, words,
                                     8 * halves_of_bytes<S>::ones);
            multiply_byte_dots<2, of_a, std::uint8_t, halves_of_bytes<S>>(
                scratch.a, pitch, transposed(shifted(p.b, k / 2, 0)), p.columns, bytes, {scratch.sums, 0, 1});
        }
        sink(r, 0, 1, p.columns, scratch.sums, p.columns);
    }
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
