// What the executor asks of the runtime, and failures that only the emulator can stage.
#include <gpu/streams.hpp>

#include <emulator.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

using test::chosen_sums;

namespace {

/// The runtime calls that `action` makes.
template <class Action>
emulator::call_counts calls_of(Action action) {
    const emulator::call_counts before = emulator::counts();
    action();
    const emulator::call_counts& now = emulator::counts();
    return {.launches = now.launches - before.launches,
            .allocations = now.allocations - before.allocations,
            .pool_growths = now.pool_growths - before.pool_growths,
            .synchronizations = now.synchronizations - before.synchronizations};
}

/// Puts the emulator's settings back at the end of a test.
struct saved_settings {
    emulator::device_settings saved = emulator::settings();
    ~saved_settings() { emulator::settings() = saved; }
};

using to::detail::on_device;

__global__ void pick_without_log(to::view<float, dyn, dyn> y, to::view<const float, dyn, dyn> x,
                                 to::view<const std::int64_t, dyn> rows) {
    to::run_into(to::thread{}, [](value x, value rows) { return gather(x, rows, 0); }, y, x, rows);
}

} // namespace

TEST_CASE("a prepared call launches one kernel for each stage, and neither allocates nor waits") {
    const test::own_stream own;
    const test::chosen_sums_inputs in;
    to::device_tensor<float, dyn, dyn> y({2, 1});
    auto other = y.clone();
    const auto call = to::prepare(own.executor(), chosen_sums, y, in.x, in.rows);
    const auto made = calls_of([&] {
        call();
        call(other, in.x, in.rows);
    });
    CHECK(made.launches == 4);
    CHECK(made.allocations == 0);
    CHECK(made.synchronizations == 0);
    check_near(to::to_host(y), {21, 3});
    check_near(to::to_host(other), {21, 3});
}

TEST_CASE("run_into does not wait, and gives its workspace back in the stream's order") {
    const test::chosen_sums_inputs in;
    to::device_tensor<float, dyn, dyn> y({2, 1});
    const std::size_t in_use = emulator::counts().bytes_in_use;
    CHECK(calls_of([&] { to::run_into(to::gpu{}, chosen_sums, y, in.x, in.rows); }).synchronizations == 0);
    CHECK(emulator::counts().bytes_in_use > in_use);
    check_near(to::to_host(y), {21, 3});
    CHECK(emulator::counts().bytes_in_use == in_use);
}

TEST_CASE("a call that cannot get its memory launches nothing and leaks nothing") {
    const saved_settings saved;
    const test::chosen_sums_inputs in;
    const std::size_t in_use = emulator::counts().bytes_in_use;
    // Room for nothing, and then for the result but not the workspace.
    for (const std::size_t room : {0, 8}) {
        emulator::settings().memory_bytes = in_use + room;
        const auto made =
            calls_of([&] { CHECK_REFUSED("out of device memory", to::run(to::gpu{}, chosen_sums, in.x, in.rows)); });
        CHECK(made.launches == 0);
        CHECK(emulator::counts().bytes_in_use == in_use);
    }
}

TEST_CASE("with no device, every call says so") {
    const test::chosen_sums_inputs in;
    to::device_tensor<float, dyn, dyn> y({2, 1});
    const auto call = to::prepare(to::gpu{}, chosen_sums, y, in.x, in.rows);
    const saved_settings saved;
    emulator::settings().present = false;
    CHECK(to::gpu_count() == 0);
    CHECK_THROWS_WITH_AS(to::to_device(vector_of<float>({1})), doctest::Contains("no device"), to::device_error);
    CHECK_REFUSED("no device", to::run(to::gpu{}, chosen_sums, in.x, in.rows));
    CHECK_REFUSED("no device", call());
    CHECK_REFUSED("no device", to::to_host(y));
    CHECK_REFUSED("no device", y.clone());
    CHECK_THROWS_WITH_AS(to::gpu{}.synchronize(), doctest::Contains("no device"), to::device_error);
}

TEST_CASE("the pool keeps a workspace from one call to the next, and a device may have no pool") {
    const saved_settings saved;
    test::chosen_sums_call call;
    call.run_on({});
    to::gpu{}.synchronize();
    CHECK(calls_of([&] { call.run_on({}); }).pool_growths == 0);

    emulator::settings().has_memory_pools = false;
    check_near(to::to_host(to::run(to::gpu{}, chosen_sums, call.in.x, call.in.rows)), {21, 3});
}

TEST_CASE("a tensor is copied, cloned and freed after the work on its own device, whichever is current") {
    std::optional<test::own_stream> own;
    std::optional<test::chosen_sums_call> call;
    const auto start = [&] {
        const on_device second(1);
        if (!own) own.emplace();
        call.emplace().run_on(*own);
    };
    start();
    check_near(to::to_host(call->y), {21, 3});
    start();
    check_near(to::to_host(call->y.view()), {21, 3});
    start();
    const auto copy = call->y.clone();
    CHECK(to::detail::device_of_memory(copy.data()) == 1);
    check_near(to::to_host(copy), {21, 3});
    start();
    call.reset(); // or the kernels would run on freed memory
    own->synchronize();
    CHECK(to::detail::current_device() == 0);
}

TEST_CASE("a stream's fault is found whichever device is current") {
    std::optional<on_device> second(1);
    const test::own_stream own;
    test::chosen_sums_call call;
    call.fail_on(own);
    second.reset();
    CHECK_REFUSED("index 7", own.synchronize());
}

TEST_CASE("a device reset forgets its faults, and new ones are reported") {
    const on_device second(1);
    test::chosen_sums_call().fail_on({});
    REQUIRE_GPU(DeviceReset);
    test::chosen_sums_call call;
    call.run_on({});
    check_near(to::to_host(call.y), {21, 3});
    call.fail_on({});
    CHECK_REFUSED("index 7", to::gpu{}.synchronize());
}

TEST_CASE("while one thread waits for its faults, another runs a gather and finds its own") {
    const saved_settings saved;
    static bool ran = false;
    to::gpu{}.faults();
    // The first wait is for the stream, and the second for the copy of the records.
    emulator::settings().during_wait = [] {
        emulator::settings().during_wait = [] {
            std::jthread([] {
                const on_device second(1);
                test::chosen_sums_call call;
                call.fail_on({});
                CHECK_REFUSED("index 7", to::gpu{}.synchronize());
                ran = true;
            });
        };
    };
    to::gpu{}.synchronize();
    CHECK(ran);
}

TEST_CASE("without the runtime's help, threads' own streams are still told apart") {
    using to::detail::identity_of_handle;
    const unsigned long long own = identity_of_handle(hipStreamPerThread);
    std::jthread([&] { CHECK(identity_of_handle(hipStreamPerThread) != own); }).join();
    CHECK(identity_of_handle(hipStreamPerThread) == own);
    CHECK(identity_of_handle(nullptr) != own);
}

TEST_CASE("a fault in a scope with no log ends the process") {
    test::chosen_sums_call call;
    to::device_tensor<float, dyn, dyn> y({2, 3});
    const pid_t child = fork();
    if (child == 0) {
        std::signal(SIGILL, SIG_DFL);
        hipLaunchKernelGGL(pick_without_log, 1, 1, 0, nullptr, y, call.in.x, call.bad);
        _exit(hipDeviceSynchronize());
    }
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    CHECK(WIFSIGNALED(status));
}
