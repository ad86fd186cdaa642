// Quantisation, and products of quantised matrices.
#include "../parser.hpp"

#include <algorithm>

namespace importer {
namespace {

code<to::quantize_options> quantize_layout(node_reader& n) {
    const std::int64_t axis = n.integer("axis", 1);
    const std::int64_t block = n.integer("block_size", 0);
    members given{{"axis", spelled(axis)}};
    if (block != 0) given.emplace_back("block_size", spelled(block));
    return options<to::quantize_options>({axis, block}, given);
}

/// The type that an attribute names, where 0 stands for `otherwise`.
to::dtype named_type(node_reader& n, const char* attribute, to::dtype otherwise) {
    return n.integer(attribute, 0) == 0 ? otherwise : dtype_from_onnx(n.integer(attribute, 0));
}

const parser quantize({"QuantizeLinear"}, [](node_reader& n) -> terms {
    const to::dtype type = named_type(n, "output_dtype", n.has_input(2) ? type_of(n[2]) : to::dtype::u8);
    require((to::is_integer(type) && to::size_of(type) <= 4) || type > to::dtype::f64, "it cannot quantise to ",
            to::name_of(type));
    const to::dtype precision = named_type(n, "precision", to::dtype::f32);
    require(precision == to::dtype::f32, "only a precision of f32 is supported");
    require(n.flag("saturate", true) || to::is_integer(type), "saturate=0 is not supported");
    const term y = TO(quantize_linear, n[0], n[1], n.has_input(2) ? n[2] : number(type, 0), quantize_layout(n));
    if (n.has_input(2) ? !n.is_4bit(2) : !is_4bit(n.integer("output_dtype", 0))) return {y};
    n.gives_4bit();
    return {type == to::dtype::u8 ? TO(min, y, 15) : TO(clip, y, -8, 7)};
});

const parser dequantize({"DequantizeLinear"}, [](node_reader& n) -> terms {
    const to::dtype type = named_type(n, "output_dtype", type_of(n[1]));
    return {converted(n.has_input(2) && !n.is_zero(2) ? TO(dequantize_linear, n[0], n[1], n[2], quantize_layout(n))
                                                      : TO(dequantize_linear, n[0], n[1], quantize_layout(n)),
                      type)};
});

const parser dynamic_quantize({"DynamicQuantizeLinear"}, [](node_reader& n) -> terms {
    const integers all = axes_between(0, rank_of(n[0]));
    const term low = n.let("low", TO(min, without_axes(TO(reduce_min, n[0], all), all), 0));
    const term span = n.let("span", TO(max, without_axes(TO(reduce_max, n[0], all), all), 0) - low);
    const term scale = n.let("scale", TO(where, span == 0, 1.0F, span / 255));
    const term zero = n.let("zero", converted(TO(round, -low / scale), to::dtype::u8));
    return {TO(quantize_linear, n[0], scale, zero), scale, zero};
});

/// A scale or zero point of the left matrix, which as a vector has an element for each row.
term per_row(node_reader& n, int i) { return rank_of(n[i]) == 1 ? along(n, n[i], 0, 2) : n[i]; }

/// The bytes themselves are multiplied, and the zero points' shares are then taken off. Sums wrap, so this is exact.
term integer_product(node_reader& n, int a, int a_zero, int b, int b_zero) {
    const auto wide = [](const term& x) { return converted(x, to::dtype::i32); };
    const auto has_point = [&](int i) { return n.has_input(i) && !n.is_zero(i); };
    const term left = rank_of(n[a]) == 1 ? TO(unsqueeze, n[a], integers{0}) : n[a];
    const term right = rank_of(n[b]) == 1 ? TO(unsqueeze, n[b], integers{1}) : n[b];
    term sums = TO(matmul, left, right);
    if (has_point(b_zero)) sums = sums - TO(reduce_sum, wide(left), -1) * wide(n[b_zero]);
    if (has_point(a_zero)) {
        term columns = TO(reduce_sum, wide(right), -2);
        if (has_point(b_zero)) columns = columns - wide(n[b_zero]) * as_term(n.extent(right, -2));
        sums = sums - wide(per_row(n, a_zero)) * n.let("column_sums", columns);
    }
    integers added;
    if (rank_of(n[a]) == 1) added.push_back(-2);
    if (rank_of(n[b]) == 1) added.push_back(-1);
    return without_axes(sums, added);
}

const parser quantized_matmul({"MatMulInteger", "QLinearMatMul"}, [](node_reader& n) -> terms {
    if (n.is("MatMulInteger")) return {integer_product(n, 0, 2, 1, 3)};
    const term real = converted(integer_product(n, 0, 2, 3, 5), to::dtype::f32) * (per_row(n, 1) * n[4] / n.scalar(6));
    return {TO(quantize_linear, real, 1.0F, n.scalar(7))};
});

/// Rows of `count` integers of 4 or 8 bits, which may be padded to whole bytes or blocks.
term packed_rows(node_reader& n, int i, std::int64_t rows, std::int64_t count, bool has_nibbles) {
    const term bytes = n.let("bytes", TO(reshape, n[i], fixed({rows, -1})));
    const term all = has_nibbles ? unpacked(bytes, to::dtype::u8) : bytes;
    return all.traced.extent(1).is(count) ? all : TO(slice, all, 1, 0, count);
}

const parser block_quantized_matmul({"com.microsoft.MatMulNBits"}, [](node_reader& n) -> terms {
    n.ignore("accuracy_level"); // it only permits less than f32
    const std::int64_t bits = n.integer("bits", 4);
    const std::int64_t depth = n.get<std::int64_t>("K");
    const std::int64_t columns = n.get<std::int64_t>("N");
    const std::int64_t block = n.get<std::int64_t>("block_size");
    require(bits == 4 || bits == 8, "only 4 and 8 bits are supported");
    require(std::min({depth, columns, block}) > 0 && std::max({depth, columns, block}) <= INT32_MAX,
            "K, N and block_size must be from 1 to 2^31 - 1");
    const std::int64_t blocks = (depth + block - 1) / block;
    const term steps = packed_rows(n, 1, columns, depth, bits == 4);
    const term scales = n.let("scales", converted(TO(reshape, n[2], fixed({columns, blocks})), to::dtype::f32));
    const auto layout = options<to::quantize_options>({1, block}, {{"axis", "1"}, {"block_size", spelled(block)}});
    const auto weights = [&] {
        if (!n.has_input(3))
            return TO(dequantize_linear, steps, scales, number(to::dtype::u8, 1 << (bits - 1)), layout);
        if (type_of(n[3]) == to::dtype::u8)
            return TO(dequantize_linear, steps, scales,
                      n.let("zero_points", packed_rows(n, 3, columns, blocks, bits == 4)), layout);
        const term offsets = n.let("offsets", TO(reshape, n[3], fixed({columns, blocks})) * scales);
        return TO(dequantize_linear, steps, scales, layout) -
               TO(dequantize_linear, TO(broadcast_like, number(to::dtype::u8, 1), steps), offsets, layout);
    };
    const term y = TO(matmul, n[0], TO(transpose, weights()));
    return {converted(n.has_input(5) ? y + n[5] : y, type_of(n[0]))};
});

} // namespace
} // namespace importer
