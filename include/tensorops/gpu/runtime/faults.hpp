// How a kernel reports a fault: it fills in its stream's record, which the host reads when it next waits.
#pragma once

#include <tensorops/execute/index_check.hpp>
#include <tensorops/gpu/runtime/buffer.hpp>

#include <map>
#include <mutex>

namespace tensorops {

namespace detail {

enum class fault : std::uint8_t { none, index, shapes, output_shape, broadcast, overlap, block_size };

/// In device memory. Only the thread that sets `is` writes the rest.
struct fault_record {
    static constexpr int name_capacity = 60;
    unsigned is = 0;
    char op[name_capacity]{};
    index_fault index;
};

} // namespace detail

/// Where a scope in a user's kernel reports faults. `gpu::faults()` gives one, to be passed to the kernel by value.
struct fault_log {
    detail::fault_record* detail = nullptr;
};

namespace detail {

[[noreturn]] TENSOROPS_PER_BUILD TENSOROPS_COLD inline void throw_for_fault(const fault_record& record) {
    const char* who = "call in a kernel";
    switch (static_cast<fault>(record.is)) {
    case fault::shapes:
        refuse(who, "the arguments' extents do not suit the function; the same call on the host says why");
    case fault::output_shape: refuse(who, "an output's extents are not those of its result");
    case fault::broadcast:
        refuse<unimplemented>(who, "an extent of 1 is broadcast at run time, which takes this function several stages");
    case fault::overlap:
        refuse<unimplemented>(who, "an output overlaps an argument that is still read; use another buffer");
    case fault::block_size: refuse(who, "the block's number of threads does not suit the scope");
    default: throw_for_index(record.op, record.index);
    }
}

/// The records of all streams. One is made when a stream first needs it, and kept, since graphs may point to it.
class fault_records {
public:
    TENSOROPS_PER_BUILD static fault_record* of(gpu_stream stream) {
        const key where{current_device(), stream};
        const std::scoped_lock lock(all().guard_);
        device_buffer& found = all().records_[where];
        if (found.data() == nullptr) {
            device_buffer made(sizeof(fault_record));
            made.zero(sizeof(fault_record), stream);
            found = std::move(made);
        }
        return static_cast<fault_record*>(found.data());
    }

    /// Throws and clears the fault of `stream`, or with `any_stream` that of any stream of the device. The caller has
    /// waited for the work in question.
    TENSOROPS_PER_BUILD static void throw_pending(gpu_stream stream, bool any_stream) {
        const int device = current_device();
        const std::scoped_lock lock(all().guard_);
        for (auto& [where, buffer] : all().records_) {
            if (where.first != device || (!any_stream && where.second != stream) || buffer.data() == nullptr) continue;
            fault_record record;
            copy_and_wait(&record, buffer.data(), sizeof record, TENSOROPS_GPU_API(MemcpyDeviceToHost), stream);
            if (record.is == 0) continue;
            buffer.zero(sizeof record, stream);
            throw_for_fault(record);
        }
    }

private:
    using key = std::pair<int, gpu_stream>;

    TENSOROPS_PER_BUILD static int current_device() {
        int device = 0;
        check_status(TENSOROPS_GPU_API(GetDevice)(&device), "finding the current device");
        return device;
    }
    /// Never destroyed: the runtime may be gone by then.
    static fault_records& all() {
        static auto* const only = new fault_records;
        return *only;
    }

    std::mutex guard_;
    std::map<key, device_buffer> records_;
};

} // namespace detail
} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// Says whether this thread's fault is the first. With nowhere to report it, the kernel traps.
TENSOROPS_DEVICE bool report(fault_log log, fault is) {
    if (log.detail == nullptr) refuse("call in a kernel", "there is a fault, and the scope has no fault_log");
    return atomicCAS(&log.detail->is, 0U, static_cast<unsigned>(is)) == 0;
}

template <std::int64_t... Letters>
TENSOROPS_DEVICE void write_name(char* to, table<std::int64_t, Letters...> /*letters*/) {
    ((*to++ = static_cast<char>(Letters)), ...);
}

/// The thread that reports a bad index looks this far for an earlier one, so that the message is the host's.
inline constexpr std::int64_t searched_positions = 1 << 16;

template <class Stage, int Rule>
TENSOROPS_DEVICE bool describe_first_bad(const typename Stage::binding& b, fault_record& record, std::int64_t first,
                                         std::int64_t last) {
    constexpr rule_data rule = Stage::rules::at[Rule];
    const index_check<Stage, Rule> check(b);
    for (last = smaller(last, check.size()); first < last; ++first) {
        const index_fault found = check.at(first);
        if (!check.is_bad(found)) continue;
        record.index = found;
        constexpr int letters = smaller(rule.letters, fault_record::name_capacity - 1);
        write_name(record.op, part_of<std::int64_t, typename Stage::words, rule.first_letter, letters>{});
        return true;
    }
    return false;
}

template <class Stage, int Rule>
TENSOROPS_DEVICE std::int64_t find_bad(const typename Stage::binding& b, std::int64_t first, std::int64_t step) {
    const index_check<Stage, Rule> check(b);
    for (const std::int64_t size = check.size(); first < size; first += step)
        if (check.is_bad(check.at(first))) return first;
    return -1;
}

/// Checks every `step`-th index of each of a stage's rules, from number `first`.
template <class Stage, int... Rule>
TENSOROPS_DEVICE void check_rules(const typename Stage::binding& b, fault_log log, std::int64_t first,
                                  std::int64_t step, std::integer_sequence<int, Rule...> /*rules*/) {
    std::int64_t bad = -1;
    ((bad = bad < 0 ? find_bad<Stage, Rule>(b, first, step) : bad), ...);
    if (bad < 0 || !report(log, fault::index)) return;
    // The first round looks at the start of every rule, and the second at the position that this thread found.
    for (std::int64_t from = 0, to = searched_positions;
         !(describe_first_bad<Stage, Rule>(b, *log.detail, from, to) || ...) && from != bad;) {
        from = bad;
        to = bad + 1;
    }
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
