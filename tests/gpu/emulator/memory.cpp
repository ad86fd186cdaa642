// The emulated devices' memory. Under AddressSanitizer, host code that touches it is stopped, and so is a kernel that
// runs after its memory was freed: freeing does not wait.
#include "runtime.hpp"

#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <vector>

#pragma weak __asan_poison_memory_region
#pragma weak __asan_unpoison_memory_region

struct emulated_pool {
    std::uint64_t in_use = 0, reserved = 0, release_threshold = 0;
};

namespace emulator::detail {

namespace {

struct allocation {
    std::size_t bytes;
    int device;
    bool is_pooled = false;
    const void* symbol = nullptr; // the `__device__` variable that it is a copy of
};

struct memory_state {
    std::map<char*, allocation, std::less<>> allocations;
    emulated_pool pools[device_count];
};

/// Never destroyed, because destructors of static objects may still release memory.
memory_state& memory() {
    static memory_state& state = *new memory_state;
    return state;
}

void set_accessible(char* first, std::size_t bytes, bool accessible) {
    const auto mark = accessible ? __asan_unpoison_memory_region : __asan_poison_memory_region;
    if (mark != nullptr) mark(first, bytes);
}

const allocation* find_allocation(const void* pointer) {
    auto after = memory().allocations.upper_bound(static_cast<const char*>(pointer));
    if (after == memory().allocations.begin()) return nullptr;
    --after;
    return std::less<const void*>{}(pointer, after->first + after->second.bytes) ? &after->second : nullptr;
}

bool is_on_device(const void* pointer) { return find_allocation(pointer) != nullptr; }

/// A variable is part of the program, and is not counted.
hipError_t allocate(void** pointer, allocation made) {
    *pointer = nullptr;
    if (!settings().present) return refuse(hipErrorNoDevice);
    if (made.bytes == 0) return hipSuccess;
    const bool fits =
        made.bytes <= settings().memory_bytes && counts().bytes_in_use <= settings().memory_bytes - made.bytes;
    if ((!fits && made.symbol == nullptr) || posix_memalign(pointer, 256, made.bytes) != 0)
        return refuse(hipErrorOutOfMemory);
    if (made.symbol != nullptr) {
        std::memcpy(*pointer, made.symbol, made.bytes);
    } else {
        std::memset(*pointer, poison, made.bytes);
        ++counts().allocations;
        counts().bytes_in_use += made.bytes;
    }
    set_accessible(static_cast<char*>(*pointer), made.bytes, false);
    memory().allocations.emplace(static_cast<char*>(*pointer), made);
    return hipSuccess;
}

void release(void* pointer) {
    const auto found = memory().allocations.find(static_cast<char*>(pointer));
    if (found == memory().allocations.end()) fail("memory was released that is not allocated");
    const allocation held = found->second;
    set_accessible(found->first, held.bytes, true);
    if (held.symbol == nullptr) counts().bytes_in_use -= held.bytes;
    if (held.is_pooled) memory().pools[held.device].in_use -= held.bytes;
    memory().allocations.erase(found);
    std::free(pointer);
}

template <class Action>
hipError_t if_pools_allowed(Action action) {
    if (!settings().has_memory_pools) return refuse(hipErrorNotSupported);
    return is_barred_by_capture() ? refuse(hipErrorStreamCaptureUnsupported) : if_present(action);
}

} // namespace

void set_all_accessible(bool accessible) {
    for (const auto& [first, held] : memory().allocations) set_accessible(first, held.bytes, accessible);
}

void trim_pools() {
    for (emulated_pool& pool : memory().pools)
        pool.reserved = std::max(pool.in_use, std::min(pool.reserved, pool.release_threshold));
}

void release_all_memory(int device) {
    for (const auto& [first, held] : decltype(memory_state::allocations)(memory().allocations))
        if (held.device == device) release(first);
    memory().pools[device] = {};
}

hipError_t find_symbol(void** address, const void* symbol, std::size_t bytes) {
    if (is_barred_by_capture()) return refuse(hipErrorStreamCaptureUnsupported);
    for (const auto& [first, held] : memory().allocations)
        if (held.symbol == symbol && held.device == current_device()) return if_present([&] { *address = first; });
    return allocate(address, {.bytes = bytes, .device = current_device(), .symbol = symbol});
}

} // namespace emulator::detail

using namespace emulator;
using namespace emulator::detail;

