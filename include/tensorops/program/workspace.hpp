// Lays out the values that cross stages in one block of memory, reusing what is no longer read.
#pragma once

#include <tensorops/program/schedule_data.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Gives each workspace buffer a slot and an offset, and returns the total size in bytes.
constexpr symbol assign_workspace(algebra& symbols, const graph_view& g, list<buffer>& buffers) {
    struct slot {
        symbol cache_lines = 0;
        int last_reader = 0;
        symbol offset = 0;
    };
    list<slot> slots;
    list<int> order;
    // By when they are written. They were made in nearly the reverse of that order, so this moves few.
    for (int i = buffers.size - 1; i >= 0; --i) {
        if (buffers[i].is != place::workspace) continue;
        int k = order.add(i);
        for (; k > 0 && buffers[order[k - 1]].writer < buffers[i].writer; --k) order[k] = order[k - 1];
        order[k] = i;
    }
    for (const int i : order) {
        buffer& b = buffers[i];
        const symbol bytes = symbols.multiply(symbols.size(g.boxes[g.nodes[b.node].extents]), size_of(b.type));
        const symbol cache_lines = symbols.divide(symbols.add(bytes, 63), 64);
        b.index = -1;
        for (int k = 0; k < slots.size; ++k)
            if (slots[k].last_reader > b.writer && (b.index < 0 || slots[k].cache_lines == cache_lines)) b.index = k;
        if (b.index < 0) b.index = slots.add({});
        slots[b.index] = {symbols.maximum(slots[b.index].cache_lines, cache_lines), smaller(b.last_reader, b.writer)};
    }
    symbol total = 0;
    for (slot& s : slots) {
        s.offset = total;
        total = symbols.add(total, symbols.multiply(s.cache_lines, 64));
    }
    for (const int i : order) buffers[i].offset = slots[buffers[i].index].offset;
    return total;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
