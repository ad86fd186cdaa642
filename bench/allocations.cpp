// Replaces operator new with one that can count. The array and nothrow forms call these two.
#include "allocations.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace bench {
namespace {

std::atomic<bool> counting = false; // off during the timing, where a peer that allocates must not pay for it
std::atomic<std::int64_t> count = 0;
std::atomic<std::int64_t> bytes = 0;

void* counted(void* memory, std::size_t size) {
    if (memory == nullptr) throw std::bad_alloc();
    if (counting.load(std::memory_order_relaxed)) {
        ++count;
        bytes += static_cast<std::int64_t>(size);
    }
    return memory;
}

} // namespace

allocations allocations_in(const std::function<void()>& f) {
    count = 0;
    bytes = 0;
    counting = true;
    f();
    counting = false;
    return {count, bytes};
}

} // namespace bench

void* operator new(std::size_t size) { return bench::counted(std::malloc(std::max<std::size_t>(size, 1)), size); }
void* operator new(std::size_t size, std::align_val_t alignment) {
    const auto step = static_cast<std::size_t>(alignment);
    return bench::counted(std::aligned_alloc(step, (size / step + 1) * step), size);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
