// The reference's operations on truth values and on bits.
#pragma once

#include <reference/pointwise.hpp>

namespace reference {

inline array is_nan(const array& a) {
    return elementwise({&a}, dtype::boolean, [](const number* x) { return number_of(std::isnan(x->value)); });
}

struct is_inf_options {
    bool detect_negative = true;
    bool detect_positive = true;
};

inline array is_inf(const array& a, is_inf_options options = {}) {
    return elementwise({&a}, dtype::boolean, [&](const number* x) {
        return number_of(std::isinf(x->value) && (x->value < 0 ? options.detect_negative : options.detect_positive));
    });
}

/// An op on the bits of two integers or truth values.
inline array on_bits(const array& a, const array& b, whole_function f) {
    return on_integers(
        {&a, &b}, [&](const whole* n, dtype type) { return wrapped(type == dtype::boolean ? f(n) & 1 : f(n), type); });
}

inline array operator&(const array& a, const array& b) {
    return on_bits(a, b, [](const whole* n) { return n[0] & n[1]; });
}
inline array operator|(const array& a, const array& b) {
    return on_bits(a, b, [](const whole* n) { return n[0] | n[1]; });
}
inline array operator^(const array& a, const array& b) {
    return on_bits(a, b, [](const whole* n) { return n[0] ^ n[1]; });
}
inline array operator~(const array& a) {
    return on_bits(a, a, [](const whole* n) { return ~n[0]; });
}
inline array operator<<(const array& a, const array& b) {
    return on_bits(a, b, [](const whole* n) { return n[1] < 0 || n[1] >= 64 ? 0 : n[0] << n[1]; });
}
inline array operator>>(const array& a, const array& b) {
    return on_bits(a, b, [](const whole* n) { return n[0] >> (n[1] < 0 || n[1] >= 64 ? 64 : n[1]); });
}
inline array bitwise_and(const array& a, const array& b) { return a & b; }
inline array bitwise_or(const array& a, const array& b) { return a | b; }
inline array bitwise_xor(const array& a, const array& b) { return a ^ b; }
inline array bitwise_not(const array& x) { return ~x; }

inline array truth_of(const array& x) { return convert(x, dtype::boolean); }
inline array logical_and(const array& a, const array& b) { return truth_of(a) & truth_of(b); }
inline array logical_or(const array& a, const array& b) { return truth_of(a) | truth_of(b); }
inline array logical_xor(const array& a, const array& b) { return truth_of(a) ^ truth_of(b); }
inline array logical_not(const array& x) { return ~truth_of(x); }
inline array operator&&(const array& a, const array& b) { return logical_and(a, b); }
inline array operator||(const array& a, const array& b) { return logical_or(a, b); }
inline array operator!(const array& x) { return logical_not(x); }

} // namespace reference
