// The circular and hyperbolic functions and their inverses, on values.
#pragma once

#include <tensorops/op/pointwise.hpp>

namespace tensorops {

namespace op::inline TENSOROPS_ABI {

struct sin : detail::floating_op<sin> {
    static constexpr std::string_view name() { return "sin"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::sin(x);
    }
};

struct cos : detail::floating_op<cos> {
    static constexpr std::string_view name() { return "cos"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::cos(x);
    }
};

struct tan : detail::floating_op<tan> {
    static constexpr std::string_view name() { return "tan"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::tan(x);
    }
};

struct asin : detail::floating_op<asin> {
    static constexpr std::string_view name() { return "asin"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::asin(x);
    }
};

struct acos : detail::floating_op<acos> {
    static constexpr std::string_view name() { return "acos"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::acos(x);
    }
};

struct atan : detail::floating_op<atan> {
    static constexpr std::string_view name() { return "atan"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::atan(x);
    }
};

struct sinh : detail::floating_op<sinh> {
    static constexpr std::string_view name() { return "sinh"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::sinh(x);
    }
};

struct cosh : detail::floating_op<cosh> {
    static constexpr std::string_view name() { return "cosh"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::cosh(x);
    }
};

struct asinh : detail::floating_op<asinh> {
    static constexpr std::string_view name() { return "asinh"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::asinh(x);
    }
};

struct acosh : detail::floating_op<acosh> {
    static constexpr std::string_view name() { return "acosh"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::acosh(x);
    }
};

struct atanh : detail::floating_op<atanh> {
    static constexpr std::string_view name() { return "atanh"; }
    template <class V>
    static constexpr V compute(V x) {
        return tensorops::atanh(x);
    }
};

} // namespace op::inline TENSOROPS_ABI

/// Angles are in radians.
template <detail::a_value V>
constexpr value sin(const V& x) {
    return tensorops::apply(op::sin{}, x);
}

template <detail::a_value V>
constexpr value cos(const V& x) {
    return tensorops::apply(op::cos{}, x);
}

template <detail::a_value V>
constexpr value tan(const V& x) {
    return tensorops::apply(op::tan{}, x);
}

template <detail::a_value V>
constexpr value asin(const V& x) {
    return tensorops::apply(op::asin{}, x);
}

template <detail::a_value V>
constexpr value acos(const V& x) {
    return tensorops::apply(op::acos{}, x);
}

template <detail::a_value V>
constexpr value atan(const V& x) {
    return tensorops::apply(op::atan{}, x);
}

template <detail::a_value V>
constexpr value sinh(const V& x) {
    return tensorops::apply(op::sinh{}, x);
}

template <detail::a_value V>
constexpr value cosh(const V& x) {
    return tensorops::apply(op::cosh{}, x);
}

template <detail::a_value V>
constexpr value asinh(const V& x) {
    return tensorops::apply(op::asinh{}, x);
}

template <detail::a_value V>
constexpr value acosh(const V& x) {
    return tensorops::apply(op::acosh{}, x);
}

template <detail::a_value V>
constexpr value atanh(const V& x) {
    return tensorops::apply(op::atanh{}, x);
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

constexpr value gradient(const op::sin& /*op*/, const auto& b) { return b.cotangent * cos(b.input); }
constexpr value gradient(const op::cos& /*op*/, const auto& b) { return b.cotangent * -sin(b.input); }
constexpr value gradient(const op::tan& /*op*/, const auto& b) { return b.cotangent * (1 + b.result * b.result); }
constexpr value gradient(const op::asin& /*op*/, const auto& b) {
    return b.cotangent * rsqrt((1 - b.input) * (1 + b.input));
}
constexpr value gradient(const op::acos& /*op*/, const auto& b) {
    return b.cotangent * -rsqrt((1 - b.input) * (1 + b.input));
}
constexpr value gradient(const op::atan& /*op*/, const auto& b) { return b.cotangent / (1 + b.input * b.input); }
constexpr value gradient(const op::sinh& /*op*/, const auto& b) { return b.cotangent * cosh(b.input); }
constexpr value gradient(const op::cosh& /*op*/, const auto& b) { return b.cotangent * sinh(b.input); }
constexpr value gradient(const op::asinh& /*op*/, const auto& b) { return b.cotangent * rsqrt(b.input * b.input + 1); }
constexpr value gradient(const op::acosh& /*op*/, const auto& b) {
    return b.cotangent * rsqrt((b.input - 1) * (b.input + 1));
}
constexpr value gradient(const op::atanh& /*op*/, const auto& b) {
    return b.cotangent / ((1 - b.input) * (1 + b.input));
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
