// What a call may do with buffers that share memory: run in place, copy an input first, or refuse.
#pragma once

#include <tensorops/execute/overlap.hpp>
#include <tensorops/program/schedule/data.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// The workspace that a copy of these bytes takes, placed as the original is within a cache line.
inline std::int64_t room_for(const span_of_bytes& span) {
    return divide_up<std::int64_t>(static_cast<std::int64_t>(span.last - span.first + span.first % 64), 64) * 64;
}

/// When an output is written, and when each argument is last read.
struct access_order {
    const access* reads = nullptr;
    access write{};

    bool is_read_first(int input) const { return reads[input].stage < write.stage; }
    /// Whether each element is written just after the argument's same element is read.
    bool is_in_step(int input) const {
        return reads[input].stage == write.stage && reads[input].coordinates == write.coordinates &&
               write.coordinates != no_box;
    }
};

/// How an output is written in one call.
struct writing {
    access_order planned{};
    access_order detoured{}; // among the parts of its stage, if that takes its general detour
    bool by_blocks = false;

    /// The order that counts for an argument.
    const access_order& order_for(int input) const {
        return detoured.reads != nullptr && planned.reads[input].stage == planned.write.stage ? detoured : planned;
    }
    /// Whether some blocks are written before the argument is read for others.
    bool interleaves(int input) const { return by_blocks && planned.reads[input].group == planned.write.group; }
    bool keeps_to_rows(int input) const { return planned.reads[input].by_rows && planned.write.by_rows; }
};

/// The buffers of a call: its arguments, then its outputs.
struct overlaps {
    const region* regions;
    int inputs;
    list_view<writing> outputs;

    /// Refuses null pointers, outputs that overlap, and an output that overlaps an argument that is read later. An
    /// argument that is the very view of an output is never refused, and none is unless the call `keeps_order`.
    TENSOROPS_COLD void check(bool keeps_order) const {
        for (int i = 0; i < inputs + outputs.size; ++i)
            if (regions[i].data == nullptr && !span_of_bytes(regions[i]).empty())
                refuse(i < inputs ? "@param" : "@return",
                       i < inputs ? "argument {} is a null pointer, but its shape is not empty"
                                  : "output {} is a null pointer, but its shape is not empty",
                       i < inputs ? i : i - inputs);
        for (int o = 0; o < outputs.size; ++o) {
            const region& out = regions[inputs + o];
            if (overlaps_itself(out))
                refuse("@return", "output {} overlaps itself: its strides reach one element from two indices", o);
            for (int other = 0; other < o; ++other)
                if (overlap(out, regions[inputs + other])) refuse("@return", "outputs {} and {} overlap", other, o);
            for (int i = 0; i < inputs && keeps_order; ++i)
                if (!outputs[o].order_for(i).is_read_first(i) && !same_elements(regions[i], out) &&
                    overlap(regions[i], out))
                    refuse<unimplemented>("@return",
                                          "output {} overlaps argument {}, which is still read after that part is "
                                          "written; use another buffer",
                                          o, i);
        }
    }

    /// Marks the arguments that must be copied first, and returns the room that those copies take.
    TENSOROPS_COLD std::int64_t choose_copies(bool* copied) const {
        std::int64_t room = 0;
        for (int i = 0; i < inputs; ++i) {
            for (int o = 0; o < outputs.size; ++o) copied[i] = copied[i] || spoils(o, i);
            if (copied[i]) room = saturating_add(room, room_for(span_of_bytes(regions[i])));
        }
        return room;
    }

private:
    TENSOROPS_COLD bool spoils(int output, int input) const {
        const region &in = regions[input], &out = regions[inputs + output];
        if (in.data == nullptr || out.data == nullptr) return false;
        const writing& written = outputs[output];
        const bool is_same = same_elements(in, out);
        const access_order& order = written.order_for(input);
        const bool follows = order.is_read_first(input) || (is_same && order.is_in_step(input));
        if (follows && (!written.interleaves(input) || (is_same && written.keeps_to_rows(input)))) return false;
        return overlap(in, out);
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
