// Running on the caller's threads.
#include <op/checks.hpp>
#include <tensorops/call_sequence.hpp>

#include <functional>
#include <memory>

namespace {

constexpr auto doubled = [](value x) { return x * 2; };

/// Runs the tasks last to first on the calling thread, which a task that waited for another would not survive.
struct backwards {
    std::vector<int>* counts;
    void operator()(int count, const std::function<void(int)>& task) const {
        counts->push_back(count);
        while (count-- > 0) task(count);
    }
};

test::vector<float> ones() {
    test::vector<float> x({1000000});
    for (float& each : x) each = 1;
    return x;
}

} // namespace

TEST_CASE("a pool gets one task for each thread, and none for a small call") {
    std::vector<int> counts;
    const to::pooled_host executor = to::with_pool(to::host{.threads = 3}, backwards{&counts});
    check_near(to::run(executor, doubled, ones()), std::vector<double>(1000000, 2));
    check_near(to::run(executor, doubled, vector_of<float>({1, 2})), {2, 4});
    CHECK(counts == std::vector{3});
    to::prepack(executor, matrix<float>({300, 300}));
    CHECK(counts == std::vector{3, 3});
}

TEST_CASE("a pool goes with a workspace in either order, and with a call sequence") {
    std::vector<int> counts;
    auto x = ones();
    to::run_into(to::with_workspace(to::with_pool(to::host{.threads = 2}, backwards{&counts}), nullptr, 0), doubled, x,
                 x);
    to::run_into(to::with_pool(to::with_workspace(to::host{.threads = 4}, nullptr, 0), backwards{&counts}), doubled, x,
                 x);
    to::call_sequence calls(to::with_pool(to::host{.threads = 5}, backwards{&counts}));
    calls.add(doubled, x.view(), x);
    calls();
    CHECK(counts == std::vector{2, 4, 5});
    check_near(x, std::vector<double>(1000000, 8));
}

TEST_CASE("a prepared call keeps its pool alive, and may be given another or none") {
    std::vector<int> counts;
    auto x = ones();
    const auto held = std::make_shared<int>(0);
    {
        auto pool = [held = held, only_moves = std::unique_ptr<int>()](std::size_t count, auto& task) mutable {
            for (std::size_t i = 0; i < count; ++i, ++*held) task(i);
        };
        const auto call = to::prepare(to::with_pool(to::host{.threads = 2}, std::move(pool)), doubled, x, x);
        call();
        call(to::with_pool(to::host{.threads = 3}, backwards{&counts}));
        call(to::host{.threads = 1});
        call();
        CHECK(held.use_count() == 2);
    }
    CHECK((held.use_count() == 1 && *held == 4 && counts == std::vector{3}));
    check_near(x, std::vector<double>(1000000, 16));
}

TEST_CASE("what a pool throws reaches the caller, and bad settings are refused") {
    const auto stopped = [](int, const auto&) { throw std::logic_error("stopped"); };
    CHECK_THROWS_WITH(to::run(to::with_pool(to::host{.threads = 2}, stopped), doubled, ones()), "stopped");
    CHECK_THROWS_AS(to::run(to::with_pool(to::host{.threads = -1}, stopped), doubled, ones()), to::invalid_argument);
    CHECK_THROWS_WITH(to::with_pool(to::host{}, std::function<void(int, std::function<void(int)>)>()),
                      "with_pool: parallel_for is empty");
}
