// Runs a sweep so that its stores bypass the caches, however its rows are aligned.
//
// Only whole cache lines are streamed: a line that is written both ways goes to memory twice, and stalls.
#pragma once

#include <tensorops/host/sweep/layout.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Streams consecutive bytes that come in pieces. Only the partial lines at the two ends are stored as usual.
class line_writer {
public:
    static constexpr std::int64_t largest_piece = tuning::stream_buffer_bytes - 3 * tuning::cache_line;

    void start(char* to) {
        to_ = to;
        first_ = last_ = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(to) % 64);
    }
    /// Where the next piece is to be put, before `send`.
    char* room() { return held_ + last_; }

    __attribute__((noinline)) void send(std::int64_t bytes) {
        last_ += bytes;
        if (last_ < 64) return;
        std::int64_t done = 0;
        if (first_ != 0) {
            __builtin_memcpy(to_, held_ + first_, static_cast<std::size_t>(64 - first_));
            to_ += 64 - first_;
            done = 64;
            first_ = 0;
        }
        char* to = to_;
        for (const std::int64_t end = last_ - 64; done <= end; done += 64, to += 64)
            for (int i = 0; i < 64; i += 4 * simd_lanes)
                stream(reinterpret_cast<std::uint32_t*>(to + i), load_bytes<std::uint32_t>(held_ + done + i));
        to_ = to;
        last_ -= done;
        for (int i = 0; i < 64; i += 4 * simd_lanes)
            store_bytes(held_ + i, load_bytes<std::uint32_t>(held_ + done + i));
    }

    void finish() { __builtin_memcpy(to_, held_ + first_, static_cast<std::size_t>(last_ - first_)); }

private:
    // Laid out as the destination's lines are. It starts a page, since an unaligned store across two is very slow.
    alignas(4096) char held_[largest_piece + 128];
    char* to_;
    std::int64_t first_, last_;
};

struct sized_entry {
    int entry;
    int element_size;
};

/// A tile and its sweep, without the stage's type, so that this is compiled once. What only steers the sweep is marked
/// cold, since optimising its loops would take a thirtieth of a small file's compile time.
struct streamed_tile {
    tile_frame& t;
    tile_entry* at;
    int entries;
    list_view<sized_entry> stores;
    void (*sweep)(const tile_frame&);

    __attribute__((cold, noinline)) void run() const {
        bool follow_on = stores.size <= most_writers;
        t.use.streams = is_aligned(0, t.columns);
        for (const sized_entry each : stores) {
            t.use.streams = t.use.streams && (t.rows == 1 || at[each.entry].pitch % 64 == 0);
            follow_on = follow_on && t.rows > 1 && at[each.entry].pitch == t.columns * each.element_size;
        }
        if (!t.use.streams && t.columns >= long_row) return run_in_thirds();
        if (!t.use.streams && follow_on) return run_through_writers();
        sweep(t);
    }

private:
    static constexpr std::int64_t long_row = line_writer::largest_piece / 8;
    static constexpr int most_writers = 4;

    bool is_aligned(std::int64_t from, std::int64_t to) const {
        std::uintptr_t bits = 0;
        for (const sized_entry each : stores) {
            const auto start = reinterpret_cast<std::uintptr_t>(at[each.entry].data);
            bits |= (start + from * each.element_size) | (start + to * each.element_size);
        }
        return bits % 64 == 0;
    }

    /// Runs `each()` on up to `height` rows at a time.
    template <class Each>
    void in_bands(std::int64_t height, Each each) const {
        for (std::int64_t rows = t.rows; rows != 0;) {
            rows -= t.rows = smaller(rows, height);
            each();
            if (rows != 0) pass_rows();
        }
    }
    __attribute__((noinline)) void pass_rows() const {
        for (int i = 0; i < entries; ++i)
            if (at[i].data != nullptr) at[i].data += t.rows * at[i].pitch;
    }

    /// A long row is its whole lines, and what comes before and after them.
    void run_in_thirds() const {
        const std::int64_t columns = t.columns;
        in_bands(1, [&] {
            std::int64_t head = 0;
            std::int64_t unit = 1;
            for (const sized_entry each : stores) {
                const auto start = reinterpret_cast<std::uintptr_t>(at[each.entry].data);
                // The line that two rows share is stored as usual, and a miss on it would hold up every later store.
                prefetch_line(start + 2 * static_cast<std::uintptr_t>(at[each.entry].pitch));
                const std::uintptr_t bytes = (0 - start) % 64;
                head = larger(head, static_cast<std::int64_t>(bytes) / each.element_size);
                unit = larger<std::int64_t>(unit, 64 / each.element_size);
            }
            const std::int64_t cuts[] = {0, head, columns - (columns - head) % unit, columns};
            for (int part = 0; part < 3; ++part) {
                t.first_column = cuts[part];
                t.columns = cuts[part + 1];
                t.use.streams = part == 1 && is_aligned(cuts[1], cuts[2]);
                sweep(t);
            }
        });
    }

    /// Short rows that follow one another are stored to L1, and streamed from there.
    __attribute__((noinline)) void run_through_writers() const {
        line_writer writers[most_writers];
        for (int i = 0; i < stores.size; ++i) writers[i].start(at[stores[i].entry].data);
        in_bands(larger<std::int64_t>(tuning::streamed_piece / t.columns, 1), [&] {
            for (int i = 0; i < stores.size; ++i) at[stores[i].entry].data = writers[i].room();
            sweep(t);
            for (int i = 0; i < stores.size; ++i) writers[i].send(t.rows * at[stores[i].entry].pitch);
        });
        for (int i = 0; i < stores.size; ++i) writers[i].finish();
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
