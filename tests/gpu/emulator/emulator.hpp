// The controls of the SIMT emulator, and the few entry points that its stand-in HIP headers are built on.
#pragma once

#include <cstddef>
#include <cstdint>

namespace emulator {

inline constexpr int device_count = 2;

/// What the emulated devices are like. It may be changed between calls.
struct device_settings {
    /// Runs blocks, waves and lanes from last to first. Starts true if TENSOROPS_EMULATOR_ORDER is `reversed`.
    bool reversed = false;
    /// Plants a fault: each thread walks past its first `__syncthreads`. Starts true if TENSOROPS_EMULATOR_DROP_BARRIER
    /// is set.
    bool drops_barrier = false;
    /// False makes every runtime call fail as it does with no GPU.
    bool present = true;
    /// Allocations fail once this many bytes would be in use.
    std::size_t memory_bytes = std::size_t{2} << 30;
    /// Few, so that small tensors fill the device.
    int multiprocessors = 4;
    /// Whether memory can be allocated in a stream's order.
    bool has_memory_pools = true;
    /// Called once, in the middle of the next wait for a stream.
    void (*during_wait)() = nullptr;
};
device_settings& settings();

/// Running totals of what the program has asked of the runtime.
struct call_counts {
    std::int64_t launches = 0;
    std::int64_t allocations = 0;
    /// Allocations in a stream's order that the pool had no memory left for.
    std::int64_t pool_growths = 0;
    /// Calls that wait for the device: the explicit ones, and blocking copies.
    std::int64_t synchronizations = 0;
    /// Allocated and not yet released.
    std::size_t bytes_in_use = 0;
};
call_counts& counts();

/// Fills fresh device and shared memory, and is what an absent lane gives: NaN in every float type, else -1.
inline constexpr unsigned char poison = 0xff;

struct triple {
    unsigned x, y, z;
    constexpr triple(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

namespace detail {

/// Where the running thread is.
struct position {
    triple thread, block, block_size, grid_size;
    int lane = 0;
};
extern position here;
extern int wave_size;

/// A kernel with copies of its arguments.
struct bound_kernel {
    virtual ~bound_kernel() = default;
    virtual void run_thread() const = 0;
};

/// Runs every thread of a grid to its end, one block at a time.
void run_grid(const bound_kernel& kernel, triple grid_size, triple block_size);

/// Waits for every thread of the block, and counts those whose vote is true.
int block_barrier(bool vote);
/// Waits for the lanes of the wave that are still running, and gives the word that lane `source` brought.
std::uint64_t exchange(std::uint64_t word, int source);
/// Waits likewise, and gives one bit for each lane whose vote is true.
std::uint64_t ballot(bool vote);
/// The lane that one of AMD's data-parallel moves reads, or -1 for none.
int source_of_move(int control);

/// Ends the program for something that a real device would get wrong silently.
[[noreturn]] void fail(const char* what);

} // namespace detail

} // namespace emulator
