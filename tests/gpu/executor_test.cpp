// Launching on streams and in graphs, device tensors, and how failures come back.
#include <gpu/streams.hpp>

#include <thread>

using test::chosen_sums;

TEST_CASE("a device tensor starts as zeros, and a clone has elements of its own") {
    check_near(to::to_host(to::device_tensor<float, dyn, dyn>({2, 2})), {0, 0, 0, 0});
    check_near(to::to_host(to::to_device(matrix<float>({0, 3}))), {});

    const test::chosen_sums_inputs in;
    auto y = to::to_device(filled<matrix<float>>({2, 1}, {5, 6}));
    const auto before = y.clone();
    to::run_into(to::gpu{}, chosen_sums, y, in.x, in.rows);
    check_near(to::to_host(before), {5, 6});
    check_near(to::to_host(y), {21, 3});
}

TEST_CASE("calls on a stream run in order, even if their inputs are destroyed meanwhile") {
    const test::own_stream own;
    const auto y = [&] {
        const test::chosen_sums_inputs in;
        const auto first = to::run(own.executor(), chosen_sums, in.x, in.rows);
        return to::run(own.executor(), chosen_sums, first, to::to_device(vector_of<int64_t>({1, 1, 0})));
    }();
    check_near(to::to_host(y, own.executor()), {3, 3, 21});
}

TEST_CASE("a prepared call can be captured in a graph, which reads its buffers when it runs") {
    const test::own_stream own;
    test::chosen_sums_inputs in;
    to::device_tensor<float, dyn, dyn> y({2, 1});
    const auto call = to::prepare(own.executor(), chosen_sums, y, in.x, in.rows);

    const test::captured graph(own, [&] { call(); });
    check_near(to::to_host(y), {0, 0});

    graph.launch(own);
    check_near(to::to_host(y), {21, 3});
    REQUIRE_GPU(MemsetAsync, in.rows.data(), 0, sizeof(int64_t), own.stream);
    graph.launch(own);
    check_near(to::to_host(y), {3, 3});
}

TEST_CASE("a bad index is reported once, by its own stream, which then goes on working") {
    const test::own_stream own;
    const test::chosen_sums_inputs in;
    const auto bad = to::to_device(vector_of<int64_t>({0, int64_t{1} << 32}));
    to::device_tensor<float, dyn, dyn> y({2, 1});

    to::run_into(own.executor(), chosen_sums, y, in.x, bad);
    CHECK_NOTHROW(to::gpu{}.synchronize());
    CHECK_REFUSED("gather: index 4294967296 at position 1 is outside -3 to 2", own.synchronize());
    CHECK_NOTHROW(own.synchronize());

    to::run_into(own.executor(), chosen_sums, y, in.x, bad);
    CHECK_REFUSED("gather: index 4294967296", to::to_host(y));
    to::run_into(own.executor(), chosen_sums, y, in.x, in.rows);
    check_near(to::to_host(y), {21, 3});
}

TEST_CASE("running out of device memory is an error that says so, and later calls work") {
    using huge = to::device_tensor<float, dyn>;
    CHECK_THROWS_WITH_AS(huge({int64_t{1} << 46}), doctest::Contains("out of device memory"), to::device_error);
    const test::chosen_sums_inputs in;
    check_near(to::to_host(to::run(to::gpu{}, chosen_sums, in.x, in.rows)), {21, 3});
}

TEST_CASE("a failure that the user has handled is not blamed on a launch") {
    test::chosen_sums_call call;
    void* memory = nullptr;
    REQUIRE(TENSOROPS_GPU_API(Malloc)(&memory, std::size_t{1} << 48) != TENSOROPS_GPU_API(Success));
    call.run_on({});
    check_near(to::to_host(call.y), {21, 3});
    static_cast<void>(TENSOROPS_GPU_API(GetLastError)());
}

TEST_CASE("a prepared call is launched, or captured, on another stream") {
    const test::own_stream other;
    test::chosen_sums_call own;
    auto second = own.y.clone();
    const auto call = to::prepare(to::gpu{}, chosen_sums, own.y, own.in.x, own.in.rows);
    call(other.executor());
    check_near(to::to_host(own.y, other), {21, 3});

    const test::captured graph(other, [&] { call(other.executor(), second, own.in.x, own.in.rows); });
    check_near(to::to_host(second), {0, 0});
    graph.launch(other);
    check_near(to::to_host(second, other), {21, 3});

    call(other.executor(), second, own.in.x, own.bad);
    REQUIRE_GPU(StreamSynchronize, other.stream);
    CHECK_NOTHROW(to::gpu{}.synchronize());
    CHECK_REFUSED("index 7", other.synchronize());
}

TEST_CASE("a fresh stream captures a call with indices and a workspace, whose fault shows wherever it is launched") {
    test::chosen_sums_call call;
    const test::own_stream capturing;
    const test::own_stream running;
    const test::captured graph(capturing, [&] { call.fail_on(capturing); });
    graph.launch(running);
    CHECK_REFUSED("index 7", running.synchronize());
    CHECK_NOTHROW(capturing.synchronize());
    check_near(to::to_host(call.y), {3, 0});
}

#if !defined(HIP_VERSION) || HIP_VERSION >= 70100000
TEST_CASE("a new stream does not inherit the fault of a destroyed one, which is not lost either") {
    test::chosen_sums_call call;
    call.fail_on(test::own_stream());
    REQUIRE_GPU(DeviceSynchronize);
    const test::own_stream next;
    call.run_on(next);
    CHECK_NOTHROW(next.synchronize());
    CHECK_REFUSED("index 7", to::to_host(call.y));
}
#endif

TEST_CASE("each thread's own stream has its own faults") {
    const to::gpu of_thread{TENSOROPS_GPU_API(StreamPerThread)};
    test::chosen_sums_call call;
    call.fail_on(of_thread);
    REQUIRE_GPU(DeviceSynchronize);
    std::thread([&] { CHECK_NOTHROW(of_thread.synchronize()); }).join();
    CHECK_REFUSED("index 7", of_thread.synchronize());
}

TEST_CASE("a fault is reported when more streams have one than there are records") {
    test::chosen_sums_call call;
    const std::vector<test::own_stream> streams(to::detail::fault_table::size);
    for (const test::own_stream& each : streams) {
        call.fail_on(each);
        REQUIRE_GPU(DeviceSynchronize);
    }
    CHECK_REFUSED("index 7", streams.back().synchronize());
    for (std::size_t i = 0; i + 1 < streams.size(); ++i) CHECK_REFUSED("index 7", streams[i].synchronize());
    CHECK_NOTHROW(to::to_host(call.y));
}
