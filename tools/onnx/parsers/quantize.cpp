// Quantisation, and products of quantised matrices.
#include "../parser.hpp"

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
    n.ignore("saturate"); // it applies only to 8-bit floats
    const to::dtype type = named_type(n, "output_dtype", n.has_input(2) ? type_of(n[2]) : to::dtype::u8);
    require(to::is_integer(type) && to::size_of(type) <= 4, "it cannot quantise to ", to::name_of(type));
    const to::dtype precision = named_type(n, "precision", to::dtype::f32);
    require(precision == to::dtype::f32, "only a precision of f32 is supported");
    return {TO(quantize_linear, n[0], n[1], n.has_input(2) ? n[2] : number(type, 0), quantize_layout(n))};
});

const parser dequantize({"DequantizeLinear"}, [](node_reader& n) -> terms {
    const to::dtype type = named_type(n, "output_dtype", type_of(n[1]));
    return {converted(n.has_input(2) ? TO(dequantize_linear, n[0], n[1], n[2], quantize_layout(n))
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

term integer_product(node_reader& n, int a, int a_zero, int b, int b_zero) {
    if (!n.has_input(a_zero) && !n.has_input(b_zero)) return TO(matmul, n[a], n[b]);
    const term left = converted(n[a], to::dtype::i32);
    const term right = converted(n[b], to::dtype::i32);
    return TO(matmul, n.has_input(a_zero) ? left - converted(per_row(n, a_zero), to::dtype::i32) : left,
              n.has_input(b_zero) ? right - converted(n[b_zero], to::dtype::i32) : right);
}

const parser quantized_matmul({"MatMulInteger", "QLinearMatMul"}, [](node_reader& n) -> terms {
    if (n.is("MatMulInteger")) return {integer_product(n, 0, 2, 1, 3)};
    const term real = converted(integer_product(n, 0, 2, 3, 5), to::dtype::f32) * (per_row(n, 1) * n[4] / n.scalar(6));
    return {TO(quantize_linear, real, 1.0F, n.scalar(7))};
});

} // namespace
} // namespace importer
