// The reference's elementwise functions.
#pragma once

#include <reference/rounding.hpp>

namespace reference {

inline index broadcast_extents(index a, index b) {
    if (a.size() < b.size()) a.swap(b);
    b.insert(b.begin(), a.size() - b.size(), 1);
    for (std::size_t k = 0; k < a.size(); ++k) {
        require(a[k] == b[k] || a[k] == 1 || b[k] == 1, "the extents do not broadcast");
        if (a[k] == 1) a[k] = b[k];
    }
    return a;
}

inline array convert(const array& x, dtype type) {
    return {type, x.extents, [&](const index& at) { return converted(x[at], x.type, type); }};
}

/// `x` as an operand of an op that works in `type`, where 16-bit floats are not rounded.
inline number operand(const array& x, const index& at, dtype type) {
    return computed_as(x.type) == computed_as(type) ? x[at] : converted(x[at], x.type, computed_as(type));
}

inline array binary(const array& a, const array& b, const std::function<number(number, number, dtype)>& f,
                    bool gives_bool = false) {
    const dtype type = promoted({&a, &b});
    array result(gives_bool ? dtype::boolean : type, broadcast_extents(a.extents, b.extents), [&](const index& at) {
        const number x = operand(a, at, type);
        const number y = operand(b, at, type);
        return is_known(x) && is_known(y) ? f(x, y, type) : unknown;
    });
    result.is_number = a.is_number && b.is_number;
    return result;
}

inline number add(number x, number y, dtype type) { return result_of(type, {x.value + y.value, x.error + y.error}); }

inline number multiply(number x, number y, dtype type) {
    if (is_exact(x) && is_exact(y)) return result_of(type, {x.value * y.value});
    return result_of(type, {x.value * y.value, (std::abs(x.value) + x.error) * y.error + std::abs(y.value) * x.error});
}

inline number divide(number x, number y, dtype type) {
    const double quotient = x.value / y.value;
    if (!is_floating(type)) return y.value == 0 ? number{} : result_of(type, {std::trunc(quotient)});
    // The sign of a zero is not followed through every op, so neither is that of the infinity that it gives.
    if (std::abs(y.value) <= 2 * y.error) return is_exact(x) && is_exact(y) && x.value == 0 ? number{NAN} : unknown;
    if (is_exact(x) && is_exact(y)) return result_of(type, {quotient}, 2);
    return result_of(type, {quotient, 2 * (x.error + std::abs(quotient) * y.error) / std::abs(y.value)}, 2);
}

inline number larger(number x, number y, dtype /*type*/ = dtype::f64) {
    if (std::isnan(x.value) || std::isnan(y.value)) return {NAN};
    if (x.value - x.error >= y.value + y.error) return x;
    if (y.value - y.error >= x.value + x.error) return y;
    return {std::max(x.value, y.value), std::max(x.error, y.error)};
}

inline number negated(number x) { return {-x.value, x.error}; }
inline number smaller(number x, number y, dtype /*type*/ = dtype::f64) {
    return negated(larger(negated(x), negated(y)));
}

inline array operator+(const array& a, const array& b) { return binary(a, b, add); }
inline array operator*(const array& a, const array& b) { return binary(a, b, multiply); }
inline array operator/(const array& a, const array& b) { return binary(a, b, divide); }
inline array operator-(const array& a, const array& b) {
    return binary(a, b, [](number x, number y, dtype type) { return add(x, negated(y), type); });
}
inline array operator-(const array& x) {
    return {x.type, x.extents, [&](const index& at) { return result_of(x.type, negated(x[at])); }};
}
inline array max(const array& a, const array& b) { return binary(a, b, larger); }
inline array min(const array& a, const array& b) { return binary(a, b, smaller); }
inline array abs(const array& x) { return is_unsigned(x.type) ? x : max(x, -x); }
inline array relu(const array& x) { return max(x, 0); }

inline array comparison(const array& a, const array& b, const std::function<bool(double, double)>& holds) {
    const auto decide = [&](number x, number y, dtype /*type*/) {
        const bool too_close = x.error + y.error > 0 && std::abs(x.value - y.value) <= x.error + y.error;
        return too_close ? unknown : number{holds(x.value, y.value) ? 1.0 : 0.0};
    };
    return binary(a, b, decide, true);
}

inline array operator<(const array& a, const array& b) { return comparison(a, b, std::less{}); }
inline array operator<=(const array& a, const array& b) { return comparison(a, b, std::less_equal{}); }
inline array operator>(const array& a, const array& b) { return b < a; }
inline array operator>=(const array& a, const array& b) { return b <= a; }
inline array operator==(const array& a, const array& b) { return comparison(a, b, std::equal_to{}); }
inline array operator!=(const array& a, const array& b) { return comparison(a, b, std::not_equal_to{}); }

inline array where(const array& condition, const array& yes, const array& no) {
    const dtype type =
        is_floating(promoted({&yes, &no})) && yes.is_number && no.is_number ? dtype::f32 : promoted({&yes, &no});
    return {type, broadcast_extents(condition.extents, broadcast_extents(yes.extents, no.extents)),
            [&](const index& at) {
                return is_known(condition[at]) ? operand(condition[at].value != 0 ? yes : no, at, type) : unknown;
            }};
}

/// A smooth function that the library computes to within 4 ulps, or else to within `absolute`.
inline array elementary(const array& x, double (*f)(double), double absolute = 0) {
    const dtype type = is_floating(x.type) ? x.type : dtype::f32;
    return {type, x.extents, [&](const index& at) {
                const number in = operand(x, at, type);
                if (in.error > 0.25) return unknown;
                const double y = f(in.value);
                if (is_exact(in)) return result_of(type, {y, std::isfinite(y) ? absolute : 0}, 4);
                const double spread = std::abs(f(in.value - in.error) - y) + std::abs(f(in.value + in.error) - y);
                return result_of(type, {y, spread + absolute}, 4);
            }};
}

// clang-format off
inline array exp(const array& x) { return elementary(x, [](double v) { return std::exp(v); }); }
inline array log(const array& x) { return elementary(x, [](double v) { return std::log(v); }); }
inline array sqrt(const array& x) { return elementary(x, [](double v) { return std::sqrt(v); }); }
inline array tanh(const array& x) { return elementary(x, [](double v) { return std::tanh(v); }); }
inline array erf(const array& x) { return elementary(x, [](double v) { return std::erf(v); }); }
inline array sigmoid(const array& x) { return elementary(x, [](double v) { return 1 / (1 + std::exp(-v)); }); }
// clang-format on

} // namespace reference
