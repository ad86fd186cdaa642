// The public names for the GPU. Programs are written against these spellings, so lines here are only added.
#include <tensorops/gpu.hpp>

#include <doctest/doctest.h>

#include <array>

namespace to = tensorops;

namespace {

constexpr auto twice = [](to::value x) { return x + x; };
constexpr auto total = [](to::value x, to::value dims) { return reduce_sum(reduce_max(reshape(x, dims), {1}), {0}); };

__global__ void number_and_double(to::fault_log log, to::view<float, 8> out) {
    using row = to::fragment<float, to::subwave<4>, 8, 2>;
    static_assert(row::items == 2 && row::run == 2 && std::is_same_v<row::scope, to::subwave<4>>);
    static_assert(to::thread::size() == 1 && to::block<64>::size() == 64 && to::wave::size() >= 32);
    static_assert(to::block<64>::is_block && !to::wave::is_block && row::lives_in == to::memory::any);
    row numbers;
    for (int i = 0; i < row::items; ++i) {
        std::array<float, 1> own{static_cast<float>(numbers.column(i))};
        to::run_into(to::thread{log}, twice, own, own);
        if (numbers.holds(i) && to::thread::rank() == 0) numbers[i] = own[0];
    }
    to::run_into(to::subwave<4>{.faults = log}, twice, out, numbers);
}

} // namespace

TEST_CASE("tensors go to the device, through a kernel and a call in the caller's workspace, and back") {
    REQUIRE(to::gpu_count() > 0);
    const to::gpu executor{.stream = to::gpu_stream{}};
    to::device_tensor<float, 8> x = to::to_device(to::tensor<float, 8>(), executor);
    number_and_double<<<1, 4, 0, executor.stream>>>(executor.faults(), x.view());

    const std::array dims{4, 2};
    to::device_tensor<float, 1, 1> y;
    to::device_tensor<std::uint8_t, to::dyn> room({to::workspace_bytes(executor, total, y, x, dims)});
    to::run_into(to::with_workspace(executor, room.data(), room.size()), total, y, x, dims);
    executor.synchronize();
    CHECK(to::to_host(y)(0, 0) == 4 * (1 + 3 + 5 + 7));
}
