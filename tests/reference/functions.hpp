// The reference's other elementwise functions of numbers: rounding, remainders, powers and activations.
#pragma once

#include <reference/pointwise.hpp>

namespace reference {

template <tensorops::element T>
array convert(const array& x) {
    return convert(x, tensorops::dtype_of<T>);
}

/// A function that only rises, and by steps.
inline array stepped(const array& a, double (*f)(double)) {
    return promoting({&a}, [&](const number* x, dtype /*type*/) {
        return is_exact(*x) || f(x->value - x->error) == f(x->value + x->error) ? number{f(x->value)} : unknown;
    });
}

inline array floor(const array& x) { return is_floating(x.type) ? stepped(x, std::floor) : x; }
inline array ceil(const array& x) { return is_floating(x.type) ? stepped(x, std::ceil) : x; }
inline array trunc(const array& x) { return is_floating(x.type) ? stepped(x, std::trunc) : x; }
inline array round(const array& x) { return is_floating(x.type) ? stepped(x, std::nearbyint) : x; }
inline array sign(const array& x) {
    return stepped(x, [](double v) { return v > 0 ? 1 : v < 0 ? -1 : v; });
}

inline array fma(const array& a, const array& b, const array& c) {
    return promoting({&a, &b, &c},
                     [](const number* x, dtype type) { return add(multiply(x[0], x[1], type), x[2], type); });
}

inline array clip(const array& x, const array& low, const array& high) {
    const dtype type = promoted({&x, &low, &high});
    // A bound that is a tensor of rank 0 saturates, where any other such operand would wrap.
    const auto held = [&](const array& bound) {
        if (bound.is_number) return bound;
        if (bound.rank() != 0 || !is_integer(type)) return as(bound, type);
        return elementwise({&bound}, type, [&](const number* n) {
            return number_of(std::clamp(whole_of(*n), range_of(type).least, range_of(type).greatest));
        });
    };
    const array least = held(low);
    const array most = held(high);
    if (!meets_outsider({&x, &least, &most})) return min(max(as(x, type), least), most);
    return exact_or_refused({&x, &least, &most}, [](const whole* n) { return std::min(std::max(n[0], n[1]), n[2]); });
}

inline whole truncated_remainder(const whole* n) { return n[1] == 0 ? 0 : n[0] % n[1]; }
inline whole floored_remainder(const whole* n) { return n[1] == 0 ? 0 : (n[0] % n[1] + n[1]) % n[1]; }

inline array remainder_of(const array& a, const array& b, bool floors) {
    const whole_function exactly = floors ? floored_remainder : truncated_remainder;
    if (meets_outsider({&a, &b})) return exact_or_refused({&a, &b}, exactly);
    return promoting({&a, &b}, [&](const number* x, dtype type) {
        if (!is_floating(type)) return wrapped(exactly(std::array{whole_of(x[0]), whole_of(x[1])}.data()), type);
        if (!is_exact(x[0]) || !is_exact(x[1])) return unknown;
        const number rest{std::fmod(x[0].value, x[1].value)};
        return floors && rest.value != 0 && (rest.value < 0) != (x[1].value < 0) ? add(rest, x[1], type) : rest;
    });
}

inline array mod(const array& a, const array& b) { return remainder_of(a, b, true); }
inline array fmod(const array& a, const array& b) { return remainder_of(a, b, false); }
inline array operator%(const array& a, const array& b) { return fmod(a, b); }

inline number whole_power(number base, whole exponent, dtype type) {
    if (exponent < 0) return std::abs(base.value) == 1 ? whole_power(base, -exponent, type) : number{};
    if (exponent == 0) return {1};
    const number of_square = whole_power(multiply(base, base, type), exponent / 2, type);
    return exponent % 2 == 0 ? of_square : multiply(of_square, base, type);
}

inline array pow(const array& a, const array& b) {
    if (!is_floating(promoted({&a, &b})))
        return on_integers({&a, &b},
                           [](const whole* n, dtype type) { return whole_power(number_of(n[0]), n[1], type); });
    return binary(a, b, [](number x, number y, dtype type) {
        if (!is_exact(x) || !is_exact(y) || (x.value == 0 && y.value < 0)) return unknown;
        return result_of(type, {std::pow(x.value, y.value)}, 2);
    });
}

inline array expm1(const array& x) { return elementary(x, std::expm1); }
inline array log1p(const array& x) { return elementary(x, std::log1p); }
inline array reciprocal(const array& x) { return 1 / as_real(x); }
inline array rsqrt(const array& x) { return 1 / sqrt(x); }
inline array sin(const array& x) { return elementary(x, std::sin); }
inline array cos(const array& x) { return elementary(x, std::cos); }
inline array tan(const array& x) { return sin(x) / cos(x); }
inline array asin(const array& x) { return elementary(x, std::asin); }
inline array acos(const array& x) { return elementary(x, std::acos); }
inline array atan(const array& x) { return elementary(x, std::atan); }
inline array sinh(const array& x) { return elementary(x, std::sinh); }
inline array cosh(const array& x) { return elementary(x, std::cosh); }
inline array asinh(const array& x) { return elementary(x, std::asinh); }
inline array acosh(const array& x) { return elementary(x, std::acosh); }
inline array atanh(const array& x) { return elementary(x, std::atanh); }

inline array prelu(const array& x, const array& slope) {
    require(broadcast_extents(x.extents, slope.extents) == x.extents, "the slope does not broadcast to the input");
    return where(x < 0, x * slope, x);
}
inline array leaky_relu(const array& x, double alpha) { return prelu(x, alpha); }
inline array elu(const array& x, double alpha) { return where(x < 0, alpha * expm1(x), x); }
inline array celu(const array& x, double alpha) { return where(x < 0, alpha * expm1(x / alpha), x); }
inline array selu(const array& x) { return 1.0507009873554805 * elu(x, 1.6732632423543772); }
inline array silu(const array& x) { return x * sigmoid(x); }
inline array softsign(const array& x) { return as_real(x) / (1 + abs(as_real(x))); }
inline array softplus(const array& x) {
    return elementary(x, [](double v) { return v > 40 ? v : std::log1p(std::exp(v)); }, 8);
}
inline array hard_sigmoid(const array& x, double alpha, double beta) { return clip(alpha * x + beta, 0, 1); }
inline array hard_swish(const array& x) { return x * hard_sigmoid(x, 1.0 / 6, 0.5); }

struct gelu_options {
    bool approximate = false;
};

inline array gelu(const array& x, gelu_options options) {
    const auto with_erf = [](double v) { return v < -40 ? 0 : v / 2 * std::erfc(-v / std::sqrt(2.0)); };
    const auto with_tanh = [](double v) {
        return v < -40 ? 0 : v / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (v + 0.044715 * v * v * v)));
    };
    return elementary(x, options.approximate ? +with_tanh : +with_erf, 8, x.type == dtype::f64 ? 1e-14 : 1e-6);
}

} // namespace reference
