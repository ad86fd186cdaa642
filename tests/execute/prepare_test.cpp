// Prepared calls, and which calls allocate. This program replaces `operator new` to count them.
#include <op/checks.hpp>
#include <reference/reference.hpp>

#include <atomic>
#include <cstdlib>

namespace {

std::atomic<int> allocations = 0;

template <class F>
int allocations_in(const F& f) {
    const int before = allocations;
    f();
    return allocations - before;
}

constexpr auto two_stages = [](const auto& x, const auto& shift) { return softmax(softmax(x, 1) + shift, 0) * shift; };
constexpr auto rows = [](value x) { return softmax(x); };

} // namespace

__attribute__((noinline)) void* operator new(std::size_t bytes, std::align_val_t alignment,
                                             const std::nothrow_t& /*tag*/) noexcept {
    ++allocations;
    const auto unit = static_cast<std::size_t>(alignment);
    return std::aligned_alloc(unit, (bytes + unit) / unit * unit);
}
__attribute__((noinline)) void* operator new(std::size_t bytes) {
    return operator new(bytes, std::align_val_t{alignof(std::max_align_t)}, std::nothrow);
}
__attribute__((noinline)) void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }
__attribute__((noinline)) void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
    operator delete(memory);
}

TEST_CASE("a prepared call reads its buffers anew, keeps its numbers, takes others, and never allocates") {
    for (const int threads : {1, 3}) {
        matrix<float> x({5, 20000});
        matrix<float> y({5, 20000});
        float shift = 2;
        CHECK(allocations_in([&] { to::run_into(to::host{threads}, two_stages, y, x, shift); }) == 1);

        const auto call = to::prepare(to::host{threads}, two_stages, y, x, shift);
        shift = 100;
        x(1, 2) = 9;
        CHECK(allocations_in(call) == 0);
        CHECK(reference::difference(y, two_stages(reference::from(x), 2.0)) == "");

        const auto first = y.clone();
        auto other = test::random<matrix<float>>({5, 20000});
        const auto wanted = two_stages(reference::from(other), 3.0);
        CHECK(allocations_in([&] { call(other, other, 3); }) == 0);
        CHECK(reference::difference(other, wanted) == "");

        y(0, 0) = -1;
        call();
        check_near(y, test::elements(first));
    }
}

TEST_CASE("a prepared call refuses other shapes and bad buffers, and works afterwards") {
    const matrix<float> x({2, 4});
    matrix<float> y({2, 4});
    matrix<float> wide({2, 5});
    CHECK_REFUSED("output 0 is f32[2, 5]", to::prepare(to::host{}, rows, wide, x));
    const auto call = to::prepare(to::host{}, rows, y, x);
    CHECK_REFUSED("argument 0 is f32[2, 5], but it was prepared for f32[2, 4]", call(wide, wide));
    CHECK_REFUSED("output 0 is f32[2, 5]", call(wide, x));
    using view = to::view<float, dyn, dyn>;
    CHECK_REFUSED("null pointer", call(y, view(nullptr, {2, 4})));
    CHECK_REFUSED("overlaps", call(view(wide.data() + 1, {2, 4}), view(wide.data(), {2, 4})));
    call();
    check_near(y, std::vector<double>(8, 0.25));
}

TEST_CASE("a prepared call reads the arguments that decide shapes each time") {
    const auto x = vector_of({1.0F, 2.0F, 3.0F, 4.0F});
    test::vector<float> y({2});
    auto bounds = filled<to::tensor<int, 2>>({2}, {0, 2});
    const auto call = to::prepare(
        to::host{}, [](value v, value ends) { return slice(v, 0, gather(ends, 0), gather(ends, 1)); }, y, x, bounds);
    bounds(0) = 1;
    bounds(1) = 3;
    call();
    check_near(y, {2, 3});
    bounds(1) = 4;
    CHECK_REFUSED("result 0 is f32[3], but it was prepared for f32[2]", call());
}

TEST_CASE("one stage allocates nothing, even in place, but for a row that is too long for the stack") {
    auto x = test::random<matrix<float>>({64, 4096});
    CHECK(allocations_in([&] { to::run_into(to::host{}, rows, x, x); }) == 0);
    matrix<float> long_rows({8, 100000});
    CHECK(allocations_in([&] { to::run_into(to::host{.threads = 1}, rows, long_rows, long_rows); }) == 1);
    CHECK(to::prepare(to::host{.threads = 1}, rows, long_rows, long_rows).workspace_bytes() < 2 * 100000 * 4);
}
