// What the tests of launching share: a stream, and a function that needs a workspace and checks indices.
#pragma once

#include <op/checks.hpp>

#include <tensorops/gpu.hpp>

/// Calls the runtime, as in `REQUIRE_GPU(StreamCreate, &stream)`, and requires success.
#define REQUIRE_GPU(name, ...) REQUIRE(TENSOROPS_GPU_API(name)(__VA_ARGS__) == TENSOROPS_GPU_API(Success))

namespace test {

/// A stream that does not wait for the null stream, so that work put on the wrong one is out of order.
struct own_stream : to::gpu {
    own_stream() { REQUIRE_GPU(StreamCreateWithFlags, &stream, TENSOROPS_GPU_API(StreamNonBlocking)); }
    own_stream(const own_stream&) = delete;
    own_stream& operator=(const own_stream&) = delete;
    ~own_stream() { CHECK(TENSOROPS_GPU_API(StreamDestroy)(stream) == TENSOROPS_GPU_API(Success)); }

    to::gpu executor() const { return {stream}; }
};

/// The sums of the chosen rows.
inline constexpr auto chosen_sums = [](value x, value rows) { return gather(reduce_sum(x, {1}), rows, 0); };
static_assert(stages<matrix<float>, vector<std::int64_t>>(chosen_sums) == 2);

/// Arguments for it: the rows of `x` add up to 3, 12 and 21.
struct chosen_sums_inputs {
    to::device_tensor<float, dyn, dyn> x = to::to_device(counting<matrix<float>>({3, 3}));
    to::device_tensor<std::int64_t, dyn> rows = to::to_device(vector_of<std::int64_t>({2, 0}));
};

/// A call of it with its own buffers.
struct chosen_sums_call {
    chosen_sums_inputs in;
    to::device_tensor<std::int64_t, dyn> bad = to::to_device(vector_of<std::int64_t>({0, 7}));
    to::device_tensor<float, dyn, dyn> y{{2, 1}};

    void run_on(to::gpu executor) { to::run_into(executor, chosen_sums, y, in.x, in.rows); }
    void fail_on(to::gpu executor) { to::run_into(executor, chosen_sums, y, in.x, bad); }
};

/// What an action puts on a stream, as a graph.
class captured {
public:
    template <class Action>
    captured(const to::gpu& on, Action action) {
        REQUIRE_GPU(StreamBeginCapture, on.stream, TENSOROPS_GPU_API(StreamCaptureModeGlobal));
        action();
        REQUIRE_GPU(StreamEndCapture, on.stream, &graph_);
        REQUIRE_GPU(GraphInstantiateWithFlags, &executable_, graph_, 0);
    }
    captured(const captured&) = delete;
    captured& operator=(const captured&) = delete;
    ~captured() {
        CHECK(TENSOROPS_GPU_API(GraphExecDestroy)(executable_) == TENSOROPS_GPU_API(Success));
        CHECK(TENSOROPS_GPU_API(GraphDestroy)(graph_) == TENSOROPS_GPU_API(Success));
    }

    void launch(const to::gpu& on) const { REQUIRE_GPU(GraphLaunch, executable_, on.stream); }

private:
    TENSOROPS_GPU_API(Graph_t) graph_ = nullptr;
    TENSOROPS_GPU_API(GraphExec_t) executable_ = nullptr;
};

} // namespace test
