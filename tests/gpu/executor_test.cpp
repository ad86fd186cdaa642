// Launching on streams and in graphs, device tensors, and how failures come back.
#include <gpu/streams.hpp>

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

    TENSOROPS_GPU_API(Graph_t) graph = nullptr;
    TENSOROPS_GPU_API(GraphExec_t) executable = nullptr;
    REQUIRE_GPU(StreamBeginCapture, own.stream, TENSOROPS_GPU_API(StreamCaptureModeGlobal));
    call();
    REQUIRE_GPU(StreamEndCapture, own.stream, &graph);
    REQUIRE_GPU(GraphInstantiateWithFlags, &executable, graph, 0);
    check_near(to::to_host(y), {0, 0});

    REQUIRE_GPU(GraphLaunch, executable, own.stream);
    check_near(to::to_host(y), {21, 3});
    REQUIRE_GPU(MemsetAsync, in.rows.data(), 0, sizeof(int64_t), own.stream);
    REQUIRE_GPU(GraphLaunch, executable, own.stream);
    check_near(to::to_host(y), {3, 3});
    REQUIRE_GPU(GraphExecDestroy, executable);
    REQUIRE_GPU(GraphDestroy, graph);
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
