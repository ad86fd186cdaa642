// The GPU executor as its users see it.
#pragma once

#include <tensorops/gpu/runtime/faults.hpp>

namespace tensorops::inline TENSOROPS_ABI {

/// Runs functions as kernels on a stream of the current device. Calls return before their kernels have run.
struct gpu {
    gpu_stream stream = nullptr;

    /// Waits for the stream, and throws the first fault that its kernels reported since the last time.
    void synchronize() const {
        detail::wait_for_stream(stream);
        detail::fault_records::throw_pending(stream, false);
    }
    /// Where the scopes in a user's kernel on this stream report their faults. A stream's first call allocates.
    fault_log faults() const { return {detail::fault_records::of(stream)}; }
};

} // namespace tensorops::inline TENSOROPS_ABI
