// Values on the edges of each lane type, and the means to run simd code over them.
#pragma once

#include <lanes/accuracy.hpp>

#include <doctest/doctest.h>

#include <array>
#include <cstdint>
#include <vector>

#define TENSOROPS_INTEGER_TYPES                                                                                        \
    std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t, std::int64_t, std::uint64_t
#define TENSOROPS_LANE_TYPES bool, float, double, TENSOROPS_INTEGER_TYPES

namespace samples {

inline constexpr int lanes = tensorops::detail::simd_lanes;

/// SplitMix64.
struct random_bits {
    std::uint64_t state = 1;

    std::uint64_t operator()() {
        std::uint64_t z = state += 0x9e3779b97f4a7c15U;
        z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
        z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
        return z ^ (z >> 31);
    }
};

/// Limits, specials, small numbers, powers of two with their neighbours, and `random` arbitrary encodings.
template <class T>
std::vector<T> edges(int random = 16) {
    using limits = std::numeric_limits<T>;
    std::vector<T> values{T(0), limits::max(), limits::lowest()};
    const auto add = [&](auto x) {
        values.push_back(static_cast<T>(x));
        values.push_back(static_cast<T>(-x));
    };
    for (const int x : {1, 2, 3, 7, 9, 33, 100}) add(x);
    for (const int bit : {3, 4, 5, 6, 7, 8, 15, 16, 23, 24, 31, 32, 52, 63}) {
        const std::uint64_t power = std::uint64_t{1} << bit;
        if constexpr (std::is_floating_point_v<T>) {
            for (const T x : {T(power), std::nextafter(T(power), T(0))}) add(x);
        } else if (bit <= limits::digits) {
            for (const std::uint64_t x : {power - 1, power, power + 1}) add(x);
        }
    }
    if constexpr (std::is_floating_point_v<T>) {
        for (const T x : {T(0), T(0.3), T(0.5), T(1.5), T(2.5), T(0x1p64), limits::min(), limits::denorm_min(),
                          limits::infinity(), limits::quiet_NaN()})
            add(x);
    }
    if constexpr (!std::is_same_v<T, bool>) {
        random_bits next;
        using word = tensorops::detail::unsigned_of_size<sizeof(T)>;
        for (int i = 0; i < random; ++i) values.push_back(__builtin_bit_cast(T, static_cast<word>(next())));
    }
    return values;
}

/// The lanes from `first` on, going round at the end.
template <class T>
tensorops::simd<T> window(const std::vector<T>& values, std::size_t first) {
    std::array<T, lanes> chosen{};
    for (int i = 0; i < lanes; ++i) chosen[i] = values[(first + i) % values.size()];
    return tensorops::detail::load(chosen.data());
}

/// One operation in three forms: on simd, on scalars, and written independently.
template <class T, class U = T>
struct forms {
    tensorops::simd<U> (*on_simd)(tensorops::simd<T>, tensorops::simd<T>);
    U (*on_scalars)(T, T);
    U (*expected)(T, T);
};

/// Checks that the three agree on every pair of edge values.
template <class T, class U>
void check_pairs(const char* name, forms<T, U> operation) {
    const std::vector<T> values = edges<T>();
    for (std::size_t first = 0; first < values.size(); first += lanes) {
        for (std::size_t second = 0; second < values.size(); ++second) {
            const auto a = window(values, first);
            const auto b = window(values, second);
            const auto result = operation.on_simd(a, b);
            for (int i = 0; i < lanes; ++i) {
                const U scalar = operation.on_scalars(a[i], b[i]);
                const U expected = operation.expected(a[i], b[i]);
                if (accuracy::identical(result[i], expected) && accuracy::identical(scalar, expected)) continue;
                FAIL_CHECK(doctest::String(name) << "(" << +a[i] << ", " << +b[i] << ") gave " << +result[i]
                                                 << " on simd and " << +scalar << " on scalars, not " << +expected);
                return;
            }
        }
    }
}

} // namespace samples

/// Checks an expression of `a` and `b`, of type T, against an independent one.
#define TENSOROPS_CHECK_PAIRS(U, expression, expected)                                                                 \
    samples::check_pairs<T, U>(                                                                                        \
        #expression, {[]([[maybe_unused]] tensorops::simd<T> a,                                                        \
                         [[maybe_unused]] tensorops::simd<T> b) -> tensorops::simd<U> { return expression; },          \
                      []([[maybe_unused]] T a, [[maybe_unused]] T b) { return static_cast<U>(expression); },           \
                      []([[maybe_unused]] T a, [[maybe_unused]] T b) { return static_cast<U>(expected); }})
