// Changing a value's element type.
#pragma once

#include <tensorops/op/pointwise.hpp>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {

/// The executor casts every result to its node's type. What is left to an op is rounding to a narrow float, `Narrow`.
template <class Narrow, bool Exact>
struct conversion {
    static constexpr auto kind = tensorops::kind::pointwise;
    static constexpr auto on_integers = integer_rule::identity;
    static constexpr bool cheap = true;
    static constexpr bool exact = Exact;
    static constexpr int flops_per_element = 0;
    dtype type = dtype::f32;

    static constexpr std::string_view name() { return Exact ? "convert" : "promote"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.type, "type"));
    }
    constexpr shape compute_shape(shapes in) const {
        check_shapes{in, *this}.has(1).require(!Exact || type == dtype_of<Narrow> ||
                                                   (type == computed_as(type) && sizeof(Narrow) == 4),
                                               "this op rounds for another type; use to::convert");
        return {type, in[0].detail.symbols, in[0].detail.table};
    }
    static constexpr dtype operand_type(shapes in, int /*input*/) { return in[0].dtype(); }
    template <class V>
    static constexpr auto compute(V x) {
        if constexpr (sizeof(Narrow) < 4)
            return round_to<Narrow>(x);
        else
            return x;
    }
};

/// One op for the four 8-bit floats, where the type is a value: each op that a function may choose costs compile time.
struct float8_conversion : conversion<float, true> {
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        return {type, in[0].detail.symbols, in[0].detail.table};
    }
    template <class V>
    constexpr auto compute(V x) const {
        return type == dtype::f8_e4m3        ? round_to<float8_e4m3>(x)
               : type == dtype::f8_e4m3_fnuz ? round_to<float8_e4m3_fnuz>(x)
               : type == dtype::f8_e5m2      ? round_to<float8_e5m2>(x)
                                             : round_to<float8_e5m2_fnuz>(x);
    }
};

/// `x` as another type, but with no rounding to a narrow float: how a composite gives its result a type.
template <a_value V>
constexpr value promoted_to(const V& x, dtype type) {
    if (x.dtype() == type && !x.shape().detail.is_number) return x;
    return tensorops::apply(conversion<float, false>{type}, x);
}

/// `x` in the type that a function of real numbers gives for it.
template <a_value V>
constexpr value as_real(const V& x) {
    if (is_floating(x.dtype())) return x;
    return promoted_to(x, as_floating(x.shape()).dtype());
}

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {
/// `convert<T>{dtype_of<T>}`. One op serves all but the narrow floats.
template <class T = float>
using convert =
    detail::conversion<std::conditional_t<sizeof(T) == sizeof(computed_type<T>), float, element_of<dtype_of<T>>>, true>;
} // namespace op::inline TENSOROPS_ABI

/// Floats become integers by truncating and saturating, with NaN as 0. Integers wrap. Narrowing floats rounds to even,
/// and the 8-bit floats saturate.
template <element T>
constexpr value convert(const value& x) {
    return tensorops::apply(op::convert<T>{dtype_of<T>}, x);
}

/// `convert` to a type that is given as a value.
template <std::convertible_to<value> V>
constexpr value convert(const V& x, dtype type) {
    if (type == dtype::f16) return convert<half>(x);
    if (type == dtype::bf16) return convert<bfloat16>(x);
    if (type > dtype::f64) return tensorops::apply(detail::deferred<detail::float8_conversion, V>{{type}}, x);
    return tensorops::apply(op::convert<>{type}, x);
}

/// `convert` to the element type of `like`.
template <std::convertible_to<value> V>
constexpr value convert_like(const V& x, const value& like) {
    return convert(x, like.dtype());
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

template <class Narrow, bool Exact>
constexpr value gradient(const conversion<Narrow, Exact>& /*op*/, const auto& b) {
    return b.cotangent;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
