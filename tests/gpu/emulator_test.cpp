// The emulator itself: it runs rocPRIM rightly, and it exposes the mistakes that it is there to expose.
#include <hip/hip_runtime.h>

#include <rocprim/block/block_reduce.hpp>
#include <rocprim/block/block_scan.hpp>
#include <rocprim/warp/warp_reduce.hpp>

#include <doctest/doctest.h>

#include <array>

namespace {

constexpr int threads = 256;
using results = std::array<int, threads>;

/// What one block of the kernel leaves in fresh device memory.
results run_block(void (*kernel)(int*)) {
    void* memory = nullptr;
    results found{};
    REQUIRE(hipMalloc(&memory, sizeof found) == hipSuccess);
    hipLaunchKernelGGL(kernel, 1, threads, 0, nullptr, static_cast<int*>(memory));
    REQUIRE(hipMemcpy(found.data(), memory, sizeof found, hipMemcpyDeviceToHost) == hipSuccess);
    REQUIRE(hipFree(memory) == hipSuccess);
    return found;
}

template <class Formula>
results tabulate(Formula formula) {
    results wanted{};
    for (int i = 0; i < threads; ++i) wanted[i] = formula(i);
    return wanted;
}

int sum_up_to(int last) { return last * (last + 1) / 2; }

template <int Width>
__global__ void sum_in_waves(int* out) {
    using reducer = rocprim::warp_reduce<int, Width, true>;
    __shared__ typename reducer::storage_type storage[threads / Width];
    reducer().reduce(static_cast<int>(threadIdx.x) + 1, out[threadIdx.x], storage[threadIdx.x / Width]);
}

template <int Width>
void check_wave_sums() {
    CHECK(run_block(sum_in_waves<Width>) == tabulate([](int i) {
              const int first = i / Width * Width;
              return sum_up_to(first + Width) - sum_up_to(first);
          }));
}

__global__ void sum_in_block(int* out) {
    using reducer = rocprim::block_reduce<int, threads>;
    __shared__ reducer::storage_type storage;
    reducer().reduce(static_cast<int>(threadIdx.x) + 1, out[threadIdx.x], storage);
}

__global__ void scan_in_block(int* out) {
    using scanner = rocprim::block_scan<int, threads>;
    __shared__ scanner::storage_type storage;
    scanner().inclusive_scan(static_cast<int>(threadIdx.x) + 1, out[threadIdx.x], storage);
}

/// Every thread reads what thread `Writer` wrote.
template <int Writer, bool HasBarrier>
__global__ void broadcast(int* out) {
    __shared__ int shared;
    if (threadIdx.x == Writer) shared = 7;
    if (HasBarrier) __syncthreads();
    out[threadIdx.x] = shared;
}

template <class T>
__device__ T* shared_array() {
    __shared__ T elements[4];
    return elements;
}
__global__ void compare_shared_arrays(int* out) {
    out[threadIdx.x] = shared_array<int>() != static_cast<void*>(shared_array<char>());
}

__global__ void write_nothing(int* /*out*/) {}
__global__ void write_one(int* out) { *out = 1; }

} // namespace

TEST_CASE("rocPRIM's reductions and scans give the right sums") {
    check_wave_sums<4>();
    check_wave_sums<16>();
    check_wave_sums<warpSize>();
    CHECK(run_block(sum_in_block)[0] == sum_up_to(threads));
    CHECK(run_block(scan_in_block) == tabulate([](int i) { return sum_up_to(i + 1); }));
}

TEST_CASE("a missing barrier gives a wrong result in one of the two orders, even after a right one") {
    const results sevens = tabulate([](int) { return 7; });
    const bool was_reversed = emulator::settings().reversed;
    for (const bool reversed : {false, true, false}) {
        emulator::settings().reversed = reversed;
        CHECK(run_block(broadcast<0, true>) == sevens);
        CHECK(run_block(broadcast<threads - 1, true>) == sevens);
        CHECK((run_block(broadcast<0, false>) == sevens) == !reversed);
        CHECK((run_block(broadcast<threads - 1, false>) == sevens) == reversed);
    }
    emulator::settings().reversed = was_reversed;
}

TEST_CASE("each instance of a template has shared memory of its own") {
    CHECK(run_block(compare_shared_arrays) == tabulate([](int) { return 1; }));
}

TEST_CASE("fresh device memory is poisoned") {
    CHECK(run_block(write_nothing) == tabulate([](int) { return -1; }));
}

TEST_CASE("work waits until its own stream is synchronised") {
    hipStream_t stream = nullptr;
    REQUIRE(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking) == hipSuccess);
    int flag = 0;
    hipLaunchKernelGGL(write_one, 1, 1, 0, stream, &flag);
    REQUIRE(hipStreamSynchronize(nullptr) == hipSuccess);
    CHECK(flag == 0);
    REQUIRE(hipStreamSynchronize(stream) == hipSuccess);
    CHECK(flag == 1);
    REQUIRE(hipStreamDestroy(stream) == hipSuccess);
}

TEST_CASE("a capture refuses to allocate or wait, and its work runs when the graph does") {
    hipStream_t stream = nullptr;
    hipGraph_t graph = nullptr;
    void* memory = nullptr;
    int flag = 0;
    REQUIRE(hipStreamCreate(&stream) == hipSuccess);
    REQUIRE(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal) == hipSuccess);
    hipLaunchKernelGGL(write_one, 1, 1, 0, stream, &flag);
    CHECK(hipMalloc(&memory, 4) == hipErrorStreamCaptureUnsupported);
    CHECK(hipStreamSynchronize(stream) == hipErrorStreamCaptureUnsupported);
    CHECK(hipGetLastError() == hipErrorStreamCaptureUnsupported);
    REQUIRE(hipStreamEndCapture(stream, &graph) == hipSuccess);
    REQUIRE(hipDeviceSynchronize() == hipSuccess);
    CHECK(flag == 0);
    REQUIRE(hipGraphLaunch(graph, stream) == hipSuccess);
    REQUIRE(hipStreamDestroy(stream) == hipSuccess);
    CHECK(flag == 1);
    REQUIRE(hipGraphDestroy(graph) == hipSuccess);
}

TEST_CASE("a launch past the hardware's limits is refused") {
    hipLaunchKernelGGL(write_nothing, 0, 64, 0, nullptr, nullptr);
    CHECK(hipGetLastError() == hipErrorInvalidConfiguration);
    hipLaunchKernelGGL(write_nothing, 1, 1025, 0, nullptr, nullptr);
    CHECK(hipGetLastError() == hipErrorInvalidConfiguration);
    hipLaunchKernelGGL(write_nothing, dim3(1, 65536), 64, 0, nullptr, nullptr);
    CHECK(hipGetLastError() == hipErrorInvalidConfiguration);
}
