// Seeded choices that are the same at compile time, at run time and with every standard library.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace property {

class dice {
public:
    constexpr explicit dice(std::uint64_t seed) : state_(seed * 0xd1342543de82ef95U + 1) {}

    /// From 0 up to `count`.
    constexpr int below(std::int64_t count) {
        state_ = state_ * 6364136223846793005U + 1442695040888963407U;
        const std::uint64_t mixed = (state_ ^ state_ >> 31) * 0xbf58476d1ce4e5b9U;
        return static_cast<int>((mixed >> 33) % static_cast<std::uint64_t>(count));
    }
    /// From `low` to `high` inclusive.
    constexpr int between(int low, int high) { return low + below(high - low + 1); }
    constexpr bool one_in(int count) { return below(count) == 0; }
    template <class T>
    constexpr T among(std::initializer_list<T> all) {
        return all.begin()[below(static_cast<std::int64_t>(all.size()))];
    }

private:
    std::uint64_t state_;
};

} // namespace property
