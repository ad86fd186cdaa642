// The generator's products, running and scaled sums, sorting, quantisation, rotary embedding and attention.
#pragma once

#include <property/form.hpp>
#include <reference/decoding.hpp>

namespace property {

namespace fits {

/// The second operand is transposed, so that values of one shape can meet.
constexpr bool matmul(draft& d) {
    if (d.x.rank < 2) return false;
    const form& y = d.take_other();
    if (y.rank < 2 || d.x.last().generic != y.at[y.rank - 1].generic) return false;
    d.work_per_element = d.x.last().actual;
    d.x.last() = y.at[y.rank - 2];
    for (int k = 0; k < y.rank; ++k) d.s.numbers[k] = k + 2 < y.rank ? k : 2 * y.rank - 3 - k;
    return d.x.broadcast(y, 2);
}

constexpr bool last_axis_summed(draft& d) {
    if (d.x.rank < 1) return false;
    d.x.erase(d.x.rank - 1);
    return true;
}

constexpr bool scan(draft& d) {
    if (d.x.rank < 1) return false;
    d.work_per_element = d.along().actual / 8;
    return true;
}

/// The last axis is made of one or two heads, each twice as long as it was.
constexpr bool heads(draft& d) {
    if (d.x.rank < 2) return false;
    const int heads = d.s.numbers[0] = d.roll.between(1, 2);
    d.x.last() = d.x.last() * length{2 * heads, 2 * heads};
    return d.x.rank <= (heads == 1 ? 4 : 3);
}

constexpr bool first_few(draft& d) {
    if (!scan(d)) return false;
    d.along().change([](std::int64_t n) { return (n + 1) / 2; });
    return true;
}

constexpr bool last_axis_doubled(draft& d) {
    if (d.x.rank < 1) return false;
    d.x.last() = d.x.last() * length{2, 2};
    return true;
}

constexpr bool attended(draft& d) {
    if (d.x.rank < 2) return false;
    d.work_per_element = 4 * d.x.at[d.x.rank - 2].actual;
    return true;
}

} // namespace fits

/// How a step of quantisation shares its scales: one for all, one for each index of an axis, or one for each block.
template <class V>
struct scale_layout {
    typename operands<V>::extent_list dims;
    int block_size = 0;

    constexpr explicit scale_layout(const operands<V>& o) {
        const int sharing = o.x.rank() == 0 ? 0 : o.choice(8, 3);
        if (sharing == 1) dims = {o.x.extent(o.axis)};
        if (sharing != 2) return;
        block_size = 2 + o.choice(9, 2);
        dims = o.extents(0, o.axis, {(o.x.extent(o.axis) + (block_size - 1)) / block_size});
    }
};

inline constexpr verb product_verbs[] = {
    {"matmul", fits::matmul, [](const auto& o) { return matmul(o.x, transpose(o.y, o.listed_numbers(o.y.rank()))); }},
    {"matmul by a vector", fits::last_axis_summed,
     [](const auto& o) { return matmul(o.x, convert_like(o.pattern({o.x.extent(-1)}, 4), o.x)); }},
    {"cumsum", fits::scan,
     [](const auto& o) { return cumsum(o.x, o.any_axis(), {.exclusive = o.flag(0), .reverse = o.flag(1)}); }},
    {"sort", fits::scan,
     [](const auto& o) {
         const auto [values, indices] = sort(o.x, o.any_axis(), {.descending = o.flag(0)});
         return o.flag(1) ? values : o.flag(2) ? indices : where(indices > 1, values, o.x);
     }},
    {"top_k", fits::first_few,
     [](const auto& o) {
         const auto [values, indices] = top_k(o.x, (o.x.extent(o.axis) + 1) / 2, o.any_axis(), {.largest = o.flag(0)});
         return o.flag(1) ? values : indices;
     }},
    {"attention", fits::attended,
     [](const auto& o) {
         // Whether a hidden value that is not finite reaches the result is left open.
         const auto x = where(abs(o.floating(o.x)) < 3, o.floating(o.x), 1);
         const auto k = x.rank() > 2 && o.flag(1) ? slice(x, -3, 0, 1, 1) : x;
         return attention(x, k, 1 - k, {.causal = o.flag(0)});
     }},
    {"unpack_4bit", fits::last_axis_doubled,
     [](const auto& o) {
         using reference::unpack_4bit, tensorops::unpack_4bit;
         const auto bytes = convert(o.x, dtype::u8);
         return o.flag(0) ? unpack_4bit<std::int8_t>(bytes) : unpack_4bit<std::uint8_t>(bytes);
     }},
    {"scaled_sum", fits::smaller,
     [](const auto& o) {
         using reference::scaled_sum, tensorops::scaled_sum; // A braced list has no namespace to look in.
         return scaled_sum({0.5, o.size}, {o.x, broadcast_like(o.y, o.x)});
     }},
    {"quantize_linear", fits::any,
     [](const auto& o) {
         const scale_layout shared(o);
         const auto scale = o.factors(shared.dims) * 0.125;
         if (o.flag(10)) return quantize_linear(o.x, scale, {.axis = o.any_axis(), .block_size = shared.block_size});
         return quantize_linear(o.x, scale, o.integer(o.factors(shared.dims, 1) * 4),
                                {.axis = o.any_axis(), .block_size = shared.block_size});
     }},
    {"dequantize_linear", fits::any,
     [](const auto& o) {
         const scale_layout shared(o);
         const auto x = o.integer(o.x);
         const auto scale = o.factors(shared.dims);
         if (o.flag(10)) return dequantize_linear(x, scale, {.axis = o.any_axis(), .block_size = shared.block_size});
         return dequantize_linear(x, scale, convert_like(o.pattern(shared.dims, 9), x),
                                  {.axis = o.any_axis(), .block_size = shared.block_size});
     }},
    {"rotary_embedding", fits::heads,
     [](const auto& o) {
         using reference::concat, tensorops::concat; // A braced list has no namespace to look in.
         auto x = concat({o.floating(o.x), 1 - o.floating(o.x)}, -1);
         if (o.numbers[0] == 2) x = concat({x, x * 2}, -1);
         const int turned = o.choice(8, 3) == 0 ? 2 : 0;
         auto dims = o.extents(o.x.rank() - 2);
         if (turned != 0) dims[1] = turned / 2;
         if (o.flag(9))
             return rotary_embedding(x, o.factors(dims), o.factors(dims, 1), {o.flag(10), turned, o.numbers[0]});
         const auto ids =
             o.pattern(o.x.rank() == 2 ? decltype(dims){dims[0]} : decltype(dims){x.extent(0), dims[0]}, 5);
         dims[0] = 5;
         return rotary_embedding(x, o.factors(dims), o.factors(dims, 1), ids, {o.flag(10), turned, o.numbers[0]});
     }},
};

} // namespace property
