// What a call may do with buffers that share memory: run in place, copy an input first, or refuse.
#pragma once

#include <tensorops/execute/overlap.hpp>
#include <tensorops/program/schedule_data.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// The workspace that a copy of these bytes takes, placed as the original is within a cache line.
inline std::int64_t room_for(const span_of_bytes& span) {
    return divide_up<std::int64_t>(static_cast<std::int64_t>(span.last - span.first + span.first % 64), 64) * 64;
}

/// Refuses null pointers, and overlaps that could change the result. An input that is the very view of an output is
/// never refused: where it must be copied first, it is marked in `copied`. Returns the room that those copies take.
TENSOROPS_COLD inline std::int64_t check_regions(const region* regions, list_view<access> reads,
                                                 list_view<access> writes, bool* copied) {
    std::int64_t room = 0;
    const int count = reads.size + writes.size;
    for (int i = 0; i < count; ++i)
        if (regions[i].data == nullptr && !span_of_bytes(regions[i]).empty())
            refuse(i < reads.size ? "@param" : "@return",
                   i < reads.size ? "argument {} is a null pointer, but its shape is not empty"
                                  : "output {} is a null pointer, but its shape is not empty",
                   i < reads.size ? i : i - reads.size);
    for (int o = 0; o < writes.size; ++o) {
        const region& out = regions[reads.size + o];
        if (overlaps_itself(out))
            refuse("@return", "output {} overlaps itself: its strides reach one element from two indices", o);
        for (int other = 0; other < o; ++other)
            if (overlap(out, regions[reads.size + other])) refuse("@return", "outputs {} and {} overlap", other, o);
        for (int i = 0; i < reads.size; ++i) {
            // Stages are numbered from the last one back.
            const bool read_before = reads[i].stage > writes[o].stage;
            const bool read_in_step =
                reads[i].stage == writes[o].stage && reads[i].coordinates == writes[o].coordinates;
            if (read_before) continue;
            if (same_elements(regions[i], out)) {
                copied[i] = !read_in_step && !span_of_bytes(out).empty();
                if (copied[i]) room += room_for(span_of_bytes(out));
            } else if (overlap(regions[i], out)) {
                refuse<unimplemented>("@return",
                                      "output {} overlaps argument {}, which is still read after that part is written; "
                                      "use another buffer",
                                      o, i);
            }
        }
    }
    return room;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
