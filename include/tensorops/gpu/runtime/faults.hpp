// How a kernel reports a fault: it claims a record for its stream, which the host reads when it next waits.
//
// The records are a variable of the device's. So the host keeps no state for a stream, takes no lock and allocates
// nothing, and a device reset just clears them.
#pragma once

#include <tensorops/execute/index_check.hpp>
#include <tensorops/gpu/runtime/devices.hpp>

#include <atomic>

namespace tensorops {

namespace detail {

enum class fault : std::uint8_t { none, index, shapes, output_shape, broadcast, overlap, block_size, wave_size };

/// Only the thread that sets `owner` writes the rest, and `is` last.
struct fault_record {
    /// For a captured graph, which may be launched on any stream, and for a stream that finds every record taken.
    static constexpr unsigned long long any_stream = ~0ULL;
    static constexpr int name_capacity = 60;

    unsigned long long owner = 0;
    unsigned is = 0;
    char op[name_capacity]{};
    index_fault index;
};

/// The first record is that of `any_stream`.
struct fault_table {
    static constexpr int size = 32;
    fault_record records[size];
};

struct fault_address {
    fault_table* table = nullptr;
    unsigned long long owner = 0;
};

} // namespace detail

/// Where a scope in a user's kernel reports faults. `gpu::faults()` gives one, to be passed to the kernel by value.
struct fault_log {
    detail::fault_address detail;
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
    case fault::wave_size: refuse(who, "a fragment's layout is for another wave size than this device has");
    case fault::block_size: refuse(who, "the block's number of threads does not suit the scope");
    default: throw_for_index(record.op, record.index);
    }
}

/// Each file has its own. The program uses the first that is asked for, and until then has no faults to look for.
static __device__ fault_table faults_of_file;
inline std::atomic<const fault_table*> faults_in_use = nullptr;

} // namespace detail
} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI {

/// On the current device.
inline fault_table* address_of(const fault_table& symbol) {
    const despite_capture allowed;
    void* address = nullptr;
    check_status(TENSOROPS_GPU_API(GetSymbolAddress)(&address, symbol), "finding the fault records");
    return static_cast<fault_table*>(address);
}

inline unsigned long long owner_for(gpu_stream stream) {
    if (is_capturing(stream)) return fault_record::any_stream;
    unsigned long long identity = 0;
    check_status(find_identity(stream, identity), "identifying a stream");
    return identity + 1;
}

inline fault_log fault_log_of(gpu_stream stream) {
    const fault_table* none = nullptr;
    faults_in_use.compare_exchange_strong(none, &faults_of_file);
    return {{.table = address_of(*faults_in_use), .owner = owner_for(stream)}};
}

/// Throws and clears a fault of `stream` or, with `of_all`, one of any stream of its device. The caller has waited for
/// the work in question.
inline void throw_pending_fault(gpu_stream stream, bool of_all) {
    if (faults_in_use == nullptr) return;
    const on_device own(device_of_stream(stream));
    fault_table* on_the_device = address_of(*faults_in_use);
    const unsigned long long owner = owner_for(stream);
    constexpr auto to_the_host = TENSOROPS_GPU_API(MemcpyDeviceToHost);
    fault_table seen;
    copy_and_wait(&seen, on_the_device, sizeof seen, to_the_host, stream);
    for (int i = 0; i < fault_table::size; ++i) {
        fault_record& record = seen.records[i];
        if (record.is == 0 || !(of_all || record.owner == owner || record.owner == fault_record::any_stream)) continue;
        // Another stream's kernel may have been writing it during the first copy.
        fault_record& original = on_the_device->records[i];
        copy_and_wait(&record, &original, sizeof record, to_the_host, stream);
        if (record.is == 0) continue;
        const fault_record clean;
        constexpr auto back = TENSOROPS_GPU_API(MemcpyHostToDevice);
        copy_and_wait(&original.is, &clean.is, sizeof clean.is, back, stream);
        copy_and_wait(&original.owner, &clean.owner, sizeof clean.owner, back, stream);
        throw_for_fault(record);
    }
}

} // namespace tensorops::detail::inline TENSOROPS_ABI

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// The record to fill in, or null if this is not the stream's first fault. With nowhere to report it, the kernel traps.
TENSOROPS_DEVICE fault_record* claim_record(fault_log log) {
    if (log.detail.table == nullptr) trap();
    fault_record* records = log.detail.table->records;
    const unsigned long long owner = log.detail.owner;
    const int end = owner == fault_record::any_stream ? 1 : fault_table::size;
    TENSOROPS_KEEP_LOOP
    for (int i = 1; i < end; ++i)
        if (static_cast<volatile unsigned long long&>(records[i].owner) == owner) return nullptr;
    TENSOROPS_KEEP_LOOP
    for (int i = 1; i <= end; ++i) {
        fault_record* record = records + (i == end ? 0 : i);
        const unsigned long long before = atomicCAS(&record->owner, 0ULL, i == end ? fault_record::any_stream : owner);
        if (before == 0) return record;
        if (before == owner) break;
    }
    return nullptr;
}

TENSOROPS_DEVICE void publish(fault_record& record, fault is) {
    __threadfence();
    record.is = static_cast<unsigned>(is);
}

TENSOROPS_DEVICE void report(fault_log log, fault is) {
    if (fault_record* record = claim_record(log)) publish(*record, is);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
