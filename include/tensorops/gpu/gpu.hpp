// The GPU executor as its users see it.
#pragma once

#include <tensorops/gpu/runtime/faults.hpp>

namespace tensorops::inline TENSOROPS_ABI {

/// Runs functions as kernels on a stream of the current device. Calls return before their kernels have run.
struct gpu {
    gpu_stream stream = nullptr;

    /// Waits for the stream, and throws the first fault that its kernels, or any graph's, reported since the last time.
    void synchronize() const {
        detail::wait_for_stream(stream);
        detail::throw_pending_fault(stream, false);
    }
    /// Where the scopes in a user's kernel on this stream report their faults. For a graph, call it during the capture.
    fault_log faults() const { return detail::fault_log_of(stream); }
};

} // namespace tensorops::inline TENSOROPS_ABI
