// The shape rules that pointwise ops share, so that an op states only its name and its arithmetic.
#pragma once

#include <tensorops/lanes/accumulator.hpp>
#include <tensorops/program/apply.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

// Functions on values are templates, so that a file pays only for the ops that it uses. Their calls must depend on a
// template parameter too, or clang instantiates the callee as soon as it reads them.
template <class V>
concept a_value = std::same_as<V, value>;

/// Values, numbers or extents, at least one of them a value.
template <class... V>
concept value_operands = (std::convertible_to<V, value> && ...) && (a_value<V> || ...);

/// `Op`, as a type that depends on `On`, for a function none of whose values does.
template <class Op, class On>
using deferred = std::conditional_t<sizeof(On*) != 0, Op, void>;

enum class gives : std::uint8_t { promoted, floating, boolean };

template <class Self, int Inputs, gives Result = gives::promoted>
struct pointwise_op {
    static constexpr auto kind = tensorops::kind::pointwise;

    constexpr shape compute_shape(shapes in) const {
        const shape result = check_shapes{in, static_cast<const Self&>(*this)}.has(Inputs).broadcast();
        return Result == gives::promoted   ? result
               : Result == gives::floating ? as_floating(result)
                                           : result.with_dtype(dtype::boolean);
    }
};

/// An op of one or two instructions.
template <class Self, int Inputs, integer_rule Rule = integer_rule::none, gives Result = gives::promoted>
struct cheap_op : pointwise_op<Self, Inputs, Result> {
    static constexpr bool cheap = true;
    static constexpr integer_rule on_integers = Rule;
};

/// A function of real numbers: integer inputs are taken as floats.
template <class Self, int Inputs = 1>
using floating_op = pointwise_op<Self, Inputs, gives::floating>;

} // namespace tensorops::detail::inline TENSOROPS_ABI
