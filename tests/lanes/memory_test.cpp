// Loads and stores move the right elements and touch no others.
#include <lanes/samples.hpp>

#include <cstring>

#include <sys/mman.h>
#include <unistd.h>

namespace to = tensorops;
namespace detail = tensorops::detail;
using samples::lanes;

#define TENSOROPS_STORAGE_TYPES TENSOROPS_LANE_TYPES, to::half, to::bfloat16

namespace {

/// A page between two that fault. Sanitizers do not see masked loads.
class guarded_page {
public:
    guarded_page() {
        REQUIRE(mapping != MAP_FAILED);
        REQUIRE(mprotect(begin<char>(), size, PROT_READ | PROT_WRITE) == 0);
    }
    guarded_page(const guarded_page&) = delete;
    ~guarded_page() { munmap(mapping, 3 * size); }

    template <class S>
    S* begin() const {
        return static_cast<S*>(mapping) + size / sizeof(S);
    }
    template <class S>
    S* end() const {
        return begin<S>() + size / sizeof(S);
    }

private:
    std::size_t size = sysconf(_SC_PAGESIZE);
    void* mapping = mmap(nullptr, 3 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
};

/// Distinct elements that use the sign bit where there is one.
template <class S>
S element(int i) {
    if constexpr (std::is_same_v<S, bool>)
        return i % 3 != 1;
    else
        return static_cast<S>(i % 2 == 0 ? 7 * i + 1 : -7 * i);
}

} // namespace

TEST_CASE_TEMPLATE("a load reads its count of elements at any alignment, and zeros the rest", S,
                   TENSOROPS_STORAGE_TYPES) {
    using lane = detail::loaded_lane<S>;
    const guarded_page page;
    for (int count = 1; count <= lanes; ++count) {
        for (S* from : {page.begin<S>(), page.begin<S>() + 1, page.end<S>() - count}) {
            for (int i = 0; i < count; ++i) from[i] = element<S>(i);
            const auto x = count == lanes ? detail::load(from) : detail::load(from, count);
            int wrong = 0;
            for (int i = 0; i < lanes; ++i) wrong += !(x == (i < count ? lane(element<S>(i)) : lane(0)))[i];
            CHECK_MESSAGE(wrong == 0, "count ", count);
        }
    }
}

TEST_CASE_TEMPLATE("a store writes its count of elements at any alignment, and no others", S, TENSOROPS_STORAGE_TYPES) {
    std::array<S, lanes> source{};
    for (int i = 0; i < lanes; ++i) source[i] = element<S>(i);
    const auto x = detail::load(source.data());
    alignas(128) std::array<S, 3 * lanes> buffer;
    const auto holds_only = [&](int first, int count) {
        std::array<unsigned char, sizeof(buffer)> expected;
        expected.fill(0xa5);
        std::memcpy(&expected[first * sizeof(S)], source.data(), count * sizeof(S));
        return std::memcmp(expected.data(), static_cast<const void*>(buffer.data()), sizeof(buffer)) == 0;
    };
    for (int count = 1; count <= lanes; ++count) {
        std::memset(static_cast<void*>(buffer.data()), 0xa5, sizeof(buffer));
        if (count == lanes)
            detail::store(&buffer[1], x);
        else
            detail::store(&buffer[1], x, count);
        CHECK_MESSAGE(holds_only(1, count), "count ", count);
    }
    std::memset(static_cast<void*>(buffer.data()), 0xa5, sizeof(buffer));
    detail::stream(&buffer[lanes], x);
    detail::stream_fence();
    CHECK(holds_only(lanes, lanes));
}

TEST_CASE("any non-zero byte loads as true") {
    std::array<unsigned char, lanes> bytes{0, 2, 128, 255};
    const auto* flags = reinterpret_cast<const bool*>(bytes.data());
    for (const auto mask : std::array{detail::load(flags), detail::load(flags, 3)}) {
        const auto x = to::lane_cast<int>(mask);
        CHECK(std::array{x[0], x[1], x[2]} == std::array{0, 1, 1});
    }
}

TEST_CASE("a store converts to the element type") {
    std::array<std::int8_t, lanes> bytes{};
    detail::store(bytes.data(), to::simd<double>(-300.5));
    CHECK(bytes.back() == -128);
    std::array<long long, lanes> longs{};
    detail::store(longs.data(), detail::load(bytes.data()));
    CHECK(detail::load(longs.data())[lanes - 1] == -128);
}
