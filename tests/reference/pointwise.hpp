// The reference's arithmetic, comparisons and most used functions.
#pragma once

#include <reference/elementwise.hpp>

namespace reference {

inline number negated(number x) { return {-x.value, x.error, -x.rest}; }

inline number add(number x, number y, dtype type) {
    if (is_floating(type)) return result_of(type, {x.value + y.value, x.error + y.error});
    return is_known(x) && is_known(y) ? wrapped(whole_of(x) + whole_of(y), type) : unknown;
}

inline number multiply(number x, number y, dtype type) {
    if (!is_known(x) || !is_known(y)) return unknown;
    if (!is_floating(type))
        return wrapped(static_cast<std::uint64_t>(whole_of(x)) * static_cast<std::uint64_t>(whole_of(y)), type);
    // A product that overflows by itself need not when it is fused with a sum.
    if (std::isinf(x.value * y.value) && std::isfinite(x.value) && std::isfinite(y.value)) return unknown;
    if (is_exact(x) && is_exact(y)) return result_of(type, {x.value * y.value});
    return result_of(type, {x.value * y.value, (std::abs(x.value) + x.error) * y.error + std::abs(y.value) * x.error});
}

inline whole whole_quotient(whole x, whole y) { return y == 0 ? 0 : x / y; }

inline number divide(number x, number y, dtype type) {
    if (!is_floating(type)) return wrapped(whole_quotient(whole_of(x), whole_of(y)), type);
    const double quotient = x.value / y.value;
    // The sign of a zero is not followed through every op, so neither is that of the infinity that it gives.
    if (std::abs(y.value) <= 2 * y.error) return is_exact(x) && is_exact(y) && x.value == 0 ? number{NAN} : unknown;
    if (is_exact(x) && is_exact(y)) return result_of(type, {quotient}, 2);
    return result_of(type, {quotient, 2 * (x.error + std::abs(quotient) * y.error) / std::abs(y.value)}, 2);
}

inline number larger(number x, number y, dtype /*type*/ = dtype::f64) {
    if (std::isnan(x.value) || std::isnan(y.value)) return {NAN};
    if (x.value == y.value && is_exact(x) && is_exact(y)) return x.rest >= y.rest ? x : y;
    if (x.value - x.error >= y.value + y.error) return x;
    if (y.value - y.error >= x.value + x.error) return y;
    return {std::max(x.value, y.value), std::max(x.error, y.error)};
}

inline number smaller(number x, number y, dtype /*type*/ = dtype::f64) {
    return negated(larger(negated(x), negated(y)));
}

inline array operator+(const array& a, const array& b) { return binary(a, b, add); }
inline array operator*(const array& a, const array& b) { return binary(a, b, multiply); }
inline array operator-(const array& a, const array& b) {
    return binary(a, b, [](number x, number y, dtype type) { return add(x, negated(y), type); });
}
inline array operator-(const array& a) {
    return promoting({&a}, [](const number* x, dtype type) {
        return is_floating(type) ? negated(*x) : wrapped(-whole_of(*x), type);
    });
}
inline array operator/(const array& a, const array& b) {
    if (!meets_outsider({&a, &b})) return binary(a, b, divide);
    return exact_or_refused({&a, &b}, [](const whole* n) { return whole_quotient(n[0], n[1]); });
}
inline array max(const array& a, const array& b) {
    if (!meets_outsider({&a, &b})) return binary(a, b, larger);
    return exact_or_refused({&a, &b}, [](const whole* n) { return std::max(n[0], n[1]); });
}
inline array min(const array& a, const array& b) {
    if (!meets_outsider({&a, &b})) return binary(a, b, smaller);
    return exact_or_refused({&a, &b}, [](const whole* n) { return std::min(n[0], n[1]); });
}
inline array abs(const array& x) { return is_unsigned(x.type) ? x : max(x, -x); }
inline array relu(const array& x) { return max(x, false); }

/// Integers and bool are compared with a C++ number exactly. Other operands are promoted first.
inline array comparison(const array& a, const array& b, bool (*holds)(long double, long double)) {
    const auto decide = [&](const number* x, dtype /*type*/ = dtype::f64) {
        const double doubt = x[0].error + x[1].error;
        if (doubt > 0 && std::abs(x[0].value - x[1].value) <= doubt) return unknown;
        return number_of(holds(precise(x[0]), precise(x[1])));
    };
    const bool is_exact = (a.is_number && !is_floating(b.type)) || (b.is_number && !is_floating(a.type));
    array result = is_exact ? elementwise({&a, &b}, dtype::boolean, decide) : promoting({&a, &b}, decide);
    result.type = dtype::boolean;
    return result;
}

inline array operator<(const array& a, const array& b) {
    return comparison(a, b, [](long double x, long double y) { return x < y; });
}
inline array operator<=(const array& a, const array& b) {
    return comparison(a, b, [](long double x, long double y) { return x <= y; });
}
inline array operator==(const array& a, const array& b) {
    return comparison(a, b, [](long double x, long double y) { return x == y; });
}
inline array operator!=(const array& a, const array& b) {
    return comparison(a, b, [](long double x, long double y) { return x != y; });
}
inline array operator>(const array& a, const array& b) { return b < a; }
inline array operator>=(const array& a, const array& b) { return b <= a; }

inline array where(const array& condition, const array& yes, const array& no) {
    const dtype type =
        is_floating(promoted({&yes, &no})) && yes.is_number && no.is_number ? dtype::f32 : promoted({&yes, &no});
    return {type, broadcast_extents(condition.extents, broadcast_extents(yes.extents, no.extents)),
            [&](const index& at) {
                return is_known(condition[at]) ? operand(condition[at].value != 0 ? yes : no, at, type) : unknown;
            }};
}

/// A smooth function that the library computes to within `ulps`, or else to within `absolute`.
inline array elementary(const array& x, double (*f)(double), double ulps = 4, double absolute = 0) {
    const dtype type = real_type(x.type);
    return {type, x.extents, [&](const index& at) {
                const number in = operand(x, at, type);
                if (in.error > 0.25) return unknown;
                const double y = f(in.value);
                if (is_exact(in)) return result_of(type, {y, std::isfinite(y) ? absolute : 0}, ulps);
                const double spread = std::abs(f(in.value - in.error) - y) + std::abs(f(in.value + in.error) - y);
                return result_of(type, {y, spread + absolute}, ulps);
            }};
}

// clang-format off
inline array exp(const array& x) { return elementary(x, [](double v) { return std::exp(v); }); }
inline array log(const array& x) { return elementary(x, [](double v) { return std::log(v); }); }
inline array sqrt(const array& x) { return elementary(x, [](double v) { return std::sqrt(v); }); }
inline array tanh(const array& x) { return elementary(x, [](double v) { return std::tanh(v); }); }
inline array erf(const array& x) { return elementary(x, [](double v) { return std::erf(v); }); }
// clang-format on

inline array sigmoid(const array& x) {
    return elementary(x, [](double v) { return std::exp(std::min(v, 0.0)) / (1 + std::exp(-std::abs(v))); });
}

} // namespace reference
