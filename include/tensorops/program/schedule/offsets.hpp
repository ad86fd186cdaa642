// Coordinates and strides as offsets into a buffer.
#pragma once

#include <tensorops/program/schedule/data.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

constexpr box row_major_strides(algebra& symbols, const box& extents) {
    box strides{extents.rank};
    symbol step = 1;
    for (int k = extents.rank - 1; k >= 0; --k) {
        strides.at[k] = step;
        if (k != 0) step = symbols.multiply(step, extents.at[k]);
    }
    return strides;
}

/// Where each axis of a buffer's node steps.
constexpr box strides_in(algebra& symbols, list_view<box> boxes, const graph_view& g, const buffer& b) {
    return b.strides != no_box ? boxes[b.strides] : row_major_strides(symbols, g.boxes[g.nodes[b.node].extents]);
}

/// The part of one of a group's axes that the block at hand covers. An extent of 1 is in every block.
struct block_part {
    symbol first = 0;
    symbol count = 0;
};

constexpr symbol block_entry(algebra& symbols, int index) {
    return symbols.atom(term::block, index, 0, 0, {0, INT64_MAX});
}

constexpr block_part part_in_block(algebra& symbols, int axis, symbol extent) {
    const symbol count = block_entry(symbols, row_block::count_entry + axis);
    return {.first = symbols.select(symbols.unequal(extent, 1), block_entry(symbols, axis), 0),
            .count = symbols.select(count, symbols.minimum(count, extent), extent)};
}

/// The offset of the first element that a buffer holds: not 0 where it holds only the block at hand.
constexpr symbol origin_of(algebra& symbols, const graph_view& g, const buffer& b) {
    if (b.is != place::block) return 0;
    const box extents = g.boxes[g.nodes[b.node].extents];
    const box strides = row_major_strides(symbols, extents);
    symbol origin = 0;
    for (int k = 0, axis = 0; axis < b.block_axes; ++k)
        if (extents.at[k] != 1)
            origin = symbols.add(origin,
                                 symbols.multiply(part_in_block(symbols, axis++, extents.at[k]).first, strides.at[k]));
    return origin;
}

constexpr symbol dot(algebra& symbols, const box& coordinates, const box& strides) {
    symbol offset = 0;
    for (int k = 0; k < strides.rank; ++k)
        offset = symbols.add(offset, symbols.multiply(coordinates.at[k], strides.at[k]));
    return offset;
}

/// The coordinates of a node with the given extents: 0 along any axis that it is broadcast over.
constexpr box own_coordinates(algebra& symbols, const box& coordinates, const box& ranges, const box& extents) {
    box own{extents.rank};
    for (int k = extents.rank - 1, j = coordinates.rank - 1; k >= 0 && j >= 0; --k, --j)
        own.at[k] = extents.at[k] == ranges.at[j]
                        ? coordinates.at[j]
                        : symbols.multiply(coordinates.at[j], symbols.unequal(extents.at[k], 1));
    return own;
}

/// An offset as a constant part, a stride per loop, and a rest that is not linear in the loops.
struct linear_offset {
    symbol base = 0;
    symbol strides[max_loops]{};
    symbol rest = 0;
};

constexpr linear_offset linearize(algebra& symbols, symbol offset) {
    linear_offset parts;
    while (symbols.axes(offset) != 0) {
        const expression x = symbols.leading(offset);
        symbol axis = 0;
        for (symbol m = x.a; m != 1 && axis == 0;) {
            const expression factor = symbols.is(m, term::product) ? symbols[m] : expression{term::product, m, 1};
            if (symbols.is(factor.a, term::axis)) axis = factor.a;
            m = factor.b;
        }
        const symbol others = axis == 0 ? x.a : symbols.cancel(x.a, axis);
        symbol& part = symbols.axes(others) != 0 ? parts.rest : axis == 0 ? parts.base : parts.strides[symbols[axis].a];
        part = symbols.add(part, symbols.multiply(symbols.axes(others) != 0 ? x.a : others, x.c));
        offset = x.b;
    }
    parts.base = symbols.add(parts.base, offset);
    return parts;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
