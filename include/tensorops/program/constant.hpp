// Constants as 64-bit words: a double's bits for the floating types, and the integer itself for the rest.
#pragma once

#include <tensorops/core/dtype.hpp>

#include <bit>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <element T>
constexpr std::int64_t word_of(T number) {
    if constexpr (is_floating(dtype_of<T>))
        return __builtin_bit_cast(std::int64_t, static_cast<double>(number));
    else
        return static_cast<std::int64_t>(number);
}

template <element T>
constexpr T from_word(std::int64_t word) {
    if constexpr (is_floating(dtype_of<T>)) {
        // Narrowing past the largest float is not a constant expression.
        const auto wide = __builtin_bit_cast(double, word);
        if (sizeof(T) < 8 && (wide >= 0x1.ffffffp127 || wide <= -0x1.ffffffp127))
            return T(wide < 0 ? -__builtin_inff() : __builtin_inff());
        return static_cast<T>(wide);
    } else {
        return static_cast<T>(word);
    }
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