hipError_t hipMalloc(void** pointer, std::size_t bytes) {
    if (is_barred_by_capture()) return refuse(hipErrorStreamCaptureUnsupported);
    return allocate(pointer, {.bytes = bytes, .device = current_device()});
}

hipError_t hipMallocAsync(void** pointer, std::size_t bytes, hipStream_t stream) {
    if (!settings().has_memory_pools) return refuse(hipErrorNotSupported);
    const hipError_t status = allocate(pointer, {.bytes = bytes, .device = current_device(), .is_pooled = true});
    if (status != hipSuccess) return status;
    emulated_pool& pool = memory().pools[current_device()];
    pool.in_use += bytes;
    if (pool.in_use > pool.reserved && !is_capturing(stream)) ++counts().pool_growths;
    pool.reserved = std::max(pool.reserved, pool.in_use);
    return hipSuccess;
}

hipError_t hipFree(void* pointer) {
    if (is_barred_by_capture()) return refuse(hipErrorStreamCaptureUnsupported);
    return if_present([&] {
        if (pointer != nullptr) release(pointer);
    });
}

hipError_t hipFreeAsync(void* pointer, hipStream_t stream) {
    if (pointer == nullptr) return hipSuccess;
    // A graph keeps what was allocated during its capture.
    if (is_capturing(stream)) return enqueue(stream, [kept = std::shared_ptr<void>(pointer, release)] {});
    return enqueue(stream, [=] { release(pointer); });
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer) {
    const allocation* found = find_allocation(pointer);
    return found == nullptr ? refuse(hipErrorInvalidValue) : if_present([&] { attributes->device = found->device; });
}

hipError_t hipDeviceGetMemPool(hipMemPool_t* pool, int device) {
    return if_pools_allowed([&] { *pool = &memory().pools[device]; });
}

hipError_t hipMemPoolGetAttribute(hipMemPool_t pool, hipMemPoolAttr /*attribute*/, void* value) {
    return if_pools_allowed([&] { *static_cast<std::uint64_t*>(value) = pool->release_threshold; });
}

hipError_t hipMemPoolSetAttribute(hipMemPool_t pool, hipMemPoolAttr /*attribute*/, void* value) {
    return if_pools_allowed([&] { pool->release_threshold = *static_cast<std::uint64_t*>(value); });
}

hipError_t hipHostMalloc(void** pointer, std::size_t bytes, unsigned /*flags*/) {
    if (is_barred_by_capture()) return refuse(hipErrorStreamCaptureUnsupported);
    return if_present([&] {
        *pointer = std::memset(::operator new(bytes), poison, bytes);
        ++counts().allocations;
    });
}

hipError_t hipHostGetDevicePointer(void** on_device, void* on_host, unsigned /*flags*/) {
    return if_present([&] { *on_device = on_host; });
}

hipError_t hipHostFree(void* pointer) {
    const hipError_t waited = hipDeviceSynchronize();
    if (waited == hipSuccess) ::operator delete(pointer);
    return waited;
}

hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
    if (bytes == 0) return if_present([] {});
    if (kind != hipMemcpyDefault &&
        (is_on_device(to) == (kind == hipMemcpyDeviceToHost) || is_on_device(from) == (kind == hipMemcpyHostToDevice)))
        return refuse(hipErrorInvalidValue);
    if (is_on_device(from) || is_capturing(stream)) return enqueue(stream, [=] { std::memcpy(to, from, bytes); });
    // Both vendors have read pageable host memory by the time that the call returns.
    const auto* first = static_cast<const char*>(from);
    return enqueue(stream,
                   [to, staged = std::vector(first, first + bytes)] { std::memcpy(to, staged.data(), staged.size()); });
}

hipError_t hipMemcpy(void* to, const void* from, std::size_t bytes, hipMemcpyKind kind) {
    const hipError_t queued = hipMemcpyAsync(to, from, bytes, kind, nullptr);
    return queued == hipSuccess ? hipStreamSynchronize(nullptr) : queued;
}

hipError_t hipMemsetAsync(void* to, int byte, std::size_t bytes, hipStream_t stream) {
    return bytes == 0 ? hipSuccess : enqueue(stream, [=] { std::memset(to, byte, bytes); });
}

hipError_t hipMemset(void* to, int byte, std::size_t bytes) { return hipMemsetAsync(to, byte, bytes, nullptr); }
