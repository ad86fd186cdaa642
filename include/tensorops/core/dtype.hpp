// Element types as values, and the rules that combine them.
#pragma once

#include <tensorops/core/float8.hpp>

#include <cstdint>
#include <type_traits>

namespace tensorops {

/// An element type, as a value.
enum class dtype : std::uint8_t {
    boolean,
    u8,
    i8,
    u16,
    i16,
    u32,
    i32,
    u64,
    i64,
    f16,
    bf16,
    f32,
    f64,
    f8_e4m3,
    f8_e4m3_fnuz,
    f8_e5m2,
    f8_e5m2_fnuz
};

inline namespace TENSOROPS_ABI {

constexpr bool is_floating(dtype type) { return type >= dtype::f16; }
constexpr bool is_integer(dtype type) { return type != dtype::boolean && !is_floating(type); }
constexpr bool is_unsigned(dtype type) { return is_integer(type) && static_cast<int>(type) % 2 == 1; }

/// Bytes per element.
constexpr int size_of(dtype type) {
    constexpr int sizes[] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 1, 1, 1, 1};
    return sizes[static_cast<int>(type)];
}

/// The spelling used in plans and messages: "f32", "i64", "bool".
constexpr const char* name_of(dtype type) {
    constexpr const char* names[] = {"bool", "u8",      "i8",           "u16",     "i16",         "u32",
                                     "i32",  "u64",     "i64",          "f16",     "bf16",        "f32",
                                     "f64",  "f8_e4m3", "f8_e4m3_fnuz", "f8_e5m2", "f8_e5m2_fnuz"};
    return names[static_cast<int>(type)];
}

/// The type that holds both, by PyTorch's table. u64 with a signed integer gives i64, and two different 8-bit floats
/// give f32.
constexpr dtype promote(dtype a, dtype b) {
    const dtype low = a < b ? a : b;
    const dtype high = a < b ? b : a;
    if (high > dtype::f64 && is_floating(low) && low != high) return low > dtype::f64 ? dtype::f32 : low;
    if (low == dtype::f16 && high == dtype::bf16) return dtype::f32;
    if (is_unsigned(high) && is_integer(low) && !is_unsigned(low)) return high == dtype::u16 ? dtype::i32 : dtype::i64;
    if (is_unsigned(low) && is_integer(high) && low != high && size_of(low) == size_of(high))
        return low == dtype::u8 ? dtype::i16 : low == dtype::u16 ? dtype::i32 : dtype::i64;
    return high;
}

/// The type that values of `type` are computed in: f32 for the narrower floats.
constexpr dtype computed_as(dtype type) { return type >= dtype::f16 && type != dtype::f64 ? dtype::f32 : type; }

} // namespace TENSOROPS_ABI

namespace detail {

/// The dtype of a class that holds a floating-point number, and otherwise `boolean`. The GPU's headers add the
/// vendors'.
template <class T>
inline constexpr dtype float_class = dtype::boolean;
template <>
inline constexpr dtype float_class<half> = dtype::f16;
template <>
inline constexpr dtype float_class<bfloat16> = dtype::bf16;
template <int Fraction, bool UnsignedZero>
inline constexpr dtype float_class<float8<Fraction, UnsignedZero>> =
    static_cast<dtype>(static_cast<int>(Fraction == 3 ? dtype::f8_e4m3 : dtype::f8_e5m2) + (UnsignedZero ? 1 : 0));

} // namespace detail

/// A type that tensors can hold.
template <class T>
concept element = (std::is_arithmetic_v<T> && sizeof(T) <= 8) || is_floating(detail::float_class<std::remove_cv_t<T>>);

namespace detail::inline TENSOROPS_ABI {

template <class T>
constexpr dtype find_dtype() {
    if (std::is_same_v<T, bool> || std::is_class_v<T>) return float_class<T>;
    if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? dtype::f32 : dtype::f64;
    const int widths = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    return static_cast<dtype>(1 + 2 * widths + (std::is_signed_v<T> ? 1 : 0));
}

template <dtype Type>
constexpr auto find_element() {
    // clang-format off
    if constexpr (Type == dtype::boolean) return bool{};
    else if constexpr (Type == dtype::u8) return std::uint8_t{};
    else if constexpr (Type == dtype::i8) return std::int8_t{};
    else if constexpr (Type == dtype::u16) return std::uint16_t{};
    else if constexpr (Type == dtype::i16) return std::int16_t{};
    else if constexpr (Type == dtype::u32) return std::uint32_t{};
    else if constexpr (Type == dtype::i32) return std::int32_t{};
    else if constexpr (Type == dtype::u64) return std::uint64_t{};
    else if constexpr (Type == dtype::i64) return std::int64_t{};
    else if constexpr (Type == dtype::f16) return half{};
    else if constexpr (Type == dtype::bf16) return bfloat16{};
    else if constexpr (Type == dtype::f32) return float{};
    else if constexpr (Type == dtype::f64) return double{};
    else return float8<(Type < dtype::f8_e5m2 ? 3 : 2), Type == dtype::f8_e4m3_fnuz || Type == dtype::f8_e5m2_fnuz>{};
    // clang-format on
}

inline constexpr int dtype_count = static_cast<int>(dtype::f8_e5m2_fnuz) + 1;

} // namespace detail::inline TENSOROPS_ABI

/// The dtype of a C++ element type.
template <element T>
inline constexpr dtype dtype_of = detail::find_dtype<std::remove_cv_t<T>>();

/// The C++ element type of a dtype.
template <dtype Type>
using element_of = decltype(detail::find_element<Type>());

/// The C++ type that elements of `T` are computed in.
template <element T>
using computed_type = element_of<computed_as(dtype_of<T>)>;

} // namespace tensorops
