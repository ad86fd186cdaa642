// One element in an interpreter's register, and the library's conversions of it.
#pragma once

#include <property/limits.hpp>
#include <tensorops/lanes/lanes.hpp>
#include <tensorops/program/constant.hpp>

#include <cstring>

namespace property {

namespace detail = tensorops::detail;

/// An element of a type that is computed in, held as the word of a constant is.
struct scalar {
    dtype type = dtype::f32;
    std::int64_t word = 0;
};

template <tensorops::element T>
scalar scalar_of(T x) {
    return {.type = computed_as(tensorops::dtype_of<T>), .word = detail::word_of(x)};
}

inline reference::number number_of(scalar x) {
    if (is_floating(x.type)) return {detail::from_word<double>(x.word)};
    return x.type == dtype::u64 ? reference::number_of(static_cast<std::uint64_t>(x.word))
                                : reference::number_of(x.word);
}

/// `x` as a `T`. It is converted from the widest type of its kind, which holds it exactly.
template <class T>
T converted_to(scalar x) {
    const auto convert = [](auto wide) {
        if constexpr (std::is_arithmetic_v<T>)
            return tensorops::lane_cast<T>(wide);
        else
            return static_cast<T>(wide);
    };
    if (is_floating(x.type)) return convert(detail::from_word<double>(x.word));
    return x.type == dtype::u64 ? convert(static_cast<std::uint64_t>(x.word)) : convert(x.word);
}

/// As a cast instruction converts.
inline scalar cast(scalar x, dtype type) {
    if (x.type == computed_as(type)) return x;
    return with_type(computed_as(type), [&]<class T>(T) { return scalar_of(converted_to<T>(x)); });
}

inline scalar load_scalar(dtype type, const void* address) {
    return with_type(type, [&](auto x) {
        std::memcpy(&x, address, sizeof x);
        return scalar_of(x);
    });
}

inline void store_scalar(dtype type, void* address, scalar x) {
    with_type(type, [&]<class T>(T) {
        const T stored = converted_to<T>(x);
        std::memcpy(address, &stored, sizeof stored);
    });
}

} // namespace property
