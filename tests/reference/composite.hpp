// The reference's quantisation, scaled sum and rotary embedding.
#pragma once

#include <reference/functions.hpp>
#include <reference/indexing.hpp>

namespace reference {

struct quantize_options {
    std::int64_t axis = 1;
    std::int64_t block_size = 0;
};

/// A scale or a zero point for each element of `x`.
inline array spread(const array& given, const array& x, dtype type, quantize_options options) {
    return {type, x.extents, [&](index at) {
                if (given.rank() == 0) return operand(given, at, type);
                std::int64_t& along = at[x.axis(options.axis)];
                if (options.block_size == 0) return operand(given, given.rank() == 1 ? index{along} : at, type);
                along /= options.block_size;
                return operand(given, at, type);
            }};
}

/// The result has the type of the zero point.
inline array quantize_linear(const array& x, const array& scale, const array& zero_point, quantize_options options) {
    const dtype wide = x.type == dtype::f64 ? dtype::f64 : dtype::f32;
    const array steps = round(as(x, wide) / spread(scale, x, wide, options));
    return convert(steps + spread(zero_point, x, wide, options), zero_point.type);
}
inline array quantize_linear(const array& x, const array& scale, quantize_options options) {
    return quantize_linear(x, scale, convert(array(0), dtype::u8), options);
}

inline array dequantize_linear(const array& x, const array& scale, quantize_options options) {
    const dtype type = scale.is_number ? dtype::f32 : real_type(scale.type);
    return as(x, type) * spread(scale, x, type, options);
}
inline array dequantize_linear(const array& x, const array& scale, const array& zero_point, quantize_options options) {
    const dtype type = scale.is_number ? dtype::f32 : real_type(scale.type);
    const array zeros = spread(zero_point, x, zero_point.type, options);
    const array steps = elementwise({&x, &zeros}, type, [&](const number* n) {
        return result_of(type, number_of(whole_of(n[0]) - whole_of(n[1])), size_of(x.type) == 8 ? 2 : 0.5);
    });
    return dequantize_linear(steps, scale, options);
}

/// Of two sources. The result has the type of the first.
inline array scaled_sum(const std::pair<array, array>& scales, const std::pair<array, array>& sources) {
    const auto& [a, b] = sources;
    require(a.extents == b.extents, "the sources have different extents");
    const dtype wide = a.type == dtype::f64 || b.type == dtype::f64 ? dtype::f64 : dtype::f32;
    const array total = fma(as(b, wide), as(scales.second, wide), as(a, wide) * as(scales.first, wide));
    return as(is_integer(a.type) ? round(total) : total, a.type);
}

struct rotary_options {
    bool interleaved = false;
    std::int64_t rotary_embedding_dim = 0;
    std::int64_t num_heads = 0;
};

/// The tables are [sequence, pairs] or [batch, sequence, pairs].
inline array rotary_embedding(const array& x, const array& cosines, const array& sines, rotary_options options) {
    const std::int64_t head = x.extent(-1) / (x.rank() == 4 || options.num_heads == 0 ? 1 : options.num_heads);
    const std::int64_t pairs = (options.rotary_embedding_dim == 0 ? head : options.rotary_embedding_dim) / 2;
    require(2 * pairs <= head, "more features turn than a head has");
    return {x.type, x.extents, [&](const index& at) {
                const std::int64_t feature = at.back() % head;
                if (feature >= 2 * pairs) return x[at];
                const bool is_second = options.interleaved ? feature % 2 == 1 : feature >= pairs;
                index other = at;
                other.back() += (options.interleaved ? 1 : pairs) * (is_second ? -1 : 1);
                const index angle{at[0], at[at.size() - 2], options.interleaved ? feature / 2 : feature % pairs};
                const number turn = multiply(x[other], operand(sines, angle, x.type), x.type);
                return add(multiply(x[at], operand(cosines, angle, x.type), x.type), is_second ? turn : negated(turn),
                           x.type);
            }};
}

inline array rotary_embedding(const array& x, const array& cosines, const array& sines, const array& position_ids,
                              rotary_options options) {
    return rotary_embedding(x, gather(cosines, position_ids, 0), gather(sines, position_ids, 0), options);
}

} // namespace reference
