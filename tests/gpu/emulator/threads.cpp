// Runs the threads of a kernel as fibers. A wave runs as far as it can before the next one starts, and so does each
// lane, which is the schedule least kind to code that lacks a barrier.
#include "emulator.hpp"

#include <boost/context/detail/fcontext.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <sanitizer/common_interface_defs.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <utility>

// This file is fast because it is not instrumented itself. These are null unless the program has AddressSanitizer.
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber

// The bounds of every __shared__ variable, from shared_memory.ld.
extern "C" std::uint64_t emulated_shared_begin[], emulated_shared_end[];

namespace emulator::detail {

position here;
int wave_size = 0;

namespace {

namespace context = boost::context::detail;

constexpr int max_threads = 1024;
constexpr std::size_t stack_bytes = std::size_t{512} << 10;
constexpr std::uint64_t poison_word = 0x0101010101010101U * poison;

enum class state { runnable, at_wave_barrier, at_block_barrier, finished };

/// Where a suspended fiber, or the scheduler, goes on.
struct resume_point {
    context::fcontext_t registers = nullptr;
    const void* stack = nullptr;
    std::size_t stack_size = 0;
};

struct fiber {
    resume_point point;
    triple index;
    state is = state::finished;
    std::uint64_t brought = 0;
    bool drops_next_barrier = false;
};

fiber fibers[max_threads];
fiber* running = nullptr;
resume_point scheduler;
const bound_kernel* current_kernel = nullptr;

// What the last barrier gathered. Lanes read it one after another, while earlier ones already bring their next word.
std::uint64_t wave_words[64];
std::uint64_t wave_votes = 0;
int block_votes = 0;

void arrive_from(resume_point& origin, context::transfer_t transfer, void* fake_stack) {
    origin.registers = transfer.fctx;
    if (__sanitizer_finish_switch_fiber != nullptr)
        __sanitizer_finish_switch_fiber(fake_stack, &origin.stack, &origin.stack_size);
}

void switch_to(resume_point& target) {
    void* fake_stack = nullptr;
    if (__sanitizer_start_switch_fiber != nullptr)
        __sanitizer_start_switch_fiber(&fake_stack, target.stack, target.stack_size);
    const context::transfer_t back = context::jump_fcontext(target.registers, nullptr);
    arrive_from(target, back, fake_stack);
}

void suspend(state reason, std::uint64_t word) {
    if (running == nullptr) fail("host code called a barrier or a shuffle");
    running->is = reason;
    running->brought = word;
    switch_to(scheduler);
}

/// A fiber lives as long as the program, and serves one thread of every block.
[[noreturn]] void serve_threads(context::transfer_t first) {
    arrive_from(scheduler, first, nullptr);
    while (true) {
        running->drops_next_barrier = settings().drops_barrier;
        current_kernel->run_thread();
        suspend(state::finished, 0);
    }
}

resume_point new_fiber(std::size_t number) {
    const boost::context::stack_context stack = boost::context::protected_fixedsize_stack(stack_bytes).allocate();
    char* top = static_cast<char*>(stack.sp);
    // Stacks that all began on a page boundary would compete for the same cache sets.
    const std::size_t stagger = number % 61 * 64;
    return {context::make_fcontext(top - stagger, stack_bytes - stagger, serve_threads), top - stack_bytes,
            stack_bytes};
}

template <class Visit>
void in_chosen_order(std::size_t count, Visit visit) {
    const bool reversed = settings().reversed;
    for (std::size_t i = 0; i < count; ++i) visit(reversed ? count - 1 - i : i);
}

triple index_in(triple size, std::size_t flat) {
    return {static_cast<unsigned>(flat % size.x), static_cast<unsigned>(flat / size.x % size.y),
            static_cast<unsigned>(flat / size.x / size.y)};
}

std::size_t volume(triple size) { return std::size_t{size.x} * size.y * size.z; }

/// Lets go the lanes that wait for each other, and says whether there were any.
bool release_wave(std::span<fiber> wave) {
    bool any = false;
    std::ranges::fill(wave_words, poison_word);
    wave_votes = 0;
    for (std::size_t lane = 0; lane < wave.size(); ++lane) {
        if (wave[lane].is != state::at_wave_barrier) continue;
        wave[lane].is = state::runnable;
        wave_words[lane] = wave[lane].brought;
        wave_votes |= std::uint64_t{wave[lane].brought != 0} << lane;
        any = true;
    }
    return any;
}

void run_wave(std::span<fiber> wave) {
    do {
        in_chosen_order(wave.size(), [&](std::size_t lane) {
            if (wave[lane].is != state::runnable) return;
            running = &wave[lane];
            here.thread = running->index;
            here.lane = static_cast<int>(lane);
            switch_to(running->point);
            running = nullptr;
        });
    } while (release_wave(wave));
}

void run_block(std::span<fiber> block) {
    const auto lanes = static_cast<std::size_t>(wave_size);
    while (true) {
        for (fiber& each : block) each.is = state::runnable;
        in_chosen_order((block.size() + lanes - 1) / lanes, [&](std::size_t wave) {
            run_wave(block.subspan(wave * lanes, std::min(lanes, block.size() - wave * lanes)));
        });
        const auto finished = std::ranges::count(block, state::finished, &fiber::is);
        if (finished == std::ssize(block)) return;
        if (finished != 0) fail("some threads of a block ended while others wait at __syncthreads");
        block_votes = static_cast<int>(std::ranges::count(block, 1U, &fiber::brought));
    }
}

/// Later blocks of the grid find what earlier ones left, as they do on a device.
void poison_shared_memory() {
    // Volatile, since AddressSanitizer would refuse a memset across the red zones between the variables.
    for (volatile std::uint64_t* word = emulated_shared_begin; word != emulated_shared_end; ++word) *word = poison_word;
}

} // namespace

void run_grid(const bound_kernel& kernel, triple grid_size, triple block_size) {
    const std::span block(fibers, volume(block_size));
    for (std::size_t i = 0; i < block.size(); ++i) {
        if (block[i].point.registers == nullptr) block[i].point = new_fiber(i);
        block[i].index = index_in(block_size, i);
    }
    current_kernel = &kernel;
    here.grid_size = grid_size;
    here.block_size = block_size;
    poison_shared_memory();
    in_chosen_order(volume(grid_size), [&](std::size_t flat) {
        here.block = index_in(grid_size, flat);
        run_block(block);
    });
}

int block_barrier(bool vote) {
    if (running != nullptr && std::exchange(running->drops_next_barrier, false)) return 0;
    suspend(state::at_block_barrier, vote ? 1 : 0);
    return block_votes;
}

std::uint64_t exchange(std::uint64_t word, int source) {
    suspend(state::at_wave_barrier, word);
    return source < 0 ? poison_word : wave_words[source];
}

std::uint64_t ballot(bool vote) {
    suspend(state::at_wave_barrier, vote ? 1 : 0);
    return wave_votes;
}

int source_of_move(int control) {
    constexpr int last_quad_permutation = 0xff, row_shift_right = 0x110, row_broadcast_15 = 0x142,
                  row_broadcast_31 = 0x143;
    const int lane = here.lane;
    if (control <= last_quad_permutation) return lane / 4 * 4 + (control >> lane % 4 * 2) % 4;
    if (const int shift = control - row_shift_right; shift > 0 && shift < 16)
        return lane % 16 >= shift ? lane - shift : -1;
    if (control == row_broadcast_15) return lane / 16 * 16 - 1;
    if (control == row_broadcast_31) return lane / 32 * 32 - 1;
    fail("this data-parallel move is not emulated");
}

void fail(const char* what) {
    std::fprintf(stderr, "emulator: %s\n", what);
    std::abort();
}

} // namespace emulator::detail
