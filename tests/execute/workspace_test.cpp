// A workspace that the caller supplies.
#include <op/checks.hpp>

#include <algorithm>

TEST_CASE("a call keeps its values between stages in the caller's workspace") {
    constexpr auto f = [](value x) { return reduce_sum(reduce_max(x, {1}), {0}); };
    const auto x = filled<matrix<float>>({3, 2}, {1, 2, 6, 5, 3, 4});
    matrix<float> y({1, 1});
    const to::host executor{.threads = 1};
    using nowhere = to::view<float, dyn, dyn>;
    const int64_t bytes = to::workspace_bytes(executor, f, nowhere(nullptr, {1, 1}), nowhere(nullptr, {3, 2}));
    REQUIRE(bytes >= 12);
    CHECK(bytes == to::prepare(executor, f, y, x).workspace_bytes());

    test::vector<float> room({bytes / 4 + 16});
    std::fill(room.begin(), room.end(), -1.0F);
    const auto lent = to::with_workspace(executor, room.data(), bytes);
    to::run_into(lent, f, y, x);
    CHECK(y(0, 0) == 12);
    CHECK(std::count(room.begin(), room.end(), 6.0F) >= 1);
    CHECK(std::count(room.end() - 16, room.end(), -1.0F) == 16);

    std::fill(room.begin(), room.end(), -1.0F);
    y(0, 0) = 0;
    to::prepare(lent, f, y, x)();
    CHECK(y(0, 0) == 12);
    CHECK(std::count(room.begin(), room.end(), 6.0F) >= 1);

    y(0, 0) = 0;
    const auto small = to::with_workspace(executor, room.data(), bytes - 1);
    CHECK_REFUSED("workspace: the call needs", to::run_into(small, f, y, x));
    CHECK_REFUSED("workspace: the call needs", to::prepare(small, f, y, x));
    CHECK_REFUSED("workspace: it overlaps", to::run_into(lent, f, y, nowhere(room.data(), {3, 2})));
    CHECK_REFUSED("workspace: it overlaps", to::run_into(lent, f, nowhere(room.data() + 1, {1, 1}), x));
    CHECK(y(0, 0) == 0);
}

TEST_CASE("a workspace must be aligned memory") {
    test::vector<float> room({32});
    CHECK_REFUSED("not a multiple of 64", to::with_workspace(to::host{}, room.data() + 1, 64));
    CHECK_REFUSED("null pointer", to::with_workspace(to::host{}, nullptr, 64));
    CHECK_REFUSED("its size is -1", to::with_workspace(to::host{}, room.data(), -1));
    CHECK(to::with_workspace(to::host{}, nullptr, 0).bytes == 0);
}
