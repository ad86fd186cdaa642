// Runs many short rows as fewer long ones, by repeating what they share, such as the bias of each of three channels.
#pragma once

#include <tensorops/host/sweep/streaming.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Whether a partial vector would be much of each row's work, in rows enough to pay for the repeating.
constexpr bool gains_from_lengthening(std::int64_t rows, std::int64_t columns) {
    return rows >= tuning::rows_worth_lengthening && columns < 4 * simd_lanes && columns % simd_lanes != 0;
}

/// Runs the tile if the rows of each operand follow one another or are all the same, and says whether it did. An
/// operand with one element to a row has an `element_size` of 0.
inline __attribute__((noinline)) bool run_lengthened(const streamed_tile& tile, list_view<sized_entry> operands) {
    constexpr std::int64_t capacity = tuning::repeated_bytes;
    tile_frame& t = tile.t;
    const std::int64_t joined = t.columns < 8 ? 32 : 16;
    std::int64_t needed = 0;
    for (const sized_entry each : operands) {
        const std::int64_t bytes = t.columns * each.element_size;
        if (tile.at[each.entry].pitch == 0)
            needed += joined * bytes;
        else if (tile.at[each.entry].pitch != bytes)
            return false;
    }
    if (needed > capacity) return false;

    // The rows that do not fill a long one come first, since streaming moves the entries on.
    const std::int64_t long_rows = t.rows / joined;
    const traffic use = std::exchange(t.use, {});
    t.rows %= joined;
    if (t.rows != 0) tile.sweep(t);
    alignas(64) char repeated[capacity];
    char* next = repeated;
    for (const sized_entry each : operands) {
        tile_entry& entry = tile.at[each.entry];
        const auto bytes = static_cast<std::size_t>(t.columns * each.element_size);
        if (entry.pitch != 0) {
            entry = {entry.data + t.rows * entry.pitch, joined * entry.pitch};
        } else if (bytes != 0) {
            const char* row = std::exchange(entry.data, next);
            for (std::int64_t i = 0; i < joined; ++i, next += bytes) __builtin_memcpy(next, row, bytes);
        }
    }
    t.rows = long_rows;
    t.columns *= joined;
    t.use = use;
    use.streams ? tile.run() : tile.sweep(t);
    return true;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
