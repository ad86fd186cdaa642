// What the executor asks of the runtime, and failures that only the emulator can stage.
#include <gpu/streams.hpp>

#include <emulator.hpp>

using test::chosen_sums;

namespace {

/// The runtime calls that `action` makes.
template <class Action>
emulator::call_counts calls_of(Action action) {
    const emulator::call_counts before = emulator::counts();
    action();
    const emulator::call_counts& now = emulator::counts();
    return {now.launches - before.launches, now.allocations - before.allocations,
            now.synchronizations - before.synchronizations};
}

/// Puts the emulator's settings back at the end of a test.
struct saved_settings {
    emulator::device_settings saved = emulator::settings();
    ~saved_settings() { emulator::settings() = saved; }
};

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
    to::gpu{}.faults();
    const std::size_t in_use = emulator::counts().bytes_in_use;
    CHECK(calls_of([&] { to::run_into(to::gpu{}, chosen_sums, y, in.x, in.rows); }).synchronizations == 0);
    CHECK(emulator::counts().bytes_in_use > in_use);
    check_near(to::to_host(y), {21, 3});
    CHECK(emulator::counts().bytes_in_use == in_use);
}

TEST_CASE("a call that cannot get its memory launches nothing and leaks nothing") {
    const saved_settings saved;
    const test::chosen_sums_inputs in;
    to::gpu{}.faults();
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
